import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { syncguard } from '../support/cli.ts';
import { NAME, object, operator } from '../support/manifests.ts';
import { application, repository } from '../support/repository.ts';
import { suite } from '../support/suite.ts';

const test = suite("the mode of an Application's lock");

const shop = (metadata = {}, spec = {}) => {
  const usual = application('shop', { path: 'apps/shop', plugin: { name: 'syncguard' } });
  return { ...usual, metadata: { ...usual.metadata, ...metadata }, spec: { ...usual.spec, ...spec } };
};

/** Only a lock that is enforced has the edits. */
async function modeOf(config, declaration = shop()) {
  const cwd = repository({
    'argocd/shop.yaml': declaration,
    'apps/shop/all.yaml': [operator('backup'), operator('cache')],
    'operator.json': JSON.stringify(config),
  });
  const { status, stderr } = await syncguard(['lock', '--app=shop', '--first-install', '--config=operator.json'], {
    cwd,
  });
  assert.equal(status, 0, stderr);
  return readFileSync(join(cwd, 'apps/shop/syncguard.lock'), 'utf8').includes(NAME) ? 'enforce' : 'audit';
}

const enforcing = (chosen, more = {}) => ({ mode: 'audit', argocd: { enforce: chosen, ...more } });
const BY_NAME = { applications: ['shop'] };

test("follows the operator's lists of Applications and projects", async () => {
  for (const [mode, config, declaration] of [
    ['enforce', enforcing(BY_NAME)],
    ['enforce', enforcing({ applications: ['argocd/shop'] })],
    ['audit', enforcing({ applications: ['other'] })],
    ['enforce', enforcing({ projects: ['team-*'] }), shop({}, { project: 'team-a' })],
    ['enforce', enforcing({ projects: ['default'] })],
    ['audit', { argocd: { audit: BY_NAME, enforce: BY_NAME } }],
  ])
    assert.equal(await modeOf(config, declaration), mode, JSON.stringify(config));
});

test("takes a bare name only for an Application in Argo CD's own namespace", async () => {
  const { metadata, spec } = shop({ namespace: undefined });
  const set = object('argoproj.io/v1alpha1', 'ApplicationSet', 'all', {
    spec: { generators: [{ list: { elements: [{}] } }], template: { metadata, spec } },
  });
  const inTeam = shop({ namespace: 'team' });
  for (const [mode, config, declaration] of [
    ['audit', enforcing(BY_NAME), inTeam],
    ['enforce', enforcing({ applications: ['team/shop'] }), inTeam],
    ['enforce', enforcing(BY_NAME, { live: { kubeconfig: 'unread', namespace: 'team' } }), inTeam],
    ['enforce', enforcing(BY_NAME), shop({ namespace: undefined })],
    ['enforce', enforcing(BY_NAME), set],
  ])
    assert.equal(await modeOf(config, declaration), mode, JSON.stringify([config, declaration.metadata]));
});
