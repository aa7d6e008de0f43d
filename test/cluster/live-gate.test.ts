import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { migrationId } from '../../src/baseline/migrations.ts';
import { syncOf } from '../../src/kubernetes/argocd-sync.ts';
import { objectId, readObjects } from '../../src/kubernetes/objects.ts';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { rolledOut } from '../support/endpoints.ts';
import { hooksOf } from '../support/gate-hooks.ts';
import { applyHooks, preSync, renderGate, runGate } from '../support/live-gate.ts';
import { crd, withCrds } from '../support/custom-kinds.ts';
import {
  budget,
  deployment,
  fromYaml,
  NAME,
  object,
  operator,
  service,
  toYaml,
  workload,
} from '../support/manifests.ts';
import { application, generate, imageBin, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild } from '../support/tools.ts';

const test = suite("Argo CD's live gate");

const FIRST = { parameters: { firstInstall: 'true' } };
const newNamespace = async () => (await controlPlane()).newNamespace();

test('passes a first install, with RBAC to list and to mark its own Job, and no Secret data', async () => {
  const secret = object('v1', 'Secret', 'login', { stringData: { password: 'hunter2' } });
  const priority = object('scheduling.k8s.io/v1', 'PriorityClass', 'gate-test', { value: 1 });
  const early = object('v1', 'ConfigMap', 'early', {}, { annotations: { 'argocd.argoproj.io/sync-wave': '-5' } });
  const { status, stderr, hooks, payload } = await preSync(
    await newNamespace(),
    application([operator('cache'), secret, priority, early]),
    FIRST,
  );
  assert.is(status, 0, stderr);
  assert.not.match(payload, /hunter2|aHVudGVyMg|login/);
  const rules = hooks.flatMap((hook) => hook.rules ?? []);
  assert.equal(
    rules.filter(({ verbs }) => verbs.join() !== 'list'),
    [
      {
        apiGroups: ['batch'],
        resources: ['jobs/status'],
        resourceNames: [hooks.at(-1).metadata.name],
        verbs: ['patch'],
      },
    ],
  );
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
  const { status, stderr } = await preSync(namespace, application(operator('cache')), FIRST);
  assert.is(status, 1);
  assert.match(stderr, 'spec.selector is immutable. The input adds app.kubernetes.io/name');
  assert.match(stderr, 'The plugin went by the firstInstall parameter. If that is out of date, replace');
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
  assert.match(early.stderr, /Going by the lock, .* a lock of its own/);
  const cached = await preSync(namespace, second, { edit: (payload) => ({ ...payload, renderedOn: 'cluster' }) });
  assert.match(cached.stderr, /Going by a cached look at the cluster, .* Hard Refresh/);
  assert.not.match(cached.stderr, /\block\b(?!\])/);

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
  const volumes = ['var-files', 'plugins', 'ssh-known-hosts'].map((name) => ({ name, emptyDir: {} }));
  const stock = deployment('argocd-repo-server', { app: 'repo-server' }, { namespace: 'argocd', podSpec: { volumes } });
  stock.spec.template.spec.containers[0].name = 'argocd-repo-server';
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
  const [[{ repoServer }], [{ spec }]] = ['helm-values.yaml', 'repo-server-patch.yaml'].map((name) =>
    fromYaml(example(name)),
  );
  const own = { name: 'argocd-repo-server', env: repoServer.env, volumeMounts: repoServer.volumeMounts };
  assert.equal({ containers: [own, ...repoServer.extraContainers], volumes: repoServer.volumes }, spec.template.spec);
});

