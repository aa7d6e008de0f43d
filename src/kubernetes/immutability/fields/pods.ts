import { child, isMapping, listOf, without, type Mapping, type Value } from '../../../manifests/value.ts';
import { defaultPullPolicy } from '../normalize.ts';
import { withAccountOf, withoutScheduling } from './pod-spec.ts';
import { get, type ImmutableField, type Maybe } from './row.ts';

const OWN_ROWS = ['activeDeadlineSeconds', 'tolerations', 'schedulingGates', 'terminationGracePeriodSeconds'];

const mapOf = (value: Maybe): Mapping => (isMapping(value) ? value : {});
/** Admission adds the account's token to every pod, under a random name. */
const withoutToken = (list: Maybe): Value[] =>
  listOf(list).filter((each) => !/^kube-api-access-\w{5}$/.test(child(each, 'name') as string));

/** With the defaults that a pod gets and a template does not, and without the image. */
function fixedInContainer({ image, ...container }: Mapping, old: Mapping, isOnHost: boolean): Mapping {
  const resources = mapOf(container.resources);
  // A new image keeps the policy that the first one was given.
  const policy = image === old.image ? defaultPullPolicy(image) : old.imagePullPolicy || defaultPullPolicy(old.image);
  return {
    ...container,
    imagePullPolicy: container.imagePullPolicy || policy,
    resources: { ...resources, requests: { ...mapOf(resources.limits), ...mapOf(resources.requests) } },
    ports: listOf(container.ports)
      .map(mapOf)
      .map((port) => (isOnHost ? { ...port, hostPort: port.hostPort || port.containerPort } : port)),
    volumeMounts: withoutToken(container.volumeMounts),
  };
}

function fixedInPod(value: Maybe, _: Mapping, { spec: old }: Mapping): Maybe {
  const isGated = listOf(child(old, 'schedulingGates')).length > 0;
  const whole = withAccountOf(isGated ? withoutScheduling(value) : value, old);
  const spec = without(whole, ...OWN_ROWS, 'ephemeralContainers');
  if (!isMapping(spec)) return spec;
  const containers = (list: string): Value[] =>
    listOf(spec[list]).map((each) => {
      const before = listOf(child(old, list)).find((other) => child(other, 'name') === child(each, 'name'));
      return fixedInContainer(mapOf(each), mapOf(before ?? each), spec.hostNetwork === true);
    });
  return {
    ...spec,
    containers: containers('containers'),
    initContainers: containers('initContainers'),
    volumes: withoutToken(spec.volumes),
    enableServiceLinks: spec.enableServiceLinks === false ? false : undefined,
    serviceAccountName: spec.serviceAccountName === 'default' ? undefined : spec.serviceAccountName,
    serviceAccount: spec.serviceAccount === 'default' ? undefined : spec.serviceAccount,
    priority: spec.priority || undefined,
    preemptionPolicy: spec.preemptionPolicy === 'PreemptLowerPriority' ? undefined : spec.preemptionPolicy,
  };
}

export const POD_FIELDS: readonly Omit<ImmutableField, 'type'>[] = [
  {
    path: 'spec',
    view: fixedInPod,
    holdsPodSpec: true,
    fills: ['nodeName', 'priority', 'priorityClassName', 'preemptionPolicy', 'imagePullSecrets', 'overhead'],
  },
  {
    path: 'spec.activeDeadlineSeconds',
    settable: true,
    allows: (before, after) => Number(after) < Number(before),
    advice: 'A deadline can only be brought forward.',
  },
  {
    path: 'spec.schedulingGates',
    allows: (before, after) =>
      listOf(after).every((gate) => listOf(before).some((old) => get(old, 'name') === get(gate, 'name'))),
  },
  {
    path: 'spec.terminationGracePeriodSeconds',
    default: 30,
    allows: (before, after) => Number(before) < 0 && after === 1,
  },
  {
    path: 'spec.tolerations',
    // The server adds two of these to every pod.
    view: (all) =>
      listOf(all)
        .filter(
          (each) =>
            !['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'].includes(child(each, 'key') as string),
        )
        .map((each) => without(each, 'tolerationSeconds') ?? null),
    allows: (before, after) =>
      listOf(before).every((old) =>
        listOf(after).some((each) =>
          ['key', 'operator', 'value', 'effect'].every((key) => child(each, key) === child(old, key)),
        ),
      ),
  },
];
