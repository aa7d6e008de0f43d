import assert from 'node:assert/strict';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { formatPath, parsePath, valueAt, withValue } from '../../src/manifests/value.ts';
import { BUILT_IN_PLACES } from '../../src/rules/validity/label-places.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { budget, deployment, job, object, service, toYaml, workload } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('what the API server rejects', { seconds: 240 });

let cluster;
test.before(async () => (cluster = await startControlPlane()));
test.after(() => cluster.stop());

const metadata = { labels: { app: 'a' }, annotations: { note: 'a' } };
const matchExpressions = [{ key: 'tier', operator: 'NotIn', values: ['old'] }];
const selector = { matchLabels: { app: 'a' }, matchExpressions };
const term = {
  ...{ labelSelector: selector, namespaceSelector: selector, topologyKey: 'zone' },
  ...{ matchLabelKeys: ['one'], mismatchLabelKeys: ['two'] },
};
const terms = (required, preferred) => ({
  requiredDuringSchedulingIgnoredDuringExecution: required,
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, ...preferred }],
});
const nodes = { nodeSelectorTerms: [{ matchExpressions }] };
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, selector };
const scheduling = { nodeSelector: { disk: 'ssd' }, tolerations: [{ key: 'spot', value: 'a' }] };
const spec = {
  ...scheduling,
  containers: [{ name: 'main', image: 'a' }],
  affinity: {
    nodeAffinity: terms(nodes, { preference: { matchExpressions } }),
    podAffinity: terms([term], { podAffinityTerm: term }),
    podAntiAffinity: terms([term], { podAffinityTerm: term }),
  },
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: 'zone',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: selector,
      matchLabelKeys: ['one'],
    },
  ],
  volumes: [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { metadata, spec: claim } } }],
};
const template = { metadata, spec };
const once = { metadata, spec: { ...spec, restartPolicy: 'Never' } };
const admitted = { namespaceSelector: selector, objectSelector: selector };
const rule = { apiGroups: ['example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['things'] };
const webhook = { name: 'a.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'], ...admitted };
const webhooks = [{ ...webhook, clientConfig: { service: { name: 'a', namespace: 'a' } } }];
const peers = [{ podSelector: selector, namespaceSelector: selector }];
const ADMISSION = 'admissionregistration.k8s.io/v1';

/** A legal object of each kind, with something in each place. */
const FULL = [
  ['v1', 'Pod', { spec }],
  ['v1', 'PodTemplate', { template }],
  ['v1', 'ReplicationController', { spec: { replicas: 0, template } }],
  ['apps/v1', 'Deployment', { spec: { replicas: 0, selector, template } }],
  ['apps/v1', 'ReplicaSet', { spec: { replicas: 0, selector, template } }],
  ['apps/v1', 'DaemonSet', { spec: { selector, template } }],
  [
    'apps/v1',
    'StatefulSet',
    {
      spec: {
        replicas: 0,
        selector,
        template,
        volumeClaimTemplates: [{ metadata: { ...metadata, name: 'data' }, spec: claim }],
      },
    },
  ],
  ['batch/v1', 'Job', { spec: { manualSelector: true, selector, template: once } }],
  ['batch/v1', 'CronJob', { spec: { schedule: '@daily', jobTemplate: { metadata, spec: { template: once } } } }],
  ['v1', 'Service', { spec: { selector: { app: 'a' }, ports: [{ port: 80 }] } }],
  ['v1', 'PersistentVolumeClaim', { spec: claim }],
  [
    'v1',
    'PersistentVolume',
    {
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1Gi' },
        local: { path: '/a' },
        nodeAffinity: { required: nodes },
      },
    },
  ],
  [
    'storage.k8s.io/v1',
    'StorageClass',
    { provisioner: 'a', allowedTopologies: [{ matchLabelExpressions: [{ key: 'zone', values: ['a'] }] }] },
  ],
  ['policy/v1', 'PodDisruptionBudget', { spec: { selector } }],
  [
    'networking.k8s.io/v1',
    'NetworkPolicy',
    { spec: { podSelector: selector, ingress: [{ from: peers }], egress: [{ to: peers }] } },
  ],
  ['rbac.authorization.k8s.io/v1', 'ClusterRole', { aggregationRule: { clusterRoleSelectors: [selector] } }],
  ['node.k8s.io/v1', 'RuntimeClass', { handler: 'a', scheduling }],
  ['resource.k8s.io/v1', 'ResourceClaimTemplate', { spec: { metadata, spec: {} } }],
  [ADMISSION, 'ValidatingWebhookConfiguration', { webhooks }],
  [ADMISSION, 'MutatingWebhookConfiguration', { webhooks }],
  [
    ADMISSION,
    'ValidatingAdmissionPolicy',
    { spec: { matchConstraints: { resourceRules: [rule], ...admitted }, validations: [{ expression: 'true' }] } },
  ],
  [
    ADMISSION,
    'ValidatingAdmissionPolicyBinding',
    {
      spec: {
        policyName: 'a',
        validationActions: ['Deny'],
        matchResources: admitted,
        paramRef: { selector, parameterNotFoundAction: 'Deny' },
      },
    },
  ],
].map(([apiVersion, kind, body]) => object(apiVersion, kind, 'full', body));

