// Each case is one that a single condition in the pipeline, the gate or the selector rules decides.
import assert from 'node:assert/strict';
import { isStopped } from '../../src/rules/gate/gate.ts';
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
  workload,
  WORKLOAD,
} from '../support/manifests.ts';
import { annotated, fixed, named, reached, refused, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('guards');
const SHOP = { app: 'shop' };
const API = { ...SHOP, [NAME]: 'api' };
const RECREATE = { spec: { strategy: { type: 'Recreate' } } };
const KEEP = { keepSelectors: true };
const sealed = (each) => ({ ...each, sops: { mac: 'ENC[x]' } });
const policy = (name, spec, options) => object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec }, options);
const monitor = (kind, name, matchLabels, spec, options) =>
  object('monitoring.coreos.com/v1', kind, name, { spec: { selector: { matchLabels }, ...spec } }, options);
const EVERYWHERE = { namespaceSelector: { any: true } };
const pair = [deployment('api', SHOP), deployment('worker', SHOP)];
const scraped = (name, options?) => [
  deployment(`${name}-controller-manager`, SCAFFOLD, options),
  service(`${name}-metrics`, SCAFFOLD, { labels: SCAFFOLD }),
];
const term = (kind, matchLabels) => ({
  podSpec: {
    affinity: {
      [kind]: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'z', labelSelector: { matchLabels } }],
      },
    },
  },
});
const edited = ({ request, objects }) =>
  objects.filter((each, index) => each !== request.objects[index]).map(({ kind, name }) => `${kind}/${name}`);

const afterTwoSteps = [deployment('api', SHOP, { pods: API }), service('api', API)];

