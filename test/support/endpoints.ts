import { until } from './control-plane.ts';

/** Watches a namespace's EndpointSlices, and notes each Service that has no ready endpoint after it had one. */
export async function watchEndpoints({ api }, namespace) {
  const slices = new Map();
  const fewest = new Map();
  const serviceOf = (slice) => slice.metadata.labels['kubernetes.io/service-name'];
  const readyPods = (service) =>
    [...slices.values()]
      .filter((slice) => serviceOf(slice) === service)
      .flatMap(({ endpoints }) => endpoints ?? [])
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef }) => targetRef.name)
      .sort();
  const stop = await api.watch(`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, (type, slice) => {
    if (type === 'DELETED') slices.delete(slice.metadata.name);
    else slices.set(slice.metadata.name, slice);
    const service = serviceOf(slice);
    const count = readyPods(service).length;
    if (count > 0 || fewest.has(service)) fewest.set(service, Math.min(count, fewest.get(service) ?? count));
  });
  return {
    readyPods,
    stop,
    /** By Service, the fewest ready endpoints at any moment since it had some. */
    fewest,
    outages: () =>
      [...fewest]
        .filter(([, count]) => count === 0)
        .map(([service]) => service)
        .sort(),
    /** Waits until the Service's ready pods are `count` pods of the workload, and no others. */
    settlesOn: (service, workload, count) =>
      until(
        `${service} to have only ${count} pods of ${workload}`,
        () => readyPods(service).length === count && readyPods(service).every((pod) => pod.startsWith(`${workload}-`)),
      ),
  };
}

export async function rolledOut({ kubectl }, namespace, ...workloads) {
  for (const workload of workloads) {
    const { status, stderr } = await kubectl(['-n', namespace, 'rollout', 'status', '--timeout=90s', workload]);
    if (status !== 0) throw new Error(stderr);
  }
}
