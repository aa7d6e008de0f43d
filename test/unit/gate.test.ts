import * as assert from 'uvu/assert';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { deployment, job, object, operator, service, toYaml, workload } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';
import { lockOf, verdictOf } from '../support/verdicts.ts';

const test = suite('the gate');
const FLUX = 'kustomize.toolkit.fluxcd.io';
const HOOK = { 'argocd.argoproj.io/hook': 'PreSync' };
const syncOptions = (options) => ({ annotations: { 'argocd.argoproj.io/sync-options': options } });
const FORCED = { annotations: { [`${FLUX}/force`]: 'enabled' } };

const migrate = (version, options) => job('migrate', { app: 'migrate' }, { image: `shop:${version}`, ...options });
const shop = (app, options) => deployment('shop', { app }, options);
const secret = (body) => object('v1', 'Secret', 'token', { immutable: true, ...body });
const fromCluster = (manifests) => ({
  deployed: {
    source: 'cluster',
    isLive: true,
    name: 'test',
    objects: readObjects({ name: 'cluster', text: toYaml(manifests) }, 'default'),
  },
});

/** The verdict, which a manifest and its lock must share. */
function verdict(old, next, options) {
  const byManifest = verdictOf(sync(next, { baseline: old, ...options }));
  assert.is(verdictOf(sync(next, { deployed: lockOf(old, options), ...options })), byManifest, 'the lock differs');
  return byManifest;
}

test('an incoming hook is not an update', () => {
  assert.is(verdict(migrate(1), migrate(2)), 'rejected');
  for (const annotations of [HOOK, { 'helm.sh/hook': 'pre-install, pre-upgrade' }])
    assert.is(verdict(migrate(1), migrate(2, { annotations })), 'accepted');
});

test('an object with a generated name is not an update', () => {
  const generated = (version) => ({ ...migrate(version), metadata: { generateName: 'migrate' } });
  assert.is(verdict([generated(1), migrate(1)], generated(2)), 'accepted');
});

for (const [why, options] of [
  ['it was a hook', { annotations: HOOK }],
  ['it has a TTL', { spec: { ttlSecondsAfterFinished: 0 } }],
])
  test(`a Job that may be gone, since ${why}, is a warning unless the cluster has it`, () => {
    const result = sync(migrate(2), { baseline: migrate(1, options) });
    assert.equal(result.said('immutable-field'), ['warning Job/migrate']);
    assert.match(result.report, why);
    assert.not(sync(migrate(2), { deployed: lockOf(migrate(1, options)) }).refused);
    assert.equal(sync(migrate(2), fromCluster(migrate(1, options))).said('immutable-field'), ['error Job/migrate']);
  });

test('an object that its host recreates passes, with the cost', () => {
  for (const marker of [
    syncOptions('Force=true, Replace=true'),
    FORCED,
    { labels: { [`${FLUX}/force`]: 'Enabled' } },
  ]) {
    const result = sync(shop('b', marker), { baseline: shop('a') });
    assert.equal(result.said('recreated'), ['warning Deployment/shop']);
    assert.match(result.report, 'will be recreated: all its pods stop');
    assert.not(result.refused);
  }
});

test('a marker on the deployed object counts too, also in a lock', () => {
  for (const baseline of [{ baseline: migrate(1, FORCED) }, { deployed: lockOf(migrate(1, FORCED)) }])
    assert.match(sync(migrate(2), baseline).report, 'it runs again');
});

test('Replace alone recreates nothing, and Force alone only on a rejection', () => {
  assert.is(verdict(shop('a'), shop('b', syncOptions('Replace=true'))), 'rejected');
  const unchanged = (options) => sync(shop('a', syncOptions(options)), { baseline: shop('a') }).said('recreated');
  assert.equal(unchanged('Force=true'), []);
  assert.equal(unchanged('Force=true,Replace=true'), ['warning Deployment/shop']);
});

test('recreating what holds data is refused', () => {
  const claim = (mode) => object('v1', 'PersistentVolumeClaim', 'data', { spec: { accessModes: [mode] } }, FORCED);
  const result = sync(claim('ReadWriteMany'), { baseline: claim('ReadWriteOnce') });
  assert.equal(result.said('recreated'), ['error PersistentVolumeClaim/data']);
  assert.match(result.report, 'loses the data on its volume');

  for (const [whenDeleted, severity] of [
    ['Retain', 'warning'],
    ['Delete', 'error'],
  ]) {
    const set = (serviceName) =>
      workload(
        'StatefulSet',
        'db',
        { app: 'db' },
        { ...FORCED, spec: { serviceName, persistentVolumeClaimRetentionPolicy: { whenDeleted } } },
      );
    assert.equal(sync(set('b'), { deployed: lockOf(set('a')) }).said('recreated'), [`${severity} StatefulSet/db`]);
  }
});