const read = (manifest) => readObjects({ name: 'test', text: JSON.stringify(manifest) }, 'default')[0];
const pluralOf = ({ kind }) => kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse') + 's';

function collectionOf(manifest) {
  const root = manifest.apiVersion === 'v1' ? '/api' : '/apis';
  return `${root}/${manifest.apiVersion}${read(manifest).namespace && '/namespaces/default'}/${pluralOf(manifest)}`;
}

const isTaken = (call) =>
  call.then(
    () => true,
    (error) => (assert.equal(error.status, 422, error.message), false),
  );
const canCreate = (manifest) => isTaken(cluster.api.create(`${collectionOf(manifest)}?dryRun=All`, manifest));
const severityOf = (rule, manifest, options) =>
  sync(JSON.stringify(manifest), { baseline: 'first-install', ...options }).findings.find((each) => each.rule === rule)
    ?.severity;

/** The manifest with one fault in the place, for each fault that it can have. */
function spoiled(manifest, { path: text, holds }) {
  const path = parsePath(text).map((step) => (step === '[]' ? 0 : step));
  const before = valueAt(manifest, path);
  assert.notEqual(before, undefined, `${manifest.kind} has no ${formatPath(path)}`);
  const faults = {
    labels: [
      { ...before, 'a b': 'a' },
      { ...before, version: '1+2' },
    ],
    annotations: [{ 'a b': 'a' }],
    key: ['a b'],
    value: ['1+2'],
  }[holds];
  return faults.map((fault) => withValue(manifest, path, fault));
}

test('each place in the table is refused if the server checks it, and is a warning if not', async () => {
  const untested = [...BUILT_IN_PLACES.keys()].filter((type) => !FULL.some((each) => read(each).type === type));
  // These are not served by default.
  assert.deepEqual(
    untested.map((type) => type.split('.')[0]),
    ['MutatingAdmissionPolicy', 'MutatingAdmissionPolicyBinding'],
  );
  const wrong = [];
  for (const manifest of FULL) {
    assert.deepEqual(
      [await canCreate(manifest), severityOf('invalid-label', manifest)],
      [true, undefined],
      manifest.kind,
    );
    for (const place of BUILT_IN_PLACES.get(read(manifest).type)) {
      for (const bad of spoiled(manifest, place)) {
        const expected = (await canCreate(bad)) ? 'warning' : 'error';
        if (severityOf('invalid-label', bad) !== expected) wrong.push(`${manifest.kind} ${place.path}: ${expected}`);
      }
    }
  }
  assert.deepEqual(wrong, []);
});

test('what an older server stored may stay just where the table says so', async () => {
  const base64 = (text) => Buffer.from(text).toString('base64');
  const wrong = [];
  let count = 0;
  for (const full of FULL.filter(({ kind }) => !/^(Service|ReplicationController)$|Admission/.test(kind))) {
    const { type, namespace } = read(full);
    const places = BUILT_IN_PLACES.get(type).filter(
      ({ path, isUnchecked }) => !isUnchecked && !/Anti|preferred/.test(path),
    );
    for (const place of places) {
      const name = `old-${count++}`;
      const old = { ...spoiled(full, place).at(-1), metadata: { name, namespace, uid: name } };
      const key = ['/registry', pluralOf(old), namespace, name].filter(Boolean).join('/');
      const etcd = (verb, body) =>
        fetch(`${cluster.etcd}/v3/kv/${verb}`, { method: 'POST', body: JSON.stringify({ key: base64(key), ...body }) });
      await etcd('put', { value: base64(JSON.stringify(old)) });
      const stays = await isTaken(cluster.api.patch(`${collectionOf(old)}/${name}?dryRun=All`, { metadata }));
      await etcd('deleterange');
      if (stays !== (place.toleratedWith !== undefined && !place.isNoExcuse))
        wrong.push(`${old.kind} ${place.path}: ${stays}`);
    }
  }
  assert.deepEqual(wrong, []);
});

