import assert from 'node:assert/strict';
import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { OPERATOR_KINDS } from '../../src/kubernetes/operator-kinds.ts';
import { staleEntries } from '../../src/lock/entries.ts';
import { lockSnapshot, parseLock, printLock } from '../../src/lock/format.ts';
import { asDeployed, updateLock } from '../../src/lock/update.ts';
import { syncguard } from '../support/cli.ts';
import { deployment, fromYaml, job, object, scraper, service, toYaml } from '../support/manifests.ts';
import { fixed, podsOf } from '../support/outcomes.ts';
import { reportOf, sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite("keys for operators' pods");
const config = { propagate: ['team', 'example.com/*'] };
const [RED, BLUE] = [{ team: 'red' }, { team: 'blue' }];
const NOTE = { 'example.com/note': 'text' };
const CONSENT = { 'syncguard.dev/allow-restart': 'true' };

function custom(type, spec, options = { labels: RED }) {
  const [kind, ...group] = type.split('.');
  return object(`${group.join('.')}/v1`, kind, 'a', { spec }, options);
}
const at = (result, path) => path.split('.').reduce((value, step) => value?.[step], fromYaml(result.output)[0].spec);
const prometheus = (options?, spec = {}) => custom('Prometheus.monitoring.coreos.com', spec, options);
const search = (names, options?) =>
  custom('Elasticsearch.elasticsearch.k8s.elastic.co', { nodeSets: names.map((name) => ({ name })) }, options);
const knative = (name, options?) =>
  custom('Service.serving.knative.dev', { template: { metadata: { name } } }, options);
const said = (result) => result.said('propagation').map((each) => each.split(' ')[0]);
const after = (earlier, input, options?) => fixed(input, { config, baseline: earlier.output ?? earlier, ...options });

const RAY = { headGroupSpec: { template: {} }, workerGroupSpecs: [{ groupName: 'w', template: {} }] };
const rayPlaces = (start) => [
  `${start}headGroupSpec.template.metadata`,
  `${start}workerGroupSpecs.0.template.metadata`,
];
const of = (group, kinds) => kinds.split(' ').map((kind) => `${kind}.${group}`);

/** Kinds, the least spec, and all the places that keys reach in it. */
const PLACES = [
  [of('monitoring.coreos.com', 'Prometheus PrometheusAgent Alertmanager ThanosRuler'), {}, ['podMetadata']],
  [['Cluster.postgresql.cnpg.io'], {}, ['inheritedMetadata']],
  [
    ['Pooler.postgresql.cnpg.io', ...of('serving.knative.dev', 'Service Configuration')],
    { template: {} },
    ['template.metadata'],
  ],
  [
    ['Kafka.kafka.strimzi.io'],
    { kafka: {}, entityOperator: {} },
    ['kafka.template.pod.metadata', 'entityOperator.template.pod.metadata'],
  ],
  [
    of('kafka.strimzi.io', 'KafkaConnect KafkaMirrorMaker KafkaMirrorMaker2 KafkaBridge'),
    {},
    ['template.pod.metadata'],
  ],
  [['KafkaNodePool.kafka.strimzi.io'], { template: { pod: {} } }, ['template.pod.metadata']],
  [['Elasticsearch.elasticsearch.k8s.elastic.co'], { nodeSets: [{ name: 'n' }] }, ['nodeSets.0.podTemplate.metadata']],
  [
    of(
      'k8s.elastic.co',
      'Kibana.kibana ApmServer.apm EnterpriseSearch.enterprisesearch ElasticMapsServer.maps Logstash.logstash PackageRegistry.packageregistry AutoOpsAgentPolicy.autoops',
    ),
    {},
    ['podTemplate.metadata'],
  ],
  [of('k8s.elastic.co', 'Beat.beat Agent.agent'), { daemonSet: {} }, ['daemonSet.podTemplate.metadata']],
  [of('argoproj.io', 'Workflow WorkflowTemplate ClusterWorkflowTemplate'), {}, ['podMetadata']],
  [['CronWorkflow.argoproj.io'], { workflowSpec: {} }, ['workflowSpec.podMetadata']],
  [
    ['LeaderWorkerSet.leaderworkerset.x-k8s.io'],
    { leaderWorkerTemplate: { workerTemplate: {} } },
    ['leaderWorkerTemplate.workerTemplate.metadata'],
  ],
  [
    ['JobSet.jobset.x-k8s.io'],
    { replicatedJobs: [{ name: 'j', template: { spec: { template: {} } } }] },
    ['replicatedJobs.0.template.metadata', 'replicatedJobs.0.template.spec.template.metadata'],
  ],
  [['RayCluster.ray.io'], RAY, rayPlaces('')],
  [['RayService.ray.io'], { rayClusterConfig: RAY }, rayPlaces('rayClusterConfig.')],
  [['RayJob.ray.io'], { rayClusterSpec: RAY }, rayPlaces('rayClusterSpec.')],
  [['RayCronJob.ray.io'], { jobTemplate: { rayClusterSpec: RAY } }, rayPlaces('jobTemplate.rayClusterSpec.')],
  [['SparkApplication.sparkoperator.k8s.io'], { driver: {}, executor: {} }, ['driver', 'executor']],
  [
    ['ScheduledSparkApplication.sparkoperator.k8s.io'],
    { template: { driver: {}, executor: {} } },
    ['template.driver', 'template.executor'],
  ],
  [
    of('controlplane.cluster.x-k8s.io', 'RKE2ControlPlane K0sControlPlane TalosControlPlane'),
    { machineTemplate: {} },
    ['machineTemplate.metadata'],
  ],
] as const;

test('every row has a case', () => {
  const covered = PLACES.flatMap(([types]) => types);
  assert.deepEqual(
    [...OPERATOR_KINDS.keys()].filter((type) => !covered.includes(type)),
    [],
  );
});

const LOCK = 'syncguard.lock';
const read = (text) => parseLock({ name: LOCK, text });
const fromLock = (text, input, options?) =>
  sync(input, { config, deployed: lockSnapshot(read(text), LOCK, 'default'), ...options });

function lock(input, { from, existing, isNew } = {}) {
  const { request } = sync(input, { config });
  const deployed = from && (from === 'deployed' ? asDeployed(request) : FIRST_INSTALL);
  const added = isNew ? request.objects : [];
  const update = updateLock({
    request: { ...request, deployed },
    name: LOCK,
    existing: existing && read(existing),
    accepted: [],
    rolledOut: [],
    added,
  });
  return {
    text: printLock(update.lock),
    report: reportOf(update.result),
    stale: existing && staleEntries(read(existing), update, LOCK),
  };
}
const EMPTY_LOCK = printLock(new Map());

for (const [types, spec, places] of PLACES)
  for (const type of types)
    test(`a new ${type} gets the keys and keeps them, and a deployed one is left`, () => {
      const input = custom(type, spec, { labels: RED, annotations: NOTE });
      const first = fixed(input, { config });
      for (const place of places)
        assert.deepEqual([at(first, `${place}.labels`), at(first, `${place}.annotations`)], [RED, NOTE]);
      assert.equal(first.output.match(/team:/g).length, places.length + 1);
      assert.equal(after(first, input).output, first.output);
      const { text } = lock(input, { from: 'first-install' });
      assert.equal(fromLock(text, input).output, first.output);
      assert.deepEqual(lock(input, { existing: text }).stale, []);
      for (const result of [after(input, input), sync(input, { config }), fromLock(EMPTY_LOCK, input)])
        assert.deepEqual([result.unchanged, result.refused, said(result).includes('warning')], [true, false, true]);
      assert.deepEqual(lock(input, { existing: EMPTY_LOCK }).stale, []);
      assert.ok(fromLock(lock(input, { existing: EMPTY_LOCK }).text, input).unchanged);
    });

test('consent gives a deployed object the keys, and they stay once it is withdrawn', () => {
  const consenting = prometheus({ labels: RED, annotations: CONSENT });
  const given = after(prometheus(), consenting);
  assert.deepEqual(at(after(given, prometheus()), 'podMetadata.labels'), RED);
  const { text, stale } = lock(consenting, { existing: EMPTY_LOCK });
  assert.deepEqual(stale, []);
  assert.match(fromLock(EMPTY_LOCK, consenting).report, /Run "syncguard lock" before you remove/);
  assert.deepEqual(at(fromLock(text, prometheus()), 'podMetadata.labels'), RED);
});

test('a lock takes an object for deployed until it is told otherwise', () => {
  assert.match(lock(prometheus(), { existing: EMPTY_LOCK }).report, /--new Prometheus\/a/);
  const { text } = lock(prometheus(), { existing: EMPTY_LOCK, isNew: true });
  assert.deepEqual(at(fromLock(text, prometheus()), 'podMetadata.labels'), RED);
});

test('a host with no baseline refuses nothing for the sake of these keys', () => {
  const hook = job('b', {}, { labels: RED, annotations: { 'helm.sh/hook': 'pre-install' } });
  const input = [prometheus({ labels: RED, annotations: CONSENT }), hook];
  const result = sync(input, { config, host: { baselineAdvice: 'Commit a lock.' } });
  assert.deepEqual([result.unchanged, result.refused], [true, false]);
});

test('a dump that has none of a kind, or has the object in another namespace, does not make it new', () => {
  const dumped = deployment('b', { app: 'b' });
  assert.ok(!after([dumped], prometheus()).unchanged);
  assert.ok(after([{ ...dumped, metadata: { name: 'b', uid: 'u' } }], prometheus()).unchanged);
  assert.ok(after([prometheus({ namespace: 'other' })], prometheus()).unchanged);
});

test('a changed or removed key follows only where that disrupts nothing', () => {
  for (const [replicas, changed, removed] of [
    [2, BLUE, undefined],
    [1, RED, RED],
    [undefined, RED, RED],
  ]) {
    const input = (labels) => prometheus({ labels }, { replicas });
    const [first, { text }] = [fixed(input(RED), { config }), lock(input(RED), { from: 'first-install' })];
    for (const next of [(each) => after(first, each), (each) => fromLock(text, each)])
      assert.deepEqual(
        [BLUE, {}].map((labels) => at(next(input(labels)), 'podMetadata.labels')),
        [changed, removed],
      );
    assert.deepEqual(lock(input(BLUE), { existing: text }).stale, []);
  }
});

test('a key that is taken off the list is said to restart the pods', () => {
  const [first, { text }] = [fixed(prometheus(), { config }), lock(prometheus(), { from: 'first-install' })];
  for (const result of [after(first, prometheus(), { config: {} }), fromLock(text, prometheus(), { config: {} })])
    assert.match(result.report, /loses team.*restarts its pods/);
});

test('under Recreate, more replicas do not make a restart harmless', () => {
  const pooler = (type) => (labels) =>
    custom('Pooler.postgresql.cnpg.io', { instances: 2, template: {}, deploymentStrategy: { type } }, { labels });
  const bridge = (deploymentStrategy) => (labels) =>
    custom(
      'KafkaBridge.kafka.strimzi.io',
      { replicas: 2, template: { deployment: { deploymentStrategy } } },
      { labels },
    );
  for (const kind of [pooler, bridge]) {
    const follows = (input) => !after(fixed(input(RED), { config }), input(BLUE)).output.includes('team: red');
    assert.deepEqual([follows(kind('RollingUpdate')), follows(kind('Recreate'))], [true, false]);
  }
});

test("a node pool's own template hides its Kafka's keys, which is said", () => {
  const kafka = custom('Kafka.kafka.strimzi.io', { kafka: {} }, { annotations: NOTE });
  const pool = (spec, more?, cluster = 'a') =>
    custom('KafkaNodePool.kafka.strimzi.io', spec, { labels: { 'strimzi.io/cluster': cluster }, ...more });
  const own = { template: { pod: {} } };
  const isSaid = (other) => fixed([kafka, other], { config }).report.includes('KafkaNodePool/a replaces');
  const pools = [pool(own), pool({}), pool(own, { annotations: NOTE }), pool(own, {}, 'b')];
  assert.deepEqual(pools.map(isSaid), [true, false, false, false]);
});

test("a database's Services get its labels, so a monitor over those holds a key back", () => {
  const result = fixed([custom('Cluster.postgresql.cnpg.io', {}), scraper('reds', RED, [])], { config });
  assert.deepEqual([result.unchanged, result.report.includes('ServiceMonitor/reds')], [true, true]);
  assert.ok(!fixed([prometheus(), scraper('reds', RED, [])], { config }).unchanged);
});

test('a lock records an object that was given no keys', () => {
  const { text } = lock(knative('a-1'), { from: 'deployed' });
  assert.doesNotMatch(lock(knative('a-1'), { existing: text }).report, /recorded as deployed|--new/);
  assert.match(fromLock(text, knative('a-1')).report, /it is deployed, and/);
  assert.deepEqual(at(fromLock(text, knative('a-2')), 'template.metadata.labels'), RED);
  assert.deepEqual(lock(knative('a-1'), { existing: EMPTY_LOCK }).stale, []);
});

test('a lock keeps a short annotation, and a change to a long one waits for consent', () => {
  const annotations = { 'example.com/note': 'other' };
  const short = lock(prometheus({ annotations: NOTE }), { from: 'first-install' }).text;
  for (const mode of ['audit', 'enforce']) {
    const result = fromLock(short, prometheus({ annotations }), { config: { ...config, mode } });
    assert.deepEqual([result.refused, at(result, 'podMetadata.annotations')], [false, NOTE]);
  }
  const { text } = lock(prometheus({ annotations: { 'example.com/note': 'x'.repeat(101) } }), {
    from: 'first-install',
  });
  assert.ok(fromLock(text, prometheus({ annotations })).refused);
  assert.ok(!fromLock(text, prometheus({ annotations: { ...annotations, ...CONSENT } })).refused);
});

test('what a webhook added to the deployed template is not kept as if it were ours', () => {
  const applied = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(prometheus({})) };
  const live = prometheus({}, { podMetadata: { labels: RED } });
  assert.ok(after([{ ...live, metadata: { name: 'a', uid: 'u', annotations: applied } }], prometheus({})).unchanged);
});

