import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith, ROOT } from '../support/cli.ts';
import { deployment, fromYaml, object, operator, service, toYaml } from '../support/manifests.ts';
import {
  change,
  chart,
  command,
  explained,
  fluxCluster,
  fluxSource,
  git,
  helmRelease,
  HERE,
  kustomization,
  repository,
  SINCE,
  survey,
  URL,
} from '../support/repository.ts';
import { suite } from '../support/suite.ts';
import { kustomizeBuild } from '../support/tools.ts';

const test = suite('a Flux repository');
const web = (app, options?) => deployment('web', { app }, options);
const data = (kind, name, values, namespace = 'flux-system') =>
  object('v1', kind, name, { [kind === 'Secret' ? 'stringData' : 'data']: values }, { namespace });
const from = (kind, name) => ({ postBuild: { substituteFrom: [{ kind, name }] } });

test('each root is a cluster, and a change to one overlay concerns that cluster alone', async () => {
  const overlay = (name, more = '') => ({
    ...fluxCluster(name, kustomization('apps', `./apps/${name}`)),
    [`apps/${name}/kustomization.yaml`]: `resources: [../base]\n${more}`,
  });
  const base = { 'apps/base/kustomization.yaml': 'resources: [web.yaml]\n', 'apps/base/web.yaml': web('web') };
  const cwd = repository({ ...base, ...overlay('prod'), ...overlay('staging') });
  const whole = await survey(cwd);
  assert.deepEqual(whole.checked, [
    'clusters/prod apps',
    'clusters/prod flux-system',
    'clusters/staging apps',
    'clusters/staging flux-system',
  ]);
  assert.deepEqual([whole.status, whole.coverage.workloads, whole.said('duplicate')], [0, 2, []]);

  const report = await survey(change(cwd, overlay('prod', 'commonLabels:\n  team: web\n')), SINCE);
  assert.deepEqual([report.status, report.checked, report.coverage.unchanged], [1, whole.checked.slice(0, 2), 2]);
  const { source, message } = report.first('immutable-selector');
  assert.deepEqual(source, { file: 'apps/prod/kustomization.yaml', line: 3 });
  assert.match(message, /in Flux's dry run/);
});

test("the documented patch opts a parent's children in, and their real source is still followed", async () => {
  const [{ spec }] = fromYaml(readFileSync(join(ROOT, 'examples/flux/controller/parent.yaml'), 'utf8'));
  const files = (child) => ({
    ...fluxCluster('prod', kustomization('apps', './apps', { patches: spec.patches })),
    'apps/shop.yaml': kustomization('shop', './shop', child),
    'shop/web.yaml': web('web'),
  });
  const report = await survey(repository(files(), { 'shop/web.yaml': web('shop') }), SINCE);
  assert.deepEqual(report.said('immutable-selector'), ['error shop Deployment/web']);
  const colliding = { 'shop/web.yaml': [operator('a'), operator('b')] };
  const proposed = async (tree) =>
    (await survey(repository({ ...tree, ...colliding }))).first('selector-collision').message;
  assert.match(await proposed(files()), /Flux controller decides it/);
  assert.match(await proposed(fluxCluster('prod', kustomization('shop', './shop'))), /no part in this sync/);

  const build = (child) =>
    kustomizeBuild(
      change(folderWith(), {
        'shop.yaml': files(child)['apps/shop.yaml'],
        'kustomization.yaml': { resources: ['shop.yaml'], patches: spec.patches },
      }),
    );
  const [child] = fromYaml(await build());
  assert.deepEqual(child.spec.sourceRef, { kind: 'ExternalArtifact', name: 'shop' });
  assert.deepEqual(child.metadata.annotations, { 'syncguard.dev/source': 'GitRepository/flux-system/flux-system' });
  await assert.rejects(build({ sourceRef: { ...HERE, name: 'other' } }));
});

test("a child gets its parent's patches and variables, and one from a sibling's ConfigMap", async () => {
  const patch = toYaml({
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name: 'any' },
    spec: from('ConfigMap', 'vars'),
  });
  const parent = {
    patches: [{ patch, target: { kind: 'Kustomization' } }],
    postBuild: { substitute: { ENV: 'prod' } },
  };
  const files = (label) => ({
    ...fluxCluster('prod', [kustomization('apps', './apps', parent), kustomization('settings', './settings')]),
    'apps/web.yaml': kustomization('web', './web/${ENV}'),
    'settings/vars.yaml': data('ConfigMap', 'vars', { LABEL: label }),
    'web/prod/web.yaml': web('${LABEL}-${SUFFIX:=x}'),
  });
  const report = await survey(repository(files('old'), files('new')), SINCE);
  assert.match(report.first('immutable-selector').message, /"old-x" to "new-x"/);
  assert.equal(report.first('immutable-selector').source.file, 'settings/vars.yaml');
});

