import { posix } from 'node:path';
import { CannotRun } from '../../errors.ts';
import { isMapping, type Mapping, type Value } from '../../manifests/value.ts';
import { kustomizationIn, kustomizationOf, listAt } from '../kustomization-file.ts';
import { REMOTE } from '../kustomize-inputs.ts';
import { stageBuild } from '../staged.ts';
import { pathFrom, type Tree } from '../tree.ts';
import type { Spec } from './kustomization.ts';

/** `spec.path` cannot climb out of the source: Flux stops it at the top. */
export function folderOfSpec({ path = '' }: Pick<Spec, 'path'>): string {
  return posix.resolve('/', path).slice(1);
}

export function wayBetween(from: string, to: string): string {
  return posix.relative(`/${from}`, `/${to}`) || '.';
}

/** What Flux lists for a folder with no kustomization file: YAML files, and folders that have one. */
export function scanResources(tree: Tree, folder: string): string[] {
  return tree.entries(folder).flatMap((path) => {
    if (tree.isFolder(path)) return kustomizationIn(tree, path) ? [path] : scanResources(tree, path);
    return /\.ya?ml$/.test(path) ? [path] : [];
  });
}

export function generatedKustomization(tree: Tree, folder: string): Mapping {
  return { resources: scanResources(tree, folder).map((path) => `./${wayBetween(folder, path)}`) };
}

function mergeImages(own: readonly Value[], added: Spec['images'] = []): Value[] {
  // Flux reads a bare number as a tag, where kustomize alone rejects it.
  const images = own.map((image) =>
    isMapping(image) && typeof image.newTag === 'number' ? { ...image, newTag: String(image.newTag) } : image,
  );
  for (const image of added) {
    const index = images.findIndex((each) => isMapping(each) && each.name === image.name);
    const { newName, newTag, digest } = image;
    if (index === -1) images.push(image);
    // A tag and a digest both pick the version, so either replaces both.
    else
      images[index] = {
        ...(images[index] as Mapping),
        ...(newName && { newName }),
        ...((newTag || digest) && { newTag, digest }),
      };
  }
  return images;
}

/** The top kustomization file as the controller leaves it. */
export function withSpec(file: Mapping, spec: Spec): Mapping {
  return {
    ...file,
    namespace: spec.targetNamespace || file.namespace,
    namePrefix: spec.namePrefix || file.namePrefix,
    nameSuffix: spec.nameSuffix || file.nameSuffix,
    patches: [...listAt(file, 'patches'), ...(spec.patches ?? [])],
    components: [...listAt(file, 'components'), ...(spec.components ?? [])],
    images: mergeImages(listAt(file, 'images'), spec.images),
    buildMetadata: spec.buildMetadata?.length
      ? spec.buildMetadata
      : listAt(file, 'resources').length === 0
        ? ['originAnnotations']
        : file.buildMetadata,
  };
}

function usableComponents(tree: Tree, folder: string, { components = [], ignoreMissingComponents }: Spec): string[] {
  return components.filter((component) => {
    const path = pathFrom(folder, component);
    if (REMOTE.test(component) || path === undefined)
      throw new CannotRun(`spec.components: ${component} must be a relative path inside the source`);
    if (tree.isFolder(path)) return true;
    if (ignoreMissingComponents) return false;
    throw new CannotRun(`spec.components: ${component} is not in the source. It is relative to spec.path`);
  });
}

export function requireFolder(tree: Tree, folder: string, advice = ''): void {
  if (!tree.isFolder(folder))
    throw new CannotRun(
      `spec.path leads to ./${folder}, which is not a folder in the source, or one that Flux ignores${advice}`,
    );
}

/** The controller's build, before substitution. */
export function stageAsFlux(tree: Tree, spec: Spec): ReturnType<typeof stageBuild> {
  const folder = folderOfSpec(spec);
  requireFolder(tree, folder);
  const file = kustomizationOf(tree, folder) ?? generatedKustomization(tree, folder);
  const components = usableComponents(tree, folder, spec);
  const staged = stageBuild(tree, folder, withSpec(file, { ...spec, components }));
  return { ...staged, spec: { ...staged.spec, name: 'the Flux build' } };
}
