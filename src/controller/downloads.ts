import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { readArchive } from '../charts/archive.ts';
import { open } from '../cluster/transport.ts';
import { cached } from '../collections.ts';
import { CannotRun, messageOf } from '../errors.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { LIMITS, MIB } from '../manifests/limits.ts';
import type { Tree } from '../render/tree.ts';
import type { Artifact } from './flux-objects.ts';

const KEPT_BYTES = 64 * MIB;
const KEPT_SECONDS = 30;

async function download(url: string, seconds: number): Promise<Buffer> {
  const response = await open(url, { signal: AbortSignal.timeout(seconds * 1000) });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > LIMITS.bytes)
      throw new Error(`it is larger than the limit of ${LIMITS.bytes / MIB} MiB`);
    chunks.push(chunk);
  }
  if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
  return Buffer.concat(chunks);
}

async function fetchTree({ url, digest }: Artifact, name: string, seconds: number): Promise<Tree> {
  const [, algorithm, expected] = /^(sha256|sha384|sha512):([0-9a-f]+)$/.exec(digest) ?? [];
  if (algorithm === undefined) throw new CannotRun(`${name}: only a SHA-2 digest can be checked, and it has ${digest}`);
  const bytes = await download(url, seconds).catch((error: unknown) => {
    throw new CannotRun(`cannot download ${name}: ${messageOf(error)}`, { retryable: true });
  });
  if (createHash(algorithm).update(bytes).digest('hex') !== expected)
    throw new CannotRun(`${name} does not have the digest that its status gives`, { retryable: true });
  const { tree, strays } = readArchive(bytes, name);
  if (strays[0] !== undefined)
    throw new CannotRun(`${name} holds ${strays[0]}, which is outside it or no regular file`);
  return tree;
}

/** The artifacts of Flux's sources, unpacked in memory. Those who ask for one at about the same time share it. */
export class Downloads {
  private readonly underWay = new Map<string, Promise<Tree>>();
  /** By source, so that a new revision takes the place of the last. */
  private readonly kept = new LRUCache<string, { address: string; tree: Tree }>({
    maxSize: KEPT_BYTES,
    sizeCalculation: ({ tree }) => tree.size + 1,
    ttl: KEPT_SECONDS * 1000,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  constructor(private readonly seconds: number) {}

  async treeOf(source: KubeObject, artifact: Artifact): Promise<Tree> {
    // A digest alone would open another tenant's files to whoever writes it into a status.
    const address = `${artifact.url} ${artifact.digest}`;
    const known = this.kept.get(source.id);
    if (known?.address === address) return known.tree;
    const tree = await cached(this.underWay, address, () =>
      fetchTree(artifact, `the artifact of ${nameOf(source)}`, this.seconds).finally(() =>
        this.underWay.delete(address),
      ),
    );
    if (this.kept.peek(source.id)?.tree !== tree) this.kept.set(source.id, { address, tree });
    return tree;
  }
}
