import assert from 'node:assert/strict';
import { serveCharts, packaged } from '../support/chart-servers.ts';
import { folderWith, run } from '../support/cli.ts';
import { freePort, until } from '../support/control-plane.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { fluxCluster, fluxObject, guarded, pathTo } from '../support/flux-cluster.ts';
import { deployment, fromYaml, job, NAME, object, pick, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { findTool, kustomizeBuild } from '../support/tools.ts';

const test = suite("HelmReleases behind Flux's post-build hook", { seconds: 240 });
const APP = { app: '{{ .Values.app }}' };
const CHART = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'chart/values.yaml': 'app: shop\n',
  'chart/templates/all.yaml': toYaml([deployment('api', APP), deployment('worker', APP), service('api', APP)]),
};
const inGit = (more) =>
  fluxObject('HelmRelease', 'shop', {
    chart: { spec: { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'repo' } } },
    ...more,
  });
const inRepository = (version, more, options) =>
  fluxObject(
    'HelmRelease',
    'db',
    { chart: { spec: { chart: 'db', version, sourceRef: { kind: 'HelmRepository', name: 'charts' } } }, ...more },
    options,
  );
const repositoryAt = (host, more) => fluxObject('HelmRepository', 'charts', { url: `http://${host}`, ...more });
const login = object('v1', 'Secret', 'login', { stringData: { username: 'user', password: 'hunter2' } });

let flux, cluster, controller;
test.before(async () => {
  flux = await fluxCluster();
  ({ cluster } = flux);
  controller = await flux.start();
  await controller.ready();
});
test.after(() => flux.remove());

async function scene(spec) {
  const namespace = await cluster.newNamespace();
  await cluster.apply(namespace, guarded('app', namespace, spec));
  const verdict = (...wanted) => flux.verdict(namespace, 'app', ...wanted);
  const push = (manifests, chart = CHART) => flux.push(namespace, { 'app/all.yaml': toYaml(manifests), ...chart });
  const template = async (name, files, chart) =>
    (await run(findTool('helm'), ['template', name, chart], { cwd: folderWith(files) })).stdout;
  /** What kustomize-controller and then helm-controller do. */
  const upgrade = async () => {
    const { spec } = pick(await flux.sync(namespace, 'app'), 'HelmRelease/shop');
    const patches = spec.postRenderers?.flatMap(({ kustomize }) => kustomize.patches);
    const files = {
      'all.yaml': await template('shop', CHART, 'chart'),
      'kustomization.yaml': toYaml({ resources: ['all.yaml'], patches }),
    };
    const objects = fromYaml(await kustomizeBuild(folderWith(files)));
    await cluster.apply(namespace, objects);
    await flux.setStatus('HelmRelease', namespace, 'shop', { history: [{ digest: JSON.stringify(patches ?? []) }] });
    return objects;
  };
  const install = async (files, chart, name = 'db') => cluster.apply(namespace, await template(name, files, chart));
  const release = async (name = 'shop') => pick((await flux.build(namespace, 'app')).objects, `HelmRelease/${name}`);
  return { namespace, verdict, push, upgrade, install, release };
}

test("takes a deployed chart's workloads through both steps, as post-renderers", async () => {
  const { namespace, verdict, push, upgrade, install, release } = await scene();
  await cluster.apply(namespace, inGit());
  await flux.setStatus('HelmRelease', namespace, 'shop', {});
  await install(CHART, 'chart');
  await rolledOut(cluster, namespace, 'deployment/api', 'deployment/worker');
  const endpoints = await watchEndpoints(cluster, namespace);
  await verdict('Succeeded', await push(inGit()), 'Step 2 follows the rollout of Deployment/api');
  assert.deepEqual(pick(await upgrade(), 'Service/api').spec.selector, { app: 'shop' });
  await verdict('Succeeded', /warnings? $/);
  const second = await release();
  assert.equal(pick(await upgrade(), 'Service/api').spec.selector[NAME], 'api');
  await endpoints.settlesOn('api', 'api', 1);
  endpoints.stop();
  assert.deepEqual(endpoints.outages(), []);
  await until('a look at the narrowed Service', async () => /Kept/.test((await verdict('Succeeded')).findings));
  assert.deepEqual(await release(), second);
});

