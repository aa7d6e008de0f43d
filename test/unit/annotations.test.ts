import assert from 'node:assert/strict';
import { budget, deployment, NAME, object, SCAFFOLD, service } from '../support/manifests.ts';
import { annotated, fixed, named, podsOf, reached, refused, selectorOf } from '../support/outcomes.ts';
import { suite } from '../support/suite.ts';

const test = suite('annotations');
const policy = (podSelector) => object('networking.k8s.io/v1', 'NetworkPolicy', 'p', { spec: { podSelector } });
const renamed = deployment('a', named('old'), annotated('name', 'new'));

test('ignore takes "true" or rule ids', () => {
  for (const value of ['true', 'propagation, selector-collision'])
    assert.ok(fixed([deployment('a', SCAFFOLD, annotated('ignore', value)), service('a', SCAFFOLD)]).unchanged);
  assert.ok(!fixed(deployment('a', SCAFFOLD, annotated('ignore', 'propagation'))).unchanged);
});

test('an ignored follower stays wide', () => {
  const result = fixed([
    deployment('a', SCAFFOLD),
    deployment('b', SCAFFOLD),
    service('all', SCAFFOLD, annotated('ignore', 'true')),
  ]);
  assert.deepEqual(reached(result, 'Service/all'), ['a', 'b']);
});

test('targets that list everyone keep a selector as it is', () => {
  const all = service('a', SCAFFOLD, annotated('targets', 'Deployment/a, Deployment/b'));
  assert.deepEqual(
    selectorOf(fixed([deployment('a', SCAFFOLD), deployment('b', SCAFFOLD), all]), 'Service/a'),
    SCAFFOLD,
  );
});

test('a target that the selector does not reach is refused', () => {
  const result = refused([deployment('a', SCAFFOLD), service('a', SCAFFOLD, annotated('targets', 'Deployment/typo'))]);
  assert.match(result.report, /names Deployment\/typo.*\n.*It reaches Deployment\/a/);
});

test('misspelt annotations are warned of, and an illegal name is refused', () => {
  for (const [key, value] of [
    ['ignor', 'true'],
    ['ignore', 'everything'],
    ['allow-restart', 'yes'],
  ])
    assert.deepEqual(fixed(deployment('a', named('a'), annotated(key, value))).said('invalid-annotation'), [
      'warning Deployment/a',
    ]);
  refused(deployment('a', SCAFFOLD, annotated('name', 'not legal')));
});

test('name chooses the new label', () => {
  const result = fixed([deployment('a', SCAFFOLD, annotated('name', 'new')), service('a', SCAFFOLD)]);
  for (const key of ['Deployment/a', 'Service/a']) assert.deepEqual(selectorOf(result, key), named('new'));
});

test('name replaces the old one everywhere that selects on it', () => {
  const result = fixed([
    renamed,
    service('front', named('old')),
    budget('b', named('old')),
    policy({ matchLabels: named('old') }),
  ]);
  assert.deepEqual(podsOf(result, 'Deployment/a'), named('new'));
  for (const key of ['Deployment/a', 'Service/front', 'PodDisruptionBudget/b', 'NetworkPolicy/p'])
    assert.deepEqual(selectorOf(result, key), named('new'));
});

test('expressions that list the old name, or shut it out, follow too', () => {
  for (const operator of ['In', 'NotIn']) {
    const listing = (name) => ({ matchExpressions: [{ key: NAME, operator, values: [name, 'other'] }] });
    assert.deepEqual(fixed([renamed, policy(listing('old'))]).get('NetworkPolicy/p').spec.podSelector, listing('new'));
  }
});

test('of two workloads with one name, a shared policy keeps both and each Service its own', () => {
  const result = fixed([
    renamed,
    deployment('b', named('old')),
    service('a', named('old')),
    service('b', named('old')),
    policy({ matchLabels: named('old') }),
  ]);
  assert.deepEqual(
    ['Service/a', 'Service/b', 'NetworkPolicy/p'].map((key) => reached(result, key)),
    [['a'], ['b'], ['a', 'b']],
  );
});

test('a rename is refused where a deployed or foreign selector holds the old name', () => {
  assert.match(
    refused(renamed, { baseline: deployment('a', named('old')) }).report,
    /the deployed selector of Deployment\/a is immutable/,
  );
  assert.match(
    refused(renamed, { neighbors: service('theirs', named('old')) }).report,
    /Service\/theirs selects on old/,
  );
});

test("a rename is refused where it would join another workload's Service", () => {
  const other = [deployment('b', named('new')), service('b', named('new'))];
  assert.match(refused([renamed, other]).report, /Service\/b would send it the requests/);
});

test('two workloads that choose one name are told apart, in every sync', () => {
  const input = [renamed, deployment('b', named('other'), annotated('name', 'new'))];
  const first = fixed(input);
  assert.deepEqual(reached(first, 'Deployment/a'), ['a']);
  assert.equal(fixed(input, { baseline: first.output }).output, first.output);
});
