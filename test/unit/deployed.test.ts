import assert from 'node:assert/strict';
import { deployment, fromYaml, NAME, operator, SCAFFOLD, service, workload } from '../support/manifests.ts';
import { annotated, fixed, named, podsOf, refused, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('deployed');
const APP = { app: 'x' };
const both = [operator('a'), operator('b')];
const [WORKLOAD, SERVICE] = ['Deployment/a-controller-manager', 'Service/a-webhook-service'];
const stateOf = (result) => [selectorOf(result, WORKLOAD), podsOf(result, WORKLOAD), selectorOf(result, SERVICE)];
const withStatus = (text, updatedReplicas) =>
  fromYaml(text).map((each) =>
    each.kind === 'Deployment'
      ? { ...each, status: { observedGeneration: 2, replicas: 1, availableReplicas: 1, updatedReplicas } }
      : each,
  );

test('the pods get the label in one sync, and followers narrow in the next', () => {
  const first = fixed(both, { baseline: both });
  assert.deepEqual(stateOf(first), [SCAFFOLD, named('a'), SCAFFOLD]);
  assert.match(first.report, /Step 1 of 2[^]*Sync again/);
  const second = fixed(both, { baseline: first.output });
  assert.deepEqual(stateOf(second), [SCAFFOLD, named('a'), named('a')]);
  assert.match(second.report, /Step 2 of 2/);
  assert.equal(fixed(both, { baseline: second.output }).output, second.output);
});

test('followers wait for the rollout, and once narrowed stay so during another', () => {
  const { output } = fixed(both, { baseline: both });
  assert.deepEqual(selectorOf(fixed(both, { baseline: withStatus(output, 0) }), SERVICE), SCAFFOLD);
  const second = fixed(both, { baseline: withStatus(output, 1) });
  assert.deepEqual(selectorOf(second, SERVICE), named('a'));
  assert.equal(fixed(both, { baseline: withStatus(second.output, 0) }).output, second.output);
});

for (const [kind, spec] of [
  ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }],
  ['Deployment', { paused: true }],
  ['ReplicaSet', {}],
])
  test(`followers wait for a ${kind} that does not replace its pods`, () => {
    const input = [workload(kind, 'a', SCAFFOLD, { spec }), service('a', SCAFFOLD)];
    const second = fixed(input, { baseline: fixed(input, { baseline: input }).output });
    assert.deepEqual(second.said('unfinished-fix'), ['warning Service/a']);
  });

test('pods that have a name already need one sync', () => {
  const input = [deployment('a', SCAFFOLD, { pods: { [NAME]: 'a' } }), service('a', SCAFFOLD)];
  assert.deepEqual(selectorOf(fixed(input, { baseline: input }), 'Service/a'), named('a'));
});

test('a new workload beside a deployed one is fixed at once', () => {
  assert.deepEqual(stateOf(fixed(both, { baseline: operator('b') })), [named('a'), named('a'), named('a')]);
});

const [mine, rival] = ['a', 'b'].map((name) => [deployment(name, APP), service(name, APP)]);
const installed = () => fixed([mine, rival]).output;
const repaired = () =>
  fixed([mine, rival], { baseline: fixed([mine, rival], { baseline: [mine, rival] }).output }).output;

test("an earlier label stays when the rival leaves, be it in its own selector or a follower's", () => {
  for (const baseline of [installed(), repaired()])
    assert.deepEqual(fromYaml(fixed(mine, { baseline }).output), fromYaml(baseline).slice(0, 2));
});

test('another value for an earlier label is refused, with the ways out', () => {
  const input = [deployment('a', APP, { pods: { [NAME]: 'new' }, ...annotated('ignore', 'true') }), mine[1]];
  for (const baseline of [installed(), repaired()]) {
    const result = refused(input, { baseline });
    assert.deepEqual(result.said('deployed-identity'), ['error Deployment/a']);
    assert.match(result.report, /Set the label back to a, or/);
  }
});

