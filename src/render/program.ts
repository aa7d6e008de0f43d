import { AsyncLocalStorage } from 'node:async_hooks';
import { execa } from 'execa';
import { CannotRun, outOfSight } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';
import type { Source } from '../manifests/documents.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { decodeSource } from '../manifests/sources.ts';

const MAX_QUOTED_LENGTH = 600;

export interface ProgramOptions {
  /** What messages call the run, and its output. */
  name: string;
  cwd: string;
  /** A temporary folder, which messages leave out of the paths in it. */
  copy?: string;
  env?: NodeJS.ProcessEnv;
  timeoutSeconds?: number;
}

/** It ran, and failed. */
export class ProgramFailed extends CannotRun {
  constructor(
    name: string,
    readonly said: string,
    /** Absent if it was killed, or never started. */
    readonly exitCode?: number,
  ) {
    super(`${name} failed: ${said}`);
  }
}

/** kustomize quotes a whole object that it cannot use, which may be a Secret, and may add its manual. */
function quote(stderr: string): string {
  const [said = ''] = stderr.split(/^Usage:$/m);
  const lines = said.split('\n').filter((line) => !/^(# Warning|level=(WARN|INFO)|Use --debug flag)/.test(line));
  const message = lines
    .join(' ')
    .replace(/(map\[|\{"|\bapiVersion:).*/, '…')
    .replace(/\s+/g, ' ')
    .trim();
  return message.length > MAX_QUOTED_LENGTH ? `…${message.slice(-MAX_QUOTED_LENGTH)}` : message;
}

const sharedLimit = new AsyncLocalStorage<{ seconds: number; end: number }>();

/** All the programs that `work` runs have this much time between them, in place of their own limits. */
export function withinSeconds<Result>(seconds: number, work: () => Promise<Result>): Promise<Result> {
  return sharedLimit.run({ seconds, end: performance.now() + seconds * 1000 }, work);
}

/** Runs the program on PATH. A run that fails, or is cut short, gives nothing. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { name, cwd, copy, env, timeoutSeconds }: ProgramOptions,
): Promise<Source> {
  if (args.some((each) => each.includes('\0'))) throw new CannotRun(`${name}: a setting holds a NUL character`);
  const shared = sharedLimit.getStore();
  const run = await execa(program, args, {
    cwd,
    env: { ...outsideRepository(), ...env },
    extendEnv: false,
    stdin: 'ignore',
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: LIMITS.bytes,
    timeout: shared ? Math.max(shared.end - performance.now(), 1) : timeoutSeconds && timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
    reject: false,
  });
  if (!run.failed) return decodeSource(name, Buffer.from(run.stdout));
  if (run.timedOut)
    throw new CannotRun(`${name} did not finish within ${shared?.seconds ?? timeoutSeconds} s`, { retryable: true });
  if (run.isMaxBuffer) throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
  if (run.code === 'ENOENT') throw outOfSight(`${name}: ${program} is not on PATH`);
  const stderr = Buffer.from(run.stderr ?? []).toString();
  const said = quote(copy === undefined ? stderr : stderr.replaceAll(`${copy}/`, '').replaceAll(copy, '.'));
  throw new ProgramFailed(
    name,
    said || `it ended with ${run.signal ?? run.code ?? `status ${run.exitCode}`}`,
    run.exitCode,
  );
}
