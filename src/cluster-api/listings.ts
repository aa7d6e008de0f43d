import { unique } from '../collections.ts';
import { isClusterScoped } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import type { Settings } from '../rules/context.ts';
import { classOf, REFERENCE_GRANT, selectsNamespaces } from './classes.ts';
import { NETWORK_FIELDS, NETWORK_TRAITS, OKE } from './network-fields.ts';
import { LATER_REFERENCES, laterReferences, NETWORK_REFERENCES, referencesFrom } from './references.ts';
import {
  CLUSTER,
  CLUSTER_CLASS,
  HEALTH_CHECK,
  KUBEADM_CONTROL_PLANE,
  MACHINE,
  MACHINE_GROUPS,
  METAL3_POOL,
  RESOURCE_SET,
  templateType,
} from './types.ts';
import { CONTROL_PLANE_RANGES } from './virtual-ranges.ts';

const MAKERS = [CLUSTER, KUBEADM_CONTROL_PLANE, ...MACHINE_GROUPS];
const AROUND_A_CLUSTER = [...MAKERS, MACHINE, HEALTH_CHECK, RESOURCE_SET, METAL3_POOL];
const withMachineTemplates = (types: readonly string[]): string[] =>
  unique(types).flatMap((type) => (/^\w+Machine\./.test(type) ? [type, templateType(type)] : [type]));

const WITH_NETWORKS = withMachineTemplates([
  ...NETWORK_FIELDS.filter(({ isLater }) => !isLater).map(({ type }) => type),
  ...Object.keys(NETWORK_REFERENCES),
  ...Object.keys(NETWORK_TRAITS).filter((type) => type !== OKE),
]);
/** A role that was written for release 0.1 may not list these. It must keep working, so they are optional. */
const LATER = withMachineTemplates([
  ...NETWORK_FIELDS.map(({ type }) => type),
  ...Object.keys({ ...LATER_REFERENCES, ...CONTROL_PLANE_RANGES, ...NETWORK_TRAITS }),
]).filter((type) => !WITH_NETWORKS.includes(type));
const TEMPLATES = [...WITH_NETWORKS, ...LATER]
  .filter((type) => /^\w+(Cluster|ControlPlane|Machine|MachinePool)\./.test(type))
  .map(templateType);
/** What the objects that a class makes may take addresses from. */
const POOLS = [...WITH_NETWORKS, ...LATER].filter((type) => /^\w*(IPPool|DataTemplate|VPC)\./.test(type));

/** Every kind that the functions below may ask for. */
export const CLUSTER_API_TYPES = unique([
  ...[AROUND_A_CLUSTER, WITH_NETWORKS, LATER, TEMPLATES].flat(),
  CLUSTER_CLASS,
  REFERENCE_GRANT,
  'Namespace',
]);

interface Wanted {
  type: string;
  namespace: string;
  /** The run goes on if the server refuses it. */
  isOptional?: boolean;
}

function inNamespace(namespace: string, types: readonly string[]): Wanted[] {
  return types.map((type) => ({ type, namespace: isClusterScoped(type) ? '' : namespace }));
}

function ifAllowed(namespace: string, types: readonly string[]): Wanted[] {
  return hasPlaceholder(namespace) ? [] : inNamespace(namespace, types).map((each) => ({ ...each, isOptional: true }));
}

/** The classes of the input's Clusters, and the Clusters of its classes and templates. */
export function classListings(input: readonly KubeObject[]): Wanted[] {
  const own = input.filter(({ type }) => type.endsWith('cluster.x-k8s.io'));
  const hasOwnUsers = own.some((each) => MAKERS.includes(each.type) && !(each.type === CLUSTER && classOf(each)));
  return own.flatMap((object) => {
    const { type, namespace } = object;
    const reference = type === CLUSTER ? classOf(object) : undefined;
    if (reference)
      return [...ifAllowed(reference.namespace, [CLUSTER_CLASS, ...TEMPLATES]), ...ifAllowed(namespace, POOLS)];
    const isOfClass = type === CLUSTER_CLASS || (TEMPLATES.includes(type) && !hasOwnUsers);
    return isOfClass
      ? [...ifAllowed(namespace, [CLUSTER, CLUSTER_CLASS, ...TEMPLATES]), ...ifAllowed('', [CLUSTER])]
      : [];
  });
}

/** The lists that the Cluster API rules need. An empty namespace means all of them. */
export function clusterApiListings(input: readonly KubeObject[], { clusterClasses, severities }: Settings): Wanted[] {
  const hasPolicy = clusterClasses !== undefined && severities['cluster-class-denied'] !== 'off';
  const labels = selectsNamespaces(clusterClasses) ? ['Namespace'] : [];
  return input
    .filter(({ type }) => type.endsWith('cluster.x-k8s.io') || CLUSTER_API_TYPES.includes(type))
    .flatMap((object) => {
      const { type, namespace } = object;
      const classNamespace = (type === CLUSTER && classOf(object)?.namespace) || namespace;
      const related = [object, ...referencesFrom(object), ...laterReferences(object)].map((each) => each.type);
      return [
        ...inNamespace(namespace, [
          ...(MAKERS.includes(type) ? AROUND_A_CLUSTER : []),
          ...related.filter((each) => WITH_NETWORKS.includes(each)),
        ]),
        ...ifAllowed(
          namespace,
          related.filter((each) => LATER.includes(each)),
        ),
        ...(hasPolicy && classNamespace !== namespace ? inNamespace(classNamespace, [REFERENCE_GRANT, ...labels]) : []),
        // The class's owner is told whom a change cuts off, wherever they are.
        ...(hasPolicy && (type === CLUSTER_CLASS || type === REFERENCE_GRANT)
          ? inNamespace('', [CLUSTER, REFERENCE_GRANT, ...labels])
          : []),
      ];
    });
}
