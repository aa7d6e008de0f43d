import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pack } from '../charts/archive.ts';
import { cached } from '../collections.ts';
import { writeWhole } from '../files.ts';
import type { Tree } from '../render/tree.ts';

/** Flux may be about to fetch an artifact that has just been replaced. */
const GRACE_SECONDS = 60;
const CHART_SECONDS = 86_400;

export interface Stored {
  digest: string;
  size: number;
}

const sha256 = (bytes: Buffer): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** Artifacts on disk, each once under its digest. All of it may be lost at any time. */
export class Storage {
  readonly charts: string;
  readonly scratch: string;
  private readonly artifacts: string;
  /** By the digest of a tree. Kustomizations with no edits share their source's. */
  private readonly packed = new Map<string, Stored>();
  private readonly packing = new Map<string, Promise<Stored>>();
  private readonly neededAt = new Map<string, number>();

  constructor(
    folder: string,
    private readonly graceSeconds = GRACE_SECONDS,
  ) {
    this.artifacts = join(folder, 'artifacts');
    this.charts = join(folder, 'charts');
    this.scratch = join(folder, 'scratch');
  }

  /** Removes what a kill has left half-written. */
  open(): void {
    rmSync(this.scratch, { recursive: true, force: true });
    this.makeFolders();
    for (const name of readdirSync(this.artifacts)) {
      const path = join(this.artifacts, name);
      if (path !== this.pathOf(sha256(readFileSync(path)))) rmSync(path);
    }
  }

  makeFolders(): void {
    for (const folder of [this.artifacts, this.charts, this.scratch]) mkdirSync(folder, { recursive: true });
  }

  pathOf(digest: string): string {
    return join(this.artifacts, `${digest.replace(/\W/g, '-')}.tar.gz`);
  }

  has(digest: string): boolean {
    return existsSync(this.pathOf(digest));
  }

  async put(tree: Tree): Promise<Stored> {
    const key = tree.toJSON();
    const known = this.packed.get(key);
    const stored =
      known && this.has(known.digest)
        ? known
        : await cached(this.packing, key, () => this.write(tree).finally(() => this.packing.delete(key)));
    this.packed.set(key, stored);
    this.neededAt.set(this.pathOf(stored.digest), performance.now());
    return stored;
  }

  /** Removes the artifacts that have not been published for a while, and old charts. Gives the bytes that stay. */
  sweep(published: readonly string[]): number {
    this.makeFolders();
    const now = performance.now();
    const paths = readdirSync(this.artifacts).map((name) => join(this.artifacts, name));
    for (const path of paths) cached(this.neededAt, path, () => now);
    for (const digest of published) this.neededAt.set(this.pathOf(digest), now);
    for (const [path, at] of this.neededAt) {
      if (now - at < this.graceSeconds * 1000) continue;
      rmSync(path, { force: true });
      this.neededAt.delete(path);
    }
    for (const [key, { digest }] of this.packed) if (!this.has(digest)) this.packed.delete(key);
    for (const path of readdirSync(this.charts).map((name) => join(this.charts, name)))
      if (Date.now() - statSync(path).mtimeMs > CHART_SECONDS * 1000) rmSync(path, { recursive: true });
    return paths.reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
  }

  private async write(tree: Tree): Promise<Stored> {
    const bytes = await pack(tree);
    const digest = sha256(bytes);
    await writeWhole(this.pathOf(digest), bytes);
    return { digest, size: bytes.length };
  }
}
