import { words } from '../collections.ts';

/** Labels that project generators put on every operator, as `key=value`. */
export const SCAFFOLD_LABELS: readonly string[] = ['control-plane=controller-manager', 'controller-tools.k8s.io=1.0'];

/** Keys whose value changes with each release. */
export const RELEASE_KEYS: readonly string[] = words(
  'app.kubernetes.io/version helm.sh/chart chart version app-version appVersion tags.datadoghq.com/version',
);

/** Globs of keys that steer a controller or track ownership. They never travel to a template. */
export const STAYING_KEYS: readonly string[] = [
  'syncguard.dev/*',
  'argoproj.io/*',
  '*.argoproj.io/*',
  'fluxcd.io/*',
  '*.fluxcd.io/*',
  'helm.sh/hook*',
  'helm.sh/resource-policy',
  '*.helm.sh/*',
  'kapp.k14s.io/*',
  'kapp.k14s.io',
  'app.kubernetes.io/instance',
  'app.kubernetes.io/managed-by',
  'applyset.kubernetes.io/*',
  'kubectl.kubernetes.io/last-applied-configuration',
  'kubectl.kubernetes.io/restartedAt',
  'kubernetes.io/change-cause',
  'deployment.kubernetes.io/*',
  'deprecated.daemonset.template.generation',
  'config.kubernetes.io/*',
  '*.config.kubernetes.io/*',
  'config.k8s.io/*',
  '*.config.k8s.io/*',
  'pod-template-hash',
  'rollouts-pod-template-hash',
  'controller-revision-hash',
  'pod-template-generation',
  'controller-uid',
  'job-name',
  'batch.kubernetes.io/*',
  'statefulset.kubernetes.io/*',
  'machine-template-hash',
  'cluster.x-k8s.io/*',
  '*.cluster.x-k8s.io/*',
  '*.clusters.x-k8s.io/*',
  'clusterctl.cluster.x-k8s.io',
];

/** Annotations that a Deployment or MachineDeployment does not pass on. */
export const OWN_ANNOTATIONS =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|deployment\.kubernetes\.io\/|machinedeployment\.clusters\.x-k8s\.io\/|cluster\.x-k8s\.io\/conversion-data)/;

/** Globs of keys that put a batch object in a queue. On its pods they would queue each of those too. */
export const QUEUE_KEYS: readonly string[] = ['kueue.x-k8s.io/*'];
