import { CLUSTER_API_KINDS } from '../cluster-api/kinds.ts';
import { OTHER_KINDS, type KindFacts, type RecreationCost } from '../kubernetes/kind-facts.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { OPERATOR_KINDS } from '../kubernetes/operator-kinds.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import type { Settings } from './context.ts';

export function builtInFacts(type: string): KindFacts | undefined {
  return WORKLOAD_KINDS.get(type) ?? CLUSTER_API_KINDS.get(type) ?? OTHER_KINDS.get(type) ?? OPERATOR_KINDS.get(type);
}

/** With `settings`, the config's templates are among them. */
export function factsOf({ type }: KubeObject, settings?: Settings): KindFacts | undefined {
  return settings?.configuredKinds.get(type) ?? builtInFacts(type);
}

/** Whether it has an operator's template, whose row says what a change costs. */
export function hasGuardedTemplates(facts: KindFacts | undefined): boolean {
  return facts?.templates?.some(({ change }) => change) ?? false;
}

/** Whether what it gets depends on the keys that its deployed templates have, which a baseline must then show. */
export function restsOnDeployedKeys(object: KubeObject, settings: Settings): boolean {
  return settings.propagate.length > 0 && hasGuardedTemplates(factsOf(object, settings));
}

export function recreationCostOf(object: KubeObject): RecreationCost {
  return factsOf(object)?.recreation ?? { cost: 'it is missing for a moment' };
}
