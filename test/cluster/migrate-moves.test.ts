import * as assert from 'uvu/assert';
import { deployForMigration, KINDS, PODS, web } from '../support/migration.ts';
import { NAME } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('migrate, for each kind and each way a selector changes', { seconds: 300 });

const MOVES = {
  'gains a key': [{ app: 'web' }, { app: 'web', tier: 'front' }],
  'loses a key': [{ app: 'web', tier: 'front' }, { app: 'web' }],
  'changes a value': [{ app: 'old' }, { app: 'new' }],
};

for (const kind of KINDS) {
  for (const [index, [name, [from, to]]] of Object.entries(MOVES).entries()) {
    const flags = (index + KINDS.indexOf(kind)) % 2 ? ['--server-side'] : [];
    test(`a ${kind} whose selector ${name}, under ${flags[0] ?? 'client-side'} apply`, async () => {
      const setup = await deployForMigration(web(kind, from), ...flags);
      const input = web(kind, to, { image: 'example.com/web:2' });
      const { status, stderr } = await setup.migrate(input, '--apply');
      assert.is(status, 0, stderr);
      assert.equal((await setup.get('services')).spec.selector, to);
      const pods = (await setup.list('pods')).filter(
        ({ metadata }) => metadata.name.startsWith('web-') && !metadata.deletionTimestamp,
      );
      assert.equal(
        pods.map(({ spec }) => spec.containers[0].image),
        Array(PODS).fill('example.com/web:2'),
      );
      // maxSurge bounds what ReplicaSets ask for. One may start its pod before the other has deleted its own.
      if (kind === 'Deployment') assert.is(setup.seen.mostAskedFor, PODS + 1);
      else assert.is(setup.seen.mostStarted, PODS);
      assert.equal((await setup.assertSafeAndClean(input)).spec.selector.matchLabels, to);
      // A later change meets no conflict with the migration's writes.
      await setup.cluster.apply(
        setup.namespace,
        web(kind, to, { image: 'example.com/web:3', serviceSelector: { ...to, team: 'shop' } }),
        ...flags,
      );
    });
  }

  test(`a ${kind} whose kept selector moves to its unique one keeps its pods`, async () => {
    const input = web(kind, { team: 'shop' });
    const setup = await deployForMigration(web(kind, { team: 'shop' }, { pods: { [NAME]: 'web' } }));
    const pods = await setup.podUids();
    const { status, stdout, stderr } = await setup.migrate(input, '--apply');
    assert.is(status, 0, stderr);
    assert.match(stdout, 'pods that restart: none');
    assert.equal(await setup.podUids(), pods);
    await setup.endpoints.settlesOn('web', 'web', PODS);
    assert.equal((await setup.assertSafeAndClean(input)).spec.selector.matchLabels, { team: 'shop', [NAME]: 'web' });
  });

  test(`a ${kind} is migrated although the process is killed after each write in turn`, async () => {
    const [from, to] = MOVES['changes a value'];
    const setup = await deployForMigration(web(kind, from), '--server-side');
    const input = web(kind, to);
    const isLeaseOnly = ({ method, body }) => method === 'PATCH' && body.data?.renewed && !body.data.state;
    const done = new Set();
    let kills = 0;
    for (let result; result?.status !== 0;) {
      const running = setup.migrate(input, '--apply');
      setup.hooks.onWrite = async (write) => {
        // A step may repeat a write that it is not sure of. Each is killed after once.
        const key = JSON.stringify({
          ...write,
          body: {
            ...write.body,
            metadata: { ...write.body?.metadata, resourceVersion: 0 },
            data: write.body?.data?.state,
            preconditions: 0,
          },
        });
        if (isLeaseOnly(write) || done.has(key)) return;
        done.add(key);
        kills++;
        running.child.kill('SIGKILL');
        await running;
      };
      result = await running;
      assert.ok(result.status === 0 || result.signal === 'SIGKILL', result.stderr);
    }
    assert.ok(kills > 20, `killed only ${kills} times`);
    const unconditional = setup.writes.filter(
      ({ method, body }) => method !== 'POST' && !body.metadata?.resourceVersion && !body.preconditions?.uid,
    );
    assert.equal(unconditional, []);
    assert.equal((await setup.assertSafeAndClean(input)).spec.selector.matchLabels, to);
  });
}
