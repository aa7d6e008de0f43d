import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { stateName } from '../../src/baseline/migrations.ts';
import { toObject } from '../../src/kubernetes/objects.ts';
import { isDone, readState } from '../../src/migrate/state.ts';
import { stepsOf } from '../../src/migrate/steps.ts';
import { ROOT } from '../support/cli.ts';
import { suite } from '../support/suite.ts';

const test = suite('the state of a migration');

// Left by a stalled run. Clusters may hold such a state at any upgrade, so never write this file again.
const VERSION_1 = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/migration-v1/configmap.json'), 'utf8'));
const changed = (changes) => ({
  ...VERSION_1,
  data: { state: JSON.stringify({ ...JSON.parse(VERSION_1.data.state), ...changes }) },
});

test('version 1 is found under its name, and goes on where it stopped', () => {
  const state = readState(VERSION_1);
  const workload = toObject(state.manifest, { document: 'state', path: [] }, VERSION_1.metadata.namespace);
  assert.is(stateName(workload), VERSION_1.metadata.name);
  assert.equal(
    stepsOf({ workload, state })
      .map(({ name }) => name)
      .filter((name) => !isDone(state, name)),
    ['roll', 'narrow', 'unbridge', 'tidy'],
  );
  assert.equal(
    [state.old, state.manifest].map(({ spec }) => spec.selector.matchLabels.app),
    ['old', 'new'],
  );
  assert.equal(
    state.services.map(({ name, interim, final }) => [name, interim, final]),
    [['web', VERSION_1.metadata.labels, { app: 'new' }]],
  );
});

test('a newer version is refused, whatever else it holds', () => {
  assert.throws(() => readState(changed({ version: 2, step: 'other' })), /newer syncguard.*do not delete/);
});

test('a damaged state is an error that names the ConfigMap', () => {
  for (const damaged of [changed({ step: 'other' }), { ...VERSION_1, data: {} }])
    assert.throws(() => readState(damaged), /ConfigMap\/syncguard-migration-/);
});
