import assert from 'node:assert/strict';
import {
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
import { annotated, fixed, named, podsOf, reached, selectorOf } from '../support/outcomes.ts';
import { suite } from '../support/suite.ts';

const test = suite('identity');
const APP = { app: 'x' };

test('a scaffold selector gets a name on the workload, its pods and its selector', () => {
  const result = fixed(operator('a'));
  const key = 'Deployment/a-controller-manager';
  assert.deepEqual(result.get(key).metadata.labels, { [NAME]: 'a' });
  assert.deepEqual([podsOf(result, key), selectorOf(result, key)], [named('a'), named('a')]);
});

for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Rollout'])
  test(`a colliding ${kind} is set apart`, () => {
    assert.deepEqual(reached(fixed([workload(kind, 'a', APP), deployment('b', APP)]), `${kind}/a`), ['a']);
  });

test('the pods of a Job, a CronJob and a bare Pod count, and are not edited', () => {
  const { spec } = job('b', APP);
  for (const rival of [
    job('b', APP),
    object('batch/v1', 'CronJob', 'b', { spec: { jobTemplate: { spec } } }),
    object('v1', 'Pod', 'b', { spec: spec.template.spec }, { labels: APP }),
  ])
    assert.deepEqual(fixed([deployment('a', APP), rival]).said('selector-collision'), ['fixed Deployment/a']);
});

test('other namespaces and StatefulSets of one serviceName do not collide', () => {
  assert.ok(fixed([deployment('a', APP), deployment('b', APP, { namespace: 'other' })]).unchanged);
  assert.ok(
    fixed(['a', 'b'].map((name) => workload('StatefulSet', name, APP, { spec: { serviceName: 's' } }))).unchanged,
  );
});

test('a workload that is merely hit is left alone', () => {
  const result = fixed([deployment('a', APP), deployment('b', { ...APP, tier: 'back' })]);
  assert.deepEqual(result.said('selector-collision'), ['fixed Deployment/a']);
});

test("the pods' own name comes before their component", () => {
  const result = fixed(deployment('a', SCAFFOLD, { pods: { [NAME]: 'mine', [COMPONENT]: 'api' } }));
  assert.deepEqual(selectorOf(result, 'Deployment/a'), named('mine'));
});

test('a shared name stays, and the component or a new label tells the workloads apart', () => {
  const result = fixed([deployment('a', named('x'), { pods: { [COMPONENT]: 'api' } }), deployment('b', named('x'))]);
  assert.deepEqual(selectorOf(result, 'Deployment/a'), { ...named('x'), [COMPONENT]: 'api' });
  assert.deepEqual(selectorOf(result, 'Deployment/b'), { ...named('x'), [WORKLOAD]: 'b' });
});

test('a new name is unique and legal', () => {
  const names = ['a', 'a-controller-manager', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`];
  const result = fixed(names.map((name) => deployment(name, SCAFFOLD)));
  const values = names.map((name) => podsOf(result, `Deployment/${name}`)[NAME]);
  assert.equal(new Set(values).size, names.length);
  for (const value of values) assert.match(value, /^\w([\w-]{0,61}\w)?$/);
});

test("a name that would change another selector's reach is passed over", () => {
  const result = fixed([deployment('a', SCAFFOLD), service('elsewhere', { [NAME]: 'a' })]);
  assert.deepEqual(podsOf(result, 'Deployment/a'), { ...SCAFFOLD, [WORKLOAD]: 'a' });
});

const rollout = (options) =>
  object(
    'argoproj.io/v1alpha1',
    'Rollout',
    'roll',
    { spec: { selector: { matchLabels: APP }, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' } } },
    options,
  );

test('a Rollout and its workloadRef are one workload', () => {
  assert.ok(fixed([deployment('a', APP), rollout()]).unchanged);
  const front = service('front', APP, annotated('targets', 'Rollout/roll'));
  const result = fixed([deployment('a', APP), rollout(), deployment('b', APP), front]);
  for (const key of ['Deployment/a', 'Rollout/roll', 'Service/front']) assert.deepEqual(reached(result, key), ['a']);
});

test("a Rollout's waiver covers its workloadRef", () => {
  const result = fixed([deployment('a', APP), rollout(annotated('ignore', 'true')), deployment('b', APP)]);
  assert.deepEqual(result.said('selector-collision'), ['fixed Deployment/b']);
});

test('neighbours count for collisions and are not printed', () => {
  const result = fixed([deployment('a', APP), service('a', APP)], {
    neighbors: [deployment('b', APP), service('b', APP)],
  });
  assert.deepEqual(selectorOf(result, 'Service/a'), named('a', APP));
  assert.doesNotMatch(result.output, /name: b/);
  assert.deepEqual(result.said('uneditable-selector'), ['warning Deployment/a']);
});

test('--all names a workload that collides with nothing', () => {
  const result = fixed([deployment('a', APP), service('front', APP)], { config: { all: true } });
  for (const key of ['Deployment/a', 'Service/front']) assert.deepEqual(selectorOf(result, key), named('a', APP));
});

test('a SOPS document is reported and not edited', () => {
  const result = fixed({ ...deployment('a', SCAFFOLD), sops: { mac: 'ENC[x]' } });
  assert.ok(result.unchanged);
  assert.deepEqual(result.said('uneditable-selector'), ['warning Deployment/a']);
});

test('a collision that a placeholder hides is said', () => {
  const result = fixed([deployment('a', APP), deployment('b', { app: '${APP}' })]);
  assert.ok(result.unchanged);
  assert.deepEqual(result.said('not-compared'), ['warning Deployment/a', 'warning Deployment/b']);
});

test('a placeholder in a name passes into its label', () => {
  assert.deepEqual(reached(fixed([operator('${ENV}-a'), operator('b')]), 'Service/${ENV}-a-webhook-service'), [
    '${ENV}-a-controller-manager',
  ]);
});

test('a finding names the autoscaler that stops', () => {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' };
  const autoscaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', { spec: { scaleTargetRef } });
  assert.match(
    fixed([deployment('a', APP), deployment('b', APP), autoscaler]).report,
    /HorizontalPodAutoscaler\/h stops/,
  );
});

test('a label that changes with each release is warned of in a selector', () => {
  const result = fixed([deployment('a', { 'helm.sh/chart': 'a-1.2.3' }), deployment('b-v2', { version: 'v2' })]);
  assert.deepEqual(result.said('release-label-in-selector'), ['warning Deployment/a']);
});

test('config adds scaffold labels, and turns the rule off', () => {
  assert.deepEqual(
    selectorOf(fixed(deployment('a', APP), { config: { scaffoldLabels: ['app=x'] } }), 'Deployment/a'),
    named('a', APP),
  );
  assert.ok(fixed(operator('a'), { config: { rules: { 'selector-collision': 'off' } } }).unchanged);
});

test("pods that carry syncguard's own label get no name on top of it", () => {
  const result = fixed(deployment('a', SCAFFOLD, { pods: { [WORKLOAD]: 'a' } }));
  assert.deepEqual(selectorOf(result, 'Deployment/a'), { ...SCAFFOLD, [WORKLOAD]: 'a' });
});