test('a variable that only the cluster has stays open, default and all', async () => {
  const files = (path) => ({
    ...fluxCluster('prod', kustomization('web', path, from('Secret', 'outside'))),
    'web/web.yaml': web('${LABEL:=a}'),
  });
  assert.match(await explained(repository(files('./web')), 'web'), /app=\$\{LABEL:=a\}/);
  assert.match(
    (await survey(repository(files('./${ENV}')))).first('not-rendered').message,
    /spec.path is .\/\$\{ENV\}/,
  );
});

test('a cluster that was never bootstrapped, and one whose folder is renamed, are found', async () => {
  const cwd = repository(
    { 'clusters/old/apps.yaml': kustomization('web', './web'), 'web/web.yaml': web('a') },
    { 'clusters/old': null, 'clusters/new/apps.yaml': kustomization('web', './web'), 'web/web.yaml': web('b') },
  );
  assert.deepEqual((await survey(cwd, SINCE)).said('immutable-selector'), ['error web Deployment/web']);
});

test('an object that moves to another application, even from one that is gone, is still deployed', async () => {
  const files = (name, label) => ({
    ...fluxCluster('prod', kustomization(name, `./${name}`)),
    [`${name}/web.yaml`]: web(label),
  });
  const report = await survey(repository(files('old', 'a'), { old: null, ...files('new', 'b') }), SINCE);
  assert.deepEqual(report.said('immutable-selector'), ['error new Deployment/web']);
});

test('what a parent leaves out is not checked, and a Kustomization with a kubeconfig is another cluster', async () => {
  const report = await survey(
    repository({
      ...fluxCluster('prod', [
        kustomization('apps', './apps'),
        kustomization('far', './web', { kubeConfig: { secretRef: { name: 'edge' } } }),
      ]),
      'apps/kustomization.yaml': 'resources: [on.yaml]\n',
      'apps/on.yaml': kustomization('on', './web'),
      'apps/off/ks.yaml': kustomization('off', './web'),
      'web/web.yaml': web('a'),
    }),
  );
  assert.deepEqual(report.checked, [
    'clusters/prod apps',
    'clusters/prod flux-system',
    'clusters/prod on',
    'flux-system/edge far',
  ]);
});

