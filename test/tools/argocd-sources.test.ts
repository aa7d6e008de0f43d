import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CREDENTIALS, packaged, serveCharts } from '../support/chart-servers.ts';
import { folderWith, run, writeFiles } from '../support/cli.ts';
import { deployment, fromYaml, object, operator, toYaml } from '../support/manifests.ts';
import { chart, git, repository } from '../support/repository.ts';
import { generate, imageBin, readableFolder } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite("the sidecar's sources");
const configMap = (name, data = { a: 'b' }) => object('v1', 'ConfigMap', name, { data });
const inApp = (files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`apps/shop/${name}`, text]));
const kustomization = (content) => inApp({ 'kustomization.yaml': JSON.stringify(content) });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
const labelOf = ([{ spec }]) => spec.selector.matchLabels.app;
const UNRESTRICTED = { argocd: { kustomizeFlags: ['--load-restrictor=LoadRestrictionsNone'] } };

function attempt(files, sections = {}, options = {}) {
  const parameters = Object.entries(sections).map(([name, each]) => [
    name,
    typeof each === 'string' ? each : JSON.stringify(each),
  ]);
  return generate(files, { parameters: Object.fromEntries(parameters), ...options });
}

async function rendered(...args) {
  const { status, stdout, stderr } = await attempt(...args);
  assert.equal(status, 0, stderr);
  return fromYaml(stdout);
}

async function fails(pattern, ...args) {
  const { status, stdout, stderr } = await attempt(...args);
  assert.deepEqual([status, stdout], [2, ''], stderr);
  assert.match(stderr, pattern);
  assert.doesNotMatch(stderr, /hunter2/);
}

const PLAIN = inApp({
  'a.yaml': `\uFEFF${toYaml(configMap('a')).replaceAll('\n', '\r\n')}`,
  'b.json': JSON.stringify(configMap('b', { path: 'a/b' }), null, '\t').replace('a/b', 'a\\/b'),
  'c.yml': Buffer.from(`\uFEFF${toYaml(configMap('c'))}`, 'utf16le'),
  'd.txt': toYaml(configMap('d')),
  'skipped.yaml': `# +argocd:skip-file-rendering\n${toYaml(configMap('skipped'))}`,
  'values.yaml': 'replicas: 1\n',
  'settings.yaml': 'kind: {of: thing}\n',
  'template.yaml': '{{ broken }}: [\n',
  'syncguard.yaml': 'propagate: []\n',
  'sub/e.yaml': toYaml(configMap('e')),
  'sub/deep/f.yaml': toYaml(configMap('f')),
});

test('a plain folder gives its manifests, however they were saved, as one stream of YAML', async () => {
  const { stdout } = await attempt(PLAIN);
  assert.deepEqual(namesOf(fromYaml(stdout)), ['a', 'b', 'c']);
  assert.match(stdout, /path: a\/b/);
});

test('it recurses, and in include and exclude * matches / too', async () => {
  const names = async (more) => namesOf(await rendered(PLAIN, { directory: { recurse: true, ...more } })).join('');
  assert.equal(await names({}), 'abcfe');
  assert.equal(await names({ include: '{*.yaml,?.json}', exclude: '*/deep/*' }), 'abe');
  assert.deepEqual([await names({ include: '[!a].*' }), await names({ include: '[^a].*' })], ['bc', 'a']);
});

test("a string keeps its last line breaks, though Argo CD cuts one off the plugin's output", async () => {
  const text = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |+\n    b\n\n';
  const { stdout } = await attempt(inApp({ 'a.yaml': text }));
  assert.equal(stdout.replace(/\n$/, ''), text);
});

test('it follows a link to a file and not one to a folder', async () => {
  const prepare = (root) => {
    symlinkSync('../../shared/x.yaml', join(root, 'apps/shop/x.yaml'));
    symlinkSync('../../shared', join(root, 'apps/shop/shared'));
  };
  const files = { ...inApp({ 'a.yaml': toYaml(configMap('a')) }), 'shared/x.yaml': toYaml(configMap('x')) };
  assert.deepEqual(namesOf(await rendered(files, { directory: 'recurse: true' }, { prepare })), ['a', 'x']);
});

