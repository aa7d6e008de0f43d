import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { folderWith } from '../test/support/cli.ts';
import { toolPath } from '../test/support/tools.ts';

export const RUNS = Number(process.env.BENCH_RUNS ?? 11);

/** Where the commands run. */
export const folder = folderWith({
  'peak.cjs': `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`,
});

export function output([command, ...args]) {
  const options = { cwd: folder, env: { PATH: toolPath(), HOME: folder }, maxBuffer: Infinity };
  const { status, stdout, stderr } = spawnSync(command, args, options);
  if (status !== 0) throw new Error(`${command} failed: ${stderr}`);
  return stdout;
}

function time(command) {
  const start = performance.now();
  output(command);
  return (performance.now() - start) / 1000;
}

/** The commands take turns, so that a busy moment weighs on each. */
export function medians(...commands) {
  const rounds = Array.from({ length: RUNS }, () => commands.map(time));
  return commands.map((_, index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[RUNS >> 1]);
}

export function report(name, figure, value, limit) {
  if (value > limit) process.exitCode = 1;
  console.log(
    `${value > limit ? 'MISSED' : 'ok    '} ${name}: ${figure}${limit < Infinity ? ` (at most ${limit})` : ''}`,
  );
}

export function compare(name, command, other, limit) {
  const [ours, theirs] = medians(command, other);
  report(name, `${ours.toFixed(3)} s / ${theirs.toFixed(3)} s = ${(ours / theirs).toFixed(2)}`, ours / theirs, limit);
}

export function measureMemory(name, [node, ...args], limit) {
  output([node, '--require', './peak.cjs', ...args]);
  const peak = Number(readFileSync(join(folder, 'peak'))) / 1024;
  report(`${name}, peak memory in MiB`, peak.toFixed(0), peak, limit);
}

export function describeMachine() {
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}. Whole process, median of ${RUNS}.`);
}
