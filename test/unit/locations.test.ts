import assert from 'node:assert/strict';
import { deployment, object, SCAFFOLD } from '../support/manifests.ts';
import { fixed, named } from '../support/outcomes.ts';
import { suite } from '../support/suite.ts';

const test = suite('locations');
const pair = [deployment('a', SCAFFOLD), deployment('b', SCAFFOLD)];
const selector = (matchLabels) => ({ selector: { matchLabels } });

const ROWS = [
  ['monitoring.coreos.com/v1', 'PodMonitor', selector],
  ['operator.victoriametrics.com/v1beta1', 'VMPodScrape', selector],
  ['policy/v1beta1', 'PodDisruptionBudget', selector],
  ['security.istio.io/v1', 'AuthorizationPolicy', selector],
  ['security.istio.io/v1', 'PeerAuthentication', selector],
  ['networking.istio.io/v1', 'Sidecar', (labels) => ({ workloadSelector: { labels } })],
  ['networking.istio.io/v1', 'ServiceEntry', (labels) => ({ workloadSelector: { labels } })],
  ['networking.istio.io/v1', 'DestinationRule', (matchLabels) => ({ workloadSelector: { matchLabels } })],
  ['networking.istio.io/v1', 'Gateway', (labels) => ({ selector: labels })],
  ['cilium.io/v2', 'CiliumNetworkPolicy', (matchLabels) => ({ endpointSelector: { matchLabels } })],
  ['policy.linkerd.io/v1beta3', 'Server', (matchLabels) => ({ podSelector: { matchLabels } })],
];
for (const [apiVersion, kind, spec] of ROWS)
  test(`a ${kind} follows its owner`, () => {
    const result = fixed([pair, object(apiVersion, kind, 'a-extra', { spec: spec(SCAFFOLD) })]);
    assert.deepEqual(result.get(`${kind}/a-extra`).spec, spec(named('a')));
  });

test("Cilium's key prefixes are understood", () => {
  const matchLabels = { 'k8s:control-plane': 'controller-manager' };
  const result = fixed([
    pair,
    object('cilium.io/v2', 'CiliumNetworkPolicy', 'a', { specs: [{ endpointSelector: { matchLabels } }] }),
  ]);
  assert.deepEqual(result.get('CiliumNetworkPolicy/a').specs[0].endpointSelector.matchLabels, named('a', matchLabels));
});

test('a Calico expression is reported and not edited', () => {
  const calico = (text) =>
    fixed([pair, object('projectcalico.org/v3', 'NetworkPolicy', 'a', { spec: { selector: text } })]);
  assert.deepEqual(calico("control-plane == 'controller-manager'").said('uneditable-selector'), [
    'warning NetworkPolicy/a',
  ]);
  assert.deepEqual(calico('has(x) || has(y)').said('not-compared'), ['warning NetworkPolicy/a']);
});

test('a kind of another group is left, until config adds a row for it', () => {
  const manifests = [pair, object('example.com/v1', 'PodMonitor', 'a', { spec: selector(SCAFFOLD) })];
  const selectorLocations = [{ group: 'example.com', kind: 'PodMonitor', path: 'spec.selector' }];
  assert.deepEqual(fixed(manifests).get('PodMonitor/a').spec, selector(SCAFFOLD));
  assert.deepEqual(fixed(manifests, { config: { selectorLocations } }).get('PodMonitor/a').spec, selector(named('a')));
});

test("a bare Pod's placement terms are read", () => {
  const spec = { containers: [], topologySpreadConstraints: [{ labelSelector: { matchLabels: SCAFFOLD } }] };
  const result = fixed([pair, object('v1', 'Pod', 'a-debug', { spec })]);
  assert.deepEqual(result.said('uneditable-selector'), ['warning Pod/a-debug']);
});
