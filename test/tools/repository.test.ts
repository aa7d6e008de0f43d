// What holds for any repository: coverage, the report, and that a pull request is not trusted.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { folderWith } from '../support/cli.ts';
import { deployment, toYaml } from '../support/manifests.ts';
import {
  application,
  change,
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
import { findHelm, findTool, toolPath } from '../support/tools.ts';

const test = suite('a whole repository');
const web = (app, options?) => deployment('web', { app }, options);
const check = (cwd, ...args) => command(cwd, ['check', '--recursive', '--offline', ...args]);
const withFlux = (files) => ({
  ...fluxCluster('prod', kustomization('web', './web')),
  'web/web.yaml': web('a'),
  ...files,
});

test("with no controller's object, each chart and each top kustomization stands alone", async () => {
  const overlay = (name) => ({ [`overlays/${name}/kustomization.yaml`]: 'resources: [../../base]\n' });
  const files = {
    'base/kustomization.yaml': 'resources: [web.yaml]\n',
    'base/web.yaml': web('db'),
    ...overlay('a'),
    ...overlay('b'),
    ...chart('db'),
    ...chart('library', { more: 'type: library\n' }),
    ...chart('ignored'),
    '.gitignore': 'ignored\n',
  };
  const report = await survey(repository(files));
  assert.deepEqual(
    [report.checked, report.findings.map(({ rule }) => rule)],
    [['- a', '- b', '- db'], ['no-baseline']],
  );
  assert.deepEqual((await survey(change(folderWith(), files), ['overlays'])).checked, ['- a', '- b']);
});

test('a folder with no application is no pass', async () => {
  const { status, stdout, stderr } = await check(repository({ 'web.yaml': web('a') }));
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, /found no Flux or Argo CD object/);
});

test('a build that the change breaks fails it, and one that was broken before does not', async () => {
  const broken = { 'web/kustomization.yaml': 'resources:\n- web.yaml\n- typo.yaml\n' };
  const now = await survey(
    repository(withFlux({ 'web/kustomization.yaml': 'resources:\n- web.yaml\n' }), broken),
    SINCE,
  );
  assert.deepEqual([now.status, now.said('not-rendered')], [1, ['error web']]);
  assert.deepEqual(now.first('not-rendered').source, { file: 'web/kustomization.yaml', line: 3 });
  const cwd = repository(withFlux(broken));
  const before = await survey(cwd, SINCE);
  assert.deepEqual([before.status, before.said('not-rendered')], [0, ['note web']]);
  const mended = await survey(change(cwd, { 'web/kustomization.yaml': null }), SINCE);
  assert.deepEqual([mended.status, mended.said('not-rendered'), mended.coverage.seenInPart], [0, ['warning web'], 1]);
});

test('a template that lacks a label of its selector is an error, since nothing adds it', async () => {
  const lacking = web('a');
  lacking.spec.template.metadata.labels = { other: 'b' };
  assert.deepEqual((await survey(repository(withFlux({ 'web/web.yaml': lacking })))).said('template-mismatch'), [
    'error web Deployment/web',
  ]);
});

test('only what the change can affect is rendered, and only what it brings is shown', async () => {
  const names = ['a', 'b', 'c'];
  const colliding = (image) => [web('x', { image }), deployment('other', { app: 'x' })];
  const cwd = repository(
    {
      ...fluxCluster(
        'prod',
        names.map((name) => kustomization(name, `./${name}`, { targetNamespace: 'one', namePrefix: `${name}-` })),
      ),
      ...Object.fromEntries(names.map((name) => [`${name}/all.yaml`, colliding('web:1')])),
    },
    { 'a/all.yaml': colliding('web:2') },
  );
  const bin = folderWith({ kustomize: `#!/bin/sh\necho >> ${cwd}/.git/runs\nexec ${findTool('kustomize')} "$@"\n` });
  chmodSync(join(bin, 'kustomize'), 0o755);
  const report = await survey(cwd, SINCE, { PATH: bin + delimiter + toolPath() });
  assert.deepEqual(
    [report.findings, report.checked, readFileSync(join(cwd, '.git/runs'), 'utf8').length],
    [[], ['clusters/prod a'], 3],
  );
  assert.equal((await survey(cwd, [...SINCE, '--fail-on', 'selector-collision'])).status, 1);
});