test('the API server accepts the gate of each config in the manual', async () => {
  const page = readFileSync(join(ROOT, 'docs/argocd-gate.md'), 'utf8');
  const configs = [...page.matchAll(/^```yaml\n(argocd:[^]*?)^```/gm)].map(([, block]) => fromYaml(block)[0]);
  assert.ok(configs.length > 0);
  for (const { argocd } of configs) {
    const { hooks } = await renderGate(await newNamespace(), application(web()), { gate: argocd.liveGate });
    await (await controlPlane()).apply('', hooks, '--dry-run=server', '--validate=strict');
  }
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

const IDLE = { spec: { replicas: 0 } };
const web = (app = 'web') => deployment('web', { app }, IDLE);

/** A namespace in which `application(web())` must be refused. */
async function withOtherSelector() {
  const namespace = await newNamespace();
  await (await controlPlane()).apply(namespace, web('other'));
  return namespace;
}

test('each source of an Application is checked, when their hooks are applied together', async () => {
  const namespace = await withOtherSelector();
  const sources = [
    await renderGate(namespace, application(web()), { parameters: { propagate: ['team'] } }),
    await renderGate(namespace, application(deployment('api', { app: 'api' }))),
  ];
  await applyHooks(sources.flatMap(({ hooks }) => hooks));
  assert.equal([(await runGate(sources[0].hooks)).status, (await runGate(sources[1].hooks)).status], [1, 0]);
});

test("it judges by the Application's sync options, as the sidecar did", async () => {
  const namespace = await withOtherSelector();
  const ignoreDifferences = [{ group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/selector'] }];
  const statusUnder = async (...syncOptions) => {
    const spec = { ignoreDifferences, syncPolicy: { syncOptions } };
    const text = toYaml(object('argoproj.io/v1alpha1', 'Application', 'shop', { spec }));
    const hooks = await hooksOf(web(), { namespace, sync: syncOf(readObjects({ name: 'app', text }, 'argocd')[0]) });
    await applyHooks(hooks);
    return (await runGate(hooks)).status;
  };
  assert.equal([await statusUnder(), await statusUnder('RespectIgnoreDifferences=true')], [1, 0]);
});

test("a repository's audit mode lifts only the rules that the operator has not set", async () => {
  const namespace = await withOtherSelector();
  const files = application(web(), { 'apps/shop/syncguard.yaml': 'mode: audit\n' });
  const under = (rule) => preSync(namespace, files, { config: { rules: { [rule]: 'error' } } });
  const [held, lifted] = [await under('immutable-selector'), await under('immutable-field')];
  assert.equal([held.status, lifted.status], [1, 0], held.stderr + lifted.stderr);
  assert.match(lifted.stderr, /Only audit mode lets this pass.\s+spec.selector is immutable/);
});

test("with stale-lock an error, no change of the operator's config reaches a self-heal", async () => {
  const manifests = deployment('web', { app: 'web' });
  manifests.metadata.labels = { team: 'shop' };
  const files = application(manifests, { 'apps/shop/syncguard.lock': await lockOf(manifests, '--deployed') });
  const under = (more) => generate(files, { operator: { rules: { 'stale-lock': 'error' }, ...more } });
  const [before, after] = [await under(), await under({ propagate: ['team'] })];
  assert.equal([before.status, after.status], [0, 1], before.stderr + after.stderr);
  assert.match(after.stderr, '[stale-lock]');
});

test('a migration is seen by its ReplicaSet alone, and by a Service of another application', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const id = migrationId({ id: objectId('Deployment.apps', namespace, 'web') });
  await cluster.apply(namespace, object('v1', 'ConfigMap', `syncguard-migration-${id}`));
  const { name, uid } = (await cluster.api.get(`/api/v1/namespaces/${namespace}/configmaps/syncguard-migration-${id}`))
    .metadata;
  const held = workload('ReplicaSet', 'web-1', { app: 'web' }, IDLE);
  held.metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid }];
  await cluster.apply(namespace, held);
  for (const manifest of [web(), service('web', { app: 'web' })]) {
    const { status, stderr } = await preSync(namespace, application(manifest));
    assert.is(status, 1, stderr);
    assert.match(stderr, '[unfinished-migration]');
  }
});

test("another application's objects count where the config makes their rule an error", async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const tier = { tier: 'front' };
  const budgets = ['a', 'b'].map((name) => budget(name, { app: 'web' }));
  await cluster.apply(namespace, [deployment('web', { app: 'web' }, { pods: tier }), budget('tier', tier), budgets]);
  const files = application(deployment('web', { app: 'web' }));
  assert.is((await preSync(namespace, files)).status, 0);
  for (const rule of ['lost-pods', 'overlapping-budgets']) {
    const { status, stderr } = await preSync(namespace, files, { config: { rules: { [rule]: 'error' } } });
    assert.is(status, 1, stderr);
    assert.match(stderr, `[${rule}]`);
  }
});

test('a configured cluster-scoped kind is listed through a ClusterRole', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const definition = crd('Pool', 'pools', 'gate.example.com', 'Cluster');
  const pool = (size) => object('gate.example.com/v1', 'Pool', 'main', { spec: { size } });
  const config = { immutableFields: [{ group: 'gate.example.com', kind: 'Pool', path: 'spec.size' }] };
  await withCrds([definition], async () => {
    await cluster.apply('', pool(1));
    const untold = await preSync(namespace, application(pool(2)), { config });
    assert.is(untold.status, 2);
    assert.match(untold.stderr, 'Pool.gate.example.com is cluster-scoped. Add it to argocd.liveGate.clusterScoped');
    for (const { status, stderr } of [
      await preSync(namespace, application(pool(2)), { config, gate: { clusterScoped: ['Pool.gate.example.com'] } }),
      await preSync(await newNamespace(), application([definition, pool(2)]), { config }),
    ]) {
      assert.is(status, 1, stderr);
      assert.match(stderr, 'spec.size is immutable');
    }
  });
});

