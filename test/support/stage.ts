// One namespace in which a history is played: it applies manifests as a GitOps controller does, and watches the endpoints.
import { until } from './control-plane.ts';
import { BROKEN_TAG } from './histories.ts';
import { selects } from './oracle.ts';

const KINDS = ['Service', 'Deployment', 'StatefulSet', 'DaemonSet'];
export const keyOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;
const isBroken = ({ spec }) => spec.containers[0].image.endsWith(BROKEN_TAG);
const programOf = (name) => name.split('-')[0];

export function isRolledOut({ kind, metadata, spec, status }) {
  const counts =
    kind === 'DaemonSet'
      ? [status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberAvailable]
      : [spec.replicas, status.replicas, status.updatedReplicas, status.availableReplicas];
  return status.observedGeneration === metadata.generation && counts.every((each) => (each ?? 0) === counts[0]);
}

export async function openStage({ api, kubelet, newNamespace }) {
  const namespace = await newNamespace();
  // The kubelet is shared with other suites, which let such an image start.
  kubelet.stalled.add((pod) => pod.metadata.namespace === namespace && isBroken(pod));
  const pathOf = (kind, name = '') =>
    `${['Service', 'Pod'].includes(kind) ? '/api/v1' : '/apis/apps/v1'}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`;
  const list = async (kind) =>
    (await api.list(pathOf(kind))).map((each) => ({
      ...each,
      kind,
      apiVersion: kind === 'Service' ? 'v1' : 'apps/v1',
    }));
  const objects = async () => (await Promise.all(KINDS.map(list))).flat();

  const slices = new Map();
  const serviceOf = (slice) => slice.metadata.labels['kubernetes.io/service-name'];
  const readyPods = (service) =>
    [...slices.values()]
      .filter((slice) => serviceOf(slice) === service)
      .flatMap(({ endpoints }) => endpoints ?? [])
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef }) => targetRef.name)
      .sort();
  const hasOwnPods = (service) => readyPods(service).some((pod) => programOf(pod) === programOf(service));
  /** Since `reset`: Services that lost their last endpoint, and those that lacked their own program's at some time. */
  const [emptied, lacking] = [new Set(), new Set()];
  const stopSlices = await api.watch(
    `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`,
    (type, slice) => {
      const service = serviceOf(slice);
      const hadPods = readyPods(service).length > 0;
      if (type === 'DELETED') slices.delete(slice.metadata.name);
      else slices.set(slice.metadata.name, slice);
      if (hadPods && readyPods(service).length === 0) emptied.add(service);
    },
  );
  // EndpointSlices may skip a short gap, so what excuses one is read from the pods themselves.
  const [ready, selectors] = [new Map(), new Map()];
  function noteLacking() {
    for (const [service, matchLabels] of selectors) {
      const isOwn = ({ name, labels }) => programOf(name) === programOf(service) && selects({ matchLabels }, labels);
      if (![...ready.values()].some(isOwn)) lacking.add(service);
    }
  }
  const stopPods = await api.watch(pathOf('Pod'), (type, { metadata, status }) => {
    if (type === 'DELETED' || metadata.deletionTimestamp || status.phase !== 'Running') ready.delete(metadata.uid);
    else ready.set(metadata.uid, metadata);
    noteLacking();
  });
  const stop = () => [stopSlices, stopPods].forEach((each) => each());

  async function isSettled() {
    const [all, pods] = [await objects(), await api.list(pathOf('Pod'))];
    const owns = (owner, pod) => {
      const { kind, name } = pod.metadata.ownerReferences[0];
      return owner.metadata.name === (kind === 'ReplicaSet' ? name.replace(/-\w+$/, '') : name);
    };
    const workloads = all.filter(({ kind }) => kind !== 'Service');
    const hasStalled = (each) =>
      each.status.observedGeneration === each.metadata.generation &&
      isBroken(each.spec.template) &&
      pods.some((pod) => owns(each, pod) && isBroken(pod));
    // A StatefulSet waits for ever on a pod that never became ready, until somebody deletes it.
    for (const pod of pods.filter(isBroken))
      if (workloads.some((each) => each.kind === 'StatefulSet' && owns(each, pod) && !isBroken(each.spec.template)))
        await api.delete(pathOf('Pod', pod.metadata.name)).catch(() => {});
    const running = pods.filter(({ status }) => status.phase === 'Running');
    const isStill = (pod) =>
      !pod.metadata.deletionTimestamp &&
      workloads.some((each) => owns(each, pod)) &&
      (running.includes(pod) || isBroken(pod));
    const isListed = ({ metadata, spec }) => {
      const selected = running.filter((pod) => selects({ matchLabels: spec.selector }, pod.metadata.labels));
      return (
        selected
          .map((pod) => pod.metadata.name)
          .sort()
          .join() === readyPods(metadata.name).join()
      );
    };
    return (
      workloads.every((each) => isRolledOut(each) || hasStalled(each)) &&
      pods.every(isStill) &&
      all.filter(({ kind }) => kind === 'Service').every(isListed)
    );
  }

  const settle = () => until(`${namespace} to settle`, isSettled, 240, 300);

  return {
    ...{ namespace, objects, emptied, lacking, hasOwnPods, stop },
    settle,
    reset() {
      emptied.clear();
      lacking.clear();
      noteLacking();
    },
    /** Services go first, and pruning waits for the rollouts. Gives the objects that the server rejected. */
    async apply(manifests, { prune = false, replace = false } = {}) {
      const rejected = [];
      for (const each of manifests.toSorted((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind))) {
        const path = pathOf(each.kind, each.metadata.name);
        if (each.kind === 'Service') selectors.set(each.metadata.name, each.spec.selector);
        noteLacking();
        const request = replace
          ? api.call('PUT', path, each)
          : api.call('PATCH', `${path}?fieldManager=sync&force=true`, each, 'application/apply-patch+yaml');
        await request.catch((error) =>
          [404, 422].includes(error.status) ? rejected.push(keyOf(each)) : Promise.reject(error),
        );
      }
      const wanted = new Set(manifests.map(keyOf));
      const surplus = prune ? (await objects()).filter((each) => !wanted.has(keyOf(each))) : [];
      if (surplus.length > 0) await settle();
      for (const each of surplus) await api.delete(pathOf(each.kind, each.metadata.name));
      return rejected;
    },
  };
}
