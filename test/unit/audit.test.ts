import fc from 'fast-check';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, syncguard, writeFiles } from '../support/cli.ts';
import { application, config } from '../support/generators.ts';
import { deployment, fromYaml, NAME, object, operator, SCAFFOLD, service, toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('audit mode');
const AUDIT = { mode: 'audit' };
const operators = [operator('backup'), operator('cache')];
const runs = { numRuns: Number(process.env.PROPERTY_RUNS ?? 40), seed: Number(process.env.PROPERTY_SEED ?? 1) };

test('makes no edit and says what it leaves, whatever the baseline', () => {
  for (const baseline of [undefined, 'first-install', operators]) {
    const result = sync(operators, { config: AUDIT, baseline });
    assert.ok(result.unchanged && !result.refused);
    assert.deepEqual(result.said('selector-collision'), [
      'warning Deployment/backup-controller-manager',
      'warning Deployment/cache-controller-manager',
    ]);
    assert.equal(/which restarts the pods/.test(result.report), baseline === operators);
  }
});

test('lets through what it would refuse, and says so', () => {
  const options = { baseline: deployment('web', { app: 'web' }) };
  const moved = deployment('web', { app: 'shop' });
  assert.ok(sync(moved, options).refused);
  const result = sync(moved, { ...options, config: { ...AUDIT, rules: { 'immutable-selector': 'error' } } });
  assert.ok(result.unchanged && !result.refused);
  assert.match(result.report, /Only audit mode lets this pass\.\s+spec\.selector is immutable/);
});

test('keeps the first step of a fix, and does not take the second', () => {
  const first = sync(operators, { baseline: operators }).output;
  assert.notEqual(sync(operators, { baseline: first }).output, first);
  assert.equal(sync(operators, { baseline: first, config: AUDIT }).output, first);
});

test('does not keep a Service narrowed to a label that its new workload would have needed', () => {
  const deployed = sync(operators, { baseline: 'first-install' }).output;
  const renamed = [operator('backup'), deployment('cache', SCAFFOLD), service('cache-webhook-service', SCAFFOLD)];
  const result = sync(renamed, { baseline: deployed, config: AUDIT });
  assert.equal(result.get('Deployment/cache').spec.template.metadata.labels[NAME], undefined);
  assert.deepEqual(result.get('Service/cache-webhook-service').spec.selector, SCAFFOLD);
  assert.equal(result.get('Service/backup-webhook-service').spec.selector[NAME], 'backup');
});

test('edits nothing of any application that has no edit deployed, and refuses none', () =>
  fc.assert(
    fc.property(application, config, fc.boolean(), (objects, own, isNew) => {
      const result = sync(objects, { config: { ...own, ...AUDIT }, baseline: isNew ? 'first-install' : objects });
      assert.ok(result.unchanged && !result.refused, result.report);
    }),
    runs,
  ));

test('repeats whatever any number of syncs has deployed', () =>
  fc.assert(
    fc.property(application, config, fc.boolean(), fc.integer({ min: 1, max: 2 }), (objects, own, isNew, count) => {
      let deployed = isNew ? 'first-install' : objects;
      for (let done = 0; done < count; done++) {
        const result = sync(objects, { config: own, baseline: deployed });
        fc.pre(!result.refused);
        deployed = result.output;
      }
      const { output, report } = sync(objects, { config: { ...own, ...AUDIT }, baseline: deployed });
      assert.deepEqual(fromYaml(output), fromYaml(deployed), report);
    }),
    runs,
  ));

test('repeats what a lock records, and the lock stays current', async () => {
  for (const start of ['--first-install', '--deployed']) {
    const options = { cwd: folderWith({ 'audit.yaml': 'mode: audit\n' }), input: toYaml(operators) };
    await syncguard(['lock', start], options);
    const render = (...flags) => syncguard(['--baseline', 'syncguard.lock', ...flags], options);
    const { stdout } = await render();
    assert.match(stdout, /name: cache\n/);
    assert.equal((await render('--config', 'audit.yaml')).stdout, stdout);
    assert.equal((await syncguard(['lock', '--check', '--config', 'audit.yaml'], options)).status, 0);
  }
});

test('a lock never records a change that the API server would reject', async () => {
  const cwd = folderWith({ 'syncguard.yaml': 'mode: audit\n' });
  const lock = (app) => syncguard(['lock'], { cwd, input: toYaml(deployment('web', { app })) });
  assert.equal((await lock('web')).status, 0);
  assert.equal((await lock('shop')).status, 1);
  assert.doesNotMatch(readFileSync(join(cwd, 'syncguard.lock'), 'utf8'), /shop/);
});

test('check passes unless --fail-on says otherwise, and input that cannot be read still fails', async () => {
  const files = { 'syncguard.yaml': 'mode: audit\n', 'old.yaml': toYaml(deployment('web', { app: 'web' })) };
  const check = (input, ...flags) => syncguard(['check', '--baseline', 'old.yaml', ...flags], { files, input });
  const moved = toYaml(deployment('web', { app: 'shop' }));
  assert.equal((await check(moved)).status, 0);
  assert.equal((await check(moved, '--fail-on', 'immutable-selector')).status, 1);
  assert.equal((await check('a: [')).status, 2);
});

const CONSENT = { 'syncguard.dev/allow-restart': 'true' };
const rolling = (annotations) => deployment('web', { app: 'web' }, { annotations });
const recreated = (annotations) =>
  deployment('web', { app: 'web' }, { annotations, spec: { strategy: { type: 'Recreate' } } });
const prometheus = (replicas) => (annotations) =>
  object('monitoring.coreos.com/v1', 'Prometheus', 'main', { spec: { replicas } }, { annotations });
const [DEPLOYED, CHANGED] = ['hunter2', 'hunter3'].map((word) => ({ note: word.repeat(20) }));

/** Locks it with one value of a listed annotation, and gives a function that renders it in audit mode. */
async function lockedWithNote(manifest) {
  const cwd = folderWith({ 'syncguard.yaml': 'propagate: [note]\nmode: enforce\n' });
  await syncguard(['lock', '--first-install'], { cwd, input: toYaml(manifest(DEPLOYED)) });
  writeFiles(cwd, { 'syncguard.yaml': 'propagate: [note]\nmode: audit\n' });
  return async (annotations) => {
    const input = toYaml(manifest(annotations));
    const { status, stdout, stderr } = await syncguard(['--baseline', 'syncguard.lock'], { cwd, input });
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stderr + readFileSync(join(cwd, 'syncguard.lock'), 'utf8'), /hunter/);
    return { stderr, isUnchanged: stdout === input };
  };
}

test('says that the pods restart where a lock has only a digest of a changed value, and gives advice that works', async () => {
  for (const manifest of [recreated, prometheus(1)]) {
    const render = await lockedWithNote(manifest);
    for (const more of [{}, CONSENT]) {
      const { stderr, isUnchanged } = await render({ ...CHANGED, ...more });
      assert.ok(isUnchanged);
      assert.match(stderr, /loses the key: .*restarts its pods[^]*put the deployed value back[^]*1 warning\n/);
      assert.equal(/Only audit mode lets this pass/.test(stderr), more !== CONSENT);
    }
    const restored = await render(DEPLOYED);
    assert.ok(!restored.isUnchanged && !/warning|restarts/.test(restored.stderr), restored.stderr);
  }
});

test('says that a value which a lock leaves out is copied even if it is new', async () => {
  for (const manifest of [rolling, prometheus(2)]) {
    const { stderr } = await (await lockedWithNote(manifest))(CHANGED);
    assert.match(stderr, /no value for note, so even audit mode copies a new one, and a change restarts its pods/);
  }
});
