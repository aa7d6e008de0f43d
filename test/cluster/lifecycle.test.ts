import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, syncguard, writeFiles } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { operator, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild, toolPath } from '../support/tools.ts';

const test = suite("an application's life with syncguard");
const OPERATORS = ['backup', 'cache'];
// Services first, as kustomize and the hosts order them.
const input = toYaml(OPERATORS.flatMap((name) => operator(name)).sort((a, b) => b.kind.localeCompare(a.kind)));

/** A namespace, and a repository that is synced to it from its lock as a host would. */
async function site() {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const endpoints = await watchEndpoints(cluster, namespace);
  const cwd = folderWith({ 'app/kustomization.yaml': 'resources: [all.yaml]\n', 'app/all.yaml': input });
  const guard = async (...args) => {
    const { status, stdout, stderr } = await syncguard([...args, '-n', namespace], {
      input,
      cwd,
      env: { KUBECONFIG: cluster.kubeconfig, PATH: toolPath() },
    });
    assert.is(status, 0, stderr);
    return stdout;
  };
  const apply = async (manifests) => {
    await cluster.apply(namespace, manifests);
    await rolledOut(cluster, namespace, ...OPERATORS.map((name) => `deployment/${name}-controller-manager`));
  };
  return {
    ...{ cluster, namespace, endpoints, cwd, guard, apply },
    async lock(flag) {
      await guard('lock', flag);
      return readFileSync(join(cwd, 'syncguard.lock'), 'utf8');
    },
    async sync(lock) {
      writeFiles(cwd, { 'syncguard.lock': lock });
      await apply(await guard('--baseline', 'syncguard.lock'));
    },
    async assertSeparated() {
      for (const name of OPERATORS)
        await endpoints.settlesOn(`${name}-webhook-service`, `${name}-controller-manager`, 1);
      assert.equal(endpoints.outages(), []);
    },
  };
}

/** Returns the lock of each of the two commits that it takes. */
async function adopt({ apply, lock, sync }) {
  await apply(input);
  const first = await lock('--live');
  await sync(first);
  const second = await lock('--live');
  await sync(second);
  return [first, second];
}

test('is adopted on a running cluster, rolled back commit by commit and forward again, with no outage', async () => {
  const here = await site();
  const [first, second] = await adopt(here);
  await here.assertSeparated();
  await here.sync(first);
  await until('the Services to be wide again', () => here.endpoints.readyPods('cache-webhook-service').length === 2);
  await here.sync(second);
  await here.assertSeparated();
  // Back to before syncguard, in one step.
  await here.apply(input);
  assert.equal(here.endpoints.outages(), []);
});

test('is reinstalled into an empty cluster from the same lock', async () => {
  const [, lock] = await adopt(await site());
  const empty = await site();
  await empty.sync(lock);
  await empty.assertSeparated();
  assert.is(await empty.lock('--live'), lock);
});

test('is removed by an overlay that changes nothing, where plain manifests would be rejected', async () => {
  const here = await site();
  await here.sync(await here.lock('--first-install'));
  const plain = await here.cluster.kubectl(['apply', '--dry-run=server', '-n', here.namespace, '-f', '-'], input);
  assert.match(plain.stderr, 'field is immutable');
  await here.guard('overlay', 'app', '--output', 'app-final', '--live');
  const applied = await here.cluster.apply(here.namespace, await kustomizeBuild(join(here.cwd, 'app-final')));
  assert.is(applied.match(/ unchanged$/gm).length, 4);
  await here.assertSeparated();
});