test('an ArtifactGenerator copies, excludes, merges and matches folders', async () => {
  const generator = (name, spec) =>
    object(
      'source.extensions.fluxcd.io/v1beta1',
      'ArtifactGenerator',
      name,
      { spec: { sources: [{ alias: 'git', ...HERE }], ...spec } },
      { namespace: 'flux-system' },
    );
  const external = (name) => ({ kind: 'ExternalArtifact', name, namespace: 'flux-system' });
  const each = [{ from: '@git/apps/{app}/**', to: '@artifact/all/', exclude: ['*.bad.yaml'] }];
  const values = [
    { from: '@git/charts/db/', to: '@artifact/' },
    { from: '@git/prod.yaml', to: '@artifact/db/values.yaml', strategy: 'Merge' },
  ];
  const files = (label) => ({
    ...fluxCluster('prod', [
      generator('apps', { pathPattern: '@git/apps/{app}', artifacts: [{ name: 'app-{app}', copy: each }] }),
      generator('chart', { artifacts: [{ name: 'db', copy: values }] }),
      kustomization('web', './all', { sourceRef: external('app-web') }),
      helmRelease('db', { chartRef: external('db') }),
    ]),
    ...chart('charts/db'),
    'prod.yaml': `label: ${label}\n`,
    'apps/web/web.yaml': web(label),
    'apps/web/deep/x.bad.yaml': 'not: [yaml',
  });
  const report = await survey(repository(files('one'), files('two')), SINCE);
  assert.deepEqual(report.said('immutable-selector').sort(), ['error db Deployment/db', 'error web Deployment/web']);
  assert.deepEqual(report.findings.map(({ source }) => source.file).sort(), ['apps/web/web.yaml', 'prod.yaml']);
});

test('a source in any spelling is this repository, and another is named', async () => {
  const withSource = (name, spec) => [
    fluxSource('GitRepository', name, spec),
    kustomization(name, './web', { sourceRef: { kind: 'GitRepository', name }, targetNamespace: name }),
  ];
  const cwd = repository({
    ...fluxCluster('prod', [
      withSource('ssh', { url: 'ssh://git@git.example.com:22/Team/fleet' }),
      withSource('other', { url: 'https://user:hunter2@git.example.com/team/other' }),
      withSource('branch', { url: URL, ref: { branch: 'edge' } }),
    ]),
    'web/web.yaml': web('a'),
  });
  const report = await survey(cwd);
  assert.deepEqual(report.said('not-rendered').sort(), ['warning branch', 'warning other']);
  assert.doesNotMatch(report.text, /hunter2/);
  change(cwd, { 'syncguard.yaml': 'repository: {urls: ["git@git.example.com:team/other.git"], branches: [edge]}\n' });
  assert.deepEqual((await survey(cwd)).said('not-rendered'), []);
});

test("a password with a space is left out of a source's address and of a remote base's", async () => {
  const url = 'https://user:hunter2 swordfish@git.example.com/team/other';
  const report = await survey(
    repository({
      ...fluxCluster('prod', [
        fluxSource('GitRepository', 'other', { url }),
        kustomization('other', './web', { sourceRef: { kind: 'GitRepository', name: 'other' } }),
        kustomization('web', './web'),
      ]),
      'web/kustomization.yaml': `resources: ['${url}']\n`,
    }),
  );
  assert.deepEqual(report.said('not-rendered').sort(), ['warning other', 'warning web']);
  assert.doesNotMatch(report.text, /hunter2|swordfish/);
});

test('a source that is pinned changes when its tag does, and not with the work tree', async () => {
  const pinned = (tag) =>
    fluxCluster('prod', [
      fluxSource('GitRepository', 'pinned', { url: URL, ref: { tag } }),
      kustomization('web', './web', { sourceRef: { kind: 'GitRepository', name: 'pinned' } }),
    ]);
  const cwd = repository({ ...pinned('v1'), 'web/web.yaml': web('a') }, { 'web/web.yaml': web('b') });
  git(cwd, 'tag', 'v1');
  assert.equal((await survey(cwd, SINCE)).status, 0);
  git(cwd, 'commit', '--quiet', '--all', '--message', 'second');
  git(cwd, 'tag', 'v2');
  assert.equal((await survey(change(cwd, pinned('v2')), SINCE)).status, 1);
});

const release = (spec, more = []) => ({
  ...chart('charts/db'),
  ...fluxCluster('prod', [helmRelease('db', spec), more]),
});

