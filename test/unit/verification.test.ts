import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rules/index.ts';
import { finding } from '../../src/rules/rule.ts';
import { budget, deployment, object, service } from '../support/manifests.ts';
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

test('one that changes a deployed selector is refused by the gate, though its reach is the same', () => {
  const result = run(setting('Deployment/web', ['spec', 'selector', 'matchLabels', 'tier'], 'front'), {
    baseline: manifests,
  });
  assert.deepEqual([result.refused, result.said('immutable-selector')], [true, ['error Deployment/web']]);
});

test('under a force marker, that is refused as our own doing', () => {
  const rewrite = setting('Deployment/web', ['spec', 'selector', 'matchLabels', 'tier'], 'front');
  const result = run(rewrite, { baseline: manifests, host: { forcedBy: 'a marker' } });
  assert.deepEqual(result.said('recreated'), ['error Deployment/web']);
  assert.match(result.report, /syncguard's own edit/);
});

test('one that never asks about waivers still leaves a waiving object alone', () => {
  const rewrite = narrowBudget(['web'], { waivedBy: 'propagation' });
  const waiving = manifests.with(4, budget('front', { tier: 'front' }, annotated('ignore', 'propagation')));
  for (const result of [run(rewrite, {}, waiving), run(rewrite, { config: { rules: { propagation: 'off' } } })])
    assert.deepEqual([result.unchanged, result.said('propagation')], [true, []]);
  assert.equal(run(rewrite).unchanged, false);
});
