import { posix } from 'node:path';
import { CannotRun } from '../../errors.ts';
import { realPath, relativePath, type Files } from '../../files.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import { folderOfSpec, wayBetween } from '../../render/flux/build.ts';
import { buildInput, withWrapper, type FluxRendering } from '../../render/flux/index.ts';
import { kustomizationIn } from '../../render/kustomization-file.ts';
import { withMarker } from '../../render/marker.ts';
import { isUnder, pathFrom } from '../../render/tree.ts';
import type { Patch } from '../../render/wrapper.ts';
import { firstDifference } from '../overlay/changes.ts';
import { fitPatches } from '../overlay/patches.ts';
import { carryBack } from './carry-back.ts';

export interface Delivery {
  files: Files;
  /** What the Kustomization in the cluster still needs. */
  advice?: string;
}

function placeInSource({ source, tree, base }: FluxRendering, output: string): string {
  const folder = pathFrom('', relativePath(source, realPath(output)));
  if (folder === undefined) throw new CannotRun(`${output} is outside the source, where Flux cannot reach it`);
  if (isUnder(folder, base) || (isUnder(base, folder) && kustomizationIn(tree, base)))
    throw new CannotRun(`${output} overlaps ./${base}, which it is to wrap. Put it beside that`);
  return folder;
}

/** An overlay that was seen to give the result when built as Flux builds it. */
export async function fluxOverlay(rendering: FluxRendering, analysis: Analysis, output: string): Promise<Delivery> {
  const { tree, base, spec, namespace, built } = rendering;
  const folder = placeInSource(rendering, output);
  const path = `./${folder}`;
  const components = spec.components?.map((each) => wayBetween(folder, posix.join(folderOfSpec(spec), each)));
  const build = async (patches: readonly Patch[]): Promise<readonly KubeObject[]> =>
    (await buildInput(withWrapper(tree, folder, base, patches).tree, { ...spec, path, components }, namespace)).objects;
  const isInUse = rendering.overlay === folder;
  const difference = isInUse ? undefined : firstDifference(await build([]), built.objects);
  if (difference !== undefined) {
    throw new CannotRun(
      `behind an overlay, ${difference}: Flux would apply its prefix, suffix, patches, components and images after those of the folder's kustomization file instead of merging them. Set each in one of the two places`,
    );
  }
  const patches = await fitPatches(built.objects, carryBack(rendering, analysis).objects, build, spec);
  const files = withMarker(withWrapper(tree, folder, base, patches).files, wayBetween(folder, base));
  if (isInUse) return { files };
  const moved =
    components?.join() === spec.components?.join() ? '' : ` and spec.components to [${components?.join(', ')}]`;
  return { files, advice: `Flux does not use the overlay yet. Set spec.path to ${path}${moved}` };
}
