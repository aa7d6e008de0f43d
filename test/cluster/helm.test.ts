import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as assert from 'uvu/assert';
import { readFromProc, readFromPs } from '../../src/hosts/helm/process.ts';
import { BIN, folderWith, ROOT, syncguard } from '../support/cli.ts';
import { startControlPlane, until } from '../support/control-plane.ts';
import { postRenderer, runHelm } from '../support/helm.ts';
import { deployment, object, toYaml } from '../support/manifests.ts';
import { httpProxy } from '../support/proxies.ts';
import { suite } from '../support/suite.ts';

const web = (app, namespace) => deployment('web', { app }, { namespace, spec: { replicas: 0 } });
const example = (name) => readFileSync(join(ROOT, 'examples/rbac', name), 'utf8');

const test = suite('the cluster that Helm uses', { seconds: 240 });

/** Only the namespace shop of prod holds a Deployment. */
let prod, dev, proxy, deployer;
/** Paths of one kubeconfig, by its current context. */
let kubeconfigAt;

test.before(async () => {
  [prod, dev] = await Promise.all([startControlPlane(), startControlPlane()]);
  for (const cluster of [prod, dev]) {
    cluster.startControllers(['root-ca-cert-publisher']);
    await cluster.api.create('/api/v1/namespaces', { metadata: { name: 'shop' } });
    await until('the ConfigMap', async () => (await cluster.api.list('/api/v1/namespaces/shop/configmaps')).length > 0);
  }
  const rbac = (kind, name, body) => object('rbac.authorization.k8s.io/v1', kind, name, body);
  const bind = (kind, name, subject) =>
    rbac('RoleBinding', `${subject.name}-${name}`, { roleRef: { kind, name }, subjects: [subject] });
  await prod.apply('shop', `${example('reader.yaml')}---\n${example('binding.yaml').replaceAll('operators', 'shop')}`);
  await prod.apply('shop', [
    web('web'),
    ...['deployer', 'partial'].map((name) => object('v1', 'ServiceAccount', name)),
    rbac('Role', 'deploy', {
      rules: [{ apiGroups: ['', 'apps'], resources: ['secrets', 'deployments'], verbs: ['*'] }],
    }),
    bind('Role', 'deploy', { kind: 'ServiceAccount', name: 'deployer' }),
    bind('ClusterRole', 'syncguard-neighbors', { kind: 'ServiceAccount', name: 'partial' }),
    bind('ClusterRole', 'cluster-admin', { kind: 'Group', name: 'admins' }),
  ]);
  deployer = await prod.tokenOf('shop', 'deployer');
  proxy = await httpProxy(new URL(prod.server).port);

  const entry = ({ server, caFile }, more) => ({ server, 'certificate-authority': caFile, ...more });
  const tunnel = { 'proxy-url': `http://${proxy.host}` };
  const clusters = {
    prod: entry(prod),
    dev: entry(dev),
    'prod-by-proxy': entry(prod, tunnel),
    'prod-at-dev-address': entry(prod, { ...tunnel, server: dev.server }),
  };
  const users = {
    prod: { token: prod.api.token },
    dev: { token: dev.api.token },
    reader: { token: await prod.tokenOf('shop', 'syncguard') },
    partial: { token: await prod.tokenOf('shop', 'partial') },
    stranger: { token: 'wrong' },
  };
  const contexts = {
    dev: { cluster: 'dev', user: 'dev' },
    prod: { cluster: 'prod', user: 'prod' },
    shop: { cluster: 'prod', user: 'prod', namespace: 'shop' },
    stranger: { cluster: 'prod', user: 'stranger' },
    reader: { cluster: 'prod', user: 'reader' },
    'reader-by-proxy': { cluster: 'prod-by-proxy', user: 'reader' },
    'partial-by-proxy': { cluster: 'prod-by-proxy', user: 'partial' },
    lookalike: { cluster: 'prod-at-dev-address', user: 'prod' },
  };
  const list = (key, entries) => Object.entries(entries).map(([name, value]) => ({ name, [key]: value }));
  const whole = {
    clusters: list('cluster', clusters),
    users: list('user', users),
    contexts: list('context', contexts),
  };
  kubeconfigAt = (current) =>
    join(folderWith({ config: JSON.stringify({ ...whole, 'current-context': current }) }), 'config');
});
test.after(() => (proxy.close(), prod.stop(), dev.stop()));

