// What a scan lists, and how little of each object it keeps.
import { unique } from '../collections.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { isLivePod } from '../kubernetes/workloads/workload.ts';
import {
  child,
  isMapping,
  itemsAt,
  parsePath,
  valueAt,
  withValue,
  type Mapping,
  type Value,
} from '../manifests/value.ts';
import type { Settings } from '../rules/context.ts';

const JUDGED_ROLES: readonly SelectorLocation['role'][] = ['service', 'budget', 'subject', 'peer'];

/** They show which Services the API server calls. CRDs do too, but are far too large to list for that. */
export const CALLER_TYPES: readonly string[] = [
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'APIService.apiregistration.k8s.io',
];

export function isJudged({ role, target, type }: SelectorLocation): boolean {
  return JUDGED_ROLES.includes(role) && target !== 'services' && type !== 'Secret';
}

/** The Services, budgets and policies. */
export function judgedTypes({ locations }: Settings): string[] {
  return unique(locations.filter(isJudged).map(({ type }) => type));
}

/** Pods come first, since their list takes longest. */
export function scannedTypes(settings: Settings): string[] {
  return unique(['Pod', ...WORKLOAD_KINDS.keys(), ...judgedTypes(settings), ...CALLER_TYPES]);
}

const KEPT_ANNOTATIONS =
  /^(syncguard\.dev\/|meta\.helm\.sh\/|argocd\.argoproj\.io\/tracking-id$|service\.beta\.openshift\.io\/serving-cert)/;

function pick(value: Value | undefined, ...keys: string[]): Mapping {
  const picked: Mapping = {};
  for (const key of keys) if (child(value, key) !== undefined) picked[key] = child(value, key);
  return picked;
}

function slimMetadata({ metadata }: Mapping): Mapping {
  const annotations = child(metadata, 'annotations');
  const kept = Object.keys(isMapping(annotations) ? annotations : {}).filter((key) => KEPT_ANNOTATIONS.test(key));
  return {
    ...pick(metadata, 'name', 'namespace', 'labels', 'ownerReferences'),
    ...(kept.length > 0 && { annotations: pick(annotations, ...kept) }),
    managedFields: itemsAt(metadata, ['managedFields']).map((each) => pick(each, 'manager')),
  };
}

function slimPodSpec(spec: Value | undefined): Mapping {
  // Of init containers, only one that keeps running has ports for a Service.
  const sidecars = itemsAt(spec, ['initContainers']).filter((each) => child(each, 'restartPolicy') === 'Always');
  return {
    ...pick(spec, 'restartPolicy', 'serviceAccountName'),
    containers: itemsAt(spec, ['containers']).map((each) => pick(each, 'image', 'command', 'args', 'ports')),
    initContainers: sidecars.map((each) => pick(each, 'ports', 'restartPolicy')),
    volumes: itemsAt(spec, ['volumes']).filter((each) => child(each, 'secret') !== undefined),
  };
}

function slimPod(pod: Mapping): Mapping {
  const ready = itemsAt(pod, ['status', 'conditions']).filter((each) => child(each, 'type') === 'Ready');
  return {
    spec: slimPodSpec(pod.spec),
    status: { ...pick(pod.status, 'phase'), conditions: ready.map((each) => pick(each, 'type', 'status')) },
  };
}

function slimWorkload(type: string, item: Mapping): Mapping {
  const { template = '', selector, serviceName, workloadRef } = WORKLOAD_KINDS.get(type) ?? {};
  const pods = valueAt(item, parsePath(template));
  const slim = isMapping(pods)
    ? withValue({}, parsePath(template), { metadata: pick(pods.metadata, 'labels'), spec: slimPodSpec(pods.spec) })
    : {};
  return [selector?.path, serviceName, workloadRef]
    .flatMap((path) => (path === undefined ? [] : [parsePath(path)]))
    .reduce((all, path) => withValue(all, path, valueAt(item, path)), slim) as Mapping;
}

export function slim(type: string, item: Mapping): Mapping {
  const rest =
    type === 'Pod' ? slimPod(item) : WORKLOAD_KINDS.has(type) ? slimWorkload(type, item) : { ...item, status: null };
  return { ...rest, metadata: slimMetadata(item) };
}

/** False for a pod that has ended or is on its way out, and for a Deployment's history. */
export function isPresent(type: string, item: Mapping): boolean {
  if (type === 'Pod') return isLivePod(item);
  const isIdle = !valueAt(item, ['spec', 'replicas']) && !valueAt(item, ['status', 'replicas']);
  return !(type === 'ReplicaSet.apps' && isIdle && itemsAt(item.metadata, ['ownerReferences']).length > 0);
}