test('a broken manifest, Jsonnet or a kustomization among its files is never passed over', async () => {
  const broken = 'apiVersion: v1\nkind: Secret\nmetadata: [\n';
  await fails(/z\.yaml:\d/, { ...PLAIN, ...inApp({ 'z.yaml': broken }) });
  await fails(/z\.json: .*one JSON object/, { ...PLAIN, ...inApp({ 'z.json': '{"password": hunter2}' }) });
  await fails(/z\.jsonnet is Jsonnet/, { ...PLAIN, ...inApp({ 'z.jsonnet': '[]' }) });
  const nested = inApp({
    'sub/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization',
  });
  await fails(
    /sub\/kustomization\.yaml: .*directory\.exclude/,
    { ...PLAIN, ...nested },
    { directory: 'recurse: true' },
  );
});

test('no objects are an error, unless the Application allows that', async () => {
  const files = inApp({ 'README.md': '' });
  await fails(/allowEmpty/, files);
  assert.deepEqual(await rendered(files, { allowEmpty: 'true' }), []);
});

test("a plain folder's collisions are fixed", async () => {
  const files = inApp({ 'a.yaml': toYaml(operator('a')), 'b.yaml': toYaml(operator('b')) });
  const services = (await rendered(files, { firstInstall: 'true' })).filter(({ kind }) => kind === 'Service');
  assert.deepEqual([...new Set(services.map(({ spec }) => spec.selector['app.kubernetes.io/name']))], ['a', 'b']);
});

const SHOWN = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  cluster: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}
`;
const CHART = chart('apps/shop', {
  files: {
    'values.yaml': 'a: default\n',
    'templates/db.yaml': SHOWN,
    'crds/all.yaml': toYaml(object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'crd')),
    'templates/test.yaml': toYaml(object('v1', 'ConfigMap', 'test', {}, { annotations: { 'helm.sh/hook': 'test' } })),
    'own.yaml': 'a: own\nb: own\nc: own\nd: own\n',
    'note.txt': 'text',
  },
});
const CLUSTER = { KUBE_VERSION: '1.31.2', KUBE_API_VERSIONS: 'v1,example.com/v1' };

test("a chart gets the Application's name and namespace and the destination's capabilities", async () => {
  const objects = await rendered(CHART, {}, { env: { ...CLUSTER, ARGOCD_APP_NAME: 'team_cart' } });
  assert.deepEqual(namesOf(objects), ['crd', 'cart', 'test']);
  assert.deepEqual(objects[1].data, { namespace: 'shop', values: '{"a":"default"}', cluster: 'v1.31.2 true' });
});

test('its settings apply in the order of value files, values and parameters', async () => {
  const helm = {
    ...{ releaseName: 'other', namespace: 'own', kubeVersion: 'v1.30.01-eks', apiVersions: ['v1'] },
    ...{ skipCrds: true, skipTests: true, ignoreMissingValueFiles: true },
    valueFiles: ['own.yaml', '/values/$ARGOCD_APP_NAME.yaml', 'missing.yaml'],
    values: 'c: inline\nd: inline\n',
    parameters: [
      { name: 'd', value: '1,2' },
      { name: 'e', value: '3', forceString: true },
    ],
    fileParameters: [{ name: 'f', path: 'note.txt' }],
  };
  const objects = await rendered({ ...CHART, 'values/shop.yaml': 'b: top\nc: top\n' }, { helm }, { env: CLUSTER });
  const values = JSON.stringify({ a: 'own', b: 'top', c: 'inline', d: '1,2', e: '3', f: 'text' });
  assert.deepEqual(namesOf(objects), ['other']);
  assert.deepEqual(objects[0].data, { namespace: 'own', values, cluster: 'v1.30.1 false' });
  await fails(/missing\.yaml is not there/, CHART, { helm: { valueFiles: ['missing.yaml'] } });
});

test('a value file counts once, where it is first named, by a link too', async () => {
  const files = { ...chart('apps/shop'), ...inApp({ 'v/1.yaml': 'label: one\n', 'v/2.yaml': 'label: two\n' }) };
  const prepare = (root) => symlinkSync('v/1.yaml', join(root, 'apps/shop/link.yaml'));
  const label = async (...valueFiles) => labelOf(await rendered(files, { helm: { valueFiles } }, { prepare }));
  assert.equal(await label('v/1.yaml', 'v/2.yaml', 'link.yaml'), 'two');
  assert.equal(await label('v/*.yaml', 'link.yaml'), 'one');
});

test('values that are all false still choose Helm over a kustomization beside the chart', async () => {
  const files = { ...CHART, ...kustomization({ resources: ['crds/all.yaml'] }) };
  assert.deepEqual(namesOf(await rendered(files, { helm: { skipCrds: false } })), ['crd']);
  assert.deepEqual(namesOf(await rendered(files, { helm: { valuesObject: { a: false } } })), ['crd', 'shop', 'test']);
});

/** A chart whose one object is named after it and its version. */
const part = (folder, version, dependencies = []) => {
  const name = basename(folder);
  return {
    [`${folder}/Chart.yaml`]: JSON.stringify({ apiVersion: 'v2', name, version, dependencies }),
    [`${folder}/templates/a.yaml`]: toYaml(configMap(`${name}-${version}`)),
  };
};
const beside = (name, version) => ({ name, version, repository: `file://../${name}` });

