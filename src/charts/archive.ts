import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { Header, Parser, Pax } from 'tar';
import { memoize, sortBy } from '../collections.ts';
import { CannotRun, messageOf } from '../errors.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { pathFrom, Tree, TreeFile } from '../render/tree.ts';

export const isArchive = (path: string): boolean => /\.(tgz|tar\.gz)$/.test(path);

/** Its regular files, and the names of what Flux would not take: a path that leads out of it, or a special file. */
export function readArchive(bytes: Buffer, name: string): { tree: Tree; strays: string[] } {
  const files: [string, TreeFile][] = [];
  const strays: string[] = [];
  let isWhole = true;
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      const [path, chunks] = [pathFrom('', entry.path), [] as Buffer[]];
      entry.on('data', (chunk: Buffer) => chunks.push(chunk));
      isWhole &&= files.length < LIMITS.files;
      if (path && entry.type === 'File' && isWhole) files.push([path, new TreeFile(() => Buffer.concat(chunks))]);
      else if (path === undefined || !['Directory', 'SymbolicLink'].includes(entry.type)) strays.push(entry.path);
    },
  });
  try {
    parser.end(gunzipSync(bytes, { maxOutputLength: LIMITS.bytes }));
  } catch (error) {
    const cause = error instanceof RangeError ? `it holds more than ${LIMITS.bytes / MIB} MiB` : messageOf(error);
    throw new CannotRun(`${name}: cannot unpack it: ${cause}`);
  }
  if (!isWhole) throw new CannotRun(`${name}: there are more files than the limit of ${LIMITS.files}`);
  return { tree: new Tree(files), strays };
}

/** Its regular files. A link, or a path that leads out of it, is left out. */
export const unpack = memoize((archive: TreeFile): Tree => readArchive(archive.bytes, archive.name ?? 'a chart').tree);

const BLOCK = 512;

/** Equal trees give equal bytes. */
export function pack({ files }: Tree): Promise<Buffer> {
  const blocks = sortBy(files, ([path]) => path).flatMap(([path, { bytes }]) => {
    const header = new Header({ path, size: bytes.length, type: 'File', mode: 0o644, mtime: new Date(0) });
    const longName = header.encode() ? [new Pax({ path }).encode()] : [];
    return [...longName, header.block as Buffer, bytes, Buffer.alloc(-bytes.length & (BLOCK - 1))];
  });
  return promisify(gzip)(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}

/** A packaged chart is in a folder of its own name. */
export function packagedChartIn(tree: Tree): Tree {
  return tree.subtree(tree.entries('').find((each) => tree.isFolder(each)) ?? '');
}

export const unpackChart = (archive: TreeFile): Tree => packagedChartIn(unpack(archive));
