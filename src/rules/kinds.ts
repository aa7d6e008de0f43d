import { CLUSTER_API_KINDS } from '../cluster-api/kinds.ts';
import { OTHER_KINDS, type KindFacts } from '../kubernetes/kind-facts.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';

export function factsOf({ type }: KubeObject): KindFacts | undefined {
  return WORKLOAD_KINDS.get(type) ?? CLUSTER_API_KINDS.get(type) ?? OTHER_KINDS.get(type);
}