test('one missing dependency has all archives replaced, and none gets dependencies of its own', async () => {
  const files = (...dependencies) => ({
    ...part('apps/shop', '1.0.0', [beside('db', '2.x'), ...dependencies]),
    ...part('apps/db', '2.0.0'),
    ...part('apps/cache', '1.0.0', [beside('deep', '1.0.0')]),
    ...part('apps/deep', '1.0.0'),
    'apps/shop/charts/db-1.0.0.tgz': archive,
  });
  const archive = await packaged('1.0.0', 'old');
  assert.deepEqual(namesOf(await rendered(files())).sort(), ['shop', 'shop-1.0.0']);
  const names = namesOf(await rendered(files(beside('cache', '1.0.0'))));
  assert.deepEqual(names.sort(), ['cache-1.0.0', 'db-2.0.0', 'shop-1.0.0']);
});

test('of two versions of a dependency that fit a range, the one whose archive sorts first is rendered', async () => {
  const dependencies = [
    { ...beside('db', '1.x'), repository: 'file://../new/db' },
    { ...beside('db', '1.0.0'), alias: 'other', condition: 'other.enabled' },
  ];
  const files = {
    ...part('apps/shop', '1.0.0', dependencies),
    ...part('apps/db', '1.0.0'),
    ...part('apps/new/db', '1.2.0'),
  };
  const objects = await rendered(files, { helm: { valuesObject: { other: { enabled: false } } } });
  assert.deepEqual(namesOf(objects), ['db-1.0.0', 'shop-1.0.0']);
  const warnings = objects[0].metadata.annotations['syncguard.dev/warnings'];
  assert.match(warnings, /copies of db: charts\/db-1.0.0.tgz, charts\/db-1.2.0.tgz/);
});

test('a dependency or a lock of another version than the chart asks for is an error', async () => {
  const files = { ...part('apps/shop', '1.0.0', [beside('db', '2.x')]), ...part('apps/db', '1.0.0') };
  await fails(/db 2\.x, but \.\/apps\/db has 1\.0\.0/, files);
  const lock = JSON.stringify({ dependencies: [beside('db', '1.0.0')] });
  await fails(/db 2\.x, but its lock has 1\.0\.0/, { ...files, ...inApp({ 'Chart.lock': lock }) });
});

test('a template reads a schema or an archive among its files as it is', async () => {
  const files = {
    'templates/db.yaml': toYaml(configMap('a', { files: 'FILES' })).replace(
      'FILES',
      '{{ range $path, $_ := .Files }}{{ $path }} {{ end }}',
    ),
    'files/charts/db.tgz': await packaged('1.0.0', 'a'),
    'files/values.schema.json': '{"$ref": "other.json"}',
  };
  const [{ data }] = await rendered(chart('apps/shop', { files }));
  assert.equal(data.files, 'files/charts/db.tgz files/values.schema.json');
});

test("a chart's .helmignore hides its own files, and none of a packaged dependency", async () => {
  const more = 'dependencies: [{name: sub, version: 1.0.0, repository: "file://../sub"}]\n';
  const ignoring = (folder, name) => ({
    '.helmignore': `${folder}/\n`,
    [`templates/x/a.yaml`]: toYaml(configMap(name)),
  });
  const cwd = folderWith({
    ...chart('db', { more, files: ignoring('x', 'hidden') }),
    'sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
    'sub/templates/x/a.yaml': toYaml(configMap('kept')),
  });
  await run(findTool('helm'), ['package', '--dependency-update', 'db'], { cwd });
  const files = {
    ...inApp({ 'Chart.yaml': 'apiVersion: v2\nname: top\nversion: 1.0.0\n', ...ignoring('x', 'also-hidden') }),
    'apps/shop/charts/db-1.0.0.tgz': readFileSync(join(cwd, 'db-1.0.0.tgz')),
  };
  assert.deepEqual(namesOf(await rendered(files)), ['kept', 'shop']);
});

