import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Path } from '../manifests/value.ts';
import type { ClassPolicy } from './policy-schema.ts';

export const REFERENCE_GRANT = 'ReferenceGrant.gateway.networking.k8s.io';

export interface ClassReference {
  name: string;
  /** The Cluster's own, if it names none. */
  namespace: string;
  path: Path;
}

export function isV1beta2({ apiVersion }: KubeObject): boolean {
  return !/\/v1(alpha\d|beta1)$/.test(apiVersion);
}

/** Read from the fields of the Cluster's own API version, or else from the other's. */
export function classOf(cluster: KubeObject): ClassReference | undefined {
  const topology = fieldsOf(cluster).at('spec.topology');
  const spellings = [
    [topology.key('class'), topology.key('classNamespace')],
    [topology.at('classRef.name'), topology.at('classRef.namespace')],
  ] as const;
  const [name, namespace] =
    (isV1beta2(cluster) ? spellings.toReversed() : spellings).find(([each]) => each.string()) ?? [];
  if (!name || !namespace) return undefined;
  const { path } = namespace.present ? namespace : name;
  return { name: name.string() ?? '', namespace: namespace.string() || cluster.namespace, path };
}

/** One and the same grant must name both the Cluster's namespace and the class. */
export function grants(grant: KubeObject, cluster: KubeObject, { name, namespace }: ClassReference): boolean {
  const entries = (list: string, kind: string, key: string): (string | undefined)[] =>
    fieldsOf(grant)
      .each(`spec.${list}[]`)
      .filter((entry) => entry.key('group').string() === 'cluster.x-k8s.io' && entry.key('kind').string() === kind)
      .map((entry) => entry.key(key).string());
  return (
    grant.namespace === namespace &&
    entries('from', 'Cluster', 'namespace').includes(cluster.namespace) &&
    entries('to', 'ClusterClass', 'name').some((each) => each === undefined || each === name)
  );
}

export function selectsNamespaces(policies: readonly ClassPolicy[] = []): boolean {
  return policies.some(({ allowedNamespaces }) => allowedNamespaces !== 'all' && allowedNamespaces.selector);
}