test('a release that cannot be rendered keeps its edits, and a change to it is held back if it could have been checked', async () => {
  const { verdict, push, upgrade, release } = await scene();
  await verdict('Succeeded', await push(inGit()));
  await upgrade();
  const { postRenderers } = (await release()).spec;
  const broken = { ...CHART, 'chart/templates/broken.yaml': '{{ fail "no" }}' };
  assert.match((await verdict('Succeeded', await push(inGit(), broken))).findings, /not checked.*keeps the edits/);
  assert.deepEqual((await release()).spec.postRenderers, postRenderers);
  await verdict('Refused', await push(inGit({ values: { a: 1 } }), broken), 'not-compared');

  const encrypted = object('v1', 'Secret', 'values', {
    stringData: { 'values.yaml': 'ENC[AES256_GCM,data:x]' },
    sops: { mac: 'x' },
  });
  const withValues = inGit({ valuesFrom: [{ kind: 'Secret', name: 'values' }] });
  await verdict('Refused', await push([withValues, encrypted]), 'Secret/values, which is encrypted');
  withValues.metadata.annotations = { 'syncguard.dev/ignore': 'not-compared' };
  await verdict('Succeeded', await push([withValues, encrypted]));
  assert.deepEqual((await release()).spec.postRenderers, postRenderers);
});

test('edits fail a chart that has renamed their workload, and leave no Service without pods', async () => {
  const { verdict, push, release } = await scene();
  await verdict('Succeeded', await push(inGit()));
  const [{ kustomize }] = (await release()).spec.postRenderers;
  const build = (name) => {
    const all = toYaml([
      deployment(name, { app: 'shop' }),
      deployment('worker', { app: 'shop' }),
      service('api', { app: 'shop' }),
    ]);
    return kustomizeBuild(
      folderWith({ 'all.yaml': all, 'kustomization.yaml': toYaml({ resources: ['all.yaml'], ...kustomize }) }),
    );
  };
  await build('api');
  await assert.rejects(build('frontend'));
});

test('a new release that needs what the same sync brings does not hold that sync back', async () => {
  const { verdict, push } = await scene();
  const needy = {
    ...CHART,
    'chart/templates/needs.yaml':
      '{{ if not (.Capabilities.APIVersions.Has "later.example.com/v1") }}{{ fail "no CRD" }}{{ end }}',
  };
  const revision = await push([inGit(), repositoryAt('127.0.0.1:1'), inRepository('${VERSION}')], needy);
  assert.match((await verdict('Succeeded', revision)).findings, /not set yet[^]*no CRD/);
});

test('what is deployed stands in for ciphertext, so an encrypted release is checked and keeps its edits', async () => {
  const { namespace, verdict, push, upgrade, release } = await scene();
  const CIPHERTEXT = 'ENC[AES256_GCM,data:x]';
  await verdict('Succeeded', await push(inGit({ values: { token: 'hunter2' } })));
  await upgrade();
  const { postRenderers } = (await release()).spec;
  const sealed = (values, pattern = '^token$') => ({
    ...inGit({ values: { token: CIPHERTEXT, ...values } }),
    sops: { mac: 'x', encrypted_regex: pattern },
  });
  assert.doesNotMatch((await verdict('Succeeded', await push(sealed()))).findings, /not checked/);
  const { spec } = await release();
  assert.deepEqual([spec.values.token, spec.postRenderers], [CIPHERTEXT, postRenderers]);
  await verdict('Refused', await push(sealed({ app: 'other' })), 'immutable-selector');
  await push(sealed({}, '^(token|patch)$'));
  await verdict('CouldNotCheck', 'Narrow its encrypted_regex');

  // Flux has named this Secret by the hash of its plain text.
  const [name, valuesFrom] = ['values-0123456789', [{ kind: 'Secret', name: 'values' }]];
  await cluster.apply(namespace, object('v1', 'Secret', name, { stringData: { 'values.yaml': 'app: other' } }));
  await flux.setStatus('Kustomization', namespace, 'app', {
    inventory: { entries: [{ id: `${namespace}_${name}__Secret` }] },
  });
  const nameReference = [{ kind: 'Secret', fieldSpecs: [{ kind: 'HelmRelease', path: 'spec/valuesFrom/name' }] }];
  const generator = {
    'app/kustomization.yaml': toYaml({
      resources: ['all.yaml'],
      configurations: ['names.yaml'],
      secretGenerator: [{ name: 'values', files: ['values.yaml'] }],
    }),
    'app/names.yaml': toYaml({ nameReference }),
    'app/values.yaml': `app: ${CIPHERTEXT}\n`,
  };
  await verdict('Refused', await push(inGit({ valuesFrom }), { ...CHART, ...generator }), 'immutable-selector');
});

