import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { accountWith } from '../support/accounts.ts';
import { ROOT } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { crd, withCrds } from '../support/custom-kinds.ts';
import { rolledOut } from '../support/endpoints.ts';
import { fromYaml, object, pick, workload } from '../support/manifests.ts';
import { deployForMigration, exits, forKinds, KINDS, PODS, web } from '../support/migration.ts';
import { suite } from '../support/suite.ts';

const test = suite('what migrate guards against', { seconds: 300 });

const [FROM, TO] = [{ app: 'old' }, { app: 'new' }];
const WIDER = { ...FROM, tier: 'front' };
const BROKEN = 'example.com/web:broken';
const CLAIM = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

const plural = (kind) => `${kind.toLowerCase()}s`;
const imageOf = ({ spec }) => spec.containers[0].image;
const podsOf = async ({ list }) =>
  (await list('pods')).filter(({ metadata }) => metadata.name.startsWith('web-') && !metadata.deletionTimestamp);

/** Keeps the namespace's pods of the broken image from becoming ready, until the returned function is called. */
function stall({ cluster, namespace }) {
  const stalls = (pod) => pod.metadata.namespace === namespace && imageOf(pod) === BROKEN;
  cluster.kubelet.stalled.add(stalls);
  return () => cluster.kubelet.stalled.delete(stalls);
}

test('the plan writes nothing, --only limits the move, and the lock follows it', () =>
  forKinds(KINDS, async (kind) => {
    const other = (selector) => workload('Deployment', 'other', selector);
    const deployed = [...web(kind, FROM), other({ part: 'one' })];
    const setup = await deployForMigration(deployed);
    await rolledOut(setup.cluster, setup.namespace, 'Deployment/other');
    await exits(0, setup.run(['lock', '--live'], deployed));
    const input = [...web(kind, WIDER), other({ part: 'one' })];
    assert.match((await exits(1, setup.run(['lock', '--check'], input))).stderr, 'syncguard migrate');

    const both = [...web(kind, WIDER), other({ part: 'two' })];
    const plan = await exits(0, setup.migrate(both));
    assert.match(plan.stdout, `${kind}/web in`);
    assert.match(plan.stdout, 'Deployment/other in');
    assert.match(plan.stdout, /pods that restart: all( 2)?, once/);
    assert.match(plan.stderr, 'Add --apply');
    const narrow = (await exits(0, setup.run(['migrate'], both, { COLUMNS: '60' }))).stdout;
    assert.equal(narrow.split(/\s+/), plan.stdout.split(/\s+/));
    const overlong = (text) => text.split('\n').filter((line) => line.length > 60 && /^.{25,}\S \S/.test(line));
    assert.equal([overlong(narrow), overlong(plan.stdout).length > 0], [[], true]);
    assert.equal(setup.writes, []);

    const { stderr } = await exits(0, setup.migrate(both, '--apply', '--only', `${kind}/web`));
    assert.match(stderr.split('\n')[0], 'about to write to context test');
    assert.match(stderr, 'syncguard.lock is not updated');
    assert.equal((await setup.get('deployments', 'other')).spec.selector.matchLabels, { part: 'one' });

    assert.match((await exits(0, setup.migrate(input, '--apply'))).stderr, /wrote syncguard.lock. Commit it/);
    await exits(0, setup.run(['lock', '--check'], input));
    assert.equal((await setup.assertSafeAndClean(input)).spec.selector.matchLabels, WIDER);
  }));

