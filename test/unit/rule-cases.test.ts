import assert from 'node:assert/strict';
import { staleEntries } from '../../src/lock/stale.ts';
import { updateLock } from '../../src/lock/update.ts';
import { RULE_IDS } from '../../src/rules/catalogue.ts';
import { sync } from '../support/pipeline.ts';
import { RULE_CASES } from '../support/rule-cases.ts';
import { suite } from '../support/suite.ts';

const test = suite('rule cases');
const name = 'syncguard.lock';
const lockOf = (manifests, existing?) =>
  updateLock({ request: sync(manifests).request, name, existing, accepted: [], rolledOut: [] });

function findingsOf(rule, [manifests, { locked, ...options } = {}]) {
  const existing = locked && lockOf(locked).lock;
  const found = existing
    ? staleEntries(existing, lockOf(manifests, existing), name)
    : sync(manifests, options).findings;
  return found.filter((each) => each.rule === rule).map(({ severity, message }) => `${severity}: ${message}`);
}

test('the cases are those of the catalogue', () => {
  assert.deepEqual(Object.keys(RULE_CASES).sort(), RULE_IDS.toSorted());
});

for (const rule of RULE_IDS) {
  test(`${rule} speaks in its failing case`, () => {
    assert.notDeepEqual(findingsOf(rule, RULE_CASES[rule].failing), []);
  });

  test(`${rule} is silent in its passing case`, () => {
    assert.deepEqual(findingsOf(rule, RULE_CASES[rule].passing), []);
  });
}
