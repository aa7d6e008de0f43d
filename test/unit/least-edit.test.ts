import assert from 'node:assert/strict';
import { budget, COMPONENT, deployment, job, NAME, object, operator, service, WORKLOAD } from '../support/manifests.ts';
import { annotated, fixed, podsOf, reached, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('the least edit');
const SHOP = { app: 'shop' };
const API = { ...SHOP, [NAME]: 'api' };
const [api, worker, its] = [deployment('api', SHOP), deployment('worker', SHOP), service('api', SHOP)];
const adopted = (input, options?) => fixed(input, { baseline: input, ...options });
const hook = (annotations) => job('check', SHOP, { annotations });
const HTTP = [{ name: 'http', containerPort: 80 }];
const serving = deployment('api', SHOP, { ports: HTTP });

for (const annotations of [
  { 'helm.sh/hook': 'test' },
  { 'helm.sh/hook': 'test-success' },
  { 'helm.sh/hook': 'pre-delete, post-delete' },
  { 'argocd.argoproj.io/hook': 'PostDelete' },
]) {
  test(`${Object.values(annotations)} is no rival`, () => {
    const input = [api, its, hook(annotations)];
    for (const result of [fixed(input), adopted(input)])
      assert.deepEqual([result.unchanged, result.findings], [true, []]);
  });
}

test('a hook that also runs in a sync is a rival', () => {
  for (const annotations of [
    { 'helm.sh/hook': 'test,post-upgrade' },
    { 'helm.sh/hook': 'test', 'argocd.argoproj.io/hook': 'PostSync' },
  ])
    assert.equal(adopted([api, its, hook(annotations)]).unchanged, false);
});

test('targets may name a test Pod, and a deployed selector that is named after one stays', () => {
  const check = hook({ 'helm.sh/hook': 'test' });
  assert.deepEqual(
    fixed([api, check, service('api', SHOP, annotated('targets', 'Deployment/api, Job/check'))]).findings,
    [],
  );
  const pods = { [COMPONENT]: 'a' };
  const input = [
    deployment('check-a', SHOP, { pods }),
    deployment('check-a-b', SHOP),
    job('check-a-pdb', SHOP, check.metadata),
    budget('check-a-pdb', SHOP),
  ];
  assert.deepEqual(selectorOf(adopted(input), 'PodDisruptionBudget/check-a-pdb'), SHOP);
});

for (const [title, input, restarts] of [
  ['nothing else selects the pods', [api, worker], []],
  ['only one has a Service', [api, worker, its], ['api']],
  ['nothing says whose the Service is', [api, worker, service('front', SHOP)], []],
  ['the rival lacks the named port', [serving, worker, service('api', SHOP, { targetPort: 'http' })], []],
  [
    'it has that port',
    [serving, deployment('worker', SHOP, { ports: HTTP }), service('api', SHOP, { targetPort: 'http' })],
    ['api'],
  ],
  [
    'the Service is headless',
    [serving, worker, service('api', SHOP, { targetPort: 'http', spec: { clusterIP: 'None' } })],
    ['api'],
  ],
  ['a budget counts the rival', [api, worker, budget('api', SHOP)], ['api']],
  ['the rival has no replicas', [api, deployment('worker', SHOP, { spec: { replicas: 0 } }), its], []],
  ['the pods have a label that will do', [deployment('api', SHOP, { pods: { [COMPONENT]: 'api' } }), worker, its], []],
  ['a scaffold Service may have rivals out of sight', operator('a'), ['a-controller-manager']],
  ['a scaffold workload has no Service', operator('a')[0], []],
]) {
  test(`where ${title}, ${restarts.join() || 'nothing'} restarts`, () => {
    const { objects, request } = adopted(input);
    const changed = objects.filter(
      ({ body }, index) => body.spec.template !== request.objects[index].body.spec.template,
    );
    assert.deepEqual(
      changed.map(({ name }) => name),
      restarts,
    );
  });
}

test('overlapping selectors that restart nothing are a warning that names migrate', () => {
  const result = adopted([api, worker]);
  assert.deepEqual(result.said('selector-collision'), ['warning Deployment/api', 'warning Deployment/worker']);
  assert.match(result.report, /syncguard migrate/);
});

test('a hook is not told to migrate, since its next run makes it anew', () => {
  const hooked = deployment('api', SHOP, { annotations: { 'helm.sh/hook': 'pre-upgrade' } });
  assert.match(adopted([hooked, worker]).report, /Deployment\/api \[.*\n.*\n.*\n.*each run of a hook makes it anew/);
});

test('a scaffold Service restarts nothing where the cluster shows no rival', () => {
  const deployed = { ...sync(operator('a'), { baseline: operator('a') }).request.deployed, showsNeighbors: true };
  assert.equal(fixed(operator('a'), { deployed }).unchanged, true);
  assert.equal(fixed(operator('a'), { deployed, neighbors: operator('b') }).unchanged, false);
});

test('a placement term that takes in no foreign pods is not narrowed at the cost of a restart', () => {
  const podSpec = { topologySpreadConstraints: [{ labelSelector: { matchLabels: SHOP } }] };
  const input = [
    deployment('api', SHOP, { podSpec, pods: API }),
    deployment('worker', SHOP, { spec: { replicas: 0 } }),
  ];
  assert.equal(adopted(input).unchanged, true);
  assert.equal(adopted([input[0], worker]).unchanged, false);
});

test('a label that syncguard gave stays when its reason has gone, until it is waived', () => {
  for (const label of [{ [NAME]: 'api' }, { [NAME]: 'api-deployment' }, { [WORKLOAD]: 'any' }]) {
    const baseline = deployment('api', SHOP, { pods: label });
    assert.deepEqual(podsOf(fixed(api, { baseline }), 'Deployment/api'), { ...SHOP, ...label });
    assert.equal(
      fixed(deployment('api', SHOP, annotated('ignore', 'deployed-identity')), { baseline }).unchanged,
      true,
    );
  }
});

test("a name of the user's own goes, unless a Service outside the input rests on it", () => {
  const own = { [NAME]: 'storefront' };
  const baseline = deployment('api', SHOP, { pods: own });
  assert.equal(fixed(api, { baseline }).unchanged, true);
  assert.equal(
    podsOf(fixed(api, { baseline: [baseline, service('front', own)] }), 'Deployment/api')[NAME],
    'storefront',
  );
});

test('a label goes where the input takes the pods out of a Service by that', () => {
  const others = [deployment('b', { app: 'b' }, { pods: { [NAME]: 'api' } }), service('all', { [NAME]: 'api' })];
  assert.equal(fixed([api, others], { baseline: [deployment('api', SHOP, { pods: API }), others] }).unchanged, true);
});

for (const [title, name, options, isKept] of [
  ['its image is from another registry', 'other', { image: 'staging.example/team/api:2' }, true],
  ['its name says so', 'api-canary', {}, true],
  ['its name is a version', 'api-v2', {}, true],
  ['its label says so', 'other', { pods: { track: 'canary' } }, true],
  ['it runs another command', 'other', { image: 'staging.example/api:2', command: ['work'] }, false],
  ['it has only other ports', 'api-canary', { ports: [{ containerPort: 1 }] }, false],
  ['nothing says so', 'api-worker', {}, false],
]) {
  test(`a workload ${isKept ? 'stays in' : 'leaves'} the Service where ${title}`, () => {
    const result = fixed([api, deployment(name, SHOP, options), its]);
    assert.deepEqual(reached(result, 'Service/api'), isKept ? ['api', name] : ['api']);
    assert.deepEqual(result.said('wide-selector'), [`${isKept ? 'warning' : 'fixed'} Service/api`]);
  });
}

test('two Services that each reach both copies of a program are a warning, and one alone is a note', () => {
  const copies = ['one', 'two'].map((name) => deployment(name, SHOP, { image: 'db:8' }));
  assert.deepEqual(fixed([copies, service('a', SHOP), service('b', SHOP)]).said('wide-selector'), [
    'warning Service/a',
    'warning Service/b',
  ]);
  assert.deepEqual(fixed([copies, service('a', SHOP)]).said('wide-selector'), ['note Service/a']);
});

test("a Service that is meant for a neighbour's pods and takes in ours is named", () => {
  assert.deepEqual(fixed([worker, its], { neighbors: api }).said('wide-selector'), ['warning Service/api']);
});

test('a selector that only shuts pods out needs no owner', () => {
  const objectSelector = { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['injector'] }] };
  const injector = object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'inject', {
    webhooks: [{ objectSelector }],
  });
  assert.deepEqual(fixed([api, worker, injector]).said('unknown-owner'), []);
});

