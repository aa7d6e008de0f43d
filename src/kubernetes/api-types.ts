export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

/** Kinds that left the `extensions` group, and are still the same objects. */
const MOVED: Readonly<Record<string, string>> = {
  'Deployment.extensions': 'Deployment.apps',
  'DaemonSet.extensions': 'DaemonSet.apps',
  'ReplicaSet.extensions': 'ReplicaSet.apps',
  'NetworkPolicy.extensions': 'NetworkPolicy.networking.k8s.io',
};

const CLUSTER_SCOPED: Readonly<Record<string, readonly string[]>> = {
  '': ['Namespace', 'Node', 'PersistentVolume'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding'],
  'apiextensions.k8s.io': ['CustomResourceDefinition'],
  'apiregistration.k8s.io': ['APIService'],
  'admissionregistration.k8s.io': [
    'ValidatingWebhookConfiguration',
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'MutatingAdmissionPolicy',
    'MutatingAdmissionPolicyBinding',
  ],
  'storage.k8s.io': ['StorageClass', 'CSIDriver', 'CSINode', 'VolumeAttachment', 'VolumeAttributesClass'],
  'storagemigration.k8s.io': ['StorageVersionMigration'],
  'scheduling.k8s.io': ['PriorityClass'],
  'node.k8s.io': ['RuntimeClass'],
  'networking.k8s.io': ['IngressClass', 'IPAddress', 'ServiceCIDR'],
  'certificates.k8s.io': ['CertificateSigningRequest', 'ClusterTrustBundle'],
  'resource.k8s.io': ['ResourceSlice', 'DeviceClass'],
  'policy.networking.k8s.io': ['AdminNetworkPolicy', 'BaselineAdminNetworkPolicy', 'ClusterNetworkPolicy'],
  'cilium.io': [
    'CiliumClusterwideNetworkPolicy',
    'CiliumEgressGatewayPolicy',
    'CiliumLoadBalancerIPPool',
    'CiliumL2AnnouncementPolicy',
  ],
  'projectcalico.org': ['GlobalNetworkPolicy', 'StagedGlobalNetworkPolicy'],
  'crd.projectcalico.org': ['GlobalNetworkPolicy', 'StagedGlobalNetworkPolicy'],
  'crd.antrea.io': ['ClusterNetworkPolicy', 'ClusterGroup', 'Egress'],
  'apps.kruise.io': ['SidecarSet'],
  'argoproj.io': ['ClusterWorkflowTemplate'],
  'monitoring.googleapis.com': ['ClusterPodMonitoring'],
  'ipam.cluster.x-k8s.io': ['GlobalInClusterIPPool'],
};

export function typeFor(group: string, kind: string): string {
  const type = group === '' ? kind : `${kind}.${group}`;
  return Object.hasOwn(MOVED, type) ? (MOVED[type] as string) : type;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function typeOf(apiVersion: string, kind: string): string {
  return typeFor(groupOf(apiVersion), kind);
}

export function splitType(type: string): { group: string; kind: string } {
  const [kind = '', ...group] = type.split('.');
  return { kind, group: group.join('.') };
}

const clusterScoped = new Set(
  Object.entries(CLUSTER_SCOPED).flatMap(([group, kinds]) => kinds.map((kind) => typeFor(group, kind))),
);

export function isClusterScoped(type: string): boolean {
  return clusterScoped.has(type);
}
