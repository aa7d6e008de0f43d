import { MIGRATION_KEY } from '../baseline/migrations.ts';
import { globs } from '../globs.ts';
import { LAST_APPLIED } from '../kubernetes/immutability/applied.ts';
import { SECTIONS } from '../kubernetes/kind-facts.ts';
import { isServerSide } from '../kubernetes/managed-fields.ts';
import {
  isMapping,
  itemsAt,
  toJson,
  valueAt,
  withFieldsOf,
  without,
  withValue,
  type Mapping,
  type Path,
  type Value,
} from '../manifests/value.ts';

export const FIELD_MANAGER = 'syncguard';
const RESTARTED_AT = ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'];
const REPLICAS = ['spec', 'replicas'];

/** Hosts add these after rendering, so they are in what was applied and not in the manifest. */
const isTracking = globs([
  '*argoproj.io/*',
  '*.fluxcd.io/*',
  'meta.helm.sh/*',
  'app.kubernetes.io/instance',
  'app.kubernetes.io/managed-by',
  'applyset.kubernetes.io/*',
  'kapp.k14s.io/*',
]);
const isControllers = globs([LAST_APPLIED, 'deployment.kubernetes.io/*', 'deprecated.daemonset.template.generation']);

/** With the entries for subresources, since a list that is written back must be whole. */
export function allManagedFields(body: Mapping): Mapping[] {
  return itemsAt(body, ['metadata', 'managedFields']).filter(isMapping);
}

export function hasFieldsOfOurs(body: Mapping): boolean {
  return allManagedFields(body).some(({ manager }) => manager === FIELD_MANAGER);
}

const inFieldSet = (path: Path): Path => ['fieldsV1', ...path.map((step) => `f:${step}`)];

/** The entry of whoever applies the workload. */
function applierOf(old: Mapping): Mapping | undefined {
  const owners = allManagedFields(old).filter(
    (entry) => valueAt(entry, inFieldSet(['spec', 'selector'])) !== undefined,
  );
  return owners.find(isServerSide) ?? owners[0];
}

/** Labels and annotations that the manifest lacks and that a sync would not have removed. */
function carriedKeys(old: Mapping, manifest: Mapping): Path[] {
  const applier = applierOf(old);
  const paths = SECTIONS.flatMap((section) =>
    Object.keys(valueAt(old, ['metadata', section]) ?? {}).map((key) => ['metadata', section, key]),
  );
  return paths.filter((path) => {
    const key = path[2] as string;
    if (valueAt(manifest, path) !== undefined || isControllers(key)) return false;
    return isTracking(key) || valueAt(applier, inFieldSet(path)) === undefined;
  });
}

/** The manifest, with what the cluster had added to the workload that it replaces. */
export function successorOf(old: Mapping, manifest: Mapping, namespace: string): Mapping {
  const written = withValue(manifest, ['metadata', 'namespace'], namespace);
  const restartedAt = valueAt(manifest, RESTARTED_AT) === undefined ? [RESTARTED_AT] : [];
  const kept = [...carriedKeys(old, manifest), REPLICAS, ...restartedAt].filter(
    (path) => valueAt(old, path) !== undefined,
  );
  const carried = withFieldsOf(old, written, kept);
  const lastApplied = ['metadata', 'annotations', LAST_APPLIED];
  const recorded = valueAt(old, lastApplied) === undefined ? carried : withValue(carried, lastApplied, toJson(written));
  return without(recorded, 'status', 'metadata.uid', 'metadata.resourceVersion', 'metadata.managedFields') as Mapping;
}

/** With a label, since a Deployment copies its annotations to its ReplicaSets. */
export function marked(body: Mapping, id: string): Mapping {
  return withValue(body, ['metadata', 'labels', MIGRATION_KEY], id) as Mapping;
}

export function isMarked(body: Mapping, id: string): boolean {
  return valueAt(body, ['metadata', 'labels', MIGRATION_KEY]) === id;
}

/**
 * Gives the fields that syncguard wrote to whoever applied the old workload, so that their next apply meets
 * no conflict. What was only carried over is left to nobody: an applier that owned it would remove it.
 */
export function handedBack(current: Mapping, old: Mapping, manifest: Mapping): Value[] {
  const applier = applierOf(old);
  const carried = [
    ...carriedKeys(old, manifest).filter((path) => valueAt(applier, inFieldSet(path)) === undefined),
    ...[REPLICAS, RESTARTED_AT].filter((path) => valueAt(manifest, path) === undefined),
  ];
  // An applier that owned a map as a whole would take the carried keys with it.
  const containers = carried.filter((path) => path !== REPLICAS).map((path) => inFieldSet(path.slice(0, -1)));
  return allManagedFields(current).flatMap((entry) => {
    if (entry.manager !== FIELD_MANAGER) return [entry];
    if (!applier) return [];
    const trimmed = without(entry, ...carried.map(inFieldSet), ...containers.map((path) => [...path, '.']));
    const emptied = containers.filter((path) => Object.keys(valueAt(trimmed, path) ?? {}).length === 0);
    return [{ ...(without(trimmed, ...emptied) as Mapping), manager: applier.manager, operation: applier.operation }];
  });
}