test('a fault of many applications is told once, and every format says what was not seen', async () => {
  const files = (label) => ({
    ...chart('charts/db', {
      label,
      files: {
        'templates/db.yaml': toYaml(deployment('NAME', { app: 'LABEL', of: 'NAME' }))
          .replaceAll('NAME', '{{ .Release.Name }}')
          .replaceAll('LABEL', '{{ .Values.label }}'),
      },
    }),
    ...fluxCluster('prod', [
      ['a', 'b', 'c'].map((name) => helmRelease(name)),
      helmRelease('far', { chartRef: { kind: 'OCIRepository', name: 'gone' } }),
    ]),
  });
  const cwd = repository(files('old'), files('new'));
  const { stdout } = await check(cwd, ...SINCE);
  assert.match(
    stdout,
    /^== data\/HelmRelease\/a on clusters\/prod \(chart db 1.0.0\)\nerror charts\/db\/values.yaml:1 Deployment\/a in data/,
  );
  assert.match(stdout, /The same in 2 more:\n {4}Deployment\/b in data, of data\/HelmRelease\/b\n/);
  assert.match(stdout, /3 errors; 4 of 5 applications seen, 1 not seen; 3 workloads seen\n$/);
  for (const [format, errors] of Object.entries({ text: 1, markdown: 1, github: 1, json: 3, sarif: 3 })) {
    const text = (await check(cwd, ...SINCE, '--format', format)).stdout;
    assert.equal(text.match(/spec.selector is immutable/g).length, errors, format);
    assert.match(text, /OCIRepository\/gone, is not in the repository/, format);
    assert.match(text, /1 not seen|"notSeen": 1/, format);
  }
});

test('a baseline is for one cluster, and an application must be named apart', async () => {
  const cwd = repository(withFlux({ ...fluxCluster('staging', kustomization('web', './web')), 'dump.txt': web('b') }));
  assert.match((await check(cwd, '--baseline', 'dump.txt')).stderr, /Pick one with --cluster/);
  assert.equal((await check(cwd, '--baseline', 'dump.txt', '--cluster', 'clusters/prod')).status, 1);
  assert.match((await check(cwd, '--app', 'web')).stderr, /on clusters\/prod and .* on clusters\/staging/);
  assert.deepEqual((await survey(cwd, ['--app', 'kustomization/web', '--cluster', 'clusters/staging'])).checked, [
    'clusters/staging web',
  ]);
});

for (const [what, files, cause] of [
  [
    'kustomizations in a cycle',
    { 'a/kustomization.yaml': 'resources: [../b]\n', 'b/kustomization.yaml': 'resources: [../a]\n' },
    /in a cycle: a → b → a/,
  ],
  [
    'charts in a cycle',
    chart('db', { more: 'dependencies: [{name: x, version: 1.0.0, repository: "file://."}]\n' }),
    /in a cycle/,
  ],
  ['a missing path', { 'top/ks.yaml': kustomization('top', './gone') }, /not a folder in the source/],
  [
    'an Application that declares a new one for ever',
    {
      ...chart('loop', {
        files: {
          'templates/db.yaml': toYaml(application('NAME', { path: 'loop' })).replace('NAME', '{{ .Release.Name }}x'),
        },
      }),
    },
    /deeper than the limit of 20/,
  ],
  [
    'a template that never ends',
    chart('db', {
      files: {
        'templates/loop.yaml':
          '{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}',
      },
    }),
    /did not finish within 3 s/,
  ],
]) {
  test(`${what} gets a message`, async () => {
    const timeout = what.includes('never ends') ? ['--render-timeout', '3'] : [];
    assert.match((await survey(repository(files), timeout)).first('not-rendered').message, cause);
  });
}

