import { isClusterScoped } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Settings } from '../rules/context.ts';
import { classOf, REFERENCE_GRANT, selectsNamespaces } from './classes.ts';
import {
  KUBEADM_CONTROL_PLANE,
  METAL3_POOL,
  NETWORK_FIELDS,
  NETWORK_REFERENCES,
  NETWORK_TRAITS,
} from './network-fields.ts';
import {
  CLUSTER,
  CLUSTER_CLASS,
  HEALTH_CHECK,
  MACHINE,
  MACHINE_GROUPS,
  referencesFrom,
  RESOURCE_SET,
} from './references.ts';

const MAKERS = [CLUSTER, KUBEADM_CONTROL_PLANE, ...MACHINE_GROUPS];
const AROUND_A_CLUSTER = [...MAKERS, MACHINE, HEALTH_CHECK, RESOURCE_SET, METAL3_POOL];
const WITH_NETWORKS = [
  ...NETWORK_FIELDS.map(({ type }) => type),
  ...Object.keys(NETWORK_REFERENCES),
  ...Object.keys(NETWORK_TRAITS),
].flatMap((type) => (/^\w+Machine\./.test(type) ? [type, type.replace('.', 'Template.')] : [type]));

/** Every kind that the function below may ask for. */
export const CLUSTER_API_TYPES = [...AROUND_A_CLUSTER, ...WITH_NETWORKS, REFERENCE_GRANT, 'Namespace'];

/** The lists that the Cluster API rules need. An empty namespace means all of them. */
export function clusterApiListings(
  input: readonly KubeObject[],
  { clusterClasses, severities }: Settings,
): { type: string; namespace: string }[] {
  const inNamespace = (namespace: string, types: readonly string[]): { type: string; namespace: string }[] =>
    types.map((type) => ({ type, namespace: isClusterScoped(type) ? '' : namespace }));
  const hasPolicy = clusterClasses !== undefined && severities['cluster-class-denied'] !== 'off';
  const labels = selectsNamespaces(clusterClasses) ? ['Namespace'] : [];
  return input
    .filter(({ type }) => type.endsWith('cluster.x-k8s.io') || CLUSTER_API_TYPES.includes(type))
    .flatMap((object) => {
      const { type, namespace } = object;
      const classNamespace = (type === CLUSTER && classOf(object)?.namespace) || namespace;
      const related = [type, ...referencesFrom(object).map((reference) => reference.type)].filter((each) =>
        WITH_NETWORKS.includes(each),
      );
      return [
        ...inNamespace(namespace, [...(MAKERS.includes(type) ? AROUND_A_CLUSTER : []), ...related]),
        ...(hasPolicy && classNamespace !== namespace ? inNamespace(classNamespace, [REFERENCE_GRANT, ...labels]) : []),
        // The class's owner is told whom a change cuts off, wherever they are.
        ...(hasPolicy && (type === CLUSTER_CLASS || type === REFERENCE_GRANT)
          ? inNamespace('', [CLUSTER, REFERENCE_GRANT, ...labels])
          : []),
      ];
    });
}
