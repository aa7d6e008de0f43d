import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { deployment, object, operator, toYaml } from '../support/manifests.ts';
import {
  application,
  change,
  chart,
  command,
  explained,
  repository,
  SINCE,
  survey,
  URL,
} from '../support/repository.ts';
import { suite } from '../support/suite.ts';

const test = suite('an Argo CD repository');
const web = (app) => deployment('web', { app });
const KUSTOMIZE = { 'web/kustomization.yaml': 'resources: [web.yaml]\n', 'web/web.yaml': web('web') };
const plugin = (name, string) => ({ name: 'syncguard', parameters: [{ name, string }] });
const COMPONENT = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnameSuffix: -part\n';
const FILES = {
  ...KUSTOMIZE,
  ...chart('db', {
    files: {
      'a.yaml': 'label: a\n',
      'envs/1.yaml': 'label: one\n',
      'envs/2.yaml': 'label: two\n',
      'label.txt': 'text',
    },
  }),
  'part/kustomization.yaml': COMPONENT,
  'values/prod.yaml': 'label: prod\n',
  'plain/top.yaml': deployment('top', { app: 'top' }),
  'plain/values.yaml': 'replicas: 1\n',
  'plain/skipped.yaml': `# +argocd:skip-file-rendering\n${toYaml(deployment('skipped', { app: 'skipped' }))}`,
  'plain/a/b/deep.json': JSON.stringify(deployment('deep', { app: 'deep' })),
};

for (const [what, source, has, lacks, more] of [
  ['value files in order', { path: 'db', helm: { valueFiles: ['a.yaml', '/values/prod.yaml'] } }, 'app=prod'],
  [
    'a pattern of value files',
    { path: 'db', helm: { valueFiles: ['envs/*.yaml', 'envs/1.yaml', 'none.yaml'], ignoreMissingValueFiles: true } },
    'app=one',
  ],
  ['values over files', { path: 'db', helm: { valueFiles: ['a.yaml'], values: 'label: inline' } }, 'app=inline'],
  [
    'parameters over values',
    {
      path: 'db',
      helm: { valuesObject: { label: 'x' }, parameters: [{ name: 'label', value: '$ARGOCD_APP_NAME,1' }] },
    },
    'app=shop,1',
  ],
  ['a file parameter', { path: 'db', helm: { fileParameters: [{ name: 'label', path: 'label.txt' }] } }, 'app=text'],
  ['a release name', { path: 'db', helm: { releaseName: 'other' } }, 'Deployment/other'],
  [
    "another source's values",
    [{ path: 'db', helm: { valueFiles: ['$all/values/prod.yaml'] } }, { ref: 'all' }],
    'app=prod',
  ],
  [
    'the overrides in its folder',
    { path: 'db' },
    'app=written',
    undefined,
    { 'db/.argocd-source-shop.yaml': 'helm: {parameters: [{name: label, value: written}]}\n' },
  ],
  [
    'a prefix and labels',
    { path: 'web', kustomize: { namePrefix: 'p-', commonLabels: { team: 'red' } } },
    /app=web,team=red[^]*Deployment\/p-web/,
  ],
  [
    'labels outside selectors',
    { path: 'web', kustomize: { commonLabels: { team: 'red' }, labelWithoutSelector: true } },
    'team=red',
    'app=web,team',
  ],
  [
    'a namespace and components',
    { path: 'web', kustomize: { namespace: 'own', components: ['../part'] } },
    /namespace own[^]*web-part/,
  ],
  [
    'patches',
    {
      path: 'web',
      kustomize: {
        patches: [{ target: { kind: 'Deployment' }, patch: '- {op: add, path: /metadata/name, value: patched}' }],
      },
    },
    'Deployment/patched',
  ],
  [
    'helmCharts',
    { path: 'both' },
    'app=inner',
    undefined,
    {
      ...chart('both/charts/db'),
      'both/kustomization.yaml': 'helmCharts: [{name: db, releaseName: db, valuesInline: {label: inner}}]\n',
    },
  ],
  [
    "the parameters of syncguard's plugin, and Image Updater's variable",
    { path: 'db', plugin: plugin('helm', 'parameters: [{name: label, value: $ARGOCD_ENV_LABEL}]') },
    'app=shop-written',
    undefined,
    { 'db/.argocd-source-shop.yaml': 'plugin: {env: [{name: LABEL, value: $ARGOCD_APP_NAME-written}]}\n' },
  ],
  [
    "the plugin's kustomize parameter",
    { path: 'web', plugin: plugin('kustomize', 'namePrefix: p-') },
    'Deployment/p-web',
  ],
  [
    "the plugin's directory parameter",
    { path: 'plain', plugin: plugin('directory', 'recurse: true') },
    'Deployment/deep',
  ],
  ['the top of a plain folder', { path: 'plain' }, 'Deployment/top', /deep|skipped/],
  [
    'its folders too',
    { path: 'plain', directory: { recurse: true, include: '{*.json,*.yaml}', exclude: 'top.*' } },
    'Deployment/deep',
    'Deployment/top',
  ],
]) {
  test(`an Application is rendered with ${what}`, async () => {
    const text = await explained(
      repository({ ...FILES, ...more, 'argo/shop.yaml': application('shop', source) }),
      'Application/shop',
    );
    const holds = (pattern) => (typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text));
    assert.ok(holds(has) && !(lacks && holds(lacks)), text);
  });
}

