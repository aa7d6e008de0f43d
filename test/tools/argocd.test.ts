import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { parametersSchema } from '../../src/hosts/argocd/parameters.ts';
import { folderWith, syncguard, writeFiles } from '../support/cli.ts';
import { deployment, fromYaml, NAME, object, operator, pick, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { application, generate, lockOf, PLUGIN } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite("Argo CD's sidecar");
const operators = [operator('backup'), operator('cache')];
const web = (selector = { app: 'web' }, options) => deployment('web', selector, options);
const moved = (options) => web({ app: 'web', tier: 'front' }, options);
const LOCK = 'apps/shop/syncguard.lock';

function assertFails({ status, stdout, stderr }, wanted, text) {
  assert.equal([status, stdout], [wanted, ''], stderr);
  assert.match(stderr, text);
}

test('announces exactly the parameters that it reads, with no version and no discovery', () => {
  assert.equal(
    PLUGIN.spec.parameters.static.map(({ name }) => name),
    Object.keys(parametersSchema.shape),
  );
  assert.equal(Object.keys(PLUGIN.spec), ['generate', 'provideGitCreds', 'parameters']);
});

test('passes clean manifests through with no baseline', async () => {
  const { status, stdout } = await generate(application(web()));
  assert.is(status, 0);
  assert.equal(fromYaml(stdout), JSON.parse(JSON.stringify([web()])));
});

test('refuses to rewrite with no baseline, and says how to make one', async () => {
  assertFails(await generate(application(operators)), 1, 'syncguard lock --live');
});

test('rewrites with a lock, or with the firstInstall parameter', async () => {
  const locked = await generate(application(operators, { [LOCK]: await lockOf(operators, '--first-install') }));
  assert.equal(pick(fromYaml(locked.stdout), 'Service/cache-webhook-service').spec.selector, {
    ...SCAFFOLD,
    [NAME]: 'cache',
  });
  const first = await generate(application(operators), { parameters: { firstInstall: 'true', lock: '' } });
  assert.is(first.stdout, locked.stdout);
});

test('a lock outranks a firstInstall parameter that was left on, and warnings become annotations', async () => {
  const { stdout } = await generate(application(operators, { [LOCK]: await lockOf(operators, '--deployed') }), {
    parameters: { firstInstall: 'true' },
  });
  const { metadata, spec } = pick(fromYaml(stdout), 'Service/cache-webhook-service');
  assert.equal(spec.selector, SCAFFOLD);
  assert.match(metadata.annotations['syncguard.dev/warnings'], /^\[unfinished-fix\] .*Step 1 of 2/);
});

test('compares in the destination namespace', async () => {
  const files = application(moved(), { [LOCK]: await lockOf(web(undefined, { namespace: 'shop' })) });
  assertFails(await generate(files), 1, 'tier');
  assert.is((await generate(files, { namespace: 'other' })).status, 0);
});

test('a refusal is one short line, however many faults there are', async () => {
  const many = (labels) =>
    Array.from({ length: 60 }, (_, index) => deployment(`web-${index}`, { app: `web-${index}`, ...labels }));
  const result = await generate(application(many({ tier: 'front' }), { [LOCK]: await lockOf(many()) }));
  assertFails(
    result,
    1,
    /^syncguard refused this sync\. Deployment\/web-0: .*keepSelectors parameter.*57 more errors.*\n$/,
  );
  assert.ok(result.stderr.length < 1500);
});

test('parameters pick another lock, keep selectors and propagate', async () => {
  const files = application(moved({ labels: { 'example.com/Team': 'pay' } }), {
    'locks/east.lock': await lockOf(web()),
  });
  const lock = '../../locks/east.lock';
  assertFails(await generate(files, { parameters: { lock } }), 1, 'immutable-selector');
  const [{ spec }] = fromYaml(
    (await generate(files, { parameters: { lock, keepSelectors: 'true', propagate: ['example.com/*'] } })).stdout,
  );
  assert.equal(spec.selector.matchLabels, { app: 'web' });
  assert.is(spec.template.metadata.labels['example.com/Team'], 'pay');
});

test('a committer cannot name a file outside the repository', async () => {
  const lock = await lockOf(web());
  const prepare = (repository) => {
    writeFiles(repository, { '../outside.lock': lock });
    symlinkSync(join(repository, '../outside.lock'), join(repository, 'apps/shop/link.lock'));
  };
  for (const name of ['../../../outside.lock', 'link.lock', '/outside.lock']) {
    assertFails(
      await generate(application(web()), { parameters: { lock: name }, prepare }),
      2,
      'must be a file in the repository',
    );
  }
  const linkConfig = (repository) => (
    prepare(repository),
    symlinkSync('link.lock', join(repository, 'apps/shop/syncguard.yaml'))
  );
  assertFails(await generate(application(web()), { prepare: linkConfig }), 2, 'must be a file in the repository');
  assertFails(await generate(application(web()), { parameters: { lock: 'typo.lock' } }), 2, 'names no file');
});

test("a committer cannot set what is the operator's", async () => {
  for (const name of ['kubeconfig', 'kustomizeFlags', 'config'])
    assertFails(await generate(application(web()), { parameters: { [name]: 'x' } }), 2, name);
  assertFails(
    await generate(application(web(), { 'apps/shop/syncguard.yaml': 'argocd: {kustomizeFlags: [--enable-exec]}\n' })),
    2,
    'argocd',
  );
});

test("no config, parameter or annotation loosens the operator's config", async () => {
  const lock = { [LOCK]: await lockOf(web()) };
  const strict = { rules: { 'immutable-selector': 'error' }, keepSelectors: false };
  const attempts = [
    [application(moved(), { ...lock, 'apps/shop/syncguard.yaml': 'rules: {immutable-selector: off}\n' })],
    [application(moved({ annotations: { 'syncguard.dev/ignore': 'immutable-selector' } }), lock)],
    [application(moved(), lock), { keepSelectors: 'true' }],
  ];
  for (const [files, parameters] of attempts) {
    assert.is((await generate(files, { parameters })).status, 0);
    assertFails(await generate(files, { parameters, operator: strict }), 1, 'immutable-selector');
  }
});

test('a repository may tighten it', async () => {
  const files = application(web({ 'helm.sh/chart': 'web-1.0.0' }), {
    'apps/shop/syncguard.yaml': 'rules: {release-label-in-selector: error}\n',
  });
  assertFails(
    await generate(files, { operator: { rules: { 'release-label-in-selector': 'warning' } } }),
    1,
    'release-label-in-selector',
  );
});

test('a failed, empty or endless build is never an empty application', async () => {
  const kustomization = (text) => ({ 'apps/shop/kustomization.yaml': text });
  assertFails(await generate(kustomization('resources: [missing.yaml]\n')), 2, 'missing.yaml');
  assertFails(await generate(kustomization('resources: []\n')), 2, 'no objects');
  const stalled = createServer(() => {});
  await once(stalled.listen(0, '127.0.0.1').unref(), 'listening');
  assertFails(
    await generate(kustomization(`resources: ['http://127.0.0.1:${stalled.address().port}/stuck.yaml']\n`), {
      operator: { argocd: { timeoutSeconds: 0.5 } },
    }),
    2,
    'did not finish within 0.5 s',
  );
});

test("a failed build does not show a Secret's value", async () => {
  const result = await generate(
    application({ ...object('v1', 'Secret', undefined), stringData: { password: 'hunter2' } }),
  );
  assertFails(result, 2, 'kustomize build failed');
  assert.not.match(result.stderr, 'hunter2');
});

test('the operator can give kustomize flags', async () => {
  const files = {
    ...application(web()),
    'apps/shop/kustomization.yaml': 'resources: [../../shared.yaml]\n',
    'shared.yaml': JSON.stringify(web()),
  };
  assert.is((await generate(files)).status, 2);
  assert.is(
    (await generate(files, { operator: { argocd: { kustomizeFlags: ['--load-restrictor=LoadRestrictionsNone'] } } }))
      .status,
    0,
  );
});

test('a stale lock is a warning, and a refusal where the operator says so', async () => {
  const files = application([web(), deployment('api', { app: 'api' })], { [LOCK]: await lockOf(web()) });
  const { stdout } = await generate(files);
  assert.match(pick(fromYaml(stdout), 'Deployment/api').metadata.annotations['syncguard.dev/warnings'], '[stale-lock]');
  const operator = { rules: { 'stale-lock': 'error' } };
  assertFails(
    await generate({ ...files, 'apps/shop/syncguard.yaml': 'rules: {stale-lock: "off"}' }, { operator }),
    1,
    '[stale-lock]',
  );
  assert.is((await generate(application(web(), { [LOCK]: await lockOf(web()) }), { operator })).status, 0);
});

test('a missing lock is a refusal where the operator says so, though nothing needs a rewrite', async () => {
  assertFails(
    await generate(application(moved()), { operator: { rules: { 'no-baseline': 'error' } } }),
    1,
    '[no-baseline]',
  );
});

test('nor does the firstInstall parameter stand in for it there', async () => {
  const options = { operator: { rules: { 'no-baseline': 'error' } }, parameters: { firstInstall: 'true' } };
  assertFails(await generate(application(moved()), options), 1, '[no-baseline]');
});

test("a lock that is made with the operator's config is current in the sidecar", async () => {
  const operator = { propagate: ['team'], rules: { 'stale-lock': 'error' }, argocd: { timeoutSeconds: 30 } };
  const manifests = deployment('web', { app: 'web' }, { labels: { team: 'a', zone: 'b' } });
  const own = { 'syncguard.yaml': 'propagate: [zone]\n' };
  const cwd = folderWith({ ...own, 'operator.json': JSON.stringify(operator) });
  await syncguard(['lock', '--first-install', '--config', 'operator.json'], { cwd, input: toYaml(manifests) });
  const lock = readFileSync(join(cwd, 'syncguard.lock'), 'utf8');
  const files = application(manifests, {
    'apps/shop/syncguard.yaml': own['syncguard.yaml'],
    'apps/shop/syncguard.lock': lock,
  });
  const { status, stderr } = await generate(files, { operator });
  assert.is(status, 0, stderr);
});
