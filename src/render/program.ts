import { AsyncLocalStorage } from 'node:async_hooks';
import { CannotRun, outOfSight } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';
import type { Source } from '../manifests/documents.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { decodeSource } from '../manifests/sources.ts';
import { launchHere, type Launch } from './launch.ts';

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

const sharedLimit = new AsyncLocalStorage<{ seconds: number; end: number; launch?: Launch }>();

/** All the programs that `work` runs have this much time between them, in place of their own limits. */
export function withinSeconds<Result>(seconds: number, work: () => Promise<Result>, launch?: Launch): Promise<Result> {
  return sharedLimit.run({ seconds, end: performance.now() + seconds * 1000, launch }, work);
}

/** Runs the program on PATH. A run that fails, or is cut short, gives nothing. */
export async function runProgram(
  program: string,
  args: readonly string[],
  { name, cwd, copy, env, timeoutSeconds }: ProgramOptions,
): Promise<Source> {
  if (args.some((each) => each.includes('\0'))) throw new CannotRun(`${name}: a setting holds a NUL character`);
  const shared = sharedLimit.getStore();
  const run = await (shared?.launch ?? launchHere)({
    ...{ program, args, cwd },
    env: { ...outsideRepository(), ...env },
    milliseconds: shared ? Math.max(shared.end - performance.now(), 1) : timeoutSeconds && timeoutSeconds * 1000,
  });
  if (!run.failure) return decodeSource(name, run.stdout);
  const { code, signal, killed } = run.failure;
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
    throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
  if (killed)
    throw new CannotRun(`${name} did not finish within ${shared?.seconds ?? timeoutSeconds} s`, { retryable: true });
  if (code === 'ENOENT') throw outOfSight(`${name}: ${program} is not on PATH`);
  const [stderr, exitCode] = [run.stderr.toString(), typeof code === 'number' ? code : undefined];
  const said = quote(copy === undefined ? stderr : stderr.replaceAll(`${copy}/`, '').replaceAll(copy, '.'));
  const cause = exitCode === undefined ? (signal ?? code) : `status ${exitCode}`;
  throw new ProgramFailed(name, said || `it ended with ${cause}`, exitCode);
}
