import { execFile } from 'node:child_process';
import { onExit } from 'signal-exit';
import { LIMITS } from '../manifests/limits.ts';

/** Plain data both ways, so that another process can do the launching. */
export interface Command {
  program: string;
  args: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  milliseconds?: number;
}

export interface Ending {
  stdout: Buffer;
  stderr: Buffer;
  /** `code` is its exit status, or Node's name for what went wrong. `killed` is by the time limit. */
  failure?: { code?: number | string | null; signal?: string | null; killed?: boolean };
}

export type Launch = (command: Command) => Promise<Ending>;

const NOTHING = Buffer.alloc(0);

/** The program ends with this process. */
export const launchHere: Launch = ({ program, args, cwd, env, input, milliseconds = 0 }) =>
  new Promise<Ending>((resolve) => {
    const limits = { maxBuffer: LIMITS.bytes, timeout: Math.ceil(milliseconds), killSignal: 'SIGKILL' } as const;
    const child = execFile(program, args, { cwd, env, encoding: 'buffer', ...limits }, (error, stdout, stderr) => {
      forget();
      const { code, signal, killed } = error ?? {};
      resolve({ stdout, stderr, ...(error && { failure: { code, signal, killed } }) });
    });
    const forget = onExit(() => void child.kill());
    // A program that ends before it has read all is judged by how it ends.
    if (input === undefined) child.stdin?.destroy();
    else child.stdin?.on('error', () => undefined).end(input);
    // Node throws some failures to start, such as too long a command line.
  }).catch(({ code }: NodeJS.ErrnoException) => ({ stdout: NOTHING, stderr: NOTHING, failure: { code } }));
