import assert from 'node:assert/strict';
import { deployment, NAME, object, SCAFFOLD, service, WORKLOAD } from '../support/manifests.ts';
import { annotated, fixed, named, reached, refused, selectorOf } from '../support/outcomes.ts';
import { suite } from '../support/suite.ts';

const test = suite('monitors');
const monitor = (name, options, spec) =>
  object(
    'monitoring.coreos.com/v1',
    'ServiceMonitor',
    name,
    { spec: { selector: { matchLabels: SCAFFOLD }, ...spec } },
    options,
  );
const scraped = (name, labels = SCAFFOLD) => [
  deployment(`${name}-controller-manager`, SCAFFOLD),
  service(`${name}-metrics`, SCAFFOLD, { labels }),
];
const both = [scraped('a'), monitor('a'), scraped('b'), monitor('b')];

test('its Service gets the label too', () => {
  const result = fixed(both);
  assert.deepEqual(
    [selectorOf(result, 'ServiceMonitor/a'), result.get('Service/a-metrics').metadata.labels],
    [named('a'), named('a')],
  );
  assert.deepEqual(reached(result, 'ServiceMonitor/b'), ['b-metrics']);
});

test("a Service's own name label is not overwritten", () => {
  const result = fixed([scraped('a', named('service')), scraped('b', named('service')), monitor('a')]);
  assert.deepEqual(result.get('Service/a-metrics').metadata.labels, { ...named('service'), [WORKLOAD]: 'a' });
  assert.deepEqual(reached(result, 'ServiceMonitor/a'), ['a-metrics']);
});

test('no other monitor gains the Service', () => {
  const other = monitor('other', {}, { selector: { matchLabels: { [NAME]: 'a' } } });
  assert.deepEqual(reached(fixed([both, other]), 'ServiceMonitor/other'), []);
});

test('targets names a Service or a workload, and without it nothing is guessed', () => {
  for (const target of ['Service/b-metrics', 'Deployment/b-controller-manager'])
    assert.deepEqual(reached(fixed([both, monitor('m', annotated('targets', target))]), 'ServiceMonitor/m'), [
      'b-metrics',
    ]);
  assert.deepEqual(refused([both, monitor('m')]).said('unknown-owner'), ['error ServiceMonitor/m']);
});

test('a monitor in another namespace follows its namespaceSelector', () => {
  const remote = monitor('a', { namespace: 'monitoring' }, { namespaceSelector: { matchNames: ['default'] } });
  assert.deepEqual(selectorOf(fixed([scraped('a'), scraped('b'), remote]), 'ServiceMonitor/a'), named('a'));
});

test('a deployed monitor is narrowed with its Service, and stays so', () => {
  const first = fixed(both, { baseline: both });
  assert.deepEqual(selectorOf(first, 'ServiceMonitor/a'), SCAFFOLD);
  const second = fixed(both, { baseline: first.output });
  assert.deepEqual(reached(second, 'ServiceMonitor/a'), ['a-metrics']);
  assert.equal(fixed(both, { baseline: second.output }).output, second.output);
});

test('a deployed monitor waits for a workload that is new', () => {
  const [pods, front] = scraped('a');
  const result = fixed([pods, front, monitor('a')], { baseline: [front, monitor('a')] });
  assert.deepEqual(selectorOf(result, 'ServiceMonitor/a'), SCAFFOLD);
});