test("judges with the cluster's valuesFrom, and puts no value of a Secret into the artifact or a message", async () => {
  const { namespace, verdict, push, upgrade, release } = await scene({
    postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] },
  });
  await cluster.apply(
    namespace,
    object('v1', 'Secret', 'vars', { stringData: { TOKEN: 'hunter2-0f9e8d7c6b5a', app: 'hunter3-1a2b3c4d5e6f' } }),
  );
  const own = {
    kustomize: {
      patches: [
        { target: { kind: 'Service' }, patch: '[{"op": "add", "path": "/spec/externalName", "value": "${TOKEN}"}]' },
      ],
    },
  };
  await verdict('Succeeded', await push(inGit({ postRenderers: [own] })));
  const { postRenderers } = (await release()).spec;
  assert.deepEqual([postRenderers.length, postRenderers[0]], [2, own]);

  await verdict('Succeeded', await push(inGit()));
  await upgrade();
  const valuesFrom = [{ kind: 'Secret', name: 'vars', valuesKey: 'app', targetPath: 'app' }];
  const refused = await verdict('Refused', await push(inGit({ valuesFrom })), 'In HelmRelease/shop', 'is immutable');
  assert.doesNotMatch(JSON.stringify([refused, controller.log]), /hunter/);
});

test('a Job that is named after the revision is a new one in each upgrade', async () => {
  const { namespace, verdict, push, install } = await scene();
  const chart = { ...CHART, 'chart/templates/all.yaml': toYaml(job('migrate-{{ $.Release.Revision }}', APP)) };
  await install(chart, 'chart');
  await cluster.apply(namespace, inGit());
  await flux.setStatus('HelmRelease', namespace, 'shop', { history: [{ version: 1 }] });
  await verdict('Succeeded', await push(inGit({ values: { app: 'other' } }), chart), '0 warnings');
});

test("patches fit objects that get their only labels from the release's commonMetadata", async () => {
  const { verdict, push, upgrade } = await scene();
  await verdict('Succeeded', await push(inGit({ commonMetadata: { labels: { team: 'a' } } })));
  assert.deepEqual(pick(await upgrade(), 'Deployment/api').metadata.labels, { [NAME]: 'api' });
});

test('gives no other selector to the workloads of a chart that Flux is about to take from Git by itself', async () => {
  const { namespace, verdict, push } = await scene();
  await cluster.apply(namespace, inGit());
  await flux.setStatus('HelmRelease', namespace, 'shop', { lastAttemptedRevision: '0.9.0' });
  await flux.push(
    namespace,
    { x: '' },
    { kind: 'HelmChart', name: `${namespace}-shop`, spec: inGit().spec.chart.spec, revision: '0.9.0' },
  );
  await verdict('Progressing', await push(inGit()), 'HelmRelease');
});

test('gives no other selector to the workloads that Helm is installing', async () => {
  const { namespace, verdict, push } = await scene();
  await cluster.apply(namespace, inGit());
  await flux.setStatus('HelmRelease', namespace, 'shop', {}, 'Unknown');
  await verdict('Progressing', await push(inGit()), 'HelmRelease');
  await flux.setStatus('HelmRelease', namespace, 'shop', {}, 'False');
  await verdict('Succeeded');
});