test('items of a list are told by name, and a new one gets the keys', () => {
  const labelled = (result) => at(result, 'nodeSets').flatMap(({ name, podTemplate }) => (podTemplate ? name : []));
  const grown = after(search(['old']), search(['new', 'old']));
  assert.deepEqual(labelled(grown), ['new']);
  for (const options of [{}, { config: { ...config, mode: 'audit' } }, { host: { consentAdvice: 'Ask.' } }])
    assert.deepEqual(labelled(after(grown, search(['old', 'new']), options)), ['new']);
  const { text } = lock(search(['one']), { from: 'first-install' });
  assert.deepEqual(labelled(fromLock(text, search(['two', 'one']))), ['one']);
});

test('a named Knative revision changes only with its name', () => {
  const consenting = { labels: RED, annotations: CONSENT };
  assert.ok(after(knative('a-1'), knative('a-1', consenting)).unchanged);
  assert.ok(!after(knative(undefined), knative(undefined, consenting)).unchanged);
  assert.deepEqual(at(after(knative('a-1'), knative('a-2')), 'template.metadata.labels'), RED);
  const { text } = lock(knative('a-1'), { from: 'first-install' });
  const labels = (name) => at(fromLock(text, knative(name, { labels: BLUE })), 'template.metadata.labels');
  assert.deepEqual([labels('a-1'), labels('a-2')], [RED, BLUE]);
});

