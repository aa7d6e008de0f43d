import { setTimeout as sleep } from 'node:timers/promises';

export const NODES = ['node-1', 'node-2'];
const START_MILLISECONDS = 200;

/**
 * Stands in for the scheduler and the kubelets: binds each pod, makes it ready after a moment, and
 * finishes deletions. Pods that a function in the returned `stalled` set accepts do not become ready.
 */
export async function startKubelet(api) {
  for (const name of NODES) {
    await api.create('/api/v1/nodes', {
      metadata: { name },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
  }
  const stalled = new Set();
  const [started, gone] = [new Set(), new Set()];

  async function start(pod, path, serial) {
    const wanted =
      pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]
        .matchFields?.[0].values[0];
    if (!pod.spec.nodeName)
      await api.create(`${path}/binding`, {
        metadata: { name: pod.metadata.name, uid: pod.metadata.uid },
        target: { name: wanted ?? NODES[serial % NODES.length] },
      });
    do await sleep(START_MILLISECONDS);
    while ([...stalled].some((stalls) => stalls(pod)) && !gone.has(pod.metadata.uid));
    const ip = `10.244.${Math.floor(serial / 250)}.${(serial % 250) + 1}`;
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: new Date().toISOString() }];
    await api.patch(`${path}/status`, {
      metadata: { uid: pod.metadata.uid },
      status: { phase: 'Running', podIP: ip, podIPs: [{ ip }], conditions },
    });
  }

  // A pod may be deleted or replaced while it starts.
  const ignoreRaces = (error) => void ([404, 409, 422].includes(error.status) || console.error(error));
  await api.watch('/api/v1/pods', (type, pod) => {
    const { uid, namespace, name, deletionTimestamp } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    if (gone.has(uid)) return;
    if (type === 'DELETED' || deletionTimestamp) {
      gone.add(uid);
      api.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } }).catch(ignoreRaces);
    } else if (!started.has(uid) && !pod.spec.schedulingGates && pod.spec.schedulerName === 'default-scheduler') {
      started.add(uid);
      start(pod, path, started.size).catch(ignoreRaces);
    }
  });
  return { stalled };
}
