import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { attempt, isFolder, writeWhole } from '../files.ts';
import { shortHash } from '../kubernetes/labels.ts';

/**
 * A folder of NAME-VERSION.tgz. Beside a download, a file says where it came from, and a chart of the same name and
 * version from elsewhere goes into a folder of its own.
 */
export class ChartCache {
  constructor(readonly folder: string) {}

  private placesFor(url: string, file: string): [shared: string, own: string] {
    return [join(this.folder, file), join(this.folder, shortHash(url), file)];
  }

  private isOthers(path: string, url: string): boolean {
    return existsSync(`${path}.source`) && readFileSync(`${path}.source`, 'utf8').trim() !== url;
  }

  /** By version, the paths of this repository's chart. */
  versionsOf(url: string, name: string): Map<string, string> {
    const paths = this.placesFor(url, '').flatMap((folder) =>
      (isFolder(folder) ? readdirSync(folder) : [])
        .filter((file) => file.startsWith(`${name}-`) && file.endsWith('.tgz'))
        .map((file) => [file.slice(name.length + 1, -'.tgz'.length), join(folder, file)] as const),
    );
    return new Map(paths.filter(([, path]) => !this.isOthers(path, url)));
  }

  async add(url: string, name: string, version: string, archive: Buffer): Promise<void> {
    const [shared, own] = this.placesFor(url, `${name}-${version}.tgz`);
    const path = this.isOthers(shared, url) ? own : shared;
    await attempt(`${this.folder}: cannot write to it`, () => mkdir(dirname(path), { recursive: true }));
    await writeWhole(`${path}.source`, `${url}\n`);
    await writeWhole(path, archive);
  }
}