const WEB = {
  ...kustomization({ resources: ['web.yaml'] }),
  ...inApp({ 'web.yaml': toYaml(deployment('web', { app: 'web' })) }),
};
const imageOf = ([{ spec }]) => spec.template.spec.containers[0].image;
const IMAGE = imageOf([deployment('web', {})]).split(':')[0];

test("a kustomization gets the Application's settings", async () => {
  const kustomize = {
    ...{ namePrefix: 'a-', namespace: 'own', commonLabels: { team: 'red' }, commonAnnotations: { note: '$KEPT' } },
    images: [`${IMAGE}=other:$ARGOCD_APP_REVISION_SHORT`],
    replicas: [{ name: 'web', count: 5 }],
    components: ['../parts/**'],
    patches: [{ target: { kind: 'Deployment' }, patch: '- {op: add, path: /spec/minReadySeconds, value: 7}' }],
  };
  const component = { 'apps/parts/a/kustomization.yaml': 'kind: Component\nlabels: [{pairs: {part: "yes"}}]\n' };
  const objects = await rendered(
    { ...WEB, ...component },
    { kustomize },
    { env: { ARGOCD_APP_REVISION_SHORT: 'abc1234' } },
  );
  const [{ metadata, spec }] = objects;
  assert.deepEqual(
    [metadata.name, metadata.namespace, metadata.labels.part, metadata.annotations.note, imageOf(objects)],
    ['a-web', 'own', 'yes', '$KEPT', 'other:abc1234'],
  );
  assert.deepEqual(
    [spec.replicas, spec.minReadySeconds, spec.selector.matchLabels],
    [5, 7, { app: 'web', team: 'red' }],
  );
});

test("a setting reads plugin.env, which Image Updater writes, and none of the sidecar's own environment", async () => {
  const kustomize = { images: [`${IMAGE}:$ARGOCD_ENV_TAG$TOKEN`] };
  const env = { ARGOCD_ENV_TAG: '1.10', TOKEN: 'hunter2' };
  assert.equal(imageOf(await rendered(WEB, { kustomize }, { env })), `${IMAGE}:1.10`);
  await fails(/plugin\.env has no TAG/, WEB, { kustomize });
});

test('with manifest-generate-paths, a path from the top of the repository still leads to its file', async () => {
  const files = { ...chart('shop'), 'prod.yaml': 'label: prod\n' };
  const options = { path: 'shop', env: { ARGOCD_APP_SOURCE_PATH: 'apps/shop' } };
  assert.equal(labelOf(await rendered(files, { helm: { valueFiles: ['/apps/prod.yaml'] } }, options)), 'prod');
  const helm = { valueFiles: ['/other.yaml'], ignoreMissingValueFiles: true };
  await fails(/manifest-generate-paths/, files, { helm }, options);
});

/** Each with a chart cache of its own. */
const afresh = (more = {}) => {
  const TMPDIR = readableFolder();
  chmodSync(TMPDIR, 0o777);
  return { ...more, env: { TMPDIR, ...more.env } };
};
const waysTo = (url) => [
  [
    inApp({
      'Chart.yaml': `apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, repository: "${url}"}]`,
    }),
    {},
  ],
  [kustomization({ helmCharts: [{ name: 'db', repo: url, version: '1.0.0', releaseName: 'db' }] }), {}],
  [inApp({ 'README.md': '' }), { chart: { repoURL: url, chart: 'db', targetRevision: '1.0.0' } }],
];

test('a chart is downloaded once, as a dependency, for helmCharts or for the chart parameter', async () => {
  const [{ host, requests }, options] = [await serveCharts({ '1.0.0': 'far' }), afresh()];
  for (const way of waysTo(`http://${host}`)) assert.equal(labelOf(await rendered(...way, options)), 'far');
  assert.deepEqual(requests, ['/index.yaml', '/db-1.0.0.tgz']);
  const [, , [, sections]] = waysTo(`http://${host}`);
  const files = inApp({ 'values.yaml': 'label: near\n' });
  const withValues = (name) => [files, { ...sections, helm: { valueFiles: [name] } }, options];
  assert.equal(labelOf(await rendered(...withValues('$values/apps/shop/values.yaml'))), 'near');
  await fails(/values\.yaml is a file of the chart/, ...withValues('values.yaml'));
});

