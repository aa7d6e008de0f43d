import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deployment, fromYaml, NAME, object, operator, pick, service, toYaml } from '../support/manifests.ts';
import {
  change,
  chart,
  command,
  explained,
  fluxSource,
  helmRelease,
  kustomization,
  repository,
  SINCE,
  survey,
  URL,
} from '../support/repository.ts';
import { suite } from '../support/suite.ts';

const test = suite('syncguard flux, with HelmReleases');
const COLLIDING = {
  'charts/db/templates/db.yaml': [
    deployment('api', { app: 'x' }),
    deployment('worker', { app: 'x' }),
    service('api', { app: 'x' }),
  ],
};
const consenting = (release) => ({
  ...release,
  metadata: { ...release.metadata, annotations: { 'syncguard.dev/post-render': 'true' } },
});
const withRelease = (release, more = {}) =>
  repository({
    'clusters/prod/app.yaml': kustomization('app', './app'),
    'app/db.yaml': release,
    ...chart('charts/db'),
    ...more,
  });
const flux = (cwd, ...args) => command(cwd, ['flux', 'clusters/prod/app.yaml', '--source', '.', '--offline', ...args]);
const renderersIn = (text) => pick(fromYaml(text), 'HelmRelease/db').spec.postRenderers ?? [];

test('a subchart that Helm picks at random is said, by the check of the repository too', async () => {
  const cwd = withRelease(helmRelease('db'), {
    'charts/db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.x}]\n',
    'charts/db/charts/new/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.2.0\n',
    'charts/db/charts/old/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
  });
  const said = /copies of sub: charts\/new, charts\/old/;
  const { status, stderr } = await flux(cwd, '--first-install');
  assert.equal(status, 0, stderr);
  assert.match(stderr, said);
  const report = await survey(cwd);
  assert.deepEqual(report.said('not-compared'), ['warning db']);
  assert.match(report.text, said);
});

/** A merge patch may name its own. */
const targetOf = ({ target, patch }) =>
  target ?? fromYaml(patch).map(({ kind, metadata }) => ({ kind, ...metadata }))[0];

test("a new release's edits become its last post-renderer, which gives them under Helm and is kept", async () => {
  const own = { kustomize: { images: [{ name: 'example.com/api', newTag: '2' }] } };
  const cwd = withRelease(helmRelease('db', { postRenderers: [own] }), COLLIDING);
  const { status, stdout, stderr } = await flux(cwd, '--first-install');
  assert.equal(status, 0, stderr);
  assert.deepEqual([renderersIn(stdout).length, renderersIn(stdout)[0]], [2, own]);
  assert.match(stderr, /a later run would drop/);
  const again = await flux(change(cwd, { 'earlier.txt': stdout }), '--baseline', 'earlier.txt');
  assert.equal(again.stdout, stdout, again.stderr);
  const applied = await explained(change(cwd, { 'app/db.yaml': stdout }), 'db', '--only', 'Service/api');
  assert.ok(applied.includes(`${NAME}=api`) && !applied.includes('worker'), applied);
});

test('no Service is narrowed to a label that only a patch of a hook could give', async () => {
  const hook = deployment('api', { app: 'x' }, { annotations: { 'helm.sh/hook': 'pre-install' } });
  const cwd = withRelease(helmRelease('db'), {
    'clusters/prod/source.yaml': fluxSource('GitRepository', 'flux-system', { url: URL }),
    'charts/db/templates/db.yaml': [hook, deployment('worker', { app: 'x' }), service('api', { app: 'x' })],
  });
  const { status, stdout, stderr } = await flux(cwd, '--first-install');
  assert.equal(status, 0, stderr);
  assert.deepEqual(
    [...new Set(renderersIn(stdout)[0].kustomize.patches.map((each) => targetOf(each).name))],
    ['worker'],
  );
  assert.match(stderr, /Deployment\/api is a Helm hook/);

  change(cwd, { 'app/db.yaml': helmRelease('db', { targetNamespace: 'other' }) });
  const [{ patch }] = (await survey(cwd, SINCE)).findings.filter((each) => each.patch);
  assert.deepEqual([/name: worker/.test(patch), /name: api/.test(patch)], [true, false]);
});

