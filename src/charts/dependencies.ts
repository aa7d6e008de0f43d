import { memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { isUnder, pathFrom, type Tree, type TreeFile, type TreeView } from '../render/tree.ts';
import { isArchive, unpackChart } from './archive.ts';
import { CHART_FILE, describeChart, fieldsIn, UNPACKED, withoutOpenSchemas } from './chart.ts';
import { withoutIgnored, withSpentIgnoreFile } from './helmignore.ts';
import { isPinned, rulesOut, type ChartReference, type ChartStore } from './store.ts';

const MAX_DEPTH = 10;

/** Ready for Helm, which then needs nothing else. */
export interface Chart {
  files: Tree;
  /** Each range that it or a dependency was asked for by. */
  ranges: readonly { name: string; range: string; version: string }[];
}

function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH)
    throw new CannotRun(`charts depend on each other in a cycle, or deeper than the limit of ${MAX_DEPTH} levels`);
}

function withArchivesUnpacked(chart: Tree, depth = 0): Tree {
  checkDepth(depth);
  const archives = [...chart.files.keys()].filter(
    (path) => isArchive(path) && /^(charts\/[^/]+\/)*charts\/[^/]+$/.test(path),
  );
  const unpacked = (path: string): Tree =>
    withArchivesUnpacked(unpackChart(chart.files.get(path) as TreeFile), depth + 1);
  const rest = chart.filter((path) => !archives.includes(path));
  return archives.reduce((all, path) => all.with(unpacked(path), path + UNPACKED), rest);
}

/** A chart that was packaged, and so has its dependencies. */
export const ready = memoize((chart: Tree) => withSpentIgnoreFile(withoutOpenSchemas(withArchivesUnpacked(chart))));

/** The chart of a folder as it stands, with no dependency added. */
export const readyFolder = memoize((chart: Tree) => ready(withoutIgnored(chart)));

export async function remoteChart(store: ChartStore, reference: ChartReference): Promise<Chart> {
  const files = await store.find(reference);
  const { name, version } = describeChart(files);
  return {
    files: ready(files),
    ranges: isPinned(reference.version) ? [] : [{ name, range: reference.version, version }],
  };
}

interface Dependency {
  name: string;
  /** Empty for one that can only be in charts/. */
  url: string;
  range: string;
  /** What the chart's lock says. */
  locked?: string;
}

function dependenciesOf(chart: Tree): Dependency[] {
  const listedIn = (...paths: string[]): Dependency[] =>
    paths
      .flatMap((path) => fieldsIn(chart, path).key('dependencies').items())
      .map((each) => ({
        name: each.key('name').string() ?? '',
        url: each.key('repository').string() ?? '',
        range: String(each.key('version').numberOrString() ?? '*'),
      }));
  const lock = listedIn('Chart.lock', 'requirements.lock');
  return listedIn(CHART_FILE, 'requirements.yaml').map((each, index) => ({
    ...each,
    locked: lock[index]?.name === each.name ? lock[index].range : undefined,
  }));
}

/** The chart in this folder or archive, as it stands. */
function openChart(source: TreeView, path: string): { files: Tree; dependencies: Dependency[] } {
  const archive = source.files.get(path);
  const own = archive ? unpackChart(archive) : source.subtree(path);
  if (!own.files.has(CHART_FILE)) throw new CannotRun(`there is no chart at ./${path}`);
  return { files: archive ? ready(own) : readyFolder(own), dependencies: dependenciesOf(own) };
}

const nameAt = (files: Tree, folder: string): unknown => fieldsIn(files, `${folder}/${CHART_FILE}`).key('name').value;

function missingFrom(files: Tree, dependencies: readonly Dependency[]): Dependency[] {
  const present = files.entries('charts').map((folder) => nameAt(files, folder));
  return dependencies.filter(({ name, url }) => url !== '' && !present.includes(name));
}

/** Adds the dependencies that the chart at `path` lacks. `inFolder` gives one that is in the repository. */
async function completed(
  store: ChartStore,
  path: string,
  { files, dependencies }: ReturnType<typeof openChart>,
  inFolder: (folder: string, dependency: Dependency) => Chart | Promise<Chart>,
): Promise<Chart> {
  const ranges: Chart['ranges'][number][] = [];
  for (const dependency of missingFrom(files, dependencies)) {
    const { name, url, range, locked } = dependency;
    const folder = url.startsWith('file://') ? pathFrom(path, url.slice('file://'.length)) : null;
    if (folder === undefined) throw new CannotRun(`the chart at ./${path} depends on ${url}, outside the repository`);
    const found = await (folder === null
      ? remoteChart(store, { url, name, version: locked ?? range })
      : inFolder(folder, dependency));
    // Named as Helm names the archive, since `withoutRivals` goes by that name.
    const own = describeChart(found.files);
    const place = `charts/${encodeURIComponent(`${own.name}-${own.version}`)}.tgz${UNPACKED}`;
    files = files.filter((file) => !isUnder(place, file)).with(found.files, place);
    ranges.push(...found.ranges);
  }
  return { files: withSpentIgnoreFile(files), ranges };
}

/** The chart in this folder or archive, with each dependency that it lacks, and theirs. */
export async function localChart(store: ChartStore, source: TreeView, path: string, depth = 0): Promise<Chart> {
  checkDepth(depth);
  return completed(store, path, openChart(source, path), (folder) => localChart(store, source, folder, depth + 1));
}

/**
 * As Argo CD leaves it. If any dependency is missing, it runs `helm dependency build`, which replaces every archive
 * in charts/ and does not build the dependencies' own.
 */
export async function builtChart(store: ChartStore, source: TreeView, path: string): Promise<Chart> {
  const { files, dependencies } = openChart(source, path);
  if (missingFrom(files, dependencies).length === 0) return { files, ranges: [] };
  // Helm would render a chart of another version with no regard for its condition or alias.
  const check = ({ name, range }: Dependency, version: string | undefined, where: string): void => {
    if (version !== undefined && rulesOut(range, version))
      throw new CannotRun(`the chart at ./${path} depends on ${name} ${range}, but ${where} has ${version}`);
  };
  for (const each of dependencies) check(each, each.locked, 'its lock');
  const isReplaced = (folder: string): boolean =>
    folder.endsWith(`.tgz${UNPACKED}`) &&
    !dependencies.some(({ name, url }) => url === '' && name === nameAt(files, folder));
  const replaced = files.entries('charts').filter(isReplaced);
  const rest = files.filter((file) => !replaced.some((folder) => isUnder(folder, file)));
  return completed(store, path, { files: rest, dependencies }, (folder, dependency) => {
    const found = openChart(source, folder).files;
    check(dependency, describeChart(found).version, `./${folder}`);
    return { files: found, ranges: [] };
  });
}

/** Argo CD and kustomize unpack a download, and Helm then reads it as a folder. */
export async function unpackedChart(store: ChartStore, reference: ChartReference): Promise<Chart> {
  const { ranges } = await remoteChart(store, reference);
  const chart = await builtChart(store, await store.find(reference), '');
  return { ...chart, ranges: [...ranges, ...chart.ranges] };
}
