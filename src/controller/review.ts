// One look at one Kustomization: from its source to the files that may be published. It writes nothing.
import { withBaseline } from '../apps/application.ts';
import { HOSTS } from '../apps/hosts.ts';
import { unique } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { applyConfig, judge, withFindings, type Result } from '../pipeline/findings.ts';
import { forceOf, kustomizationSpec } from '../render/flux/kustomization.ts';
import { guardedSourceOf } from '../render/flux/opt-in.ts';
import type { Tree } from '../render/tree.ts';
import { remoteClusterOf } from '../repository/flux/kustomization.ts';
import { IGNORE, SOURCE } from '../rules/annotations.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { buildAsFlux, filesFor } from './build.ts';
import { settingsOf } from './config.ts';
import { laggingDependencyOf } from './dependencies.ts';
import {
  appliedRevisionOf,
  artifactOf,
  EXTERNAL_ARTIFACT,
  fingerprintOf,
  isApplying,
  SOURCE_REVISION,
  sourceType,
  type Artifact,
} from './flux-objects.ts';
import { namespaceReferredTo } from './flux-setup.ts';
import { hasNewWorkload, HOST } from './progress.ts';
import { withReleases } from './releases.ts';
import type { Run } from './run.ts';

interface Judged {
  /** The real source's. */
  origin: Artifact;
  findings: readonly Finding[];
  /** Of its own objects, and of each chart's. */
  results: readonly Result[];
}

export type Outcome =
  | ({ type: 'passed'; files: Tree; edited: number } & Judged)
  | ({ type: 'refused' } & Judged)
  /** Flux has something to do first. */
  | { type: 'waiting'; origin: Artifact; cause: 'dependency' | 'apply'; object: KubeObject }
  | { type: 'failed'; error: unknown };

function sourceOf({ kustomization, setup, lookup }: Run): { source: KubeObject; origin: Artifact } {
  const reference = guardedSourceOf(kustomization);
  if (!reference) throw new CannotRun(`its Kustomization has no annotation ${SOURCE} to name the real source`);
  const namespace = namespaceReferredTo(reference, kustomization, setup);
  const source = lookup(sourceType(reference.kind), namespace, reference.name);
  if (!source) throw new CannotRun(`${SOURCE} names ${nameOf(reference)}, which is not in ${namespace}`);
  if (source.type === EXTERNAL_ARTIFACT && source.name === kustomization.name && namespace === kustomization.namespace)
    throw new CannotRun(`${SOURCE} names the artifact that syncguard publishes. Name the real source`);
  const origin = artifactOf(source);
  if (!origin) throw new CannotRun(`${nameOf(source)} has no artifact yet`, { retryable: true });
  return { source, origin };
}

/** An empty build is most often a mistake, and Flux would prune all that it has applied. */
function emptiness({ kustomization, lookup }: Run): Finding[] {
  const published = artifactOf(lookup(EXTERNAL_ARTIFACT, kustomization.namespace, kustomization.name));
  const isSettled = !published || published.revision === appliedRevisionOf(kustomization);
  if (isSettled && fieldsOf(kustomization).each('status.inventory.entries[]').length === 0) return [];
  const remedy = `If that is meant, annotate the Kustomization with ${IGNORE}: not-compared.`;
  return [
    finding(
      'not-compared',
      'error',
      { object: kustomization },
      'It builds no objects, so Flux would prune them all.',
      remedy,
    ),
  ];
}

function unreadNeighbors(results: readonly Result[], { kustomization: object }: Run): Finding[] {
  const unseen = results.flatMap(({ request }) => request.deployed?.unseen ?? []);
  if (unseen.length === 0) return [];
  const message = `Its service account may not list ${unique(unseen.map(({ type }) => type)).join(', ')}, so no collision with those is seen.`;
  return [finding('not-compared', 'warning', { object }, message)];
}

export async function review(run: Run, published: Artifact | undefined): Promise<Outcome> {
  const { kustomization, lookup } = run;
  const { source, origin } = sourceOf(run);
  const isNew = published?.metadata?.[SOURCE_REVISION] !== origin.revision;
  const dependency = isNew && laggingDependencyOf(kustomization, source, lookup);
  if (dependency) return { type: 'waiting', origin, cause: 'dependency', object: dependency };

  const [spec, tree] = [kustomizationSpec(kustomization), await run.downloads.treeOf(source, origin)];
  const settings = settingsOf(run.operator, kustomization, spec, tree);
  if (remoteClusterOf(kustomization)) {
    const message = 'It deploys to another cluster, so it is neither checked nor edited.';
    const findings = applyConfig([finding('not-rendered', 'warning', { object: kustomization }, message)], settings);
    const judged = { origin, findings, results: [] };
    return findings[0]?.severity === 'error'
      ? { type: 'refused', ...judged }
      : { type: 'passed', files: tree, edited: 0, ...judged };
  }

  const input = await buildAsFlux(tree, spec, settings.namespace, run);
  const { objects } = input;
  const host = { ...HOSTS.flux, ...HOST, forcedBy: forceOf(spec) };
  const own = judge(await withBaseline({ name: nameOf(kustomization), objects, settings, host }, run.tenant.baseline));
  const releases = await withReleases(own, run);
  const results = [own, ...releases.charts];
  const result = withFindings(releases.result, objects.length === 0 ? emptiness(run) : unreadNeighbors(results, run));
  const judged = { origin, findings: result.findings, results };
  if (result.refused) return { type: 'refused', ...judged };
  if (releases.underWay) return { type: 'waiting', origin, cause: 'apply', object: releases.underWay };
  const files = await filesFor(input, result, run);

  // A workload that was absent may just have been created, with the selector of an earlier artifact.
  const now = lookup(kustomization.type, kustomization.namespace, kustomization.name) ?? kustomization;
  const hasMoved =
    [kustomization, now].some(isApplying) || fingerprintOf(now).status !== fingerprintOf(kustomization).status;
  if (hasMoved && hasNewWorkload(own) && revisionOf(files) !== published?.revision)
    return { type: 'waiting', origin, cause: 'apply', object: kustomization };
  const edited = result.objects.filter((object, index) => object !== objects[index]).length;
  return { type: 'passed', files, edited, ...judged };
}

/** It changes when, and only when, the content does. */
export function revisionOf(files: Tree): string {
  return `syncguard@sha256:${Buffer.from(files.toJSON(), 'base64').toString('hex')}`;
}
