// Flux holds a Kustomization until those that it depends on have applied the same revision, if they share a source.
// Behind the controller each has a source of its own, so the controller does the holding.
import { orNothing } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { fieldsOf, objectId, type KubeObject } from '../kubernetes/objects.ts';
import { kustomizationSpec } from '../render/flux/kustomization.ts';
import { readsOwnArtifact } from '../render/flux/opt-in.ts';
import { appliedRevisionOf, artifactOf, EXTERNAL_ARTIFACT, SOURCE_REVISION, sourceType } from './flux-objects.ts';
import type { Lookup } from './watches.ts';

function sourceIdOf(kustomization: KubeObject): string | undefined {
  try {
    const { sourceRef } = kustomizationSpec(kustomization);
    return (
      sourceRef && objectId(sourceType(sourceRef.kind), sourceRef.namespace || kustomization.namespace, sourceRef.name)
    );
  } catch (error) {
    return orNothing(error).at(0);
  }
}

function hasApplied(dependency: KubeObject, source: KubeObject, lookup: Lookup): boolean {
  const applied = appliedRevisionOf(dependency);
  if (!readsOwnArtifact(dependency)) return applied === artifactOf(source)?.revision;
  const artifact = artifactOf(lookup(EXTERNAL_ARTIFACT, dependency.namespace, dependency.name));
  return artifact?.metadata?.[SOURCE_REVISION] === artifactOf(source)?.revision && applied === artifact?.revision;
}

/** The first that has yet to apply the source's revision. Flux itself still checks that each is ready. */
export function laggingDependencyOf(
  kustomization: KubeObject,
  source: KubeObject,
  lookup: Lookup,
): KubeObject | undefined {
  return fieldsOf(kustomization)
    .each('spec.dependsOn[]')
    .filter((entry) => !entry.key('readyExpr').string())
    .flatMap((entry) => {
      const [namespace, name] = ['namespace', 'name'].map((key) => entry.key(key).string());
      return lookup(DECLARATIONS.kustomization, namespace || kustomization.namespace, name ?? '') ?? [];
    })
    .find((dependency) => sourceIdOf(dependency) === source.id && !hasApplied(dependency, source, lookup));
}
