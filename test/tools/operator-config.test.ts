import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { deployment, object, service } from '../support/manifests.ts';
import {
  application,
  AUTHOR,
  change,
  chart,
  command,
  fluxCluster,
  git,
  helmRelease,
  kustomization,
  repository,
  SINCE,
  survey,
} from '../support/repository.ts';
import { suite } from '../support/suite.ts';

const test = suite("a host's config, given with --config");
const CONFIG = ['--config', 'operator.json'];
const web = (app, options?) => deployment('web', { app }, options);
const guardedApp = (name) =>
  application(name, { path: `apps/${name}`, plugin: { name: 'syncguard' } }, { namespace: name });

test("Argo CD's lists choose the mode of each Application", async () => {
  const files = (app) => ({ 'apps/shop/all.yaml': web(app), 'apps/blog/all.yaml': web(app) });
  const operator = { mode: 'audit', argocd: { enforce: { applications: ['shop'] } } };
  const cwd = repository(
    { 'argocd.yaml': ['shop', 'blog'].map(guardedApp), 'operator.json': JSON.stringify(operator), ...files('old') },
    files('new'),
  );
  const report = await survey(cwd, [...SINCE, ...CONFIG]);
  assert.deepEqual(report.said('immutable-selector'), ['error shop Deployment/web', 'warning blog Deployment/web']);
  assert.match(
    (await command(cwd, ['check', 'apps/shop', ...CONFIG])).stderr,
    /lists audit and enforce .* not applied/,
  );
});

test("a lock is made alike from the application's folder, and the check says when the plugin finds it stale", async () => {
  const cwd = repository({
    'argocd.yaml': guardedApp('shop'),
    'apps/shop/kustomization.yaml': 'resources: [all.yaml]\n',
    'apps/shop/all.yaml': web('old', { labels: { team: 'red' } }),
    'operator.json': JSON.stringify({
      ...{ mode: 'audit', propagate: ['team'], rules: { 'stale-lock': 'error' } },
      argocd: { enforce: { applications: ['shop'] } },
    }),
  });
  const lock = ['lock', '--app=shop', '--first-install', '--config', join(cwd, 'operator.json')];
  assert.equal((await command(join(cwd, 'apps/shop'), lock)).status, 0);
  assert.match((await command(cwd, lock)).stderr, /is up to date/);
  assert.deepEqual((await survey(cwd, CONFIG)).said('stale-lock'), []);

  change(cwd, { 'apps/shop/all.yaml': [web('old', { labels: { team: 'red' } }), deployment('db', { app: 'db' })] });
  for (const args of [[], SINCE]) {
    const report = await survey(cwd, [...args, ...CONFIG]);
    assert.deepEqual([report.status, report.said('stale-lock')], [1, ['error shop Deployment/db']]);
    assert.match(report.first('stale-lock').remedy, /--app \S*shop --config/);
  }
});

const pair = [deployment('api', { app: 'shop' }), deployment('worker', { app: 'shop' })];

test('Applications that share a lock are told so, before a fix rests on it', async () => {
  const second = (plugin = {}) =>
    application('copy', { path: 'apps/shop', plugin: { name: 'syncguard', ...plugin } }, { namespace: 'copy' });
  const cwd = repository({ 'argocd.yaml': [guardedApp('shop'), second()], 'apps/shop/all.yaml': web('old') });
  const lock = ['lock', '--app=shop', '--first-install'];
  const refused = await command(cwd, lock);
  assert.deepEqual([refused.status, existsSync(join(cwd, 'apps/shop/syncguard.lock'))], [2, false]);
  assert.match(refused.stderr, /same lock as \S*copy/);
  const shared = [...lock, '--lock=apps/shop/syncguard.lock'];
  assert.equal((await command(cwd, shared)).status, 0);
  assert.equal((await command(cwd, ['lock', '--app=copy', '--check'])).status, 0);
  assert.deepEqual((await survey(cwd)).said('not-compared'), []);

  change(cwd, { 'apps/shop/all.yaml': pair });
  rmSync(join(cwd, 'apps/shop/syncguard.lock'));
  assert.equal((await command(cwd, shared)).status, 0);
  assert.match((await survey(cwd)).first('not-compared').message, /same lock as/);

  change(cwd, { 'argocd.yaml': [guardedApp('shop'), second({ parameters: [{ name: 'lock', string: 'copy.lock' }] })] });
  assert.equal((await command(cwd, lock)).status, 0);
  assert.deepEqual((await survey(cwd)).said('not-compared'), []);
});

