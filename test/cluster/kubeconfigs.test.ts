import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { parse, stringify } from 'yaml';
import { Client } from '../../src/cluster/client.ts';
import { BIN, folderWith, run, syncguard, writeFiles } from '../support/cli.ts';
import { controlPlane, freePort, startControlPlane, until } from '../support/control-plane.ts';
import { deployment, object, toYaml } from '../support/manifests.ts';
import { CLIENT, startIssuer } from '../support/oidc-issuer.ts';
import { httpProxy, socksProxy } from '../support/proxies.ts';
import { suite } from '../support/suite.ts';
import { findTool } from '../support/tools.ts';

const test = suite('kubeconfigs that kubectl accepts');
const IDLE = { spec: { replicas: 0 } };
const web = deployment('web', { app: 'web' }, IDLE);
/** Refused only by a run that has read the deployed one. */
const changed = toYaml(deployment('web', { app: 'other' }, IDLE));
const GET = ['get', 'deployment/web'];

let cluster, issuer, namespace, port;
const servers = [];
const started = async (server) => (servers.push(await server), server);

test.before(async () => {
  const shared = await controlPlane();
  issuer = await started(startIssuer(shared));
  cluster = await startControlPlane({
    'oidc-issuer-url': issuer.url,
    'oidc-ca-file': shared.caFile,
    'oidc-client-id': CLIENT.id,
    'oidc-username-prefix': '-',
  });
  issuer.caFile = shared.caFile;
  ({ port } = new URL(cluster.server));
  namespace = await cluster.newNamespace();
  const binding = object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'readers', {
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [
      { kind: 'User', name: 'ada' },
      { kind: 'Group', name: 'readers' },
    ],
  });
  await cluster.apply(namespace, [web, binding]);
  const path = config({ user: { token: issuer.idToken(3600) } });
  await until('the API server to trust the issuer', async () => (await kubectl(path)).status === 0, 90, 500);
});
test.after(() => (servers.forEach((server) => server.close()), cluster.stop()));

const config = (more) => cluster.kubeconfigFor({ context: { namespace }, ...more });
const kubectl = (path, env, args = GET) => run(findTool('kubectl'), ['--kubeconfig', path, ...args], { env });
const live = (path, env, ...args) => syncguard(['--live', '--kubeconfig', path, ...args], { input: changed, env });

function sawDeployed({ status, stderr }) {
  assert.is(status, 1, stderr);
  assert.match(stderr, '[immutable-selector]');
}

function couldNotRun({ status, stdout, stderr }, cause) {
  assert.equal([status, stdout], [2, ''], stderr);
  assert.match(stderr, cause);
  assert.not.match(stderr, /internal error|hunter2|refresh-|eyJ/);
}

async function bothRead(path, env) {
  const { status, stderr } = await kubectl(path, env);
  assert.is(status, 0, stderr);
  sawDeployed(await live(path, env));
}

function expiredLogin(more) {
  const settings = {
    'idp-issuer-url': issuer.url,
    'idp-certificate-authority': issuer.caFile,
    'client-id': CLIENT.id,
    'client-secret': CLIENT.secret,
    'id-token': issuer.idToken(-60),
    'refresh-token': issuer.refreshToken(),
    ...more,
  };
  const path = config({ user: { 'auth-provider': { name: 'oidc', config: settings } } });
  writeFileSync(path, `# mine\n${stringify(JSON.parse(readFileSync(path, 'utf8')), { lineWidth: 0 })}`);
  return path;
}

async function withIssuer(mode, work) {
  issuer.mode = mode;
  await work().finally(() => (issuer.mode = 'header'));
}

for (const mode of ['header', 'form']) {
  test(`an expired OIDC token is refreshed once and saved, with the client's secret in the ${mode}`, () =>
    withIssuer(mode, async () => {
      assert.is((await kubectl(expiredLogin())).status, 0);
      const path = expiredLogin();
      const [before, { refreshes }] = [readFileSync(path, 'utf8'), issuer];
      sawDeployed(await live(path));
      const after = readFileSync(path, 'utf8');
      const withoutTokens = (text) => text.replace(/(?<=(id|refresh)-token: ).*/g, '');
      assert.is(withoutTokens(after), withoutTokens(before));
      await bothRead(path);
      assert.is(issuer.refreshes, refreshes + 1);

      // The refresh token that was saved is the one that the issuer still takes.
      writeFileSync(path, after.replace(/(?<=id-token: ).*/, issuer.idToken(-60)));
      assert.is((await kubectl(path)).status, 0);
    }));
}

