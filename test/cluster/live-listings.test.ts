import * as assert from 'uvu/assert';
import { liveBaseline } from '../../src/apps/baselines.ts';
import { Client } from '../../src/cluster/client.ts';
import { Resources } from '../../src/cluster/resources.ts';
import { toSettings } from '../../src/config/settings.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { parseSource } from '../../src/manifests/documents.ts';
import { controlPlane } from '../support/control-plane.ts';
import { service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('the lists behind a live baseline');

test('a listing that may not be read is never requested, and is unseen', async () => {
  const cluster = await controlPlane();
  const [mine, theirs] = [await cluster.newNamespace(), await cluster.newNamespace()];
  const manifests = [mine, theirs].map((namespace) => service('web', { app: 'web' }, { namespace }));
  await cluster.apply('', manifests);
  const client = new Client({ kubeconfig: cluster.kubeconfig });
  const [paths, request] = [[], client.request.bind(client)];
  client.request = (method, path) => (paths.push(path), request(method, path));
  const input = readObjects(parseSource({ name: 'input', text: toYaml(manifests) }), mine);
  const mayRead = ({ namespace }) => namespace === mine;
  const { snapshot } = await liveBaseline(new Resources(client), false, { mayRead })(input, toSettings(mine));
  assert.equal(
    snapshot.objects.map(({ namespace }) => namespace),
    [mine],
  );
  assert.not.ok(paths.some((path) => path.includes(`/${theirs}/`)));
  assert.ok(snapshot.unseen.some(({ type }) => type === 'Service'));
  assert.ok(snapshot.unseen.every(({ namespace }) => namespace === theirs));
});
