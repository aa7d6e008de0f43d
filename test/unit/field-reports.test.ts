// Troubles that people have had with selectors, immutable fields and YAML tools, each in a small input.
import assert from 'node:assert/strict';
import {
  budget,
  COMPONENT,
  deployment,
  job,
  NAME,
  object,
  operator,
  SCAFFOLD,
  service,
  toYaml,
  workload,
} from '../support/manifests.ts';
import { fixed, named, podsOf, refused, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('field reports');
const SHOP = { app: 'shop' };
const TEAM = { team: 'red' };
const CARRY_TEAM = { config: { propagate: ['team'] } };
const ARGO_OPTIONS = 'argocd.argoproj.io/sync-options';
const FLUX_FORCE = { 'kustomize.toolkit.fluxcd.io/force': 'enabled' };
const CLAIM = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

const shop = (options?) => deployment('shop', SHOP, options);
const migration = (version, annotations?) => job('migrate', {}, { image: `example.com/db:${version}`, annotations });
const claim = (spec, annotations?) =>
  object('v1', 'PersistentVolumeClaim', 'data', { spec: { ...CLAIM, ...spec } }, { annotations });
const database = (claimLabels, options?) =>
  workload('StatefulSet', 'db', SHOP, {
    spec: { replicas: 3, volumeClaimTemplates: [{ metadata: { name: 'data', labels: claimLabels }, spec: CLAIM }] },
    ...options,
  });
const monitor = (name, spec, options?) => object('monitoring.coreos.com/v1', 'ServiceMonitor', name, { spec }, options);
const networkPolicy = (name, spec) => object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec });
const autoscaler = (name) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas: 5 },
  });
const placed = (kind, labelSelector) => ({
  podSpec: {
    affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: 'zone' }] } },
  },
});
const termOf = (result, key, kind) =>
  result.get(key).spec.template.spec.affinity[kind].requiredDuringSchedulingIgnoredDuringExecution[0].labelSelector;

const refusal = (manifests, baseline) => refused(manifests, { baseline }).report;

function assertSilent(manifests, options?) {
  const { findings, unchanged, report } = fixed(manifests, options);
  assert.ok(unchanged && findings.length === 0, report);
}

// Selectors are immutable

test('a changed selector is refused key by key, with no server to ask', () => {
  const report = refusal(
    deployment('shop', { app: 'store', tier: 'web' }),
    deployment('shop', { ...SHOP, release: 'one' }),
  );
  for (const part of [/- +app: shop\n +\+ +app: store/, /\+ +tier: web/, /- +release: one/]) assert.match(report, part);
});

for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Rollout'])
  test(`a ${kind}'s selector is guarded, and the ways out are named`, () => {
    const report = refusal(workload(kind, 'shop', { ...SHOP, ...TEAM }), workload(kind, 'shop', SHOP));
    assert.match(report, /--keep-selectors.\n +Or .*syncguard migrate/);
  });

test('a changed Job template is refused, and one that cannot be compared is not called clean', () => {
  assert.match(refusal(migration(2), migration(1)), /- +image: example.com\/db:1\n +\+ +image: example.com\/db:2/);
  assert.deepEqual(fixed(migration('${TAG}'), { baseline: migration(1) }).said('not-compared'), [
    'warning Job/migrate',
  ]);
});

test('Replace alone does not get past immutability, and with Force the downtime is stated', () => {
  const moved = (options) => deployment('shop', { ...SHOP, ...TEAM }, { annotations: { [ARGO_OPTIONS]: options } });
  assert.match(refusal(moved('Replace=true'), shop()), /Replace=true does not get past this.*Force=true.*pods stop/);
  assert.match(fixed(moved('Force=true,Replace=true'), { baseline: shop() }).report, /all its pods stop/);
});

test('a descriptive label that leaked into a selector can stay on the template alone', () => {
  const { request } = sync(shop());
  const result = fixed(deployment('shop', { ...SHOP, ...TEAM }), {
    baseline: shop(),
    settings: { ...request.settings, keepSelectors: true },
  });
  assert.deepEqual(selectorOf(result, 'Deployment/shop'), SHOP);
  assert.deepEqual(podsOf(result, 'Deployment/shop'), { ...SHOP, ...TEAM });
});

