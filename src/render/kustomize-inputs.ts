// What a build reads, found without running it.
import { memoize, words } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { readDocuments, type Document } from '../manifests/documents.ts';
import { isMapping, type Mapping, type Value } from '../manifests/value.ts';
import { kustomizationIn, mappingIn } from './kustomization-file.ts';
import { isUnder, pathFrom, type TreeFile, type TreeView } from './tree.ts';

export const REMOTE = /^(git::|gh:|[\w.-]+@[\w.-]+[:/]|(ssh|https?|file):\/\/|github\.com[:/])/i;

const BASE_KEYS = words('resources bases components');
const PLUGIN_KEYS = words('generators transformers validators');
const FILE_KEYS = words(`
  crds configurations patchesstrategicmerge patches path paths files env envs targetfilepath
  charthome valuesfile additionalvaluesfiles argsfromfile`);
/** A kustomization with no other keys gives its resources as they are written. */
const GATHERING_KEYS = words('apiversion kind metadata resources bases');
/** Under these, a key of one of those names is the user's own, or a path in an object. */
const DATA_KEYS = words(`
  metadata fieldspec fieldspecs fields labels commonlabels annotations commonannotations valuesinline`);

/** A string of a kustomization or of a plugin's config. */
interface Setting {
  /** From the top, in lower case: kustomize reads keys in any case. */
  keys: readonly string[];
  text: string;
}

const keyOf = (written: string): string => written.normalize('NFKC').toLowerCase();

function settingsIn(value: Value | undefined, keys: readonly string[] = []): Setting[] {
  if (typeof value === 'string') return [{ keys, text: value }];
  if (Array.isArray(value)) return value.flatMap((item) => settingsIn(item, keys));
  return Object.entries(isMapping(value) ? value : {}).flatMap(([written, item]) => {
    const key = keyOf(written);
    return DATA_KEYS.includes(key) ? [] : settingsIn(item, [...keys, key]);
  });
}

const settingsOf = memoize((kustomization: Mapping) => settingsIn(kustomization));

/** What a map has under any of these keys, however they are spelt. Lists are opened. */
function valuesAt(map: Value | undefined, ...keys: string[]): Value[] {
  return Object.entries(isMapping(map) ? map : {}).flatMap<Value>(([key, item]) =>
    keys.includes(keyOf(key)) ? (item ?? []) : [],
  );
}

function textAt(map: Value | undefined, ...keys: string[]): string {
  const value = valuesAt(map, ...keys).at(-1) ?? '';
  return typeof value === 'object' ? '' : String(value);
}

/** Its config means what that program takes it to. */
function isOtherProgram({ value, repeatedKeyLine }: Document): boolean {
  return (
    isMapping(value) &&
    !repeatedKeyLine &&
    !('items' in value) &&
    typeof value.apiVersion === 'string' &&
    !value.apiVersion.includes('builtin')
  );
}

/** A chart that the build has Helm render. */
interface ChartUse {
  /** Where kustomize looks for it, before it would download it. */
  path: string;
  url: string;
  name: string;
  version: string;
}

export interface KustomizeInputs {
  paths: Set<string>;
  /** The links to folders that it goes through, and where each leads. */
  links: Map<string, string>;
  /** By folder, each kustomization that takes part. */
  kustomizations: Map<string, Mapping>;
  remote: string[];
  charts: ChartUse[];
  /** It has generators or transformers. If a build changes their configs, those may name any file. */
  plugins?: 'written' | 'built';
  /** Why the build would fail, or must not run. */
  faults: string[];
}