test('downtime needs consent', () => {
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const cases = {
    'its strategy is Recreate': ['Deployment', { spec: { strategy: { type: 'Recreate' } } }],
    'its one pod stops before the next starts': ['StatefulSet', { spec: { replicas: 1 } }],
    'the claim data takes a single writer': ['Deployment', { podSpec: { volumes } }],
    'its maxUnavailable covers every node': [
      'DaemonSet',
      { spec: { updateStrategy: { rollingUpdate: { maxUnavailable: '100%' } } } },
    ],
    'the port 9443, which the new pods lack': ['Deployment', {}, { ports: [{ containerPort: 8443 }] }],
  };
  return forKinds(Object.keys(cases), async (reason) => {
    const [kind, options, changes] = cases[reason];
    const claim = object('v1', 'PersistentVolumeClaim', 'data', { spec: CLAIM });
    const setup = await deployForMigration([...web(kind, FROM, options), claim]);
    const input = [...web(kind, WIDER, { ...options, ...changes }), claim];
    const { stdout } = await exits(1, setup.migrate(input, '--apply'));
    assert.match(stdout, new RegExp(`not safe: .*${reason}.*--allow-downtime`));
    assert.equal(setup.writes, []);
    await exits(0, setup.migrate(input, '--apply', '--allow-downtime'));
    assert.equal((await setup.get(plural(kind))).spec.selector.matchLabels, WIDER);
    setup.stop();
  });
});

test('the documented roles suffice, fewer stop it first, and claims and the live replica count survive', async () => {
  const cluster = await controlPlane();
  const roles = (file) => fromYaml(readFileSync(join(ROOT, 'examples/rbac', file), 'utf8'));
  const { rules: reading } = pick(roles('reader.yaml'), 'ClusterRole/syncguard-neighbors');
  const { rules: writing } = pick(roles('migrate.yaml'), 'ClusterRole/syncguard-migrate');
  const { rules: disowning } = pick(roles('migrate.yaml'), 'ClusterRole/syncguard-migrate-claims');

  await forKinds(KINDS, async (kind) => {
    const claims = {
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM }],
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Delete' },
    };
    const options = { spec: { replicas: undefined, ...(kind === 'StatefulSet' && claims) } };
    const setup = await deployForMigration(web(kind, FROM, options), '--server-side');
    const { namespace } = setup;
    const replicas = kind === 'DaemonSet' ? undefined : 3;
    if (replicas) {
      await cluster.api.patch(`/apis/apps/v1/namespaces/${namespace}/${plural(kind)}/web/scale`, {
        spec: { replicas },
      });
      await setup.endpoints.settlesOn('web', 'web', replicas);
      await rolledOut(cluster, namespace, `${kind}/web`);
      setup.seen.fewestReady = replicas;
    }
    const liveClaims = async () =>
      (await setup.list('persistentvolumeclaims'))
        .map(({ metadata }) => metadata)
        .filter((each) => !each.deletionTimestamp);
    const before = await liveClaims();
    assert.is(before.length, kind === 'StatefulSet' ? replicas : 0);

    const input = web(kind, TO, options);
    const migrateAs = async (name, rules) => {
      const KUBECONFIG = await accountWith(cluster, namespace, [...reading, ...rules], name);
      return setup.run(['migrate', '--apply'], input, { KUBECONFIG });
    };
    const noUpdate = writing.map((rule) => ({
      ...rule,
      verbs: rule.verbs.map((verb) => verb.replace('update', 'get')),
    }));
    const { stderr } = await exits(2, migrateAs('limited', noUpdate));
    assert.match(stderr, `nothing was changed, because you may not update ${plural(kind)}`);
    assert.equal(await setup.list('configmaps'), []);
    assert.is((await setup.get(plural(kind))).metadata.finalizers, undefined);

    if (kind === 'StatefulSet') {
      assert.match((await exits(2, migrateAs('unadmitted', writing))).stderr, /nothing was changed.*can't delete/);
      assert.equal(await setup.list('configmaps'), []);
    }
    await exits(0, migrateAs('documented', kind === 'StatefulSet' ? [...writing, ...disowning] : writing));
    const after = await setup.assertSafeAndClean(input);
    assert.is(after.spec.replicas, replicas);
    assert.equal(
      (await liveClaims()).map(({ uid, ownerReferences }) => [uid, ownerReferences?.[0].uid]),
      before.map(({ uid }) => [uid, after.metadata.uid]),
    );
  });
});

