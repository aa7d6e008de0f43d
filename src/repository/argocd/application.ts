import picomatch from 'picomatch';
import * as z from 'zod';
import { HOSTS } from '../../apps/hosts.ts';
import { CHART_FILE } from '../../charts/chart.ts';
import { remoteChart } from '../../charts/dependencies.ts';
import { validate } from '../../config/validate.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { readParameters } from '../../hosts/argocd/parameters.ts';
import { syncOf } from '../../kubernetes/argocd-sync.ts';
import { leavesOf, merged, type Value } from '../../manifests/value.ts';
import { specOf, text } from '../../render/flux/kustomization.ts';
import { kustomizationIn, mappingIn } from '../../render/kustomization-file.ts';
import { folderOf, inFolder, pathFrom, type Tree, type TreeFile } from '../../render/tree.ts';
import type { Declarer, Plan, Scope } from '../plan.ts';
import { isManifestPath } from '../written.ts';
import { destinationOf } from './clusters.ts';
import { chartSpecOf, type Setting } from './helm.ts';
import { planKustomize } from './kustomize.ts';
import { expanderOf, sourceSchema, treeOfSource, type Source } from './source.ts';

const applicationSchema = z.object({
  project: text,
  destination: z.object({ namespace: text }),
  source: sourceSchema.optional(),
  sources: z.array(sourceSchema).default([]),
  sourceHydrator: z.object({ drySource: sourceSchema }).optional(),
});

type Part = Pick<Plan, 'specs'> & Partial<Plan>;

/** Files in the folder override the Application's own settings, as Image Updater writes them. */
function overridesIn(tree: Tree, folder: string, name: string): TreeFile[] {
  return ['.argocd-source.yaml', `.argocd-source-${name}.yaml`].flatMap(
    (file) => tree.files.get(inFolder(folder, file)) ?? [],
  );
}

function withOverrides(source: Source, files: readonly TreeFile[]): Source {
  return files.reduce((all, file) => {
    const origin = { document: file.name ?? '', path: [] };
    return validate(sourceSchema, merged(all as Value, mappingIn(file), true), origin);
  }, source);
}

function manifestsIn(tree: Tree, folder: string, { directory = {} }: Source): Tree {
  const { recurse, include, exclude, disableExtensionFilter } = directory;
  // In these patterns * matches / too.
  const matches = (pattern: string, path: string): boolean => picomatch(pattern, { bash: true, dot: true })(path);
  const files = tree
    .subtree(folder)
    .filter(
      (path, file: TreeFile) =>
        (recurse === true || !path.includes('/')) &&
        (disableExtensionFilter === true || isManifestPath(path) || path.endsWith('.jsonnet')) &&
        (!include || matches(include, path)) &&
        (!exclude || !matches(exclude, path)) &&
        !file.bytes.includes('+argocd:skip-file-rendering'),
    );
  const program = [...files.files].find(([path]) => path.endsWith('.jsonnet'));
  if (program) throw outOfSight(`${program[1].name ?? program[0]} is Jsonnet, which is not evaluated`);
  return files;
}

/** Argo CD drops a section that sets nothing, and then goes by the folder's files. */
function toolOf(source: Source, tree: Tree, folder: string): 'helm' | 'kustomize' | 'directory' {
  const isSet = (section: unknown): boolean =>
    leavesOf(section as Value).some(([, leaf]) => leaf !== '' && leaf !== 'false');
  const [named, second] = (['helm', 'kustomize', 'directory'] as const).filter((tool) => isSet(source[tool]));
  if (second) throw new CannotRun(`its source has settings for both ${named} and ${second}`);
  if (named) return named;
  if (kustomizationIn(tree, folder)) return 'kustomize';
  return tree.files.has(inFolder(folder, CHART_FILE)) ? 'helm' : 'directory';
}

