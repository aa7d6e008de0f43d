import assert from 'node:assert/strict';
import { until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { fluxCluster, guarded } from '../support/flux-cluster.ts';
import { deployment, NAME, pick, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite("Flux's post-build hook and a renamed workload", { seconds: 240 });
const SHOP = { app: 'shop' };
/** Its port tells whose the Service is, when the name no longer does. */
const withApi = (name) => [
  deployment(name, SHOP, { image: 'example.com/api:1' }),
  deployment('worker', SHOP, { ports: [] }),
  service('api', SHOP),
];

let flux;
test.before(async () => {
  flux = await fluxCluster();
  await (await flux.start()).ready();
});
test.after(() => flux.remove());

test('its Service keeps pods, and is narrowed again as soon as the old workload is deleted', async () => {
  const { cluster } = flux;
  const namespace = await cluster.newNamespace();
  const push = (name) => flux.push(namespace, { 'app/all.yaml': toYaml(withApi(name)) });
  const verdict = (...wanted) => flux.verdict(namespace, 'app', 'Succeeded', ...wanted);
  const synced = async () => pick(await flux.sync(namespace, 'app'), 'Service/api').spec.selector;
  const first = await push('api');
  await cluster.apply(namespace, guarded('app', namespace));
  await verdict(first);
  assert.equal((await synced())[NAME], 'api');
  await rolledOut(cluster, namespace, 'deployment/api', 'deployment/worker');
  const endpoints = await watchEndpoints(cluster, namespace);
  await endpoints.settlesOn('api', 'api', 1);

  assert.match((await verdict(await push('api-v2'))).findings, /takes app.kubernetes.io\/name=api off/);
  assert.deepEqual(await synced(), SHOP);
  await rolledOut(cluster, namespace, 'deployment/api-v2');
  await until('a look at the wide Service', async () => /seems to be meant/.test((await verdict()).findings));
  const wide = (await verdict()).artifact.revision;

  await cluster.kubectl(['delete', 'deployment/api', '-n', namespace]);
  await until('the next revision', async () => (await verdict()).artifact.revision !== wide);
  assert.equal((await synced())[NAME], 'api-v2');
  await endpoints.settlesOn('api', 'api-v2', 1);
  endpoints.stop();
  assert.deepEqual(endpoints.outages(), []);
});
