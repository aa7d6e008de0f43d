import { existsSync, readdirSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { isAbsolute, join, posix } from 'node:path';
import { sortBy } from '../../collections.ts';
import { CannotRun, reworded } from '../../errors.ts';
import { isFolder, isWithin, relativePath } from '../../files.ts';
import type { Source } from '../../manifests/documents.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { isMapping, type Mapping, type Value } from '../../manifests/value.ts';
import { findKustomizationFile, readKustomizationFile } from '../kustomization-file.ts';
import { kustomizeBuild } from '../kustomize.ts';
import type { Spec } from './kustomization.ts';

const REMOTE = /^(git::|gh:|git@|(ssh|https?|file):\/\/|github\.com[:/])/i;

/** `spec.path` cannot climb out of the source: Flux stops it at the top. */
export function pathIn(root: string, { path = '' }: Spec): string {
  return join(root, posix.resolve('/', path), '.');
}

/** What Flux lists for a folder with no kustomization file: YAML files, and folders that have one. */
export function scanResources(folder: string): string[] {
  return sortBy(readdirSync(folder, { withFileTypes: true }), ({ name }) => name).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return findKustomizationFile(path) ? [path] : scanResources(path);
    return /\.ya?ml$/.test(entry.name) ? [path] : [];
  });
}

function listAt(file: Mapping, key: string): Value[] {
  const list = file[key] ?? [];
  if (!Array.isArray(list)) throw new CannotRun(`the kustomization file's ${key} is not a list`);
  return list;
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

function usableComponents(root: string, folder: string, { components = [], ignoreMissingComponents }: Spec): string[] {
  return components.filter((component) => {
    if (REMOTE.test(component) || isAbsolute(component) || !isWithin(root, join(folder, component)))
      throw new CannotRun(`spec.components: ${component} must be a relative path inside the source`);
    if (existsSync(join(folder, component))) return true;
    if (ignoreMissingComponents) return false;
    throw new CannotRun(`spec.components: ${component} is not in the source. It is relative to spec.path`);
  });
}

export function requireFolder(root: string, folder: string): void {
  if (!isFolder(folder))
    throw new CannotRun(
      `spec.path leads to ./${relativePath(root, folder)}, which is not a folder in the source, or one that Flux ignores. --source is the top of the repository`,
    );
}

/** The controller's build, before substitution. It writes into `root` while it runs, so that must be a copy. */
export async function buildAsFlux(root: string, spec: Spec, name = 'the Flux build'): Promise<Source> {
  const folder = pathIn(root, spec);
  requireFolder(root, folder);
  const found = findKustomizationFile(folder);
  const file = found
    ? await readKustomizationFile(found)
    : { resources: scanResources(folder).map((path) => `./${relativePath(folder, path)}`) };
  const edited = withSpec(file, { ...spec, components: usableComponents(root, folder, spec) });
  const original = found && (await readFile(found));
  const path = found ?? join(folder, 'kustomization.yaml');
  await rm(path, { force: true });
  await writeFile(path, renderDocuments([edited]));
  try {
    return await kustomizeBuild(folder, { flags: ['--load-restrictor=LoadRestrictionsNone'], name });
  } catch (error) {
    throw reworded(error, (message) => message.replaceAll(root, '.'));
  } finally {
    await (original ? writeFile(path, original) : rm(path));
  }
}