test('nothing outside the checkout is read', async () => {
  const outside = folderWith({
    'web.yaml': toYaml(deployment('outside', { app: 'b' })),
    'kustomization.yaml': 'resources: [web.yaml]\n',
    'values.yaml': 'label: outside\n',
  });
  const file = join(outside, 'web.yaml');
  const far = `${'../'.repeat(20)}${relative('/', outside)}`;
  const plugin = `apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: ${file}\n`;
  for (const files of [
    { 'web/kustomization.yaml': `resources: [${file}]\n` },
    { 'web/kustomization.yaml': `Reſources: [${far}]\n` },
    { 'web/kustomization.yaml': `resources: ["file://${outside}"]\n` },
    { 'web/kustomization.yaml': `configMapGenerator: [{name: a, files: ["key=${file}"]}]\n` },
    { 'web/kustomization.yaml': 'transformers: [plugin.yaml]\n', 'web/plugin.yaml': plugin },
    { 'web/kustomization.yaml': `transformers: [${JSON.stringify(plugin)}]\n` },
    { 'argo/a.yaml': application('web', { path: far }) },
    { 'argo/a.yaml': application('web', { path: 'db', helm: { valueFiles: [`${far}/values.yaml`] } }), ...chart('db') },
    chart('web', { more: `dependencies: [{name: x, version: 1.0.0, repository: "file://${outside}"}]\n` }),
  ]) {
    const { first } = await survey(repository(files));
    assert.match(
      first('not-rendered').message,
      /outside the repository|not a folder in the repository/,
      JSON.stringify(files),
    );
  }
  const built = {
    'web/kustomization.yaml': 'resources: [web.yaml]\ntransformers: [../made]\n',
    'web/web.yaml': deployment('outside', { app: 'a' }),
    'made/plugin.yaml': plugin.replace(file, 'none'),
    'made/kustomization.yaml': `resources: [plugin.yaml]\npatches: [{target: {kind: PatchTransformer}, patch: '- {op: add, path: /path, value: ${file}}'}]\n`,
  };
  assert.match((await survey(repository(built))).first('not-rendered').message, /security/);
});

test('a link is followed inside the checkout, and not out of it', async () => {
  const outside = folderWith({ 'web.yaml': toYaml(deployment('outside', { app: 'b' })) });
  const cwd = repository({
    'argo/a.yaml': application('web', { path: 'web' }),
    'web/.keep': '',
    'real.yaml': web('a'),
  });
  symlinkSync('../real.yaml', join(cwd, 'web/inside.yaml'));
  symlinkSync(join(outside, 'web.yaml'), join(cwd, 'web/absolute.yaml'));
  symlinkSync(relative(join(cwd, 'web'), join(outside, 'web.yaml')), join(cwd, 'web/relative.yaml'));
  assert.equal((await survey(cwd)).coverage.workloads, 1);
});

test("no setting runs a program, and a chart's schema reads no file", async () => {
  const place = folderWith({ 'schema.json': 'false' });
  change(place, { run: `#!/bin/sh\ntouch ${place}/ran\n` });
  chmodSync(join(place, 'run'), 0o755);
  const flag = `--post-renderer=${place}/run`;
  const env = { PATH: join(await findHelm(3), '..') + delimiter + toolPath() };
  for (const files of [
    { ...chart('db'), 'argo/a.yaml': application('web', { path: 'db', helm: { releaseName: flag } }) },
    { ...chart('web/charts/db'), 'web/kustomization.yaml': `helmCharts: [{name: db, releaseName: "${flag}"}]\n` },
  ]) {
    assert.equal((await survey(repository(files), [], env)).coverage.notSeen, 1);
    assert.ok(!existsSync(join(place, 'ran')));
  }
  const withSchema = async (schema) =>
    (await survey(repository(chart('db', { files: { 'values.schema.json': JSON.stringify(schema) } })))).coverage
      .notSeen;
  assert.deepEqual(
    [await withSchema({ $ref: `file://${place}/schema.json` }), await withSchema({ required: ['other'] })],
    [0, 1],
  );
});

test('a change to an application that cannot be rendered is a warning, and no note', async () => {
  const files = (tag) =>
    fluxCluster('prod', helmRelease('far', { chartRef: { kind: 'OCIRepository', name: 'gone' }, values: { tag } }));
  assert.deepEqual((await survey(repository(files(1), files(2)), SINCE)).said('not-rendered'), ['warning far']);
});

test('a workload that no application reads is said, and is a warning where the change touches it', async () => {
  const cwd = repository(withFlux({ 'loose/job.yaml': web('x'), 'web/sub/kustomization.yaml': 'resources: []\n' }));
  const strays = async (...args) =>
    (await survey(cwd, args)).findings.flatMap(({ rule, severity, message }) =>
      rule === 'not-compared' ? `${severity} ${/\S+\.yaml/.exec(message)}` : [],
    );
  assert.deepEqual([await strays(), await strays(...SINCE)], [['note loose/job.yaml'], []]);
  change(cwd, { 'web/web.yaml': web('b') });
  assert.deepEqual([await strays(...SINCE), await strays('web', ...SINCE)], [[], ['warning web/web.yaml']]);
});
