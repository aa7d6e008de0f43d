import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { builtChart } from '../../charts/dependencies.ts';
import { remarksOnRivals } from '../../charts/rivals.ts';
import { ChartStore, withoutCredentials, type ChartReference } from '../../charts/store.ts';
import { CannotRun } from '../../errors.ts';
import { inScratch, relativePath } from '../../files.ts';
import { globs } from '../../globs.ts';
import { objectsIn } from '../../kubernetes/objects.ts';
import { parseSource, type ParsedSource } from '../../manifests/documents.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { planPlugin } from '../../render/argocd/plan.ts';
import { variablesIn } from '../../render/argocd/variables.ts';
import type { Planned } from '../../render/kustomize-plan.ts';
import { withinSeconds } from '../../render/program.ts';
import { DiskTree } from '../../render/read-tree.ts';
import { renderSpec, type Rendering } from '../../render/renderers.ts';
import { pathFrom } from '../../render/tree.ts';
import type { Finding } from '../../rules/rule.ts';
import type { PluginParameters } from './parameters.ts';
import type { Repository } from './repository.ts';
import type { SourceOptions } from './source-options.ts';

/** One source of an Application, as the sidecar is given it. */
interface GivenSource {
  repository: Repository;
  parameters: PluginParameters;
  options: SourceOptions;
  env: NodeJS.ProcessEnv;
}

/** An AppProject's sourceRepos do not reach what a plugin downloads. */
function admitted(reference: ChartReference, { options: { chartRepositories }, env }: GivenSource): ChartReference {
  if (!chartRepositories) return reference;
  const address = `${reference.url}/${reference.name}/`;
  const project = env.ARGOCD_APP_PROJECT_NAME ?? '';
  const isPlain = !/\/\.\.?\/|[%\\?#]/.test(address);
  const entry = chartRepositories.find(
    ({ url, projects = ['*'] }) => isPlain && address.startsWith(url.replace(/\/*$/, '/')) && globs(projects)(project),
  );
  if (entry) return { ...reference, isPlainHttp: entry.plainHttp };
  throw new CannotRun(
    `the operator's argocd.chartRepositories do not allow the chart ${reference.name} of ${withoutCredentials(reference.url)}${project && ` in the project ${project}`}`,
  );
}

function storeFor(given: GivenSource, scratch: string): ChartStore {
  return new ChartStore({
    folder: join(tmpdir(), `syncguard-charts-${process.getuid?.() ?? 0}`),
    isOffline: false,
    isShared: true,
    timeoutSeconds: given.options.timeoutSeconds,
    admit: (reference) => admitted(reference, given),
    // HOME may be read-only, and other runs would overwrite an index while this one reads it.
    env: { HELM_CACHE_HOME: scratch, HELM_REPOSITORY_CACHE: join(scratch, 'repository') },
  });
}

function planOf({ repository, parameters, options, env }: GivenSource, store: ChartStore): Promise<Planned> {
  const { root, start } = repository;
  const folder = pathFrom('', relativePath(root, repository.folder)) ?? '';
  return planPlugin({ tree: new DiskTree(root, folder), folder, start }, parameters.source, {
    namespace: env.ARGOCD_APP_NAMESPACE || 'default',
    variables: variablesIn(env),
    capabilities: { kubeVersion: env.KUBE_VERSION, apiVersions: env.KUBE_API_VERSIONS?.split(',').filter(Boolean) },
    supplies: {
      store,
      chartIn: (tree, path) => builtChart(store, tree, path),
      buildFlags: options.kustomizeFlags,
      keepsLoadRestriction: true,
      original: root,
    },
  });
}

/** Argo CD reads the output as one stream of YAML or of JSON, and its YAML lacks some of JSON's escapes. */
function asYaml(source: ParsedSource): ParsedSource {
  if (!/^\s*\{/.test(source.documents[0]?.text ?? '')) return source;
  const values = source.documents.map(({ value }) => value).filter((value) => value !== null);
  return parseSource({ name: source.name, text: renderDocuments(values) });
}

interface RenderedSource extends Rendering {
  remarks: readonly Finding[];
}

export function renderSource(given: GivenSource): Promise<RenderedSource> {
  const render = async (scratch: string): Promise<RenderedSource> => {
    const store = storeFor(given, scratch);
    const { specs, charts, obstacle } = await planOf(given, store);
    if (obstacle) throw obstacle;
    const renderings = await Promise.all(specs.map((spec) => renderSpec({ ...spec, store })));
    const all = renderings.flatMap(({ sources }) => sources);
    const sources = all.filter(({ documents }) => objectsIn(documents, '').length > 0).map(asYaml);
    if (sources.length > 0 || given.parameters.allowEmpty) return { sources, remarks: remarksOnRivals(charts) };
    throw new CannotRun('the source renders no objects. If that is meant, set the allowEmpty parameter to "true"');
  };
  return withinSeconds(given.options.timeoutSeconds, () => inScratch(render));
}
