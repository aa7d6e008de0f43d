import { groupBy, sortBy, unique } from '../collections.ts';
import { splitType } from '../kubernetes/api-types.ts';
import type { Mapping } from '../manifests/value.ts';

/** Kinds that an API server of Calico's serves, and the custom resources in which it stores them. */
export const STORED_AS: ReadonlyMap<string, string> = new Map(
  ['NetworkPolicy', 'GlobalNetworkPolicy'].map((kind) => [
    `${kind}.projectcalico.org`,
    `${kind}.crd.projectcalico.org`,
  ]),
);

/** As Kubernetes' code generators name a resource. A role is written without a cluster to ask. */
function pluralOf(kind: string): string {
  return (
    kind
      .toLowerCase()
      .replace(/([^aeiou])y$/, '$1ie')
      .replace(/(s|x|ch|sh)$/, '$1e') + 's'
  );
}

/** RBAC rules that allow listing these kinds, or these verbs, and nothing else. */
export function listRules(types: readonly string[], verbs = ['list']): Mapping[] {
  const stored = types.flatMap((type) => STORED_AS.get(type) ?? []);
  const byGroup = groupBy(unique([...types, ...stored]).map(splitType), ({ group }) => group);
  return sortBy(byGroup, ([group]) => group).map(([group, kinds]) => ({
    apiGroups: [group],
    resources: kinds.map(({ kind }) => pluralOf(kind)).sort(),
    verbs,
  }));
}