test('a recreation that our own edit would cause is refused', () => {
  const input = [operator('backup', syncOptions('Force=true,Replace=true')), operator('cache')];
  const result = sync(input, { baseline: input });
  assert.equal(result.said('recreated'), ['error Deployment/backup-controller-manager']);
  assert.match(result.report, "syncguard's own edit");
});

test('an object that its host skips is not compared', () => {
  for (const annotations of [
    { 'argocd.argoproj.io/hook': 'Skip' },
    { [`${FLUX}/reconcile`]: 'disabled' },
    { [`${FLUX}/ssa`]: 'Ignore' },
    { [`${FLUX}/ssa`]: 'IfNotPresent' },
  ])
    assert.is(verdict(shop('a'), shop('b', { annotations })), 'accepted');
  assert.is(verdict(shop('a'), shop('b', { annotations: { [`${FLUX}/ssa`]: 'Merge' } })), 'rejected');
});

test('a Service that the input leaves without pods is a warning', () => {
  const app = (pods, selected) => [shop('shop', { pods }), service('shop', { app: 'shop', ...selected })];
  const [v1, v2] = [{ version: 'v1' }, { version: 'v2' }];
  const meanwhile = sync(app(v2, v2), { baseline: app(v1, v1) });
  assert.equal(meanwhile.said('lost-pods'), ['warning Service/shop']);
  assert.match(meanwhile.report, 'no endpoints until new pods');
  assert.match(sync(app(v2, v1), { baseline: app(v1, v1) }).report, 'selects nothing');
  assert.equal(sync(app(v2, {}), { baseline: app(v1, {}) }).said('lost-pods'), []);
  assert.equal(sync(app(v1, v1), { baseline: app(v1, {}) }).said('lost-pods'), []);
});

test('a Service that widens, or stays as it is, loses no pods by a lock', () => {
  const app = (selected) => [shop('shop', { pods: { version: 'v1' } }), service('shop', { app: 'shop', ...selected })];
  for (const selected of [{}, { version: 'v1' }])
    assert.equal(sync(app(selected), { deployed: lockOf(app({ version: 'v1' })) }).said('lost-pods'), []);
});

test("a Rollout's selector is immutable", () => {
  const rollout = (app, options) => workload('Rollout', 'shop', { app }, options);
  assert.is(verdict(rollout('a'), rollout('b')), 'rejected');
  assert.is(verdict(rollout('a'), rollout('a', { pods: { team: 'a' } })), 'accepted');
});

test("a ClusterResourceSet's selector and strategy are immutable", () => {
  const set = (spec) =>
    object('addons.cluster.x-k8s.io/v1beta1', 'ClusterResourceSet', 'cni', {
      spec: { clusterSelector: { matchLabels: { cni: 'a' } }, ...spec },
    });
  assert.is(verdict(set(), set({ clusterSelector: { matchLabels: { cni: 'b' } } })), 'rejected');
  assert.is(verdict(set(), set({ strategy: 'Reconcile' })), 'rejected');
  assert.is(verdict(set(), set({ strategy: 'ApplyOnce', resources: [{ kind: 'Secret', name: 'a' }] })), 'accepted');
});

test('clusterName is immutable, in whichever version', () => {
  for (const kind of ['MachineDeployment', 'MachineSet', 'MachinePool', 'Machine', 'MachineHealthCheck']) {
    const of = (clusterName, version) =>
      object(`cluster.x-k8s.io/${version}`, kind, 'workers', { spec: { clusterName } });
    assert.is(verdict(of('a', 'v1beta1'), of('b', 'v1beta2')), 'rejected');
    assert.is(verdict(of('a', 'v1beta1'), of('a', 'v1beta2')), 'accepted');
  }
});

const machines = (provider, template, version = 'v1beta1') =>
  object(`infrastructure.cluster.x-k8s.io/${version}`, `${provider}MachineTemplate`, 'workers', { spec: { template } });

test("a machine template's spec is immutable, and for some providers its metadata", () => {
  const [small, large] = [{ spec: { size: 'small' } }, { spec: { size: 'large' } }];
  const labelled = { ...small, metadata: { labels: { team: 'a' } } };
  assert.is(verdict(machines('AWS', small), machines('AWS', large)), 'rejected');
  assert.is(verdict(machines('AWS', small), machines('AWS', labelled)), 'accepted');
  assert.is(verdict(machines('GCP', small), machines('GCP', labelled)), 'rejected');
  assert.is(verdict(machines('Metal3', small), machines('Metal3', large)), 'accepted');
  assert.is(verdict(machines('AWS', small), machines('AWS', large, 'v1beta2')), 'unknown');
});

test("a live machine template's defaults are no change", () => {
  const live = machines('AWS', { spec: { size: 'small', tenancy: 'default' } });
  live.metadata.uid = 'a';
  assert.is(verdictOf(sync(machines('AWS', { spec: { size: 'small' } }), { baseline: live })), 'accepted');
  assert.is(verdictOf(sync(machines('AWS', { spec: { size: 'large' } }), { baseline: live })), 'rejected');
});

