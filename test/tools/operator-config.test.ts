import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deployment, object } from '../support/manifests.ts';
import {
  application,
  chart,
  command,
  fluxCluster,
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
    'operator.json': JSON.stringify({ ...operator, argocd: {} }),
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