test('a version or a chart in a selector is flagged before the first install', () => {
  for (const label of [{ 'app.kubernetes.io/version': 'v3' }, { 'helm.sh/chart': 'shop-0.4.1' }]) {
    const result = sync(deployment('shop', { ...SHOP, ...label }));
    assert.deepEqual(result.said('release-label-in-selector'), ['warning Deployment/shop']);
  }
});

test('a team label reaches the pods and not the selector', () => {
  const result = fixed(shop({ labels: TEAM }), { baseline: shop(), ...CARRY_TEAM });
  assert.deepEqual(podsOf(result, 'Deployment/shop'), { ...SHOP, ...TEAM });
  assert.deepEqual(selectorOf(result, 'Deployment/shop'), SHOP);
});

test('making a deployed selector unique is refused from the input, and never done by syncguard', () => {
  const baseline = deployment('sync', SCAFFOLD);
  assert.match(refusal(deployment('sync', { 'control-plane': 'sync' }), baseline), /immutable-selector/);
  assert.deepEqual(selectorOf(fixed(baseline, { baseline }), 'Deployment/sync'), SCAFFOLD);
});

test('a selector key that only the deployed object has is found, and the baseline is named', () => {
  const report = refusal(shop(), deployment('shop', { ...SHOP, patched: 'once' }));
  assert.match(report, /- +patched: once/);
  assert.match(report, /against baseline/);
});

// Traffic reaches the wrong pods

test("a webhook Service stops reaching another application's operator", () => {
  const result = fixed(operator('queue'), { neighbors: operator('vendor') });
  assert.deepEqual(selectorOf(result, 'Service/queue-webhook-service'), named('queue'));
  assert.match(result.report, /vendor-controller-manager/);
});

test('a scaffold selector is made unique with no rival in sight, and keeps its shared label', () => {
  const result = fixed(operator('queue'));
  assert.deepEqual(selectorOf(result, 'Service/queue-webhook-service'), named('queue'));
  assert.deepEqual(podsOf(result, 'Deployment/queue-controller-manager'), named('queue'));
});

test("another application's Service that takes in our pods is reported", () => {
  const result = fixed(operator('queue'), { neighbors: operator('vendor') });
  assert.match(result.report, /uneditable-selector[^]*vendor-webhook-service|vendor-webhook-service.*uneditable/);
});

test("a webhook's backend is found by its port", () => {
  const result = fixed([
    deployment('proxy', SHOP),
    deployment('pruner', SHOP, { ports: [{ containerPort: 8080 }] }),
    service('admission', SHOP),
    object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'pods', {
      webhooks: [{ name: 'pods.example.com', clientConfig: { service: { name: 'admission', namespace: 'default' } } }],
    }),
  ]);
  assert.deepEqual(selectorOf(result, 'Service/admission'), named('proxy', SHOP));
  assert.match(result.report, /Webhook calls reach the wrong pod[^]*serves MutatingWebhookConfiguration\/pods/);
});

const hook = job('shop-migrate', SHOP, { annotations: { 'helm.sh/hook': 'pre-upgrade' } });
const cron = object('batch/v1', 'CronJob', 'shop-report', { spec: { jobTemplate: { spec: hook.spec } } });
for (const intruder of [hook, cron])
  test(`a ${intruder.kind}'s pods leave the Service and the budget, even behind a named port`, () => {
    const result = fixed([
      shop({ ports: [{ name: 'http', containerPort: 80 }] }),
      intruder,
      service('shop', SHOP, { targetPort: 'http' }),
      budget('shop', SHOP),
    ]);
    assert.deepEqual(selectorOf(result, 'Service/shop'), named('shop', SHOP));
    assert.deepEqual(selectorOf(result, 'PodDisruptionBudget/shop'), named('shop', SHOP));
  });

test('where every pod has the same name label, a second key sets them apart', () => {
  const shared = { [NAME]: 'cloud' };
  const result = fixed([
    deployment('cloud', shared, { pods: { [COMPONENT]: 'app' } }),
    deployment('cloud-metrics', shared, { pods: { [COMPONENT]: 'metrics' } }),
    service('cloud', shared),
  ]);
  assert.deepEqual(selectorOf(result, 'Service/cloud'), { ...shared, [COMPONENT]: 'app' });
});

test('a relabelling that the Service would take and the StatefulSet would not is refused whole', () => {
  const release = (labels) => [service('db', labels), workload('StatefulSet', 'db', labels)];
  assert.match(refusal(release({ ...SHOP, ...TEAM }), release(SHOP)), /StatefulSet\/db.*immutable-selector/);
});

