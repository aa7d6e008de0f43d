import assert from 'node:assert/strict';
import { syncguard } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { deployment, object, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('wiring over pods that have not started');
const NEVER_SCHEDULED = { schedulingGates: [{ name: 'example.com/hold' }] };
const waiting = (name, options?) => deployment(name, { app: name }, { podSpec: NEVER_SCHEDULED, ...options });

test('--live and scan agree: a Pending pod keeps a selector alive, and shows a slip but no late label', async () => {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const manifests = [
    deployment('shop', { app: 'shop' }),
    service('shop', { app: 'shop', track: 'next' }),
    waiting('store'),
    service('store', { app: 'store', role: 'primary' }),
    waiting('search'),
    service('search', { app: 'saerch' }),
    waiting('cache', { ports: [{ name: 'redis', containerPort: 6379 }] }),
    service('cache', { app: 'cache' }, { targetPort: 'http' }),
  ];
  const spec = { ...NEVER_SCHEDULED, containers: [{ name: 'main', image: 'example.com/shop:2' }] };
  await cluster.apply(namespace, [
    manifests,
    object('v1', 'Pod', 'next', { spec }, { labels: { app: 'shop', track: 'next' } }),
  ]);
  await until('one running pod and four that wait', async () => {
    const pods = await cluster.api.list(`/api/v1/namespaces/${namespace}/pods`);
    return pods.length === 5 && pods.some(({ status }) => status.phase === 'Running');
  });

  const flags = ['--kubeconfig', cluster.kubeconfig, '-n', namespace, '--format', 'json'];
  const said = async (...command) => {
    const { stdout } = await syncguard([...command, ...flags], { input: toYaml(manifests) });
    return JSON.parse(stdout)
      .findings.filter(({ rule }) => ['dead-selector', 'unknown-port'].includes(rule))
      .map(({ rule, object }) => `${rule} ${object.name}`)
      .sort();
  };
  const expected = ['dead-selector search', 'unknown-port cache'];
  assert.deepEqual(
    { live: await said('check', '--live'), scan: await said('scan') },
    { live: expected, scan: expected },
  );
});