for (const [what, spec, expected, more] of [
  ['values over valuesFrom', { values: { label: 'own' }, valuesFrom: [{ kind: 'ConfigMap', name: 'v' }] }, 'app=own'],
  ['valuesFrom over the chart', { valuesFrom: [{ kind: 'ConfigMap', name: 'v' }] }, 'app=from'],
  [
    'a targetPath',
    { values: { label: 'own' }, valuesFrom: [{ kind: 'ConfigMap', name: 'v', valuesKey: 'one', targetPath: 'label' }] },
    'app=set',
  ],
  [
    'a targetPath from a Secret that is elsewhere',
    { valuesFrom: [{ kind: 'Secret', name: 'x', valuesKey: 'a.b', targetPath: 'label' }] },
    'app=${a_b}',
  ],
  ['its target namespace', { targetNamespace: 'shop' }, 'namespace shop'],
  ['the name that it takes from that', { targetNamespace: 'shop' }, 'Deployment/shop-db'],
  ['a name that is cut short', { releaseName: 'x'.repeat(60) }, `Deployment/${'x'.repeat(40)}-42f2d9733566`],
  [
    'valuesFiles',
    { chart: { spec: { chart: 'charts/db', sourceRef: HERE, valuesFiles: ['./prod.yaml'] } } },
    'app=file',
    { 'prod.yaml': 'label: file\ntag: 2\n' },
  ],
  [
    'a post-renderer',
    {
      postRenderers: [
        {
          kustomize: {
            patches: [{ target: { kind: 'Deployment' }, patch: '- {op: add, path: /metadata/name, value: post}' }],
          },
        },
      ],
    },
    'Deployment/post',
  ],
  ['commonMetadata', { commonMetadata: { labels: { team: 'red' } } }, 'team=red'],
]) {
  test(`a HelmRelease is rendered with ${what}`, async () => {
    const values = data('ConfigMap', 'v', { 'values.yaml': 'label: from\n', one: 'set' }, 'data');
    const text = await explained(repository({ ...release(spec, values), ...more }), 'HelmRelease/db');
    assert.ok(text.includes(expected), text);
  });
}

test('values that the repository lacks make it seen in part, and an optional source is a note', async () => {
  const lacking = (optional) => repository(release({ valuesFrom: [{ kind: 'Secret', name: 'x', optional }] }));
  const [needed, spare] = [await survey(lacking(false), ['--fail-on', 'not-rendered']), await survey(lacking(true))];
  assert.deepEqual([needed.status, needed.coverage.seenInPart, needed.said('not-rendered')], [1, 1, ['warning db']]);
  assert.deepEqual([spare.coverage.seenInPart, spare.said('not-compared')], [0, ['note db']]);
});

test('a dependency in the repository is part of the chart', async () => {
  const files = (label) => ({
    ...release({}),
    ...chart('charts/db', { more: 'dependencies: [{name: part, version: 1.0.0, repository: "file://../part"}]\n' }),
    'charts/part/Chart.yaml': 'apiVersion: v2\nname: part\nversion: 1.0.0\n',
    'charts/part/templates/web.yaml': web(label),
  });
  const { source } = (await survey(repository(files('a'), files('b')), SINCE)).first('immutable-selector');
  assert.equal(source.file, 'charts/part/templates/web.yaml');
});

test('what a chart makes at random is no change, and hides none', async () => {
  const random = [
    toYaml(object('v1', 'Secret', 'key', { immutable: true, stringData: { key: 'RANDOM' } })),
    toYaml([deployment('one-RANDOM', { app: 'run' }), deployment('two', { app: 'run' })]),
  ]
    .join('---\n')
    .replaceAll('RANDOM', 'x{{ randAlpha 9 | lower }}');
  const files = (values) => ({ ...release({ values }), 'charts/db/templates/random.yaml': random });
  const cwd = repository(files({ tag: 1 }), files({ tag: 2 }));
  assert.deepEqual((await survey(cwd, SINCE)).findings, []);
  assert.deepEqual(
    (await survey(change(cwd, files({ label: 'new' })), SINCE)).findings.map(({ object }) => object.name),
    ['db'],
  );
});

