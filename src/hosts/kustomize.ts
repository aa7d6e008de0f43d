import { execa } from 'execa';
import { CannotRun } from '../errors.ts';
import { outsideRepository } from '../git-environment.ts';
import type { Source } from '../manifests/documents.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { decodeSource } from '../manifests/sources.ts';

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

const MAX_QUOTED_LENGTH = 600;

export interface BuildOptions {
  flags?: readonly string[];
  timeoutSeconds?: number;
  /** What messages call the result. */
  name?: string;
}

/** kustomize quotes a whole object that it cannot use, which may be a Secret. */
function quote(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => !line.startsWith('# Warning'));
  const message = lines
    .join(' ')
    .replace(/(map\[|\{"|\bapiVersion:).*/, '…')
    .replace(/\s+/g, ' ')
    .trim();
  return message.length > MAX_QUOTED_LENGTH ? `…${message.slice(-MAX_QUOTED_LENGTH)}` : message;
}

/** Runs the `kustomize` on PATH. A build that fails, or is cut short, gives nothing. */
export async function kustomizeBuild(
  folder: string,
  { flags = [], timeoutSeconds, name = 'kustomize build' }: BuildOptions = {},
): Promise<Source> {
  const build = await execa('kustomize', ['build', ...flags, '.'], {
    cwd: folder,
    env: outsideRepository(),
    extendEnv: false,
    stdin: 'ignore',
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: LIMITS.bytes,
    timeout: timeoutSeconds && timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
    reject: false,
  });
  if (!build.failed) return decodeSource(name, Buffer.from(build.stdout));
  if (build.timedOut) throw new CannotRun(`${name} did not finish within ${timeoutSeconds} s`, { retryable: true });
  if (build.isMaxBuffer) throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
  if (build.code === 'ENOENT') throw new CannotRun(`${name}: kustomize is not on PATH, or the folder does not exist`);
  throw new CannotRun(`${name} failed: ${quote(Buffer.from(build.stderr ?? []).toString()) || build.shortMessage}`);
}