/** Only a run that has read shop in prod says this. */
function readProd({ status, stderr }) {
  assert.is(status, 1, stderr);
  assert.match(stderr, '+   app: other');
}

for (const major of [3, 4]) {
  /** The current context is dev, unless `env` has another KUBECONFIG. */
  const helm = (line, { own = [], env, manifests = web('other'), files, last = [] } = {}) => {
    const [command, ...flags] = line.split(' ');
    const args = [command, 'shop', 'chart', ...flags, ...postRenderer(major, ['--live', ...own]), ...last];
    return runHelm(major, manifests, args, { env: { KUBECONFIG: kubeconfigAt('dev'), ...env }, files });
  };
  const at = (context, env) => ({ env: { KUBECONFIG: kubeconfigAt(context), ...env } });

  test(`Helm ${major}: the context, by variable or flag`, async () => {
    readProd(await helm('upgrade -i -n shop', { env: { HELM_KUBECONTEXT: 'prod' }, own: ['--namespace=shop'] }));
    readProd(await helm('upgrade -i -n shop --kube-context prod', { env: { HELM_KUBECONTEXT: 'dev' } }));
    readProd(await helm('template -n shop --kube-context=prod'));
    readProd(await helm('install -n shop --kubeconfig mine', { files: { mine: readFileSync(kubeconfigAt('prod')) } }));
    const elsewhere = await helm('install -n shop --dry-run=server --kube-context=dev', at('prod'));
    assert.is(elsewhere.status, 0, elsewhere.stderr);
  });

  test(`Helm ${major}: the server and the credentials, with or without a kubeconfig`, async () => {
    const { server, caFile, api } = prod;
    const env = { HELM_KUBEAPISERVER: server, HELM_KUBECAFILE: caFile, HELM_KUBETOKEN: api.token };
    readProd(await helm('install -n shop', { env }));
    readProd(await helm('install -n shop', { env: { ...env, KUBECONFIG: join(folderWith(), 'none') } }));
    readProd(
      await helm(
        `install -n shop --kube-apiserver ${server} --kube-insecure-skip-tls-verify --kube-token ${api.token}`,
      ),
    );
    const named = `--kube-apiserver=${server.replace('127.0.0.1', 'localhost')} --kube-tls-server-name kubernetes`;
    readProd(await helm(`install -n shop ${named} --kube-ca-file ca`, { env, files: { ca: readFileSync(caFile) } }));
  });

  test(`Helm ${major}: the user, and that of the current context where Helm's may not list`, async () => {
    const account = 'system:serviceaccount:shop:deployer';
    const asDeployer = `install -n shop --kube-context prod --kube-as-user ${account}`;
    assert.match((await helm(asDeployer)).stderr, `forbidden: User "${account}" cannot list`);
    readProd(await helm(`${asDeployer} --kube-as-group admins --kube-as-group others`));
    const env = { HELM_KUBEASUSER: 'ada', HELM_KUBEASGROUPS: 'others,admins' };
    readProd(await helm('install -n shop --kube-context prod', { env }));

    readProd(await helm('install -n shop', at('reader', { HELM_KUBETOKEN: deployer })));
    const { stderr } = await helm('install -n shop', at('stranger', { HELM_KUBETOKEN: deployer }));
    assert.match(stderr, `forbidden: User "${account}" cannot list`);
    assert.not.match(stderr, deployer);
  });

  test(`Helm ${major}: the namespace`, async () => {
    for (const flags of ['-in shop', '-i -nshop', '-i -n=shop', '-i -n default --namespace=shop'])
      readProd(await helm(`upgrade ${flags}`, at('prod', { HELM_NAMESPACE: 'default' })));
    readProd(await helm('install', at('prod', { HELM_NAMESPACE: 'shop' })));
    readProd(await helm('install', at('shop')));
    readProd(await helm('install -n shop', { ...at('prod'), own: ['--namespace=default'] }));
    readProd(await helm('install', { ...at('prod'), own: ['--namespace=shop'], manifests: web('other', 'shop') }));
    readProd(await helm('template -n default', { ...at('prod'), own: ['--namespace=shop'] }));
  });

  test(`Helm ${major}: an option for syncguard that Helm takes for its own too`, async () => {
    const options = { ...at('prod'), last: ['--post-renderer-args', '--namespace=shop'] };
    readProd(await helm('install', options));
    const manifests = object('v1', 'ConfigMap', 'settings');
    assert.match((await helm('install --dry-run=server', { ...options, manifests })).stdout, 'NAMESPACE: shop');
  });

  test(`Helm ${major}: syncguard's own context or kubeconfig, for the same cluster`, async () => {
    const env = { HELM_KUBECONTEXT: 'prod', HELM_KUBETOKEN: deployer };
    for (const own of [
      '--context=reader',
      '--context=reader-by-proxy',
      `--kubeconfig=${kubeconfigAt('reader')}`,
      `--kubeconfig=${kubeconfigAt('dev')}`,
    ])
      readProd(
        await helm('install -n shop', { env: own.includes('proxy') ? { HELM_KUBECONTEXT: 'prod' } : env, own: [own] }),
      );
    const none = { KUBECONFIG: join(folderWith(), 'none') };
    readProd(
      await helm(`install -n shop --kubeconfig ${kubeconfigAt('prod')}`, { env: none, own: ['--context=reader'] }),
    );
    readProd(await helm('template -n shop', { own: ['--context=prod'] }));

    const unsure = await helm('install -n shop --kube-context prod', { own: ['--context=partial-by-proxy'] });
    readProd(unsure);
    assert.match(unsure.stderr, 'cannot tell whether they are the same');
  });

  test(`Helm ${major}: through a script that sets KUBECONFIG`, async () => {
    const reader = prod.kubeconfigFor({ user: { token: await prod.tokenOf('shop', 'syncguard') } });
    // Helm 4's stderr is within reach only of its own child.
    const script = `#!/bin/sh\nKUBECONFIG=${reader} ${major === 4 ? 'exec' : ''} ${process.execPath} ${BIN} "$@"\n`;
    const folder = folderWith({ syncguard: script });
    chmodSync(join(folder, 'syncguard'), 0o755);
    const env = { PATH: folder + delimiter + process.env.PATH };
    readProd(await helm('install --kube-context shop', { env }));
    assert.match((await helm('install -n shop', { env })).stderr, 'which is another');
  });

  test(`Helm ${major}: syncguard's own context, for another cluster, stops the install`, async () => {
    for (const [helms, own] of [
      ['prod', 'dev'],
      ['lookalike', 'dev'],
    ]) {
      const { status, stderr } = await helm(`install -n shop --kube-context ${helms}`, { own: [`--context=${own}`] });
      assert.is(status, 1);
      assert.match(stderr, new RegExp(`Helm uses the cluster ${helms} .* told to read ${own} .* which is another`));
    }
    assert.equal(await prod.api.list('/api/v1/namespaces/shop/secrets'), []);
  });
}

test("where Helm's process is out of sight, its variables count, but not for the namespace", async () => {
  const env = { KUBECONFIG: kubeconfigAt('dev'), HELM_KUBECONTEXT: 'prod', HELM_NAMESPACE: 'shop' };
  const start = (...args) => syncguard(['helm', '--live', ...args], { input: toYaml(web('other')), env });
  readProd(await start('--namespace=shop'));
  assert.match((await start()).stderr, '--live needs --namespace');
});

test('ps, which macOS needs, tells of a process what /proc does', () => {
  const { parent, args } = readFromProc(process.pid);
  assert.equal(readFromPs(process.pid), { parent, args: args.join(' ').split(/\s+/) });
});
