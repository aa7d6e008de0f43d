import { basename, join, resolve } from 'node:path';
import { orNothing } from '../errors.ts';
import { inScratch, realPath, relativePath, writeFiles } from '../files.ts';
import { readObjects } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { parseSource, type Source } from '../manifests/documents.ts';
import { findKustomizationFile } from './kustomization-file.ts';
import { runProgram } from './program.ts';
import type { Rendering } from './renderers.ts';

interface BuildOptions {
  flags?: readonly string[];
  /** What messages call the result. */
  name?: string;
}

export function kustomizeBuild(
  folder: string,
  { flags = [], name = 'kustomize build' }: BuildOptions = {},
): Promise<Source> {
  return runProgram('kustomize', ['build', ...flags, '.'], { name, cwd: folder });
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