test('an OIDC token that kubectl has refreshed meanwhile is taken from the file', async () => {
  const path = expiredLogin();
  const client = new Client({ kubeconfig: path });
  assert.is((await kubectl(path)).status, 0);
  assert.is((await client.request('GET', '/apis')).kind, 'APIGroupList');
});

test('a refreshed OIDC token serves although the kubeconfig is read-only', async () => {
  const data = readFileSync(issuer.caFile, 'base64');
  const path = expiredLogin({ 'idp-certificate-authority': undefined, 'idp-certificate-authority-data': data });
  // The mount is private to this process, and holds for root too.
  const script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"';
  const args = ['-rm', 'sh', '-c', script, dirname(path), process.execPath, BIN, '--live', '--kubeconfig', path];
  const result = await run('unshare', args, { input: changed });
  sawDeployed(result);
  assert.match(result.stderr, 'cannot save the refreshed OIDC token');
});

test('a refresh that fails says what to do, and shows no token', async () => {
  couldNotRun(await live(expiredLogin({ 'refresh-token': 'refresh-revoked' })), 'Log in again');
  couldNotRun(await live(expiredLogin({ 'refresh-token': undefined })), 'Log in again');
  couldNotRun(await live(expiredLogin({ 'idp-certificate-authority': undefined })), /OIDC issuer.*certificate/);
  await withIssuer('down', async () => couldNotRun(await live(expiredLogin()), 'a retry may help'));
});

test('a plugin is told of the cluster what kubectl tells it', async () => {
  const extension = { audience: 'shop', regions: ['north', 7] };
  for (const extensions of [
    undefined,
    [
      { name: 'other', extension: {} },
      { name: 'client.authentication.k8s.io/exec', extension },
    ],
  ]) {
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: './plugin.sh',
      interactiveMode: 'Never',
      provideClusterInfo: true,
    };
    const path = config({ cluster: { extensions }, user: { exec } });
    const credential = { apiVersion: exec.apiVersion, kind: 'ExecCredential', status: { token: cluster.api.token } };
    const folder = writeFiles(dirname(path), {
      'plugin.sh': `#!/bin/sh\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >> "$0.log"\necho '${JSON.stringify(credential)}'\n`,
    });
    chmodSync(join(folder, 'plugin.sh'), 0o755);
    await bothRead(path);
    const told = readFileSync(join(folder, 'plugin.sh.log'), 'utf8')
      .trim()
      .split(/\n+/)
      .map((line) => JSON.parse(line));
    assert.equal(told.at(-1), told[0]);
    assert.equal(told.at(-1).spec.cluster.config, extensions ? extension : null);
  }
});

test('it impersonates as kubectl does', async () => {
  const as = {
    as: 'bob',
    'as-uid': '7',
    'as-groups': ['readers', 'équipe'],
    'as-user-extra': { 'example.com/why': ['a', 'b'] },
  };
  const path = config({ user: { token: cluster.api.token, ...as } });
  await bothRead(path);
  const review = await new Client({ kubeconfig: path }).request(
    'POST',
    '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    {},
  );
  assert.equal(review.status, JSON.parse((await kubectl(path, {}, ['auth', 'whoami', '-o', 'json'])).stdout).status);
});

test('an authority that is no root', async () => {
  const [first] = readFileSync(cluster.caFile, 'utf8').split(/(?<=END CERTIFICATE-----\n)/);
  await bothRead(
    config({ cluster: { 'certificate-authority': undefined, 'certificate-authority-data': btoa(first) } }),
  );
});

test('a token comes before an auth-provider', async () => {
  await bothRead(
    config({
      user: {
        token: cluster.api.token,
        'auth-provider': { name: 'oidc', config: { 'idp-issuer-url': issuer.url, 'client-id': 'other' } },
      },
    }),
  );
});

test('a kubeconfig in UTF-16, with a repeated key and a user that is empty', async () => {
  const path = config();
  const whole = parse(readFileSync(path, 'utf8'));
  whole.users.push({ name: 'empty', user: null }, { name: 'emptier' });
  writeFileSync(path, `\uFEFFcurrent-context: old\n${stringify(whole)}`, 'utf16le');
  await bothRead(path);
});

test("in a pod, a context with no namespace has the pod's", async () => {
  const account = folderWith({ token: 'unused', namespace, 'ca.crt': readFileSync(cluster.caFile) });
  const place = '/var/run/secrets/kubernetes.io/serviceaccount';
  const script = `mount -t tmpfs tmpfs /var/run && mkdir -p ${place} && cp "$0"/* ${place} && exec "$@"`;
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: port, KUBECONFIG: cluster.kubeconfig };
  const inPod = (...args) => run('unshare', ['-rm', 'sh', '-c', script, account, ...args], { input: changed, env });
  assert.is((await inPod(findTool('kubectl'), ...GET)).status, 0);
  sawDeployed(await inPod(process.execPath, BIN, '--live'));
});