test('a hook that the server would reject fails the check, though no patch can mend it', async () => {
  const hook = deployment('api', { app: 'x' }, { annotations: { 'helm.sh/hook': 'pre-install' } });
  hook.spec.template.metadata.labels = {};
  const cwd = withRelease(helmRelease('db'), { 'charts/db/templates/db.yaml': hook });
  assert.deepEqual((await survey(cwd)).said('template-mismatch'), ['error db Deployment/api']);
});

const HOOK = { annotations: { 'helm.sh/hook': 'pre-install' } };
const WITH_HOOK = {
  'charts/db/templates/db.yaml': [
    deployment('api', { app: 'x' }, HOOK),
    deployment('worker', { app: 'x' }),
    service('api', { app: 'x' }),
  ],
};
const naming = (name) => {
  const patch = toYaml({ ...deployment(name, {}), spec: { template: { metadata: { labels: { [NAME]: name } } } } });
  return { postRenderers: [{ kustomize: { patches: [{ patch }] } }] };
};

test("no Service is narrowed to a label that a hook has from the release's own post-renderer", async () => {
  const { status, stdout, stderr } = await flux(
    withRelease(helmRelease('db', naming('api')), WITH_HOOK),
    '--first-install',
  );
  assert.equal(status, 0, stderr);
  assert.deepEqual(
    [...new Set(renderersIn(stdout)[1].kustomize.patches.map((each) => targetOf(each).name))],
    ['worker'],
  );
  assert.match(stderr, /Service\/api.*\n.*\n.*left as it is: Deployment\/api is a Helm hook/);
});

test("a release's lock reports no edit of a hook", async () => {
  const cwd = withRelease(helmRelease('db'), {
    ...WITH_HOOK,
    'clusters/prod/source.yaml': fluxSource('GitRepository', 'flux-system', { url: URL }),
  });
  const { stderr } = await command(cwd, ['lock', '--app', 'HelmRelease/db', '--first-install', '--offline']);
  assert.match(stderr, /1 of 3 objects changed/);
});

test('a hook with the name of another object neither hides that from the gate nor stops a post-renderer', async () => {
  const hooks = {
    'charts/db/templates/hooks.yaml': [undefined, 'data'].map((namespace) =>
      deployment('db', { app: 'hook' }, { ...HOOK, namespace }),
    ),
  };
  for (const spec of [{}, naming('db')]) {
    const cwd = withRelease(helmRelease('db', { ...spec, values: { label: 'new' } }), {
      ...hooks,
      'earlier.txt': helmRelease('db', spec),
    });
    const { status, stderr } = await flux(cwd, '--baseline', 'earlier.txt');
    assert.deepEqual([status, stderr.match(/\[[\w-]+\]$/gm)], [1, ['[immutable-selector]']], stderr);
  }
});

test('hooks that the release never runs are no rivals', async () => {
  const off = { disableHooks: true };
  const isEdited = async (spec) =>
    renderersIn((await flux(withRelease(helmRelease('db', spec), WITH_HOOK), '--first-install')).stdout).length > 0;
  assert.deepEqual([await isEdited({ install: off, upgrade: off }), await isEdited({ install: off })], [false, true]);
});

test('an overlay and an artifact carry it too', async () => {
  const cwd = withRelease(helmRelease('db'), COLLIDING);
  for (const [flag, file] of [
    ['--overlay', 'patches.yaml'],
    ['--output', 'manifests.yaml'],
  ]) {
    const { status, stderr } = await flux(cwd, '--first-install', flag, flag.slice(2));
    assert.equal(status, 0, stderr);
    assert.match(readFileSync(join(cwd, flag.slice(2), file), 'utf8'), /postRenderers/);
  }
});

