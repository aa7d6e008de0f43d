import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pack, readArchive } from '../../src/charts/archive.ts';
import { fluxSetupOf } from '../../src/controller/flux-setup.ts';
import { Queue } from '../../src/controller/queue.ts';
import { isUnchanged } from '../../src/controller/release-inputs.ts';
import { Storage } from '../../src/controller/storage.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { guardedSourceOf } from '../../src/render/flux/opt-in.ts';
import { Tree } from '../../src/render/tree.ts';
import { folderWith, syncguard } from '../support/cli.ts';
import { until } from '../support/control-plane.ts';
import { deployment, object, toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite("the parts of Flux's post-build hook");
const read = (manifests) => readObjects({ name: 'input', text: toYaml(manifests) }, 'flux-system');

test('a Kustomization opts in with both its annotation and a source of its own name', () => {
  const sourceOf = (text, sourceRef = { kind: 'ExternalArtifact', name: 'shop' }) => {
    const annotations = { 'syncguard.dev/source': text };
    return guardedSourceOf(
      read(
        object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'shop', { spec: { sourceRef } }, { annotations }),
      )[0],
    );
  };
  assert.deepEqual(sourceOf('Bucket/team/files\n'), { kind: 'Bucket', namespace: 'team', name: 'files' });
  assert.equal(sourceOf('Bucket/files', { kind: 'ExternalArtifact', name: 'other' }), undefined);
  assert.equal(sourceOf('Bucket/files', { kind: 'ExternalArtifact', name: 'shop', namespace: 'other' }), undefined);
  for (const text of ['files', 'gitrepository/files', 'Secret/files', 'Bucket/a/b/c', ''])
    assert.throws(() => sourceOf(text), /Kind\/namespace\/name/);
});

test("the strictest of Flux's shards counts, and shards that disagree on the account count for nothing", () => {
  const setup = (...shards) =>
    fluxSetupOf(
      read(shards.map((args, index) => deployment(`kustomize-controller-${index}`, { app: 'k' }, { command: args }))),
      undefined,
    );
  assert.deepEqual(setup(['--no-remote-bases=false'], ['--no-cross-namespace-refs', '--default-service-account=a']), {
    noCrossNamespaceRefs: true,
    noRemoteBases: false,
    defaultServiceAccount: 'a',
  });
  assert.throws(() => setup(['--default-service-account=a'], ['--default-service-account=b']), /different values/);
});

test('a release is unchanged by what the server fills in, and changed by a value that goes', () => {
  const release = (spec) => read(object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'db', { spec }))[0];
  const written = { interval: '5m', chart: { spec: { chart: 'db', version: '1.0.0' } }, values: { a: 1, interval: 2 } };
  const deployed = release({
    ...written,
    interval: '5m0s',
    chart: { spec: { ...written.chart.spec, reconcileStrategy: 'ChartVersion' } },
  });
  assert.ok(isUnchanged(release(written), deployed));
  for (const change of [
    { values: { a: 1 } },
    { values: { a: 1, interval: 3 } },
    { chart: { spec: { chart: 'db', version: '2.0.0' } } },
    { chart: { spec: { chart: 'db' } } },
  ])
    assert.ok(!isUnchanged(release({ ...written, ...change }), deployed), JSON.stringify(change));
});

test('an archive has the same bytes in any order of its files, and gives them back', async () => {
  const entries = [
    ['b/empty', ''],
    [`${'a'.repeat(300)}/ü`, 'x'.repeat(512)],
    ['c', '\0\0'],
  ];
  const [one, other] = await Promise.all(
    [entries, entries.toReversed()].map((each) => pack(Tree.of(Object.fromEntries(each)))),
  );
  assert.deepEqual(one, other);
  assert.equal(readArchive(one, 'it').tree.toJSON(), Tree.of(Object.fromEntries(entries)).toJSON());
});

test('storage removes what is no longer published, what a kill has damaged, and old charts', async () => {
  const storage = new Storage(folderWith({ 'scratch/left': '', 'mine.txt': '' }), 0.05);
  storage.open();
  assert.deepEqual(readdirSync(storage.scratch), []);
  const [old, current] = [await storage.put(Tree.of({ a: '1' })), await storage.put(Tree.of({ a: '2' }))];
  for (const name of ['old', 'new']) mkdirSync(join(storage.charts, name));
  utimesSync(join(storage.charts, 'old'), 0, 0);
  await until('the old one to go', () => (storage.sweep([current.digest]), !storage.has(old.digest)));
  assert.equal(storage.sweep([current.digest]), current.size);
  assert.deepEqual(readdirSync(storage.charts), ['new']);

  storage.open();
  assert.ok(storage.has(current.digest));
  writeFileSync(storage.pathOf(current.digest), 'cut short');
  storage.open();
  assert.ok(!storage.has(current.digest));
  assert.deepEqual(await storage.put(Tree.of({ a: '2' })), current);
});

test('the queue bounds its runs, and runs a key once more however often that was added meanwhile', async () => {
  const [started, finishers] = [[], []];
  const queue = new Queue(
    (key) => (started.push(key), new Promise((resolve) => finishers.push(() => resolve('never')))),
    2,
  );
  for (const key of ['a', 'b', 'c', 'a']) queue.add(key);
  await until('two runs', () => queue.running === 2 && queue.waiting === 1);
  queue.add('a');
  queue.add('a');
  await until('all to end', () => (finishers.shift()?.(), ['a', 'b', 'c'].every((key) => !queue.has(key))));
  assert.deepEqual(started, ['a', 'b', 'c', 'a']);
});

test('wrong options and a wrong config stop it at once, with a message', async () => {
  const cluster = { name: 'c', cluster: { server: 'https://127.0.0.1:1' } };
  const kubeconfig = toYaml({
    clusters: [cluster],
    contexts: [{ name: 'c', context: { cluster: 'c' } }],
    'current-context': 'c',
  });
  for (const [flag, message] of [
    ['--listen=9090', /host:port/],
    ['--concurrency=0', /from 1/],
    ['--url=syncguard.flux-system', /--url/],
    ['--config=wrong.yaml', /wrong\.yaml.*enforced/],
  ]) {
    const files = { kubeconfig, 'wrong.yaml': 'flux: {enforced: []}' };
    const { status, stderr } = await syncguard(['controller', '--storage=s', '--kubeconfig=kubeconfig', flag], {
      files,
    });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('its annotations are known, and a Kustomization that leaves is warned of losing its edits', () => {
  const reading = (kind, annotations?) =>
    object(
      'kustomize.toolkit.fluxcd.io/v1',
      'Kustomization',
      'shop',
      { spec: { sourceRef: { kind, name: 'shop' } } },
      { annotations },
    );
  const [guarded, plain] = [
    reading('ExternalArtifact', { 'syncguard.dev/source': 'GitRepository/shop' }),
    reading('GitRepository'),
  ];
  const release = object(
    'helm.toolkit.fluxcd.io/v2',
    'HelmRelease',
    'a',
    {},
    { annotations: { 'syncguard.dev/post-rendered': 'true' } },
  );
  assert.deepEqual(sync([guarded, release], { baseline: guarded }).findings, []);
  assert.deepEqual(sync(plain, { baseline: guarded }).said('not-compared'), ['warning Kustomization/shop']);
  assert.deepEqual(sync(plain, { baseline: reading('ExternalArtifact') }).findings, []);
});