test('applications of applications are followed, and each destination is a cluster', async () => {
  const secret = object(
    'v1',
    'Secret',
    'edge',
    { stringData: { name: 'edge', server: 'https://edge.example.com' } },
    { labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
  );
  const report = await survey(
    repository({
      ...KUSTOMIZE,
      'argo/root.yaml': application('root', { path: 'argo', directory: { recurse: true } }, { namespace: 'argocd' }),
      'argo/apps/all.yaml': [
        secret,
        application('near', { path: 'web' }),
        application('by-name', { path: 'web' }, { server: undefined, name: 'edge' }),
        application('by-address', { path: 'web' }, { server: 'https://edge.example.com:443/' }),
      ],
    }),
  );
  assert.deepEqual(report.checked, ['edge by-address', 'edge by-name', 'in-cluster near', 'in-cluster root']);
  assert.deepEqual(report.said('duplicate'), ['warning by-name Deployment/web']);
});

test('two roots that declare the same application are two clusters', async () => {
  const root = (name) => ({ [`hubs/${name}/app.yaml`]: application('web', { path: 'web' }) });
  const report = await survey(repository({ ...KUSTOMIZE, ...root('a'), ...root('b') }));
  assert.deepEqual([report.checked, report.said('duplicate')], [['in-cluster of hubs/b web', 'in-cluster web'], []]);
});

test('a plugin and Jsonnet are named, and the config can say that a plugin is kustomize', async () => {
  const cwd = repository({
    ...KUSTOMIZE,
    'code/main.jsonnet': '[]',
    'argo/all.yaml': [
      application('plugin', { path: 'web', plugin: { name: 'own' } }),
      application('code', { path: 'code' }),
    ],
  });
  const report = await survey(cwd);
  assert.deepEqual([report.status, report.said('not-rendered')], [2, ['warning plugin', 'warning code']]);
  change(cwd, { 'syncguard.yaml': 'repository: {kustomizePlugins: [own]}\n' });
  assert.deepEqual((await survey(cwd)).checked, ['in-cluster plugin']);
});

test("an Application of syncguard's plugin is locked by name, and judged as its sync will be", async () => {
  const cwd = repository({
    ...KUSTOMIZE,
    'web/web.yaml': [operator('a'), operator('b')],
    'argo/a.yaml': application('shop', { path: 'web', plugin: { name: 'syncguard' } }),
  });
  assert.equal((await command(cwd, ['lock', '--app', 'shop', '--first-install', '--offline'])).status, 0);
  assert.ok(existsSync(join(cwd, 'web/syncguard.lock')));
  const report = await survey(cwd);
  assert.deepEqual(
    [report.status, report.summary.changed, report.summary.warning, report.baseline.source],
    [0, 4, 0, 'lock'],
  );
});

test('an override that Argo CD would refuse beside the plugin fails the check', async () => {
  const files = { ...KUSTOMIZE, 'argo/a.yaml': application('shop', { path: 'web', plugin: { name: 'syncguard' } }) };
  const report = await survey(repository(files, { 'web/.argocd-source.yaml': 'kustomize: {images: [a:1]}\n' }), SINCE);
  assert.notEqual(report.status, 0);
  assert.match(report.text, /both plugin and kustomize/);
});

const set = (generators, name, spec = {}, source = { path: 'web' }) =>
  object(
    'argoproj.io/v1alpha1',
    'ApplicationSet',
    'set',
    {
      spec: {
        generators,
        template: { metadata: { name }, spec: application('', source, { namespace: name }).spec },
        ...spec,
      },
    },
    { namespace: 'argocd' },
  );
const GO = { goTemplate: true };
const list = (...elements) => ({ list: { elements } });
const folders = { git: { repoURL: URL, directories: [{ path: 'teams/*' }, { path: 'teams/old', exclude: true }] } };
const TEAMS = {
  'teams/Red_Team/prod/config.json': '{"size": {"name": "big"}}',
  'teams/blue/config.json': '[{"size": {"name": "one"}}, {"size": {"name": "two"}}]',
  'teams/old/readme.md': '',
  'teams/.hidden/readme.md': '',
  'syncguard.yaml': 'repository: {clusters: [{name: edge, server: "https://edge.example.com", labels: {env: prod}}]}\n',
};

for (const [what, declaration, expected] of [
  [
    'a list',
    set([list({ n: 'a', values: { x: '1' } }, { n: 'b', values: { x: '2' } })], '{{n}}-{{ values.x }}'),
    ['a-1', 'b-2'],
  ],
  [
    'a list with a selector',
    set([{ ...list({ n: 'a' }, { n: 'b' }), selector: { matchLabels: { n: 'b' } } }], '{{n}}'),
    ['b'],
  ],
  ['folders', set([folders], '{{path[0]}}-{{path.basenameNormalized}}'), ['teams-blue', 'teams-red-team']],
  ['folders and Go', set([folders], '{{ index .path.segments 1 | normalize | trunc 3 }}', GO), ['blu', 'red']],
  [
    'files',
    set([{ git: { repoURL: URL, files: [{ path: 'teams/*/config.json' }] } }], '{{size.name}}'),
    ['big', 'one', 'two'],
  ],
  ['clusters', set([{ clusters: {} }], '{{name}}'), ['edge', 'in-cluster']],
  [
    'clusters with labels and values',
    set(
      [{ clusters: { selector: { matchLabels: { env: 'prod' } }, values: { x: '{{ .name }}' } } }],
      '{{ .values.x }}-{{ .metadata.labels.env }}{{ index .metadata.labels "no" }}',
      GO,
    ),
    ['edge-prod'],
  ],
  [
    'a matrix whose second rests on its first',
    set(
      [
        {
          matrix: {
            generators: [
              folders,
              { git: { repoURL: URL, pathParamPrefix: 'in', files: [{ path: '{{ .path.path }}/*.json' }] } },
            ],
          },
        },
      ],
      '{{ .in.path.basename }}-{{ .size.name }}',
      GO,
    ),
    ['blue-one', 'blue-two', 'prod-big'],
  ],
  [
    'a merge',
    set(
      [
        {
          merge: {
            mergeKeys: ['n'],
            generators: [list({ n: 'a', x: '1' }, { n: 'b', x: '1' }), list({ n: 'b', x: '2' }, { n: 'c' })],
          },
        },
      ],
      '{{n}}{{x}}',
    ),
    ['a1', 'b2'],
  ],
  [
    "a generator's own template",
    set(
      [{ list: { elements: [{ n: 'a' }], template: { metadata: { name: 'own-{{n}}' }, spec: { project: '' } } } }],
      '{{n}}',
    ),
    ['own-a'],
  ],
  [
    'a templatePatch',
    set([list({ n: 'a', big: true }, { n: 'b' })], '{{ .n }}', {
      ...GO,
      templatePatch: '{{ if .big }}metadata: {name: big}{{ end }}',
    }),
    ['b', 'big'],
  ],
]) {
  test(`an ApplicationSet generates from ${what}`, async () => {
    const report = await survey(repository({ ...KUSTOMIZE, ...TEAMS, 'argo/set.yaml': declaration }));
    assert.deepEqual(
      [report.checked.map((each) => each.split(' ')[1]), report.said('not-rendered')],
      [expected, []],
      report.text,
    );
  });
}

test('what a generator cannot give from the repository is said, and the rest is checked', async () => {
  for (const [generator, cause] of [
    [{ pullRequest: {} }, /pullRequest generator/],
    [{ clusters: { selector: { matchLabels: { a: 'b' } } } }, /repository.clusters/],
  ]) {
    const report = await survey(
      repository({ ...KUSTOMIZE, 'argo/set.yaml': set([list({ n: 'a' }), generator], '{{n}}') }),
    );
    assert.deepEqual([report.status, report.checked], [0, ['in-cluster a']]);
    assert.match(report.first('not-rendered').message, cause);
  }
});

test('a template that the change breaks fails the check, and one that Helm cannot evaluate does not', async () => {
  const files = (name) => ({
    'argo/set.yaml': set([list({ n: 'a' })], name, { ...GO, goTemplateOptions: ['missingkey=error'] }),
    'other/kustomization.yaml': 'resources: []\n',
  });
  const cwd = repository({ ...KUSTOMIZE, ...files('{{ .n }}') });
  for (const [name, severity] of [
    ['{{ .typo }}', 'error'],
    ['{{ .n ', 'error'],
    ['{{ lowr .n }}', 'error'],
    ['{{ slugify .n }}', 'warning'],
  ])
    assert.deepEqual((await survey(change(cwd, files(name)), SINCE)).said('not-rendered'), [`${severity} set`], name);
});

test('an application whose parent did not render at the revision is not taken for new', async () => {
  const files = (path, label) => ({
    'argo/root.yaml': application('root', { path }),
    'apps/web.yaml': application('web', { path: 'web' }),
    'web/web.yaml': web(label),
  });
  const cwd = repository(
    { ...files('apps', 'a'), 'apps/broken.yaml': 'apiVersion: v1\nkind: [\nmetadata: {}\n' },
    { 'apps/broken.yaml': null, ...files('apps', 'b') },
  );
  assert.deepEqual((await survey(cwd, SINCE)).said('not-rendered'), ['warning root', 'warning web']);
});

test('two Applications of one name fail the check, and generators that match nothing are said', async () => {
  const files = (generator) => ({
    ...KUSTOMIZE,
    'argo/set.yaml': set([generator], '{{n}}'),
    'argo/a.yaml': application('one', { path: 'web' }),
  });
  const cwd = repository(files(list({ n: 'a' })));
  for (const [generator, severity, cause] of [
    [list({ n: 'a' }, { n: 'a' }), 'error', /2 Applications named "a"/],
    [folders, 'warning', /match nothing/],
  ]) {
    const report = await survey(change(cwd, files(generator)), SINCE);
    assert.deepEqual(report.said('not-rendered'), [`${severity} set`]);
    assert.match(report.first('not-rendered').message, cause);
  }
});

test('Applications and workloads in a List are seen', async () => {
  const listOf = (...items) => ({ apiVersion: 'v1', kind: 'List', items });
  const files = (label) => ({
    'argo/all.json': JSON.stringify(listOf(application('root', { path: 'apps' }))),
    'apps/all.yaml': listOf(application('web', { path: 'web' })),
    'web/all.yaml': listOf(web(label)),
  });
  const report = await survey(repository(files('a'), files('b')), SINCE);
  assert.deepEqual(report.said('immutable-selector'), ['error web Deployment/web']);
});

test('one that cannot be built names the applications that it hides, whatever the change', async () => {
  const cwd = repository(
    {
      ...KUSTOMIZE,
      'argo/kustomization.yaml': 'resources: [https://git.example.com/argo/install.yaml, ../declared]\n',
      'declared/kustomization.yaml': 'resources: [shop.yaml]\n',
      'declared/shop.yaml': application('shop', { path: 'shop' }),
      'shop/shop.yaml': deployment('shop', { app: 'a' }),
    },
    { 'shop/shop.yaml': deployment('shop', { app: 'b' }) },
  );
  const report = await survey(cwd, SINCE);
  assert.deepEqual(report.said('not-rendered'), ['warning argo']);
  assert.match(report.first('not-rendered').message, /not seen either: Application\/shop/);
});

test('a lock in a folder that two Applications render differently is taken for neither', async () => {
  const apps = ['dev', 'prod'].map((name) =>
    application(name, { path: 'db', helm: { releaseName: 'db', values: `label: ${name}` } }, { namespace: name }),
  );
  const cwd = repository({ ...chart('db'), 'argo/apps.yaml': apps });
  const lock = (...args) => command(cwd, ['lock', '--app', 'prod', '--deployed', '--offline', ...args]);
  const refused = await lock();
  assert.deepEqual([refused.status, /Name a file with --lock/.test(refused.stderr)], [2, true]);
  assert.equal((await lock('--lock', 'db/syncguard.lock')).status, 0);
  const report = await survey(cwd);
  assert.deepEqual([report.status, report.said('not-compared')], [0, ['note dev', 'note prod']]);
  assert.equal((await survey(cwd, ['--app', 'prod', '--baseline', 'db/syncguard.lock'])).baseline.source, 'lock');
});

test("a change of Image Updater's file is found there", async () => {
  const files = (label) => ({
    ...chart('db'),
    'db/.argocd-source-shop.yaml': `helm:\n  parameters:\n  - {name: label, value: ${label}}\n`,
    'argo/a.yaml': application('shop', { path: 'db' }),
  });
  const { source } = (await survey(repository(files('a'), files('b')), SINCE)).first('immutable-selector');
  assert.deepEqual(source, { file: 'db/.argocd-source-shop.yaml', line: 3 });
});

test("only Argo CD's markers count, with what the Application says of its syncs", async () => {
  const files = (app, annotations, spec = {}) => {
    const declared = application('web', { path: 'web' });
    Object.assign(declared.spec, spec);
    return { 'apps/web.yaml': declared, 'web/web.yaml': deployment('web', { app }, { annotations }) };
  };
  const statusOf = async (...rest) =>
    (await survey(repository(files('a', ...rest), files('b', ...rest)), SINCE)).status;
  assert.equal(await statusOf({ 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' }), 1);
  assert.equal(await statusOf({ 'argocd.argoproj.io/hook': 'Skip' }), 0);
  const ignoreDifferences = [
    { group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/selector', '/spec/template/metadata/labels'] },
  ];
  assert.equal(await statusOf({}, { ignoreDifferences }), 1);
  const syncPolicy = { syncOptions: ['RespectIgnoreDifferences=true'] };
  assert.equal(await statusOf({}, { ignoreDifferences, syncPolicy }), 0);
});