const underController = suite("the live gate's Job, under the Job controller");
let stopController;
underController.before(async () => {
  stopController = (await controlPlane()).startControllers(['job']);
});
underController.after(() => stopController());

/** Waits for the Job's pod, runs its command, and ends the pod as a kubelet would. Gives the condition that Argo CD reads. */
async function runJob(namespace, files, options) {
  const { api } = await controlPlane();
  const { hooks } = await renderGate(namespace, files, options);
  await applyHooks(hooks);
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const pod = await until('the pod', async () =>
    (await api.list(pods)).find(({ status }) => status.phase === 'Running'),
  );
  const result = await runGate(hooks, options);
  const { name, image } = pod.spec.containers[0];
  const state = { terminated: { exitCode: result.status } };
  const containerStatuses = [{ name, image, imageID: '', ready: false, restartCount: 0, state }];
  const conditions = async () =>
    (await api.get(`/apis/batch/v1/namespaces/${namespace}/jobs/${hooks.at(-1).metadata.name}`)).status.conditions ??
    [];
  const phase = result.status === 0 ? 'Succeeded' : 'Failed';
  await api
    .patch(`${pods}/${pod.metadata.name}/status`, { status: { phase, containerStatuses } })
    .catch(async (error) => {
      // The Job controller deletes the pod as soon as the command has marked the Job as failing.
      if (error.status !== 404 || !(await conditions()).some(({ type }) => type === 'FailureTarget')) throw error;
    });
  const end = await until('the Job to end', async () =>
    (await conditions()).find(({ type }) => type === 'Complete' || type === 'Failed'),
  );
  return { ...result, hooks, pod, end };
}

underController('it starts under the restricted level and a quota, with what the operator patches in', async () => {
  const [cluster, namespace] = [await controlPlane(), await newNamespace()];
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.api.patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels } });
  const hard = { 'requests.cpu': '1', 'requests.memory': '1Gi', 'limits.cpu': '1', 'limits.memory': '1Gi' };
  await cluster.apply(namespace, object('v1', 'ResourceQuota', 'all', { spec: { hard } }));
  const quota = `/api/v1/namespaces/${namespace}/resourcequotas/all`;
  await until('the quota', async () => (await cluster.api.get(quota)).status.used);
  const spec = { nodeSelector: { pool: 'system' }, containers: [{ name: 'gate', imagePullPolicy: 'Always' }] };
  const { end, pod } = await runJob(namespace, application(web()), { gate: { job: { spec: { template: { spec } } } } });
  assert.is(end.type, 'Complete');
  assert.equal([pod.spec.nodeSelector, pod.spec.containers[0].imagePullPolicy], [{ pool: 'system' }, 'Always']);
});

underController('a refusal is the message of the failed Job', async () => {
  const { status, end } = await runJob(await withOtherSelector(), application(web()));
  assert.equal([status, end.type, end.reason], [1, 'Failed', 'SyncguardRefused']);
  assert.match(end.message, /^syncguard refused this sync\. Deployment\/web: spec\.selector is immutable.*\]$/);
});

underController('so is a failure to run, such as a sidecar of another version', async () => {
  const edit = (payload) => ({ ...payload, version: 1 });
  const { status, end } = await runJob(await newNamespace(), application(web()), { edit });
  assert.equal([status, end.type, end.reason], [2, 'Failed', 'SyncguardCouldNotRun']);
  assert.match(end.message, /^syncguard could not check this sync: .* different versions of syncguard/);
});

underController(
  'with reasonOnJob off it may only list, and the Job names the pod whose log has the reason',
  async () => {
    const gate = { reasonOnJob: false };
    const { hooks, stderr, end, pod } = await runJob(await withOtherSelector(), application(web()), { gate });
    assert.ok(hooks.flatMap(({ rules = [] }) => rules).every(({ verbs }) => verbs.join() === 'list'));
    assert.match(stderr, /\nsyncguard refused this sync\. .*\n$/);
    assert.match(end.message, `${pod.metadata.name} failed with exit code 1`);
  },
);

underController('an account that may not patch the Job still refuses, and says why in the log', async () => {
  const [cluster, namespace] = [await controlPlane(), await withOtherSelector()];
  const example = (name) => readFileSync(join(ROOT, `examples/rbac/${name}.yaml`), 'utf8');
  await cluster.apply(namespace, `${example('reader')}---\n${example('binding').replaceAll('operators', namespace)}`);
  const { status, stderr, end } = await runJob(namespace, application(web()), {
    gate: { serviceAccount: 'syncguard' },
  });
  assert.equal([status, end.type], [1, 'Failed']);
  assert.match(stderr, /syncguard refused this sync\. .*\n.*could not be put on the Job: .*forbidden/);
});