for (const [kind, spec] of [
  ['Deployment', { strategy: { type: 'Recreate' } }],
  ['StatefulSet', { replicas: 1 }],
])
  test(`a ${kind} whose restart is downtime is labelled only with allow-restart`, () => {
    const input = (options) => [workload(kind, 'a', SCAFFOLD, { spec, ...options }), service('a', SCAFFOLD)];
    const warned = fixed(input(), { baseline: input() });
    assert.ok(warned.unchanged);
    assert.match(warned.report, /allow-restart/);
    assert.deepEqual(
      podsOf(fixed(input(annotated('allow-restart', 'true')), { baseline: input() }), `${kind}/a`),
      named('a'),
    );
  });

test('a deployed Service is not narrowed to a workload that has no replicas', () => {
  const input = [
    deployment('a', APP, { pods: { [NAME]: 'a' }, spec: { replicas: 0 } }),
    deployment('b', APP),
    service('a', APP),
  ];
  const result = fixed(input, { baseline: input });
  assert.deepEqual([selectorOf(result, 'Service/a'), result.said('wide-selector')], [APP, ['warning Service/a']]);
});

test('the gate refuses every changed selector in one run, whatever ignore says', () => {
  const input = [deployment('a', { app: 'one' }, annotated('ignore', 'true')), deployment('b', { app: 'two' })];
  assert.deepEqual(refused(input, { baseline: [mine, rival] }).said('immutable-selector'), [
    'error Deployment/a',
    'error Deployment/b',
  ]);
});

test('a selector that a placeholder hides is not reported as clean', () => {
  assert.deepEqual(fixed(deployment('a', { app: '${APP}' }), { baseline: mine }).said('not-compared'), [
    'warning Deployment/a',
  ]);
});

const config = { keepSelectors: true };

test('--keep-selectors keeps the selector and its labels, and a moved follower waits', () => {
  const moved = { [NAME]: 'a' };
  const input = [deployment('a', moved), service('a', moved)];
  const first = fixed(input, { baseline: mine, config });
  assert.deepEqual(
    [selectorOf(first, 'Deployment/a'), podsOf(first, 'Deployment/a'), selectorOf(first, 'Service/a')],
    [APP, named('a', APP), APP],
  );
  assert.deepEqual(selectorOf(fixed(input, { baseline: first.output, config }), 'Service/a'), moved);
});

test('--keep-selectors refuses a template that contradicts the deployed selector', () => {
  assert.deepEqual(refused(deployment('a', { app: 'y' }), { baseline: mine, config }).said('template-mismatch'), [
    'error Deployment/a',
  ]);
});

test('--keep-selectors does not undo a chosen name', () => {
  const input = [deployment('a', named('old'), annotated('name', 'new')), service('a', named('old'))];
  const { output } = fixed(input);
  assert.equal(fixed(input, { baseline: output, config }).output, output);
});

test('with no baseline everything is new, which is said, and in a host refused', () => {
  assert.deepEqual(fixed(both, { baseline: undefined }).said('no-baseline'), ['warning']);
  assert.match(refused(both, { baseline: undefined, host: { baselineAdvice: 'Add a lock.' } }).report, /Add a lock/);
});

test('a deployed workload that Flux will not update is not labelled, so its Service never waits on a label that cannot come', () => {
  for (const marker of [{ ssa: 'IfNotPresent' }, { ssa: 'Ignore' }, { reconcile: 'disabled' }]) {
    const annotations = Object.fromEntries(
      Object.entries(marker).map(([key, value]) => [`kustomize.toolkit.fluxcd.io/${key}`, value]),
    );
    const input = operator('cache', { annotations });
    const result = sync(input, { baseline: input });
    assert.ok(result.unchanged);
    assert.match(result.report, /It is not labelled: Flux is told/);
  }
});

test('a workload that Flux only creates gets its label at first, and keeps it', () => {
  const input = operator('cache', { annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' } });
  const first = sync(input, { baseline: 'first-install' });
  assert.equal(first.get('Service/cache-webhook-service').spec.selector[NAME], 'cache');
  assert.equal(sync(input, { baseline: first.output }).output, first.output);
});

test('a baseline in another namespace than the default is pointed out', () => {
  const baseline = deployment('web', { app: 'a' }, { namespace: 'prod' });
  assert.match(sync(deployment('web', { app: 'b' }), { baseline }).report, /pass --namespace prod/);
  assert.deepEqual(sync(deployment('web', { app: 'b' }, { namespace: 'test' }), { baseline }).findings, []);
});
