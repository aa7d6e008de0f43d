import assert from 'node:assert/strict';
import { toSettings } from '../../src/config/settings.ts';
import { routesOf } from '../../src/explain/routes.ts';
import { toObject } from '../../src/kubernetes/objects.ts';
import { findTargets } from '../../src/migrate/targets.ts';
import { analyse } from '../../src/pipeline/analyse.ts';
import { RULE_IDS } from '../../src/rules/catalogue.ts';
import { deployment, operator, SCAFFOLD, service } from '../support/manifests.ts';
import { annotated, fixed, reached } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('decisions');
const pair = [...operator('a'), ...operator('b')];
const told = ({ decisions }) =>
  decisions.map(({ type, object, evidence, reason, wait }) =>
    [type, object.name, wait?.reason ?? reason ?? evidence].filter(Boolean).join(' '),
  );
const SEVERITIES = ['error', 'warning', 'note', 'off'];

test('objects that were never text are analysed, and edited as objects', () => {
  const objects = JSON.parse(JSON.stringify(pair)).map((body) =>
    toObject(body, { document: 'a cluster', path: [] }, 'default'),
  );
  const analysis = analyse({ name: 'live', objects, settings: toSettings('default'), host: {} });
  assert.deepEqual(analysis.objects[1].body.spec.selector, { ...SCAFFOLD, 'app.kubernetes.io/name': 'a' });
  assert.deepEqual(objects[1].body.spec.selector, SCAFFOLD);
});

test('they say whose a selector is, and whether it is narrowed, waits or is declined', () => {
  const [a, aService, b, bService] = pair;
  const recreated = { ...b, spec: { ...b.spec, strategy: { type: 'Recreate' } } };
  assert.deepEqual(told(sync([a, aService])), [
    'labelled a-controller-manager',
    'narrowed a-webhook-service sole match',
  ]);
  assert.deepEqual(told(sync([a, aService, recreated, bService], { baseline: pair })), [
    'labelled a-controller-manager',
    'not-labelled b-controller-manager harm',
    'waiting a-webhook-service not-labelled',
    'declined b-webhook-service no-label',
  ]);
});

test('the gate says which field is breached, and how', () => {
  const [{ outcome, breaches }] = sync(deployment('web', { app: 'new' }), {
    baseline: deployment('web', { app: 'old' }),
  }).gate;
  const differences = [
    { path: ['spec', 'selector', 'matchLabels', 'app'], before: 'old', after: 'new', certain: true },
  ];
  assert.deepEqual([outcome, breaches[0].field, breaches[0].differences], ['rejected', 'spec.selector', differences]);
});

test('migrate finds a changed selector whatever the config or an annotation makes of it', () => {
  const targetsWith = (config, options?) => {
    const { request } = sync(deployment('web', { app: 'new' }, options), {
      baseline: deployment('web', { app: 'old' }),
      config,
    });
    return findTargets(request, () => true, new Map()).ids;
  };
  const web = ['default/web/Deployment.apps'];
  for (const severity of SEVERITIES) assert.deepEqual(targetsWith({ rules: { 'immutable-selector': severity } }), web);
  assert.deepEqual(targetsWith({}, annotated('ignore', 'immutable-selector')), web);
  assert.deepEqual(targetsWith({}, { labels: { 'kustomize.toolkit.fluxcd.io/force': 'enabled' } }), web);
});

test('explain judges each route the same whatever the config silences', () => {
  const verdicts = (rules) =>
    routesOf(sync([pair, service('stray', SCAFFOLD, { targetPort: 1 })], { config: { rules } }))
      .filter(({ isController }) => !isController)
      .map(({ name, targets }) => `${name} ${targets.map(({ verdict }) => verdict).join()}`);
  const expected = [
    'Service/a-webhook-service right,wrong',
    'Service/b-webhook-service right,wrong',
    'Service/stray unclear,unclear',
  ];
  for (const rule of RULE_IDS) assert.deepEqual(verdicts({ [rule]: 'off' }), expected, rule);
});

test('a configured scaffold label counts as a built-in one does', () => {
  for (const [labels, config] of [
    [SCAFFOLD, {}],
    [{ app: 'operator' }, { scaffoldLabels: ['app=operator'] }],
  ]) {
    // It serves metrics on a port that only the other declares.
    const workloads = [deployment('a', labels), deployment('b', labels, { ports: [{ containerPort: 8080 }] })];
    const result = fixed([workloads, service('a-metrics', labels, { targetPort: 8080 })], { config });
    assert.deepEqual(reached(result, 'Service/a-metrics'), ['a']);
  }
});
