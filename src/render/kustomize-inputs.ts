// What a build reads, found without running it.
import { memoize, words } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { readDocuments } from '../manifests/documents.ts';
import { isMapping, type Mapping, type Value } from '../manifests/value.ts';
import { kustomizationIn, mappingIn } from './kustomization-file.ts';
import { pathFrom, type Tree, type TreeFile } from './tree.ts';

export const REMOTE = /^(git::|gh:|[\w.-]+@[\w.-]+[:/]|(ssh|https?|file):\/\/|github\.com[:/])/i;

const BASE_KEYS = words('resources bases components');
const PLUGIN_KEYS = words('generators transformers validators');
const FILE_KEYS = words(`
  crds configurations patchesstrategicmerge patches path paths files env envs targetfilepath
  charthome valuesfile additionalvaluesfiles`);
/** Under these, a key of one of those names is the user's own, or a path in an object. */
const DATA_KEYS = words(`
  metadata fieldspec fieldspecs fields labels commonlabels annotations commonannotations valuesinline`);

/** A string of a kustomization or of a plugin's config. */
export interface Setting {
  /** From the top, in lower case: kustomize reads keys in any case. */
  keys: readonly string[];
  text: string;
}

function settingsIn(value: Value | undefined, keys: readonly string[] = []): Setting[] {
  if (typeof value === 'string') return [{ keys, text: value }];
  if (Array.isArray(value)) return value.flatMap((item) => settingsIn(item, keys));
  return Object.entries(isMapping(value) ? value : {}).flatMap(([written, item]) => {
    const key = written.normalize('NFKC').toLowerCase();
    return DATA_KEYS.includes(key) ? [] : settingsIn(item, [...keys, key]);
  });
}

export const settingsOf = memoize((kustomization: Mapping) => settingsIn(kustomization));

export interface KustomizeInputs {
  paths: Set<string>;
  /** By folder, each kustomization that takes part. */
  kustomizations: Map<string, Mapping>;
  remote: string[];
  /** It has generators or transformers. If a build makes their configs, those may name any file. */
  plugins?: 'written' | 'built';
  /** One of those has Helm render a chart. */
  hasChartPlugin?: boolean;
  /** Why the build would fail, or must not run. */
  faults: string[];
}

/** `top` stands in for the folder's own kustomization file. */
export function kustomizeInputs(tree: Tree, start: string, top?: Mapping): KustomizeInputs {
  const inputs: KustomizeInputs = { paths: new Set(), kustomizations: new Map(), remote: [], faults: [] };
  const { paths, kustomizations, faults } = inputs;

  /** Gives the path, if it is in the tree. */
  const note = (folder: string, text: string, where: string): string | undefined => {
    const path = /^(git::)?file:/i.test(text) ? undefined : pathFrom(folder, text);
    if (path === undefined) faults.push(`${where} names ${text}, which is outside the repository`);
    else if (REMOTE.test(text)) inputs.remote.push(text);
    else if (tree.files.has(path)) paths.add(path);
    return REMOTE.test(text) ? undefined : path;
  };

  const noteFiles = (folder: string, settings: readonly Setting[], where: string): void => {
    for (const { keys, text } of settings) {
      const key = keys.at(-1) ?? '';
      if (FILE_KEYS.includes(key) && !text.includes('\n'))
        note(folder, key === 'files' ? text.slice(text.indexOf('=') + 1) : text, where);
    }
  };

  const notePlugins = (folder: string, text: string, where: string, trail: readonly string[]): void => {
    const isInline = /:\s|^\s*\{/.test(text);
    const path = isInline ? undefined : note(folder, text, where);
    const isBuilt = path !== undefined && kustomizationIn(tree, path) !== undefined;
    inputs.plugins = isBuilt || REMOTE.test(text) ? 'built' : (inputs.plugins ?? 'written');
    const known = paths.size;
    if (isBuilt) visit(path, [...trail, folder]);
    const files = isBuilt ? [...paths].slice(known).filter((each) => /\.(ya?ml|json)$/.test(each)) : [path ?? ''];
    const sources = isInline ? [{ name: where, text }] : files.flatMap((each) => tree.files.get(each)?.source() ?? []);
    for (const source of sources) {
      const settings = settingsIn(readDocuments(source).map(({ value }) => value));
      inputs.hasChartPlugin ||= settings.some((each) => each.text === 'HelmChartInflationGenerator');
      noteFiles(folder, settings, source.name);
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
    for (const { keys, text } of settings.filter((each) => each.keys.length === 1)) {
      const key = keys[0] as string;
      const named = BASE_KEYS.includes(key) ? note(folder, text, where) : undefined;
      if (PLUGIN_KEYS.includes(key)) notePlugins(folder, text, where, trail);
      if (named === undefined || tree.files.has(named)) continue;
      if (kustomizationIn(tree, named) !== undefined) visit(named, [...trail, folder]);
      else
        faults.push(`${where} names ${text}, which ${tree.isFolder(named) ? 'has no kustomization' : 'is not there'}`);
    }
  }

  try {
    visit(start, [], top);
  } catch (error) {
    if (!(error instanceof CannotRun)) throw error;
    faults.push(error.message);
  }
  return inputs;
}
