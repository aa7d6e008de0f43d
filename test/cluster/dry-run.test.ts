import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { syncguard } from '../support/cli.ts';
import { startControlPlane, until } from '../support/control-plane.ts';
import { addCrds } from '../support/custom-kinds.ts';
import { postRenderer, runHelm } from '../support/helm.ts';
import { deployment, job, object, service, toYaml, workload } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { toolPath } from '../support/tools.ts';

const test = suite('--server-dry-run', { seconds: 240 });

const ADMISSION = 'admissionregistration.k8s.io/v1';
const FLAGS = ['--live', '--server-dry-run'];
const rulesFor = (...resources) => [
  { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources },
];
const rbac = (kind, name, body) => object('rbac.authorization.k8s.io/v1', kind, name, body);
const configMap = (name, options) => object('v1', 'ConfigMap', name, { data: { a: 'b' } }, options);
const web = (options) => deployment('web', { app: 'web' }, { ...options, spec: { replicas: 0, ...options?.spec } });
const BANNED = { labels: { banned: 'yes' } };
const WATCHED = { labels: { watched: 'yes' } };

const policy = (expression) =>
  object(ADMISSION, 'ValidatingAdmissionPolicy', 'no-banned', {
    spec: {
      matchConstraints: { resourceRules: rulesFor('deployments', 'configmaps', 'jobs') },
      validations: [{ expression, message: 'that label is banned' }],
    },
  });
const BAN = "!has(object.metadata.labels) || !('banned' in object.metadata.labels)";

const crd = (versions, properties) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
    spec: {
      ...{ group: 'example.com', scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' } },
      versions: versions.map((name, index) => ({
        ...{ name, served: true, storage: index === 0 },
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } },
      })),
    },
  });
const widget = (version, spec) => object(`example.com/${version}`, 'Widget', 'a', { spec });

let cluster, webhook;
/** What the webhook was sent, and how many reviews it has held at once. */
const [reviews, open] = [[], { now: 0, most: 0 }];

