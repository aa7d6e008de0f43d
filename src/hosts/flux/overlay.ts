import { join, relative } from 'node:path';
import { CannotRun } from '../../errors.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Result } from '../../pipeline/run.ts';
import { firstDifference } from '../overlay/changes.ts';
import { isWithin, realPath, relativePath, withMarker, type Files } from '../overlay/folder.ts';
import { findKustomizationFile } from '../overlay/kustomization-file.ts';
import { fitPatches, type Patch } from '../overlay/patches.ts';
import { buildInput, deliverable, writeWrapper, type Application } from './application.ts';
import { pathIn } from './build.ts';

export interface Delivery {
  files: Files;
  /** What the Kustomization in the cluster still needs. */
  advice?: string;
}

function placeInCopy({ source, root, base }: Application, output: string): string {
  if (!isWithin(source, realPath(output)))
    throw new CannotRun(`${output} is outside the source, where Flux cannot reach it`);
  const folder = join(root, relative(source, realPath(output)));
  if (isWithin(folder, base) || (isWithin(base, folder) && findKustomizationFile(base)))
    throw new CannotRun(`${output} overlaps ./${relativePath(root, base)}, which it is to wrap. Put it beside that`);
  return folder;
}

/** An overlay that was seen to give the result when built as Flux builds it. */
export async function fluxOverlay(application: Application, result: Result, output: string): Promise<Delivery> {
  const { root, base, spec, namespace, built } = application;
  const folder = placeInCopy(application, output);
  const path = `./${relativePath(root, folder)}`;
  const components = spec.components?.map((each) => relativePath(folder, join(pathIn(root, spec), each)));
  const build = async (patches: readonly Patch[]): Promise<readonly KubeObject[]> => {
    await writeWrapper(folder, base, patches);
    return (await buildInput(root, { ...spec, path, components }, namespace)).objects;
  };
  const isInUse = application.overlay === folder;
  const difference = isInUse ? undefined : firstDifference(await build([]), built.objects);
  if (difference !== undefined) {
    throw new CannotRun(
      `behind an overlay, ${difference}: Flux would apply its prefix, suffix, patches, components and images after those of the folder's kustomization file instead of merging them. Set each in one of the two places`,
    );
  }
  const patches = await fitPatches(built.objects, deliverable(application, result).input.objects, build, spec);
  const files = withMarker(await writeWrapper(folder, base, patches), relativePath(folder, base));
  if (isInUse) return { files };
  const moved =
    components?.join() === spec.components?.join() ? '' : ` and spec.components to [${components?.join(', ')}]`;
  return { files, advice: `Flux does not use the overlay yet. Set spec.path to ${path}${moved}` };
}