test('pods that the strategy holds back are kept, as the plan says', () => {
  const cases = {
    'a StatefulSet under OnDelete': ['StatefulSet', { type: 'OnDelete' }, 'none until you delete them', PODS],
    'a DaemonSet under OnDelete': ['DaemonSet', { type: 'OnDelete' }, 'none until you delete them', PODS],
    'a partition': ['StatefulSet', { rollingUpdate: { partition: 1 } }, 'those from ordinal 1 up', 1],
  };
  return forKinds(Object.keys(cases), async (name) => {
    const [kind, updateStrategy, restarts, kept] = cases[name];
    const setup = await deployForMigration(web(kind, FROM, { spec: { updateStrategy } }));
    const [old, input] = [await setup.podUids(), web(kind, TO, { spec: { updateStrategy } })];
    assert.match((await exits(0, setup.migrate(input, '--apply'))).stdout, `pods that restart: ${restarts}`);
    assert.is((await setup.podUids()).filter((uid) => old.includes(uid)).length, kept);
    await setup.assertSafeAndClean(input);
  });
});

test('of two runs at once, one acts', () =>
  forKinds(KINDS, async (kind) => {
    const setup = await deployForMigration(web(kind, FROM));
    const resume = stall(setup);
    const input = web(kind, WIDER, { image: BROKEN });
    const runs = [setup.migrate(input, '--apply'), setup.migrate(input, '--apply')];
    const { stderr } = await exits(2, Promise.race(runs));
    assert.match(stderr, `another run is migrating ${kind}/web`);
    assert.not.match(stderr, /web \d+\/\d+:/);
    resume();
    assert.equal((await Promise.all(runs)).map(({ status }) => status).sort(), [0, 2]);
    await setup.assertSafeAndClean(input);
  }));

test('a run that has lost its lease stops waiting', async () => {
  const setup = await deployForMigration(web('Deployment', FROM));
  stall(setup);
  const running = setup.migrate(web('Deployment', WIDER, { image: BROKEN }), '--apply');
  await until('the rollout to stall', async () => (await podsOf(setup)).some((pod) => imageOf(pod) === BROKEN));
  const { metadata } = (await setup.list('configmaps')).find(({ data }) => data?.holder);
  await setup.cluster.api.patch(`/api/v1/namespaces/${setup.namespace}/configmaps/${metadata.name}`, {
    data: { holder: 'elsewhere 1' },
  });
  assert.match((await exits(2, running)).stderr, 'another run has taken over');
  setup.stop();
});

/** Leaves a migration waiting for a pod that never becomes ready. */
async function stalledMigration(kind, selector) {
  const setup = await deployForMigration(web(kind, FROM));
  const old = await setup.podUids();
  stall(setup);
  const input = web(kind, selector, { image: BROKEN });
  // On a busy machine an earlier wait may run out first.
  const stderr = await until('the rollout to stall', async () => {
    const { stderr } = await exits(2, setup.migrate(input, '--apply', '--timeout', '1'));
    const isStuck = (await podsOf(setup)).some((pod) => imageOf(pod) === BROKEN);
    return isStuck && /gave up .* the rollout/.test(stderr) && stderr;
  });
  assert.match(stderr, /To go on, mend the manifests.*To go back.*--revert/);
  const serving = (await podsOf(setup)).filter(({ metadata }) => old.includes(metadata.uid));
  assert.is(serving.length, kind === 'Deployment' ? PODS : PODS - 1);
  await setup.endpoints.settlesOn('web', 'web', serving.length);
  return { setup, input };
}

test('a stalled rollout goes on with a mended manifest, and not from a newer state', () =>
  forKinds(KINDS, async (kind) => {
    const { setup } = await stalledMigration(kind, WIDER);
    const input = web(kind, WIDER, { image: 'example.com/web:2' });
    const [{ metadata, data }] = await setup.list('configmaps');
    const setState = (state) =>
      setup.cluster.api.patch(`/api/v1/namespaces/${setup.namespace}/configmaps/${metadata.name}`, { data: { state } });
    const written = setup.writes.length;
    await setState(JSON.stringify({ ...JSON.parse(data.state), version: 2 }));
    assert.match((await exits(2, setup.migrate(input, '--apply'))).stderr, 'a newer syncguard began');
    await setState(data.state);
    if (kind === 'Deployment') {
      const recreated = web(kind, WIDER, { spec: { strategy: { type: 'Recreate' } } });
      assert.match((await exits(1, setup.migrate(recreated, '--apply'))).stdout, /not safe: .*Recreate/);
    }
    const encrypted = [{ ...input[0], sops: { mac: 'x' } }, input[1]];
    assert.match((await exits(1, setup.migrate(encrypted, '--apply'))).stdout, 'It is encrypted');
    assert.match((await exits(0, setup.migrate(input))).stderr, 'nothing was changed');
    assert.is(setup.writes.length, written);

    await exits(0, setup.migrate(input, '--apply'));
    assert.equal((await podsOf(setup)).map(imageOf), Array(PODS).fill('example.com/web:2'));
    await setup.assertSafeAndClean(input);
  }));

