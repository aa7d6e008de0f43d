import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, writeFiles } from '../support/cli.ts';
import { controlPlane, freePort, until } from '../support/control-plane.ts';
import { addCrds, removeCrds } from '../support/custom-kinds.ts';
import { rolledOut, watchEndpoints } from '../support/endpoints.ts';
import { deployment, fromYaml, NAME, object, operator, pick, SCAFFOLD, toYaml } from '../support/manifests.ts';
import { application, generate } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite("the sidecar's live baseline, under the documented roles", { seconds: 240 });
const ARGO = 'argoproj.io/v1alpha1';
const example = (name) => readFileSync(join(ROOT, 'examples', name), 'utf8');
const [{ data: EXAMPLE }] = fromYaml(example('argocd/operator-config.yaml'));
const DEFINITIONS = ['Application', 'AppProject'].map((kind) => {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema }];
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.argoproj.io`, {
    spec: { group: 'argoproj.io', scope: 'Namespaced', names: { kind, plural }, versions },
  });
});
const IDLE = { spec: { replicas: 0 } };
const web = (app, options) => deployment('web', { app }, { ...IDLE, ...options });

let cluster, kubeconfig;

test.before(async () => {
  cluster = await controlPlane();
  await cluster.apply('', object('v1', 'Namespace', 'argocd'));
  await addCrds(cluster, DEFINITIONS);
  for (const name of ['rbac/reader.yaml', 'argocd/destination-rbac.yaml', 'argocd/argocd-rbac.yaml'])
    await cluster.apply('', example(name));
  const trust = { 'certificate-authority-data': readFileSync(cluster.caFile, 'base64') };
  const servers = { 'in-cluster': cluster.server, east: cluster.server, down: `https://127.0.0.1:${await freePort()}` };
  kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'in-cluster',
    clusters: Object.entries(servers).map(([name, server]) => ({ name, cluster: { server, ...trust } })),
    contexts: Object.keys(servers).map((name) => ({ name, context: { cluster: name, user: 'sidecar' } })),
    users: [{ name: 'sidecar', user: { token: await cluster.tokenOf('kube-system', 'syncguard-sidecar') } }],
  };
});

test.after(() => removeCrds(cluster, DEFINITIONS));

/** A namespace, and a project of the same name that may deploy only there. */
async function tenant(destinations = [{ name: '*' }]) {
  const namespace = await cluster.newNamespace();
  const spec = { destinations: destinations.map((each) => ({ namespace, ...each })) };
  await cluster.apply('argocd', object(ARGO, 'AppProject', namespace, { spec }));
  const declare = (name, destination = { name: 'east' }, more = {}) =>
    cluster.apply(
      'argocd',
      object(ARGO, 'Application', `${namespace}-${name}`, {
        spec: { project: namespace, destination: { namespace, ...destination }, ...more },
      }),
    );
  const render = async (name, manifests, { mode = 'enforce', live, parameters, files, env } = {}) => {
    const [config] = fromYaml(EXAMPLE['syncguard.yaml']);
    Object.assign(config.argocd.live, { kubeconfig: 'kubeconfig', ...live });
    const result = await generate(application(manifests, files), {
      namespace,
      parameters,
      operator: { ...config, mode },
      prepare: (repository) => writeFiles(join(repository, '../..'), { kubeconfig: JSON.stringify(kubeconfig) }),
      env: { ARGOCD_APP_NAME: `${namespace}-${name}`, ARGOCD_APP_PROJECT_NAME: namespace, ...env },
    });
    const all = fromYaml(result.stdout);
    const notice = all.find(({ metadata }) => metadata.annotations?.['argocd.argoproj.io/hook'] === 'Skip');
    return { ...result, notice, objects: all.filter((each) => each !== notice) };
  };
  const sync = async (...args) => {
    const result = await render(...args);
    assert.equal(result.status, 0, result.stderr);
    await cluster.apply(namespace, result.objects);
    return result;
  };
  return { namespace, declare, render, sync };
}

function assertFails({ status, stdout, stderr }, wanted, pattern) {
  assert.deepEqual([status, stdout], [wanted, ''], stderr);
  assert.match(stderr, pattern);
}

