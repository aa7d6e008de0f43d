export type Effect =
  | 'in place'
  | 'restarts pods'
  | 'only new pods'
  | 'only new Jobs'
  | 'immutable'
  | 'only new machines'
  | 'replaces machines';

/** Where the labels and annotations at one level of a kind end up. */
export interface Flow {
  /** Of the level's `metadata`. */
  path: string;
  /** The objects that get them, in order. */
  to: readonly string[];
  /** Where annotations go, if not the same way. */
  annotationsTo?: readonly string[];
  /** What a change to them does. */
  effect: Effect;
}

const top: Flow = { path: 'metadata', to: [], effect: 'in place' };
const template = (to: string[], effect: Effect, annotationsTo?: string[]): Flow => ({
  path: 'spec.template.metadata',
  to,
  effect,
  annotationsTo,
});

export const MACHINE = 'Machine';
const machines = [MACHINE, 'infrastructure machine', 'bootstrap config'];
const poolMachines = [`${MACHINE} (if the provider makes them)`];
const inPlace = (path: string, to: string[]): Flow => ({ path, to, effect: 'in place' });
const topology = (controlPlane: string, workers: string, tails: string[]): Flow[] => [
  inPlace(controlPlane, ['control plane', ...machines]),
  ...tails.flatMap((tail) => [
    inPlace(`${workers}.machineDeployments[].${tail}`, ['MachineDeployment', 'MachineSet', ...machines]),
    inPlace(`${workers}.machinePools[].${tail}`, ['MachinePool', ...poolMachines]),
  ]),
];

/** Cluster API's rows hold from its version 1.4, which made these changes in place. */
export const FLOWS: Readonly<Record<string, readonly Flow[]>> = {
  'Deployment.apps': [
    { ...top, annotationsTo: ['ReplicaSet'] },
    template(['ReplicaSet', 'Pod'], 'restarts pods', ["ReplicaSet's template", 'Pod']),
  ],
  'Rollout.argoproj.io': [top, template(['ReplicaSet', 'Pod'], 'restarts pods', ["ReplicaSet's template", 'Pod'])],
  'StatefulSet.apps': [
    top,
    template(['Pod'], 'restarts pods'),
    { path: 'spec.volumeClaimTemplates[].metadata', to: ['PersistentVolumeClaim'], effect: 'immutable' },
  ],
  'DaemonSet.apps': [top, template(['Pod'], 'restarts pods')],
  'ReplicaSet.apps': [top, template(['Pod'], 'only new pods')],
  ReplicationController: [top, template(['Pod'], 'only new pods')],
  'Job.batch': [top, template(['Pod'], 'immutable')],
  'CronJob.batch': [
    top,
    { path: 'spec.jobTemplate.metadata', to: ['Job'], effect: 'only new Jobs' },
    { path: 'spec.jobTemplate.spec.template.metadata', to: ["Job's template", 'Pod'], effect: 'only new Jobs' },
  ],
  'MachineDeployment.cluster.x-k8s.io': [
    { ...top, annotationsTo: ['MachineSet'] },
    template(['MachineSet', ...machines], 'in place', ["MachineSet's template", ...machines]),
  ],
  'MachineSet.cluster.x-k8s.io': [top, template(machines, 'in place')],
  'MachinePool.cluster.x-k8s.io': [top, template(poolMachines, 'in place')],
  'KubeadmControlPlane.controlplane.cluster.x-k8s.io': [top, inPlace('spec.machineTemplate.metadata', machines)],
  'Cluster.cluster.x-k8s.io': [
    top,
    ...topology('spec.topology.controlPlane.metadata', 'spec.topology.workers', ['metadata']),
  ],
  'ClusterClass.cluster.x-k8s.io': [
    top,
    ...topology('spec.controlPlane.metadata', 'spec.workers', ['metadata', 'template.metadata']),
  ],
};

/** Providers' templates, by the pattern of their type. Under a ClusterClass a change makes a new copy, and so new machines. */
export const TEMPLATE_FLOWS: readonly [type: RegExp, makes: string][] = [
  [/MachineTemplate\.infrastructure\.cluster\.x-k8s\.io$/, 'infrastructure machine'],
  [/Template\.bootstrap\.cluster\.x-k8s\.io$/, 'bootstrap config'],
];

/** Annotations that a Deployment or MachineDeployment does not pass on. */
export const OWN_ANNOTATIONS =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|deployment\.kubernetes\.io\/|machinedeployment\.clusters\.x-k8s\.io\/|cluster\.x-k8s\.io\/conversion-data)/;
