import * as assert from 'uvu/assert';
import { liveBaseline } from '../../src/apps/baselines.ts';
import { Client } from '../../src/cluster/client.ts';
import { listRules } from '../../src/cluster/rbac.ts';
import { Resources } from '../../src/cluster/resources.ts';
import { toSettings } from '../../src/config/settings.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { accountWith } from '../support/accounts.ts';
import { controlPlane } from '../support/control-plane.ts';
import { crd, withCrds } from '../support/custom-kinds.ts';
import { object, service, toYaml } from '../support/manifests.ts';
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
  const input = readObjects({ name: 'input', text: toYaml(manifests) }, mine);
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

const TIERS = 'networkpolicies.projectcalico.org is forbidden: Operation on Calico tiered policy is forbidden';
const policies = (group) => crd('NetworkPolicy', 'networkpolicies', group, 'Namespaced');
const policy = (group, name, options) =>
  object(`${group}/v1`, 'NetworkPolicy', name, { spec: { selector: "app == 'web'" } }, options);

/** Reads as an account with these rules. The one list that Calico's own API server would answer is refused in these words. */
async function readUnderCalico(namespace, rules, message) {
  const client = new Client({ kubeconfig: await accountWith(await controlPlane(), namespace, rules) });
  const send = client.send.bind(client);
  client.send = async (options, method, path, ...rest) =>
    path.startsWith('/apis/projectcalico.org/v1/namespaces/')
      ? { status: 403, retryAfter: 0, body: { message } }
      : send(options, method, path, ...rest);
  const input = readObjects({ name: 'input', text: toYaml(policy('projectcalico.org', 'web')) }, namespace);
  const only = [{ type: 'NetworkPolicy.projectcalico.org', namespace }];
  return liveBaseline(new Resources(client), false, { only })(input, toSettings(namespace)).catch((error) => error);
}

test("policies that Calico's API server withholds are read where it stores them, or not at all", async () => {
  const cluster = await controlPlane();
  const rules = listRules(['NetworkPolicy.projectcalico.org']);
  const withoutStored = rules.filter(({ apiGroups }) => apiGroups[0] === 'projectcalico.org');
  const failure = async (...args) => (await readUnderCalico(await cluster.newNamespace(), ...args)).message;
  await withCrds([policies('projectcalico.org')], async () => {
    assert.match(await failure(rules, TIERS), TIERS);
    await withCrds([policies('crd.projectcalico.org')], async () => {
      const namespace = await cluster.newNamespace();
      await cluster.apply(namespace, [
        policy('crd.projectcalico.org', 'default.web', {
          annotations: { 'projectcalico.org/metadata': '{"name":"web"}' },
        }),
        policy('crd.projectcalico.org', 'security.theirs', { annotations: { 'projectcalico.org/metadata': '{' } }),
      ]);
      const { snapshot, neighbors } = await readUnderCalico(namespace, rules, TIERS);
      assert.equal(
        [snapshot.objects, neighbors].map((objects) => objects.map(({ type, name }) => `${type}/${name}`)),
        [
          ['NetworkPolicy.projectcalico.org/web', 'NetworkPolicy.projectcalico.org/security.theirs'],
          ['NetworkPolicy.projectcalico.org/security.theirs'],
        ],
      );
      assert.match(await failure(withoutStored, TIERS), /crd\.projectcalico\.org.*forbidden/);
      assert.match(await failure(rules, 'User "reader" cannot list resource'), 'cannot list resource');
    });
  });
});