/** By title: the input, the options, and the objects that are edited. */
const EDITS = {
  'a Service over workloads that collide is narrowed, though it equals neither selector': [
    [
      deployment('api', SHOP, { pods: { a: 'b' } }),
      deployment('worker', SHOP, { pods: { a: 'b' } }),
      service('api', { a: 'b' }),
    ],
    {},
    ['Deployment/api', 'Deployment/worker', 'Service/api'],
  ],
  'a Service whose owner collides with nobody is left over all of them': [
    [
      deployment('front', { a: 'b' }, { pods: { all: 'x' } }),
      ...['api', 'worker'].map((name) => deployment(name, SHOP, { pods: { all: 'x' } })),
      service('front', { all: 'x' }),
    ],
    {},
    ['Deployment/api', 'Deployment/worker'],
  ],
  'a Service is not narrowed to a neighbour': [
    service('api', SCAFFOLD),
    { neighbors: deployment('api', SCAFFOLD, { pods: API }) },
    [],
  ],
  'nor to a workload that waives the fix': [
    [
      deployment('api', SCAFFOLD, { pods: API, ...annotated('ignore', 'selector-collision') }),
      service('api', SCAFFOLD),
    ],
    {},
    [],
  ],
  'but it is where it names that workload': [
    service('api', SCAFFOLD, annotated('targets', 'Deployment/api')),
    { neighbors: deployment('api', SCAFFOLD, { pods: API }) },
    ['Service/api'],
  ],
  'a waived ServiceMonitor is left, with the labels of its Service': [
    [
      scraped('a')[0],
      service('m', { none: 'x' }, { labels: SCAFFOLD }),
      monitor(
        'ServiceMonitor',
        'a',
        SCAFFOLD,
        {},
        { annotations: { 'syncguard.dev/ignore': 'wide-selector', 'syncguard.dev/targets': 'Service/m' } },
      ),
    ],
    {},
    ['Deployment/a-controller-manager'],
  ],
  'a ServiceMonitor of a waived workload is left': [
    [scraped('a', annotated('ignore', 'selector-collision')), monitor('ServiceMonitor', 'a', SCAFFOLD)],
    {},
    [],
  ],
  'an encrypted workload gets no label': [sealed(deployment('a', SCAFFOLD)), {}, []],
  'an encrypted workload is not renamed': [sealed(deployment('a', SHOP, annotated('name', 'b'))), {}, []],
  'a Job is not renamed': [job('a', SHOP, annotated('name', 'b')), {}, []],
  'a waived workload is not renamed': [
    deployment('a', SHOP, { annotations: { 'syncguard.dev/name': 'b', 'syncguard.dev/ignore': 'true' } }),
    {},
    [],
  ],
  '--all passes over workloads that are named already': [
    [
      deployment('a', { [WORKLOAD]: 'a' }),
      deployment('b', { [COMPONENT]: 'b' }, { pods: { [NAME]: 'b' } }),
      deployment('c', { [COMPONENT]: 'c' }),
    ],
    { config: { all: true } },
    ['Deployment/c'],
  ],
  'an encrypted Service does not get its label back': [
    [deployment('api', SHOP, { pods: API }), sealed(service('api', SHOP))],
    { baseline: afterTwoSteps },
    [],
  ],
  'a Service that waives deployed-identity is widened': [
    [deployment('api', SHOP, { pods: API }), service('api', SHOP, annotated('ignore', 'deployed-identity'))],
    { baseline: afterTwoSteps },
    [],
  ],
  'so is one that waives wide-selector': [
    [deployment('api', SHOP, { pods: API }), service('api', SHOP, annotated('ignore', 'wide-selector'))],
    { baseline: afterTwoSteps },
    [],
  ],
  'so is one that now lists another target': [
    [
      deployment('api', SHOP, { pods: API }),
      deployment('canary', { track: 'c' }, { pods: SHOP }),
      service('api', SHOP, annotated('targets', 'Deployment/api, Deployment/canary')),
    ],
    { baseline: afterTwoSteps, config: { rules: { 'selector-collision': 'off' } } },
    [],
  ],
  'a Service that is synced without its workload stays narrowed': [
    service('api', SHOP),
    { baseline: afterTwoSteps },
    ['Service/api'],
  ],
  'but not where another workload in the input may be taking over': [
    [service('api', SHOP), deployment('next', { app: 'shop', track: 'next' })],
    { baseline: afterTwoSteps, neighbors: afterTwoSteps[0] },
    [],
  ],
  'a policy that syncguard would not have narrowed is widened as the input asks': [
    [deployment('api', SHOP, { pods: API }), policy('all', { podSelector: { matchLabels: SHOP } })],
    { baseline: [afterTwoSteps[0], policy('all', { podSelector: { matchLabels: API } })] },
    [],
  ],
  'a selector that is emptied is not given its last label back': [
    [deployment('api', SHOP, { pods: API }), budget('api', {})],
    { baseline: [afterTwoSteps[0], budget('api', { [NAME]: 'api' })] },
    [],
  ],
  'a deployed selector is not kept in an encrypted workload': [
    sealed(deployment('a', { ...SHOP, x: 'y' })),
    { baseline: deployment('a', SHOP), config: KEEP },
    [],
  ],
  'nor where a placeholder hides whether it is deployed': [
    deployment('${ENV}-a', { ...SHOP, x: 'y' }),
    { baseline: deployment('prod-a', SHOP), config: KEEP },
    [],
  ],
  'nor where it is the same': [deployment('a', SHOP), { baseline: deployment('a', SHOP), config: KEEP }, []],
  'an encrypted Service is not held back with a kept selector': [
    [deployment('a', { ...SHOP, x: 'y' }), sealed(service('a', { ...SHOP, x: 'y' }))],
    { baseline: [deployment('a', SHOP), service('a', SHOP)], config: KEEP },
    ['Deployment/a'],
  ],
  'nor is one that served other pods': [
    [deployment('a', { ...SHOP, x: 'y' }), service('a', { ...SHOP, x: 'y' })],
    { baseline: [deployment('a', SHOP), service('a', { app: 'other' })], config: KEEP },
    ['Deployment/a'],
  ],
  'a monitor of all namespaces is not narrowed to the one workload in sight': [
    [scraped('a')[0], monitor('PodMonitor', 'everyone', SCAFFOLD, EVERYWHERE)],
    {},
    ['Deployment/a-controller-manager'],
  ],
  'nor is a ServiceMonitor of all namespaces': [
    [scraped('a'), monitor('ServiceMonitor', 'everyone', SCAFFOLD, EVERYWHERE)],
    {},
    ['Deployment/a-controller-manager', 'Service/a-metrics'],
  ],
  'nor one that also watches a Service of unknown pods': [
    [
      scraped('a'),
      service('far', { app: 'far' }, { labels: SCAFFOLD }),
      monitor('ServiceMonitor', 'everyone', SCAFFOLD),
    ],
    {},
    ['Deployment/a-controller-manager', 'Service/a-metrics'],
  ],
};

