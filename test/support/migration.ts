import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import * as assert from 'uvu/assert';
import { folderWith, syncguard } from './cli.ts';
import { controlPlane, until } from './control-plane.ts';
import { rolledOut, watchEndpoints } from './endpoints.ts';
import { service, toYaml, workload } from './manifests.ts';

export const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];
export const PODS = 2;
const SHARED = { team: 'shop' };

/** The workload `web` and its Service. Their pods carry a label that a neighbour of the same kind selects on. */
export function web(kind, selector, { spec, serviceSelector = selector, ...options } = {}) {
  const own = { Deployment: { replicas: PODS }, StatefulSet: { replicas: PODS, serviceName: 'web' }, DaemonSet: {} }[
    kind
  ];
  return [
    workload(kind, 'web', selector, { ...options, pods: { ...SHARED, ...options.pods }, spec: { ...own, ...spec } }),
    service('web', serviceSelector),
  ];
}

export async function exits(status, running) {
  const result = await running;
  assert.is(result.status, status, result.stdout + result.stderr);
  return result;
}

/** Runs a scenario for each kind at once, and names the kind that fails. */
export async function forKinds(kinds, scenario) {
  const results = await Promise.allSettled(kinds.map((kind) => scenario(kind)));
  const failures = results.flatMap(({ reason }, index) =>
    reason ? [`${kinds[index]}: ${reason.message}\n${reason.details ?? ''}\n${reason.stack}`] : [],
  );
  if (failures.length > 0) throw new Error(failures.join('\n'));
}

/** A way to the API server that tells `onWrite` of each write that took effect, before the client hears of it. */
export async function startProxy(cluster, onWrite) {
  const server = createServer(
    { cert: readFileSync(cluster.caFile), key: readFileSync(cluster.keyFile) },
    async (request, response) => {
      const content = await text(request).catch(() => '');
      const body = content === '' ? undefined : JSON.parse(content);
      const reply = await cluster.api.open(request.method, request.url, body, request.headers['content-type']);
      const answer = await text(reply);
      const isWrite = request.method !== 'GET' && !/dryRun|accessreviews/.test(request.url) && reply.statusCode < 300;
      if (isWrite) await onWrite({ method: request.method, url: request.url, body });
      response.writeHead(reply.statusCode, { 'Content-Type': 'application/json' }).end(answer);
    },
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve).unref());
  return cluster.kubeconfigFor({ cluster: { server: `https://127.0.0.1:${server.address().port}` } });
}