test('takes two colliding Applications from audit to fixed, with no lock and no gap in endpoints', async () => {
  const { namespace, declare, render, sync } = await tenant();
  const names = ['backup', 'cache'];
  const settle = () => rolledOut(cluster, namespace, ...names.map((name) => `deployment/${name}-controller-manager`));
  const selectorOf = ({ objects }, name) => pick(objects, `Service/${name}-webhook-service`).spec.selector;
  const endpoints = await watchEndpoints(cluster, namespace);
  await cluster.apply(namespace, [operator('backup'), operator('cache')]);
  await settle();
  for (const name of names) {
    await declare(name);
    const audited = await sync(name, operator(name), { mode: 'audit' });
    assert.match(audited.notice.metadata.name, /^syncguard-audit-\d+-warnings?-/);
    assert.doesNotMatch(toYaml(audited.objects), /app\.kubernetes\.io\/name|syncguard/);
  }

  const annotated = await render('cache', operator('cache'), { mode: 'audit', live: { warnings: 'annotations' } });
  assert.equal(annotated.notice, undefined);
  assert.match(annotated.stdout, /syncguard\.dev\/warnings/);

  const stalls = (pod) => pod.metadata.namespace === namespace;
  cluster.kubelet.stalled.add(stalls);
  for (const name of names) {
    const first = await sync(name, operator(name));
    assert.match(first.notice.metadata.name, /^syncguard-step-2-due-/);
    assert.match(first.notice.data.warnings, new RegExp(`argocd app get ${namespace}-${name} --hard-refresh`));
    assert.deepEqual(selectorOf(first, name), SCAFFOLD);
    assert.deepEqual(selectorOf(await render(name, operator(name)), name), SCAFFOLD);
  }
  cluster.kubelet.stalled.delete(stalls);
  await settle();

  const synced = new Map();
  for (const name of names) {
    const second = await until('the second step', async () => {
      const result = await sync(name, operator(name));
      return selectorOf(result, name)[NAME] === name && result;
    });
    await endpoints.settlesOn(`${name}-webhook-service`, `${name}-controller-manager`, 1);
    assert.doesNotMatch(second.notice?.metadata.name ?? '', /step-2/);
    synced.set(name, second.objects);
  }
  // One Application's fix does not put the other out of sync.
  for (const [name, objects] of synced)
    for (const mode of ['enforce', 'audit'])
      assert.deepEqual((await render(name, operator(name), { mode })).objects, objects);
  endpoints.stop();
  assert.deepEqual(endpoints.outages(), []);
});

test('refuses a change of a deployed selector, however the destination is named', async () => {
  const { namespace, declare, render } = await tenant([{ server: '*' }]);
  await cluster.apply(namespace, web('web'));
  for (const destination of [{ name: 'east' }, { server: 'https://kubernetes.default.svc/' }]) {
    await declare('web', destination);
    assertFails(await render('web', web('shop'), { parameters: { firstInstall: 'true' } }), 1, /is immutable/);
  }
  assert.equal((await render('web', web('shop'), { mode: 'audit' })).status, 0);
});

test("goes by the Application's sync options", async () => {
  const { namespace, declare, render } = await tenant();
  await cluster.apply(namespace, web('web'));
  await declare('web', undefined, {
    syncPolicy: { syncOptions: ['RespectIgnoreDifferences=true'] },
    ignoreDifferences: [{ group: 'apps', kind: 'Deployment', jqPathExpressions: ['.spec.selector', '.spec.template'] }],
  });
  assert.equal((await render('web', web('shop'))).status, 0);
});

test('a destination that cannot be read is never an empty one, until the operator leaves it to locks', async () => {
  const { declare, render } = await tenant();
  for (const name of ['down', 'unlisted']) {
    await declare('web', { name });
    for (const mode of ['enforce', 'audit'])
      assertFails(await render('web', web('web'), { mode }), 2, new RegExp(`list ${name} under argocd.live.except`));
    const live = { except: [name] };
    assert.equal((await render('web', web('web'), { live })).status, 0);
    assertFails(await render('web', [operator('backup'), operator('cache')], { live }), 1, /no-baseline/);
  }
});

test('a tenant learns nothing of a namespace outside its project', async () => {
  const { declare, render } = await tenant();
  await declare('web');
  const [full, empty] = [await cluster.newNamespace(), await cluster.newNamespace()];
  await cluster.apply(full, [web('hidden'), deployment('secret-project', { app: 'probe' }, IDLE)]);
  const probe = async (namespace) => {
    const { status, stdout, stderr } = await render('web', web('probe', { namespace }));
    return `${status} ${stdout} ${stderr}`.replaceAll(namespace, 'NAMESPACE').replace(/(?<=warnings?-)\w{4}/, '');
  };
  const seen = await probe(full);
  assert.match(seen, /\[not-compared\]/);
  assert.equal(seen, await probe(empty));
});

test("another project's Application of the same name does not lend its destination", async () => {
  const [ours, theirs] = [await tenant([{ name: 'east' }]), await tenant()];
  await theirs.declare('web', { name: 'down' });
  const { status, stderr } = await ours.render('web', web('web'), {
    env: { ARGOCD_APP_NAME: `${theirs.namespace}-web` },
  });
  assert.equal(status, 0, stderr);
});

test('before the Application exists, a render passes only if it is right for every destination', async () => {
  const { namespace, declare, render } = await tenant([{ name: 'east' }, { name: 'in-cluster' }]);
  await cluster.apply(namespace, [web('web'), operator('backup')]);
  assert.equal((await render('new', web('web'))).status, 0);
  for (const manifests of [web('shop'), operator('cache')])
    assertFails(await render('new', manifests), 2, /does not exist yet.*"cluster"/);

  assertFails(await (await tenant()).render('new', web('web')), 2, /it may be down, which could not be read/);

  const named = (name) => ({ parameters: { cluster: name } });
  const { objects } = await render('new', operator('cache'), named('east'));
  assert.equal(pick(objects, 'Deployment/cache-controller-manager').spec.selector.matchLabels[NAME], 'cache');
  for (const name of ['down', 'unlisted'])
    assertFails(await render('new', web('web'), named(name)), 2, /no context for \w+ that this project may use/);
  await declare('new', { name: 'in-cluster' });
  assertFails(await render('new', web('web'), named('east')), 2, /cluster parameter says east/);
});