test("the operator's credentials open a chart only for the projects that the operator names, cached or not", async () => {
  const { host } = await serveCharts({ '1.0.0': 'private' }, { isPrivate: true });
  const config = writeFiles(readableFolder(), {
    'registry.json': JSON.stringify({ auths: { [host]: { auth: CREDENTIALS } } }),
    'repositories.yaml': JSON.stringify({
      repositories: [{ name: 'own', url: `http://${host}`, username: 'user', password: 'hunter2' }],
    }),
  });
  const chartRepositories = [`http://${host}`, `oci://${host}/charts`].map((url) => ({
    url,
    projects: ['team-*'],
    plainHttp: true,
  }));
  const { env } = afresh({
    env: {
      HELM_REGISTRY_CONFIG: join(config, 'registry.json'),
      HELM_REPOSITORY_CONFIG: join(config, 'repositories.yaml'),
    },
  });
  const as = (project) => ({
    operator: { argocd: { chartRepositories } },
    env: { ...env, ARGOCD_APP_PROJECT_NAME: project },
  });
  for (const { url } of chartRepositories)
    assert.equal(labelOf(await rendered(...waysTo(url)[2], as('team-a'))), 'private');
  for (const way of waysTo(`http://${host}`))
    await fails(/do not allow the chart db .* project other/, ...way, as('other'));
  for (const url of [`oci://${host}/charts-2`, `oci://${host}/charts/../else`])
    await fails(/do not allow/, ...waysTo(url)[2], as('team-a'));
});

/** A remote base, and Argo CD's variable for SSH. Its command serves the repository in place, with no connection. */
function remoteBase(files) {
  const folder = readableFolder();
  git(folder, 'clone', '--quiet', '--bare', repository(files), 'base.git');
  const PATH = `${imageBin()}:${dirname(findTool('sh'))}`;
  const GIT_SSH_COMMAND = `git -c 'safe.directory=*' upload-pack ${folder}/base.git #`;
  return [
    kustomization({ resources: ['ssh://git@127.0.0.1/team/base.git//app'] }),
    {},
    afresh({ env: { PATH, GIT_SSH_COMMAND, GIT_SSH_VARIANT: 'simple' } }),
  ];
}

test("a remote base is fetched with Argo CD's credentials, and its charts are downloaded", async () => {
  const { host } = await serveCharts({ '1.0.0': 'far' });
  const helmCharts = [{ name: 'db', repo: `http://${host}`, version: '1.0.0', releaseName: 'db' }];
  const [files, sections, options] = remoteBase({ 'app/kustomization.yaml': JSON.stringify({ helmCharts }) });
  assert.equal(labelOf(await rendered(files, sections, options)), 'far');
  await fails(/do not allow/, files, sections, { ...options, operator: { argocd: { chartRepositories: [] } } });
});

const OUTSIDE = {
  'secret.yaml': toYaml(configMap('hunter2')),
  'values.yaml': 'label: hunter2\n',
  'base/kustomization.yaml': 'resources: [all.yaml]\n',
  'base/all.yaml': toYaml(configMap('hunter2')),
  ...chart('db', { label: 'hunter2' }),
};
const DB = chart('apps/shop');
const inflating = (more, top) => ({
  ...chart('apps/shop/charts/db'),
  ...kustomization({ helmCharts: [{ name: 'db', releaseName: 'db', ...more }], ...top }),
});
const generator = (more) =>
  JSON.stringify({ apiVersion: 'builtin', kind: 'ConfigMapGenerator', metadata: { name: 'a' }, ...more });

