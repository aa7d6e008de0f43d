import assert from 'node:assert/strict';
import { deployment, fromYaml, NAME, operator, pick } from '../support/manifests.ts';
import { application, generate, lockOf } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite("audit mode in Argo CD's sidecar");
const RULES = { 'immutable-selector': 'error' };

let lock;
/** Renders a change of an immutable selector. */
async function moved(config, { name = 'shop', project = 'retail', files } = {}) {
  lock ??= await lockOf(deployment('web', { app: 'web' }), '--deployed');
  return generate(application(deployment('web', { app: 'shop' }), { 'apps/shop/syncguard.lock': lock, ...files }), {
    operator: config,
    env: { ARGOCD_APP_NAME: name, ARGOCD_APP_PROJECT_NAME: project },
  });
}

test('the operator chooses it for everything, or by Application and project', async () => {
  const audit = (chosen) => ({ rules: RULES, argocd: { audit: chosen } });
  const enforce = (chosen) => ({ mode: 'audit', rules: RULES, argocd: { enforce: chosen } });
  for (const [status, config, app] of [
    [0, { mode: 'audit', rules: RULES }],
    [0, audit({ applications: ['sh*'] })],
    [0, audit({ applications: ['argocd/shop'] })],
    [1, audit({ applications: ['a*', 'team/shop'] })],
    [0, audit({ projects: ['retail'] })],
    [1, audit({ applications: ['other'], projects: [] })],
    [1, audit({ applications: ['shop'] }), { name: 'team_shop' }],
    [0, audit({ applications: ['team/shop'] }), { name: 'team_shop' }],
    [1, enforce({ projects: ['retail'] })],
    [0, enforce({ applications: [] })],
    [0, { argocd: { enforce: { projects: ['retail'] }, audit: { applications: ['shop'] } } }],
  ])
    assert.equal((await moved(config, app)).status, status, JSON.stringify([config, app]));
});

test('a repository may choose it, but not against the operator', async () => {
  const files = { 'apps/shop/syncguard.yaml': 'mode: audit\n' };
  assert.equal((await moved({}, { files })).status, 0);
  for (const config of [{ mode: 'enforce' }, { rules: RULES }, { argocd: { enforce: { applications: ['shop'] } } }])
    assert.equal((await moved(config, { files })).status, 1, JSON.stringify(config));
  const enforcing = { 'apps/shop/syncguard.yaml': 'mode: enforce\n' };
  assert.equal((await moved({ mode: 'audit' }, { files: enforcing })).status, 0);
});

test('the operator can leave a project without the gate', async () => {
  const hasGate = async (project) => {
    const { stdout } = await generate(application(deployment('web', { app: 'web' })), {
      operator: { argocd: { liveGate: { image: 'example.com/syncguard:1', except: { projects: ['tenant-*'] } } } },
      env: { ARGOCD_APP_PROJECT_NAME: project },
    });
    return fromYaml(stdout).some(({ kind }) => kind === 'Job');
  };
  assert.deepEqual([await hasGate('platform'), await hasGate('tenant-a')], [true, false]);
});

test('makes no edit, emits no gate, and leaves its findings on the objects', async () => {
  const { status, stdout, stderr } = await generate(application([operator('backup'), operator('cache')]), {
    parameters: { firstInstall: 'true' },
    operator: { mode: 'audit', argocd: { liveGate: { image: 'example.com/syncguard:1' } } },
  });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /syncguard passed in audit mode/);
  const objects = fromYaml(stdout);
  assert.equal(objects.length, 4);
  const { metadata, spec } = pick(objects, 'Deployment/cache-controller-manager');
  assert.equal(spec.template.metadata.labels[NAME], undefined);
  assert.match(metadata.annotations['syncguard.dev/warnings'], /\[selector-collision\]/);
});
