import assert from 'node:assert/strict';
import { syncguard } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { rolledOut } from '../support/endpoints.ts';
import { deployment, fromYaml, NAME, object, pick, service, toYaml, workload } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('what people do by hand between two syncs');
const APP = { app: 'shop' };
const TWO = { spec: { replicas: 2 } };

async function scene() {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const said = [];
  const render = async (manifests, config = {}) => {
    const { status, stdout, stderr } = await syncguard(['--live', '-n', namespace], {
      input: toYaml(manifests),
      files: { 'syncguard.yaml': toYaml(config) },
      env: { KUBECONFIG: cluster.kubeconfig },
    });
    assert.equal(status, 0, stderr);
    said.push(stderr);
    return fromYaml(stdout);
  };
  const kubectl = (...args) => cluster.kubectl(['-n', namespace, ...args]);
  const pods = async () => cluster.api.list(`/api/v1/namespaces/${namespace}/pods`);
  return { cluster, namespace, render, kubectl, pods, said };
}

for (const kind of ['StatefulSet', 'DaemonSet', 'Deployment']) {
  test(`a ${kind} that was deleted with its pods left running comes back as written, and adopts them`, async () => {
    const { cluster, namespace, render, kubectl, pods } = await scene();
    const manifests = [workload(kind, 'db', APP, kind === 'DaemonSet' ? {} : TWO), service('db', APP)];
    const uids = async () => (await pods()).map(({ metadata }) => metadata.uid).sort();
    await cluster.apply(namespace, manifests);
    await until('its pods', async () => (await pods()).length === 2);
    await rolledOut(cluster, namespace, `${kind}/db`);
    const before = await uids();
    await kubectl('delete', `${kind}/db`, '--cascade=orphan');

    const output = await render(manifests);
    assert.deepEqual(output, fromYaml(toYaml(manifests)));
    await cluster.apply(namespace, output);
    await rolledOut(cluster, namespace, `${kind}/db`);
    assert.deepEqual(await uids(), before);
  });
}

test('orphans come back with the edits that they had, whether or not their rival is still there', async () => {
  const { cluster, namespace, render, kubectl } = await scene();
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: APP } };
  const podSpec = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
  const manifests = [
    workload('StatefulSet', 'db', APP, { ...TWO, podSpec }),
    deployment('worker', APP),
    service('db', APP),
  ];
  const first = await render(manifests);
  await cluster.apply(namespace, first);
  await rolledOut(cluster, namespace, 'statefulset/db', 'deployment/worker');
  await kubectl('delete', 'statefulset/db', 'deployment/worker', '--cascade=orphan');
  assert.deepEqual(pick(first, 'StatefulSet/db').spec.selector.matchLabels, { ...APP, [NAME]: 'db' });
  assert.deepEqual(await render(manifests), first);
  await kubectl('delete', 'replicasets', '--all');
  assert.deepEqual(await render(manifests.toSpliced(1, 1)), first.toSpliced(1, 1));
});

test('a deleted workload comes back with the label that its Service asks for, in audit mode too', async () => {
  const { cluster, namespace, render, kubectl, pods } = await scene();
  const manifests = [deployment('web', APP), deployment('worker', APP), service('web', APP)];
  await cluster.apply(namespace, await render(manifests));
  await kubectl('delete', 'deployment/web', '--cascade=foreground');
  await until('its pods to go', async () => (await pods()).every(({ metadata }) => metadata.labels[NAME] !== 'web'));
  for (const mode of ['enforce', 'audit']) {
    const output = await render(manifests, { mode });
    assert.equal(pick(output, 'Deployment/web').spec.template.metadata.labels[NAME], 'web');
    assert.deepEqual(pick(output, 'Service/web').spec.selector, { ...APP, [NAME]: 'web' });
  }
});

test("somebody's debugging pod restarts nothing, where an operator's pod is a reason to", async () => {
  const { cluster, namespace, render, said } = await scene();
  const manifests = [deployment('web', APP, TWO), service('web', APP)];
  const pod = object(
    'v1',
    'Pod',
    'debug',
    { spec: { containers: [{ name: 'sh', image: 'busybox' }] } },
    { labels: APP },
  );
  await cluster.apply(namespace, [manifests, pod, object('v1', 'ConfigMap', 'maker')]);
  await rolledOut(cluster, namespace, 'deployment/web');
  assert.deepEqual(await render(manifests), fromYaml(toYaml(manifests)));
  assert.match(said[0], /warning .*Service\/web.*\n.*Pod\/debug, which has no owner/);

  const { metadata } = await cluster.api.get(`/api/v1/namespaces/${namespace}/configmaps/maker`);
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'maker', uid: metadata.uid, controller: true }];
  await cluster.api.patch(`/api/v1/namespaces/${namespace}/pods/debug`, { metadata: { ownerReferences } });
  assert.equal(pick(await render(manifests), 'Deployment/web').spec.template.metadata.labels[NAME], 'web');
});
