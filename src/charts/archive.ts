import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar';
import { memoize } from '../collections.ts';
import { CannotRun, messageOf } from '../errors.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import { pathFrom, Tree, TreeFile } from '../render/tree.ts';

export const isArchive = (path: string): boolean => /\.(tgz|tar\.gz)$/.test(path);

/** Its regular files. A link, or a path that leads out of it, is left out. */
export const unpack = memoize((archive: TreeFile): Tree => {
  const files: [string, TreeFile][] = [];
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      const [path, chunks] = [pathFrom('', entry.path), [] as Buffer[]];
      entry.on('data', (chunk: Buffer) => chunks.push(chunk));
      if (path && entry.type === 'File') files.push([path, new TreeFile(() => Buffer.concat(chunks))]);
    },
  });
  try {
    parser.end(gunzipSync(archive.bytes, { maxOutputLength: LIMITS.bytes }));
  } catch (error) {
    const cause = error instanceof RangeError ? `it holds more than ${LIMITS.bytes / MIB} MiB` : messageOf(error);
    throw new CannotRun(`${archive.name ?? 'a chart'}: cannot unpack it: ${cause}`);
  }
  return new Tree(files);
});

/** A packaged chart is in a folder of its own name. */
export function unpackChart(archive: TreeFile): Tree {
  const tree = unpack(archive);
  return tree.subtree(tree.entries('').find((each) => tree.isFolder(each)) ?? '');
}
