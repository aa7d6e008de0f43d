import { listOf, without } from '../../manifests/value.ts';
import { JOB_FIELDS } from '../immutability/fields/jobs.ts';
import { POD_FIELDS } from '../immutability/fields/pods.ts';
import { get } from '../immutability/fields/row.ts';
import { fromTemplate, OWN_METADATA } from '../kind-facts.ts';
import type { WorkloadKind } from './kind.ts';
import { downtimeInPlace, downtimeOnNodes, downtimeWithSurge } from './strategies.ts';

/** No scheduler has this name, so a pod that asks for it never starts. */
export const NO_SCHEDULER = 'syncguard-migration';

const template = 'spec.template';
const selector = { path: 'spec.selector', immutable: true } as const;
const podsFrom = (path: string): WorkloadKind => ({ template: path, templates: [{ path, makes: 'pods' }] });
const withTemplate: WorkloadKind = { ...podsFrom(template), restartDowntime: downtimeWithSurge };
const recreation = { cost: 'all its pods stop before new ones start' };
const flows = [OWN_METADATA, fromTemplate(['Pod'], 'restarts pods')];
const longRunning: WorkloadKind = { ...withTemplate, selector, takesIdentity: true, recreation, flows };
const counts = ['spec.replicas', 'status.updatedReplicas', 'status.readyReplicas'] as const;
const onDelete = { 'spec.updateStrategy': { type: 'OnDelete' } };
const throughReplicaSets = fromTemplate(['ReplicaSet', 'Pod'], 'restarts pods', ["ReplicaSet's template", 'Pod']);
const toNewPods = [OWN_METADATA, fromTemplate(['Pod'], 'only new pods')];

function jobLabels(name: string): Record<string, string> {
  return {
    'job-name': name,
    'batch.kubernetes.io/job-name': name,
    'controller-uid': '*',
    'batch.kubernetes.io/controller-uid': '*',
  };
}

const deployment: WorkloadKind = {
  ...longRunning,
  runtimeLabels: { 'pod-template-hash': '*' },
  isRolledOut: (count, replicas) =>
    ['updatedReplicas', 'replicas', 'availableReplicas'].every((name) => count(name) === replicas),
  flows: [{ ...OWN_METADATA, annotationsTo: ['ReplicaSet'] }, throughReplicaSets],
  migration: { children: 'ReplicaSet', idle: { 'spec.paused': true }, counts },
};

const CLAIM_POLICY = 'spec.persistentVolumeClaimRetentionPolicy.whenDeleted';

const statefulSet: WorkloadKind = {
  ...longRunning,
  runtimeLabels: {
    'controller-revision-hash': '*',
    'statefulset.kubernetes.io/pod-name': '*',
    'apps.kubernetes.io/pod-index': '*',
  },
  ordinalLabels: { 'statefulset.kubernetes.io/pod-name': '$name-', 'apps.kubernetes.io/pod-index': '' },
  serviceName: 'spec.serviceName',
  restartDowntime: downtimeInPlace,
  isRolledOut: (count, replicas) =>
    ['updatedReplicas', 'replicas', 'readyReplicas'].every((name) => count(name) === replicas),
  immutableFields: [
    { path: 'spec.serviceName' },
    { path: 'spec.podManagementPolicy', default: 'OrderedReady' },
    {
      path: 'spec.revisionHistoryLimit',
      default: 10,
      changedIn: 33,
      allows: (_, __, { isChanged }) => isChanged === true,
      unlocked: true,
      advice: 'It may change from Kubernetes 1.33 on.',
    },
    {
      path: 'spec.volumeClaimTemplates',
      view: (claims) => listOf(claims).map((claim) => without(claim, 'status', 'metadata.creationTimestamp') ?? null),
      advice:
        'To grow the volumes, resize the claims themselves. Then leave the template as it is, or delete the StatefulSet with --cascade=orphan and sync.',
    },
  ],
  recreation: {
    cost: 'all its pods stop at once. Its claims stay, and do not take on a changed claim template',
    data: (body) => (get(body, CLAIM_POLICY) === 'Delete' ? 'its claims, by its retention policy' : undefined),
  },
  locked: [CLAIM_POLICY],
  flows: [
    ...flows,
    { path: 'spec.volumeClaimTemplates[].metadata', to: ['PersistentVolumeClaim'], effect: 'immutable' },
  ],
  // The pods' names are taken, so it cannot start a second one.
  migration: { children: 'Pod', idle: onDelete, counts, ownsClaims: true },
};