test('a name label that a chart drops from a selector is refused, as nothing would put it back', async () => {
  const files = (selector) => ({ ...release({}), 'charts/db/templates/db.yaml': deployment('db', selector) });
  const report = await survey(
    repository(files({ app: 'db', 'app.kubernetes.io/name': 'db' }), files({ app: 'db' })),
    SINCE,
  );
  assert.deepEqual(
    report.findings.map(({ rule }) => rule),
    ['immutable-selector'],
  );
});

test("a Secret's values are in no report, whether a selector holds them or a chart's error", async () => {
  const files = (secret) => ({
    ...release({ valuesFrom: [{ kind: 'Secret', name: 'v' }] }, [
      data('Secret', 'v', { 'values.yaml': `label: values-${secret}\n` }, 'data'),
      data('Secret', 'vars', { LABEL: `vars-${secret}` }),
      kustomization('web', './web', from('Secret', 'vars')),
    ]),
    'web/web.yaml': web('${LABEL}'),
  });
  const cwd = repository(files('hunter2'), files('swordfish'));
  const printed = async () => {
    const runs = ['text', 'json', 'sarif', 'github', 'markdown'].map((format) => ['check', `--format=${format}`]);
    const results = await Promise.all(
      [...runs, ['explain']].map((args) => command(cwd, [...args, '-r', '--offline', ...SINCE])),
    );
    assert.deepEqual(new Set(results.map(({ status }) => status)), new Set([1]));
    return results.map(({ stdout, stderr }) => stdout + stderr).join();
  };
  assert.equal((await survey(cwd, SINCE)).said('immutable-selector').length, 2);
  assert.doesNotMatch(await printed(), /hunter2|swordfish/);
  change(cwd, { 'charts/db/templates/fail.yaml': '{{ fail (replace "-" " " .Values.label) }}' });
  assert.doesNotMatch(await printed(), /hunter2|swordfish/);
  const { status, stderr } = await command(cwd, ['lock', '--app', 'web', '--first-install', '--offline']);
  assert.deepEqual([status, /swordfish/.test(stderr)], [2, false]);
});

test('a collision with an unchanged application is found, and the patch that is offered ends it', async () => {
  const shop = {
    'shop/db.yaml': [deployment('shop-db', { app: 'db', of: 'shop' })],
    'far/db.yaml': deployment('far', { app: 'db' }),
  };
  const others = [
    kustomization('shop', './shop', { targetNamespace: 'data' }),
    kustomization('far', './far', { targetNamespace: 'far' }),
  ];
  const withService = { 'charts/db/templates/service.yaml': service('db', { app: 'db' }) };
  const cwd = repository({ ...shop, ...fluxCluster('prod', others) }, { ...release({}, others), ...withService });
  const report = await survey(cwd, SINCE);
  assert.deepEqual(
    report.checked.map((each) => each.split(' ')[1]),
    ['db', 'flux-system', 'shop'],
  );
  const { patch } = report.findings.find((each) => each.patch);
  assert.match(report.first('selector-collision').message, /Deployment\/shop-db, of flux-system\/Kustomization\/shop/);
  const pasted = toYaml(helmRelease('db')) + patch.replace(/^/gm, '  ');
  change(cwd, { 'clusters/prod/apps.yaml': `${toYaml(others)}---\n${pasted}\n` });
  assert.deepEqual((await survey(cwd, SINCE)).findings, []);
});

test("the Flux Operator's instance is a root, and its ResourceSet is named", async () => {
  const operators = (kind, spec) =>
    object('fluxcd.controlplane.io/v1', kind, 'flux', { spec }, { namespace: 'flux-system' });
  const report = await survey(
    repository({
      'clusters/prod/flux-system/flux.yaml': operators('FluxInstance', {
        sync: { kind: 'GitRepository', url: URL, ref: 'refs/heads/main', path: 'clusters/prod' },
      }),
      'clusters/prod/apps.yaml': [web('a'), operators('ResourceSet', {})],
    }),
  );
  assert.deepEqual([report.checked, report.said('not-rendered')], [['clusters/prod flux-system'], ['warning flux']]);
});