for (const [title, [input, options, expected]] of Object.entries(EDITS))
  test(title, () => assert.deepEqual(edited(sync(input, options)), expected));

test('a placeholder matches no deployed object that the input names outright', () => {
  const result = fixed([deployment('prod-a', SHOP), deployment('${ENV}-a', SCAFFOLD)], {
    baseline: [
      deployment('prod-a', SHOP),
      deployment('prod-b', SCAFFOLD),
      deployment('x-a', SCAFFOLD, { namespace: 'b' }),
    ],
  });
  assert.equal(Object.keys(selectorOf(result, 'Deployment/${ENV}-a')).length, 2);
});

test('a complete rollout counts, whatever the strategy', () => {
  const spec = { replicas: 2, updateStrategy: { type: 'OnDelete' } };
  const status = { observedGeneration: 1, replicas: 2, updatedReplicas: 2, readyReplicas: 2 };
  const db = workload('StatefulSet', 'db', SCAFFOLD, { spec, pods: named('db') });
  const input = [db, service('db', SCAFFOLD)];
  assert.deepEqual(selectorOf(fixed(input, { baseline: [{ ...db, status }, input[1]] }), 'Service/db'), named('db'));
});

test('equal copies of an object get the same edits', () => {
  const result = fixed([operator('a'), operator('a')]);
  assert.deepEqual(result.objects[0].body, result.objects[2].body);
  assert.equal(edited(result).length, 4);
});

test('a configured severity changes no edit and no note', () => {
  const config = { rules: { 'wide-selector': 'error' } };
  assert.deepEqual(fixed(operator('a'), { config }).said('wide-selector'), ['fixed Service/a-webhook-service']);
  const variants = [...['a', 'b'].map((name) => deployment(name, SHOP, { image: 'same' })), service('a', SHOP)];
  assert.deepEqual(fixed(variants, { config }).said('wide-selector'), ['note Service/a']);
});

test('a host with no baseline refuses no decision that makes no edit', () => {
  const host = { baselineAdvice: 'Give one.' };
  const waived = deployment('a', SHOP, { labels: { team: 'a' }, ...annotated('ignore', 'propagation') });
  for (const input of [waived, sealed(deployment('a', SCAFFOLD))])
    assert.deepEqual(sync(input, { host, config: { propagate: ['team'] } }).said('no-baseline'), ['note']);
});

test('a recreation stops the sync only if it loses data or is our doing', () => {
  const always = { 'argocd.argoproj.io/sync-options': 'Force=true,Replace=true' };
  const stops = (input, baseline = input, config = {}) => sync(input, { baseline, config }).gate.map(isStopped);
  const web = (annotations) => deployment('a', SHOP, { labels: { team: 'a' }, annotations });
  assert.deepEqual(stops(web(always)), [false]);
  assert.deepEqual(stops(web(always), undefined, { propagate: ['team'] }), [true]);
  const allowed = web({ ...always, 'syncguard.dev/allow-restart': 'true' });
  assert.deepEqual(stops(allowed, undefined, { propagate: ['team'] }), [false]);
  assert.deepEqual(stops(object('v1', 'PersistentVolumeClaim', 'a', {}, { annotations: always })), [true]);
  assert.deepEqual(stops(web()), [false]);
});