test.before(async () => {
  cluster = await startControlPlane({ 'disable-admission-plugins': 'TaintNodesByCondition' });
  const [cert, key] = [cluster.caFile, cluster.keyFile].map((file) => readFileSync(file));
  webhook = createServer({ cert, key }, async (incoming, outgoing) => {
    const { request, apiVersion, kind } = await json(incoming);
    reviews.push(request);
    const { metadata, data = {} } = request.object;
    if (metadata.name === 'stalls') return;
    open.most = Math.max(open.most, ++open.now);
    await new Promise((resolve) => setTimeout(resolve, 20));
    open.now--;
    const values = Object.values(data).flatMap((each) => [each, Buffer.from(each, 'base64').toString()]);
    const status = {
      message: `no thanks\n::error::\u001b[31m ${request.kind.kind === 'Secret' ? values.join(' ') : ''}`,
    };
    const response = { uid: request.uid, allowed: metadata.name !== 'bad' && !(data.old && data.new), status };
    outgoing.setHeader('Content-Type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  });
  await new Promise((resolve) => webhook.listen(0, '127.0.0.1', resolve));
  const hook = (name, matchLabels, clientConfig) => ({
    ...{ name, clientConfig, objectSelector: { matchLabels }, rules: rulesFor('*'), timeoutSeconds: 5 },
    ...{ sideEffects: 'None', admissionReviewVersions: ['v1'] },
  });
  await addCrds(cluster, [crd(['v1'], { size: { type: 'integer', maximum: 3 } })]);
  await cluster.apply(undefined, [
    policy(BAN),
    object(ADMISSION, 'ValidatingAdmissionPolicyBinding', 'ban', {
      spec: { policyName: 'no-banned', validationActions: ['Deny'] },
    }),
    object(ADMISSION, 'ValidatingWebhookConfiguration', 'reviews', {
      webhooks: [
        hook('review.example.com', WATCHED.labels, {
          url: `https://127.0.0.1:${webhook.address().port}`,
          caBundle: cert.toString('base64'),
        }),
        hook('absent.example.com', { absent: 'yes' }, { service: { name: 'hooks', namespace: 'default' } }),
      ],
    }),
  ]);
  const isDenied = (manifest) =>
    cluster.api.create('/api/v1/namespaces/default/configmaps?dryRun=All', manifest).then(() => false, Boolean);
  await until('admission', async () => (await isDenied(configMap('a', BANNED))) && isDenied(configMap('bad', WATCHED)));
});

test.after(() => {
  webhook.close().closeAllConnections();
  cluster.stop();
});

/** The run, with each finding as `severity rule: message`. */
async function check(namespace, manifests, { args = [], kubeconfig = cluster.kubeconfig, files } = {}) {
  const flags = [...FLAGS, '--kubeconfig', kubeconfig, '-n', namespace, '--format=json'];
  const { status, stdout, stderr } = await syncguard(['check', ...flags, ...args], { input: toYaml(manifests), files });
  const said = (stdout ? JSON.parse(stdout).findings : []).map(
    ({ severity, rule, message }) => `${severity} ${rule}: ${message}`,
  );
  return { status, said, text: said.join('\n') + stderr };
}

function expect({ status, said, text }, wanted, ...patterns) {
  assert.deepEqual([status, said.length], [wanted, patterns.length], text);
  for (const pattern of patterns) assert.match(text, pattern);
}

/** Every key of the store that a test's objects could have, with its revision. */
async function stored() {
  const [key, range_end] = ['/registry/', '/registry0'].map((each) => Buffer.from(each).toString('base64'));
  const reply = await fetch(`${cluster.etcd}/v3/kv/range`, {
    method: 'POST',
    body: JSON.stringify({ key, range_end, keys_only: true }),
  });
  return (await reply.json()).kvs
    .map((each) => `${Buffer.from(each.key, 'base64')} ${each.mod_revision}`)
    .filter((each) => !/^\/registry\/(\w*leases|events|flowschemas|prioritylevel|clusterroles|minions)/.test(each));
}

test('a policy and a webhook refuse, a sound sync passes, and nothing is stored', async () => {
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, configMap('old', WATCHED));
  const hook = { annotations: { 'helm.sh/hook': 'pre-upgrade' } };
  const sound = [
    ...Array.from({ length: 30 }, (_, index) => configMap(`new-${index}`, WATCHED)),
    { ...configMap('old', WATCHED), data: { a: 'changed' } },
    object('v1', 'Namespace', 'new'),
    { ...job('', { app: 'a' }), metadata: { generateName: 'run-' } },
    job('hook', { app: 'b' }, hook),
    web(WATCHED),
    service('web', { app: 'web' }, { spec: { type: 'NodePort' } }),
    widget('v1', { size: 1 }),
  ];
  const before = await stored();
  reviews.length = 0;
  const pipe = (manifests) =>
    syncguard([...FLAGS, '--kubeconfig', cluster.kubeconfig, '-n', namespace], { input: toYaml(manifests) });
  const passed = await pipe(sound);
  assert.deepEqual([passed.status, passed.stdout], [0, toYaml(sound)], passed.stderr);
  assert.deepEqual([reviews.length, reviews.every(({ dryRun }) => dryRun)], [32, true]);
  assert.equal(reviews.find(({ name }) => name === 'old').operation, 'UPDATE');
  assert.ok(open.most <= 8);

  const refused = await pipe([web(BANNED), configMap('bad', WATCHED)]);
  assert.deepEqual([refused.status, refused.stdout], [1, '']);
  assert.match(refused.stderr, /Deployment\/web[^]*that label is banned/);
  assert.match(refused.stderr, /denied the request: no thanks ::error::\\u001b/);
  assert.deepEqual(await stored(), before);
});

test("a Secret's values are hidden", async () => {
  const secret = object(
    'v1',
    'Secret',
    'bad',
    { stringData: { a: 'correct horse' }, data: { b: btoa('battery-staple') } },
    WATCHED,
  );
  const number = object('v1', 'Secret', 'pin', { stringData: { a: 48151623 } });
  for (const args of [[], ['--read-secrets']]) {
    const { status, text } = await check('default', [secret, number], { args });
    assert.equal(status, 1);
    assert.match(text, /no thanks.*\*\*\*/);
    assert.doesNotMatch(
      text,
      new RegExp(['horse', 'staple', '48151623', btoa('correct horse'), secret.data.b].join('|')),
    );
  }
});

test('so are those that only the live Secret has', async () => {
  const secret = (stringData, more) => object('v1', 'Secret', 'live', { stringData, ...more }, WATCHED);
  await cluster.api.create('/api/v1/namespaces/default/secrets', secret({ old: 'never-shown' }));
  for (const [manifest, args, pattern] of [
    [secret({ new: 'abc' }), [], /review.example.com.*only with --read-secrets/],
    [secret({ new: 'abc' }), ['--read-secrets'], /no thanks/],
    [secret({}, { typo: 1 }), [], /unknown field "typo"/],
  ]) {
    const { said, text } = await check('default', manifest, { args });
    assert.match(said[0], pattern);
    assert.doesNotMatch(text, new RegExp(`never-shown|${btoa('never-shown')}`));
  }
});

test('nothing is sent where a dry run might not be one, or might reach another object', async () => {
  const review = object('authentication.k8s.io/v1', 'TokenReview', 'a', { spec: { token: 'a' } });
  expect(await check('default', review), 0, /may not heed a dry run/);
  expect(await check('default', configMap('..')), 1, /a name may not be/);
});

test('what comes with the same sync is counted, and what does not is a rejection', async () => {
  const account = object('v1', 'ServiceAccount', 'runner');
  const pod = object('v1', 'Pod', 'a', {
    spec: { serviceAccountName: 'runner', containers: [{ name: 'a', image: 'a' }] },
  });
  const gadgets = JSON.parse(
    JSON.stringify(crd(['v1'], {}))
      .replaceAll('Widget', 'Gadget')
      .replaceAll('widgets', 'gadgets'),
  );
  const size = (maximum) => ({ size: { type: 'integer', maximum } });
  const cases = [
    [
      configMap('a', { namespace: 'later' }),
      object('v1', 'Namespace', 'later'),
      /^note .*1 of 2 objects.*namespace comes/,
    ],
    [object('example.com/v1', 'Gadget', 'a'), gadgets, /^note .*CRD comes/],
    [widget('v2', {}), crd(['v1', 'v2'], size(3)), /^note .*CRD comes/],
    [widget('v1', { size: 4 }), crd(['v1'], size(4)), /^warning .*may need CustomResourceDefinition/],
    [pod, account, /^warning .*may need ServiceAccount\/runner/],
    [configMap('a', BANNED), policy('true'), /^warning .*may need ValidatingAdmissionPolicy/],
    [configMap('a', { labels: { absent: 'yes' } }), service('hooks'), /^warning .*may need Service\/hooks/],
  ];
  const unchanged = [
    crd(['v1'], size(3)),
    policy(BAN),
    object('v1', 'Namespace', 'default'),
    object('v1', 'ServiceAccount', 'a'),
  ];
  for (const [manifest, needed, pattern] of cases) {
    expect(await check('default', [manifest, needed]), 0, pattern);
    expect(
      await check('default', [manifest, unchanged]),
      1,
      /^error (server-rejection|not-compared: .*webhook gave no answer)/,
    );
  }
  const files = { 'a/a.yaml': toYaml(cases[0][0]), 'b/b.yaml': toYaml(cases[0][1]) };
  expect(await check('default', [], { files, args: ['a', 'b'] }), 0, /namespace comes/);
});

test('only a change to the part that matters excuses a rejection', async () => {
  const name = await cluster.newNamespace();
  const ENFORCE = 'pod-security.kubernetes.io/enforce';
  const namespace = (labels) => object('v1', 'Namespace', name, {}, { labels: { [ENFORCE]: 'baseline', ...labels } });
  const pod = object('v1', 'Pod', 'a', { spec: { hostNetwork: true, containers: [{ name: 'a', image: 'a' }] } });
  const port = (name, nodePort) =>
    service(name, { app: name }, { spec: { type: 'NodePort', ports: [{ port: 80, nodePort }] } });
  const limits = (most) => ({ ...configMap('limits'), data: { most } });
  const storage = (allowVolumeExpansion) =>
    object('storage.k8s.io/v1', 'StorageClass', 'disks', { provisioner: 'example.com/disk', allowVolumeExpansion });
  const claim = (storage) =>
    object('v1', 'PersistentVolumeClaim', 'data', {
      spec: { storageClassName: 'disks', accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
    });
  await cluster.apply(name, [
    ...[
      namespace(),
      object('v1', 'ServiceAccount', 'default'),
      port('old', 30444),
      limits('1'),
      storage(false),
      claim('1Gi'),
    ],
    object(ADMISSION, 'ValidatingAdmissionPolicy', 'few', {
      spec: {
        paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
        matchConstraints: { resourceRules: rulesFor('replicasets') },
        validations: [{ expression: 'object.spec.replicas <= int(params.data.most)' }],
      },
    }),
    object(ADMISSION, 'ValidatingAdmissionPolicyBinding', 'few', {
      spec: {
        policyName: 'few',
        validationActions: ['Deny'],
        paramRef: { name: 'limits', parameterNotFoundAction: 'Allow' },
      },
    }),
  ]);
  await cluster.api.patch(`/api/v1/namespaces/${name}/persistentvolumeclaims/data/status`, {
    status: { phase: 'Bound' },
  });
  const many = workload('ReplicaSet', 'many', { app: 'many' }, { spec: { replicas: 2 } });
  await until('the policy', async () => (await check(name, many)).status === 1);
  const widgets = (maximum, labels) => ({
    ...crd(['v1'], { size: { type: 'integer', maximum } }),
    metadata: { name: 'widgets.example.com', labels },
  });
  for (const [manifest, helps, doesNot] of [
    [pod, namespace({ [ENFORCE]: 'privileged' }), namespace({ owner: 'me' })],
    [widget('v1', { size: 4 }), widgets(4), widgets(3, { chart: 'v2' })],
    [port('new', 30444), port('old', 30445), port('other', 30446)],
    [many, limits('2'), { ...limits('2'), metadata: { name: 'other' } }],
    [claim('2Gi'), storage(true), storage(false)],
  ]) {
    expect(await check(name, [helps, manifest]), 0, /^warning .*may need/);
    expect(await check(name, [doesNot, manifest]), 1, /^error server-rejection/);
  }
  const privileged = web();
  privileged.spec.template.spec.hostNetwork = true;
  expect(await check(name, privileged), 0, /^warning server-warning: .*violate PodSecurity "baseline:latest"/);
});

test("an object that is too large for kubectl's record of it", async () => {
  const namespace = await cluster.newNamespace();
  const large = { ...configMap('a'), data: { a: 'a'.repeat(300_000) } };
  expect(await check(namespace, large), 0, /^warning .*too large for a client-side apply/);
  await cluster.kubectl(['apply', '-n', namespace, '-f', '-'], configMap('a'));
  expect(await check(namespace, large), 1, /^error server-rejection.*metadata.annotations: Too long/);
});

test('a lack of permission is no pass, unless the sync grants it', async () => {
  const namespace = await cluster.newNamespace();
  const subjects = [{ kind: 'ServiceAccount', name: 'ci', namespace }];
  const role = (name, resources, verbs) => rbac('Role', name, { rules: [{ apiGroups: ['*'], resources, verbs }] });
  const bind = (name, to = subjects) => rbac('RoleBinding', name, { roleRef: { kind: 'Role', name }, subjects: to });
  await cluster.apply(namespace, [
    object('v1', 'ServiceAccount', 'ci'),
    ...[role('read', ['*'], ['get', 'list']), bind('read'), role('maps', ['configmaps'], ['*'])],
    ...[role('bind', ['rolebindings', 'roles'], ['create', 'bind']), bind('bind')],
  ]);
  const token = await cluster.tokenOf(namespace, 'ci');
  const kubeconfig = cluster.kubeconfigFor({ user: { token } });
  const denied = /^error not-compared: .*may not ask.*cannot create resource "configmaps"/;
  expect(await check(namespace, configMap('a'), { kubeconfig }), 1, denied);
  // The context's user may read in place of Helm's, but not ask in its place.
  const asCi = ['template', 'shop', 'chart', '-n', namespace, '--kube-token', token, ...postRenderer(3, FLAGS)];
  assert.match(
    (await runHelm(3, configMap('a'), asCi, { env: { KUBECONFIG: cluster.kubeconfig } })).stderr,
    /may not ask/,
  );
  expect(
    await check(namespace, [configMap('a'), bind('maps', [{ kind: 'User', name: 'other' }])], { kubeconfig }),
    1,
    denied,
  );
  expect(await check(namespace, [configMap('a'), bind('maps')], { kubeconfig }), 0, /may need RoleBinding\/maps/);
  expect(
    await check(namespace, role('more', ['*'], ['delete']), { kubeconfig }),
    1,
    /may not ask.*attempting to grant/,
  );
});

test('what a rule has refused is not told twice', async () => {
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, web());
  expect(await check(namespace, deployment('web', { app: 'other' })), 1, /immutable-selector/);
  expect(await check(namespace, web({ pods: { version: '1+2' } })), 1, /invalid-label/);
  expect(
    await check(namespace, web({ spec: { strategy: { type: 'Recreate', rollingUpdate: {} } } })),
    1,
    /conflicting-fields/,
  );
  expect(await check(namespace, web({ spec: { minReadySeconds: -1 } })), 1, /server-rejection.*minReadySeconds/);
});

test('hooks, recreated objects, skipped ones, placeholders and ciphertext', async () => {
  const namespace = await cluster.newNamespace();
  const run = (options) => job('run', { app: 'run' }, options);
  await cluster.apply(namespace, run());
  const marked = (key, value, options) => run({ image: 'new', annotations: { [key]: value }, ...options });
  const FORCE = ['kustomize.toolkit.fluxcd.io/force', 'enabled'];
  expect(await check(namespace, marked('argocd.argoproj.io/hook', 'PreSync')), 0);
  expect(await check(namespace, marked('argocd.argoproj.io/hook', 'PreSync', BANNED)), 1, /banned/);
  expect(await check(namespace, marked('helm.sh/hook', 'test', BANNED)), 0);
  expect(await check(namespace, marked('helm.sh/hook', 'pre-install', BANNED)), 0, /may not apply it/);
  expect(await check(namespace, marked('kustomize.toolkit.fluxcd.io/ssa', 'IfNotPresent', BANNED)), 0);
  expect(await check(namespace, marked(...FORCE)), 0, /warning recreated/);
  expect(await check(namespace, marked(...FORCE, BANNED)), 1, /warning recreated/, /banned/);
  expect(await check(namespace, web({ spec: { replicas: '${COUNT}' } })), 0, /proves nothing.*placeholder/);
  expect(await check(namespace, web({ ...BANNED, command: ['echo', '${HOME}'] })), 1, /banned/);
  expect(
    await check(namespace, [{ ...configMap('a', BANNED), sops: { mac: 'ENC[a]' } }, configMap('${NAME}')]),
    0,
    /SOPS/,
    /placeholder/,
  );
});

/** A client-side apply drops the old probe and the old volume's source. One on the server keeps what it does not own. */
const probed = (livenessProbe, source, type) =>
  web({
    spec: { strategy: type && { type } },
    podSpec: { containers: [{ name: 'main', image: 'a', livenessProbe }], volumes: [{ name: 'data', ...source }] },
  });
const FIRST = probed({ exec: { command: ['true'] } }, { emptyDir: {} });
const second = (type) => probed({ tcpSocket: { port: 80 } }, { configMap: { name: 'a' } }, type);

const fluxFiles = (namespace, manifests, more) => ({
  'app/all.yaml': toYaml(manifests),
  'flux.yaml': toYaml(
    object(
      'kustomize.toolkit.fluxcd.io/v1',
      'Kustomization',
      'shop',
      { spec: { path: 'app', targetNamespace: namespace, ...more } },
      { namespace },
    ),
  ),
});
const flux = (...args) =>
  syncguard(['flux', 'flux.yaml', '--source=.', ...FLAGS, '--kubeconfig', cluster.kubeconfig], {
    files: fluxFiles(...args),
    env: { PATH: toolPath() },
  });

test('kubectl and Flux each apply in their own way', async () => {
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, FIRST);
  expect(await check(namespace, second()), 0);
  const { status, stderr } = await flux(namespace, second());
  assert.equal(status, 1, stderr);
  assert.match(stderr, /Flux's dry run.*more than 1/s);
  const forced = await flux(namespace, second(), { force: true });
  assert.equal(forced.status, 0, forced.stderr);
  assert.match(forced.stderr, /it will be recreated/);
  await flux(namespace, configMap('a', WATCHED));
  assert.equal(reviews.at(-1).object.metadata.labels['kustomize.toolkit.fluxcd.io/name'], 'shop');
  assert.equal(reviews.at(-1).options.fieldManager, 'kustomize-controller');
});

test("a HelmRelease's objects are asked about too, and a dry run that breaks off is no pass", async () => {
  const source = { kind: 'GitRepository', name: 'shop' };
  const chart = { spec: { chart: './chart', sourceRef: source } };
  const release = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop', { spec: { chart } });
  // This cluster has no Flux, so the HelmRelease itself is left out of the dry run.
  release.metadata.annotations = { 'syncguard.dev/ignore': 'server-rejection' };
  const run = (manifest, ...args) =>
    syncguard(['flux', 'flux.yaml', '--source=.', ...FLAGS, '--kubeconfig', cluster.kubeconfig, ...args], {
      env: { PATH: toolPath() },
      files: {
        ...fluxFiles('default', release, { sourceRef: source }),
        'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
        'chart/templates/all.yaml': toYaml(manifest),
      },
    });
  const [banned, stalled] = await Promise.all([
    run(configMap('a', BANNED)),
    run(configMap('stalls', WATCHED), '--request-timeout=3'),
  ]);
  assert.match(banned.stderr, /In HelmRelease\/shop: .*that label is banned/);
  assert.match(stalled.stderr, /timed out/);
  assert.deepEqual([banned.status, stalled.stdout], [1, '']);
});

test("a repository's Application applies as its options say", async () => {
  const application = (syncOptions) =>
    object('argoproj.io/v1alpha1', 'Application', 'shop', {
      spec: {
        source: { repoURL: 'https://example.com/shop', path: 'app' },
        destination: { server: 'https://kubernetes.default.svc', namespace: 'unmade' },
        syncPolicy: { syncOptions },
      },
    });
  const run = (manifests, ...options) =>
    check('default', [], {
      args: ['--recursive', '--app=shop'],
      files: {
        'app/all.yaml': toYaml(manifests),
        'shop.yaml': toYaml(application(options)),
        'syncguard.yaml': 'repository: {urls: [https://example.com/shop]}',
      },
    });
  expect(await run(configMap('a')), 1, /namespaces "unmade" not found/);
  expect(await run(configMap('a'), 'CreateNamespace=true'), 0, /namespace may come/);
  const large = { ...configMap('a', { namespace: 'default' }), data: { a: 'a'.repeat(300_000) } };
  expect(await run(large), 1, /metadata.annotations: Too long/);
  expect(await run(large, 'ServerSideApply=true'), 0);
});

for (const major of [3, 4]) {
  test(`Helm ${major} is asked for as it applies`, async () => {
    const namespace = `helm-${major}`;
    const upgrade = (manifests, ...more) =>
      runHelm(major, manifests, ['upgrade', '--install', 'shop', 'chart', '-n', namespace, ...more], {
        env: { KUBECONFIG: cluster.kubeconfig },
      });
    const guarded = async (wanted, manifests, ...more) => {
      const { status, stderr } = await upgrade(manifests, ...postRenderer(major, FLAGS), ...more);
      assert.equal(status, wanted, stderr);
      return stderr;
    };
    await guarded(0, FIRST, '--create-namespace');
    await guarded(0, second());
    assert.match(await guarded(1, web(BANNED)), /server-rejection/);
    if (major === 4) {
      assert.match(await guarded(1, second('Recreate')), /error.*conflicting-fields/);
      assert.match((await upgrade(second('Recreate'))).stderr, /rollingUpdate: Forbidden/);
    }
    await guarded(0, second('Recreate'), ...(major === 4 ? ['--server-side', 'false'] : []));
    await guarded(0, '');
  });
}

test('a request that is never answered ends the run, and the option needs --live', async () => {
  const stalled = await check('default', configMap('stalls', WATCHED), { args: ['--request-timeout=2'] });
  expect(stalled, 2);
  assert.match(stalled.text, /timed out/);
  const { status, stderr } = await syncguard(['--server-dry-run'], { input: toYaml(web()) });
  assert.deepEqual([status, stderr], [2, 'syncguard: --server-dry-run goes with --live\n']);
});