test('a variable that nothing sets is refused in an immutable field, unless the cluster may set it', async () => {
  const files = (postBuild, values, options?) => ({
    ...fluxCluster('prod', [kustomization('web', './web', { postBuild }), data('ConfigMap', 'vars', values)]),
    'web/web.yaml': web('${LABEL}', options),
  });
  const { postBuild } = from('ConfigMap', 'vars');
  const cwd = repository(files(postBuild, { LABEL: 'a' }));
  const optOut = { annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } };
  for (const [changed, isRefused] of [
    [files(postBuild, { OTHER: 'a' }), true],
    [files(undefined, { LABEL: 'a' }), true],
    [files(postBuild, { LABEL: 'a' }, optOut), true],
    [files(postBuild, { LABEL: 'ENC[AES256_GCM,data:x]' }), false],
    [files(from('Secret', 'outside').postBuild, { LABEL: 'a' }), false],
    [{ ...files(postBuild, { OTHER: 'a' }), 'web/web.yaml': web('a${LABEL}') }, false],
  ]) {
    const report = await survey(change(cwd, changed), SINCE);
    assert.equal(report.status, isRefused ? 1 : 0, report.text);
    if (isRefused) assert.match(report.first('immutable-selector').remedy, /^Set \$\{LABEL\}/);
    else assert.deepEqual(report.said('not-compared'), ['warning web Deployment/web']);
  }
});

test('what applies the topmost Kustomization is out of sight, and may set its variables', async () => {
  const cwd = repository(
    { 'clusters/prod/apps.yaml': kustomization('web', './web'), 'web/web.yaml': web('a') },
    { 'web/web.yaml': web('${LABEL}') },
  );
  const report = await survey(cwd, SINCE);
  assert.deepEqual([report.status, report.said('not-compared')], [0, ['warning web Deployment/web']]);
});

test('a Kustomization that applies its own folder is the one source of what is declared there', async () => {
  const own = (spec) => [
    fluxSource('GitRepository', 'flux-system', { url: URL }),
    kustomization('flux-system', './clusters/prod', spec),
  ];
  const variables = (label) => ({ postBuild: { substitute: { OUTER: label } } });
  const patched = (label) => {
    const patch = toYaml({ ...kustomization('flux-system', './clusters/prod'), spec: variables(label) });
    return { patches: [{ patch, target: { name: 'flux-system', kind: 'Kustomization' } }] };
  };
  for (const specOf of [variables, patched]) {
    const files = (label) => ({
      'clusters/prod/sync.yaml': own(specOf(label)),
      'clusters/prod/web.yaml': kustomization('web', './web', { postBuild: { substitute: { LABEL: '${OUTER}' } } }),
      'web/web.yaml': web('${LABEL}'),
    });
    const report = await survey(repository(files('a'), files('b')), SINCE);
    assert.deepEqual(report.checked, ['clusters/prod flux-system', 'clusters/prod web']);
    assert.deepEqual([report.findings.length, report.said('immutable-selector')], [1, ['error web Deployment/web']]);
  }
});

test('removing a source that is still needed fails the check, and naming one from elsewhere does not', async () => {
  const files = (name, ...sources) => ({
    ...fluxCluster('prod', [kustomization('web', './web', { sourceRef: { kind: 'GitRepository', name } }), ...sources]),
    'web/web.yaml': web('a'),
  });
  const source = fluxSource('GitRepository', 'team', { url: URL });
  const cwd = repository(files('team', source));
  assert.deepEqual((await survey(change(cwd, files('team')), SINCE)).said('not-rendered'), ['error web']);
  assert.deepEqual((await survey(change(cwd, files('far', source)), SINCE)).said('not-rendered'), ['warning web']);
});