test('a selector that its new template contradicts is not kept', () => {
  const result = refused(deployment('a', { app: 'new' }), { baseline: deployment('a', SHOP), config: KEEP });
  assert.deepEqual(edited(result), []);
  assert.match(result.report, /cannot be kept/);
});

test('an encrypted selector with no owner refuses nothing', () => {
  const result = fixed([operator('a'), operator('b'), sealed(service('stray', SCAFFOLD))]);
  assert.deepEqual(result.said('unknown-owner'), ['warning Service/stray']);
});

test('a selector over all namespaces, or over unknown pods, refuses nothing', () => {
  const far = service('far', { app: 'far' }, { labels: SCAFFOLD });
  for (const more of [
    monitor('ServiceMonitor', 'm', SCAFFOLD, EVERYWHERE),
    [far, monitor('ServiceMonitor', 'm', SCAFFOLD)],
  ])
    assert.deepEqual(fixed([scraped('a'), scraped('b'), more]).said('unknown-owner'), []);
});

test("a variant's budget is not taken for a Service of its own", () => {
  const variants = ['shop', 'other'].map((name) => deployment(name, SHOP, { image: 'same' }));
  assert.deepEqual(reached(fixed([variants, service('shop', SHOP), budget('other', SHOP)]), 'Service/shop'), [
    'shop',
    'other',
  ]);
});

test('a Service is narrowed to the variants that share a label, and away from another program', () => {
  const variants = ['shop', 'next'].map((name) =>
    deployment(name, SHOP, { image: 'same', pods: { [COMPONENT]: 'web' } }),
  );
  assert.deepEqual(reached(fixed([variants, pair[1], service('shop', SHOP)]), 'Service/shop'), ['shop', 'next']);
});

test('a workload for which a restart is downtime is told apart by a label that it has', () => {
  const input = [deployment('api', SHOP, { ...RECREATE, pods: { [COMPONENT]: 'api' } }), pair[1], service('api', SHOP)];
  assert.deepEqual(selectorOf(fixed(input, { baseline: input }), 'Service/api'), { ...SHOP, [COMPONENT]: 'api' });
});

test("affinity that repeats its holder's selector follows it", () => {
  const result = fixed([deployment('api', SHOP, term('podAffinity', SHOP)), pair[1]]);
  assert.deepEqual(result.said('wide-selector'), ['fixed Deployment/api']);
});

test('a policy is held back only by one of its own family, and not where it names its owner', () => {
  const own = (options?) => policy('a', { podSelector: { matchLabels: SCAFFOLD }, ingress: [{}] }, options);
  const mesh = object('security.istio.io/v1', 'AuthorizationPolicy', 'all', { spec: {} });
  const cilium = object('cilium.io/v2', 'CiliumNetworkPolicy', 'all', { spec: { endpointSelector: {} } });
  const narrows = (...more) => edited(fixed([scraped('a'), scraped('b'), more])).includes('NetworkPolicy/a');
  assert.equal(narrows(own(), mesh), true);
  assert.equal(narrows(own(), cilium), false);
  assert.equal(narrows(own(annotated('targets', 'Deployment/a-controller-manager')), cilium), true);
});

test("a neighbour's Service that is meant for our pods is no finding", () => {
  assert.deepEqual(fixed(pair[0], { neighbors: service('api', SHOP) }).said('uneditable-selector'), []);
});

const OLD = { [NAME]: 'old' };
const renamed = (options?) => deployment('api', SHOP, { pods: OLD, ...annotated('name', 'new'), ...options });

for (const [cause, others, isDeployed] of [
  ['cannot be edited from here', [sealed(service('api', OLD))]],
  ['selects several workloads by name', [deployment('b', { b: 'b' }, { pods: OLD }), service('s', OLD)]],
  ['is immutable', [job('j', { j: 'j' }, term('podAffinity', OLD))], true],
  ['Recreate', [deployment('b', { b: 'b' }, { ...RECREATE, ...term('podAffinity', OLD) })], true],
]) {
  test(`a rename is refused: ${cause}`, () => {
    const input = [renamed(), others];
    const result = refused(input, { baseline: isDeployed && input });
    assert.match(result.report, new RegExp(`cannot name it new: .*${cause}`));
    assert.equal(result.get('Deployment/api').spec.template.metadata.labels[NAME], 'old');
  });
}

