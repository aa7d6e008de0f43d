import { CLUSTER_API_KINDS } from '../cluster-api/kinds.ts';
import { OTHER_KINDS, type KindFacts, type RecreationCost } from '../kubernetes/kind-facts.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';

export function factsOf({ type }: KubeObject): KindFacts | undefined {
  return WORKLOAD_KINDS.get(type) ?? CLUSTER_API_KINDS.get(type) ?? OTHER_KINDS.get(type);
}

export function recreationCostOf(object: KubeObject): RecreationCost {
  return factsOf(object)?.recreation ?? { cost: 'it is missing for a moment' };
}