/** The certificate does not hold the host, so it is checked against a name that it does hold. */
const at = (host, more) =>
  config({ cluster: { server: `https://${host}:${port}`, 'tls-server-name': 'kubernetes', ...more } });
/** Leads to this machine, but is no loopback address, for which HTTPS_PROXY would not count. */
const OUTSIDE = '0.0.0.0';

for (const [scheme, start] of [
  ['socks5', socksProxy],
  ['http', httpProxy],
]) {
  test(`a ${scheme}:// proxy looks up the server's name, and the certificate is still checked`, async () => {
    const proxy = await started(start(port));
    const url = `${scheme}://${proxy.host}`;
    await bothRead(at('private.invalid', { 'proxy-url': url }));
    await bothRead(at('private.invalid'), { HTTPS_PROXY: url });
    await bothRead(config({ cluster: { 'proxy-url': url } }));
    assert.equal([...new Set(proxy.asked)], ['private.invalid', '127.0.0.1']);
    const unnamed = at(OUTSIDE, { 'proxy-url': url, 'tls-server-name': undefined });
    assert.match((await kubectl(unnamed)).stderr, 'certificate');
    couldNotRun(await live(unnamed), 'certificate');
  });
}

test('HTTPS_PROXY counts where it does for kubectl', async () => {
  const proxy = await started(httpProxy(port));
  const other = await started(httpProxy(port));
  const HTTPS_PROXY = `http://${proxy.host}`;
  for (const [path, env, expected] of [
    [at(OUTSIDE), { https_proxy: proxy.host }, true],
    [at(OUTSIDE), { HTTPS_PROXY, NO_PROXY: `10.0.0.0/8, ${OUTSIDE}:1` }, true],
    [at(OUTSIDE), { HTTPS_PROXY, NO_PROXY: 'example.com, 0.0.0.0/8' }, false],
    [at(OUTSIDE), { HTTPS_PROXY, no_proxy: `${OUTSIDE}:${port}` }, false],
    [at(OUTSIDE), { HTTP_PROXY: HTTPS_PROXY }, false],
    [at(OUTSIDE, { 'proxy-url': `http://${other.host}` }), { HTTPS_PROXY }, false],
    [config(), { HTTPS_PROXY }, false],
  ]) {
    assert.is((await kubectl(path, env)).status, 0);
    assert.is(proxy.asked.splice(0).length > 0, expected, `kubectl ${JSON.stringify(env)}`);
    sawDeployed(await live(path, env));
    assert.is(proxy.asked.splice(0).length > 0, expected, JSON.stringify(env));
  }
});

const refuse = (socket) => (socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n'), true);

test("a proxy's password is sent, and is in no message", async () => {
  const wanted = `Basic ${btoa('ada:hunter2@')}`;
  const proxy = await started(
    httpProxy(port, ({ headers }, socket) => headers['proxy-authorization'] !== wanted && refuse(socket)),
  );
  const through = (url) => config({ cluster: { 'proxy-url': url } });
  await bothRead(through(`http://ada:hunter2%40@${proxy.host}`));
  couldNotRun(await live(through(`http://ada:hunter2@${proxy.host}`)), `407, through the proxy ${proxy.host}`);
  couldNotRun(await live(through(`ftp://ada:hunter2@${proxy.host}`)), 'proxy-url is not an http://');
});

test('a server that HTTPS_PROXY does not reach is read directly, if its certificate is checked', async () => {
  const refusing = await started(httpProxy(port, (_, socket) => refuse(socket)));
  const stalled = await started(httpProxy(port, () => true));
  const unchecked = at(OUTSIDE, { 'certificate-authority': undefined, 'insecure-skip-tls-verify': true });
  for (const [HTTPS_PROXY, cause] of [
    [refusing.host, 'through the proxy'],
    [`127.0.0.1:${await freePort()}`, 'through the proxy'],
    [stalled.host, 'timed out'],
    ['ftp://127.0.0.1', 'HTTPS_PROXY is not an http://'],
  ]) {
    const result = await live(at(OUTSIDE), { HTTPS_PROXY }, '--request-timeout=5');
    sawDeployed(result);
    assert.match(result.stderr, 'Add that to NO_PROXY');
    couldNotRun(await live(unchecked, { HTTPS_PROXY }, '--request-timeout=5'), cause);
  }
  couldNotRun(
    await live(at(OUTSIDE, { 'tls-server-name': 'other' }), { HTTPS_PROXY: refusing.host }),
    'through the proxy',
  );
});
