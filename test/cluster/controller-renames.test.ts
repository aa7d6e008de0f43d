import assert from 'node:assert/strict';
import { until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { fluxCluster, guarded } from '../support/flux-cluster.ts';
import { deployment, NAME, pick, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite("Flux's post-build hook and a renamed workload", { seconds: 240 });
const SHOP = { app: 'shop' };
/** Its port tells whose the Service is, when the name no longer does. */
const withApi = (name, image = 'example.com/api:1') => [
  deployment(name, SHOP, { image }),
  deployment('worker', SHOP, { ports: [] }),
  service('api', SHOP),
];

let flux, cluster;
test.before(async () => {
  flux = await fluxCluster();
  ({ cluster } = flux);
  await (await flux.start()).ready();
});
test.after(() => flux.remove());

/** A namespace in which the Service is narrowed to the pod of `api`. */
async function scene() {
  const namespace = await cluster.newNamespace();
  const push = (...api) => flux.push(namespace, { 'app/all.yaml': toYaml(withApi(...api)) });
  const verdict = (...wanted) => flux.verdict(namespace, 'app', 'Succeeded', ...wanted);
  const synced = async () => pick(await flux.sync(namespace, 'app'), 'Service/api').spec.selector;
  const first = await push('api');
  await cluster.apply(namespace, guarded('app', namespace));
  await verdict(first);
  assert.equal((await synced())[NAME], 'api');
  await rolledOut(cluster, namespace, 'deployment/api', 'deployment/worker');
  const endpoints = await watchEndpoints(cluster, namespace);
  await endpoints.settlesOn('api', 'api', 1);
  const prune = () => cluster.kubectl(['delete', 'deployment/api', '-n', namespace]);
  return { namespace, push, verdict, synced, endpoints, prune };
}

test('the same program under a new name takes the Service over, which never widens', async () => {
  const { namespace, push, verdict, synced, endpoints, prune } = await scene();
  await verdict(await push('front'));
  assert.equal((await synced())[NAME], 'api');
  await rolledOut(cluster, namespace, 'deployment/front');
  const generation = async () =>
    (await cluster.api.get(`/apis/apps/v1/namespaces/${namespace}/deployments/front`)).metadata.generation;
  const made = await generation();
  for (const step of [() => {}, prune]) {
    await step();
    await verdict(await push('front'));
    assert.equal((await synced())[NAME], 'api');
  }
  await endpoints.settlesOn('api', 'front', 1);
  endpoints.stop();
  assert.deepEqual([endpoints.outages(), await generation()], [[], made]);
});

test("another program's Service keeps pods, and is narrowed again as soon as the old workload is deleted", async () => {
  const { namespace, push, verdict, synced, endpoints, prune } = await scene();
  assert.match(
    (await verdict(await push('api-v2', 'example.com/next:1'))).findings,
    /takes app.kubernetes.io\/name=api off/,
  );
  assert.deepEqual(await synced(), SHOP);
  await rolledOut(cluster, namespace, 'deployment/api-v2');
  await until('a look at the wide Service', async () => /seems to be meant/.test((await verdict()).findings));
  const wide = (await verdict()).artifact.revision;

  await prune();
  await until('the next revision', async () => (await verdict()).artifact.revision !== wide);
  assert.equal((await synced())[NAME], 'api-v2');
  await endpoints.settlesOn('api', 'api-v2', 1);
  endpoints.stop();
  assert.deepEqual(endpoints.outages(), []);
});