test('a cycle of dependsOn fails each of its members, and none that waits for them', async () => {
  const files = (waits) => ({
    ...fluxCluster(
      'prod',
      Object.entries(waits).map(([name, other]) =>
        kustomization(name, `./${name}`, { dependsOn: other ? [{ name: other }] : [] }),
      ),
    ),
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}/web.yaml`, deployment(name, { app: name })])),
  });
  const report = await survey(repository(files({ a: '', b: 'a', c: 'b' }), files({ a: 'b', b: 'a', c: 'b' })), SINCE);
  assert.deepEqual([report.status, report.said('not-rendered')], [1, ['error a', 'error b']]);
  assert.match(report.first('not-rendered').message, /in a cycle, through Kustomization\/b/);
});

test("a Secret's value is hidden after an expression or a chart has reshaped it", async () => {
  const secrets = [
    data('Secret', 'vars', { TOKEN: 'swordfish.marlin' }),
    data('Secret', 'v', { 'values.yaml': 'word: hunter.gatherer\nkey: k7Qm2xW9pLr4Zt8v\n' }, 'data'),
  ];
  const inner = kustomization('inner', './inner', { postBuild: { substitute: { PASSED: '${TOKEN}' } } });
  const files = (slice, passed, first, second) => ({
    ...release({ valuesFrom: [{ kind: 'Secret', name: 'v' }] }, [
      ...secrets,
      kustomization('web', './web', from('Secret', 'vars')),
    ]),
    'web/web.yaml': [web(slice), inner],
    'inner/inner.yaml': deployment('inner', { app: passed }),
    'charts/db/templates/more.yaml': toYaml([deployment('one', { app: 'ONE' }), deployment('two', { app: 'TWO' })])
      .replaceAll('ONE', first)
      .replaceAll('TWO', second),
  });
  const reshaped = [
    '${TOKEN:1:8}',
    '${PASSED#*.}',
    '{{ replace "." "-" .Values.word }}',
    '{{ substr 3 13 .Values.key }}',
  ];
  const report = await survey(repository(files('a', 'b', 'c', 'd'), files(...reshaped)), SINCE);
  assert.equal(report.said('immutable-selector').length, 4);
  assert.doesNotMatch(report.text, /wordfish|marlin|gatherer|2xW9pL/i);
});

test("a HelmRelease's lock is written where the check reads it", async () => {
  const cwd = repository(release({}));
  assert.equal((await command(cwd, ['lock', '--app', 'HelmRelease/db', '--deployed', '--offline'])).status, 0);
  assert.match(git(cwd, 'status', '--short', '-uall'), /clusters\/prod\/releases\/data.db.lock/);
  const report = await survey(change(cwd, release({ values: { label: 'other' } })));
  assert.deepEqual(report.said('immutable-selector'), ['error db Deployment/db']);
});

test("a missing path is at its own declaration, and not at another application's change", async () => {
  const files = (interval) => ({
    ...fluxCluster('prod', kustomization('web', './web')),
    'clusters/prod/other.yaml': kustomization('other', './other', { interval }),
    'other/other.yaml': deployment('other', { app: 'other' }),
  });
  const report = await survey(
    repository({ ...files('1m'), 'web/web.yaml': web('a') }, { ...files('2m'), web: null }),
    SINCE,
  );
  assert.equal(report.first('not-rendered').source.file, 'clusters/prod/apps.yaml');
});

test("only Flux's markers count", async () => {
  const files = (app, annotations) => ({
    ...fluxCluster('prod', kustomization('apps', './apps')),
    'apps/web.yaml': web(app, { annotations }),
  });
  const statusOf = async (marks) => (await survey(repository(files('a', marks), files('b', marks)), SINCE)).status;
  assert.equal(await statusOf({ 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' }), 0);
  assert.equal(await statusOf({ 'argocd.argoproj.io/hook': 'PreSync' }), 1);
  assert.equal(await statusOf({ 'helm.sh/hook': 'pre-install' }), 1);
});
