import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { controlPlane } from '../support/control-plane.ts';
import { rolledOut } from '../support/endpoints.ts';
import { deployment, fromYaml, NAME, object, operator, service, toYaml } from '../support/manifests.ts';
import { application, generate, imageBin, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild } from '../support/tools.ts';

const test = suite("Argo CD's live gate");
const GATE_ON = { argocd: { liveGate: { image: 'example.com/syncguard:1' } } };
const isHook = ({ metadata }) => metadata.name.startsWith('syncguard-gate-');

/** Applies the emitted hooks, and runs the Job's command as its account, on what its volume would hold. */
async function preSync(namespace, files, parameters) {
  const cluster = await controlPlane();
  const rendered = await generate(files, { namespace, parameters, operator: GATE_ON });
  assert.is(rendered.status, 0, rendered.stderr);
  const hooks = fromYaml(rendered.stdout).filter(isHook);
  await cluster.kubectl(['-n', namespace, 'delete', 'jobs', '--all']);
  await cluster.apply('', hooks);
  const { metadata, spec } = hooks.find(({ kind }) => kind === 'Job');
  const { containers, volumes, serviceAccountName } = spec.template.spec;
  const maps = await Promise.all(
    volumes[0].projected.sources.map(({ configMap }) =>
      cluster.api.get(`/api/v1/namespaces/${metadata.namespace}/configmaps/${configMap.name}`),
    ),
  );
  const volume = folderWith(Object.assign({}, ...maps.map(({ data }) => data)));
  const [command, ...args] = containers[0].command.map((word) =>
    word === containers[0].volumeMounts[0].mountPath ? volume : word,
  );
  const KUBECONFIG = cluster.kubeconfigFor({
    user: { token: await cluster.tokenOf(metadata.namespace, serviceAccountName) },
  });
  const payload = gunzipSync(
    Buffer.from(maps.flatMap(({ data }) => Object.values(data)).join(''), 'base64'),
  ).toString();
  return {
    ...(await run(command, args, { env: { PATH: imageBin(), KUBECONFIG } })),
    hooks,
    payload,
    manifests: fromYaml(rendered.stdout).filter((each) => !isHook(each)),
  };
}

const newNamespace = async () => (await controlPlane()).newNamespace();

test('passes a first install, with list-only RBAC and no Secret data', async () => {
  const secret = object('v1', 'Secret', 'login', { stringData: { password: 'hunter2' } });
  const priority = object('scheduling.k8s.io/v1', 'PriorityClass', 'gate-test', { value: 1 });
  const early = object('v1', 'ConfigMap', 'early', {}, { annotations: { 'argocd.argoproj.io/sync-wave': '-5' } });
  const { status, stderr, hooks, payload } = await preSync(
    await newNamespace(),
    application([operator('cache'), secret, priority, early]),
    { firstInstall: 'true' },
  );
  assert.is(status, 0, stderr);
  assert.not.match(payload, /hunter2|aHVudGVyMg|login/);
  const rules = hooks.flatMap((hook) => hook.rules ?? []);
  assert.equal([...new Set(rules.flatMap(({ verbs }) => verbs))], ['list']);
  assert.not.ok(rules.some(({ resources }) => resources.includes('secrets')));
  const waves = hooks.map(({ kind, metadata }) => `${kind} ${metadata.annotations['argocd.argoproj.io/sync-wave']}`);
  assert.equal(waves.sort(), [
    'ClusterRole -7',
    'ClusterRoleBinding -7',
    'ConfigMap -7',
    'Job -6',
    'Role -7',
    'RoleBinding -7',
    'ServiceAccount -7',
  ]);
});

test('fails when the cluster is not what the sidecar was told', async () => {
  const namespace = await newNamespace();
  await (await controlPlane()).apply(namespace, operator('cache'));
  const { status, stderr } = await preSync(namespace, application(operator('cache')), { firstInstall: 'true' });
  assert.is(status, 1);
  assert.match(stderr, 'spec.selector is immutable, and the input adds app.kubernetes.io/name');
});

