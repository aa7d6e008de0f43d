// Usage: npm run bench [-- LARGE_INSTALL.yaml]
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { BIN, folderWith, writeFiles } from '../test/support/cli.ts';
import { change, repository } from '../test/support/repository.ts';
import { findTool, findTools, toolPath } from '../test/support/tools.ts';
import { dumps, fleet, install, pileUp } from './inputs.ts';
import { component, fleetRepository } from './repository.ts';

const RUNS = 11;
const given = process.argv[2] && resolve(process.env.INIT_CWD ?? '.', process.argv[2]);
const folder = folderWith({
  'install/install.yaml': given ? readFileSync(given) : install(),
  'install/kustomization.yaml': 'resources: [install.yaml]\n',
  'fleet-1k.yaml': fleet(1_000),
  'fleet-10k.yaml': fleet(10_000),
  'pile-1k.yaml': pileUp(1_000),
  'pile-10k.yaml': pileUp(10_000),
  'peak.cjs': `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`,
});

function time([command, ...args]) {
  const start = performance.now();
  const { status, stderr } = spawnSync(command, args, { cwd: folder, env: { PATH: toolPath() }, maxBuffer: Infinity });
  if (status !== 0) throw new Error(`${command} failed: ${stderr}`);
  return (performance.now() - start) / 1000;
}

/** The commands take turns, so that a busy moment weighs on each. */
function medians(...commands) {
  const rounds = Array.from({ length: RUNS }, () => commands.map(time));
  return commands.map((_, index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[(RUNS - 1) / 2]);
}

function report(name, figure, value, limit) {
  if (value > limit) process.exitCode = 1;
  console.log(`${value > limit ? 'MISSED' : 'ok    '} ${name}: ${figure} (at most ${limit})`);
}

function compare(name, command, other, limit) {
  const [ours, theirs] = medians(command, other);
  report(name, `${ours.toFixed(2)} s / ${theirs.toFixed(2)} s = ${(ours / theirs).toFixed(2)}`, ours / theirs, limit);
}

const syncguard = (file, ...nodeOptions) => [process.execPath, ...nodeOptions, BIN, '--first-install', file];

function measureMemory(name, file, limit) {
  time(syncguard(file, '--require', './peak.cjs'));
  const peak = Number(readFileSync(join(folder, 'peak'))) / 1024;
  report(`${name}, peak memory in MiB`, peak.toFixed(0), peak, limit);
}

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}. Whole process, median of ${RUNS}.`);
compare(
  'large install, against kustomize build',
  syncguard('install/install.yaml'),
  [findTool('kustomize'), 'build', 'install'],
  0.25,
);
compare('10,000 objects, against yq', syncguard('fleet-10k.yaml'), [findTool('yq'), '.', 'fleet-10k.yaml'], 1);
measureMemory('10,000 objects', 'fleet-10k.yaml', 300);
compare('10,000 objects, against 1,000', syncguard('fleet-10k.yaml'), syncguard('fleet-1k.yaml'), 12);
compare('the same, all colliding in one namespace', syncguard('pile-10k.yaml'), syncguard('pile-1k.yaml'), 12);
for (const format of ['yaml', 'json']) {
  const name = `one edit in a 10 MB ${format.toUpperCase()} List`;
  writeFiles(folder, dumps(format));
  compare(`${name}, against the same objects as a stream`, syncguard('list'), syncguard('stream'), 1.5);
  measureMemory(name, 'list', 400);
}

const inFolder = (cwd, ...command) => ['env', '-C', cwd, ...command];
const recursive = (cwd, ...args) => inFolder(cwd, process.execPath, BIN, 'check', '--recursive', '--offline', ...args);
const [small, large] = [20, 200].map((size) => repository(fleetRepository(size)));
// A new pod label, so that its neighbours count too.
change(large, { 'base/app-7/all.yaml': component('app-7', { pods: { team: 'red' } }) });
const bare = inFolder(large, 'xargs', '--arg-file=commands.txt', '-L1', `-P${availableParallelism()}`, 'env');
compare('200 applications, against bare kustomize and Helm', recursive(large), bare, 1.5);
compare('a change to one of them, against all', recursive(large, '--baseline-ref', 'HEAD'), recursive(large), 0.33);
compare('200 applications, against 20', recursive(large), recursive(small), 12);

// For scale only: it reports selectors that match nothing, and does not look for collisions or rewrite.
const linter = findTools('kube-linter')[0];
if (linter) {
  const checks = ['--do-not-auto-add-defaults', '--include', 'dangling-service,mismatching-selector'];
  const [ours, theirs] = medians(syncguard('fleet-1k.yaml'), [linter, 'lint', ...checks, 'fleet-1k.yaml']);
  console.log(
    `       1,000 objects, against kube-linter's selector checks: ${ours.toFixed(2)} s / ${theirs.toFixed(2)} s`,
  );
} else console.log('       kube-linter is not on PATH, and was not timed');
