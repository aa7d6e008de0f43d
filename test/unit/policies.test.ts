import assert from 'node:assert/strict';
import { deployment, object, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { annotated, fixed, named, reached, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('policies');
const APP = { app: 'x' };
const pair = (selector = SCAFFOLD) => [deployment('a', selector), deployment('b', selector)];
const policy = (name, matchLabels, rules = { ingress: [{}] }, options = {}) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec: { podSelector: { matchLabels }, ...rules } }, options);
const defaultDeny = policy('deny', {}, {});

test('a scaffold subject named after its owner is narrowed, and the report names who is left open', () => {
  const result = fixed([pair(), policy('a-allow', SCAFFOLD)]);
  assert.deepEqual(selectorOf(result, 'NetworkPolicy/a-allow'), named('a'));
  assert.match(result.report, /no longer isolates Deployment\/b/);
});

test('a subject that is named after nobody is left', () => {
  assert.deepEqual(reached(fixed([pair(), policy('allow', SCAFFOLD)]), 'NetworkPolicy/allow'), ['a', 'b']);
});

test('any other subject is narrowed only if each workload has its own policy', () => {
  assert.deepEqual(reached(fixed([pair(APP), policy('a', APP)]), 'NetworkPolicy/a'), ['a', 'b']);
  const result = fixed([pair(APP), policy('a', APP), policy('b', APP), defaultDeny]);
  assert.deepEqual(reached(result, 'NetworkPolicy/a'), ['a']);
  assert.doesNotMatch(result.report, /no longer isolates/);
});

test('a default deny that could cut a workload off makes it a warning', () => {
  const result = fixed([pair(), policy('a-allow', SCAFFOLD), defaultDeny]);
  assert.deepEqual(reached(result, 'NetworkPolicy/a-allow'), ['a', 'b']);
  assert.match(result.report, /NetworkPolicy\/deny could cut/);
});

const egress = { policyTypes: ['Egress'], egress: [{}] };

test("a workload's own policy for the other direction does not save it from a default deny", () => {
  const result = fixed([pair(), policy('a-in', SCAFFOLD), policy('b-out', SCAFFOLD, egress), defaultDeny]);
  assert.deepEqual(reached(result, 'NetworkPolicy/a-in'), ['a', 'b']);
  assert.deepEqual(reached(result, 'NetworkPolicy/b-out'), ['b']);
  assert.match(result.report, /no longer isolates Deployment\/a/);
});

test('a default deny for the other direction is no obstacle', () => {
  assert.deepEqual(reached(fixed([pair(), policy('a-out', SCAFFOLD, egress), defaultDeny]), 'NetworkPolicy/a-out'), [
    'a',
  ]);
});

test('peers are narrowed only by targets', () => {
  const rules = { ingress: [{ from: [{ podSelector: { matchLabels: SCAFFOLD } }] }] };
  const peers = (options) =>
    reached(fixed([pair(), policy('a', { app: 'db' }, rules, options)]), 'NetworkPolicy/a#peer');
  assert.deepEqual([peers(), peers(annotated('targets', 'Deployment/b'))], [['a', 'b'], ['b']]);
});

test('a policy that a default deny holds in place stays so in the next sync', () => {
  const input = [pair(), policy('a-in', SCAFFOLD), policy('b-out', SCAFFOLD, egress), defaultDeny];
  const { output } = fixed(input);
  assert.equal(fixed(input, { baseline: output }).output, output);
});

const three = (a) => [deployment('a', SCAFFOLD, { pods: a }), deployment('b', SCAFFOLD), deployment('c', SCAFFOLD)];

test('a policy that is ready waits with its sibling, or a third workload would lose a port', () => {
  const input = [three(named('a')), policy('a', SCAFFOLD), policy('b', SCAFFOLD)];
  const first = fixed(input, { baseline: input });
  assert.deepEqual(reached(first, 'NetworkPolicy/a'), ['a', 'b', 'c']);
  assert.match(first.report, /narrowed together with NetworkPolicy\/b/);
  assert.match(first.report, /Once narrowed, this policy no longer isolates Deployment\/c for Ingress/);
  const second = fixed(input, { baseline: first.output });
  assert.deepEqual(
    ['a', 'b'].map((name) => reached(second, `NetworkPolicy/${name}`)),
    [['a'], ['b']],
  );
});

test('a workload that is added after the narrowing is named, and is a note from then on', () => {
  const [before, after] = [pair(), three()].map((workloads) => [workloads, policy('a', SCAFFOLD)]);
  const added = fixed(after, { baseline: fixed(before).output });
  assert.match(added.report, /warning.*NetworkPolicy\/a.*\n.*no longer isolates Deployment\/c for/);
  assert.deepEqual(fixed(after, { baseline: added.output }).said('wide-selector'), ['note NetworkPolicy/a']);
});

test('one that a default deny then cuts off is told that it loses traffic', () => {
  const [a, b] = pair();
  const rules = [policy('a', SCAFFOLD), defaultDeny];
  const { report } = fixed([a, b, rules], { baseline: fixed([a, rules]).output });
  assert.match(report, /warning.*\n.*no longer allows anything to Deployment\/b for Ingress.\n.*lose that traffic/);
});

test('a workload that leaves an Egress deny is named, though it has an Ingress policy', () => {
  const { report } = fixed([pair(), policy('a', SCAFFOLD, { policyTypes: ['Egress'] }), policy('b', SCAFFOLD)]);
  assert.match(report, /no longer isolates Deployment\/b for Egress/);
  assert.match(report, /no longer isolates Deployment\/a for Ingress/);
});

test('a rename says which policy the pods come under', () => {
  const { report } = fixed([deployment('a', APP, annotated('name', 'locked')), policy('locked', named('locked', APP))]);
  assert.match(report, /its pods come under NetworkPolicy\/locked/);
});

test("a policy that was narrowed by its workload's own label stays so, whatever becomes of its siblings", () => {
  const TIER = { ...SCAFFOLD, tier: 'worker' };
  const input = [deployment('worker', TIER), pair(), policy('worker', SCAFFOLD, egress), policy('a', SCAFFOLD, egress)];
  let baseline = toYaml(input);
  for (const step of [1, 2, 3]) {
    const result = sync(input, { baseline });
    if (step > 1) assert.deepEqual(selectorOf(result, 'NetworkPolicy/worker'), TIER);
    assert.doesNotMatch(result.report, /could cut/);
    baseline = result.output;
  }
  const early = [input.slice(0, 2), policy('worker', TIER, egress), input.at(-1)];
  assert.deepEqual(selectorOf(sync(input, { baseline: early }), 'NetworkPolicy/worker'), TIER);
});

test('a policy of another family is said to apply, and one that does not say its directions to bear on both', () => {
  const report = (apiVersion, kind, key) =>
    fixed([pair(), object(apiVersion, kind, 'a', { spec: { [key]: { matchLabels: SCAFFOLD } } })]).report;
  assert.match(
    report('security.istio.io/v1', 'PeerAuthentication', 'selector'),
    /no longer applies to Deployment\/b, and/,
  );
  assert.match(
    report('cilium.io/v2', 'CiliumNetworkPolicy', 'endpointSelector'),
    /Deployment\/b for Ingress and Egress/,
  );
});
