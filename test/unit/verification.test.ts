import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rules/index.ts';
import { finding } from '../../src/rules/rule.ts';
import { budget, deployment, job, object, service, workload } from '../support/manifests.ts';
import { annotated } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('faulty rewrites');
const POD_LABELS = ['spec', 'template', 'metadata', 'labels'];
const manifests = [
  deployment('web', { app: 'web' }, { pods: { tier: 'front' } }),
  deployment('api', { app: 'api' }, { pods: { tier: 'front' } }),
  service('web', { app: 'web' }, { labels: { scrape: 'yes' } }),
  service('api', { app: 'api' }),
  budget('front', { tier: 'front' }),
  object('monitoring.coreos.com/v1', 'ServiceMonitor', 'all', {
    spec: { selector: { matchLabels: { scrape: 'yes' } } },
  }),
];

/** Sets one field. `reach` names the workloads that it claims the object's selector will then reach. */
function setting(key, path, value, reach?, more = {}) {
  const decide = ({ inventory }) => {
    const object = inventory.objects.find(({ kind, name }) => `${kind}/${name}` === key);
    const workloads = inventory.workloads.filter((each) => reach?.includes(each.object.name));
    const expected = reach && [{ selector: inventory.selectorsIn(object)[0], reach: workloads }];
    return [{ type: 'test', object, edits: [{ object, path, value }], expected }];
  };
  return { waivedBy: null, decide, describe: (at) => [finding('propagation', 'fixed', at, 'Edited.')], ...more };
}

const run = (rewrite, options?, input = manifests) => sync(input, { rewrites: [...REWRITES, rewrite], ...options });
const narrowBudget = (reach, more?) =>
  setting('PodDisruptionBudget/front', ['spec', 'selector', 'matchLabels', 'app'], 'web', reach, more);

for (const [fault, rewrite, victim] of [
  ['empties a Service', setting('Service/web', ['spec', 'selector', 'app'], 'none'), 'Service/web'],
  ['points a Service at as many other pods', setting('Service/web', ['spec', 'selector', 'app'], 'api'), 'Service/web'],
  [
    'takes pods from under a budget',
    setting('Deployment/api', [...POD_LABELS, 'tier'], 'back'),
    'PodDisruptionBudget/front',
  ],
  [
    'brings a Service under a monitor',
    setting('Service/api', ['metadata', 'labels', 'scrape'], 'yes'),
    'ServiceMonitor/all',
  ],
  ['narrows without saying so', narrowBudget(undefined), 'PodDisruptionBudget/front'],
  ['narrows to another workload than it says', narrowBudget(['api']), 'PodDisruptionBudget/front'],
  ['narrows further than it says', narrowBudget(['api', 'web']), 'PodDisruptionBudget/front'],
  ['removes a selector', setting('Service/web', ['spec', 'selector'], {}), 'Service/web'],
  [
    'adds a selector',
    setting('Deployment/web', ['spec', 'template', 'spec', 'topologySpreadConstraints'], [{ labelSelector: {} }]),
    'Deployment/web',
  ],
]) {
  test(`one that ${fault} stops the run`, () => {
    assert.throws(() => run(rewrite), new RegExp(`after the edits ${victim}.* would not reach what was planned`));
  });
}

test('one that swaps one of several pods for another stops the run', () => {
  const three = [manifests, deployment('jobs', { app: 'jobs' })];
  const selector = { matchExpressions: [{ key: 'app', operator: 'In', values: ['web', 'jobs'] }] };
  assert.throws(() => run(setting('PodDisruptionBudget/front', ['spec', 'selector'], selector), {}, three), /planned/);
});

test('one that does what it says passes', () => {
  const result = run(narrowBudget(['web']));
  assert.deepEqual(result.get('PodDisruptionBudget/front').spec.selector.matchLabels, { tier: 'front', app: 'web' });
});

const POD_ANNOTATION = ['spec', 'template', 'metadata', 'annotations', 'a'];
const single = workload('StatefulSet', 'db', { app: 'db' }, { spec: { replicas: 1 } });
const requested = { isRequested: true };

for (const [fault, rewrite, cause, options] of [
  [
    'changes a deployed selector',
    setting('Deployment/web', ['spec', 'selector', 'matchLabels', 'tier'], 'front'),
    'is immutable',
  ],
  ['restarts a StatefulSet of one', setting('StatefulSet/db', POD_ANNOTATION, 'b'), 'its one pod stops'],
  [
    'empties a Service',
    setting('Service/web', ['spec', 'selector', 'app'], 'none', undefined, requested),
    'no endpoints',
  ],
  [
    'takes pods from a budget',
    setting('Deployment/api', [...POD_LABELS, 'tier'], 'back', undefined, requested),
    'would no longer select',
  ],
  [
    'brings pods under a Service that is not in the input',
    setting('Deployment/api', [...POD_LABELS, 'public'], 'yes'),
    'come under the deployed Service/outside',
    { baseline: [manifests, single, service('outside', { public: 'yes' })] },
  ],
  [
    'narrows a budget before the pods have the label',
    narrowBudget(['web']),
    'its rollout is not complete',
    { baseline: [{ ...manifests[0], status: { observedGeneration: 1 } }, manifests.slice(1), single] },
  ],
  [
    'edits what nothing is known of',
    setting('Deployment/web', POD_ANNOTATION, 'b'),
    'nothing says whether',
    { baseline: undefined, host: { baselineAdvice: 'Give one.' } },
  ],
]) {
  test(`the replay drops one that ${fault}`, () => {
    const result = run(rewrite, { baseline: [manifests, single], ...options }, [manifests, single]);
    assert.equal(result.unchanged, true);
    assert.deepEqual(
      result.said('propagation').map((each) => each.split(' ')[0]),
      ['warning'],
    );
    assert.match(result.report, new RegExp(`This edit was not made, because .*${cause}`));
  });
}

test('one that would have a Job recreated under a force marker is refused as our own doing', () => {
  const input = job('once', {});
  const result = run(
    setting('Job/once', POD_ANNOTATION, 'b'),
    { baseline: input, host: { forcedBy: 'a marker' } },
    input,
  );
  assert.deepEqual(result.said('recreated'), ['error Job/once']);
  assert.match(result.report, /syncguard's own edit/);
});

test('one that never asks about waivers still leaves a waiving object alone', () => {
  const rewrite = narrowBudget(['web'], { waivedBy: 'propagation' });
  const waiving = manifests.with(4, budget('front', { tier: 'front' }, annotated('ignore', 'propagation')));
  for (const result of [run(rewrite, {}, waiving), run(rewrite, { config: { rules: { propagation: 'off' } } })])
    assert.deepEqual([result.unchanged, result.said('propagation')], [true, []]);
  assert.equal(run(rewrite).unchanged, false);
});
