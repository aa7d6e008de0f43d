import * as z from 'zod';
import { HOSTS } from '../../apps/hosts.ts';
import { remoteChart } from '../../charts/dependencies.ts';
import { validate } from '../../config/validate.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { readParameters } from '../../hosts/argocd/parameters.ts';
import { syncOf } from '../../kubernetes/argocd-sync.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { merged, type Value } from '../../manifests/value.ts';
import { referenceOf } from '../../render/argocd/helm.ts';
import { planPlugin, planTool, toolOf } from '../../render/argocd/plan.ts';
import { isSet, TOOLS } from '../../render/argocd/sections.ts';
import type { Place, Setting } from '../../render/argocd/setting.ts';
import { expanderOf, UNKNOWN_REVISION, type Variables } from '../../render/argocd/variables.ts';
import { mappingIn } from '../../render/kustomization-file.ts';
import { specOf, text } from '../../render/spec.ts';
import { inFolder, pathFrom, type Tree, type TreeFile } from '../../render/tree.ts';
import type { Declarer, Plan, Scope } from '../plan.ts';
import { destinationOf } from './clusters.ts';
import { sourceSchema, treeOfSource, type Source } from './source.ts';

const applicationSchema = z.object({
  project: text,
  destination: z.object({ namespace: text }),
  source: sourceSchema.optional(),
  sources: z.array(sourceSchema).default([]),
  sourceHydrator: z.object({ drySource: sourceSchema }).optional(),
});

type Part = Pick<Plan, 'specs'> & Partial<Plan>;

/** Files in the folder override the Application's own settings, as Image Updater writes them. */
function overridesIn(tree: Tree, folder: string, { name, namespace }: KubeObject): TreeFile[] {
  return ['.argocd-source.yaml', `.argocd-source-${name}.yaml`, `.argocd-source-${namespace}_${name}.yaml`].flatMap(
    (file) => tree.files.get(inFolder(folder, file)) ?? [],
  );
}

function withOverrides(source: Source, files: readonly TreeFile[]): Source {
  return files.reduce((all, file) => {
    const origin = { document: file.name ?? '', path: [] };
    return validate(sourceSchema, merged(all as Value, mappingIn(file), true), origin);
  }, source);
}

/** What the sources of one Application share. */
type Shared = Omit<Setting, 'sections'>;

/** With `plugin.env`, as a plugin is given it. */
function pluginVariables({ plugin }: Source, { variables, capabilities }: Shared): Variables {
  const { kubeVersion: KUBE_VERSION, apiVersions } = capabilities;
  const expand = expanderOf({ ...variables, KUBE_VERSION, KUBE_API_VERSIONS: apiVersions?.join() });
  const own = (plugin?.env ?? []).map(({ name, value }) => [`ARGOCD_ENV_${name}`, expand(value)] as const);
  return { ...variables, ...Object.fromEntries(own) };
}

async function planPlace(place: Place & { tree: Tree }, source: Source, shared: Shared, scope: Scope): Promise<Part> {
  const { plugin } = source;
  const claim = (tool: string): void => void (tool !== 'directory' && scope.claim(place.tree, place.folder));
  if (!plugin || scope.repository.config.kustomizePlugins?.includes(plugin.name ?? '')) {
    const tool = plugin ? 'kustomize' : toolOf(source, place);
    claim(tool);
    return planTool(tool, place, { ...shared, sections: source });
  }
  if (plugin.name !== 'syncguard') {
    claim('plugin');
    throw outOfSight(
      `it is rendered by the plugin ${plugin.name ?? 'that Argo CD discovers'}. If that only runs kustomize, list it under repository.kustomizePlugins in the config`,
    );
  }
  const beside = TOOLS.find((tool) => isSet(source[tool]));
  if (beside)
    throw new CannotRun(
      `its source has both plugin and ${beside}, which Argo CD refuses. Move ${beside} into the plugin's parameter of that name`,
    );
  const { lock, config, firstInstall, source: sections } = readParameters(JSON.stringify(plugin.parameters ?? []));
  if (!sections.chart) claim(toolOf(sections, place));
  const planned = await planPlugin(place, sections, { ...shared, variables: pluginVariables(source, shared) });
  return { lock, config, isFirstInstall: firstInstall, host: HOSTS.pipe, ...planned };
}

async function planSource(source: Source, declaration: KubeObject, shared: Shared, scope: Scope): Promise<Part> {
  const { repository } = scope;
  const { repoURL, path, ref, targetRevision } = source;
  if (source.chart || (repoURL.startsWith('oci://') && !repository.isHere(repoURL))) {
    const [{ store }, reference] = [shared.supplies, referenceOf(source)];
    const [chart, tree] = await Promise.all([remoteChart(store, reference), store.find(reference)]);
    const unclaimed = { ...scope, claim: (): void => undefined };
    return { ...(await planPlace({ tree, folder: '' }, source, shared, unclaimed)), charts: [chart] };
  }
  if (ref && !path) return { specs: [] };
  const tree = await treeOfSource(repository, repoURL, targetRevision);
  const folder = pathFrom('', path ?? '');
  if (folder === undefined || !tree.isFolder(folder))
    throw new CannotRun(`its path, ${path}, is not a folder in the repository`);
  const alsoReads = overridesIn(tree, folder, declaration);
  return { folder, alsoReads, ...(await planPlace({ tree, folder }, withOverrides(source, alsoReads), shared, scope)) };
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
    const { supplies, capabilities } = repository;
    const treeOfRef = (name: string): Promise<Tree> | undefined => {
      const other = all.find(({ ref }) => ref && `$${ref}` === name);
      return other && treeOfSource(repository, other.repoURL, other.targetRevision);
    };
    const parts = await Promise.all(
      all.map((source) => {
        const variables = {
          ...UNKNOWN_REVISION,
          ARGOCD_APP_NAME: name,
          ARGOCD_APP_NAMESPACE: spec.destination.namespace,
          ARGOCD_APP_PROJECT_NAME: spec.project,
          ARGOCD_APP_SOURCE_REPO_URL: source.repoURL,
          ARGOCD_APP_SOURCE_PATH: source.path,
          ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision,
        };
        return planSource(source, declaration, { namespace, variables, capabilities, supplies, treeOfRef }, scope);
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