async function planRemoteChart(setting: Setting): Promise<Part> {
  const { repoURL, chart: name, targetRevision } = setting.source;
  const url = /^\w+:\/\//.test(repoURL) ? repoURL : `oci://${repoURL}`;
  const place = name ? { url, name } : { url: folderOf(url), name: url.split('/').at(-1) ?? '' };
  const chart = await remoteChart(setting.repository.workshop.charts, { ...place, version: targetRevision || '*' });
  return { specs: [await chartSpecOf(chart, { tree: chart.files, folder: '' }, setting)], charts: [chart] };
}

async function planSource(given: Setting, scope: Scope): Promise<Part> {
  const { repository, name } = given;
  const { repoURL, chart: chartName, path, ref, targetRevision } = given.source;
  if (chartName || (repoURL.startsWith('oci://') && !repository.isHere(repoURL))) return planRemoteChart(given);
  if (ref && !path) return { specs: [] };
  const tree = await treeOfSource(repository, repoURL, targetRevision);
  const folder = pathFrom('', path ?? '');
  if (folder === undefined || !tree.isFolder(folder))
    throw new CannotRun(`its path, ${path}, is not a folder in the repository`);
  const alsoReads = overridesIn(tree, folder, name);
  const setting = { ...given, source: withOverrides(given.source, alsoReads) };
  return { folder, alsoReads, ...(await planFolder(tree, folder, setting, scope)) };
}

async function planFolder(tree: Tree, folder: string, setting: Setting, scope: Scope): Promise<Part> {
  const { repository, source } = setting;
  const isKustomize = repository.config.kustomizePlugins?.includes(source.plugin?.name ?? '');
  const tool = isKustomize ? 'kustomize' : source.plugin ? 'plugin' : toolOf(source, tree, folder);
  if (tool === 'directory') return { specs: [{ renderer: 'texts', files: manifestsIn(tree, folder, source) }] };
  scope.claim(tree, folder);
  if (tool === 'kustomize') return planKustomize(tree, folder, setting);
  if (tool === 'helm') {
    const chart = await repository.chartIn(tree, folder);
    return { specs: [await chartSpecOf(chart, { tree, folder }, setting)], charts: [chart] };
  }
  if (source.plugin?.name !== 'syncguard')
    throw outOfSight(
      `it is rendered by the plugin ${source.plugin?.name ?? 'that Argo CD discovers'}. If that only runs kustomize, list it under repository.kustomizePlugins in the config`,
    );
  const { lock, config } = readParameters(JSON.stringify(source.plugin.parameters ?? []));
  return { lock, config, host: HOSTS.pipe, ...(await planKustomize(tree, folder, setting)) };
}

export const application: Declarer = {
  destination: destinationOf,
  async plan(declaration, scope) {
    const { name } = declaration;
    const { repository } = scope;
    const spec = specOf(declaration, applicationSchema);
    const all = spec.sources.length > 0 ? spec.sources : [spec.sourceHydrator?.drySource ?? spec.source ?? []].flat();
    if (all.length === 0) throw new CannotRun('it has no source');
    const namespace = spec.destination.namespace || repository.namespace;
    const parts = await Promise.all(
      all.map((source) => {
        const expand = expanderOf({
          NAME: name,
          NAMESPACE: spec.destination.namespace,
          PROJECT_NAME: spec.project,
          SOURCE_REPO_URL: source.repoURL,
          SOURCE_PATH: source.path,
          SOURCE_TARGET_REVISION: source.targetRevision,
        });
        return planSource({ source, all, name, namespace, expand, repository }, scope);
      }),
    );
    return {
      namespace,
      host: HOSTS.unguarded,
      ...(parts.length === 1 && parts[0]),
      specs: parts.flatMap(({ specs }) => specs),
      charts: parts.flatMap(({ charts = [] }) => charts),
      alsoReads: parts.flatMap(({ alsoReads = [] }) => alsoReads),
      isOpenEnded: parts.some(({ isOpenEnded }) => isOpenEnded),
      obstacle: parts.find(({ obstacle }) => obstacle)?.obstacle,
      lastCopyWins: true,
      applier: { appliedBy: 'argocd', sync: syncOf(declaration) },
    };
  },
};