test('a pull request is told what the plugin will refuse for want of a lock', async () => {
  const files = { 'argocd.yaml': guardedApp('shop'), 'apps/shop/all.yaml': pair };
  const first = repository(files);
  assert.equal((await command(first, ['lock', '--app=shop', '--first-install'])).status, 0);
  const locked = {
    ...files,
    'apps/shop/syncguard.lock': readFileSync(join(first, 'apps/shop/syncguard.lock'), 'utf8'),
  };

  const cwd = repository(locked, { 'apps/shop/all.yaml': [pair, deployment('mail', { app: 'shop' })] });
  const report = await survey(cwd, SINCE);
  assert.deepEqual([report.status, report.said('no-baseline')], [1, ['error shop Deployment/mail']]);
  assert.equal((await command(cwd, ['lock', '--app=shop', '--new=Deployment/mail'])).status, 0);
  assert.deepEqual((await survey(cwd, SINCE)).said('no-baseline'), []);

  const deleted = repository(locked);
  rmSync(join(deleted, 'apps/shop/syncguard.lock'));
  assert.match((await survey(deleted, SINCE)).first('no-baseline').message, /deletes its lock/);
});

/** An Application with the name of its cluster. */
function on(name, parameters?) {
  const app = application(name, { path: 'apps/shop', plugin: { name: 'syncguard', parameters } });
  return { ...app, spec: { ...app.spec, destination: { name, namespace: 'shop' } } };
}