test('fails a second step until this cluster has had the first', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const input = toYaml(operator('cache'));
  await cluster.apply(namespace, input);
  const first = await lockOf(input, '--deployed');
  const cwd = folderWith({ 'syncguard.lock': first });
  await run(join(imageBin(), 'syncguard'), ['lock', '--rolled-out', 'Deployment/cache-controller-manager'], {
    cwd,
    input,
  });
  const second = application(input, { 'apps/shop/syncguard.lock': readFileSync(join(cwd, 'syncguard.lock')) });
  const early = await preSync(namespace, second);
  assert.is(early.status, 1);
  assert.match(early.stderr, 'in this cluster the pods of Deployment/cache-controller-manager do not have it yet');

  const { status, manifests } = await preSync(namespace, application(input, { 'apps/shop/syncguard.lock': first }));
  assert.is(status, 0);
  await cluster.apply(namespace, manifests);
  await rolledOut(cluster, namespace, 'deployment/cache-controller-manager');
  assert.is((await preSync(namespace, second)).status, 0);
});

test('an application larger than any one object may be is still checked', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const bulk = Array.from({ length: 12 }, (_, index) =>
    object('v1', 'ConfigMap', `bulk-${index}`, {
      immutable: true,
      data: { blob: randomBytes(100_000).toString('base64') },
    }),
  );
  await cluster.apply(namespace, { ...bulk[11], data: { blob: 'earlier' } });
  const { status, stderr, hooks } = await preSync(namespace, application([bulk, deployment('web', { app: 'web' })]));
  assert.ok(hooks.filter(({ kind }) => kind === 'ConfigMap').length > 6);
  assert.is(status, 1);
  assert.match(stderr, 'ConfigMap/bulk-11');
});

test('the API server accepts the example manifests', async () => {
  const cluster = await controlPlane();
  for (const name of ['argocd', 'operators']) await cluster.apply('', object('v1', 'Namespace', name));
  const example = (name) => readFileSync(join(ROOT, 'examples/argocd', name), 'utf8');
  // What the stock repo-server brings to the patch.
  const stock = deployment(
    'argocd-repo-server',
    { app: 'repo-server' },
    { namespace: 'argocd', podSpec: { volumes: ['var-files', 'plugins'].map((name) => ({ name, emptyDir: {} })) } },
  );
  const folder = folderWith({
    'kustomization.yaml': 'resources: [stock.yaml]\npatches: [{path: patch.yaml, target: {kind: Deployment}}]\n',
    'stock.yaml': toYaml(stock),
    'patch.yaml': example('repo-server-patch.yaml'),
  });
  const rbac = ['reader', 'binding'].map((name) => readFileSync(join(ROOT, `examples/rbac/${name}.yaml`), 'utf8'));
  for (const manifests of [
    await kustomizeBuild(folder),
    example('operator-config.yaml'),
    await kustomizeBuild('examples/operators'),
    ...rbac,
  ]) {
    const { status, stderr } = await cluster.kubectl(
      ['apply', '--dry-run=server', '--validate=strict', '-f', '-'],
      manifests,
    );
    assert.is(status, 0, stderr);
  }
  const [[{ repoServer }], [{ spec }], [{ data }]] = [
    'helm-values.yaml',
    'repo-server-patch.yaml',
    'operator-config.yaml',
  ].map((name) => fromYaml(example(name)));
  assert.equal({ containers: repoServer.extraContainers, volumes: repoServer.volumes }, spec.template.spec);
  const { stdout } = await generate(application(deployment('web', { app: 'web' })), {
    operator: fromYaml(data['syncguard.yaml'])[0],
  });
  assert.ok(fromYaml(stdout).some(({ kind }) => kind === 'Job'));
});

test('refuses a revert of both steps at once while the Service is in a later wave', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const [wide, narrow] = [{ app: 'web' }, { app: 'web', [NAME]: 'web' }];
  const inWave = (wave) => [
    deployment('web', wide),
    service('web', wide, { annotations: { 'argocd.argoproj.io/sync-wave': wave } }),
  ];
  await cluster.apply(namespace, [deployment('web', wide, { pods: narrow }), service('web', narrow)]);
  const { status, stderr } = await preSync(namespace, application(inWave('1')));
  assert.is(status, 1, stderr);
  assert.match(stderr, 'Revert the second step first');
  assert.is((await preSync(namespace, application(inWave('0')))).status, 0);
});
