import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { until } from '../support/control-plane.ts';
import { rolledOut } from '../support/endpoints.ts';
import { object, service, workload } from '../support/manifests.ts';
import { deployForMigration, exits, forKinds, KINDS, PODS, web } from '../support/migration.ts';
import { suite } from '../support/suite.ts';

const test = suite('migrate, with other Services and after interference', { seconds: 300 });
const [FROM, TO] = [{ app: 'old' }, { app: 'new' }];
const POD_0 = { 'statefulset.kubernetes.io/pod-name': 'web-0' };

/** Kills the run once it has recorded that this step is the next. */
async function killedBefore(step, setup, input, signal = 'SIGKILL') {
  const running = setup.migrate(input, '--apply');
  setup.hooks.onWrite = async ({ body }) => {
    if (!body?.data?.state || JSON.parse(body.data.state).step !== step) return;
    running.child.kill(signal);
    await running;
  };
  assert.is((await running).signal, signal);
  setup.hooks.onWrite = () => {};
  return running;
}

async function finishes(setup, input) {
  await exits(0, setup.migrate(input, '--apply'));
  await setup.endpoints.settlesOn('web', 'web', PODS);
  assert.equal((await setup.get('services')).spec.selector, TO);
  assert.equal(await setup.list('configmaps'), []);
  await exits(0, setup.run(['--live'], input));
  setup.stop();
}

test('after Ctrl-C it says what to do', async () => {
  const [setup, input] = [await deployForMigration(web('Deployment', FROM)), web('Deployment', TO)];
  assert.match((await killedBefore('create', setup, input, 'SIGINT')).stderr, 'stopped half-way');
  await finishes(setup, input);
});

for (const step of ['hold', 'create', 'roll']) {
  test(`--live refuses to sync over a migration that was killed before "${step}"`, () =>
    forKinds(KINDS, async (kind) => {
      const [setup, input] = [await deployForMigration(web(kind, FROM)), web(kind, TO)];
      await killedBefore(step, setup, input);
      for (const part of [input, input[1]])
        assert.match((await exits(1, setup.run(['--live'], part))).stderr, '[unfinished-migration]');
      await exits(0, setup.migrate(input, '--apply'));
      await setup.assertSafeAndClean(input);
    }));
}

for (const [what, selector] of Object.entries({ new: TO, old: FROM })) {
  test(`a workload that a stray apply of the ${what} manifests creates is taken over, and no Service loses its pods`, () =>
    forKinds(KINDS, async (kind) => {
      const [setup, input] = [await deployForMigration(web(kind, FROM)), web(kind, TO)];
      await killedBefore('create', setup, input);
      await setup.cluster.apply(setup.namespace, web(kind, selector)[0]);
      await finishes(setup, input);
      assert.equal(setup.endpoints.outages(), []);
    }));
}

test('it finishes after kubectl replace has dropped its marker', () =>
  forKinds(KINDS, async (kind) => {
    const [setup, input] = [await deployForMigration(web(kind, FROM)), web(kind, TO)];
    await killedBefore('release', setup, input);
    // Its request, but for the resourceVersion that it reads first, which a controller's write of the status may outdate.
    const path = `/apis/apps/v1/namespaces/${setup.namespace}/${kind.toLowerCase()}s/web`;
    await setup.cluster.api.call('PUT', `${path}?fieldManager=kubectl-replace`, input[0]);
    await finishes(setup, input);
  }));

test('it finishes after the new workload was deleted, and after a Service was put back', () =>
  forKinds(KINDS, async (kind) => {
    const [setup, input] = [await deployForMigration(web(kind, FROM)), web(kind, TO)];
    await killedBefore('roll', setup, input);
    await setup.cluster.apply(setup.namespace, service('web', { app: 'stray' }));
    await exits(0, setup.cluster.kubectl(['-n', setup.namespace, 'delete', `${kind}/web`]));
    await finishes(setup, input);
  }));

