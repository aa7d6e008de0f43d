import assert from 'node:assert/strict';
import { deployment, object, SCAFFOLD } from '../support/manifests.ts';
import { annotated, fixed, named, reached, selectorOf } from '../support/outcomes.ts';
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

test('a default deny that would cut a workload off makes it a warning', () => {
  const result = fixed([pair(), policy('a-allow', SCAFFOLD), defaultDeny]);
  assert.deepEqual(reached(result, 'NetworkPolicy/a-allow'), ['a', 'b']);
  assert.match(result.report, /NetworkPolicy\/deny would cut/);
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
