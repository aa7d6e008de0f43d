export interface WorkloadKind {
  /** Path of the pod template. Empty for a Pod. */
  template: string;
  /** `server` pods run for good and may be given a label; the others only count as sources of pods. */
  role: 'server' | 'other-server' | 'job' | 'pod';
  /** The API server rejects a change to the template. */
  frozen?: true;
  /** Labels that the controller adds to pods. `$name` is the object's name, `*` a value that is not known. */
  runtimeLabels?: Readonly<Record<string, string>>;
}

const jobLabels = (name: string): Record<string, string> => ({
  'job-name': name,
  'batch.kubernetes.io/job-name': name,
  'controller-uid': '*',
  'batch.kubernetes.io/controller-uid': '*',
});
const template = 'spec.template';

export const WORKLOAD_KINDS: ReadonlyMap<string, WorkloadKind> = new Map<string, WorkloadKind>([
  ['Deployment.apps', { template, role: 'server', runtimeLabels: { 'pod-template-hash': '*' } }],
  [
    'StatefulSet.apps',
    {
      template,
      role: 'server',
      runtimeLabels: {
        'controller-revision-hash': '*',
        'statefulset.kubernetes.io/pod-name': '*',
        'apps.kubernetes.io/pod-index': '*',
      },
    },
  ],
  [
    'DaemonSet.apps',
    { template, role: 'server', runtimeLabels: { 'controller-revision-hash': '*', 'pod-template-generation': '*' } },
  ],
  ['ReplicaSet.apps', { template, role: 'server' }],
  ['Rollout.argoproj.io', { template, role: 'server', runtimeLabels: { 'rollouts-pod-template-hash': '*' } }],
  ['ReplicationController', { template, role: 'other-server' }],
  ['DeploymentConfig.apps.openshift.io', { template, role: 'other-server' }],
  ['CloneSet.apps.kruise.io', { template, role: 'other-server' }],
  ['StatefulSet.apps.kruise.io', { template, role: 'other-server' }],
  ['DaemonSet.apps.kruise.io', { template, role: 'other-server' }],
  ['Job.batch', { template, role: 'job', frozen: true, runtimeLabels: jobLabels('$name') }],
  ['CronJob.batch', { template: 'spec.jobTemplate.spec.template', role: 'job', runtimeLabels: jobLabels('*') }],
  ['ScaledJob.keda.sh', { template: 'spec.jobTargetRef.template', role: 'job', runtimeLabels: jobLabels('*') }],
  ['Pod', { template: '', role: 'pod', frozen: true }],
]);

/** Containers that stand beside the program and say nothing about which program it is. */
export const SIDECAR_IMAGES =
  /(^|\/)(kube-rbac-proxy|proxyv2|oauth2?-proxy|cloud-?sql-proxy|gce-proxy|linkerd\/proxy|fluent-?bit)$/;
