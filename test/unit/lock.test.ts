import { existsSync, linkSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { parse, stringify } from 'yaml';
import { FIRST_INSTALL } from '../../src/baseline/baseline.ts';
import { findNamed } from '../../src/commands/setup.ts';
import { editedEntries } from '../../src/lock/edited.ts';
import { staleEntries } from '../../src/lock/entries.ts';
import { lockSnapshot, parseLock, printLock } from '../../src/lock/format.ts';
import { asDeployed, updateLock } from '../../src/lock/update.ts';
import { folderWith, ROOT, syncguard } from '../support/cli.ts';
import { budget, deployment, job, NAME, object, operator, SCAFFOLD, service, toYaml } from '../support/manifests.ts';
import { reportOf, sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('the lock');
const LOCK = 'syncguard.lock';
const FIXTURE = join(ROOT, 'test/fixtures/lock-v1');
const OPERATORS = [operator('backup'), operator('cache')];
const [CACHE, WEBHOOK] = ['Deployment/cache-controller-manager', 'Service/cache-webhook-service'];
const CACHE_KEY = 'Deployment.apps/cache-controller-manager';
const NARROW = { ...SCAFFOLD, [NAME]: 'cache' };
const web = (app, options) => [deployment('web', { app }, options), service('web', { app })];
const read = (text) => parseLock({ name: LOCK, text });
const bodiesOf = ({ objects }) => objects.map(({ body }) => body);
const entries = (text) => parse(text).objects;

function update(manifests, text, { from, accept, rolledOut, added, config, keepSelectors } = {}) {
  const { request } = sync(manifests, { config });
  const deployed = from && { 'first-install': FIRST_INSTALL, deployed: asDeployed(request) }[from];
  return updateLock({
    request: { ...request, deployed, settings: { ...request.settings, keepSelectors } },
    name: LOCK,
    existing: text && read(text),
    accepted: findNamed(request.objects, accept),
    rolledOut: findNamed(request.objects, rolledOut),
    added: findNamed(request.objects, added),
  });
}

/** The text of the lock after a run that must pass. */
function lock(...args) {
  const { result, lock } = update(...args);
  assert.not.ok(result.refused, reportOf(result));
  return printLock(lock);
}

/** The objects that --check complains of. */
function check(manifests, text, { base, ...options } = {}) {
  const next = update(manifests, text, options);
  assert.not.ok(next.result.refused, reportOf(next.result));
  const found = [
    ...staleEntries(read(text), next, LOCK),
    ...(base ? editedEntries(read(text), read(base), next, LOCK) : []),
  ];
  return found.map(({ object, message }) => (object ? `${object.kind}/${object.name}` : message));
}

function render(manifests, text, { config, keepSelectors } = {}) {
  const settings = { ...sync(manifests, { config }).request.settings, keepSelectors };
  return sync(manifests, { settings, deployed: lockSnapshot(read(text), LOCK, 'default') });
}

function edit(text, change) {
  const value = parse(text);
  change(value.objects);
  return stringify(value);
}

const adopted = () => lock(OPERATORS, undefined, { from: 'deployed' });
const firstLock = (manifests, options) => lock(manifests, undefined, { from: 'deployed', ...options });

test('a first lock asks what is deployed only where that changes the output', () => {
  assert.throws(() => update(OPERATORS), /--live.*--deployed.*--first-install/);
  assert.equal(Object.keys(entries(lock(web('web')))), ['Deployment.apps/web', 'Service/web']);
  const options = { config: { propagate: ['team'] } };
  const labels = { team: 'a' };
  assert.match(lock(web('web', { labels }), undefined, options), 'team');
  assert.throws(
    () => update(web('web', { labels, spec: { strategy: { type: 'Recreate' } } }), undefined, options),
    /--deployed/,
  );
});

test('a first install locks rewritten selectors and claims no rollout', () => {
  const text = lock(OPERATORS, undefined, { from: 'first-install' });
  assert.not.match(text, 'rolledOut');
  assert.is(render(OPERATORS, text).output, sync(OPERATORS, { baseline: 'first-install' }).output);
});

test('after adoption the second step waits, without being stale, for the workload that is stated', () => {
  const text = adopted();
  assert.equal(entries(text)[CACHE_KEY].rolledOut, SCAFFOLD);
  assert.is(lock(OPERATORS, text), text);
  assert.equal(render(OPERATORS, text).get(CACHE).spec.template.metadata.labels, NARROW);
  assert.equal(render(OPERATORS, text).get(WEBHOOK).spec.selector, SCAFFOLD);

  const next = lock(OPERATORS, text, { rolledOut: [CACHE] });
  const result = render(OPERATORS, next);
  assert.equal(result.get(WEBHOOK).spec.selector, NARROW);
  assert.equal(result.get(CACHE).spec.selector.matchLabels, SCAFFOLD);
  assert.equal(result.said('unfinished-fix'), ['warning Service/backup-webhook-service']);
  assert.equal(check(OPERATORS, next, { base: text }), []);
});

test('--rolled-out covers only what the lock held before', () => {
  assert.throws(() => update(OPERATORS, undefined, { from: 'deployed', rolledOut: [CACHE] }), /Lock it and sync first/);
  assert.throws(() => update(OPERATORS, adopted(), { rolledOut: [WEBHOOK] }), /is no workload/);
  const both = [web('web'), deployment('api', { app: 'web' })];
  const text = lock(both, firstLock(web('web')), { rolledOut: ['Deployment/web'] });
  assert.equal(entries(text)['Deployment.apps/web'].rolledOut, { app: 'web' });
  assert.equal(render(both, text).get('Service/web').spec.selector, { app: 'web' });
});

test('it is sorted, and holds nothing that a release changes', () => {
  const release = (version) => {
    const labels = { version };
    return [
      web('web', {
        image: `example.com/web:${version}`,
        labels,
        spec: { replicas: version.length, strategy: { type: 'Recreate' } },
      }),
      deployment('api', { app: 'api' }, { pods: { build: version } }),
      object('v1', 'ConfigMap', `settings-${version}`, { data: labels }),
    ];
  };
  const options = { from: 'first-install', config: { propagate: ['version'] } };
  const text = lock(release('v1'), undefined, options);
  assert.equal(Object.keys(entries(text)), ['Deployment.apps/api', 'Deployment.apps/web', 'Service/web']);
  assert.is(lock(release('v1').flat().reverse(), undefined, options), text);
  assert.equal(check(release('v22'), text, options), []);
  assert.is(render(release('v22'), text, options).get('Deployment/web').spec.template.metadata.labels.version, 'v22');
});

test('a propagated key stays on the pods when the strategy becomes Recreate', () => {
  const options = { config: { propagate: ['team'] } };
  const text = firstLock(web('web', { labels: { team: 'a' } }), options);
  const later = web('web', { labels: { team: 'a' }, spec: { strategy: { type: 'Recreate' } } });
  assert.is(render(later, text, options).get('Deployment/web').spec.template.metadata.labels.team, 'a');
});

test('it holds no Secret data and no digest of any', () => {
  const secret = (value) =>
    object(
      'v1',
      'Secret',
      'key',
      { immutable: true, data: { a: btoa(value) }, stringData: { b: value.repeat(50) } },
      { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': value } },
    );
  const text = firstLock(secret('hunter1'));
  assert.is(firstLock(secret('hunter2')), text);
  assert.equal(render(secret('hunter2'), text).said('not-compared'), ['note']);
});

test('a locked immutable field changes only with --accept of that object', () => {
  const text = firstLock([web('web'), job('setup', {})]);
  const changed = [web('new'), job('setup', {}, { image: 'example.com/setup:2' })];
  assert.ok(update(changed, text).result.refused);
  assert.ok(update(changed, text, { accept: ['Deployment/web'] }).result.refused);
  const next = lock(changed, text, { accept: ['Deployment/web', 'Job/setup'] });
  assert.is(entries(next)['Deployment.apps/web'].rolledOut, undefined);
  assert.equal(check(changed, next, { base: text }), []);
});

test('a change that the gate lets through still needs --accept', () => {
  const setup = (image) => job('setup', {}, { image, spec: { ttlSecondsAfterFinished: 60 } });
  const text = firstLock(setup('a'));
  assert.not.ok(render(setup('b'), text).refused);
  assert.match(reportOf(update(setup('b'), text).result), '--accept Job/setup');
  assert.equal(check(setup('b'), lock(setup('b'), text, { accept: ['Job/setup'] }), { base: text }), []);
});

test('--accept does not lift a refusal that is about no immutable field', () => {
  const text = lock(OPERATORS, adopted(), { rolledOut: [CACHE] });
  const renamed = [operator('backup'), operator('cache', { pods: { [NAME]: 'other' } })];
  assert.ok(update(renamed, text, { accept: [CACHE] }).result.refused);
});

test('--keep-selectors moves a follower only after the rollout, and --base holds it to that', () => {
  const options = { keepSelectors: true };
  const moved = [deployment('web', { tier: 'front' }), service('web', { tier: 'front' })];
  const base = firstLock(web('web'));
  const first = lock(moved, base, options);
  assert.equal(render(moved, first, options).get('Service/web').spec.selector, { app: 'web' });
  assert.equal(check(moved, first, { ...options, base }), []);
  const second = lock(moved, first, { ...options, rolledOut: ['Deployment/web'] });
  assert.equal(render(moved, second, options).get('Service/web').spec.selector, { tier: 'front' });
  assert.equal(check(moved, second, { ...options, base: first }), []);
  assert.equal(check(moved, second, { ...options, base }), ['Service/web']);
});

test('--check names what is new, changed and gone', () => {
  const text = firstLock([web('web'), service('old', { app: 'web' })]);
  const now = [deployment('web', { app: 'web' }), service('web', { app: 'x' }), budget('web', { app: 'web' })];
  assert.equal(check(now, text).sort(), [
    'PodDisruptionBudget/web',
    'Service/web',
    `${LOCK} holds Service/old, which is gone from the input.`,
  ]);
});

test('--base catches an edited selector and a regenerated lock', () => {
  const base = firstLock(web('web'));
  assert.equal(check(web('new'), base.replaceAll('app: web', 'app: new'), { base }), ['Deployment/web']);
  assert.equal(check(web('new'), lock(web('new')), { base }), ['Deployment/web']);
  const [deployed, fresh] = [adopted(), lock(OPERATORS, undefined, { from: 'first-install' })];
  assert.ok(check(OPERATORS, fresh, { base: deployed }).includes(CACHE));
  assert.ok(check(OPERATORS, deployed, { base: fresh }).includes(CACHE));
});

test('--base catches a forged rollout and a narrowed Service, old or new', () => {
  const both = [web('web'), deployment('api', { app: 'web' })];
  const base = firstLock(web('web'));
  const named = { app: 'web', [NAME]: 'web' };
  const forged = edit(lock(both, base), (all) => (all['Deployment.apps/web'].rolledOut = named));
  assert.equal(check(both, lock(both, forged), { base }), ['Service/web']);

  const narrow = (key) => (all) => (all[key].fields.spec.selector = NARROW);
  assert.equal(check(OPERATORS, edit(adopted(), narrow(WEBHOOK)), { base: adopted() }), [WEBHOOK]);
  const more = [OPERATORS, service('cache-metrics', SCAFFOLD)];
  const added = edit(lock(more, adopted()), narrow('Service/cache-metrics'));
  assert.equal(check(more, added, { base: adopted() }), ['Service/cache-metrics']);
});

test('an acceptance outlasts other changes on its branch, and is used up once merged', () => {
  const accept = { accept: ['Deployment/web'] };
  const base = firstLock(web('a'));
  const labelled = lock(web('a', { pods: { [NAME]: 'web' } }), base);
  assert.equal(check(web('c'), lock(web('c'), lock(web('b'), labelled, accept), accept), { base }), []);
  const back = lock(web('a'), lock(web('b'), base, accept), accept);
  assert.equal(check(web('c'), back.replaceAll('app: a', 'app: c'), { base: back }), ['Deployment/web']);
});

test('any history: each lock is stable, and a branch of plain updates passes --base', () => {
  const component = fc.record({
    present: fc.constantFrom(true, true, false),
    named: fc.boolean(),
    recreate: fc.constantFrom(false, false, true),
    spread: fc.boolean(),
    followers: fc.subarray([service, budget]),
  });
  const names = ['a', 'b', 'c'];
  const state = fc.tuple(component, component, component);
  const selectors = fc.tuple(...names.map((name) => fc.constantFrom(SCAFFOLD, { app: 'shared' }, { app: name })));
  const build = (components, selectors) =>
    components.flatMap(({ present, named, recreate, spread, followers }, index) => {
      const [name, selector] = [names[index], selectors[index]];
      const term = { maxSkew: 1, topologyKey: 'zone', labelSelector: { matchLabels: selector } };
      const options = {
        labels: { team: name },
        pods: named ? { [NAME]: name } : {},
        spec: recreate ? { strategy: { type: 'Recreate' } } : {},
        podSpec: spread ? { topologySpreadConstraints: [term] } : {},
      };
      return present || index === 0
        ? [deployment(name, selector, options), followers.map((make) => make(name, selector))]
        : [];
    });
  const steps = fc.array(fc.record({ state, merged: fc.boolean() }), { minLength: 2, maxLength: 4 });
  const sources = fc.constantFrom('deployed', 'first-install');
  fc.assert(
    fc.property(selectors, sources, steps, fc.subarray(['team']), (selectors, from, steps, propagate) => {
      const config = { propagate };
      let [text, base, inBase, synced] = [undefined, undefined, [], []];
      for (const { state, merged } of steps) {
        const manifests = toYaml(build(state, selectors));
        const present = names
          .filter((name) => manifests.includes(`example.com/${name}:`))
          .map((name) => `Deployment/${name}`);
        const next = update(manifests, text, {
          from,
          config,
          rolledOut: present.filter((each) => synced.includes(each)),
        });
        assert.not.ok(next.result.refused, reportOf(next.result));
        text = printLock(next.lock);
        assert.fixture(lock(manifests, text, { config }), text);
        assert.equal(bodiesOf(render(manifests, text, { config })), bodiesOf(next.result));
        assert.equal(check(manifests, text, { config, base }), []);
        // A workload that leaves and returns on one branch was never deleted, and --base rightly objects.
        const isMerged = merged || inBase.some((each) => !present.includes(each));
        [base, inBase, synced] = isMerged ? [text, present, present] : [base, inBase, []];
      }
    }),
    { seed: 1, numRuns: 60, includeErrorInReport: true },
  );
});

test('the command: writes, reports a waiting fix, checks, and leaves the lock alone on a refusal', async () => {
  const cwd = folderWith({ 'dump.yaml': toYaml(OPERATORS) });
  const path = join(cwd, LOCK);
  const start = (args, manifests = OPERATORS) => syncguard(['lock', ...args], { cwd, input: toYaml(manifests) });
  for (const args of [[], ['--check']]) assert.is((await start(args)).status, 2);
  assert.not.ok(existsSync(path));
  assert.is((await start(['--baseline', 'dump.yaml'])).stdout, '');
  assert.is(readFileSync(path, 'utf8'), adopted());
  const waiting = await start(['--check']);
  assert.is(waiting.status, 0);
  assert.match(waiting.stderr, '[unfinished-fix]');
  assert.is((await start(['--check'], [OPERATORS, web('web')])).status, 1);
  assert.is((await start([], deployment('cache-controller-manager', { app: 'x' }))).status, 1);
  assert.match((await start(['--first-install'])).stderr, 'Delete it to start again');
  assert.is(readFileSync(path, 'utf8'), adopted());

  // A second name for the old file shows that it is replaced, never written into.
  linkSync(path, join(cwd, 'base'));
  assert.is((await start(['--rolled-out', CACHE])).status, 0);
  assert.is(readFileSync(join(cwd, 'base'), 'utf8'), adopted());
  assert.is.not(readFileSync(path, 'utf8'), adopted());
  assert.equal(readdirSync(cwd).sort(), ['base', 'dump.yaml', LOCK]);
  assert.is((await start(['--check', '--base', 'base'])).status, 0);
  assert.match((await start(['--deployed', '--lock', 'base/x'])).stderr, 'base/x: cannot write it');
});

for (const [what, spoil, message] of [
  ['a newer lock', (text) => `${text.replace('lockVersion: 1', 'lockVersion: 2')}more: 1\n`, 'newer syncguard'],
  ['conflict markers', (text) => `${text}<<<<<<< HEAD\n=======\n>>>>>>> main\n`, 'merge conflict'],
  [
    'conflict markers with CRLF',
    (text) => `<<<<<<< HEAD\n${text}=======\n>>>>>>> main\n`.replaceAll('\n', '\r\n'),
    `${LOCK}:1: the lock holds a merge conflict`,
  ],
]) {
  test(`${what}: a clear error, also through --baseline`, async () => {
    for (const args of [['lock'], ['--baseline', LOCK]]) {
      const result = await syncguard(args, { input: toYaml(OPERATORS), files: { [LOCK]: spoil(adopted()) } });
      assert.equal([result.status, result.stdout], [2, '']);
      assert.match(result.stderr, message);
    }
  });
}

test('a lock checked out with CRLF and a byte order mark is the same lock', async () => {
  const options = { input: toYaml(OPERATORS), files: { [LOCK]: `\uFEFF${adopted().replaceAll('\n', '\r\n')}` } };
  assert.match((await syncguard(['lock'], options)).stderr, 'is up to date');
  assert.is((await syncguard(['--baseline', LOCK], options)).stdout, render(OPERATORS, adopted()).output);
});

// Never regenerate the fixture: it stands for the locks that users have committed.
test('a version 1 lock still opens, is not stale, and guards', () => {
  const [manifests, text] = ['manifests.yaml', LOCK].map((name) => readFileSync(join(FIXTURE, name), 'utf8'));
  assert.equal(check(manifests, text, { base: text.replace('mode: fast', 'mode: slow') }), []);
  assert.is(render(manifests, text).get('Service/backup-webhook-service').spec.selector[NAME], 'backup');
  assert.equal(render(manifests.replace('This text', 'That text'), text).said('immutable-field'), [
    'error ConfigMap/settings',
  ]);
});

const withCache = [web('web'), operator('cache')];

test('an object that the lock lacks is left as written in the pipe, and refused by a host at any severity', () => {
  const deployed = lockSnapshot(read(lock(web('web'))), LOCK, 'default');
  const host = { baselineAdvice: 'Give one.' };
  const run = (options) => sync(withCache, { deployed, ...options });
  assert.equal(run().said('no-baseline'), [`warning ${CACHE}`, `warning ${WEBHOOK}`]);
  assert.equal(run({ host }).said('no-baseline'), [`error ${CACHE}`, `error ${WEBHOOK}`]);
  assert.match(run({ host }).report, `--new ${CACHE}`);
  for (const severity of ['warning', 'note', 'off']) {
    for (const baseline of [deployed, undefined]) {
      const lowered = run({ host, deployed: baseline, config: { rules: { 'no-baseline': severity } } });
      assert.equal([lowered.refused, lowered.unchanged], [false, true]);
    }
  }
  assert.not.ok(sync([web('web'), deployment('api', { app: 'api' })], { deployed, host }).refused);
});

test('so is one that a file has only in another namespace', () => {
  const result = sync(operator('cache'), { baseline: operator('cache', { namespace: 'prod' }) });
  assert.ok(result.unchanged);
  assert.match(result.report, '--namespace prod');
});

test('an object that lock meets for the first time is deployed, unless it is stated to be new', () => {
  const before = lock(web('web'));
  const assumed = update(withCache, before);
  assert.match(reportOf(assumed.result), `--new ${CACHE}`);
  assert.equal(render(withCache, printLock(assumed.lock)).get(CACHE).spec.selector.matchLabels, SCAFFOLD);
  for (const earlier of [before, undefined]) {
    const stated = render(withCache, lock(withCache, earlier, { added: [CACHE, WEBHOOK] }));
    assert.equal([stated.get(CACHE).spec.selector.matchLabels, stated.get(WEBHOOK).spec.selector], [NARROW, NARROW]);
  }
  assert.equal(update([web('web'), deployment('api', { app: 'api' })], before).result.findings, []);
});

test('a propagated value is held back through the lock, and one that the lock does not hold is refused', () => {
  const options = { config: { propagate: ['team'] } };
  const single = (metadata) => web('web', { ...metadata, spec: { strategy: { type: 'Recreate' } } });
  const locked = (metadata) => lock(single(metadata), undefined, { from: 'first-install', ...options });
  const text = locked({ labels: { team: 'a' } });
  for (const labels of [{ team: 'b' }, undefined]) {
    assert.is(render(single({ labels }), text, options).get('Deployment/web').spec.template.metadata.labels.team, 'a');
    assert.equal(check(single({ labels }), text, options), []);
  }
  const annotated = locked({ annotations: { team: 'hunter2' } });
  assert.not.match(annotated, 'hunter2');
  assert.not.ok(render(single({ annotations: { team: 'hunter2' } }), annotated, options).refused);
  assert.ok(render(single({ annotations: { team: 'b' } }), annotated, options).refused);

  // The first release recorded no values.
  const released = text.replace('team: a', 'team: ""');
  assert.is(
    render(single({ labels: { team: 'a' } }), released, options).output,
    render(single({ labels: { team: 'a' } }), text, options).output,
  );
  assert.equal(check(single({ labels: { team: 'a' } }), released, options), []);
});

test("a listed key on a Job's own template is locked as it is", () => {
  const options = { config: { propagate: ['team'] } };
  const input = job('once', { team: 'a' });
  assert.not.ok(render(input, lock(input, undefined, options), options).refused);
});

test('a rollout of no pods does not let a Service narrow once there are replicas', () => {
  const shop = (replicas) => [
    deployment('api', { app: 'shop' }, { pods: { [NAME]: 'api' }, spec: { replicas } }),
    deployment('b', { app: 'shop' }),
    service('api', { app: 'shop' }),
  ];
  const text = lock(shop(2), firstLock(shop(0)));
  assert.equal(render(shop(2), text).get('Service/api').spec.selector, { app: 'shop' });
});

test('the lock is what the next render finds, though this run knew of objects that it drops', () => {
  const shop = { app: 'shop' };
  const rest = [deployment('a', shop, { ports: [] }), deployment('b', shop), service('api', shop)];
  const text = lock(rest, firstLock([rest, deployment('api', shop, { spec: { strategy: { type: 'Recreate' } } })]));
  assert.equal(check(rest, text), []);
});

test('a key that is no longer listed is a warning where its going is downtime', () => {
  const input = web('web', { labels: { team: 'a' }, spec: { strategy: { type: 'Recreate' } } });
  const text = lock(input, undefined, { from: 'first-install', config: { propagate: ['team'] } });
  assert.equal(render(input, text).said('propagation'), ['warning Deployment/web']);
});