test("a lock is not made from another cluster's context", async () => {
  const server = createServer((_, response) => response.writeHead(403).end('{}')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cwd = repository({
    'argocd.yaml': ['east', 'west'].map((name) => on(name, [{ name: 'lock', string: `${name}.lock` }])),
    'apps/shop/all.yaml': pair,
  });
  const told = async (current, ...args) => {
    const kubeconfig = {
      'current-context': current,
      clusters: [{ name: 'c', cluster: { server: `http://127.0.0.1:${server.address().port}` } }],
      users: [{ name: 'u', user: {} }],
      contexts: ['east', 'west', 'kind'].map((name) => ({ name, context: { cluster: 'c', user: 'u' } })),
    };
    change(cwd, { kubeconfig: JSON.stringify(kubeconfig) });
    const { stderr } = await command(cwd, ['lock', '--app=west', '--live', '--kubeconfig=kubeconfig', ...args]);
    return stderr.replace(/\s+/g, ' ');
  };
  try {
    assert.match(await told('east'), /goes to west, and --live reads the context east. Name its context/);
    assert.match(await told('kind'), /reads the context kind. If that is another cluster/);
    for (const stderr of [await told('west'), await told('east', '--context=kind')])
      assert.deepEqual([/goes to/.test(stderr), /403|forbidden|may not/i.test(stderr)], [false, true], stderr);
  } finally {
    server.close();
  }
});

test("the operator's config says which Applications need a lock", async () => {
  const under = (live) => ({ 'operator.json': JSON.stringify({ argocd: { live } }) });
  const cwd = repository({ 'argocd.yaml': [on('east'), on('west')], 'apps/shop/all.yaml': pair });
  const lacking = async (files) => {
    change(cwd, files);
    const { findings } = await survey(cwd, CONFIG);
    const told = findings.filter(({ rule, severity }) => rule === 'no-baseline' && severity !== 'note');
    return told.map(({ severity, application }) => `${severity} ${application.split('/').at(-1)}`);
  };
  assert.deepEqual(await lacking(under(undefined)), ['error east', 'error west']);
  assert.deepEqual(await lacking(under({ kubeconfig: 'k' })), []);
  assert.deepEqual(await lacking(under({ kubeconfig: 'k', except: ['https://west.example.com'] })), []);
  assert.deepEqual(await lacking(under({ kubeconfig: 'k', except: ['west'] })), ['error west']);
  assert.deepEqual(await lacking({ 'argocd.yaml': [on('west', [{ name: 'firstInstall', string: 'true' }])] }), []);
  assert.deepEqual(await lacking({ 'argocd.yaml': [on('east'), on('west')] }), ['error west']);

  assert.equal((await command(cwd, ['lock', '--app=west', '--first-install', ...CONFIG])).status, 0);
  assert.deepEqual(await lacking({}), []);
  const named = [{ name: 'lock', string: 'west.lock' }];
  assert.deepEqual(await lacking({ 'argocd.yaml': [on('east', named), on('west', named)] }), ['error west']);
});

test("an Application that is read live does not write another's lock", async () => {
  const cwd = repository({
    'argocd.yaml': [on('east'), on('west')],
    'apps/shop/all.yaml': pair,
    'operator.json': JSON.stringify({ argocd: { live: { kubeconfig: 'k', except: ['west'] } } }),
  });
  const { status, stderr } = await command(cwd, ['lock', '--app=east', '--first-install', ...CONFIG]);
  assert.deepEqual([status, existsSync(join(cwd, 'apps/shop/syncguard.lock'))], [2, false]);
  assert.match(stderr, /same lock as \S*west/);
});

/** The application shop, with a collision. */
function colliding(more = {}) {
  const files = { 'argocd.yaml': guardedApp('shop'), 'operator.json': '{"argocd": {}}' };
  const cwd = repository({ ...files, 'apps/shop/all.yaml': [pair, service('api', { app: 'shop' })], ...more });
  return {
    cwd,
    async lock(...args) {
      const { status, stderr } = await command(cwd, ['lock', '--app=shop', ...CONFIG, ...args]);
      assert.equal(status, 0, stderr);
    },
    commit() {
      git(cwd, 'add', '.');
      git(cwd, ...AUTHOR, 'commit', '-m', 'next');
    },
    check: () => survey(cwd, [...SINCE, ...CONFIG]),
  };
}

test('a pull request may not take both steps of a fix, and each by itself passes', async () => {
  for (const isSplit of [true, false]) {
    const { cwd, lock, commit, check } = colliding({
      'apps/shop/all.yaml': [pair[0], service('api', { app: 'shop' })],
    });
    await lock('--deployed');
    commit();
    change(cwd, { 'apps/shop/all.yaml': [pair, service('api', { app: 'shop' })] });
    await lock('--new=Deployment/worker');
    assert.equal((await check()).status, 0);
    if (isSplit) commit();
    await lock('--rolled-out=Deployment/api');
    const report = await check();
    assert.deepEqual([report.status, report.said('stale-lock')], isSplit ? [0, []] : [1, ['error shop Service/api']]);
  }
});

test('a pull request may accept a change in its lock, and may not remake the lock or leave it to firstInstall', async () => {
  const { cwd, lock, commit, check } = colliding();
  await lock('--deployed');
  commit();
  const path = join(cwd, 'apps/shop/syncguard.lock');
  rmSync(path);
  await lock('--first-install');
  assert.ok((await check()).said('stale-lock').includes('error shop Deployment/api'));

  rmSync(path);
  const parameters = [{ name: 'firstInstall', string: 'true' }];
  change(cwd, { 'argocd.yaml': application('shop', { path: 'apps/shop', plugin: { name: 'syncguard', parameters } }) });
  const deleted = await check();
  assert.deepEqual([deleted.status, /parameter firstInstall/.test(deleted.first('no-baseline').message)], [1, true]);

  git(cwd, 'checkout', '.');
  change(cwd, {
    'apps/shop/all.yaml': [pair[0], deployment('worker', { app: 'work' }), service('api', { app: 'shop' })],
  });
  await lock('--accept=Deployment/worker');
  assert.equal((await check()).status, 0);
});

test('the advice for an object that the lock lacks works as it is written', async () => {
  const { cwd, lock, commit, check } = colliding({ 'apps/shop/all.yaml': pair, 'operator.yaml': 'argocd: {}' });
  await lock('--first-install');
  commit();
  change(cwd, { 'apps/shop/all.yaml': [pair, deployment('mail', { app: 'shop' })] });
  const [, advised] = (await check()).first('no-baseline').remedy.match(/"syncguard (lock --new [^"]*)"/);
  assert.equal((await command(cwd, advised.split(' '))).status, 0);
  assert.equal((await check()).status, 0);
});

test('a change that makes a lock unreadable is refused', async () => {
  const cwd = repository(
    { 'apps/shop/kustomization.yaml': 'resources: [all.yaml]', 'apps/shop/all.yaml': web('old') },
    { 'apps/shop/all.yaml': web('new'), 'apps/shop/syncguard.lock': 'lockVersion: 99' },
  );
  const report = await survey(cwd, SINCE);
  assert.equal(report.status, 1);
  assert.doesNotMatch(report.first('not-rendered').message, /at HEAD/);
});

test('only an edit that rests on another application is said to', async () => {
  const { cwd, lock } = colliding({
    'argocd.yaml': [guardedApp('shop'), application('more', { path: 'apps/more' })],
    'apps/shop/all.yaml': [pair[0], service('api', { app: 'shop' })],
    'apps/more/all.yaml': pair[1],
  });
  await lock('--deployed');
  const restsOnOther = async () => {
    const edits = (await survey(cwd, CONFIG)).findings.filter(({ severity }) => severity === 'fixed');
    return [...new Set(edits.map(({ message }) => /only if it sees the other application/.test(message)))];
  };
  assert.deepEqual(await restsOnOther(), [true]);
  change(cwd, {
    'apps/shop/all.yaml': [pair[0], deployment('mail', { app: 'shop' }), service('api', { app: 'shop' })],
  });
  await lock('--new=Deployment/mail');
  assert.deepEqual(await restsOnOther(), [false]);
});