test('a stalled rollout goes back with --revert', () =>
  forKinds(KINDS, async (kind) => {
    const { setup, input } = await stalledMigration(kind, TO);
    const { stderr } = await exits(0, setup.migrate(input, '--apply', '--revert'));
    assert.match(stderr, 'Put it into the manifests too');
    assert.equal((await podsOf(setup)).map(imageOf), Array(PODS).fill('example.com/web:1'));
    await setup.assertSafeAndClean(web(kind, TO));
  }));

/** Serves a kind that takes any fields for as long as `work` runs. `work` gets the path of a namespace's objects. */
function withKind(group, version, kind, work) {
  const definition = crd(kind, plural(kind), group, 'Namespaced');
  definition.spec.versions[0].name = version;
  return withCrds([definition], () =>
    work((namespace) => `/apis/${group}/${version}/namespaces/${namespace}/${plural(kind)}`),
  );
}

/** Deploys with the metadata that a host adds after rendering. */
async function deployTracked(kind, trackingFor, ...flags) {
  const setup = await deployForMigration(web(kind, FROM), ...flags);
  const tracking = trackingFor(setup.namespace);
  await setup.cluster.apply(setup.namespace, web(kind, FROM, tracking), ...flags);
  await rolledOut(setup.cluster, setup.namespace, `${kind}/web`);
  const input = web(kind, WIDER);
  return {
    setup,
    async refusal(...args) {
      const { stdout } = await exits(1, setup.migrate(input, '--apply', ...args));
      assert.equal(setup.writes, []);
      return stdout;
    },
    async finish(...args) {
      await exits(0, setup.migrate(input, '--apply', ...args));
      const { metadata } = await setup.get(plural(kind));
      for (const [section, entries] of Object.entries(tracking))
        assert.equal({ ...metadata[section], ...entries }, metadata[section]);
      await setup.assertSafeAndClean(web(kind, WIDER, tracking));
    },
  };
}

const trackedBy = (application, kind = 'Application') => ({
  annotations: { 'argocd.argoproj.io/tracking-id': `${application}:apps/${kind}:shop/web` },
});