// Each way is tried with a path that climbs out, and with a link to the same place.
for (const [what, filesFor] of [
  ['a value file', (out) => [DB, { helm: { valueFiles: [`${out}/values.yaml`], ignoreMissingValueFiles: true } }]],
  ['a pattern of value files', (out) => [DB, { helm: { valueFiles: [`${out}/v*.yaml`] } }]],
  ['a file parameter', (out) => [DB, { helm: { fileParameters: [{ name: 'label', path: `${out}/values.yaml` }] } }]],
  [
    'a dependency',
    (out) => [
      inApp({
        'Chart.yaml': `apiVersion: v2\nname: a\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, repository: "file://${out}/db"}]`,
      }),
    ],
  ],
  ['a resource', (out) => [kustomization({ resources: [`${out}/secret.yaml`] })]],
  ['a base', (out) => [kustomization({ resources: [`${out}/base`] })]],
  ["a generator's file", (out) => [kustomization({ generators: [generator({ files: [`${out}/values.yaml`] })] })]],
  ["a patch's path", (out) => [WEB, { kustomize: { patches: [{ path: `${out}/secret.yaml` }] } }]],
  ['a component', (out) => [WEB, { kustomize: { components: [`${out}/base`] } }]],
  ['a value file of helmCharts', (out) => [inflating({ additionalValuesFiles: [`${out}/values.yaml`] })]],
  ['the home of helmCharts', (out) => [inflating({}, { helmGlobals: { chartHome: out } })]],
]) {
  test(`${what} cannot be outside the repository, even with no load restrictions`, async () => {
    const outside = writeFiles(readableFolder(), OUTSIDE);
    const prepare = (root) => symlinkSync(outside, join(root, 'out'));
    await Promise.all(
      ['../'.repeat(30) + outside.slice(1), '../../out'].map((out) => {
        const [files, sections] = filesFor(out);
        return fails(/outside the repository/, files, sections, { prepare, operator: UNRESTRICTED });
      }),
    );
  });
}

test('nor can a file of a folder or of a chart be a link that leads there', async () => {
  const outside = writeFiles(readableFolder(), OUTSIDE);
  for (const [files, name] of [
    [PLAIN, 'z.yaml'],
    [DB, 'templates/z.yaml'],
    [WEB, 'web.yaml'],
  ]) {
    const rest = Object.fromEntries(Object.entries(files).filter(([path]) => path !== `apps/shop/${name}`));
    const prepare = (root) => symlinkSync(join(outside, 'secret.yaml'), join(root, 'apps/shop', name));
    await fails(/link leads outside the repository/, rest, {}, { prepare });
  }
});

test('nor a path that only the build puts together, or that a remote base names', async () => {
  const outside = writeFiles(readableFolder(), OUTSIDE);
  const patch = JSON.stringify([{ op: 'add', path: '/files', value: [`${outside}/values.yaml`] }]);
  const built = inApp({
    'kustomization.yaml': 'generators: [made]\n',
    'made/kustomization.yaml': JSON.stringify({ resources: ['a.yaml'], patches: [{ target: { name: 'a' }, patch }] }),
    'made/a.yaml': generator(),
  });
  await fails(/is not in or below/, built, {}, { operator: UNRESTRICTED });
  const far = {
    helmGlobals: { chartHome: outside },
    helmCharts: [{ name: 'db', releaseName: 'db', valuesFile: 'v.yaml' }],
  };
  await fails(
    /outside the repository/,
    ...remoteBase({ 'app/kustomization.yaml': JSON.stringify(far), 'app/v.yaml': '{}' }),
  );
});

test('nor a repository on this machine that a remote base names', async () => {
  const outside = readableFolder();
  git(outside, 'clone', '--quiet', '--bare', repository(OUTSIDE), 'own.git');
  writeFiles(outside, { '.gitconfig': '[safe]\ndirectory = *\n' });
  const far = JSON.stringify({ resources: [`file://${outside}/own.git//base`] });
  const [files, sections, { env }] = remoteBase({ 'app/kustomization.yaml': far });
  await fails(/transport 'file' not allowed/, files, sections, { env: { ...env, HOME: outside } });
});

test("nor what the schema of a chart's dependency refers to", async () => {
  const outside = writeFiles(readableFolder(), { 'schema.json': '{"required": ["hunter2"]}' });
  const schema = JSON.stringify({ $ref: `file://${outside}/schema.json` });
  const files = {
    ...part('apps/shop', '1.0.0'),
    ...chart('apps/shop/charts/db', { files: { 'values.schema.json': schema } }),
  };
  assert.deepEqual(namesOf(await rendered(files)).sort(), ['shop', 'shop-1.0.0']);
});

test('a build cannot have a chart downloaded over the files that were checked', async () => {
  const { host, requests } = await serveCharts({ '1.0.0': 'far' });
  const config = { kind: 'HelmChartInflationGenerator', name: 'local', releaseName: 'db', version: '1.0.0' };
  const patch = JSON.stringify([
    { op: 'add', path: '/repo', value: `http://${host}` },
    { op: 'add', path: '/name', value: 'db' },
  ]);
  const files = inApp({
    ...chart('charts/local'),
    'kustomization.yaml': 'generators: [made]\n',
    'made/kustomization.yaml': JSON.stringify({ resources: ['a.yaml'], patches: [{ target: { name: 'a' }, patch }] }),
    'made/a.yaml': generator(config),
  });
  await fails(/a build changes the name, version or place of the chart db/, files, {}, afresh());
  assert.deepEqual(requests, []);
});