test('a lock is made with the files that the sidecar reads', async () => {
  const cwd = repository({
    'argocd.yaml': guardedApp('shop'),
    'apps/shop/all.yaml': web('old', { labels: { team: 'red' } }),
    'syncguard.yaml': 'propagate: [team]\n',
    'operator.json': '{"argocd": {}}',
    'plain.json': '{}',
  });
  const lock = ['lock', '--app=shop', '--first-install'];
  assert.equal((await command(cwd, [...lock, ...CONFIG])).status, 0);
  assert.doesNotMatch(readFileSync(join(cwd, 'apps/shop/syncguard.lock'), 'utf8'), /team/);

  change(cwd, { 'apps/shop/syncguard.yaml': 'mode: enforce\n' });
  const { status, stderr } = await command(cwd, [...lock, '--config=plain.json']);
  assert.deepEqual([status, /add "argocd: \{\}"/.test(stderr.replace(/\s+/g, ' '))], [2, true], stderr);
  assert.equal((await command(cwd, [...lock, '--config=apps/shop/syncguard.yaml'])).status, 0);
});

test('a change that affects no application is said to', async () => {
  const cwd = repository({ 'argocd.yaml': guardedApp('shop'), 'apps/shop/all.yaml': web('old') }, { 'notes.txt': 'x' });
  const { stdout } = await command(cwd, ['check', '--recursive', '--offline', ...SINCE]);
  assert.match(stdout, /passed .*affects no application, of \d found/);
});

test('a chart that is named as a folder is said to be one', async () => {
  const { status, stdout, stderr } = await command(repository(chart('db')), ['check', 'db']);
  assert.deepEqual([status, /is a Helm chart.*--recursive/.test(stdout + stderr)], [2, true]);
});

test("Flux's lists choose the mode of each Kustomization, and of its HelmReleases", async () => {
  const files = (app) => ({
    'apps/shop/web.yaml': web(app, { namespace: 'shop' }),
    'apps/shop/db.yaml': helmRelease('db', { values: { label: app } }),
    'apps/blog/web.yaml': web(app, { namespace: 'blog' }),
  });
  const cwd = repository(
    {
      ...fluxCluster('prod', [kustomization('shop', './apps/shop'), kustomization('blog', './apps/blog')]),
      ...chart('charts/db'),
      'operator.json': JSON.stringify({ mode: 'audit', flux: { enforce: ['flux-system/shop'] } }),
      ...files('old'),
    },
    files('new'),
  );
  assert.deepEqual((await survey(cwd, [...SINCE, ...CONFIG])).said('immutable-selector').sort(), [
    'error db Deployment/db',
    'error shop Deployment/web',
    'warning blog Deployment/web',
  ]);
});

test("an application's own config counts under it, and loosens none of its rules", async () => {
  const waived = { labels: { team: 'red' }, annotations: { 'syncguard.dev/ignore': 'immutable-selector' } };
  const own = { propagate: ['team'], rules: { 'immutable-selector': 'off' } };
  const files = (operator) => ({
    'argocd.yaml': guardedApp('shop'),
    'apps/shop/kustomization.yaml': object('kustomize.config.k8s.io/v1beta1', 'Kustomization', 'shop', {
      resources: ['all.yaml'],
    }),
    'apps/shop/all.yaml': web('old', waived),
    'apps/shop/syncguard.yaml': JSON.stringify(own),
    'operator.json': JSON.stringify({ ...operator, argocd: { live: { kubeconfig: 'live.yaml' } } }),
  });
  const cwd = repository(files({}));
  const locked = await command(cwd, ['lock', '--app=shop', '--first-install', ...CONFIG]);
  assert.equal(locked.status, 0, locked.stderr);
  assert.match(readFileSync(join(cwd, 'apps/shop/syncguard.lock'), 'utf8'), /^ +team: /m);

  for (const [operator, status] of [
    [{}, 0],
    [{ rules: { 'immutable-selector': 'error' } }, 1],
  ]) {
    const changed = repository(files(operator), { 'apps/shop/all.yaml': web('new', waived) });
    for (const what of [['--recursive', '--offline'], ['apps/shop']]) {
      const checked = await command(changed, ['check', ...what, ...SINCE, ...CONFIG, '--format=json']);
      assert.equal(checked.status, status, checked.stdout + checked.stderr);
    }
  }
  const { stdout } = await command(cwd, ['check', 'apps/shop', '--first-install', ...CONFIG]);
  assert.match(stdout, /\[propagation\]/);
});
