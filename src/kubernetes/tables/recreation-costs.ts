import { valueAt, type Mapping } from '../../manifests/value.ts';

export interface RecreationCost {
  cost: string;
  /** What to do in place of forcing it. */
  instead?: string;
  /** What is lost for good, if anything is. */
  data?: (deployed: Mapping) => string | undefined;
}

const pods: RecreationCost = { cost: 'all its pods stop before new ones start' };
const machines: RecreationCost = { cost: 'all its machines are deleted and made again' };
const loses = (what: string): RecreationCost => ({ cost: 'what uses it fails meanwhile', data: () => what });

export const RECREATION_COSTS: Readonly<Record<string, RecreationCost>> = {
  'Deployment.apps': pods,
  'DaemonSet.apps': pods,
  'ReplicaSet.apps': pods,
  'Rollout.argoproj.io': pods,
  Pod: pods,
  'StatefulSet.apps': {
    cost: 'all its pods stop at once. Its claims stay, and do not take on a changed claim template',
    data: (body) =>
      valueAt(body, ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted']) === 'Delete'
        ? 'its claims, by its retention policy'
        : undefined,
  },
  'Job.batch': { cost: 'it runs again', instead: 'make the Job a hook or give it a new name for each change' },
  Service: { cost: 'it gets a new address, and any load balancer is replaced' },
  PersistentVolumeClaim: loses('the data on its volume'),
  PersistentVolume: loses('its binding, and by its reclaim policy its data'),
  Namespace: loses('everything in it'),
  'CustomResourceDefinition.apiextensions.k8s.io': loses('every object of its kind'),
  'Cluster.cluster.x-k8s.io': loses('the whole cluster'),
  'KubeadmControlPlane.controlplane.cluster.x-k8s.io': loses("the cluster's etcd"),
  'MachineDeployment.cluster.x-k8s.io': machines,
  'MachineSet.cluster.x-k8s.io': machines,
  'MachinePool.cluster.x-k8s.io': machines,
};

export const ORDINARY_COST: RecreationCost = { cost: 'it is missing for a moment' };