test('a Service that has come since the kill needs consent to be left behind, and moves if the input has it', () =>
  forKinds(['Deployment relabel', 'Deployment release', 'StatefulSet relabel'], async (name) => {
    const [kind, step] = name.split(' ');
    const serviceSelector = { team: 'shop' };
    const setup = await deployForMigration(web(kind, FROM, { serviceSelector }));
    const moved = web(kind, TO, { serviceSelector });
    await killedBefore(step, setup, moved);
    await setup.cluster.apply(setup.namespace, service('late', FROM));
    await setup.endpoints.settlesOn('late', 'web', PODS);
    assert.match(
      (await exits(1, setup.migrate(moved, '--apply'))).stdout,
      /not safe: Service\/late would be left without pods/,
    );
    await exits(0, setup.migrate([moved, service('late', TO)], '--apply'));
    assert.equal((await setup.get('services', 'late')).spec.selector, TO);
    await setup.assertSafeAndClean([moved, service('late', TO)]);
  }));

test('one that has come during the rollout moves as soon as a new pod is ready', async () => {
  const setup = await deployForMigration(web('Deployment', FROM));
  const isNew = ({ metadata }) => metadata.namespace === setup.namespace && metadata.labels.app === 'new';
  setup.cluster.kubelet.stalled.add(isNew);
  await killedBefore('roll', setup, web('Deployment', TO));
  await setup.cluster.apply(setup.namespace, service('late', FROM));
  const input = [web('Deployment', TO), service('late', TO)];
  await exits(2, setup.migrate(input, '--apply', '--timeout', '1'));
  assert.equal((await setup.get('services', 'late')).spec.selector, FROM);
  // Only the first new pod starts, so the rollout cannot end.
  const [first] = await until('a new pod', async () =>
    ((pods) => pods.length > 0 && pods)((await setup.list('pods')).filter(isNew)),
  );
  const isLater = (pod) => isNew(pod) && pod.metadata.uid !== first.metadata.uid;
  setup.cluster.kubelet.stalled.add(isLater).delete(isNew);
  await until('it to serve', () => setup.endpoints.readyPods('web').includes(first.metadata.name));
  await exits(2, setup.migrate(input, '--apply', '--timeout', '1'));
  assert.equal((await setup.get('services', 'late')).spec.selector, TO);
  setup.cluster.kubelet.stalled.delete(isLater);
  await exits(0, setup.migrate(input, '--apply'));
  await setup.assertSafeAndClean(input);
});

test('a Service of one pod needs consent, and gets that pod back', async () => {
  const withPod = (selector) => [...web('StatefulSet', selector), service('web-0', { ...selector, ...POD_0 })];
  const setup = await deployForMigration(withPod(FROM));
  assert.match((await exits(1, setup.migrate(withPod(TO), '--apply'))).stdout, /not safe: .*Service\/web-0 selects by/);
  const left = [web('StatefulSet', TO), withPod(FROM)[2]];
  assert.match(
    (await exits(1, setup.migrate(left, '--apply', '--allow-downtime'))).stdout,
    'Service/web-0 would be left without pods',
  );
  await exits(0, setup.migrate(withPod(TO), '--apply', '--allow-downtime'));
  await setup.endpoints.settlesOn('web-0', 'web', 1);
  assert.equal(setup.endpoints.readyPods('web-0'), ['web-0']);
  assert.not.ok(setup.endpoints.outages().includes('web'));
  setup.stop();
});

test('two workloads behind one Service are judged together', async () => {
  const both = (selector, serviceSelector) => [
    ...web('Deployment', { ...selector, slot: 'a' }, { serviceSelector }),
    workload('Deployment', 'second', { ...selector, slot: 'b' }),
  ];
  const setup = await deployForMigration(both(FROM, FROM));
  await rolledOut(setup.cluster, setup.namespace, 'Deployment/second');
  assert.match(
    (await exits(1, setup.migrate(both(TO, FROM), '--apply'))).stdout,
    'cannot go ahead: Service/web would be left without pods',
  );
  assert.equal(setup.writes, []);
  await exits(0, setup.migrate(both(TO, TO), '--apply'));
  await setup.assertSafeAndClean(both(TO, TO));
});

test('one that has begun is finished, though another cannot go ahead', async () => {
  const other = (selector) => workload('Deployment', 'other', selector, { spec: { strategy: { type: 'Recreate' } } });
  const setup = await deployForMigration([...web('Deployment', FROM), other({ part: 'one' })]);
  await killedBefore('create', setup, web('Deployment', TO));
  const { stderr } = await exits(1, setup.migrate([web('Deployment', TO), other({ part: 'two' })], '--apply'));
  assert.match(stderr, /web has its new selector[^]*nothing else was changed/);
  await setup.assertSafeAndClean(web('Deployment', TO));
});

