import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy, only } from '../collections.ts';
import { isFolder, realPath } from '../files.ts';
import { specOfFolder, type RenderSpec } from '../render/renderers.ts';

/** An application that the user names: a folder, or all the files that stand beside the folders. */
export interface NamedPaths {
  name: string;
  paths: readonly string[];
  isFolder: boolean;
}

export function groupPaths(paths: readonly string[]): NamedPaths[] {
  const byPlace = groupBy(paths.filter(isFolder), realPath);
  const folders = [...byPlace.values()].map(([name = '']) => ({ name, paths: [name], isFolder: true }));
  // A path that is not there may have been meant for a folder, and must not take the files down with it.
  const others = groupBy(
    paths.filter((path) => !isFolder(path)),
    (path) => (path === '-' || existsSync(path) ? '' : path),
  );
  const files = [...others.values()].map((group) => ({
    name: only(group) ?? 'the named files',
    paths: group,
    isFolder: false,
  }));
  return [...folders, ...files];
}

/** Where a path really is, for a copy of the repository. */
export type Locate = (path: string) => string;

const inPlace: Locate = (path) => path;

export function specOfPaths({ name, paths, isFolder }: NamedPaths, flags: string[], locate = inPlace): RenderSpec {
  if (isFolder) return specOfFolder(name, locate(name), flags);
  return {
    renderer: 'files',
    files: paths.map((path) => ({ path: locate(path), name: path === '-' ? undefined : path })),
  };
}

/** The path of a file in the application's folder, if it is there. */
export function ownFile({ name, isFolder }: NamedPaths, file: string, locate = inPlace): string | undefined {
  return isFolder && existsSync(join(locate(name), file)) ? join(locate(name), file) : undefined;
}
