import { CannotRun, outOfSight } from '../../errors.ts';
import type { Files } from '../../files.ts';
import { hasPlaceholder } from '../../manifests/placeholders.ts';
import { markerIn } from '../marker.ts';
import type { Rendering } from '../renderers.ts';
import { buildStaged } from '../staged.ts';
import { isUnder, pathFrom, Tree } from '../tree.ts';
import { wrapperFiles, type Patch } from '../wrapper.ts';
import { kustomizationOf } from '../kustomization-file.ts';
import { folderOfSpec, requireFolder, scanResources, stageAsFlux, wayBetween } from './build.ts';
import type { Kustomization, Spec } from './kustomization.ts';
import { afterBuild, readBuild, type Build, type PostBuild } from './post-build.ts';
import { asArtifact } from './source.ts';

interface FluxSpec extends Kustomization, PostBuild {
  /** The top of the source, and all that is in it. */
  source: string;
  all: Tree;
}

/** Its `sources` are what the controller would apply without syncguard. */
export interface FluxRendering extends Rendering, FluxSpec {
  /** The source as Flux has it, with no earlier patches of syncguard's. */
  tree: Tree;
  /** The user's own folder in it. */
  base: string;
  /** The generated overlay that `spec.path` leads to, if it does. */
  overlay?: string;
  /** Before substitution. */
  built: Build;
}

/** A wrapper around `base`, and the tree with that in place of the folder. */
export function withWrapper(
  tree: Tree,
  folder: string,
  base: string,
  patches: readonly Patch[],
): { files: Files; tree: Tree } {
  const rest = tree.filter((path) => !isUnder(folder, path));
  const file = kustomizationOf(rest, base);
  const resources = (file ? [base] : scanResources(rest, base)).map((path) => wayBetween(folder, path));
  const files = wrapperFiles({ resources, buildMetadata: file?.buildMetadata, patches, last: true });
  return { files, tree: rest.with(Tree.of(files), folder) };
}

export async function buildInput(tree: Tree, spec: Spec, namespace: string): Promise<Build> {
  return readBuild((await buildStaged(stageAsFlux(tree, spec).spec)).text, namespace);
}

export function requireKnownPath({ path = '' }: Spec): void {
  if (hasPlaceholder(path))
    throw outOfSight(`spec.path is ${path}, and the Kustomization that applies this one has yet to fill that in`);
}

export async function renderFlux(options: FluxSpec): Promise<FluxRendering> {
  const { spec, namespace, all } = options;
  requireKnownPath(spec);
  const [artifact, folder] = [asArtifact(all, options.ignore), folderOfSpec(spec)];
  requireFolder(artifact, folder, '. --source is the top of the repository');
  const wraps = markerIn(all, folder)?.wraps;
  const base = pathFrom(folder, wraps ?? '.');
  if (base === undefined) throw new CannotRun(`the overlay at spec.path wraps ${wraps}, which is outside the source`);
  requireFolder(artifact, base);
  // Earlier patches are not input: they would outlive their reason.
  const tree = wraps === undefined ? artifact : withWrapper(artifact, folder, base, []).tree;
  const built = await buildInput(tree, spec, namespace);
  const overlay = wraps === undefined ? undefined : folder;
  return { ...options, tree, base, overlay, built, sources: afterBuild(built, options).sources };
}
