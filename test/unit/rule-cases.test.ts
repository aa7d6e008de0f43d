import assert from 'node:assert/strict';
import { staleEntries } from '../../src/lock/entries.ts';
import { updateLock } from '../../src/lock/update.ts';
import { RULE_IDS } from '../../src/rules/catalogue.ts';
import { syncOf } from '../../src/rules/validity/same-sync.ts';
import { describeAnswers } from '../../src/rules/validity/server-answers.ts';
import { syncguard } from '../support/cli.ts';
import { toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { RULE_CASES } from '../support/rule-cases.ts';
import { suite } from '../support/suite.ts';

const test = suite('rule cases');
const name = 'syncguard.lock';
const lockOf = (manifests, existing?) =>
  updateLock({ request: sync(manifests).request, name, existing, accepted: [], rolledOut: [] });

async function findingsOf(rule, [manifests, { locked, asFile, answer, ...options } = {}]) {
  const existing = locked && lockOf(locked).lock;
  let found;
  if (existing) found = staleEntries(existing, lockOf(manifests, existing), name);
  else if (asFile) {
    const files = { 'a/a.yaml': toYaml(manifests), 'b/b.yaml': '' };
    found = JSON.parse((await syncguard(['check', 'a', 'b', '--format=json'], { files })).stdout).findings;
  } else if (answer) {
    const result = sync(manifests, options);
    const answers = [{ object: result.objects[0], ...answer }];
    found = describeAnswers(answers, result, syncOf(answers, [], false), String);
  } else found = sync(manifests, options).findings;
  return found.filter((each) => each.rule === rule).map(({ severity, message }) => `${severity}: ${message}`);
}

test('the cases are those of the catalogue', () => {
  assert.deepEqual(Object.keys(RULE_CASES).sort(), RULE_IDS.toSorted());
});

for (const rule of RULE_IDS) {
  test(`${rule} speaks in its failing case`, async () => {
    assert.notDeepEqual(await findingsOf(rule, RULE_CASES[rule].failing), []);
  });

  test(`${rule} is silent in its passing case`, async () => {
    assert.deepEqual(await findingsOf(rule, RULE_CASES[rule].passing), []);
  });
}