test('a live Job differs only in the fields that an apply owns', () => {
  const withMain = (more) => migrate(1, { podSpec: { containers: [{ name: 'main', image: 'shop:1', ...more }] } });
  const live = withMain({
    args: ['up'],
    resources: { limits: { cpu: '1' } },
    env: [{ name: 'REGION', value: 'north' }],
  });
  const main = { '.': {}, 'f:name': {}, 'f:image': {}, 'f:args': {}, 'f:resources': {} };
  const pod = { 'f:restartPolicy': {}, 'f:containers': { 'k:{"name":"main"}': main } };
  const fieldsV1 = { 'f:spec': { 'f:template': { 'f:spec': pod } } };
  Object.assign(live.metadata, { uid: 'a', managedFields: [{ operation: 'Apply', fieldsV1 }] });
  assert.is(verdictOf(sync(withMain({ args: ['up'], resources: {} }), { baseline: live })), 'accepted');
  assert.is(verdictOf(sync(withMain({ resources: {} }), { baseline: live })), 'rejected');
});

test('config adds rows', () => {
  const database = (spec) => object('example.com/v1', 'Database', 'orders', { spec });
  const row = (more) => ({
    config: { immutableFields: [{ group: 'example.com', kind: 'Database', path: 'spec.engine', ...more }] },
  });
  const [none, a, b] = [database({}), database({ engine: 'a' }), database({ engine: 'b' })];
  assert.is(verdict(a, b), 'accepted');
  assert.is(verdict(a, b, row()), 'rejected');
  assert.is(verdict(none, a, row()), 'rejected');
  assert.is(verdict(none, a, row({ default: 'a' })), 'accepted');
  assert.is(verdict(none, a, row({ settable: true })), 'accepted');
  assert.is(verdict(a, b, row({ settable: true })), 'rejected');
  assert.is(verdict(a, none, row({ omitted: 'kept' })), 'accepted');
  assert.is(verdict(b, a, row({ omitted: 'kept', default: 'a' })), 'rejected');
});

test('a placeholder is not compared, unless no value could make it fit', () => {
  assert.is(verdict(migrate(1), migrate('${VERSION}')), 'unknown');
  assert.is(verdict(migrate('${VERSION}'), migrate('${VERSION}')), 'accepted');
  assert.is(verdict(migrate(1), migrate(1, { image: 'other:${VERSION}' })), 'rejected');
  assert.is(verdict(shop('a'), shop('${APP}')), 'unknown');
  assert.is(verdict(shop('a'), deployment('${NAME}', { app: 'b' })), 'unknown');
});

test('ciphertext is not compared', () => {
  const sealed = (text) => secret({ data: { a: `ENC[AES256_GCM,data:${text},type:str]` }, sops: { mac: text } });
  for (const baseline of [sealed('one'), secret({ data: { a: 'YQ==' } })])
    assert.equal(sync(sealed('two'), { baseline }).said('not-compared'), ['warning Secret/token']);
});

test('a key that leaves stringData stays in the Secret', () => {
  const [old, next] = [secret({ stringData: { a: 'a', b: 'b' } }), secret({ stringData: { a: 'a' } })];
  const live = secret({ data: { a: btoa('a'), b: btoa('b') } });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(old) };
  Object.assign(live.metadata, { uid: 'a', annotations });
  for (const baseline of [old, live]) assert.is(verdictOf(sync(next, { baseline })), 'accepted');
});

test('one run reports every fault', () => {
  const all = (version, spec) => [
    shop(`v${version}`),
    migrate(version, { spec }),
    secret({ type: `example.com/v${version}` }),
  ];
  const result = sync(all(2, { completions: 2 }), { baseline: all(1) });
  assert.equal(result.said('immutable-selector'), ['error Deployment/shop']);
  assert.equal(result.said('immutable-field'), ['error Job/migrate', 'error Job/migrate', 'error Secret/token']);
});

test('no Secret value appears in a report', () => {
  const holders = (word) => [
    secret({ stringData: { a: word }, data: { b: btoa(word) } }),
    migrate(1, { podSpec: { containers: [{ name: 'main', image: 'shop:1', env: [{ name: 'TOKEN', value: word }] }] } }),
    job(
      'check',
      { app: 'check' },
      {
        podSpec: {
          containers: [
            { name: 'main', livenessProbe: { httpGet: { httpHeaders: [{ name: 'Authorization', value: word }] } } },
          ],
        },
      },
    ),
  ];
  const { report, findings } = sync(holders('swordfish'), { baseline: holders('sesame') });
  assert.is(findings.filter(({ rule }) => rule === 'immutable-field').length, 3);
  for (const word of ['swordfish', 'sesame']) for (const text of [word, btoa(word)]) assert.not.match(report, text);
});
