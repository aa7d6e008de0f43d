import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { BIN, folderWith, ROOT, run, syncguard, writeFiles } from '../support/cli.ts';
import { deployment, fromYaml, NAME, object, operator, pick, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { findTool, toolPath } from '../support/tools.ts';

const test = suite('syncguard flux');
const env = { PATH: toolPath() };
const NEW = '--first-install';

const fluxFile = (spec) =>
  toYaml(
    object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'shop', {
      spec: { path: './app', sourceRef: { kind: 'GitRepository', name: 'shop' }, ...spec },
    }),
  );
const repository = (spec, files) =>
  folderWith({ 'flux.yaml': fluxFile(spec), 'app/all.yaml': toYaml([operator('a'), operator('b')]), ...files });
const flux = (cwd, ...args) => syncguard(['flux', 'flux.yaml', '--source', '.', ...args], { cwd, env });
const read = (...path) => readFileSync(join(...path), 'utf8');

async function objectsOf(running) {
  const { status, stdout, stderr } = await running;
  assert.is(status, 0, stderr);
  return fromYaml(stdout);
}

const SEALED = object('v1', 'Secret', 'sealed', {
  stringData: { password: 'ENC[AES256_GCM,data:abc,type:str]' },
  sops: { mac: 'ENC[AES256_GCM,data:def,type:str]' },
});
const SPEC = {
  targetNamespace: 'shop',
  namePrefix: 'p-',
  components: ['../extra'],
  images: [{ name: 'example.com/a-controller-manager', newTag: '2' }],
  patches: [
    { target: { kind: 'Deployment' }, patch: '- {op: add, path: /spec/template/spec/containers/0, value: {name: x}}' },
  ],
  commonMetadata: { labels: { team: 'web' } },
  postBuild: { substitute: { ENV: 'prod', COUNT: '3' }, substituteFrom: [{ kind: 'Secret', name: 'values' }] },
};
const FILES = {
  'app/all.yaml': toYaml(operator('a', { annotations: { note: '$${KEEP} ${TOKEN}' }, spec: { replicas: '${COUNT}' } })),
  'app/sealed.yml': toYaml(SEALED),
  'app/nested/kustomization.yaml': 'resources: [b.yaml]\n',
  'app/nested/b.yaml': toYaml(operator('b-${ENV}')),
  'app/nested/unlisted.yaml': 'not: a manifest\n',
  'extra/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [c.yaml]\n',
  'extra/c.yaml': toYaml(operator('c')),
};
const RULES = [NEW, '--propagate', 'note'];

test('builds what the controller would, rewrites it, and leaves the work tree alone', async () => {
  const cwd = repository(SPEC, FILES);
  const listing = readdirSync(cwd, { recursive: true });
  const objects = await objectsOf(flux(cwd, NEW));
  const { metadata, spec } = pick(objects, 'Deployment/p-a-controller-manager');
  assert.equal(
    [metadata.namespace, metadata.labels.team, metadata.annotations.note, spec.replicas],
    ['shop', 'web', '${KEEP} ${TOKEN}', 3],
  );
  assert.is(spec.template.spec.containers[1].image, 'example.com/a-controller-manager:2');
  for (const name of ['p-a', 'p-b-prod', 'p-c'])
    assert.equal(pick(objects, `Service/${name}-webhook-service`).spec.selector, { ...SCAFFOLD, [NAME]: name });
  assert.equal(readdirSync(cwd, { recursive: true }), listing);
});

test('the artifact gives the same objects under its own Kustomization, and leaves the rest to the cluster', async () => {
  const cwd = repository(SPEC, FILES);
  assert.equal(await objectsOf(flux(cwd, ...RULES, '--output', 'out')), []);
  const applied = syncguard(['flux', 'out/flux-kustomization.yaml', '--source', 'out', '--build-only'], { cwd, env });
  assert.equal(await objectsOf(applied), await objectsOf(flux(cwd, ...RULES)));
  const objects = fromYaml(read(cwd, 'out/manifests.yaml'));
  const { spec } = pick(objects, 'Deployment/p-a-controller-manager');
  assert.equal([spec.replicas, spec.template.metadata.annotations.note], ['${COUNT}', '$${KEEP} ${TOKEN}']);
  const { stringData, sops } = pick(objects, 'Secret/p-sealed');
  assert.equal([stringData, sops], [SEALED.stringData, SEALED.sops]);
});

test('a rewrite with no baseline is refused, and the earlier artifact stays', async () => {
  const cwd = repository();
  await objectsOf(flux(cwd, NEW, '--output', 'out'));
  const earlier = read(cwd, 'out/manifests.yaml');
  writeFiles(cwd, { 'app/c.yaml': toYaml(operator('c')) });
  const { status, stdout, stderr } = await flux(cwd, '--output', 'out');
  assert.equal([status, stdout, read(cwd, 'out/manifests.yaml')], [1, '', earlier]);
  assert.match(stderr, '--build-only | syncguard lock');
});