test('pods whose revision hash another controller made are not replaced', () =>
  forKinds(['StatefulSet', 'DaemonSet'], async (kind) => {
    const setup = await deployForMigration(web(kind, FROM, { pods: { tier: 'front' } }));
    const { cluster, namespace } = setup;
    // A count of collisions goes into the hash, as a controller's own way of printing the template does.
    await cluster.api.patch(`/apis/apps/v1/namespaces/${namespace}/${kind.toLowerCase()}s/web/status`, {
      status: { collisionCount: 3 },
    });
    const options = { pods: { tier: 'front' }, image: 'example.com/web:2' };
    await cluster.apply(namespace, web(kind, FROM, options));
    await rolledOut(cluster, namespace, `${kind}/web`);
    await setup.endpoints.settlesOn('web', 'web', PODS);
    const [pods, input] = [await setup.podUids(), web(kind, { ...FROM, tier: 'front' }, options)];
    assert.match((await exits(0, setup.migrate(input, '--apply'))).stdout, 'pods that restart: none');
    assert.equal(await setup.podUids(), pods);
    await setup.assertSafeAndClean(input);
  }));

test('a full quota of Deployments is no obstacle, and one that is overdrawn stops it first', async () => {
  const setup = await deployForMigration(web('Deployment', FROM));
  const limit = async (count) => {
    const hard = { 'count/deployments.apps': count };
    await setup.cluster.apply(setup.namespace, object('v1', 'ResourceQuota', 'most', { spec: { hard } }));
    await until('the quota to be counted', async () => {
      const { status } = await setup.cluster.api.get(`/api/v1/namespaces/${setup.namespace}/resourcequotas/most`);
      return status.hard?.['count/deployments.apps'] === count && status.used['count/deployments.apps'] === '2';
    });
    const path = `/apis/apps/v1/namespaces/${setup.namespace}/deployments?dryRun=All`;
    await until('admission to go by it', () =>
      setup.cluster.api.create(path, workload('Deployment', 'third', FROM)).then(
        () => false,
        ({ message }) => message.includes(`limited: count/deployments.apps=${count}`),
      ),
    );
  };
  await limit('1');
  assert.match(
    (await exits(2, setup.migrate(web('Deployment', TO), '--apply'))).stderr,
    /nothing was changed.*exceeded quota/,
  );
  assert.equal(setup.writes, []);
  await limit('2');
  await exits(0, setup.migrate(web('Deployment', TO), '--apply'));
  await setup.assertSafeAndClean(web('Deployment', TO));
});

test('a shared Service moves with the workload that has the most pods, and with no other', () =>
  forKinds(['Deployment 0', 'Deployment 1', 'StatefulSet 0'], async (name) => {
    const [kind, replicas] = name.split(' ');
    const both = (selector) => [
      ...web(kind, { ...selector, slot: 'a' }, { serviceSelector: selector }),
      workload('Deployment', 'canary', { ...selector, slot: 'b' }, { spec: { replicas: Number(replicas) } }),
    ];
    const setup = await deployForMigration(both(FROM));
    await rolledOut(setup.cluster, setup.namespace, 'Deployment/canary');
    const alone = await exits(1, setup.migrate(both(TO), '--apply', '--only', 'Deployment/canary'));
    assert.match(
      alone.stdout,
      `not safe: Service/web is shared, and has only ${replicas} of its ${PODS + Number(replicas)} pods`,
    );
    const { stdout } = await exits(0, setup.migrate(both(TO), '--apply'));
    assert.not.match(stdout.slice(stdout.indexOf('Deployment/canary in')), 'Service/web');
    await setup.assertSafeAndClean(both(TO));
  }));

test('one that is finished with reverted manifests does not end as done, and writes no false lock', async () => {
  const [old, moved] = [web('Deployment', FROM), web('Deployment', TO)];
  const setup = await deployForMigration(old);
  await exits(0, setup.run(['lock', '--live'], old));
  const lock = () => readFileSync(join(setup.cwd, 'syncguard.lock'), 'utf8');
  const before = lock();
  await killedBefore('release', setup, moved);
  assert.match((await exits(1, setup.migrate(old, '--apply'))).stderr, 'run this again');
  assert.is(lock(), before);
  await exits(0, setup.migrate(old, '--apply'));
  await setup.assertSafeAndClean(old);
});