test('Argo CD and its parent must be suspended, and its tracking survives', () =>
  withKind('argoproj.io', 'v1alpha1', 'Application', (pathIn) =>
    forKinds(KINDS, async (kind) => {
      const { setup, refusal, finish } = await deployTracked(kind, (namespace) => ({
        ...trackedBy(`${namespace}_shop`, kind),
        labels: { 'app.kubernetes.io/instance': 'shop' },
      }));
      const { cluster, namespace } = setup;
      const command = (name) => `"argocd app set ${namespace}/${name} --sync-policy none"`;
      const suspend = (name) => cluster.api.patch(`${pathIn(namespace)}/${name}`, { spec: { syncPolicy: null } });
      assert.match(await refusal(), `cannot be read from here. Suspend it (${command('shop')}), then pass --suspended`);

      const application = (name, options) =>
        object('argoproj.io/v1alpha1', 'Application', name, { spec: { syncPolicy: { automated: {} } } }, options);
      const root = application('root');
      root.metadata.ownerReferences = [
        { apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', name: 'all', uid: '1' },
      ];
      await cluster.api.create(pathIn(namespace), root);
      await cluster.api.create(pathIn(namespace), application('shop', trackedBy(`${namespace}_root`)));
      const both = await refusal('--suspended');
      assert.match(both, new RegExp(`${command('root')} \\(ApplicationSet all .*\\n.*${command('shop')}`));
      await suspend('shop');
      assert.match(await refusal(), command('root'));
      await suspend('root');
      await finish();
    }),
  ));

test('an Application counts for as long as it, or a parent that would resume it, can sync', () =>
  withKind('argoproj.io', 'v1alpha1', 'Application', async (pathIn) => {
    const { setup } = await deployTracked('Deployment', (namespace) => ({
      labels: { 'app.kubernetes.io/instance': `${namespace}-shop` },
    }));
    const { cluster, namespace } = setup;
    const create = (name, body, annotations?) =>
      cluster.api.create(
        pathIn(namespace),
        object('argoproj.io/v1alpha1', 'Application', `${namespace}-${name}`, body, { annotations }),
      );
    const automated = (settings = {}) => ({ spec: { syncPolicy: { automated: settings } } });
    const child = trackedBy(`${namespace}-root`).annotations;
    const applied = (body) => ({ ...child, 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(body) });
    await create('root', automated());
    for (const [body, annotations, expected] of [
      [automated({ enabled: false }), {}, []],
      [{ operation: { sync: {} } }, {}, ['shop']],
      [automated(), { ...child, 'argocd.argoproj.io/skip-reconcile': 'true' }, []],
      [{}, applied(automated()), ['root']],
      [{}, applied({}), []],
    ]) {
      await create('shop', body, annotations);
      const { stdout } = await setup.migrate(web('Deployment', WIDER));
      assert.equal(
        [...stdout.matchAll(/-(\w+) would undo the work/g)].map((match) => match[1]),
        expected,
      );
      await cluster.api.delete(`${pathIn(namespace)}/${namespace}-shop`);
    }
    setup.stop();
  }));

test("Argo CD's field manager alone shows that it manages a workload", async () => {
  const setup = await deployForMigration(web('Deployment', FROM), '--server-side', '--field-manager=argocd-controller');
  assert.match((await exits(1, setup.migrate(web('Deployment', WIDER)))).stdout, 'then pass --suspended');
  setup.stop();
});

test('--revert before a start, --only for another kind, and a workload that has changed since the plan do nothing', async () => {
  const [setup, input] = [await deployForMigration(web('Deployment', FROM)), web('Deployment', TO)];
  assert.match((await exits(1, setup.migrate(input, '--apply', '--revert'))).stdout, 'and this one has not');
  assert.match((await exits(2, setup.migrate(input, '--only', 'Service/web'))).stderr, 'only Deployments');
  assert.equal(setup.writes, []);
  setup.hooks.onWrite = async () => {
    setup.hooks.onWrite = () => {};
    await setup.cluster.apply(setup.namespace, web('Deployment', FROM, { image: 'example.com/web:2' }));
  };
  assert.match((await exits(2, setup.migrate(input, '--apply'))).stderr, 'Nothing was done');
  await until('its state to go', async () => (await setup.list('configmaps')).length === 0);
  assert.not.ok((await setup.get('deployments')).metadata.deletionTimestamp);
  setup.stop();
});

const fluxLabels = (prefix) => (namespace) => ({
  labels: { [`${prefix}/name`]: 'shop', [`${prefix}/namespace`]: namespace },
});

test('Flux must be suspended, and its tracking survives', () =>
  withKind('kustomize.toolkit.fluxcd.io', 'v1', 'Kustomization', (pathIn) =>
    forKinds(KINDS, async (kind) => {
      const { setup, refusal, finish } = await deployTracked(
        kind,
        fluxLabels('kustomize.toolkit.fluxcd.io'),
        '--server-side',
      );
      const { cluster, namespace } = setup;
      await cluster.api.create(pathIn(namespace), object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'shop'));
      assert.match(await refusal('--suspended'), `Suspend it first: "flux suspend kustomization shop -n ${namespace}"`);
      await cluster.api.patch(`${pathIn(namespace)}/shop`, { spec: { suspend: true } });
      await finish();
    }),
  ));

test('a controller that cannot be seen takes the word of --suspended', () =>
  forKinds(KINDS, async (kind) => {
    const { refusal, finish } = await deployTracked(kind, fluxLabels('helm.toolkit.fluxcd.io'));
    assert.match(await refusal(), /flux suspend helmrelease shop .* then pass --suspended/);
    await finish('--suspended');
  }));
