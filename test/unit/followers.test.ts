import assert from 'node:assert/strict';
import { budget, deployment, job, NAME, object, operator, SCAFFOLD, service, workload } from '../support/manifests.ts';
import { annotated, fixed, named, reached, refused, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('followers');
const APP = { app: 'x' };
const pair = (a, b, selector = SCAFFOLD) => [deployment('a', selector, a), deployment('b', selector, b)];
const origin = (path) => ({ annotations: { 'config.kubernetes.io/origin': `path: ${path}\n` } });
const antiAffinity = (term) => ({
  podSpec: {
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { labelSelector: { matchLabels: SCAFFOLD }, topologyKey: 'zone', ...term },
        ],
      },
    },
  },
});

// Each Service is b's, and where weaker evidence is present it points to a.
const EVIDENCE = {
  'targets annotation': [pair(), service('a-front', SCAFFOLD, annotated('targets', 'Deployment/b'))],
  'sole match': [deployment('a', APP), deployment('b', SCAFFOLD), service('a-front', SCAFFOLD)],
  serviceName: [
    deployment('a', SCAFFOLD),
    workload('StatefulSet', 'b', SCAFFOLD, { spec: { serviceName: 'a-front' } }),
    service('a-front', SCAFFOLD),
  ],
  name: [pair({}, { ports: [] }), service('b-front', SCAFFOLD)],
  certificate: [
    pair({}, { ports: [], podSpec: { volumes: [{ name: 'tls', secret: { secretName: 'tls' } }] } }),
    object('cert-manager.io/v1', 'Certificate', 'c', { spec: { secretName: 'tls', dnsNames: ['front.default.svc'] } }),
    service('front', SCAFFOLD),
  ],
  origin: [
    pair(origin('one/manager/m.yaml'), { ports: [], ...origin('two/manager/m.yaml') }),
    service('front', SCAFFOLD, origin('two/webhook/s.yaml')),
  ],
  'target port': [pair({ ports: [{ containerPort: 80 }] }), service('front', SCAFFOLD)],
};
for (const [evidence, manifests] of Object.entries(EVIDENCE))
  test(`the owner is found by ${evidence}`, () => {
    const result = fixed(manifests);
    assert.deepEqual(selectorOf(result, `Service/${manifests.at(-1).metadata.name}`), named('b'));
    assert.ok(result.report.includes(`(by ${evidence})`), result.report);
  });

test('the longest name wins, in whole words', () => {
  const result = fixed([operator('a'), operator('a-b'), budget('a-bc', SCAFFOLD)]);
  assert.deepEqual(reached(result, 'Service/a-b-webhook-service'), ['a-b-controller-manager']);
  assert.deepEqual(reached(result, 'PodDisruptionBudget/a-bc'), ['a-controller-manager']);
});

test('affinity and spread terms belong to the pod spec that holds them', () => {
  const spread = { topologySpreadConstraints: [{ topologyKey: 'zone', labelSelector: { matchLabels: SCAFFOLD } }] };
  const result = fixed(pair(antiAffinity(), { podSpec: spread }));
  assert.deepEqual([reached(result, 'Deployment/a#affinity'), reached(result, 'Deployment/b#spread')], [['a'], ['b']]);
});

test('a term over all namespaces is not narrowed by a name that two of them hand out', () => {
  const manifests = [
    deployment('a', SCAFFOLD, antiAffinity({ namespaceSelector: {} })),
    deployment('a', SCAFFOLD, { namespace: 'other' }),
  ];
  assert.deepEqual(fixed(manifests).said('wide-selector'), ['warning Deployment/a']);
});

test('a workload in another namespace does not take the name that a deployed term asks for', () => {
  const first = deployment('a', SCAFFOLD, antiAffinity({ namespaceSelector: {} }));
  const result = fixed([first, deployment('a', SCAFFOLD, { namespace: 'other' })], { baseline: fixed(first).output });
  assert.deepEqual(reached(result, 'Deployment/a#affinity'), ['a']);
});

test('with no evidence a scaffold selector is refused, and any other is a warning', () => {
  const result = refused([pair(), service('front', SCAFFOLD)]);
  assert.deepEqual(result.said('unknown-owner'), ['error Service/front']);
  assert.match(result.report, /syncguard.dev\/targets: Deployment\/NAME/);
  assert.deepEqual(fixed([pair({}, {}, APP), service('front', APP)]).said('unknown-owner'), ['warning Service/front']);
});

test('config sets the severity of a rule', () => {
  const config = (severity) => ({ config: { rules: { 'unknown-owner': severity } } });
  assert.deepEqual(
    selectorOf(fixed([pair(), service('front', SCAFFOLD)], config('warning')), 'Service/front'),
    SCAFFOLD,
  );
  refused([pair({}, {}, APP), service('front', APP)], config('error'));
});

test('a Service is never narrowed to a Job', () => {
  const alone = fixed([job('a', named('a')), service('a', SCAFFOLD)]);
  assert.ok(alone.unchanged);
  assert.deepEqual(alone.said('unknown-owner'), ['warning Service/a']);
  assert.deepEqual(reached(fixed([job('a', APP), deployment('b', APP), service('a', APP)]), 'Service/a'), ['b']);
});

test('a Service is never narrowed to a workload that lacks its named port', () => {
  const manifests = [
    pair({}, { ports: [{ name: 'web', containerPort: 80 }] }),
    service('a', SCAFFOLD, { targetPort: 'web' }),
  ];
  assert.deepEqual(reached(fixed(manifests), 'Service/a'), ['b']);
});

const versions = ['v1', 'v2'].map((version) => deployment(`a-${version}`, { ...APP, version }));

