import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { folderWith, ROOT, run, syncguard } from '../support/cli.ts';
import { controlPlane } from '../support/control-plane.ts';
import { crd } from '../support/custom-kinds.ts';
import { fluxCluster, guarded } from '../support/flux-cluster.ts';
import { deployment, fromYaml, NAME, object, operator, pick, toYaml } from '../support/manifests.ts';
import { chart } from '../support/repository.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite('the single executable, alone in a folder and with an empty environment', { seconds: 300 });
const RELEASE = join(ROOT, 'release');
const EXAMPLE = readFileSync(join(ROOT, 'examples/operators.yaml'), 'utf8');
const web = (app) => deployment('web', { app }, { spec: { replicas: 0 } });
const executable = join(folderWith(), 'syncguard');

/** `tools` are all that PATH holds. */
function alone(args, { tools = [], files, ...options } = {}) {
  const path = tools.length > 0 ? [`PATH=${tools.map((tool) => dirname(findTool(tool))).join(':')}`] : [];
  return run('env', ['-i', ...path, executable, ...args], { cwd: folderWith(files), ...options });
}

test.before(async () => {
  const { status, stderr } = await run(process.execPath, ['scripts/package.js'], { cwd: ROOT });
  assert.equal(status, 0, stderr);
  copyFileSync(join(RELEASE, 'syncguard'), executable);
});

test('comes with its checksum, and with the licences of Node and the libraries', () => {
  const read = (name) => readFileSync(join(RELEASE, name), 'utf8');
  const checksum = createHash('sha256').update(readFileSync(executable)).digest('hex');
  assert.equal(read('syncguard.sha256'), `${checksum}  syncguard\n`);
  assert.match(read('LICENSE'), /Apache License/);
  assert.match(read('THIRD-PARTY-LICENSES.txt'), /^== Node\.js v[^]*^== commander[^]*^== zod/m);
});

test('gives what the build gives, and keeps nothing of the runs that warmed it up', async () => {
  const files = { 'syncguard.yaml': 'propagate: [team]\n', 'old.yaml': toYaml(web('old')) };
  const labelled = toYaml(deployment('web', { app: 'web' }, { labels: { team: 'red' } }));
  for (const [args, input, status, shows] of [
    [['--first-install'], EXAMPLE, 0, /app.kubernetes.io\/name: cache/],
    [['--first-install'], labelled, 0, /team: red[^]*team: red/],
    [['--baseline', 'old.yaml'], labelled, 1, /immutable-selector/],
    [['check', '--format=json'], EXAMPLE, 0, /"baseline": null/],
    [['lock', '--first-install'], EXAMPLE, 0, /wrote syncguard.lock/],
    [[], 'broken: [', 2, /stdin:/],
    [['--help'], '', 0, /^Usage: syncguard/],
  ]) {
    const [own, built] = await Promise.all([alone(args, { input, files }), syncguard(args, { input, files })]);
    assert.deepEqual(own, { ...built, status });
    assert.match(own.stdout + own.stderr, shows);
  }
});

test('does not heed NODE_OPTIONS, which is meant for other programs', async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=8192 --require=/no/agent.js' };
  const { status, stderr } = await run(executable, ['--first-install'], { input: EXAMPLE, env });
  assert.equal(status, 0, stderr);
});

test('opens no debugger on a signal', async () => {
  const child = spawn(executable, ['--first-install'], { env: {}, cwd: folderWith() });
  const stderr = text(child.stderr);
  // More than a pipe holds, so that it is reading by the time this is written.
  await new Promise((resolve) => child.stdin.write(`# ${'a'.repeat(1 << 20)}\n`, resolve));
  child.kill('SIGUSR1');
  child.stdin.end(EXAMPLE);
  child.stdout.resume();
  assert.match(await stderr, /^fixed [^]*syncguard passed[^\n]*\n$/);
});

test("runs a CRD's rules", async () => {
  const definition = crd('Disk', 'disks', 'example.com', 'Namespaced');
  const name = {
    type: 'string',
    'x-kubernetes-validations': [{ rule: "self.matches('^b') == oldSelf.matches('^b')" }],
  };
  definition.spec.versions[0].schema.openAPIV3Schema = { properties: { spec: { properties: { name } } } };
  const disk = (name) => toYaml([definition, object('example.com/v1', 'Disk', 'a', { spec: { name } })]);
  const { status, stderr } = await alone(['--baseline=old.yaml'], {
    input: disk('b'),
    files: { 'old.yaml': disk('a') },
  });
  assert.deepEqual([status, stderr.includes('[immutable-field]')], [1, true], stderr);
});

test('builds with kustomize, and stands in for Helm in that build', async () => {
  const files = {
    ...chart('app/charts/db'),
    'app/kustomization.yaml': 'resources: [all.yaml]\nhelmCharts: [{name: db, releaseName: shop}]\n',
    'app/all.yaml': EXAMPLE,
  };
  const args = ['check', '--recursive', '--offline', '--format=json', '--build-flag=--enable-helm'];
  const { status, stdout, stderr } = await alone(args, { files, tools: ['kustomize', 'helm', 'git'] });
  assert.equal(status, 0, stdout + stderr);
  const { coverage, findings } = JSON.parse(stdout);
  assert.deepEqual([coverage.seen, coverage.notSeen, coverage.workloads], [1, 0, 3]);
  assert.ok(findings.some(({ rule }) => rule === 'selector-collision'));
});

test('reads a cluster', async () => {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, web('web'));
  const live = (app) =>
    alone(['--live', `--kubeconfig=${cluster.kubeconfig}`, '-n', namespace], { input: toYaml(web(app)) });
  const [same, changed] = await Promise.all([live('web'), live('other')]);
  assert.deepEqual([same.status, changed.status], [0, 1], same.stderr + changed.stderr);
  assert.match(changed.stderr, /immutable-selector/);
  assert.match(same.stderr, /^syncguard passed[^\n]*\n$/);
});

test("is Flux's controller, and that one's launcher", async () => {
  const flux = await fluxCluster();
  try {
    await (await flux.start([], { command: [executable] })).ready();
    const namespace = await flux.cluster.newNamespace();
    const revision = await flux.push(namespace, { 'app/all.yaml': toYaml([operator('backup'), operator('cache')]) });
    await flux.cluster.apply(namespace, guarded('app', namespace));
    await flux.verdict(namespace, 'app', 'Succeeded', revision);
    assert.equal(pick(await flux.sync(namespace, 'app'), 'Service/cache-webhook-service').spec.selector[NAME], 'cache');
  } finally {
    await flux.remove();
  }
});

test('is a plugin of kubectl, with completion', async () => {
  const kubectl = (...args) => run(findTool('kubectl'), args, { input: EXAMPLE, env: { PATH: RELEASE } });
  assert.equal(fromYaml((await kubectl('syncguard', '--first-install')).stdout).length, 6);
  assert.match((await kubectl('syncguard', 'scan', '--help')).stdout, /^Usage: kubectl syncguard scan/);
  assert.match((await kubectl('__complete', 'syncguard', 'scan', '--format', 'j')).stdout, /^json\n:4\n/);
});
