import * as z from 'zod';
import { describeChart } from '../../charts/chart.ts';
import { remoteChart, type Chart } from '../../charts/dependencies.ts';
import type { ChartReference } from '../../charts/store.ts';
import { unique } from '../../collections.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { fieldsOf, nameOf, namesNamespace, type KubeObject } from '../../kubernetes/objects.ts';
import { renderJson } from '../../manifests/render.ts';
import { merged, toJson, type Value } from '../../manifests/value.ts';
import { folderOfSpec } from '../../render/flux/build.ts';
import { sourceReference } from '../../render/flux/kustomization.ts';
import { guardedSourceOf } from '../../render/flux/opt-in.ts';
import { mappingIn } from '../../render/kustomization-file.ts';
import { flag, specOf, text } from '../../render/spec.ts';
import { folderOf, Tree, TreeFile } from '../../render/tree.ts';
import type { Scope } from '../plan.ts';
import { generatedArtifact } from './artifacts.ts';

export type SourceReference = z.infer<typeof sourceReference>;

export const SOURCE_GROUP = 'source.toolkit.fluxcd.io';
const MAX_DEPTH = 5;

export const repositorySchema = z.object({
  url: z.string().default(''),
  type: text,
  insecure: flag,
  ignore: text,
  ref: z
    .object({ branch: text, tag: text, semver: text, semverFilter: text, name: text, commit: text, digest: text })
    .default({}),
  include: z.array(z.object({ repository: z.object({ name: z.string() }), fromPath: text, toPath: text })).default([]),
});

export const chartSchema = z.object({
  chart: z.string(),
  version: text,
  sourceRef: sourceReference,
  valuesFile: text,
  valuesFiles: z.array(z.string()).default([]),
  ignoreMissingValuesFiles: flag,
});

export type ChartTemplate = z.infer<typeof chartSchema>;

/** One that the cluster's applications lack may have been applied by hand, from the one file that has it. */
function findSource({ kind, name, namespace }: SourceReference, from: string, scope: Scope): KubeObject | undefined {
  const type = `${kind}.${SOURCE_GROUP}`;
  const deployed = scope.find(type, namespace ?? from, name);
  if (deployed) return deployed;
  const written = scope.repository
    .writtenOfType(type)
    .filter((each) => each.name === name && (!namesNamespace(each) || each.namespace === (namespace ?? from)));
  return unique(written.map(({ body }) => toJson(body.spec))).length === 1 ? written[0] : undefined;
}

const missing = (reference: SourceReference): CannotRun =>
  outOfSight(`its source, ${nameOf(reference)}, is not in the repository`);

/** Flux's own source is made when it is installed. The Kustomization at the top shows which that is. */
function isBootstrapSource(
  reference: SourceReference,
  source: KubeObject | undefined,
  user: KubeObject,
  scope: Scope,
): boolean {
  if (reference.kind !== 'GitRepository') return false;
  const top = [user, ...scope.ancestors].findLast(({ kind }) => kind === 'Kustomization');
  const spec = top && fieldsOf(top).key('spec');
  const folder = folderOfSpec({ path: spec?.key('path').string() });
  const topsSource = (top && guardedSourceOf(top)?.name) ?? spec?.at('sourceRef.name').value;
  const isTops = topsSource === reference.name && scope.repository.tree.isFolder(folder);
  if (!source) return isTops || reference.name === 'flux-system';
  // Its address may be that of the repository which this one was copied from.
  return isTops && scope.repository.tree.isFolder(`${folder}/flux-system`);
}

