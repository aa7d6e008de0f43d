// What the controller reads in Flux's own objects.
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt } from '../manifests/value.ts';
import { SOURCE_GROUP } from '../repository/flux/sources.ts';

export const sourceType = (kind: string): string => `${kind}.${SOURCE_GROUP}`;
export const EXTERNAL_ARTIFACT = sourceType('ExternalArtifact');
/** The key of an artifact's metadata from which Flux takes `lastAppliedOriginRevision`. */
export const ORIGIN = 'org.opencontainers.image.revision';
/** The real source's own revision. For an OCI source, the origin is the commit behind that. */
export const SOURCE_REVISION = 'syncguard.dev/source-revision';

/** The kinds that it follows in all namespaces. */
export const FLUX_TYPES: readonly string[] = [
  DECLARATIONS.kustomization,
  DECLARATIONS.helmRelease,
  ...['GitRepository', 'OCIRepository', 'Bucket', 'ExternalArtifact', 'HelmRepository', 'HelmChart'].map(sourceType),
];

export interface Artifact {
  url: string;
  digest: string;
  revision: string;
  metadata?: Record<string, string>;
}

export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime?: string;
}

export function artifactOf(source: KubeObject | undefined): Artifact | undefined {
  return valueAt(source?.body, ['status', 'artifact']) as Artifact | undefined;
}

export function conditionOf(object: KubeObject | undefined, type: string): Condition | undefined {
  const conditions = valueAt(object?.body, ['status', 'conditions']) as Condition[] | undefined;
  return conditions?.find((each) => each.type === type);
}

export function appliedRevisionOf(kustomization: KubeObject): string | undefined {
  return fieldsOf(kustomization).at('status.lastAppliedRevision').string();
}

/** Its status is about its spec as that is now. */
export function isObserved(object: KubeObject): boolean {
  return fieldsOf(object).at('status.observedGeneration').value === fieldsOf(object).at('metadata.generation').value;
}

/** Flux is bringing something new into the cluster, so an object that is absent may be there in a moment. */
export function isApplying(object: KubeObject): boolean {
  const ready = conditionOf(object, 'Ready')?.status;
  if (object.type === DECLARATIONS.helmRelease) return ready === 'Unknown' || ready === undefined;
  const attempted = fieldsOf(object).at('status.lastAttemptedRevision').string();
  return ready === 'Unknown' && (attempted !== appliedRevisionOf(object) || !isObserved(object));
}

/** What a verdict may rest on. Flux rewrites the rest of a status all the time. */
export interface Fingerprint {
  spec: string;
  /** Absent while it is on its way to another. */
  status?: string;
}

export function fingerprintOf(object: KubeObject | undefined): Fingerprint {
  if (!object) return { spec: '' };
  const at = (...path: (string | number)[]): string => toJson(valueAt(object.body, path));
  const spec = [at('metadata', 'uid'), at('metadata', 'generation'), toJson([...object.annotations])].join();
  if (object.type.endsWith(SOURCE_GROUP)) {
    const { url, digest, revision, metadata } = artifactOf(object) ?? {};
    return {
      spec,
      status: toJson([url ?? '', digest ?? '', revision ?? '', metadata?.[SOURCE_REVISION] ?? '', isObserved(object)]),
    };
  }
  if (isApplying(object)) return { spec };
  const progress = [at('status', 'lastAppliedRevision'), at('status', 'lastAttemptedRevision')];
  return {
    spec,
    status: [...progress, at('status', 'history', 0, 'digest'), at('status', 'history', 0, 'status')].join(),
  };
}