const once = (options?) => job('a', { app: 'a' }, { labels: RED, ...options });
const teamOf = (result) => podsOf(result, 'Job/a').team;

test('a Job gets the keys if it is new or its host makes it anew, and never once it is deployed', () => {
  const hook = once({ annotations: { 'argocd.argoproj.io/hook': 'PreSync' } });
  const host = { appliedBy: 'argocd' };
  const given = [fixed(once(), { config }), after(hook, hook, { host }), after(fixed(hook, { config }), hook)];
  assert.deepEqual(given.map(teamOf), ['red', 'red', 'red']);
  const lasting = once({ annotations: { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-delete-policy': 'hook-failed' } });
  for (const result of [after(hook, hook), sync(hook, { config }), after(lasting, lasting, { host })])
    assert.ok(result.unchanged);
  const { text } = lock(once(), { from: 'deployed' });
  for (const result of [
    after(once(), once({ annotations: CONSENT })),
    fromLock(text, once()),
    fromLock(EMPTY_LOCK, once()),
  ])
    assert.deepEqual([result.unchanged, result.refused, said(result)], [true, false, ['warning']]);
  assert.deepEqual([sync(once(), { config }).unchanged, lock(once(), { existing: text }).stale], [true, []]);
});

for (const suspend of [false, true])
  test(`a Job keeps what it was given, whatever its own labels become, with suspend: ${suspend}`, () => {
    const spec = { suspend };
    const [first, { text }] = [fixed(once({ spec }), { config }), lock(once({ spec }), { from: 'first-install' })];
    for (const labels of [RED, BLUE, {}])
      for (const result of [after(first, once({ labels, spec })), fromLock(text, once({ labels, spec }))])
        assert.deepEqual([teamOf(result), result.refused], ['red', false]);
  });

test('a selector that comes later takes no key off a deployed Job', () => {
  const policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec: { podSelector: { matchLabels: RED } } });
  for (const labels of [RED, BLUE])
    assert.equal(teamOf(after(fixed(once(), { config }), [once({ labels }), policy])), 'red');
  assert.equal(teamOf(fixed([once(), policy], { config })), undefined);
});

test('a Job that its host recreates anyway gets the new value', () => {
  const annotations = { 'kustomize.toolkit.fluxcd.io/force': 'enabled' };
  const first = fixed(once({ annotations }), { config });
  const next = (image) => teamOf(sync(once({ annotations, labels: BLUE, image }), { config, baseline: first.output }));
  assert.deepEqual([next(undefined), next('example.com/a:2')], ['red', 'blue']);
});

const LEFT = {
  'a Service would gain the pods': [prometheus(), service('reds', RED)],
  'the value is illegal': [deployment('a', { app: 'a' }, { labels: { team: 'red team' } })],
  'the key is illegal': [deployment('a', { app: 'a' }, { labels: { 'example.com/a/b': 'x' } })],
  'the operator would evaluate it': [custom('Workflow.argoproj.io', {}, { annotations: { 'example.com/a': '{{x}}' } })],
  'a Workflow names its template': [custom('Workflow.argoproj.io', { workflowTemplateRef: { name: 't' } })],
  "a pool would lose its Kafka's template": [
    custom('KafkaNodePool.kafka.strimzi.io', {}, { annotations: NOTE, labels: { 'example.com/a': 'b' } }),
    'note',
  ],
  'a Pooler has no template': [custom('Pooler.postgresql.cnpg.io', {})],
  'Talos has no field': [custom('TalosControlPlane.controlplane.cluster.x-k8s.io', { infrastructureTemplate: {} })],
  'the template has an odd shape': [prometheus(undefined, { podMetadata: { labels: ['x'] } })],
  'a placeholder stands on the way': [
    custom(
      'KafkaConnect.kafka.strimzi.io',
      { template: '${TEMPLATE}' },
      { labels: { 'example.com/a': 'b' }, annotations: NOTE },
    ),
    'note',
  ],
  'the kind is unknown and has pods': [custom('Cache.example.com', { replicas: 2 })],
  'the kind is unknown': [
    custom('Widget.example.com', {}),
    { ...custom('Widget.example.com', {}), kind: 'Gadget' },
    'note',
  ],
  'a Rollout borrows the template': [
    custom('Rollout.argoproj.io', { workloadRef: { name: 'b' } }),
    deployment('b', { app: 'b' }),
  ],
};
for (const [reason, parts] of Object.entries(LEFT))
  test(`one finding says that a key stays where ${reason}`, () => {
    const result = fixed(
      parts.filter((each) => each !== 'note'),
      { config: { ...config, rules: { 'invalid-label': 'off' } } },
    );
    assert.deepEqual(
      [result.unchanged, said(result)],
      [true, [parts.includes('note') ? 'note' : 'warning']],
      result.report,
    );
  });

test('a key that never travels is said only if it is listed by name, and the template lacks it', () => {
  const labels = { 'app.kubernetes.io/instance': 'prod' };
  const saidOf = (input, ...propagate) => said(fixed(input, { config: { propagate } }));
  const web = (pods) => deployment('a', { app: 'a' }, { labels, pods });
  assert.deepEqual(saidOf(web(), 'app.kubernetes.io/instance'), ['warning']);
  assert.deepEqual([saidOf(web(), 'app.kubernetes.io/*'), saidOf(web(labels), 'app.kubernetes.io/instance')], [[], []]);
  assert.deepEqual(saidOf(prometheus({ labels: { prometheus: 'a' } }), '*'), []);
  assert.deepEqual(saidOf(once({ labels: { 'kueue.x-k8s.io/queue-name': 'q' } }), '*'), []);
});

test('nothing is said of objects that make nothing, or whose pods get the key', () => {
  const labels = RED;
  const quiet = [
    object('v1', 'ConfigMap', 'c', {}, { labels }),
    service('s', undefined, { labels }),
    custom('KafkaTopic.kafka.strimzi.io', { replicas: 3 }),
    custom('ServiceMonitor.monitoring.coreos.com', {}),
    custom('HelmRelease.helm.toolkit.fluxcd.io', { values: { replicas: 2 } }),
  ];
  assert.deepEqual(
    said(
      fixed([quiet, custom('Cache.example.com', { podLabels: RED }), custom('KafkaNodePool.kafka.strimzi.io', {})], {
        config,
      }),
    ),
    [],
  );
  assert.deepEqual(
    said(fixed([custom('Certificate.cert-manager.io', {}), deployment('b', { app: 'b' }, { labels })], { config })),
    ['fixed'],
  );
  assert.deepEqual(said(fixed(custom('Widget.example.com', {}), { config: { propagate: ['*'] } })), []);
});

const row = { group: 'example.com', kind: 'Cache', path: 'spec.shards[].pod.metadata', requires: 'spec.shards[]' };

test('the config adds a kind, which is guarded like the others', () => {
  const options = { config: { ...config, templateLocations: [row] } };
  const input = custom('Cache.example.com', { shards: [{ name: 's' }] });
  assert.deepEqual(at(fixed(input, options), 'shards.0.pod.metadata.labels'), RED);
  assert.ok(after(input, input, options).unchanged);
  assert.ok(fixed(input, { config: { ...config, templateLocations: [{ ...row, requires: undefined }] } }).unchanged);
  for (const wrong of [{ requires: 'spec' }, { requires: 'status' }, { path: 'metadata.x', requires: undefined }])
    assert.throws(
      () => sync(input, { config: { templateLocations: [{ ...row, ...wrong }] } }),
      /templateLocations\[0\]/,
    );
});

test('explain shows where the keys land, and what a change does', async () => {
  const input = toYaml([
    prometheus(),
    knative(undefined),
    custom('Cache.example.com', { shards: [{}] }),
    custom('KafkaBridge.kafka.strimzi.io', { template: 3 }),
  ]);
  const files = {
    'syncguard.yaml': JSON.stringify({ ...config, templateLocations: [{ ...row, effect: 'in place' }] }),
  };
  const { stdout } = await syncguard(['explain', '--first-install'], { input, files });
  for (const line of [
    'spec.podMetadata.labels → Pod: a change restarts the pods',
    'spec.template.metadata.labels → Pod: a change makes a new revision',
    'spec.shards[0].pod.metadata.labels → Pod: a change happens in place',
    '─ metadata.labels → Pod: a change restarts the pods',
  ])
    assert.ok(stdout.includes(line), stdout);
});

for (const kind of ['RKE2ControlPlane', 'K0sControlPlane', 'TalosControlPlane'])
  test(`a key for Nodes is stranded on a ${kind} until it is on the machine template`, () => {
    const labels = { 'node-role.kubernetes.io/infra': '' };
    const plane = (suffix, spec) => custom(`${kind}${suffix}.controlplane.cluster.x-k8s.io`, spec, { labels });
    const stranded = (input, propagate = []) =>
      fixed(input, { config: { propagate } }).said('stranded-node-key').length;
    assert.deepEqual([stranded(plane('', {}), ['*']), stranded(plane('', { machineTemplate: {} }))], [1, 1]);
    assert.equal(stranded(plane('', { machineTemplate: {} }), ['*']), 0);
    assert.equal(stranded(plane('Template', { template: { spec: { machineTemplate: { metadata: { labels } } } } })), 0);
  });

test('under a lock, a hook is rendered as it always was until it consents', () => {
  const deployed = lockSnapshot(new Map(), 'syncguard.lock', 'default');
  const hook = (more?) => job('b', {}, { labels: RED, annotations: { 'helm.sh/hook': 'pre-install', ...more } });
  assert.ok(sync(hook(), { config, deployed }).unchanged);
  assert.ok(!sync(hook(CONSENT), { config, deployed }).unchanged);
});
