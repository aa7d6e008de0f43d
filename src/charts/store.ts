import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import semver from 'semver';
import { cached } from '../collections.ts';
import { CannotRun, orNothing, outOfSight } from '../errors.ts';
import { attempt, inScratch } from '../files.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { ProgramFailed, runProgram } from '../render/program.ts';
import { TreeFile, type Tree } from '../render/tree.ts';
import { unpackChart } from './archive.ts';
import { ChartCache } from './cache.ts';
import { describeChart } from './chart.ts';

export interface ChartReference {
  /** Of a Helm repository, or `oci://` and the path that the chart is under. `@name` is one of the user's. */
  url: string;
  name: string;
  /** A version, a range, or in a registry also a tag or a digest. */
  version: string;
  isPlainHttp?: boolean;
}

export interface StoreOptions {
  folder: string;
  isOffline: boolean;
  timeoutSeconds: number;
  /** Runs for other people use the folder too, at the same time. */
  isShared?: boolean;
  /** Throws if the chart may not be had. Otherwise gives the reference to download it by. */
  admit?: (reference: ChartReference) => ChartReference;
  /** For Helm. */
  env?: NodeJS.ProcessEnv;
}

const DOWNLOADS = 4;
const IS_NOT_THERE = /chart "[^"]*".* not found|: not found$|no chart (version|name) found|could not locate a version/i;

export const withoutCredentials = (text: string): string => text.replace(/(?<=:\/\/)[^/@]*@/g, '');
const withoutSlash = (url: string): string => url.replace(/\/+$/, '');
const isDigest = (version: string): boolean => /^sha256:[0-9a-f]{64}$/.test(version);
/** Helm also takes a comma between two bounds. */
const rangeOf = (version: string): string | null => semver.validRange(version.replaceAll(',', ' '));

/** Whether it stands for one chart for good. */
export const isPinned = (version: string): boolean => semver.valid(version) !== null || isDigest(version);

/** Only where both can be read. */
export function rulesOut(range: string, version: string): boolean {
  const read = rangeOf(range);
  return (
    read !== null && semver.valid(version) !== null && !semver.satisfies(version, read, { includePrerelease: true })
  );
}

/** Only where Helm is sure to agree. */
export function fits(range: string, version: string): boolean {
  const read = rangeOf(range);
  return read !== null && semver.satisfies(version, read);
}

function bestOf(versions: ReadonlyMap<string, string>, version: string): string | undefined {
  const range = rangeOf(version.replace('_', '+'));
  const best = range && semver.maxSatisfying([...versions.keys()], range);
  return versions.get(version) ?? versions.get(best ?? '');
}

/** Charts of Helm repositories and registries, for one run: a range has one answer in it. */
export class ChartStore {
  private readonly found = new Map<string, Promise<Tree>>();
  private readonly updated = new Map<string, Promise<unknown>>();
  private readonly limit = pLimit(DOWNLOADS);
  private repositories?: Promise<{ name: string; url: string }[]>;

  constructor(private readonly options: StoreOptions) {}

  find(reference: ChartReference): Promise<Tree> {
    const url = withoutSlash(reference.url);
    const { name, version } = reference;
    return cached(this.found, [url, name, version].join(' '), () => this.look({ ...reference, url }));
  }

  /** In a shared folder no two addresses write to one place, and what a password in an address opened needs it again. */
  private cacheFor({ url, name }: ChartReference): ChartCache {
    const { folder, isShared } = this.options;
    return new ChartCache(
      isShared ? join(folder, createHash('sha256').update(`${url} ${name}`).digest('hex')) : folder,
    );
  }

  private async look(asked: ChartReference): Promise<Tree> {
    const reference = this.options.admit?.(asked) ?? asked;
    const cache = this.cacheFor(reference);
    const { name, version } = reference;
    const url = withoutCredentials(reference.url);
    const what = `the chart ${name} ${version} of ${url}`;
    if (hasPlaceholder(what)) throw outOfSight(`${what} rests on a variable that the repository does not set`);
    const file = name.split('/').at(-1) ?? '';
    if (!/^\w[\w.-]*(\/\w[\w.-]*)*$/.test(name) || (!rangeOf(version) && !/^\w[\w.:+-]*$/.test(version)))
      throw new CannotRun(`${what} has no valid name and version`);
    const kept = version.replace(':', '-');
    const path = isPinned(version) || this.options.isOffline ? bestOf(cache.versionsOf(url, file), kept) : undefined;
    if (path !== undefined) {
      const bytes = await attempt(`${path}: cannot read it`, () => Promise.resolve(readFileSync(path)));
      return unpackChart(TreeFile.of(bytes, path));
    }
    if (this.options.isOffline) throw outOfSight(`${what} is not in ${cache.folder}, and --offline is set`);
    const archive = await this.limit(() => this.download(reference, what));
    const chart = unpackChart(TreeFile.of(archive, what));
    const resolved = semver.valid(describeChart(chart).version) ? describeChart(chart).version : kept;
    const isRange = !isPinned(version) && rangeOf(version);
    if (!isRange || resolved !== kept) await cache.add(url, file, isRange ? resolved : kept, archive);
    return chart;
  }

  private helm(args: readonly string[], cwd: string): Promise<{ text: string }> {
    const { env, timeoutSeconds } = this.options;
    return runProgram('helm', args, { name: `helm ${args[0]}`, cwd, env, timeoutSeconds });
  }

  /** A Helm repository's credentials are kept under the name that the user added it by. */
  private async nameOf(url: string, cwd: string): Promise<string | undefined> {
    this.repositories ??= this.helm(['repo', 'list', '--output=json'], cwd).then(
      ({ text }) => JSON.parse(text || '[]') as { name: string; url: string }[],
      orNothing,
    );
    const isIt = ({ name, url: own }: { name: string; url: string }): boolean =>
      [withoutSlash(own), `@${name}`, `alias:${name}`].includes(url);
    const name = (await this.repositories).find(isIt)?.name;
    if (name !== undefined) await cached(this.updated, name, () => this.helm(['repo', 'update', '--', name], cwd));
    return name;
  }

  private async argumentsFor({ url, name, version, isPlainHttp }: ChartReference, cwd: string): Promise<string[]> {
    if (url.startsWith('oci://')) {
      const flags = isPlainHttp ? ['--plain-http'] : [];
      if (rangeOf(version)) return [...flags, `--version=${version}`, '--', `${url}/${name}`];
      return [...flags, '--', `${url}/${name}${isDigest(version) ? '@' : ':'}${version}`];
    }
    const known = await this.nameOf(url, cwd);
    if (known !== undefined) return [`--version=${version}`, '--', `${known}/${name}`];
    // Any other scheme would run a plugin, or read a file.
    if (!/^https?:\/\//.test(url))
      throw outOfSight('Helm has no repository by that address. Add it with "helm repo add"');
    return [`--version=${version}`, `--repo=${url}`, '--', name];
  }

  private download(reference: ChartReference, what: string): Promise<Buffer> {
    return inScratch(async (cwd) => {
      try {
        await this.helm(['pull', ...(await this.argumentsFor(reference, cwd))], cwd);
        return readFileSync(join(cwd, readdirSync(cwd)[0] ?? ''));
      } catch (error) {
        if (!(error instanceof CannotRun)) throw error;
        const isOutOfSight = !(error instanceof ProgramFailed && IS_NOT_THERE.test(error.said));
        throw new CannotRun(`cannot download ${what}: ${withoutCredentials(error.message)}`, {
          isOutOfSight,
          retryable: error.retryable,
        });
      }
    });
  }
}
