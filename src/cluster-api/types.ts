// The names of Cluster API's kinds, as `Kind.group`.
const core = (kind: string): string => `${kind}.cluster.x-k8s.io`;
export const infrastructure = (kind: string): string => `${kind}.infrastructure.cluster.x-k8s.io`;
export const controlPlane = (kind: string): string => `${kind}.controlplane.cluster.x-k8s.io`;

export const CLUSTER = core('Cluster');
export const CLUSTER_CLASS = core('ClusterClass');
export const MACHINE = core('Machine');
export const MACHINE_DEPLOYMENT = core('MachineDeployment');
export const MACHINE_SET = core('MachineSet');
export const MACHINE_POOL = core('MachinePool');
export const MACHINE_GROUPS = [MACHINE_DEPLOYMENT, MACHINE_SET, MACHINE_POOL];
export const HEALTH_CHECK = core('MachineHealthCheck');
export const RESOURCE_SET = 'ClusterResourceSet.addons.cluster.x-k8s.io';

export const KUBEADM_CONTROL_PLANE = controlPlane('KubeadmControlPlane');
export const RKE2_CONTROL_PLANE = controlPlane('RKE2ControlPlane');
export const K0S_CONTROL_PLANE = controlPlane('K0sControlPlane');
export const TALOS_CONTROL_PLANE = controlPlane('TalosControlPlane');

export const METAL3_POOL = 'IPPool.ipam.metal3.io';
export const LINODE_VPC = infrastructure('LinodeVPC');

export const templateType = (type: string): string => type.replace('.', 'Template.');

/** What a template makes. Any other type stays as it is. */
export const madeType = (type: string): string => type.replace(/^(\w+)Template\./, '$1.');

/** As `madeType`, but only for a provider's machine template. */
export const asMachineType = (type: string): string => type.replace(/^(\w+Machine)Template\./, '$1.');
