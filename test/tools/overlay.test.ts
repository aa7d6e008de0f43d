import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, syncguard, writeFiles } from '../support/cli.ts';
import { deployment, fromYaml, NAME, object, operator, pick, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild, toolPath } from '../support/tools.ts';

const test = suite('syncguard overlay');
const overlay = (cwd, ...args) =>
  syncguard(['overlay', 'app', '--first-install', ...args], { cwd, env: { PATH: toolPath() } });
const app = (...manifests) => ({
  'app/kustomization.yaml': 'resources: [all.yaml]\n',
  'app/all.yaml': toYaml(manifests),
});

const spread = { topologySpreadConstraints: [{ topologyKey: 'zone', labelSelector: { matchLabels: SCAFFOLD } }] };
const repeated = deployment('web', SCAFFOLD, { podSpec: { priorityClassName: null } });
repeated.spec.template.spec.containers[0].env = ['1', '2'].map((value) => ({ name: 'TWICE', value }));

for (const [title, files] of Object.entries({
  'selectors inside lists': app(operator('a', { podSpec: spread }), operator('b')),
  'names that are regular expressions': app(operator('a.b'), deployment('axb-controller-manager', { app: 'x' })),
  'one name in two namespaces': app(
    operator('a'),
    deployment('a-controller-manager', { app: 'x' }, { namespace: 'x' }),
  ),
  'one kind in two groups': app(operator('a'), object('example.com/v1', 'Service', 'a-webhook-service')),
  'nulls and repeated list items, which a merge would drop': app(repeated),
  'a base beside a prefixed copy of it': {
    'base/kustomization.yaml': 'resources: [all.yaml]\n',
    'base/all.yaml': toYaml(operator('a')),
    'copy/kustomization.yaml': 'namePrefix: canary-\nresources: [../base]\n',
    'app/kustomization.yaml': 'resources: [../copy, ../base]\n',
  },
})) {
  test(`kustomize gives what the pipe gives: ${title}`, async () => {
    const cwd = folderWith(files);
    const { status, stderr } = await overlay(cwd, '--output', 'out');
    assert.is(status, 0, stderr);
    const input = await kustomizeBuild(join(cwd, 'app'));
    const { stdout } = await syncguard(['--first-install'], { input });
    assert.is.not(stdout, input);
    assert.equal(fromYaml(await kustomizeBuild(join(cwd, 'out'))), fromYaml(stdout));
  });
}

test('a label that the base gains later comes through an overlay that nobody regenerates', async () => {
  const cwd = folderWith(app(operator('a')));
  await overlay(cwd, '--output', 'out');
  writeFiles(cwd, app(operator('a', { labels: { team: 'web' } })));
  const { metadata } = pick(fromYaml(await kustomizeBuild(join(cwd, 'out'))), 'Deployment/a-controller-manager');
  assert.equal(metadata.labels, { team: 'web', [NAME]: 'a' });
});

test('--check fails for a missing or stale overlay, and writes nothing', async () => {
  const cwd = folderWith(app(operator('a')));
  const check = async () => (await overlay(cwd, '--output', 'out', '--check')).status;
  assert.equal([await check(), existsSync(join(cwd, 'out'))], [1, false]);
  await overlay(cwd, '--output', 'out');
  assert.is(await check(), 0);
  writeFiles(cwd, app(operator('a'), operator('b')));
  assert.is(await check(), 1);
});

test("does not write into the wrapped folder, or over anyone else's", async () => {
  const cwd = folderWith({ ...app(operator('a')), 'mine/kustomization.yaml': 'mine' });
  for (const [output, message] of [
    ['app/out', 'is inside app'],
    ['mine', 'which syncguard did not write'],
    ['.', 'which syncguard did not write'],
    ['mine/kustomization.yaml', 'not a directory'],
  ]) {
    const { status, stderr } = await overlay(cwd, '--output', output);
    assert.is(status, 2);
    assert.match(stderr, message);
  }
  assert.is(readFileSync(join(cwd, 'mine/kustomization.yaml'), 'utf8'), 'mine');
});
