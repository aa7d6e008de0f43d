// The request with which a host would create or update an object.
import { appliedPart, LAST_APPLIED, lastApplied } from '../kubernetes/immutability/applied.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import {
  APPLYING_MANAGERS,
  entriesOf,
  FIELD_MANAGERS,
  isMadeBy,
  isServerSide,
  managedFieldsOf,
} from '../kubernetes/managed-fields.ts';
import { applyWayOf, type Applier } from '../kubernetes/sync-markers.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { child, merged, toJson, valueAt, without, withValue, type Mapping, type Value } from '../manifests/value.ts';
import { clientSidePatch } from './three-way.ts';

export interface Write {
  method: 'POST' | 'PUT' | 'PATCH';
  body: Value;
  contentType?: string;
  query: Record<string, string>;
  /** It sets nothing anew, and a client-side apply sends no empty patch. */
  mayBeUnsent?: boolean;
}

export const MERGE_PATCH = 'application/merge-patch+json';

/** What hosts add after rendering, to know their objects again. */
const HOST_MARKS = {
  labels: ['app.kubernetes.io/managed-by', 'app.kubernetes.io/instance'].concat(
    ['kustomize', 'helm'].flatMap((each) => ['name', 'namespace'].map((key) => `${each}.toolkit.fluxcd.io/${key}`)),
  ),
  annotations: ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace', 'argocd.argoproj.io/tracking-id'],
};

const NOT_SENT = [
  ...['uid', 'resourceVersion', 'managedFields', 'creationTimestamp'].map((key) => ['metadata', key]),
  ['metadata', 'annotations', LAST_APPLIED],
  ['metadata', 'annotations', 'postrenderer.helm.sh/postrender-filename'],
  ['status'],
];

function manifestOf(object: KubeObject, live: KubeObject | undefined, { appliedBy, ownerLabels }: Applier): Mapping {
  const kept = (['labels', 'annotations'] as const).flatMap((map) =>
    HOST_MARKS[map].filter((key) => !object[map].has(key)).map((key) => [map, key, live?.[map].get(key)] as const),
  );
  const added = { ...(appliedBy === 'helm' && { 'app.kubernetes.io/managed-by': 'Helm' }), ...ownerLabels };
  return [...kept, ...Object.entries(added).map(([key, value]) => ['labels', key, value] as const)].reduce(
    (body, [map, key, value]) =>
      value === undefined || isOpaque(value) ? body : withValue(body, ['metadata', map, key], value),
    without({ ...object.body, apiVersion: object.apiVersion, kind: object.kind }, ...NOT_SENT),
  ) as Mapping;
}

/** kubectl fails on an unknown field. The hosts' controllers and Helm drop it. */
function queryFor({ appliedBy }: Applier): Write['query'] {
  return appliedBy ? { fieldManager: FIELD_MANAGERS[appliedBy][0] } : { fieldValidation: 'Strict' };
}

/** kubectl and Argo CD record a client-side apply in an annotation, which a large object makes too long. */
function withRecord(manifest: Mapping, object: KubeObject, applier: Applier, live?: KubeObject): Mapping {
  const isRecorded = applier.appliedBy
    ? applier.appliedBy === 'argocd' && applyWayOf(object, object, applier) === 'client-side'
    : live?.annotations.has(LAST_APPLIED);
  if (!isRecorded) return manifest;
  const record = JSON.stringify(JSON.parse(toJson(manifest)));
  return withValue(manifest, ['metadata', 'annotations', LAST_APPLIED], record) as Mapping;
}

function serverSideApply(object: KubeObject, live: KubeObject | undefined, applier: Applier, manager?: string): Write {
  const fieldManager = manager ?? queryFor(applier).fieldManager ?? 'kubectl';
  const force = String(!live || (applier.helm?.forcesConflicts ?? true));
  const body = manifestOf(object, live, applier);
  return { method: 'PATCH', body, contentType: 'application/apply-patch+yaml', query: { fieldManager, force } };
}

export function plainCreate(object: KubeObject, applier: Applier): Write {
  return { method: 'POST', body: manifestOf(object, undefined, applier), query: queryFor(applier) };
}

export function creation(object: KubeObject, applier: Applier): Write {
  if (applyWayOf(object, object, applier) === 'server-side') return serverSideApply(object, undefined, applier);
  const write = plainCreate(object, applier);
  return { ...write, body: withRecord(write.body as Mapping, object, applier) };
}

/** For an object that may not be read. A server-side apply also creates it, and a merge patch does not. */
export function blindUpdate(object: KubeObject, applier: Applier): Write {
  if (applyWayOf(object, object, applier) === 'server-side') return serverSideApply(object, undefined, applier);
  return { ...plainCreate(object, applier), method: 'PATCH', contentType: MERGE_PATCH };
}

/** Helm keeps its last manifest in a Secret. The fields that it owns stand in for that. */
function ownedByHelm(live: KubeObject): Value | undefined {
  const entries = entriesOf('helm', live).map((entry) => merged(entry, { operation: 'Apply' }) ?? null);
  const body = withValue(live.body, ['metadata', 'managedFields'], entries) as Mapping;
  return appliedPart({ ...live, body, annotations: new Map() }, { ...live, body: {} }, false);
}

/** Where the host is not known, it is taken to go on as the object was applied before. */
export function update(object: KubeObject, live: KubeObject, applier: Applier): Write {
  const { appliedBy } = applier;
  const own = appliedBy
    ? entriesOf(appliedBy, live)
    : managedFieldsOf(live).filter((entry) => isMadeBy(APPLYING_MANAGERS, entry));
  const manager = child(own.find(isServerSide), 'manager') as string | undefined;
  const way = applyWayOf(object, live, applier) ?? (manager === undefined ? 'client-side' : 'server-side');
  const [manifest, query] = [manifestOf(object, live, applier), queryFor(applier)];
  if (way === 'replace') {
    const version = ['metadata', 'resourceVersion'];
    return { method: 'PUT', body: withValue(manifest, version, valueAt(live.body, version)) ?? null, query };
  }
  const applied = (appliedBy === 'helm' ? undefined : lastApplied(live)) ?? ownedByHelm(live);
  // On their first server-side apply, Argo CD and Helm take over what was applied client-side, to the same end.
  const takesOver = appliedBy !== 'flux' && manager === undefined && applied !== undefined;
  if (way === 'server-side' && !takesOver) return serverSideApply(object, live, applier, manager);
  const isExact = appliedBy !== 'helm' && lastApplied(live) !== undefined;
  const changes = clientSidePatch(isExact ? applied : undefined, manifest, live);
  return {
    ...{ method: 'PATCH', contentType: MERGE_PATCH, query },
    body: clientSidePatch(applied, withRecord(manifest, object, applier, live), live),
    mayBeUnsent: way === 'client-side' && (isExact || own.length > 0) && Object.keys(changes).length === 0,
  };
}