test('no setting becomes a flag or runs a program', async () => {
  const { TMPDIR: outside } = afresh().env;
  writeFiles(outside, { ...OUTSIDE, program: `#!/bin/sh\n: > ${outside}/ran\n` });
  chmodSync(join(outside, 'program'), 0o755);
  const [values, program] = [`${outside}/values.yaml`, `${outside}/program`];
  const exec = JSON.stringify({ exec: { path: '../../program' } });
  const plugin = object('example.com/v1', 'Own', 'a', {}, { annotations: { 'config.kubernetes.io/function': exec } });
  for (const [pattern, ...args] of [
    [/release name/, DB, { helm: { releaseName: `--values=${values}` } }],
    [/holds , or =/, DB, { helm: { fileParameters: [{ name: `label=${values},x`, path: 'values.yaml' }] } }],
    [/kubeVersion/, DB, { helm: { kubeVersion: '--help' } }],
    [/invalid format of image/, WEB, { kustomize: { images: ['--help'] } }],
    [/would pass for a flag/, inflating({ releaseName: `--post-renderer=${program}` })],
    [/outside the repository/, inflating({ releaseName: `--values=${values}` })],
    [
      /may not read the environment/,
      inflating({ releaseName: '', nameTemplate: '{{ env "TOKEN" }}' }),
      {},
      { env: { TOKEN: 'hunter2' } },
    ],
    [
      /no repository by that address/,
      DB,
      { chart: { repoURL: `file://${outside}`, chart: 'db', targetRevision: '1.0.0' } },
    ],
    [/external plugins disabled/, kustomization({ generators: [JSON.stringify(plugin)] })],
    [
      /no valid name/,
      inApp({ a: '' }),
      { chart: { repoURL: 'oci://127.0.0.1', chart: '--help', targetRevision: '1.0.0' } },
    ],
  ])
    await fails(pattern, ...args);
  assert.equal(existsSync(join(outside, 'ran')), false);
});

test("a plugin that the operator enables reads the repository's other files", async () => {
  const exec = JSON.stringify({ exec: { path: 'cat', args: ['../../made.yaml'] } });
  const plugin = object('example.com/v1', 'Own', 'a', {}, { annotations: { 'config.kubernetes.io/function': exec } });
  const files = {
    ...kustomization({ generators: ['own.yaml'] }),
    ...inApp({ 'own.yaml': toYaml(plugin) }),
    'made.yaml': toYaml(configMap('made')),
  };
  const options = {
    operator: { argocd: { kustomizeFlags: ['--enable-alpha-plugins', '--enable-exec'] } },
    env: { PATH: `${imageBin()}:${dirname(findTool('cat'))}` },
  };
  assert.deepEqual(namesOf(await rendered(files, {}, options)), ['made']);
});

test('a setting that is misspelt, or that the plugin cannot honour, is refused', async () => {
  for (const [pattern, sections] of [
    [/helm parameter:2.*valuesFiles/, { helm: 'releaseName: a\nvaluesFiles: [a.yaml]\n' }],
    [/helm parameter:2: this key is set twice/, { helm: 'values: "a: 1"\nvalues: "b: 1"\n' }],
    [/helm\.version/, { helm: { version: 'v2' } }],
    [/helm\.passCredentials/, { helm: { passCredentials: true } }],
    [/kustomize\.version/, { kustomize: { version: 'v4.5.7' } }],
    [/directory\.jsonnet/, { directory: { jsonnet: { libs: ['vendor'] } } }],
    [/both helm and directory/, { helm: { releaseName: 'a' }, directory: { recurse: true } }],
    [/\$values, another source/, { helm: { valueFiles: ['$values/a.yaml'], ignoreMissingValueFiles: true } }],
    [/Commit a copy/, { helm: { valueFiles: ['secrets:a.yaml'], ignoreMissingValueFiles: true } }],
    [/Commit a copy/, { helm: { valueFiles: ['http://user:hunter2@127.0.0.1/a.yaml'] } }],
  ])
    await fails(pattern, DB, sections);
});