test('a version in the name excuses that version in the selector, and no other', () => {
  const said = (name, version) => fixed(deployment(name, { version })).said('release-label-in-selector').length;
  assert.deepEqual([said('shop-v1', 'v1.0.0'), said('shop-1-2', '1.2.0'), said('shop-v1', 'v1.4.2')], [0, 0, 1]);
});

test('a second pass adds no label for which the first has made room', () => {
  const named = { ...budget('db', {}), spec: { selector: { matchExpressions: [{ key: NAME, operator: 'Exists' }] } } };
  const input = [
    deployment('api', SHOP, { pods: { [COMPONENT]: 'server' } }),
    deployment('db', { [NAME]: 'db' }, { pods: SHOP }),
    deployment('web', SHOP, { pods: { [NAME]: 'web' } }),
    named,
  ];
  assert.deepEqual(podsOf(adopted(input), 'Deployment/api'), { ...SHOP, [COMPONENT]: 'server' });
});

test('a count or a letter after its name marks a possible canary too', () => {
  for (const name of ['api2', 'api-2', 'api-b', 'api-rc1'])
    assert.equal(reached(fixed([api, deployment(name, SHOP), its]), 'Service/api').length, 2, name);
});

test("a Service that is deployed narrowed by its workload's own label is not widened for a canary that it never had", () => {
  const STABLE = { ...SHOP, track: 'stable' };
  const [stable, canary] = [deployment('api', STABLE), deployment('api-canary', SHOP)];
  const against = (baseline) => selectorOf(sync([stable, canary, its], { baseline }), 'Service/api');
  assert.deepEqual(against([stable, canary, service('api', STABLE)]), STABLE);
  assert.deepEqual(against([stable, service('api', STABLE)]), SHOP);
});

