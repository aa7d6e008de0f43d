import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as assert from 'uvu/assert';
import { parse, stringify } from 'yaml';
import { folderWith, ROOT, run, syncguard } from '../support/cli.ts';
import {
  deployment,
  fromYaml,
  job,
  NAME,
  object,
  operator,
  pick,
  service,
  toYaml,
  workload,
} from '../support/manifests.ts';
import { imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite('a KRM function');
const [FUNCTION] = fromYaml(readFileSync(join(ROOT, 'examples/krm/function.yaml'), 'utf8'));

const build = (folder) =>
  run(findTool('kustomize'), ['build', '--enable-alpha-plugins', '--enable-exec', folder], {
    env: { PATH: imageBin() + delimiter + process.env.PATH },
  });

function buildWith(manifests, spec, files = {}, more = '') {
  const kustomization = `resources: [all.yaml]\ntransformers: [function.yaml]\n${more}`;
  return build(
    folderWith({
      'kustomization.yaml': kustomization,
      'all.yaml': toYaml(manifests),
      'function.yaml': toYaml({ ...FUNCTION, spec }),
      ...files,
    }),
  );
}

const resourceList = (items, functionConfig) => ({
  apiVersion: 'config.kubernetes.io/v1',
  kind: 'ResourceList',
  items: items.flat(),
  functionConfig,
});

test('kustomize builds the example to what the pipe gives', async () => {
  const { status, stdout, stderr } = await build(join(ROOT, 'examples/krm'));
  assert.is(status, 0, stderr);
  assert.equal(
    fromYaml(stdout),
    fromYaml((await syncguard(['--first-install', join(ROOT, 'examples/operators.yaml')])).stdout),
  );
});

test('a refusal fails the build and shows, with the baseline found beside the kustomization', async () => {
  const { status, stdout, stderr } = await buildWith(
    deployment('web', { app: 'shop' }),
    { baseline: 'old.yaml' },
    { 'old.yaml': toYaml(deployment('web', { app: 'web' })) },
  );
  assert.equal([status, stdout], [1, '']);
  assert.match(stderr, '+   app: shop');
});

test('a reference that kustomize has yet to rename is no change', async () => {
  const rbac = 'rbac.authorization.k8s.io';
  const manifests = (role) => [
    object(`${rbac}/v1`, 'Role', role),
    object(`${rbac}/v1`, 'RoleBinding', 'reader', { roleRef: { apiGroup: rbac, kind: 'Role', name: role } }),
    workload('StatefulSet', 'db', { app: 'db' }, { spec: { serviceName: 'db' } }),
    service('db', { app: 'db' }),
    job('seed', { app: 'seed' }, { podSpec: { volumes: [{ name: 'settings', configMap: { name: 'settings' } }] } }),
  ];
  const more = 'namePrefix: a-\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n';
  const files = { 'old.yaml': (await buildWith(manifests('reader'), { firstInstall: true }, {}, more)).stdout };
  const again = await buildWith(manifests('reader'), { baseline: 'old.yaml' }, files, more);
  assert.is(again.stdout, files['old.yaml'], again.stderr);
  assert.match(again.stderr, /Job\/a-seed .*\[not-compared\]/);
  assert.match(
    (await buildWith(manifests('writer'), { baseline: 'old.yaml' }, files, more)).stderr,
    /- +name: a-reader\n +\+ +name: a-writer/,
  );
});

test('a rewrite needs a baseline', async () => {
  assert.match((await buildWith(operator('cache'), {})).stderr, 'firstInstall: true');
});

test("kustomize's own annotations survive, and never reach a template", async () => {
  const web = deployment(
    'web',
    { app: 'web' },
    { annotations: { team: 'pay' }, podSpec: { volumes: [{ name: 'v', configMap: { name: 'settings' } }] } },
  );
  const more =
    'namePrefix: a-\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\nbuildMetadata: [originAnnotations]\n';
  const { stdout, stderr } = await buildWith(web, { firstInstall: true, propagate: ['*'] }, {}, more);
  assert.ok(stdout, stderr);
  const { template } = pick(fromYaml(stdout), 'Deployment/a-web').spec;
  assert.equal(template.metadata.annotations, { team: 'pay' });
  assert.match(template.spec.volumes[0].configMap.name, /^a-settings-\w{10}$/);
});

test('findings come back as results, in YAML and in JSON', async () => {
  const annotations = {
    'internal.config.kubernetes.io/path': 'manager.yaml',
    'internal.config.kubernetes.io/index': '2',
  };
  const list = resourceList(
    [operator('cache', { annotations })],
    object('v1', 'ConfigMap', 'config', { data: { firstInstall: 'true', propagate: '[team]' } }),
  );
  for (const [print, read] of [
    [stringify, parse],
    [JSON.stringify, JSON.parse],
  ]) {
    const { items, results } = read((await syncguard([], { input: print(list) })).stdout);
    assert.equal(items[0].metadata.annotations, annotations);
    assert.is(items[1].spec.selector[NAME], 'cache');
    const { message, ...first } = results[0];
    assert.match(message, 'scaffold labels');
    assert.equal(first, {
      severity: 'info',
      resourceRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'cache-controller-manager' },
      field: { path: 'spec.selector' },
      file: { path: 'manager.yaml', index: 2 },
      tags: { rule: 'selector-collision' },
    });
  }
});

test('local config is passed through and counts for nothing', async () => {
  const local = deployment('draft', { app: 'web' }, { annotations: { 'config.kubernetes.io/local-config': 'true' } });
  const input = stringify(resourceList([local, deployment('web', { app: 'web' })], { spec: { firstInstall: true } }), {
    aliasDuplicateObjects: false,
  });
  assert.is((await syncguard([], { input })).stdout, input);
});

test('an unknown key in the config is an error', async () => {
  const { status, stdout, stderr } = await syncguard([], {
    input: stringify(resourceList([operator('cache')], { spec: { firstInstal: true } })),
  });
  assert.equal([status, stdout], [2, '']);
  assert.match(stderr, /^syncguard: stdin:\d+: .*firstInstal/);
});