test('scaffold labels beside one that separates the selectors are no collision', () => {
  const provider = (name) => [deployment, service].map((make) => make(name, { ...SCAFFOLD, provider: name }));
  assertSilent([provider('core'), provider('bootstrap')]);
});

// Overlapping controllers

test('an autoscaler over foreign pods is named, with the workload that they belong to', () => {
  const { report } = fixed([shop(), autoscaler('shop'), deployment('mailer', SHOP), autoscaler('mailer')]);
  assert.match(report, /Deployment\/mailer.*\n.*HorizontalPodAutoscaler\/shop stops, or scales on foreign pods/);
  assert.match(report, /HorizontalPodAutoscaler\/mailer stops/);
});

test("a canary leaves the main Deployment's selector and stays in the Service", () => {
  const canary = deployment('shop-canary', { ...SHOP, track: 'canary' }, { image: 'example.com/shop:2' });
  const result = fixed([shop(), canary, service('shop', SHOP)]);
  assert.deepEqual(selectorOf(result, 'Deployment/shop'), named('shop', SHOP));
  assert.deepEqual(selectorOf(result, 'Service/shop'), SHOP);
});

test('pods under two budgets are reported with both', () => {
  const { report } = fixed([shop({ pods: TEAM }), budget('shop', SHOP), budget('everyone', TEAM)]);
  for (const part of [/cannot be evicted/, /Budget\/shop/, /Budget\/everyone/]) assert.match(report, part);
});

test("a budget that takes in a neighbour's pods is narrowed, which leaves one budget each", () => {
  const result = fixed(['dns', 'admission'].map((name) => [deployment(name, SHOP), budget(name, SHOP)]));
  assert.deepEqual(selectorOf(result, 'PodDisruptionBudget/dns'), named('dns', SHOP));
  assert.deepEqual(result.said('overlapping-budgets'), []);
});

test('a deployed DaemonSet and Deployment with one selector pass, and neither is recreated', () => {
  const both = [workload('DaemonSet', 'plugin', SHOP), deployment('controller', SHOP)];
  const result = fixed(both, { baseline: both });
  assert.match(result.report, /Logs and exec pick the wrong pod/);
  for (const key of ['DaemonSet/plugin', 'Deployment/controller']) assert.deepEqual(selectorOf(result, key), SHOP);
});

// Label transformers

test("a policy's subject is narrowed while its peers stay as written", () => {
  const ingress = [{ from: [{ namespaceSelector: {}, podSelector: { matchLabels: SCAFFOLD } }] }];
  const result = fixed([operator('a'), networkPolicy('a', { podSelector: { matchLabels: SCAFFOLD }, ingress })]);
  assert.deepEqual(result.get('NetworkPolicy/a').spec, { podSelector: { matchLabels: named('a') }, ingress });
});

test('one object can opt out', () => {
  const annotations = { 'syncguard.dev/ignore': 'true' };
  const result = fixed([operator('a'), service('a-all', SCAFFOLD, { annotations })]);
  assert.deepEqual(selectorOf(result, 'Service/a-all'), SCAFFOLD);
  assert.deepEqual(selectorOf(result, 'Service/a-webhook-service'), named('a'));
});

test("an affinity for another program's pods is left alone", () => {
  const term = { matchLabels: { app: 'cache' } };
  const result = fixed([deployment('a', SCAFFOLD, placed('podAffinity', term)), deployment('cache', { app: 'cache' })]);
  assert.deepEqual(termOf(result, 'Deployment/a', 'podAffinity'), term);
});

test('an anti-affinity to itself follows the workload, even as an expression', () => {
  const term = { matchExpressions: [{ key: 'control-plane', operator: 'In', values: ['controller-manager'] }] };
  const result = fixed([deployment('a', SCAFFOLD, placed('podAntiAffinity', term)), deployment('b', SCAFFOLD)]);
  assert.deepEqual(termOf(result, 'Deployment/a', 'podAntiAffinity'), { ...term, matchLabels: { [NAME]: 'a' } });
});

test('a spread constraint follows the workload', () => {
  const spread = (matchLabels) => [{ maxSkew: 1, topologyKey: 'zone', labelSelector: { matchLabels } }];
  const result = fixed(deployment('a', SCAFFOLD, { podSpec: { topologySpreadConstraints: spread(SCAFFOLD) } }));
  assert.deepEqual(result.get('Deployment/a').spec.template.spec.topologySpreadConstraints, spread(named('a')));
});

