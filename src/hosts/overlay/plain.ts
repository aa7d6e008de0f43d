import { CannotRun } from '../../errors.ts';
import { readObjects } from '../../kubernetes/objects.ts';
import type { Source } from '../../manifests/documents.ts';
import type { Result } from '../../pipeline/run.ts';
import { kustomizeBuild } from '../kustomize.ts';
import { wrapperFiles } from './files.ts';
import { inScratch, isWithin, realPath, relativePath, withMarker, writeFiles, type Files } from './folder.ts';
import { findKustomizationFile, isFolder, readKustomizationFile } from './kustomization-file.ts';
import { fitPatches, type Patch } from './patches.ts';

export interface Wrapping {
  folder: string;
  output: string;
  /** For `kustomize build`. */
  flags: readonly string[];
}

function requireKustomization(folder: string): string {
  if (!isFolder(folder)) throw new CannotRun(`${folder} is not a folder`);
  const file = findKustomizationFile(folder);
  if (file === undefined)
    throw new CannotRun(`${folder} has no kustomization file. "kustomize create --autodetect" in it makes one`);
  return file;
}

export function buildWrapped({ folder, output, flags }: Wrapping): Promise<Source> {
  requireKustomization(folder);
  if (isWithin(realPath(folder), realPath(output)))
    throw new CannotRun(`${output} is inside ${folder}, which kustomize takes for a cycle. Put the overlay beside it`);
  return kustomizeBuild(folder, { flags });
}

/** An overlay that real kustomize was seen to build into the result's objects. */
export async function plainOverlay({ folder, output, flags }: Wrapping, { request, plan }: Result): Promise<Files> {
  const { buildMetadata } = await readKustomizationFile(requireKustomization(folder));
  const wayFrom = (place: string): string => relativePath(realPath(place), realPath(folder));
  const filesAt = (place: string, patches: readonly Patch[]): Files =>
    wrapperFiles({ resources: [wayFrom(place)], buildMetadata, patches });
  const patches = await inScratch((scratch) =>
    fitPatches(request.input.objects, plan.objects, async (tried) => {
      await writeFiles(scratch, filesAt(scratch, tried));
      const built = await kustomizeBuild(scratch, { flags, name: 'the build of the overlay' });
      return readObjects(built, request.settings.namespace);
    }),
  );
  return withMarker(filesAt(output, patches), wayFrom(output));
}
