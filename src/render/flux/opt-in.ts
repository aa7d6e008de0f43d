import { CannotRun } from '../../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { SOURCE } from '../../rules/annotations.ts';

interface GuardedSource {
  kind: string;
  name: string;
  namespace?: string;
}

/** Whether the Kustomization takes its files from the ExternalArtifact of its own name. */
export function readsOwnArtifact(kustomization: KubeObject): boolean {
  const field = (key: string): unknown => fieldsOf(kustomization).at(`spec.sourceRef.${key}`).value;
  const { name, namespace } = kustomization;
  return (
    field('kind') === 'ExternalArtifact' && field('name') === name && (field('namespace') || namespace) === namespace
  );
}

/** The real source of a Kustomization that has opted in to the controller. */
export function guardedSourceOf(kustomization: KubeObject): GuardedSource | undefined {
  const text = kustomization.annotations.get(SOURCE);
  if (text === undefined || !readsOwnArtifact(kustomization)) return undefined;
  const [, kind, namespace, name] =
    /^(GitRepository|OCIRepository|Bucket|ExternalArtifact)\/(?:([^/\s]+)\/)?([^/\s]+)$/.exec(text.trim()) ?? [];
  if (kind && name) return { kind, name, namespace };
  throw new CannotRun(
    `${nameOf(kustomization)}: write ${SOURCE} as Kind/name or Kind/namespace/name, where Kind is GitRepository, OCIRepository, Bucket or ExternalArtifact`,
  );
}