/** Deploys `manifests` beside an overlapping neighbour in another application, and watches endpoints and owners from then on. */
export async function deployForMigration(manifests, ...applyFlags) {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const [{ kind }] = manifests;
  const neighbor = workload(kind, 'neighbor', SHARED, {
    spec: kind === 'StatefulSet' ? { serviceName: 'neighbor' } : {},
  });
  const endpoints = await watchEndpoints(cluster, namespace);
  await cluster.apply(namespace, manifests, ...applyFlags);
  await cluster.apply(namespace, neighbor);
  await rolledOut(cluster, namespace, `${kind}/neighbor`);
  const list = (plural) =>
    cluster.api.list(
      `${/^(pods|configmaps|services|persistent)/.test(plural) ? '/api/v1' : '/apis/apps/v1'}/namespaces/${namespace}/${plural}`,
    );
  const get = async (plural, name = 'web') => (await list(plural)).find(({ metadata }) => metadata.name === name);
  await until('web to be ready', async () => {
    const { status } = await get(`${kind.toLowerCase()}s`);
    return (
      (status.availableReplicas ?? status.numberAvailable) >=
      (manifests[0].spec.replicas ?? (kind === 'DaemonSet' ? PODS : 1))
    );
  });
  await until('its Service to have pods', () => endpoints.readyPods('web').some((pod) => pod.startsWith('web-')));

  const strays = [];
  const ready = new Map();
  const replicas = new Map();
  /** `mostAskedFor` is by the ReplicaSets together. */
  const seen = { fewestReady: Infinity, mostStarted: 0, mostAskedFor: 0 };
  const isOurs = ({ metadata }) => metadata.name.startsWith('web-');
  const checkOwner = (type, { metadata }) => {
    const owner = metadata.ownerReferences?.find(({ controller }) => controller)?.name;
    if (type !== 'DELETED' && !/^(web|syncguard-migration-)/.test(owner))
      strays.push(`${metadata.name} owned by ${owner}`);
  };
  let isCounting = false;
  const stops = [
    endpoints.stop,
    await cluster.api.watch(`/apis/apps/v1/namespaces/${namespace}/replicasets`, (type, set) => {
      if (!isOurs(set)) return;
      checkOwner(type, set);
      replicas.set(set.metadata.uid, type === 'DELETED' ? 0 : set.spec.replicas);
      seen.mostAskedFor = Math.max(
        seen.mostAskedFor,
        [...replicas.values()].reduce((sum, each) => sum + each),
      );
    }),
    await cluster.api.watch(`/api/v1/namespaces/${namespace}/pods`, (type, pod) => {
      if (!isOurs(pod)) return;
      checkOwner(type, pod);
      if (type === 'DELETED' || pod.metadata.deletionTimestamp || !pod.spec.nodeName) ready.delete(pod.metadata.uid);
      else ready.set(pod.metadata.uid, pod.status.phase === 'Running');
      if (isCounting) seen.fewestReady = Math.min(seen.fewestReady, [...ready.values()].filter(Boolean).length);
      seen.mostStarted = Math.max(seen.mostStarted, ready.size);
    }),
  ];
  isCounting = true;
  const stop = () => stops.forEach((each) => each());

  const cwd = folderWith();
  const writes = [];
  const hooks = { onWrite: () => {} };
  const KUBECONFIG = await startProxy(cluster, (write) => (writes.push(write), hooks.onWrite(write)));
  const run = (args, input, env) =>
    syncguard([...args, '-n', namespace], { input: toYaml(input), cwd, env: { KUBECONFIG, ...env } });
  const podUids = async () =>
    (await list('pods'))
      .filter((pod) => isOurs(pod) && !pod.metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.uid)
      .sort();
  return {
    ...{ cluster, namespace, cwd, endpoints, writes, hooks, seen, list, get, run, podUids, stop },
    migrate: (input, ...args) => run(['migrate', ...args], input),

    /** What must hold after any migration. */
    async assertSafeAndClean(input) {
      assert.equal(endpoints.outages(), [], 'a Service was without endpoints');
      assert.equal(strays, [], 'something was orphaned or adopted');
      // With two pods, a Deployment's default strategy allows one more and none fewer, and the others' one fewer.
      assert.ok(
        seen.fewestReady >= (kind === 'Deployment' ? PODS : PODS - 1),
        `only ${seen.fewestReady} pods were ready`,
      );
      const leftovers = async () => {
        const all = await Promise.all(
          ['pods', 'configmaps', 'services', 'replicasets', 'controllerrevisions', `${kind.toLowerCase()}s`].map(list),
        );
        return all
          .flat()
          .filter((each) =>
            /syncguard.dev\/migration|syncguard-migration|"manager":"syncguard"/.test(
              JSON.stringify(
                each.metadata.name === 'web' ? each : { ...each, metadata: { ...each.metadata, managedFields: [] } },
              ),
            ),
          );
      };
      await until('nothing to be left behind', async () => (await leftovers()).length === 0).catch(async () =>
        assert.unreachable(JSON.stringify(await leftovers())),
      );

      const [pods, before] = [await podUids(), await get(`${kind.toLowerCase()}s`)];
      const { status, stdout, stderr } = await run(['--live'], input);
      assert.is(status, 0, stderr);
      await cluster.apply(namespace, stdout, ...applyFlags);
      const after = await get(`${kind.toLowerCase()}s`);
      assert.equal(after.spec, before.spec, 'the next sync changed the workload');
      assert.equal(await podUids(), pods);
      assert.match((await run(['migrate'], input)).stdout, 'No selector needs to move');
      stop();
      return after;
    },
  };
}
