import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from '../support/cli.ts';
import { until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { fluxCluster, fluxObject, guarded, pathTo } from '../support/flux-cluster.ts';
import { deployment, NAME, object, operator, pick, SCAFFOLD, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite("Flux's post-build hook, under its shipped role", { seconds: 240 });
const web = (app = 'web', options?) => deployment('web', { app }, { spec: { replicas: 0 }, ...options });
const PAIR = [operator('backup'), operator('cache')];
const ROLLOUTS = ['backup', 'cache'].map((name) => `deployment/${name}-controller-manager`);
const selectorOf = (objects, name) => pick(objects, `Service/${name}-webhook-service`).spec.selector;

let flux, cluster, controller;
test.before(async () => {
  flux = await fluxCluster();
  ({ cluster } = flux);
  controller = await flux.start();
  await controller.ready();
});
test.after(() => flux.remove());

/** A namespace with the Kustomization `app`, whose first revision has passed. */
async function scene(manifests, { files, spec, deployed } = {}) {
  const namespace = await cluster.newNamespace();
  if (deployed) await cluster.apply(namespace, deployed);
  const push = (next, more = files) => flux.push(namespace, { 'app/all.yaml': toYaml(next), ...more });
  const verdict = (...wanted) => flux.verdict(namespace, 'app', ...wanted);
  const revision = await push(manifests);
  await cluster.apply(namespace, guarded('app', namespace, spec));
  const first = await verdict('Succeeded', revision);
  const [sync, build] = [flux.sync, flux.build].map((each) => () => each(namespace, 'app'));
  return { namespace, push, verdict, first, sync, build };
}

const generations = async (namespace) =>
  (await cluster.api.list(`/apis/apps/v1/namespaces/${namespace}/deployments`)).map(
    ({ metadata }) => metadata.generation,
  );

test('takes deployed workloads through both steps by itself, and no Service is ever without pods', async () => {
  const { namespace, verdict, first, sync } = await scene(PAIR, { deployed: PAIR });
  await rolledOut(cluster, namespace, ...ROLLOUTS);
  const endpoints = await watchEndpoints(cluster, namespace);
  const stalls = (pod) => pod.metadata.namespace === namespace;
  cluster.kubelet.stalled.add(stalls);
  assert.match(first.message, /Step 2 follows the rollout of Deployment\/backup-controller-manager/);
  const labelled = await sync();
  assert.deepEqual(selectorOf(labelled, 'backup'), SCAFFOLD);
  await until('a look at the stalled rollout', async () => /is not complete/.test((await verdict('Step 2')).findings));
  assert.equal((await verdict('Step 2')).artifact.revision, first.artifact.revision);
  assert.equal(
    await controller.metric(
      `syncguard_kustomization_state{exported_namespace="${namespace}",name="app",state="step-2-due"`,
    ),
    1,
  );

  cluster.kubelet.stalled.delete(stalls);
  const second = await verdict('Succeeded', /warnings? $/);
  assert.equal(selectorOf(await sync(), 'cache')[NAME], 'cache');
  for (const name of ['backup', 'cache'])
    await endpoints.settlesOn(`${name}-webhook-service`, `${name}-controller-manager`, 1);
  endpoints.stop();
  assert.deepEqual(endpoints.outages(), []);
  await until('a look at the narrowed Services', async () => /Kept/.test((await verdict('Succeeded')).findings));
  assert.equal((await verdict('Succeeded')).artifact.revision, second.artifact.revision);
});

test('publishes the whole source, and a revision that changes only with the content', async () => {
  const long = `docs/${'é'.repeat(120)}/${'a'.repeat(120)}.md`;
  const files = {
    'app/kustomization.yaml': '# Ours\r\nresources:\r\n  - all.yaml\r\n',
    [long]: 'text',
    'other/x.yaml': 'a: [',
  };
  const { push, verdict, first, build } = await scene(PAIR, { files, spec: { namePrefix: 'eu-' } });
  const folder = await flux.unpacked(first.artifact);
  assert.equal(readFileSync(join(folder, long), 'utf8'), 'text');
  assert.equal(readFileSync(join(folder, 'app/all.yaml'), 'utf8'), toYaml(PAIR));
  assert.ok(readFileSync(join(folder, 'app/kustomization.yaml'), 'utf8').startsWith(files['app/kustomization.yaml']));
  assert.equal(selectorOf((await build()).objects, 'eu-backup')[NAME], 'eu-backup');

  const builds = await controller.metric('syncguard_builds_total');
  const again = await push(PAIR);
  const { artifact } = await verdict(again);
  assert.equal(artifact.revision, first.artifact.revision);
  assert.equal(artifact.metadata['org.opencontainers.image.revision'], again);
  const elsewhere = await verdict(await push(PAIR, { ...files, [long]: 'other text' }));
  assert.notEqual(elsewhere.artifact.revision, first.artifact.revision);
  assert.equal(await controller.metric('syncguard_builds_total'), builds);
});

test('keeps the last good artifact on a refusal, says why, and goes on once the cause has gone', async () => {
  const { namespace, push, verdict, first, sync } = await scene(web());
  await sync();
  const refused = await verdict(
    'Refused',
    await push(web('shop')),
    'Deployment/web: spec.selector is immutable',
    'last good artifact stays',
  );
  assert.deepEqual([refused.status, refused.artifact], ['False', first.artifact]);
  await flux.unpacked(refused.artifact);
  const [event] = await until(
    'an Event',
    async () => (await flux.eventsOf(namespace)).length > 0 && flux.eventsOf(namespace),
  );
  assert.deepEqual([event.type, event.reason, event.involvedObject.kind], ['Warning', 'Refused', 'Kustomization']);
  assert.match(event.message, /immutable-selector/);

  await cluster.kubectl(['-n', namespace, 'delete', 'deployment/web']);
  assert.notEqual((await verdict('Succeeded')).artifact.revision, first.artifact.revision);
  assert.equal((await flux.eventsOf(namespace)).filter(({ type }) => type === 'Warning').length, 1);
});

test('publishes nothing of a source that is broken, empty or not what it claims to be', async () => {
  const { namespace, push, verdict, first, sync } = await scene(web());
  await sync();
  const good = { 'app/all.yaml': toYaml(web()) };
  const stays = async (...wanted) => assert.deepEqual((await verdict(...wanted)).artifact, first.artifact);
  await flux.push(namespace, { 'app/all.yaml': 'a: [' });
  await stays('CouldNotCheck', 'the Flux build failed');
  await flux.push(namespace, { 'elsewhere/all.yaml': '' });
  await stays('CouldNotCheck', 'spec.path leads to ./app');
  await flux.push(namespace, good, { digest: `sha256:${'0'.repeat(64)}` });
  await stays('CouldNotCheck', 'does not have the digest');
  await flux.push(namespace, Buffer.from('no archive'));
  await stays('CouldNotCheck', 'cannot unpack it');
  await flux.push(namespace, { ...good, 'app/kustomization.yaml': 'resources: [../../../etc/hostname]' });
  await stays('CouldNotCheck', 'etc/hostname');
  await push([]);
  await stays('Refused', 'It builds no objects');
  await cluster.apply(
    namespace,
    guarded('app', namespace, { annotations: { 'syncguard.dev/ignore': 'not-compared' } }),
  );
  await verdict('Succeeded');
});

test('follows a Bucket and an OCIRepository, and passes on the commit behind an OCI artifact', async () => {
  const namespace = await cluster.newNamespace();
  const metadata = { 'org.opencontainers.image.revision': 'main@sha1:abc' };
  for (const [kind, name] of [
    ['Bucket', 'a'],
    ['OCIRepository', 'b'],
  ]) {
    await cluster.apply(namespace, guarded(name, namespace, { source: `${kind}/${namespace}/repo` }));
    await flux.verdict(namespace, name, 'CouldNotCheck', `${kind}/repo, which is not in`, 'Nothing is published yet');
    const revision = await flux.push(namespace, { [`${name}/all.yaml`]: toYaml(web(name)) }, { kind, metadata });
    const { artifact } = await flux.verdict(namespace, name, 'Succeeded', revision);
    assert.deepEqual(artifact.metadata, { ...metadata, 'syncguard.dev/source-revision': revision });
  }
});

test('judges with the values of substituteFrom, and leaves them out of the artifact and the messages', async () => {
  const secret = object('v1', 'Secret', 'vars', { stringData: { APP: 'hunter2-0f9e8d7c6b5a' } });
  const spec = {
    postBuild: {
      substituteFrom: [
        { kind: 'Secret', name: 'vars' },
        { kind: 'ConfigMap', name: 'none', optional: true },
      ],
    },
  };
  const pair = [
    deployment('api', { app: '${APP}' }),
    deployment('worker', { app: '${APP}' }),
    service('api', { app: '${APP}' }),
  ];
  const { namespace, push, verdict, first, build } = await scene(pair, { spec, deployed: [secret, web()] });
  assert.deepEqual(pick((await build()).objects, 'Service/api').spec.selector, { app: '${APP}', [NAME]: 'api' });
  const refused = await verdict('Refused', await push(web('${APP}')), 'from "web" to "***"');
  const top = readFileSync(join(await flux.unpacked(first.artifact), 'app/syncguard-patches.yaml'), 'utf8');
  assert.doesNotMatch(JSON.stringify([top, first, refused, await flux.eventsOf(namespace), controller.log]), /hunter2/);

  await cluster.kubectl(['-n', namespace, 'delete', 'secret/vars']);
  await verdict('CouldNotCheck', 'substituteFrom names Secret/vars');
});

test('fixes a collision between two Kustomizations that were published before either could see the other', async () => {
  const namespace = await cluster.newNamespace();
  const pair = (name) => toYaml([deployment(name, { app: 'shop' }), service(name, { app: 'shop' })]);
  const revision = await flux.push(namespace, { 'api/all.yaml': pair('api'), 'cart/all.yaml': pair('cart') });
  await cluster.apply(namespace, [guarded('api', namespace), guarded('cart', namespace)]);
  for (const name of ['api', 'cart']) await flux.verdict(namespace, name, revision, '0 objects edited');
  const [{ objects }, reviews] = [
    await flux.build(namespace, 'cart'),
    () => controller.metric('syncguard_review_duration_seconds_count'),
  ];
  const before = await reviews();
  await flux.sync(namespace, 'api');
  await until('api to be reviewed again', async () => (await reviews()) > before);
  await cluster.apply('', objects);
  await flux.setStatus('Kustomization', namespace, 'cart', { lastAppliedRevision: 'first' });
  for (const name of ['api', 'cart'])
    await flux.verdict(namespace, name, `Step 2 follows the rollout of Deployment/${name}`);
});

test("its patches come after the kustomization's own transformers and labels", async () => {
  const prefix = {
    apiVersion: 'builtin',
    kind: 'PrefixSuffixTransformer',
    metadata: { name: 'p' },
    prefix: 'eu-',
    fieldSpecs: [{ path: 'metadata/name' }],
  };
  const earlier = {
    ...{ apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 'syncguard-1' } },
    ...{ target: { kind: 'Job' }, patch: '[{"op": "remove", "path": "/spec"}]' },
  };
  const top = { resources: ['all.yaml'], transformers: ['syncguard-patches.yaml'], buildMetadata: ['managedByLabel'] };
  const files = { 'app/syncguard-patches.yaml': toYaml([prefix, earlier]), 'app/kustomization.yaml': toYaml(top) };
  const { build } = await scene(
    ['api', 'worker'].map((name) => deployment(name, { app: 'shop' })),
    { files },
  );
  assert.equal(pick((await build()).objects, 'Deployment/eu-api').metadata.labels[NAME], 'eu-api');
});

test('a workload keeps its edits when it gets an encrypted patch', async () => {
  const { push, verdict, sync, build } = await scene(PAIR);
  await sync();
  const sops = { mac: 'x', encrypted_regex: '^(token)$' };
  const patch = object(
    'apps/v1',
    'Deployment',
    'cache-controller-manager',
    { sops },
    { annotations: { token: 'ENC[AES256_GCM,data:x]' } },
  );
  const files = {
    'app/patch.yaml': toYaml(patch),
    'app/kustomization.yaml': 'resources: [all.yaml]\npatches: [{path: patch.yaml}]\n',
  };
  await verdict('Succeeded', await push(PAIR, files));
  assert.equal(
    pick((await build()).objects, 'Deployment/cache-controller-manager').spec.selector.matchLabels[NAME],
    'cache',
  );
});

test('gives no other selector to a workload that Flux may be creating', async () => {
  const { namespace, push, verdict, first } = await scene(deployment('api', { app: 'shop' }));
  await flux.setStatus(
    'Kustomization',
    namespace,
    'app',
    { lastAttemptedRevision: first.artifact.revision },
    'Unknown',
  );
  const revision = await push([deployment('api', { app: 'shop' }), deployment('worker', { app: 'shop' })]);
  assert.deepEqual((await verdict('Progressing', revision)).artifact, first.artifact);
  await flux.sync(namespace, 'app');
  await verdict('Succeeded', revision);
  const objects = await flux.sync(namespace, 'app');
  assert.deepEqual(pick(objects, 'Deployment/api').spec.selector.matchLabels, { app: 'shop' });
});

test('holds a revision until what it depends on has applied that', async () => {
  const namespace = await cluster.newNamespace();
  const files = (version) =>
    Object.fromEntries(
      ['db', 'app'].map((name) => [`${name}/all.yaml`, toYaml(object('v1', 'ConfigMap', name, { data: { version } }))]),
    );
  await cluster.apply(namespace, [
    guarded('db', namespace),
    guarded('app', namespace, { dependsOn: [{ name: 'db' }] }),
  ]);
  for (const version of ['1', '2']) {
    const revision = await flux.push(namespace, files(version));
    await flux.verdict(namespace, 'db', 'Succeeded', revision);
    const { artifact } = await flux.verdict(
      namespace,
      'app',
      'DependencyNotReady',
      revision,
      `Kustomization ${namespace}/db`,
    );
    assert.notEqual(artifact?.metadata['syncguard.dev/source-revision'], revision);
    await flux.sync(namespace, 'db');
    await flux.verdict(namespace, 'app', 'Succeeded', revision);
  }
});

test("leaves another producer's artifact alone, tells of a forgotten step, and clears up after one that leaves", async () => {
  const { namespace, verdict, first } = await scene(web());
  const sourceRef = { kind: 'GitRepository', name: 'repo' };
  await cluster.apply(namespace, [
    fluxObject('ExternalArtifact', 'theirs', {}),
    guarded('theirs', namespace),
    guarded('half', namespace, { sourceRef }),
  ]);
  const events = await until(
    'two Events',
    async () => (await flux.eventsOf(namespace)).length === 2 && flux.eventsOf(namespace),
  );
  assert.deepEqual(events.map(({ reason, involvedObject }) => `${reason} ${involvedObject.name}`).sort(), [
    'NotGuarded half',
    'NotGuarded theirs',
  ]);
  assert.equal((await cluster.api.get(pathTo('ExternalArtifact', namespace, 'theirs'))).status, undefined);

  await cluster.api.delete(pathTo('ExternalArtifact', namespace, 'app'));
  assert.equal((await verdict('Succeeded')).artifact.revision, first.artifact.revision);
  await cluster.api.patch(pathTo('Kustomization', namespace, 'app'), { metadata: { annotations: null } });
  assert.equal((await verdict('CouldNotCheck', 'has no annotation')).artifact.revision, first.artifact.revision);
  await cluster.api.patch(pathTo('Kustomization', namespace, 'app'), { spec: { sourceRef } });
  await until('its artifact to go', async () => (await flux.statusOf(namespace, 'app')).reason === undefined);
});

test('misses nothing while its watches are lost, and goes on serving', async () => {
  const { namespace, push, verdict, first, sync } = await scene(PAIR, { deployed: PAIR });
  flux.relay.cut();
  await until('the loss to show', async () => (await controller.metric('syncguard_watch_up')) === 0);
  assert.ok(await controller.isReady());
  await sync();
  await rolledOut(cluster, namespace, ...ROLLOUTS);
  const revision = await push([PAIR, web()]);
  assert.deepEqual((await flux.statusOf(namespace, 'app')).artifact, first.artifact);
  flux.relay.isCut = false;
  await verdict('Succeeded', revision, /warnings? $/);
  assert.equal(selectorOf(await sync(), 'backup')[NAME], 'backup');
  assert.ok((await controller.metric('syncguard_lost_watches_total')) > 0);
});

test('serves an artifact again that was taken from its disk', async () => {
  const { first } = await scene(web('on-disk'));
  // In one step, since a removal fails if the controller makes a folder again meanwhile.
  renameSync(controller.storage, join(folderWith(), 'taken'));
  await until('the artifact', () => flux.unpacked(first.artifact).catch(() => false));
});

test('after a kill that loses its disk, it publishes the same revisions, and no workload changes', async () => {
  const [fixed, halfWay, refused] = [await scene(PAIR), await scene(PAIR, { deployed: PAIR }), await scene(web())];
  const stalls = (pod) => pod.metadata.namespace === halfWay.namespace;
  await rolledOut(cluster, halfWay.namespace, ...ROLLOUTS);
  cluster.kubelet.stalled.add(stalls);
  for (const each of [fixed, halfWay, refused]) await each.sync();
  await refused.verdict('Refused', await refused.push(web('shop')));
  const before = await Promise.all([fixed, halfWay].map(({ namespace }) => generations(namespace)));
  await controller.stop('SIGKILL');

  controller = await flux.start();
  await until('its answer', () => controller.ask('/healthz').catch(() => false));
  assert.equal(await controller.isReady(), false);
  const { artifact } = await refused.verdict('Refused', 'was lost');
  assert.equal((await fetch(artifact.url)).status, 404);
  for (const [index, { namespace, first, verdict, sync }] of [fixed, halfWay].entries()) {
    await until('the artifact', async () => flux.unpacked((await verdict('Succeeded')).artifact).catch(() => false));
    assert.equal((await verdict('Succeeded')).artifact.revision, first.artifact.revision);
    await sync();
    assert.deepEqual(await generations(namespace), before[index]);
  }
  cluster.kubelet.stalled.delete(stalls);
  await halfWay.verdict('Succeeded', /warnings? $/);
});

test('a second process waits for the lease, which a clean stop hands on', async () => {
  const second = await flux.start(['--interval=1']);
  await until('its answer', async () =>
    /lease/.test(
      await second.ask('/readyz').then(
        (each) => each.text(),
        () => '',
      ),
    ),
  );
  assert.equal(await second.metric('syncguard_review_duration_seconds_count'), 0);
  const holder = async () =>
    (await cluster.api.get('/apis/coordination.k8s.io/v1/namespaces/flux-system/leases/syncguard')).spec.holderIdentity;
  const first = await holder();
  assert.equal(await controller.stop(), 0);
  assert.notEqual(await holder(), first);
  assert.equal(controller.log.map((line) => JSON.parse(line).msg).at(-1), 'stopped');
  assert.deepEqual(readdirSync(join(controller.storage, 'scratch')), []);
  controller = second;
  await controller.ready();
});

test('builds nothing and writes nothing while nothing changes', async () => {
  const { namespace, sync } = await scene([PAIR, web('idle')]);
  await sync();
  await rolledOut(cluster, namespace, ...ROLLOUTS);
  const twoRounds = async () => {
    const [reviews, count] = [
      () => controller.metric('syncguard_review_duration_seconds_count'),
      await controller.metric('syncguard_kustomization_state'),
    ];
    const start = await reviews();
    await until('two rounds of reviews', async () => (await reviews()) > start + 2 * count, 90, 500);
    const { metadata } = await cluster.api.get(pathTo('ExternalArtifact', namespace, 'app'));
    return [await controller.metric('syncguard_builds_total'), metadata.resourceVersion];
  };
  assert.deepEqual(await twoRounds(), await twoRounds());
});