test('refuses a version that changes a selector, from a private repository and from a registry', async () => {
  const { host } = await serveCharts({ '1.0.0': 'db', '2.0.0': 'database' }, { isPrivate: true });
  const fromRegistry = (tag) => [
    fluxObject('OCIRepository', 'db', {
      url: `oci://${host}/charts/db`,
      ref: { tag },
      insecure: true,
      secretRef: { name: 'login' },
    }),
    fluxObject('HelmRelease', 'db', { chartRef: { kind: 'OCIRepository', name: 'db' } }),
  ];
  const fromRepository = (version) => [repositoryAt(host, { secretRef: { name: 'login' } }), inRepository(version)];
  for (const manifests of [fromRepository, fromRegistry]) {
    const { namespace, verdict, push, install } = await scene();
    await cluster.apply(namespace, login);
    await install({ 'db.tgz': await packaged('1.0.0', 'db') }, 'db.tgz');
    await verdict('Succeeded', await push(manifests('1.0.0')), '0 warnings');
    await flux.sync(namespace, 'app');
    await verdict('Refused', await push(manifests('2.0.0')), 'immutable-selector');
  }
  // What those passwords opened is not there for a tenant without one.
  const { verdict, push } = await scene();
  await verdict('Refused', await push([repositoryAt(host), inRepository('1.0.0')]), 'cannot download');
});

test("takes the chart from Flux's own HelmChart, and holds back only a change while its repository is down", async () => {
  const { namespace, verdict, push, install } = await scene();
  const [down, archive] = [repositoryAt(`127.0.0.1:${await freePort()}`), await packaged('1.0.0', 'db')];
  await install({ 'db.tgz': archive }, 'db.tgz');
  await cluster.apply(namespace, [down, inRepository('1.0.0')]);
  assert.match((await verdict('Succeeded', await push([down, inRepository('1.0.0')]))).findings, /cannot download/);
  await flux.push(namespace, archive, {
    kind: 'HelmChart',
    name: `${namespace}-db`,
    spec: inRepository('1.0.0').spec.chart.spec,
  });
  await verdict('Succeeded', '0 warnings');
  await verdict('Refused', await push([down, inRepository('2.0.0')]), 'cannot download');
  const waived = inRepository('2.0.0', {}, { annotations: { 'syncguard.dev/ignore': 'not-compared' } });
  await verdict('Succeeded', await push([down, waived]));
});

test('neither a release that this revision leaves alone nor a random value holds back a sync', async () => {
  const { namespace, verdict, push, install } = await scene();
  const chart = {
    ...CHART,
    'chart/templates/all.yaml': toYaml(
      object('v1', 'ConfigMap', 'keys', { immutable: true, data: { key: '{{ randAlpha 20 }}', app: APP.app } }),
    ),
  };
  await install(chart, 'chart');
  await verdict('Succeeded', await push(inGit(), chart), '0 warnings');
  await verdict('Refused', await push(inGit({ values: { app: 'other' } }), chart), 'immutable-field');
  await cluster.api.create(pathTo('HelmRelease', namespace), inGit({ values: { app: 'other' }, interval: '5m0s' }));
  assert.match((await verdict('Succeeded')).findings, /a change to it would be refused/);
});

test("honours helm-controller's ban on a source in another namespace", async () => {
  const { verdict, push } = await scene();
  const helmController = deployment('helm-controller', { app: 'helm-controller' }, { spec: { replicas: 0 } });
  helmController.spec.template.spec.containers[0].args = ['--no-cross-namespace-refs'];
  await cluster.apply('flux-system', helmController);
  const release = fluxObject('HelmRelease', 'db', {
    chartRef: { kind: 'OCIRepository', name: 'db', namespace: 'other' },
  });
  const revision = await push(release);
  // Its watch of Deployments may be behind that of sources.
  await until('the ban', async () =>
    /bans references across namespaces/.test((await verdict('Succeeded', revision)).findings),
  );
  await cluster.kubectl(['-n', 'flux-system', 'delete', 'deployment/helm-controller']);
});
