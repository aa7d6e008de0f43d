import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy, only } from '../collections.ts';
import { isFolder, realPath } from '../files.ts';
import { specOfFolder, type RenderSpec } from '../render/renderers.ts';
import { LOCK_FILE, LOCK_TEXT } from './baselines.ts';

/** An application that the user names: a folder, or all the files that stand beside the folders. */
export interface NamedPaths {
  name: string;
  paths: readonly string[];
  isFolder: boolean;
  /** The name that its lock has, if it has one, in its folder. */
  lock: string;
}

export function groupPaths(paths: readonly string[]): NamedPaths[] {
  const byPlace = groupBy(paths.filter(isFolder), realPath);
  const folders = [...byPlace.values()].map(([name = '']) => ({
    name,
    paths: [name],
    isFolder: true,
    lock: LOCK_FILE,
  }));
  // A path that is not there may have been meant for a folder, and must not take the files down with it.
  const others = groupBy(
    paths.filter((path) => !isFolder(path)),
    (path) => (path === '-' || existsSync(path) ? '' : path),
  );
  const files = [...others.values()].map((group) => ({
    name: only(group) ?? 'the named files',
    paths: group,
    isFolder: false,
    lock: LOCK_FILE,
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

/** A folder that goes to several clusters has a lock for each, in it or in a folder of its own, and is an application for each. */
export function forEachLock(named: NamedPaths): NamedPaths[] {
  const entries = (folder: string): string[] =>
    isFolder(join(named.name, folder)) ? readdirSync(join(named.name, folder)).map((each) => join(folder, each)) : [];
  const isLock = (path: string): boolean =>
    statSync(path, { throwIfNoEntry: false })?.isFile() === true && LOCK_TEXT.test(readFileSync(path, 'utf8'));
  const locks = [...entries('.'), ...entries('locks')]
    .filter((file) => file === LOCK_FILE || (file.endsWith('.lock') && isLock(join(named.name, file))))
    .sort();
  return locks.length > 0 ? locks.map((lock) => ({ ...named, lock })) : [named];
}