/** `top` stands in for the folder's own kustomization file. */
export function kustomizeInputs(tree: TreeView, start: string, top?: Mapping): KustomizeInputs {
  const inputs: KustomizeInputs = {
    paths: new Set(),
    links: new Map(),
    kustomizations: new Map(),
    remote: [],
    charts: [],
    faults: [],
  };
  const { paths, links, kustomizations, faults } = inputs;
  /** Where a base or a plugin's config would be, if its text is a path. */
  const followed: string[] = [];

  /** Gives the path, if it is in the tree. kustomize tries any text as a path, even an address or a patch. */
  const note = (folder: string, text: string, where: string): string | undefined => {
    const written = /^(git::)?file:/i.test(text) ? undefined : pathFrom(folder, text);
    if (written === undefined) return void faults.push(`${where} names ${text}, which is outside the repository`);
    const path = tree.follow(written, links);
    if (tree.files.has(path)) paths.add(path);
    if (REMOTE.test(text)) inputs.remote.push(text);
    return path;
  };

  const noteFiles = (folder: string, settings: readonly Setting[], where: string): void => {
    for (const { keys, text } of settings) {
      const key = keys.at(-1) ?? '';
      if (FILE_KEYS.includes(key) || keys.join() === 'helmchartinflationgenerator,values')
        note(folder, key === 'files' ? text.slice(text.indexOf('=') + 1) : text, where);
    }
  };

  const noteChart = (folder: string, entry: Value, home: string, where: string): void => {
    const [name, url] = [textAt(entry, 'name', 'chartname'), textAt(entry, 'repo', 'chartrepourl')];
    const version = textAt(entry, 'version', 'chartversion');
    const steps = [home || 'charts', url && version ? `${name}-${version}` : '', name];
    const path = note(folder, steps.join('/'), where);
    const latest = textAt(entry, 'devel') === 'true' ? '>0.0.0-0' : '*';
    if (path !== undefined) inputs.charts.push({ path, url, name, version: version || latest });
  };

  const noteConfig = (folder: string, config: Value, where: string): void => {
    if (textAt(config, 'kind') === 'HelmChartInflationGenerator')
      noteChart(folder, config, textAt(config, 'charthome'), where);
    for (const item of valuesAt(config, 'items')) noteConfig(folder, item, where);
  };

  /** The files of plugins' configs that this text stands for. */
  const configsAt = (folder: string, text: string, seen: Set<string>): TreeFile[] => {
    const written = pathFrom(folder, text);
    if (REMOTE.test(text)) inputs.plugins = 'built';
    const path = written === undefined ? undefined : tree.follow(written);
    if (path === undefined || seen.has(path)) return [];
    seen.add(path);
    const kustomization = kustomizations.get(path);
    if (!kustomization) return [tree.files.get(path) ?? []].flat();
    if (Object.keys(kustomization).some((key) => !GATHERING_KEYS.includes(keyOf(key)))) inputs.plugins = 'built';
    return valuesAt(kustomization, ...BASE_KEYS).flatMap((each) =>
      typeof each === 'string' ? configsAt(path, each, seen) : [],
    );
  };

  const notePlugins = (folder: string, text: string, where: string, trail: readonly string[]): void => {
    inputs.plugins ??= 'written';
    const path = note(folder, text, where);
    if (path !== undefined && kustomizationIn(tree, path) !== undefined) visit(path, [...trail, folder]);
    else if (path !== undefined && !tree.files.has(path)) followed.push(path);
    const inline = /:\s|\{/.test(text) ? [{ name: where, text }] : [];
    for (const source of [...inline, ...configsAt(folder, text, new Set()).map((file) => file.source())])
      for (const document of readDocuments(source)) {
        const settings = settingsIn(document.value);
        const read = isOtherProgram(document) ? settings.filter(({ keys }) => keys[0] === 'argsfromfile') : settings;
        noteFiles(folder, read, source.name);
        noteConfig(folder, document.value, source.name);
      }
  };

  function visit(folder: string, trail: readonly string[], given?: Mapping): void {
    if (trail.includes(folder))
      faults.push(`kustomizations include each other in a cycle: ${[...trail, folder].join(' → ')}`);
    if (kustomizations.has(folder)) return;
    const path = kustomizationIn(tree, folder);
    const file = tree.files.get(path ?? '');
    if (path !== undefined) paths.add(path);
    const kustomization = given ?? mappingIn(file as TreeFile);
    const [where, settings] = [file?.name ?? (folder || '.'), settingsOf(kustomization)];
    kustomizations.set(folder, kustomization);
    noteFiles(folder, settings, where);
    const charts = valuesAt(kustomization, 'helmcharts', 'helmchartinflationgenerator');
    const homes = [...valuesAt(kustomization, 'helmglobals'), ...charts].map((each) => textAt(each, 'charthome'));
    for (const entry of charts) noteChart(folder, entry, homes.find(Boolean) ?? '', where);
    for (const { keys, text } of settings.filter((each) => each.keys.length === 1)) {
      const key = keys[0] as string;
      const named = BASE_KEYS.includes(key) ? note(folder, text, where) : undefined;
      if (PLUGIN_KEYS.includes(key)) notePlugins(folder, text, where, trail);
      if (named === undefined || tree.files.has(named)) continue;
      if (kustomizationIn(tree, named) !== undefined) visit(named, [...trail, folder]);
      else if (REMOTE.test(text)) followed.push(named);
      else
        faults.push(`${where} names ${text}, which ${tree.isFolder(named) ? 'has no kustomization' : 'is not there'}`);
    }
  }

  try {
    visit(tree.follow(start, links), [], top);
    // A chart brings files that were not seen here.
    const hidden = followed.find((path) => inputs.charts.some((chart) => isUnder(chart.path, path)));
    if (hidden !== undefined) faults.push(`a kustomization names ${hidden}, which is not there`);
  } catch (error) {
    if (!(error instanceof CannotRun)) throw error;
    faults.push(error.message);
  }
  return inputs;
}