test("a canary's own Service stays on it at no replicas, and the main one says that it is widened", () => {
  const both = (main, canary) => [
    deployment('api', SHOP, { spec: { replicas: main } }),
    deployment('api-canary', SHOP, { spec: { replicas: canary } }),
    [its, service('api-canary', SHOP)],
  ];
  const baseline = fixed(both(2, 1)).output;
  assert.deepEqual(reached(sync(both(2, 0), { baseline }), 'Service/api-canary'), ['api-canary']);
  const result = sync(both(0, 1), { baseline });
  assert.deepEqual(reached(result, 'Service/api'), ['api', 'api-canary']);
  assert.match(result.report, /The deployed one loses app.kubernetes.io\/name=api\./);
});

test('a digest is no new image tag', () => {
  const spec = { strategy: { type: 'Recreate' } };
  const withImage = (image) => [deployment('api', SHOP, { spec, image }), worker, its];
  const isLabelled = (deployed) => !sync(withImage('api:2'), { baseline: withImage(deployed) }).unchanged;
  assert.deepEqual(['api:1@sha256:abc', 'api@sha256:abc'].map(isLabelled), [true, false]);
});

test('a budget stays over the variants that its Service shares, and restarts none of them', () => {
  const [main, spot] = ['shop', 'shop-spot'].map((name) => deployment(name, SHOP, { image: 'shop:1' }));
  const input = [main, spot, service('shop', SHOP), budget('shop', SHOP)];
  assert.ok(sync(input, { baseline: input }).unchanged);
  assert.deepEqual(
    sync(input, { baseline: 'first-install' }).get('PodDisruptionBudget/shop').spec.selector.matchLabels,
    SHOP,
  );
  for (const apart of [
    [...input, service('shop-spot', SHOP)],
    [...input, budget('shop-spot', SHOP)],
    input.toSpliced(2, 1),
  ])
    assert.equal(
      sync(apart, { baseline: 'first-install' }).get('PodDisruptionBudget/shop').spec.selector.matchLabels[NAME],
      'shop',
    );
});