test('keys, values, sizes and names are judged as the server judges them', async () => {
  const texts = [
    '',
    'a',
    'A_b.C-1',
    '-a',
    'a.',
    'é',
    'a\n',
    '\u212a',
    'a'.repeat(63),
    'a'.repeat(64),
    'a/b',
    'A/b',
    'a/B',
    '/a',
    'a/',
  ].concat(['a/b/c', 'a_b/c', 'a..b/c', `${'a'.repeat(253)}/b`, `${'a'.repeat(254)}/b`, `a/${'b'.repeat(64)}`]);
  const map = (options) => object('v1', 'ConfigMap', 'a', {}, options);
  const manifests = [
    ...texts
      .flatMap((text) => [{ labels: { [text]: 'a' } }, { labels: { a: text } }, { annotations: { [text]: text } }])
      .map(map),
    ...[131071, 131072].map((size) => map({ annotations: { ab: 'é'.repeat(size) } })),
    ...[63, 64].map((size) => job('j'.repeat(size), { app: 'a' })),
    ...[52, 64].map((size) => workload('StatefulSet', 's'.repeat(size), { app: 'a' })),
    ...[52, 53].map((size) =>
      object('batch/v1', 'CronJob', 'c'.repeat(size), {
        spec: { schedule: '@daily', jobTemplate: { spec: job('a', { app: 'a' }).spec } },
      }),
    ),
  ];
  for (const manifest of manifests)
    assert.equal(
      severityOf('invalid-label', manifest),
      (await canCreate(manifest)) ? undefined : 'error',
      JSON.stringify(manifest).slice(0, 200),
    );
});

const KINDS = [
  ['Deployment', 'strategy', 'Recreate', [{ maxSurge: 1 }, { maxSurge: 1, maxUnavailable: 1 }]],
  ['StatefulSet', 'updateStrategy', 'OnDelete', [{ partition: 1 }]],
  ['DaemonSet', 'updateStrategy', 'OnDelete', [{ maxUnavailable: 2 }]],
];

test('fields that exclude each other are those that the server rejects', async () => {
  const limits = [
    undefined,
    null,
    {},
    { maxSurge: 0, maxUnavailable: '0%' },
    { maxSurge: '10%', maxUnavailable: 1 },
    { maxSurge: 1 },
    { maxSurge: 0 },
  ];
  const manifests = KINDS.flatMap(([kind, key, other]) =>
    [other, 'RollingUpdate'].flatMap((type) =>
      limits.map((rollingUpdate) => workload(kind, 'a', { app: 'a' }, { spec: { [key]: { type, rollingUpdate } } })),
    ),
  );
  const budgets = [0, null].map((value) => withValue(budget('a', { app: 'a' }), ['spec', 'minAvailable'], value));
  for (const manifest of [...manifests, ...budgets, deployment('a', { app: 'a' }), service('a', { app: 'a' })])
    assert.equal(
      severityOf('conflicting-fields', manifest),
      (await canCreate(manifest)) ? undefined : 'error',
      toYaml(manifest),
    );
});

test('a switch of strategy is refused just where the apply is rejected', async () => {
  const HOSTS = {
    flux: [{ appliedBy: 'flux' }, ['--server-side', '--force-conflicts', '--field-manager=kustomize-controller']],
    argocd: [{ appliedBy: 'argocd', sync: { options: [], ignored: [] } }, ['--field-manager=argocd-controller']],
  };
  const cases = KINDS.flatMap(([kind, key, other, limits]) =>
    [undefined, { type: 'RollingUpdate' }, ...limits.map((rollingUpdate) => ({ rollingUpdate }))].flatMap((before) =>
      [
        ['flux', 'flux'],
        ['argocd', 'argocd'],
        ['argocd', 'flux'],
      ].flatMap((hosts) =>
        [undefined, null].map((rollingUpdate) => ({ kind, key, before, hosts, after: { type: other, rollingUpdate } })),
      ),
    ),
  );
  const manifestOf = (each, strategy) => {
    const name = `switch-${cases.indexOf(each)}`;
    return workload(each.kind, name, { app: name }, { spec: { [each.key]: strategy } });
  };
  const applyAll = async (step, strategy, ...more) => {
    let told = '';
    for (const [host, [, flags]] of Object.entries(HOSTS)) {
      const own = cases.filter(({ hosts }) => hosts[step] === host).map((each) => manifestOf(each, each[strategy]));
      told += (await cluster.kubectl(['apply', '--validate=false', '-f', '-', ...flags, ...more], own)).stdout;
    }
    return told;
  };
  await applyAll(0, 'before');
  const accepted = await applyAll(1, 'after', '--dry-run=server');
  for (const each of cases) {
    const manifest = manifestOf(each, each.after);
    const live = await cluster.api.get(`${collectionOf(manifest)}/${manifest.metadata.name}`);
    const deployed = { source: 'cluster', name: 'test', isLive: true, objects: [read(live)] };
    assert.equal(
      severityOf('conflicting-fields', manifest, { deployed, host: HOSTS[each.hosts[1]][0] }),
      accepted.includes(`/${manifest.metadata.name} `) ? undefined : 'error',
      JSON.stringify(each),
    );
  }
});