test('a label that travels to the pods stays out of claim templates', () => {
  const result = fixed(database(SHOP, { labels: TEAM }), CARRY_TEAM);
  assert.deepEqual(podsOf(result, 'StatefulSet/db'), { ...SHOP, ...TEAM });
  assert.deepEqual(result.get('StatefulSet/db').spec.volumeClaimTemplates[0].metadata.labels, SHOP);
});

test('a Service over pods that an operator makes is left alone', () => {
  const result = fixed([operator('metrics'), service('metrics', { prometheus: 'main' }, { labels: TEAM })], CARRY_TEAM);
  assert.deepEqual(selectorOf(result, 'Service/metrics'), { prometheus: 'main' });
});

const scraped = (name) => [deployment(name, SCAFFOLD), service(`${name}-metrics`, SCAFFOLD, { labels: SCAFFOLD })];

test('a ServiceMonitor and its Service move together', () => {
  const result = fixed([scraped('a'), scraped('b'), monitor('a-metrics', { selector: { matchLabels: SCAFFOLD } })]);
  assert.deepEqual(selectorOf(result, 'ServiceMonitor/a-metrics'), named('a'));
  assert.deepEqual(result.get('Service/a-metrics').metadata.labels, named('a'));
});

test('an anti-affinity whose label the pods lose is reported', () => {
  const apart = placed('podAntiAffinity', { matchLabels: { target: 'ingester' } });
  const result = fixed(shop(apart), { baseline: shop({ ...apart, pods: { target: 'ingester' } }) });
  assert.deepEqual(result.said('lost-pods'), ['warning Deployment/shop']);
});

test('the instance label, which Argo CD may overwrite, never sets workloads apart', () => {
  const result = fixed(
    ['a', 'b'].map((name) => deployment(name, SHOP, { pods: { 'app.kubernetes.io/instance': name } })),
  );
  assert.deepEqual(selectorOf(result, 'Deployment/a'), named('a', SHOP));
});

// Other immutable fields, and force

test('a forced Job is said to be recreated, and passes', () => {
  const { report } = fixed(migration(2, FLUX_FORCE), { baseline: migration(1) });
  assert.match(report, /will be recreated: it runs again/);
});

test('the label that froze a claim template is named', () => {
  const report = refusal(database({ chart: 'db-2' }), database({ chart: 'db-1' }));
  assert.match(report, /volumeClaimTemplates.*labels:\n +- +chart: db-1\n +\+ +chart: db-2/);
});

test('an empty clusterIP is no change', () => {
  const withAddress = (clusterIP) => service('shop', SHOP, { spec: { clusterIP } });
  assertSilent(withAddress(''), { baseline: withAddress('10.96.0.20') });
});

test('for a changed roleRef a new binding is suggested', () => {
  const binding = (name) =>
    object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'shop', { roleRef: { kind: 'Role', name } });
  assert.match(refusal(binding('writer'), binding('reader')), /roleRef[^]*new name/);
});

test('leaving out a volumeName that the server filled in is no change', () => {
  const bound = { ...claim({ volumeName: 'pvc-1' }), status: { phase: 'Bound' } };
  bound.metadata.uid = '1';
  assertSilent(claim(), { baseline: bound });
});

test('for an edited immutable ConfigMap a name for each change is suggested', () => {
  const settings = (mode) => object('v1', 'ConfigMap', 'settings', { immutable: true, data: { mode } });
  assert.match(refusal(settings('fast'), settings('slow')), /new name for each change/);
});

test('a changed immutable Secret is refused without its values', () => {
  const secret = (password) => object('v1', 'Secret', 'login', { immutable: true, stringData: { password } });
  const report = refusal(secret('second-word'), secret('first-word'));
  for (const value of ['first-word', 'second-word'])
    assert.ok(!report.includes(value) && !report.includes(btoa(value)), report);
});

test('force that would delete a claim is refused, but Argo CD deletes no namespace to replace it', () => {
  const stored = (storageClassName) => claim({ storageClassName }, FLUX_FORCE);
  assert.match(refusal(stored('fast'), stored('slow')), /loses the data on its volume/);
  const annotations = { [ARGO_OPTIONS]: 'Force=true,Replace=true' };
  const namespace = object('v1', 'Namespace', 'shop', {}, { annotations });
  assert.doesNotMatch(fixed(namespace, { baseline: namespace }).report, /recreated/);
});

