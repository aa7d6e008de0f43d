import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { isFolder } from '../files.ts';
import { soleDocument, type Source } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { isMapping, type Mapping, type Value } from '../manifests/value.ts';
import { inFolder, type TreeFile, type TreeView } from './tree.ts';

const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function findKustomizationFile(folder: string): string | undefined {
  if (!isFolder(folder)) return undefined;
  return KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((path) =>
    statSync(path, { throwIfNoEntry: false })?.isFile(),
  );
}

export function kustomizationIn(tree: TreeView, folder: string): string | undefined {
  return KUSTOMIZATION_FILES.map((name) => inFolder(folder, name)).find((path) => tree.files.has(path));
}

export function parseMapping(source: Source): Mapping {
  const content = soleDocument(source)?.value ?? {};
  if (!isMapping(content)) throw new CannotRun(`${source.name}: expected a mapping`);
  return content;
}

export const mappingIn = memoize((file: TreeFile): Mapping => parseMapping(file.source()));

export function kustomizationOf(tree: TreeView, folder: string): Mapping | undefined {
  const path = kustomizationIn(tree, folder);
  return path === undefined ? undefined : mappingIn(tree.files.get(path) as TreeFile);
}

export async function readKustomizationFile(path: string): Promise<Mapping> {
  return parseMapping(await readSource(path, basename(path)));
}

export function listAt(file: Mapping, key: string): Value[] {
  const list = file[key] ?? [];
  if (!Array.isArray(list)) throw new CannotRun(`the kustomization file's ${key} is not a list`);
  return list;
}