const daemonSet: WorkloadKind = {
  ...longRunning,
  runtimeLabels: { 'controller-revision-hash': '*', 'pod-template-generation': '*' },
  restartDowntime: downtimeOnNodes,
  isRolledOut: (count) =>
    ['updatedNumberScheduled', 'numberAvailable'].every((name) => count(name) >= count('desiredNumberScheduled')),
  migration: {
    children: 'Pod',
    // It cannot be paused, and makes a pod for each node at once.
    idle: { ...onDelete, 'spec.template.spec.schedulerName': NO_SCHEDULER },
    makesPendingPods: true,
    counts: ['status.desiredNumberScheduled', 'status.updatedNumberScheduled', 'status.numberReady'],
    // A new DaemonSet counts its templates from 1 again.
    staleLabels: ['pod-template-generation'],
  },
};

const replicaSet: WorkloadKind = {
  ...longRunning,
  keepsRunningPods: true,
  isRolledOut: (count, replicas) =>
    count('fullyLabeledReplicas') === count('replicas') && count('availableReplicas') >= replicas,
  flows: toNewPods,
};

const rollout: WorkloadKind = {
  ...longRunning,
  runtimeLabels: { 'rollouts-pod-template-hash': '*' },
  workloadRef: 'spec.workloadRef',
  isRolledOut: (count, replicas, status) =>
    status.key('phase').string() === 'Healthy' &&
    count('updatedReplicas') === count('replicas') &&
    count('availableReplicas') >= replicas,
  flows: [OWN_METADATA, throughReplicaSets],
};

const job: WorkloadKind = {
  ...withTemplate,
  immutableTemplate: true,
  selector: { path: 'spec.selector' },
  runsToCompletion: true,
  runtimeLabels: jobLabels('$name'),
  ttl: 'spec.ttlSecondsAfterFinished',
  immutableFields: JOB_FIELDS,
  recreation: { cost: 'it runs again', instead: 'make the Job a hook or give it a new name for each change' },
  flows: [OWN_METADATA, fromTemplate(['Pod'], 'immutable')],
};

function makesJobsFrom(template: string): WorkloadKind {
  return { ...podsFrom(template), runsToCompletion: true, runtimeLabels: jobLabels('*') };
}

const cronJob: WorkloadKind = {
  ...makesJobsFrom('spec.jobTemplate.spec.template'),
  selector: { path: 'spec.jobTemplate.spec.selector' },
  templates: [
    { path: 'spec.jobTemplate', makes: 'jobs' },
    { path: 'spec.jobTemplate.spec.template', makes: 'pods' },
  ],
  flows: [
    OWN_METADATA,
    { path: 'spec.jobTemplate.metadata', to: ['Job'], effect: 'only new Jobs' },
    { path: 'spec.jobTemplate.spec.template.metadata', to: ["Job's template", 'Pod'], effect: 'only new Jobs' },
  ],
};

const withMapSelector: WorkloadKind = { ...withTemplate, selector: { path: 'spec.selector', syntax: 'map' } };
const kruise: WorkloadKind = { ...withTemplate, selector, restartDowntime: downtimeInPlace };

export const WORKLOAD_KINDS: ReadonlyMap<string, WorkloadKind> = new Map<string, WorkloadKind>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['Rollout.argoproj.io', rollout],
  ['ReplicationController', { ...withMapSelector, keepsRunningPods: true, flows: toNewPods }],
  ['DeploymentConfig.apps.openshift.io', withMapSelector],
  ['CloneSet.apps.kruise.io', kruise],
  ['StatefulSet.apps.kruise.io', { ...kruise, serviceName: 'spec.serviceName' }],
  ['DaemonSet.apps.kruise.io', { ...kruise, restartDowntime: downtimeOnNodes }],
  ['Job.batch', job],
  ['CronJob.batch', cronJob],
  ['ScaledJob.keda.sh', makesJobsFrom('spec.jobTargetRef.template')],
  ['Pod', { template: '', immutableTemplate: true, immutableFields: POD_FIELDS, recreation }],
]);
