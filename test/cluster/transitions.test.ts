import * as assert from 'uvu/assert';
import { listRules } from '../../src/cluster/rbac.ts';
import { accountWith } from '../support/accounts.ts';
import { syncguard } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { addCrds, removeCrds } from '../support/custom-kinds.ts';
import { preSync } from '../support/live-gate.ts';
import { deployment, toYaml, workload } from '../support/manifests.ts';
import { application } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { definition, FIXED, GROUP, held, sample, SAMPLES, text, TRANSITIONS } from '../support/transitions.ts';

const test = suite("CRDs' transition rules, against the API server");
const STYLES = { 'client-side': [], 'server-side': ['--server-side', '--force-conflicts'] };
let cluster;

const listOf = (namespace) => `/apis/${GROUP}/v1/namespaces/${namespace}/samples`;
const live = (namespace, manifests, kubeconfig = cluster.kubeconfig) =>
  syncguard(['--live', '--kubeconfig', kubeconfig, '-n', namespace], { input: toYaml(manifests) });

/** The titles of the updates on which `--live`, the dry run and the expected verdict do not all agree. */
async function disagreements(namespace, updates, flags, kubeconfig) {
  const manifests = updates.map(({ next }) => next);
  const dryRun = ['apply', '-n', namespace, '--validate=false', '--dry-run=server', '-f', '-', ...flags];
  const [server, ours] = await Promise.all([
    cluster.kubectl(dryRun, manifests),
    live(namespace, manifests, kubeconfig),
  ]);
  assert.not.match(ours.stderr, 'not-compared');
  return updates.flatMap(({ title, next: { metadata }, verdict }) => {
    const rejections = [!server.stdout.includes(`/${metadata.name} `), ours.stderr.includes(`/${metadata.name}`)];
    return rejections.every((each) => each === (verdict === 'rejected')) ? [] : `${title}: ${rejections}`;
  });
}

test.before(async () => {
  cluster = await controlPlane();
  await addCrds(cluster, [SAMPLES]);
  await until('the schema', () => cluster.api.get(`/openapi/v3/apis/${GROUP}/v1`).catch(() => false));
});

test.after(() => removeCrds(cluster, [SAMPLES]));

for (const [style, flags] of Object.entries(STYLES)) {
  test(`--live agrees with the dry run of ${style} apply, also where it may not read CRDs`, async () => {
    const namespace = await cluster.newNamespace();
    await cluster.apply(
      namespace,
      TRANSITIONS.map(({ old }) => old),
      ...flags,
    );
    assert.equal(await disagreements(namespace, TRANSITIONS, flags), []);
    const kubeconfig = await accountWith(cluster, namespace, listRules([`Sample.${GROUP}`]));
    assert.equal(await disagreements(namespace, TRANSITIONS, flags, kubeconfig), []);
  });

  test(`empty fields in an embedded object's metadata count as ${style} apply counts them`, async () => {
    const namespace = await cluster.newNamespace();
    await cluster.apply(namespace, sample({ embedded: held({}) }), ...flags);
    const next = sample({ embedded: held({ labels: {}, creationTimestamp: null }) });
    const verdict = style === 'server-side' ? 'rejected' : 'accepted';
    assert.equal(await disagreements(namespace, [{ title: style, next, verdict }], flags), []);
  });

  test(`${style} apply leaves alone what a controller set, and the status`, async () => {
    const namespace = await cluster.newNamespace();
    const [x, y] = [{ name: 'x' }, { name: 'y' }];
    const running = { phase: 'Running' };
    const updates = [
      ['accepted', { stays: { b: 'b' } }, { spec: { stays: { a: 'a' } } }, { stays: { b: 'c' } }],
      ['accepted', {}, { spec: { nested: { items: [x] } } }, { note: 'b' }],
      ['rejected', {}, { spec: { fixed: 'a' } }, { fixed: 'b' }],
      ['rejected', { grows: 1 }, { spec: { grows: 5 } }, { grows: 1 }],
      ['rejected', { slot: 'a' }, { status: running }, { slot: 'b' }],
      ['accepted', { slot: 'a' }, { status: { phase: 'Done' } }, { slot: 'b' }, running],
    ].map(([verdict, before, patch, after, status], index) => ({
      title: JSON.stringify([before, patch, after]),
      verdict,
      patch,
      old: sample(before, `case-${index}-x`),
      next: { ...sample(after, `case-${index}-x`), status },
    }));
    await cluster.apply(
      namespace,
      updates.map(({ old }) => old),
      ...flags,
    );
    for (const { old, patch } of updates)
      await cluster.api.patch(
        `${listOf(namespace)}/${old.metadata.name}${patch.status ? '/status' : ''}?fieldManager=operator`,
        patch,
      );
    // Only server-side apply merges a list by its keys.
    const shared = sample({ nested: { items: [x, y] } }, 'shared-x');
    await cluster.api.create(`${listOf(namespace)}?fieldManager=operator`, shared);
    const verdict = style === 'server-side' ? 'accepted' : 'rejected';
    await cluster.apply(namespace, sample({ note: 'a' }, 'shared-x'), ...flags);
    updates.push({ title: 'shared', verdict, next: sample({ nested: { items: [x] } }, 'shared-x') });
    assert.equal(await disagreements(namespace, updates, flags), []);
  });
}

test('what a webhook made of the same manifest is no change', async () => {
  const namespace = await cluster.newNamespace();
  const manifest = sample({ fixed: 'a' });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest) };
  await cluster.api.create(listOf(namespace), sample({ fixed: 'A' }, 'one', { annotations }));
  const [same, other] = [await live(namespace, manifest), await live(namespace, sample({ fixed: 'b' }))];
  assert.equal([same.status, other.status], [0, 1], same.stderr + other.stderr);
});

test('a role that may not list the kind still works, with one note', async () => {
  const namespace = await cluster.newNamespace();
  const samples = (fixed) => ['one', 'two'].map((name) => sample({ fixed }, name));
  await cluster.apply(namespace, samples('a'));
  const { status, stderr } = await live(namespace, samples('b'), await accountWith(cluster, namespace, []));
  assert.is(status, 0, stderr);
  assert.is(stderr.match(/not-compared/g).length, 1);
  assert.match(stderr, `Updates of Sample.${GROUP} were not checked`);
  assert.not.match(stderr, /^warning/m);
});

test("Argo CD's gate goes by the destination's CRD, or by one in the same sync", async () => {
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, sample({ fixed: 'a' }));
  const manifests = [deployment('web', { app: 'web' }), sample({ fixed: 'b' })];
  const refused = await preSync(namespace, application(manifests));
  assert.is(refused.status, 1, refused.stderr);
  assert.match(refused.stderr, 'is fixed');
  const loosened = definition({ fixed: text(), other: text(FIXED) });
  const passed = await preSync(namespace, application([loosened, manifests]));
  assert.is(passed.status, 0, passed.stderr);
});

test("--live knows the server's release", async () => {
  const namespace = await cluster.newNamespace();
  const database = (revisionHistoryLimit) =>
    workload('StatefulSet', 'db-x', { app: 'db' }, { spec: { replicas: 0, revisionHistoryLimit } });
  await cluster.apply(namespace, database(3));
  const verdict = parseInt((await cluster.api.get('/version')).minor) < 33 ? 'rejected' : 'accepted';
  assert.equal(await disagreements(namespace, [{ title: 'history', verdict, next: database(4) }], []), []);
});