/** The files of a source's artifact. `user` is the object that refers to it. */
export async function sourceTree(reference: SourceReference, user: KubeObject, scope: Scope, depth = 0): Promise<Tree> {
  if (depth > MAX_DEPTH) throw new CannotRun(`sources are made from each other in a cycle, at ${nameOf(reference)}`);
  const { repository } = scope;
  const next = (other: SourceReference, from: KubeObject): Promise<Tree> =>
    sourceTree({ ...other, namespace: other.namespace ?? from.namespace }, user, scope, depth + 1);
  const namespace = reference.namespace ?? user.namespace;
  if (reference.kind === 'ExternalArtifact') return generatedArtifact(reference.name, namespace, scope, next);
  if (reference.kind === 'HelmChart') {
    const { files } = await referredChart(reference, user, scope, depth + 1);
    return new Tree().with(files, describeChart(files).name);
  }
  const source = findSource(reference, namespace, scope);
  const isBootstrap = isBootstrapSource(reference, source, user, scope);
  if (!source) {
    if (isBootstrap) return repository.artifactOf(repository.tree);
    throw missing(reference);
  }
  const { url, ref, ignore, include } = specOf(source, repositorySchema);
  if (!isBootstrap) repository.requireHere(url || nameOf(source));
  const branch = isBootstrap ? undefined : ref.branch;
  const name = isBootstrap && ref.name?.startsWith('refs/heads/') ? undefined : ref.name;
  const revision =
    reference.kind === 'GitRepository' ? (ref.commit ?? name ?? ref.semver ?? ref.tag ?? branch) : undefined;
  let tree = repository.artifactOf(await repository.treeAt(revision), ignore);
  for (const {
    repository: { name },
    fromPath,
    toPath = name,
  } of include) {
    const included = await next({ kind: 'GitRepository', name }, { ...source, namespace });
    tree = tree.with(included.subtree(folderOfSpec({ path: fromPath })), folderOfSpec({ path: toPath }));
  }
  return tree;
}

/** `source` is a HelmRepository. */
export function chartOfRepository(source: KubeObject, { chart, version }: ChartTemplate): ChartReference {
  const { url, insecure } = specOf(source, repositorySchema);
  return { url, name: chart, version: version || '*', isPlainHttp: insecure };
}

/** `source` is an OCIRepository. */
export function chartOfRegistry(source: KubeObject): ChartReference {
  const { url, ref, insecure } = specOf(source, repositorySchema);
  if (ref.semverFilter && !ref.digest) throw outOfSight(`${nameOf(source)} picks its version by a semverFilter`);
  const path = url.replace(/\/+$/, '');
  return {
    url: folderOf(path),
    name: path.split('/').at(-1) ?? '',
    version: ref.digest ?? ref.semver ?? ref.tag ?? 'latest',
    isPlainHttp: insecure,
  };
}

/** These files, merged, take the place of the chart's own values. */
export function withValuesFiles(chart: Chart, tree: Tree, spec: ChartTemplate): Chart {
  const files = [spec.valuesFile ?? [], spec.valuesFiles].flat().flatMap((path) => {
    const file = tree.files.get(folderOfSpec({ path }));
    if (file || spec.ignoreMissingValuesFiles) return file ?? [];
    throw new CannotRun(`valuesFiles names ${path}, which is not there`);
  });
  if (files.length === 0) return chart;
  const values = TreeFile.of(
    renderJson(files.reduce((all: Value | undefined, file) => merged(all, mappingIn(file)), {})),
  );
  // Helm passes over a folder of charts that starts with _, where the files stay in sight as the chart's.
  const kept = new Tree(files.map((file, index) => [`charts/_values/${index}`, file]));
  return { ...chart, files: chart.files.with(kept).with(new Tree([['values.yaml', values]])) };
}

/** What a HelmChart with this spec gives. */
export async function chartOf(spec: ChartTemplate, user: KubeObject, scope: Scope, depth = 0): Promise<Chart> {
  const { repository } = scope;
  if (spec.sourceRef.kind !== 'HelmRepository') {
    const tree = await sourceTree(spec.sourceRef, user, scope, depth);
    return withValuesFiles(await repository.chartIn(tree, folderOfSpec({ path: spec.chart })), tree, spec);
  }
  const source = findSource(spec.sourceRef, user.namespace, scope);
  if (!source) throw missing(spec.sourceRef);
  const chart = await remoteChart(repository.workshop.charts, chartOfRepository(source, spec));
  return withValuesFiles(chart, chart.files, spec);
}

/** What a HelmRelease's `chartRef` gives. */
export async function referredChart(
  reference: SourceReference,
  user: KubeObject,
  scope: Scope,
  depth = 0,
): Promise<Chart> {
  const { repository } = scope;
  if (reference.kind === 'ExternalArtifact') {
    const tree = await sourceTree(reference, user, scope, depth);
    return repository.chartIn(tree, tree.entries('').find((each) => tree.isFolder(each)) ?? '');
  }
  const source = findSource(reference, user.namespace, scope);
  if (!source) throw missing(reference);
  const namespace = reference.namespace ?? user.namespace;
  if (reference.kind === 'HelmChart') return chartOf(specOf(source, chartSchema), { ...user, namespace }, scope, depth);
  return remoteChart(repository.workshop.charts, chartOfRegistry(source));
}