test('the overlay gives the same objects under Flux, and --check sees a change', async () => {
  const cwd = repository(SPEC, FILES);
  const wanted = await objectsOf(flux(cwd, ...RULES));
  assert.match(
    (await flux(cwd, ...RULES, '--overlay', 'guarded/shop')).stderr,
    'Set spec.path to ./guarded/shop and spec.components to [../../extra]',
  );
  writeFiles(cwd, { 'flux.yaml': fluxFile({ ...SPEC, path: './guarded/shop', components: ['../../extra'] }) });
  // Without its marker it is a folder like any other, and is built with its patches.
  const plain = folderWith();
  cpSync(cwd, plain, { recursive: true, filter: (path) => !path.endsWith('.syncguard-generated') });
  assert.equal(await objectsOf(flux(plain, '--build-only')), wanted);
  assert.is((await flux(cwd, ...RULES, '--overlay', 'guarded/shop', '--check')).status, 0);
  const before = read(cwd, 'guarded/shop/kustomization.yaml');
  writeFiles(cwd, { 'app/new.yaml': toYaml(object('v1', 'ConfigMap', 'new')) });
  const { status, stderr } = await flux(cwd, ...RULES, '--overlay', 'guarded/shop', '--check');
  assert.equal([status, read(cwd, 'guarded/shop/kustomization.yaml')], [1, before]);
  assert.match(stderr, 'out of date (kustomization.yaml)');
});

for (const [marker, spec, said] of [
  ['spec.force', { force: true }, 'spec.force'],
  [
    'force in commonMetadata',
    { commonMetadata: { labels: { 'kustomize.toolkit.fluxcd.io/force': 'Enabled' } } },
    '/force',
  ],
]) {
  test(`a selector change under ${marker} is reported as a recreation`, async () => {
    const cwd = repository(spec, {
      'app/all.yaml': toYaml(deployment('web', { app: 'new' })),
      'deployed.yaml': toYaml(deployment('web', { app: 'old' })),
    });
    assert.match((await flux(cwd, '--baseline', 'deployed.yaml')).stderr, said);
  });
}

const UNSET = { 'app/c.yaml': toYaml(object('v1', 'Secret', 'c', { stringData: { password: 'a${hunter2}' } })) };

for (const [message, spec, files, route] of [
  [
    'spec.namePrefix to the artifact a second time',
    { namePrefix: 'p-', sourceRef: { kind: 'OCIRepository', name: 'o' } },
    {},
    '--output',
  ],
  [
    'Secret/s is made from a SOPS file',
    { decryption: { provider: 'sops' } },
    {
      'app/kustomization.yaml': 'secretGenerator: [{name: s, envs: [s.env], options: {disableNameSuffixHash: true}}]\n',
      'app/s.env': 'password=ENC[AES256_GCM,data:hunter2,type:str]\n',
    },
    '--output',
  ],
  [
    'would be renamed',
    { namePrefix: 'p-' },
    { 'app/kustomization.yaml': 'namePrefix: q-\nresources: [all.yaml]\n' },
    '--overlay',
  ],
  ['Secret/c uses a variable', { postBuild: { substituteStrategy: 'Always' } }, UNSET, '--output'],
]) {
  test(`writes nothing: ${message}`, async () => {
    const cwd = repository(spec, files);
    const { status, stdout, stderr } = await flux(cwd, NEW, route, 'out');
    assert.equal([status, stdout, existsSync(join(cwd, 'out'))], [2, '', false]);
    assert.match(stderr, message);
    assert.not.match(stderr, 'hunter2');
  });
}

test('an unset variable is empty with --no-strict, and untouched with no variables or an opt-out', async () => {
  const password = async (cwd, ...args) =>
    pick(await objectsOf(flux(cwd, '--build-only', ...args)), 'Secret/c').stringData.password;
  const spec = { postBuild: { substitute: { ENV: 'prod' } } };
  const optOut = UNSET['app/c.yaml'].replace(
    'metadata:',
    '$&\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}',
  );
  assert.is(await password(repository(spec, UNSET), '--no-strict'), 'a');
  assert.is(await password(repository({}, UNSET)), 'a${hunter2}');
  assert.is(await password(repository(spec, { 'app/c.yaml': optOut })), 'a${hunter2}');
});

for (const route of ['git', 'oci']) {
  test(`examples/flux/${route}: actionlint accepts the workflow, and its syncguard steps pass`, async () => {
    const cwd = join(ROOT, 'examples/flux', route);
    const workflow = '.github/workflows/syncguard.yaml';
    const lint = await run(findTool('actionlint'), [workflow], { cwd });
    assert.equal([lint.status, lint.stdout], [0, '']);
    const [{ steps }] = Object.values(fromYaml(read(cwd, workflow))[0].jobs);
    const scripts = steps.map((step) => step.run ?? '').filter((script) => script.startsWith('syncguard'));
    assert.is(scripts.length, 2);
    const { status, stderr } = await run(
      'bash',
      ['-eo', 'pipefail', '-c', `syncguard() { "$NODE" "$BIN" "$@"; }\n${scripts.join('')}`],
      { cwd, env: { ...env, NODE: process.execPath, BIN, RUNNER_TEMP: folderWith() } },
    );
    assert.is(status, 0, stderr);
  });
}

test('says when the lock is stale', async () => {
  const cwd = repository({ targetNamespace: 'shop' });
  await syncguard(['lock', NEW], { cwd, input: (await flux(cwd, '--build-only')).stdout });
  assert.not.match((await flux(cwd, '--baseline', 'syncguard.lock')).stderr, 'stale-lock');
  writeFiles(cwd, { 'app/more.yaml': toYaml(deployment('web', { app: 'web' })) });
  const { status, stderr } = await flux(cwd, '--baseline', 'syncguard.lock');
  assert.is(status, 0);
  assert.match(stderr, /warning .*Deployment\/web.*stale-lock/);
});
