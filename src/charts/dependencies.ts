import { memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Field } from '../manifests/field.ts';
import { pathFrom, type Tree, type TreeFile, type TreeView } from '../render/tree.ts';
import { isArchive, unpackChart } from './archive.ts';
import { CHART_FILE, describeChart, fieldsIn, withoutOpenSchemas } from './chart.ts';
import { withoutIgnored, withSpentIgnoreFile } from './helmignore.ts';
import { isPinned, type ChartReference, type ChartStore } from './store.ts';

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
  const archives = [...chart.files.keys()].filter((path) => isArchive(path) && /(^|\/)charts\/[^/]+$/.test(path));
  const unpacked = (path: string): Tree =>
    withArchivesUnpacked(unpackChart(chart.files.get(path) as TreeFile), depth + 1);
  const rest = chart.filter((path) => !archives.includes(path));
  return archives.reduce((all, path) => all.with(unpacked(path), `${path}.d`), rest);
}

const ready = memoize((chart: Tree) => withSpentIgnoreFile(withoutOpenSchemas(withArchivesUnpacked(chart))));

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

function dependenciesIn(chart: Tree, ...paths: string[]): Field[] {
  return paths.flatMap((path) => fieldsIn(chart, path).key('dependencies').items());
}

/** The chart in this folder or archive, with what `helm dependency build` would add. */
export async function localChart(store: ChartStore, source: TreeView, path: string, depth = 0): Promise<Chart> {
  checkDepth(depth);
  const archive = source.files.get(path);
  const own = archive ? unpackChart(archive) : source.subtree(path);
  if (!own.files.has(CHART_FILE)) throw new CannotRun(`there is no chart at ./${path}`);
  let files = archive ? ready(own) : readyFolder(own);
  const present = files.entries('charts').map((folder) => fieldsIn(files, `${folder}/${CHART_FILE}`).key('name').value);
  const locked = dependenciesIn(own, 'Chart.lock', 'requirements.lock');
  const ranges: Chart['ranges'][number][] = [];
  for (const [index, dependency] of dependenciesIn(own, CHART_FILE, 'requirements.yaml').entries()) {
    const [name, url] = ['name', 'repository'].map((key) => dependency.key(key).string() ?? '') as [string, string];
    if (present.includes(name) || url === '') continue;
    const pin = locked[index]?.key('name').value === name ? locked[index] : dependency;
    const version = String(pin.key('version').numberOrString() ?? '*');
    const folder = url.startsWith('file://') ? pathFrom(path, url.slice('file://'.length)) : null;
    if (folder === undefined) throw new CannotRun(`the chart at ./${path} depends on ${url}, outside the repository`);
    const found = await (folder === null
      ? remoteChart(store, { url, name, version })
      : localChart(store, source, folder, depth + 1));
    files = files.with(found.files, `charts/dependency-${index}`);
    ranges.push(...found.ranges);
  }
  return { files: withSpentIgnoreFile(files), ranges };
}

/** Argo CD and kustomize unpack a download, and Helm then reads it as a folder. */
export async function unpackedChart(store: ChartStore, reference: ChartReference): Promise<Chart> {
  const { ranges } = await remoteChart(store, reference);
  const chart = await localChart(store, await store.find(reference), '');
  return { ...chart, ranges: [...ranges, ...chart.ranges] };
}