test('a deployed release is edited only with consent, and then in two steps', async () => {
  const cwd = withRelease(helmRelease('db'), { ...COLLIDING, 'earlier.txt': helmRelease('db') });
  const spared = await flux(cwd, '--baseline', 'earlier.txt');
  assert.deepEqual([spared.status, renderersIn(spared.stdout)], [0, []]);
  assert.match(spared.stderr, /Annotate HelmRelease\/db with syncguard.dev\/post-render/);
  change(cwd, { 'app/db.yaml': consenting(helmRelease('db')) });
  for (const kinds of [['Deployment'], ['Deployment', 'Service']]) {
    const { stdout } = await flux(cwd, '--baseline', 'earlier.txt');
    assert.deepEqual(
      [...new Set(renderersIn(stdout)[0].kustomize.patches.map((each) => targetOf(each).kind))].sort(),
      kinds,
    );
    change(cwd, { 'earlier.txt': stdout });
  }
});

test('values that change a selector are refused, against earlier output, a dump and a lock', async () => {
  const cwd = withRelease(helmRelease('db'), {
    'earlier.txt': helmRelease('db'),
    'dump.txt': deployment('db', { app: 'db' }, { namespace: 'data' }),
  });
  change(cwd, { 'built.txt': (await flux(cwd, '--build-only')).stdout });
  await command(cwd, ['lock', '--first-install', 'built.txt']);
  const unlocked = await flux(cwd, '--baseline', 'syncguard.lock');
  const [, advice] = /Run:\n +syncguard (.*)/.exec(unlocked.stderr);
  assert.equal(unlocked.status, 0);
  assert.equal((await command(cwd, advice.replace('--live', '--deployed').split(' '))).status, 0);
  assert.doesNotMatch((await flux(cwd, '--baseline', 'syncguard.lock')).stderr, /warning/);
  change(cwd, { 'app/db.yaml': helmRelease('db', { values: { label: 'new' } }) });
  for (const baseline of ['earlier.txt', 'dump.txt', 'syncguard.lock']) {
    const { status, stdout, stderr } = await flux(cwd, '--baseline', baseline);
    assert.deepEqual([status, stdout], [1, ''], baseline);
    assert.match(stderr, /In HelmRelease\/db: spec.selector is immutable/);
  }
});

test('one that cannot be rendered or compared is a warning, and a refusal if it may have edits', async () => {
  const far = helmRelease('db', { chartRef: { kind: 'OCIRepository', name: 'gone' } });
  for (const [release, ...args] of [[far, '--first-install'], [helmRelease('db')]]) {
    const statuses = await Promise.all(
      [release, consenting(release)].map(async (each) => (await flux(withRelease(each, COLLIDING), ...args)).status),
    );
    assert.deepEqual(statuses, [0, 1]);
  }
  assert.equal(renderersIn((await flux(withRelease(helmRelease('db'), COLLIDING))).stdout).length, 0);
});

test("a Service of a chart whose owner is not known does not stop the Kustomization's sync", async () => {
  const unowned = { 'charts/db/templates/db.yaml': [operator('a')[0], operator('b')[0], operator('c')[1]] };
  const { status, stderr } = await flux(withRelease(helmRelease('db'), unowned), '--first-install');
  assert.deepEqual([status, /warning .*unknown-owner/.test(stderr)], [0, true]);
});

test("a Kustomization of another repository is not built from this one, and Flux's own CRDs stop no build", async () => {
  const elsewhere = [
    fluxSource('GitRepository', 'other', { url: 'https://git.example.com/team/other' }),
    kustomization('app', './app', { sourceRef: { kind: 'GitRepository', name: 'other' } }),
  ];
  const { status, stderr } = await flux(
    withRelease(helmRelease('db'), { 'clusters/prod/app.yaml': elsewhere }),
    '--first-install',
  );
  assert.deepEqual([status, /is another repository/.test(stderr)], [2, true]);

  const definition = object(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'kustomizations.kustomize.toolkit.fluxcd.io',
    { spec: { description: '${var}' } },
  );
  const substituting = (path) => ({
    'clusters/prod/app.yaml': kustomization('app', path, { postBuild: { substitute: { A: 'b' } } }),
  });
  assert.equal((await flux(withRelease(toYaml(definition), substituting('./app')), '--first-install')).status, 0);
  assert.match(
    (await flux(withRelease(definition, substituting('./${ENV}')), '--first-install')).stderr,
    /has yet to fill that in/,
  );
});
