import { CannotRun } from '../../errors.ts';
import { inScratch, isFolder, isWithin, realPath, relativePath, writeFiles, type Files } from '../../files.ts';
import { readObjects } from '../../kubernetes/objects.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import { findKustomizationFile, readKustomizationFile } from '../../render/kustomization-file.ts';
import { kustomizeBuild } from '../../render/kustomize.ts';
import { withMarker } from '../../render/marker.ts';
import type { RenderSpec } from '../../render/renderers.ts';
import { wrapperFiles, type Patch } from '../../render/wrapper.ts';
import { fitPatches } from './patches.ts';

interface Wrapping {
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

export function specToWrap({ folder, output, flags }: Wrapping): RenderSpec {
  requireKustomization(folder);
  if (isWithin(realPath(folder), realPath(output)))
    throw new CannotRun(`${output} is inside ${folder}, which kustomize takes for a cycle. Put the overlay beside it`);
  return { renderer: 'kustomize', folder, flags };
}

/** An overlay that real kustomize was seen to build into the result's objects. */
export async function plainOverlay({ folder, output, flags }: Wrapping, analysis: Analysis): Promise<Files> {
  const { buildMetadata } = await readKustomizationFile(requireKustomization(folder));
  const wayFrom = (place: string): string => relativePath(realPath(place), realPath(folder));
  const filesAt = (place: string, patches: readonly Patch[]): Files =>
    wrapperFiles({ resources: [wayFrom(place)], buildMetadata, patches });
  const patches = await inScratch((scratch) =>
    fitPatches(analysis.request.objects, analysis.objects, async (tried) => {
      await writeFiles(scratch, filesAt(scratch, tried));
      const built = await kustomizeBuild(scratch, { flags, name: 'the build of the overlay' });
      return readObjects(built, analysis.settings.namespace);
    }),
  );
  return withMarker(filesAt(output, patches), wayFrom(output));
}