test('a selector over disjoint workloads is left without a word', () => {
  const result = fixed([versions, service('a', APP), budget('a-v1', APP)]);
  assert.deepEqual([result.unchanged, result.findings], [true, []]);
});

test('it is warned of if it serves a webhook or takes in Job pods', () => {
  const webhooks = [{ clientConfig: { service: { name: 'a', namespace: 'default' } } }];
  const webhook = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'w', { webhooks });
  for (const [extra, consequence] of [
    [webhook, /Webhook calls/],
    [job('once', APP), /Job\/once/],
  ]) {
    const result = fixed([versions, service('a', APP), extra]);
    assert.deepEqual([result.unchanged, result.said('wide-selector')], [true, ['warning Service/a']]);
    assert.match(result.report, consequence);
  }
});

const canary = (selector) => [
  deployment('a', selector),
  deployment('a-canary', selector, { image: 'example.com/a:2' }),
  service('a', selector),
];

test('a Service over variants of one program is left', () => {
  assert.deepEqual(reached(fixed(canary(APP)), 'Service/a'), ['a', 'a-canary']);
});

test('unless it is scaffold, each variant has its own, or the commands differ', () => {
  const worker = deployment('a-worker', APP, { image: 'example.com/a:1', command: ['work'] });
  for (const manifests of [
    canary(SCAFFOLD),
    [canary(APP), service('a-canary', APP)],
    [deployment('a', APP), worker, service('a', APP)],
  ])
    assert.deepEqual(reached(fixed(manifests), 'Service/a'), ['a']);
});

test('empty selectors, absent pods and claim templates are left', () => {
  const claim = { metadata: { name: 'data' }, spec: { selector: { matchLabels: SCAFFOLD } } };
  const left = [budget('a', {}), service('a-external'), service('a', SCAFFOLD, { namespace: 'other' })];
  const result = fixed([workload('StatefulSet', 'a', SCAFFOLD, { spec: { volumeClaimTemplates: [claim] } }), left]);
  assert.deepEqual(result.said('wide-selector'), []);
  assert.deepEqual(result.get('StatefulSet/a').spec.volumeClaimTemplates, [claim]);
});

test('a budget for several workloads lists their names', () => {
  const result = fixed([
    pair(),
    deployment('c', SCAFFOLD),
    budget('both', SCAFFOLD, annotated('targets', 'Deployment/a, Deployment/b')),
  ]);
  assert.deepEqual(result.get('PodDisruptionBudget/both').spec.selector.matchExpressions, [
    { key: NAME, operator: 'In', values: ['a', 'b'] },
  ]);
});

test('pods under two budgets are warned of', () => {
  assert.deepEqual(fixed([deployment('a', APP), budget('one', APP), budget('two', APP)]).said('overlapping-budgets'), [
    'warning Deployment/a',
  ]);
});

test('a nameSuffix does not hide the owner, and tells two copies apart', () => {
  const copies = [
    ['a', 'east'],
    ['a', 'west'],
    ['b', 'east'],
  ];
  const result = sync(
    copies.map(([name, suffix]) => [
      deployment(`${name}-controller-manager-${suffix}`, SCAFFOLD),
      service(`${name}-webhook-service-${suffix}`, SCAFFOLD),
    ]),
  );
  assert.deepEqual(
    copies.map(([name, suffix]) => result.get(`Service/${name}-webhook-service-${suffix}`).spec.selector[NAME]),
    ['a-east', 'a-west', 'b-east'],
  );
});

test('a Service whose name and port point at different workloads is left, with a warning', () => {
  const result = sync([
    workload('StatefulSet', 'redis', { app: 'redis' }, { ports: [{ containerPort: 6379 }] }),
    deployment('redis-exporter', { app: 'redis', role: 'exporter' }, { ports: [{ containerPort: 9121 }] }),
    service('redis-metrics', { app: 'redis' }, { targetPort: 9121 }),
  ]);
  assert.deepEqual(result.get('Service/redis-metrics').spec.selector, { app: 'redis' });
  assert.deepEqual(result.said('unknown-owner'), ['warning Service/redis-metrics']);
});

test('affinity to another workload does not become affinity to itself', () => {
  const affinity = {
    podAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'x' } } },
      ],
    },
  };
  const result = sync([
    deployment('cache', { app: 'x' }),
    deployment('web', { app: 'x', role: 'web' }, { podSpec: { affinity } }),
  ]);
  assert.deepEqual(result.get('Deployment/web').spec.template.spec.affinity, affinity);
  assert.deepEqual(result.said('unknown-owner'), ['warning Deployment/web']);
});

test("a canary is known under Docker Hub's long and short names, and the report says that it was taken for one", () => {
  const result = sync([
    deployment('web', { app: 'x' }, { image: 'nginx:1' }),
    deployment('web-next', { app: 'x', track: 'next' }, { image: 'docker.io/library/nginx:2' }),
    service('web', { app: 'x' }),
  ]);
  assert.deepEqual(result.get('Service/web').spec.selector, { app: 'x' });
  assert.deepEqual(result.said('wide-selector'), ['note Service/web']);
});

test('a canary that joins a Service which stays narrowed is named', () => {
  const app = [deployment('web', { app: 'x' }), deployment('api', { app: 'x' }), service('web', { app: 'x' })];
  const result = sync([app, deployment('web-canary', { app: 'x', track: 'canary' }, { image: 'example.com/web:2' })], {
    baseline: sync(app).output,
  });
  assert.match(result.report, /Deployment\/web-canary, a new variant of that program, gets no traffic/);
});