test('a rename leaves other keys, other owners and a Service that the pods were under', () => {
  const other = { key: 'tier', operator: 'NotIn', values: ['old'] };
  const both = { podSelector: { matchLabels: OLD, matchExpressions: [other] } };
  const result = fixed([
    renamed(),
    deployment('b', { b: 'b' }, { pods: { ...OLD, ...SHOP }, ...annotated('ignore', 'true') }),
    policy('api', both),
    service('s', OLD, annotated('targets', 'Deployment/api')),
    service('all', SHOP, annotated('ignore', 'true')),
  ]);
  assert.deepEqual(result.get('NetworkPolicy/api').spec.podSelector.matchExpressions, [
    other,
    { key: NAME, operator: 'In', values: ['new', 'old'] },
  ]);
  assert.deepEqual(reached(result, 'Service/s'), ['api']);
});

test('a name that the pods have already is no restart', () => {
  const deployed = fixed(renamed(RECREATE)).output;
  assert.equal(fixed(renamed(RECREATE), { baseline: deployed }).output, deployed);
});

test('a deployed Service is narrowed to a workload with no replicas only on request', () => {
  const idle = (options?) => [
    deployment('api', SHOP, { pods: API, spec: { replicas: 0 } }),
    pair[1],
    service('api', SHOP, options),
  ];
  const selector = (input, baseline = input) => selectorOf(fixed(input, { baseline }), 'Service/api');
  assert.deepEqual(selector(idle()), SHOP);
  assert.deepEqual(selector(idle(annotated('targets', 'Deployment/api'))), API);
  assert.deepEqual(selector(idle(), 'first-install'), API);
});

test('a Service that is encrypted, waived or a neighbour gets no label for a monitor', () => {
  const [owner, metrics] = scraped('a');
  const waived = service('a-metrics', SCAFFOLD, { labels: SCAFFOLD, ...annotated('ignore', 'wide-selector') });
  for (const [own, neighbors] of [[sealed(metrics)], [waived], [[], metrics]]) {
    const result = fixed([owner, own, monitor('ServiceMonitor', 'a', SCAFFOLD)], { neighbors });
    assert.deepEqual(selectorOf(result, 'ServiceMonitor/a'), SCAFFOLD);
  }
});

test("a monitor is not narrowed by a label that another workload's Service has", () => {
  const other = [scraped('b')[0], service('b-metrics', SCAFFOLD, { labels: named('a') })];
  const result = fixed([scraped('a'), other, monitor('ServiceMonitor', 'a', SCAFFOLD)]);
  assert.deepEqual(reached(result, 'ServiceMonitor/a'), ['a-metrics']);
});

test('in mid-rollout, only a new Service may ask for a label of the selector', () => {
  const own = { ...SHOP, tier: 'api' };
  const rolling = { ...deployment('api', own), status: { observedGeneration: 1, replicas: 2 } };
  const input = [deployment('api', own), pair[1], service('api', SHOP)];
  assert.deepEqual(selectorOf(fixed(input, { baseline: [rolling, pair[1]] }), 'Service/api'), own);
  const waiting = fixed(input, { baseline: [rolling, input.slice(1)] });
  assert.deepEqual(selectorOf(waiting, 'Service/api'), SHOP);
  assert.match(waiting.report, /its rollout is not complete/);
});

test('no annotation waives a rule that the operator enforces', () => {
  const input = deployment('a', SHOP, annotated('ignore', 'immutable-selector'));
  const { settings } = fixed(input, { baseline: deployment('a', { app: 'old' }) });
  refused(input, {
    baseline: deployment('a', { app: 'old' }),
    settings: { ...settings, enforced: ['immutable-selector'] },
  });
});
