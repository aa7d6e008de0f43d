import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CannotRun, describeFileError } from '../errors.ts';
import { relativePath } from '../files.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { folderOf, inFolder, pathFrom, Tree, TreeFile } from './tree.ts';

/** A folder as it is on disk: files, and what each link holds. */
export type Listing = Map<string, TreeFile | string>;

const MAX_LINK_DEPTH = 8;

function reading<Result>(name: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new CannotRun(`${name}: cannot read it: ${describeFileError(error)}`);
  }
}

function checkSize({ size }: { size: number }): void {
  if (size > LIMITS.files) throw new CannotRun(`there are more files than the limit of ${LIMITS.files}`);
}

/** Lists these paths of a folder, and all that is below them. Messages name the files as if they were in `shownAs`. */
export function listFolder(root: string, paths: Iterable<string> = [''], shownAs = root): Listing {
  const listing: Listing = new Map();
  const add = (path: string): void => {
    const [place, name] = [join(root, path), relativePath(process.cwd(), join(shownAs, path))];
    const stats = reading(name, () => lstatSync(place, { throwIfNoEntry: false }));
    const read = (): Buffer => {
      if ((stats?.size ?? 0) <= LIMITS.bytes) return reading(name, () => readFileSync(place));
      throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
    };
    if (stats?.isSymbolicLink()) listing.set(path, readlinkSync(place));
    else if (stats?.isFile()) listing.set(path, new TreeFile(read, name));
    else if (stats?.isDirectory())
      for (const each of reading(name, () => readdirSync(place))) if (each !== '.git') add(inFolder(path, each));
    checkSize(listing);
  };
  for (const path of paths) add(path);
  return listing;
}

/** A link becomes a copy of what it leads to. One that leads out of the folder is left out. */
export function treeOf(listing: Listing): Tree {
  let tree = new Tree([...listing].filter((entry): entry is [string, TreeFile] => typeof entry[1] !== 'string'));
  const links = [...listing].flatMap(([path, text]) => {
    const target = typeof text === 'string' ? pathFrom(folderOf(path), text) : undefined;
    return target === undefined || `${path}/`.startsWith(inFolder(target, '')) ? [] : { path, target };
  });
  for (let depth = 0, size = 0; depth < MAX_LINK_DEPTH && links.length > 0 && tree.files.size > size; depth++) {
    size = tree.files.size;
    const files = new Map(tree.files);
    for (const { path, target } of links) {
      for (const each of tree.under(target)) {
        const file = tree.files.get(each) as TreeFile;
        files.set(path + each.slice(target.length), new TreeFile(() => file.bytes, file.name, true));
      }
      checkSize(files);
    }
    tree = new Tree(files);
  }
  return tree;
}