test('a standing force marker is a warning though nothing changed', () => {
  const marked = shop({ annotations: { [ARGO_OPTIONS]: 'Force=true,Replace=true' } });
  assert.match(fixed(marked, { baseline: marked }).report, /warning.*recreated[^]*whenever it is synced/);
});

test('for a Job that force runs on every sync, a hook or a name for each change is suggested', () => {
  const marked = migration(1, { [ARGO_OPTIONS]: 'Force=true,Replace=true' });
  assert.match(fixed(marked, { baseline: marked }).report, /Do: .*hook.*new name/);
});

// YAML

const withPodSpec = (lines) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: a
spec:
  selector:
    matchLabels: &labels
      control-plane: controller-manager
  template:
    metadata:
      labels: *labels
    spec:
${lines}`;

test('quotes, octal modes, long numbers and long lines survive an edit beside them', () => {
  const podSpec = `      containers:
      - args: ["yes", 'off', 20240101123456789012, 12e4567]
        command:
        - ${'word '.repeat(30)}\${LAST_WORD}
      volumes:
      - secret: {defaultMode: 0644}
`;
  const { output, unchanged } = fixed(withPodSpec(podSpec));
  assert.ok(!unchanged && output.endsWith(podSpec), output);
});

test('a new value that YAML would take for a boolean or a number is quoted', () => {
  for (const name of ['no', 'off', '20240101123456789012'])
    assert.ok(fixed(deployment(name, SCAFFOLD)).output.includes(`${NAME}: "${name}"`), name);
});

test('labels that come through a merge key count', () => {
  const merged = withPodSpec('      containers: []\n').replace('labels: *labels', 'labels: {<<: *labels, tier: web}');
  assert.deepEqual(podsOf(fixed(merged), 'Deployment/a'), { ...named('a'), tier: 'web' });
});

test('a label for the pods stays out of a selector that shares their anchor', () => {
  const text = withPodSpec('      containers: []\n');
  const result = fixed(text, { baseline: text, config: { all: true } });
  assert.deepEqual(podsOf(result, 'Deployment/a'), named('a'));
  assert.deepEqual(selectorOf(result, 'Deployment/a'), SCAFFOLD);
});

test('a List stays whole, so an alias keeps its anchor in another item', () => {
  const result = fixed(`apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: &data {mode: fast}}
- ${JSON.stringify(deployment('a', SCAFFOLD))}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: two}, data: *data}
`);
  assert.match(result.output, /^kind: List$[^]*data: \*data/m);
  assert.deepEqual(result.get('ConfigMap/two').data, { mode: 'fast' });
  assert.deepEqual(podsOf(result, 'Deployment/a'), named('a'));
});

test('a SOPS document is reported and not edited', () => {
  const sealed = { ...service('a-sealed', SCAFFOLD), sops: { mac: 'ENC[AES256_GCM,data:eA==,type:str]' } };
  const result = fixed([operator('a'), operator('b'), sealed]);
  assert.ok(result.output.endsWith(toYaml(sealed)));
  assert.deepEqual(result.said('uneditable-selector'), ['warning Service/a-sealed']);
});

test('a bare = in an enum passes through', () => {
  assertSilent(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: matchers.example.com}
spec:
  versions:
  - schema:
      openAPIV3Schema:
        enum:
        - =
        - =~
`);
});

// False alarms of linters

test('a Service with no selector, or on a label that a controller adds, is fine', () => {
  const firstPod = { ...SHOP, 'statefulset.kubernetes.io/pod-name': 'db-0' };
  const manifests = [database(SHOP), service('external', undefined), service('db-0', firstPod)];
  assertSilent(manifests, { baseline: manifests });
});

test("a monitor's namespaceSelector decides which Services it reaches", () => {
  const watching = (namespace) =>
    monitor(
      'a-metrics',
      { selector: { matchLabels: SCAFFOLD }, namespaceSelector: { matchNames: [namespace] } },
      { namespace: 'monitoring' },
    );
  const selectorFor = (namespace) =>
    selectorOf(fixed([scraped('a'), scraped('b'), watching(namespace)]), 'ServiceMonitor/a-metrics');
  assert.deepEqual(selectorFor('default'), named('a'));
  assert.deepEqual(selectorFor('elsewhere'), SCAFFOLD);
});
