// What owner references say: which workload a pod is of, and which custom resource an object was made for.
import { memoize } from '../collections.ts';
import { groupOf, typeOf } from './api-types.ts';
import { fieldsOf, objectId, type KubeObject } from './objects.ts';
import { WORKLOAD_KINDS } from './workloads/kinds.ts';

export interface Parent {
  apiVersion: string;
  kind: string;
  name: string;
  type: string;
  id: string;
  isController: boolean;
}

/** The label with which each kind ends the names of its ReplicaSets. */
const HASH_KEYS = [
  { key: 'pod-template-hash', apiVersion: 'apps/v1', kind: 'Deployment' },
  { key: 'rollouts-pod-template-hash', apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' },
];

function parent(apiVersion: string, kind: string, name: string, namespace: string, isController: boolean): Parent {
  const type = typeOf(apiVersion, kind);
  return { apiVersion, kind, name, type, id: objectId(type, namespace, name), isController };
}

function parentsOf(object: KubeObject): Parent[] {
  return fieldsOf(object)
    .each('metadata.ownerReferences[]')
    .map((each) => {
      const text = (key: string): string => each.key(key).string() ?? '';
      const isController = each.key('controller').boolean() ?? false;
      return parent(text('apiVersion'), text('kind'), text('name'), object.namespace, isController);
    });
}

/** For a pod whose ReplicaSet was not read, or was made after the list. */
function beyondReplicaSet({ type, name }: Parent, { labels, namespace }: KubeObject): Parent | undefined {
  const row = HASH_KEYS.find(({ key }) => labels.has(key) && name.endsWith(`-${labels.get(key)}`));
  if (type !== 'ReplicaSet.apps' || !row) return undefined;
  return parent(row.apiVersion, row.kind, name.slice(0, name.lastIndexOf('-')), namespace, true);
}

export function isOperatorResource({ apiVersion, type }: Parent): boolean {
  return groupOf(apiVersion).includes('.') && !WORKLOAD_KINDS.has(type);
}

/** The last workload in a pod's chain of controllers that was read, and the controller of that one. */
export function topOf(
  pod: KubeObject,
  get: (id: string) => KubeObject | undefined,
): { top: KubeObject; above?: Parent } {
  // The API server lets owner references form a ring.
  const seen = new Set<KubeObject>();
  for (let top = pod; ;) {
    seen.add(top);
    const named = parentsOf(top).find(({ isController }) => isController);
    const above = named && !get(named.id) ? (beyondReplicaSet(named, top) ?? named) : named;
    const next = above && WORKLOAD_KINDS.has(above.type) ? get(above.id) : undefined;
    if (!next || seen.has(next)) return { top, above };
    top = next;
  }
}

/** The custom resources that an operator made it for, its controller first. */
export const makersOf = memoize((object: KubeObject): readonly Parent[] =>
  parentsOf(object)
    .filter(isOperatorResource)
    .sort((a, b) => Number(b.isController) - Number(a.isController)),
);

/** The domain of its API group. Kubernetes' own domains are shared by many projects. */
export function operatorOf({ apiVersion }: Pick<Parent, 'apiVersion'>): string {
  return /[^.]+\.((x-)?k8s\.io|[^.]+)$/.exec(groupOf(apiVersion))?.[0] ?? '';
}

/**
 * Whether one custom resource is behind both. Those are not read, so two kinds of one operator are taken for links of
 * one chain, as Strimzi's Kafka and StrimziPodSet are.
 */
export function areKin(one: KubeObject, other: KubeObject): boolean {
  return makersOf(one).some((a) =>
    makersOf(other).some((b) => (a.type === b.type ? a.id === b.id : operatorOf(a) === operatorOf(b))),
  );
}
