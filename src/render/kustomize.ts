import { basename, join, resolve } from 'node:path';
import { execa } from 'execa';
import { CannotRun, orNothing } from '../errors.ts';
import { inScratch, realPath, relativePath, writeFiles } from '../files.ts';
import { outsideRepository } from '../git-environment.ts';
import { readObjects } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { parseSource, type Source } from '../manifests/documents.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { decodeSource } from '../manifests/sources.ts';
import { findKustomizationFile } from './kustomization-file.ts';
import type { Rendering } from './renderers.ts';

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

interface KustomizeSpec extends Omit<BuildOptions, 'name'> {
  folder: string;
  /** What messages call the folder, where it is one of several. */
  name?: string;
}

/** By a second build, since origin annotations in the real one would count as evidence that a sync does not have. */
function originsOf({ folder, flags }: KustomizeSpec, namespace: string): Promise<[id: string, file: string][]> {
  return inScratch(async (scratch) => {
    const wrapper = { resources: [relativePath(scratch, realPath(folder))], buildMetadata: ['originAnnotations'] };
    await writeFiles(scratch, { 'kustomization.yaml': JSON.stringify(wrapper) });
    return readObjects(await kustomizeBuild(scratch, { flags }), namespace).flatMap((object): [string, string][] => {
      const file = sourceFileOf(object);
      return file?.startsWith('..') ? [[object.id, relativePath(process.cwd(), resolve(scratch, file))]] : [];
    });
  });
}

export async function renderKustomization(spec: KustomizeSpec): Promise<Rendering> {
  const { folder, name } = spec;
  const built = await kustomizeBuild(folder, { ...spec, name: name && `kustomize build ${name}` });
  const traceFiles: Rendering['traceFiles'] = async (namespace) => {
    const origins = new Map(await originsOf(spec, namespace).catch(orNothing));
    return ({ id }) => origins.get(id) ?? join(name ?? folder, basename(findKustomizationFile(folder) ?? ''));
  };
  return { sources: [parseSource(built)], traceFiles };
}
