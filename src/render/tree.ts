import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { cached, flatMap } from '../collections.ts';
import { attempt, inScratch } from '../files.ts';
import type { Source } from '../manifests/documents.ts';
import { decodeSource } from '../manifests/sources.ts';

export function digest(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('base64');
}

/** Go's YAML reads it where a byte order mark says so. */
export function fromUtf16(bytes: Buffer): string | undefined {
  const mark = bytes.toString('hex', 0, 2);
  if (mark !== 'fffe' && mark !== 'feff') return undefined;
  const units = Buffer.from(bytes.subarray(2, bytes.length - (bytes.length % 2)));
  return (mark === 'feff' ? units.swap16() : units).toString('utf16le');
}

/** Its content is read on first use. As JSON it is its digest, so that equal inputs make equal text. */
export class TreeFile {
  private content?: Buffer;
  private hash?: string;

  constructor(
    private readonly read: () => Buffer,
    /** The user's own file, as messages call it. Absent for one that was generated or downloaded. */
    readonly name?: string,
    /** The file that it is a link to. */
    readonly target?: TreeFile,
  ) {}

  static of(content: string | Buffer, name?: string): TreeFile {
    return new TreeFile(() => Buffer.from(content), name);
  }

  get bytes(): Buffer {
    return (this.content ??= this.read());
  }

  source(name = this.name ?? 'a generated file'): Source {
    const text = fromUtf16(this.bytes);
    return text === undefined ? decodeSource(name, this.bytes) : { name, text };
  }

  toJSON(): string {
    return (this.hash ??= digest(this.bytes));
  }
}

/** A path from a tree's top, which is the empty path. `undefined` if it leads out of the tree. */
export function pathFrom(folder: string, relative: string): string | undefined {
  const path = posix.join('.', folder, relative).replace(/\/$/, '');
  if (posix.isAbsolute(relative) || path.split('/')[0] === '..') return undefined;
  return path === '.' ? '' : path;
}

export const inFolder = (folder: string, name: string): string => (folder === '' ? name : `${folder}/${name}`);
export const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));
export const isUnder = (folder: string, path: string): boolean =>
  folder === '' || path === folder || path.startsWith(`${folder}/`);

/** Files by path, with no way out. What a link leads to is also found at the link's path. */
export abstract class TreeView {
  abstract readonly files: Pick<ReadonlyMap<string, TreeFile>, 'get' | 'has'>;

  abstract isFolder(path: string): boolean;

  /** The paths of what is directly in a folder, sorted. */
  abstract entries(folder: string): string[];

  /** The folder that this path is a link to. */
  abstract linkAt(path: string): string | undefined;

  /** The path with no linked folder in it. Each link on the way is added to `passed`. */
  follow(path: string, passed?: Map<string, string>): string {
    return path.split('/').reduce((folder, step) => {
      const next = inFolder(folder, step);
      const target = this.linkAt(next);
      if (target !== undefined) passed?.set(next, target);
      return target ?? next;
    }, '');
  }

  /** The files in a folder and below it, or the one file at that path. */
  under(path: string): string[] {
    return this.files.has(path) ? [path] : flatMap(this.entries(path), (each) => this.under(each));
  }

  pick(paths: Iterable<string>): Tree {
    return new Tree([...paths].map((path) => [path, this.files.get(path) as TreeFile]));
  }

  subtree(folder: string): Tree {
    const paths = this.isFolder(folder) ? this.under(folder) : [];
    const start = inFolder(folder, '').length;
    return new Tree([...this.pick(paths).files].map(([path, file]) => [path.slice(start), file]));
  }
}

/** Files that are all listed. A build sees nothing but the tree that it is given. */
export class Tree extends TreeView {
  readonly files: ReadonlyMap<string, TreeFile>;
  private listing?: Map<string, Set<string>>;
  private hash?: string;

  constructor(
    files: Iterable<readonly [string, TreeFile]> = [],
    private readonly links?: ReadonlyMap<string, string>,
  ) {
    super();
    this.files = new Map(files);
  }

  static of(texts: Readonly<Record<string, string>>): Tree {
    return new Tree(Object.entries(texts).map(([path, text]) => [path, TreeFile.of(text)]));
  }

  /** By folder, the paths of what is directly in it. */
  get folders(): ReadonlyMap<string, ReadonlySet<string>> {
    if (this.listing) return this.listing;
    const listing = new Map([['', new Set<string>()]]);
    for (const file of this.files.keys())
      for (let path = file; path !== ''; path = folderOf(path))
        cached(listing, folderOf(path), () => new Set()).add(path);
    return (this.listing = listing);
  }

  /** In bytes. */
  get size(): number {
    return [...this.files.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  isFolder(path: string): boolean {
    return this.folders.has(path);
  }

  entries(folder: string): string[] {
    return [...(this.folders.get(folder) ?? [])].sort();
  }

  linkAt(path: string): string | undefined {
    return this.links?.get(path);
  }

  filter(keeps: (path: string, file: TreeFile) => boolean): Tree {
    return new Tree([...this.files].filter(([path, file]) => keeps(path, file)));
  }

  override subtree(folder: string): Tree {
    return folder === '' ? this : super.subtree(folder);
  }

  /** With the other's files in this folder, over any that are there. */
  with(other: Tree, folder = ''): Tree {
    const added = [...other.files].map(([path, file]) => [inFolder(folder, path), file] as const);
    return new Tree([...this.files, ...added]);
  }

  /** Without waiting for each file, which is several times faster for small ones. */
  writeTo(root: string): void {
    for (const folder of new Set([...this.files.keys()].map((path) => dirname(join(root, path)))))
      mkdirSync(folder, { recursive: true });
    for (const [path, { bytes }] of this.files) writeFileSync(join(root, path), bytes);
  }

  toJSON(): string {
    return (this.hash ??= digest(
      JSON.stringify([...this.files.keys()].sort().map((path) => [path, this.files.get(path)])),
    ));
  }
}

export function inCopyOf<Result>(files: Tree, work: (root: string) => Promise<Result>): Promise<Result> {
  return inScratch(async (root) => {
    await attempt('cannot copy the files to build', () => Promise.resolve(files.writeTo(root)));
    return work(root);
  });
}
