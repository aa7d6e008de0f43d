import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, syncguard } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { fromYaml, NAME, operator, pick, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('two deployed operators that collide');
const OPERATORS = ['backup', 'cache'];
const input = toYaml(OPERATORS.map((name) => operator(name, { spec: { replicas: 2 } })));
const selectorOf = (output, name) => pick(fromYaml(output), `Service/${name}-webhook-service`).spec.selector;

async function deployed() {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const watch = await watchEndpoints(cluster, namespace);
  await cluster.apply(namespace, input);
  await until('each Service to have all four pods', () =>
    OPERATORS.every((name) => watch.readyPods(`${name}-webhook-service`).length === 4),
  );
  const cwd = folderWith();
  const guard = async (...args) => {
    const result = await syncguard([...args, '-n', namespace], { input, cwd, env: { KUBECONFIG: cluster.kubeconfig } });
    assert.is(result.status, 0, result.stderr);
    return result;
  };
  const stall = (pod) => pod.metadata.namespace === namespace;
  return {
    cluster,
    namespace,
    watch,
    guard,
    cwd,
    hold: () => cluster.kubelet.stalled.add(stall),
    async release() {
      cluster.kubelet.stalled.delete(stall);
      await rolledOut(cluster, namespace, ...OPERATORS.map((name) => `deployment/${name}-controller-manager`));
    },
    async endsSeparated() {
      for (const name of OPERATORS) await watch.settlesOn(`${name}-webhook-service`, `${name}-controller-manager`, 2);
      assert.equal(watch.outages(), []);
    },
  };
}

test('--live takes them through both syncs, and no Service is ever without pods', async () => {
  const { cluster, namespace, guard, hold, release, endsSeparated } = await deployed();
  hold();
  const first = await guard('--live');
  assert.match(first.stderr, 'Step 1 of 2');
  await cluster.apply(namespace, first.stdout);

  const during = await guard('--live');
  assert.match(during.stderr, 'its rollout is not complete');
  assert.is(during.stdout, first.stdout);
  await release();

  const second = await guard('--live');
  assert.match(second.stderr, 'Step 2 of 2');
  await cluster.apply(namespace, second.stdout);
  await endsSeparated();

  hold();
  await cluster.kubectl(['-n', namespace, 'rollout', 'restart', 'deployment']);
  assert.is((await guard('--live')).stdout, second.stdout, 'narrowed Services stay so during a later rollout');
  await release();
});

test('a lock opens the second step only once it has seen the rollout', async () => {
  const { cluster, namespace, guard, cwd, hold, release, endsSeparated } = await deployed();
  const render = async () => (await guard('--baseline', 'syncguard.lock')).stdout;
  await guard('lock', '--live');
  hold();
  await cluster.apply(namespace, await render());
  const waiting = readFileSync(join(cwd, 'syncguard.lock'), 'utf8');
  await guard('lock', '--live');
  assert.fixture(readFileSync(join(cwd, 'syncguard.lock'), 'utf8'), waiting);
  assert.match((await guard('lock', '--check')).stderr, '[unfinished-fix]');
  assert.equal(selectorOf(await render(), 'cache'), SCAFFOLD);
  await release();

  await guard('lock', '--live');
  assert.equal(selectorOf(await render(), 'cache'), { ...SCAFFOLD, [NAME]: 'cache' });
  await cluster.apply(namespace, await render());
  await endsSeparated();
  assert.not.match((await guard('lock', '--check')).stderr, '[unfinished-fix]');
});

test('control: the same watch sees the outage of a naive rewrite', async () => {
  const { cluster, namespace, watch, guard } = await deployed();
  const { status, stderr } = await cluster.kubectl(['apply', '-n', namespace, '-f', '-'], (await guard()).stdout);
  assert.is(status, 1);
  assert.match(stderr, 'field is immutable');
  await until('both Services to be empty', () => watch.outages().length === 2);
  assert.equal(watch.outages(), ['backup-webhook-service', 'cache-webhook-service']);
});
