import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { cached } from '../collections.ts';
import { CannotRun, describeFileError } from '../errors.ts';
import { isWithin, relativePath } from '../files.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { folderOf, inFolder, isUnder, pathFrom, Tree, TreeFile, TreeView } from './tree.ts';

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

function fileAt(place: string, name: string, size: number): TreeFile {
  return new TreeFile(() => {
    if (size <= LIMITS.bytes) return reading(name, () => readFileSync(place));
    throw new CannotRun(`${name}: larger than the limit of ${LIMITS.bytes / MIB} MiB`);
  }, name);
}

/** Lists these paths of a folder, and all that is below them. Messages name the files as if they were in `shownAs`. */
export function listFolder(root: string, paths: Iterable<string> = [''], shownAs = root): Listing {
  const listing: Listing = new Map();
  const add = (path: string): void => {
    const [place, name] = [join(root, path), relativePath(process.cwd(), join(shownAs, path))];
    const stats = reading(name, () => lstatSync(place, { throwIfNoEntry: false }));
    if (stats?.isSymbolicLink()) listing.set(path, readlinkSync(place));
    else if (stats?.isFile()) listing.set(path, fileAt(place, name, stats.size));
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
        files.set(path + each.slice(target.length), new TreeFile(() => file.bytes, file.name, file.target ?? file));
      }
      checkSize(files);
    }
    tree = new Tree(files);
  }
  if (links.length === 0) return tree;
  const targets = new Map(links.filter(({ path }) => tree.isFolder(path)).map(({ path, target }) => [path, target]));
  // A link's target may have links in it.
  const linked = new Tree([], targets);
  for (let depth = 0; depth < MAX_LINK_DEPTH; depth++)
    for (const [path, target] of targets) targets.set(path, linked.follow(target));
  return new Tree(tree.files, targets);
}

/** It is listed as a file, so that it does no harm where nothing reads it. */
class OutwardLink extends TreeFile {
  constructor(name: string) {
    super(() => this.refuse(), name);
  }

  refuse(): never {
    throw new CannotRun(`${this.name}: this link leads outside the repository`);
  }
}

/** A folder on disk, of which only what is asked for is looked at. A link that leads out of it cannot be read. */
export class DiskTree extends TreeView {
  /** A file, or the real path of a folder. */
  private readonly found = new Map<string, TreeFile | string | undefined>([['', '']]);
  private listed = 0;

  readonly files = {
    get: (path: string): TreeFile | undefined => {
      const entry = this.find(path);
      return typeof entry === 'string' ? undefined : entry;
    },
    has: (path: string): boolean => this.find(path) instanceof TreeFile,
  };

  /** `root` has no link in it. Messages name files from the folder `home`. */
  constructor(
    readonly root: string,
    private readonly home = '',
  ) {
    super();
  }

  private find(path: string): TreeFile | string | undefined {
    return cached(this.found, path, () => {
      const folder = this.open(folderOf(path));
      const [step, name] = [posix.basename(path), posix.relative(`/${this.home}`, `/${path}`)];
      // Text that is tried as a path may be none that the system takes.
      if (folder === undefined || step === '.git' || step.includes('\0') || Buffer.byteLength(step) > 255)
        return undefined;
      return reading(name, () => this.look(join(this.root, folder, step), name));
    });
  }

  /** The real path of a folder. What is behind a link that leads out is not known, which is not the same as missing. */
  private open(path: string): string | undefined {
    const entry = this.find(path);
    if (entry instanceof OutwardLink) entry.refuse();
    return typeof entry === 'string' ? entry : undefined;
  }

  private look(place: string, name: string): TreeFile | string | undefined {
    const own = lstatSync(place, { throwIfNoEntry: false });
    const isLink = own?.isSymbolicLink();
    const real = !isLink
      ? place
      : existsSync(place)
        ? realpathSync(place)
        : resolve(dirname(place), readlinkSync(place));
    if (!isWithin(this.root, real)) return new OutwardLink(name);
    const stats = isLink && existsSync(place) ? statSync(real) : own;
    const path = pathFrom('', relativePath(this.root, real)) as string;
    if (stats?.isDirectory()) return path;
    if (!stats?.isFile()) return undefined;
    if (!isLink) return fileAt(real, name, stats.size);
    const target = this.files.get(path);
    return target && new TreeFile(() => target.bytes, name, target);
  }

  isFolder(path: string): boolean {
    return typeof this.find(path) === 'string';
  }

  linkAt(path: string): string | undefined {
    const [real, folder] = [this.find(path), this.find(folderOf(path))];
    return typeof real === 'string' && real !== inFolder(folder as string, posix.basename(path)) ? real : undefined;
  }

  entries(folder: string): string[] {
    const real = this.open(folder);
    if (real === undefined) return [];
    const paths = reading(folder, () => readdirSync(join(this.root, real))).map((name) => inFolder(folder, name));
    checkSize({ size: (this.listed += paths.length) });
    return paths.filter((path) => this.find(path) !== undefined && !this.isLoop(path)).sort();
  }

  private isLoop(path: string): boolean {
    const target = this.linkAt(path);
    if (target === undefined) return false;
    for (let above = folderOf(path); ; above = folderOf(above)) {
      if (isUnder(target, this.find(above) as string)) return true;
      if (above === '') return false;
    }
  }
}
