import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import { delimiter, dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { Client } from '../../src/cluster/client.ts';
import { Resources } from '../../src/cluster/resources.ts';
import { BIN, folderWith, ROOT, run, syncguard, writeFiles } from '../support/cli.ts';
import { controlPlane, freePort, until } from '../support/control-plane.ts';
import { rolledOut } from '../support/endpoints.ts';
import { deployment, fromYaml, NAME, object, operator, pick, service, toYaml, workload } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('--live, under the documented role');
const IDLE = { spec: { replicas: 0 } };
const web = deployment('web', { app: 'web' }, IDLE);
/** Refused only by a run that has read the deployed one. */
const changed = toYaml(deployment('web', { app: 'other' }, IDLE));
const example = (name) => readFileSync(join(ROOT, 'examples/rbac', name), 'utf8');
const isDeployments = (url) => url.includes('/deployments?');

/** A namespace that holds the manifests, and an account that is bound as the example binds it. */
async function tenant(manifests = web) {
  const cluster = await controlPlane();
  const namespace = await cluster.newNamespace();
  const access = `${example('reader.yaml')}---\n${example('binding.yaml').replaceAll('operators', namespace)}`;
  await cluster.apply(namespace, `${access}---\n${toYaml(manifests)}`);
  const token = await cluster.tokenOf(namespace, 'syncguard');
  const config = (more) => cluster.kubeconfigFor({ user: { token }, context: { namespace }, ...more });
  const live = (args = [], { input = changed, cwd, ...more } = {}) =>
    syncguard([...args, '--live', '--kubeconfig', config(more)], { input, cwd });
  return { cluster, namespace, token, config, live };
}

let shared;
const webTenant = () => (shared ??= tenant());

const servers = [];
test.after(() => servers.forEach((server) => server.close().closeAllConnections()));

/** Stands in front of the API server and notes each request. `intercept` returns true for one that it has dealt with. */
async function proxy({ server, caFile, keyFile }, intercept = () => false, { plainAs } = {}) {
  const cert = readFileSync(caFile);
  const agent = new Agent({ ca: cert, keepAlive: true });
  const seen = [];
  const handle = (incoming, response) => {
    const { method, url, headers } = incoming;
    seen.push({ method, url, authorization: headers.authorization });
    if (intercept(url, response)) return;
    const sent = { ...headers, ...(plainAs && { authorization: `Bearer ${plainAs}` }) };
    request(server + url, { method, headers: sent, agent }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    )
      .on('error', () => response.destroy())
      .end();
  };
  const front = plainAs ? createPlainServer(handle) : createServer({ cert, key: readFileSync(keyFile) }, handle);
  servers.push(front);
  const connections = [];
  front.on('connection', (socket) => connections.push(socket));
  await new Promise((resolve) => front.listen(0, '127.0.0.1', resolve));
  const address = `${plainAs ? 'http' : 'https'}://127.0.0.1:${front.address().port}`;
  return { seen, connections, cluster: { server: address }, count: (is) => seen.filter(({ url }) => is(url)).length };
}

function answer(response, code, headers = {}) {
  response.writeHead(code, { 'Content-Type': 'application/json', ...headers });
  response.end(JSON.stringify({ kind: 'Status', code }));
  return true;
}

function sawDeployed({ status, stdout, stderr }) {
  assert.equal([status, stdout], [1, ''], stderr);
  assert.match(stderr, '[immutable-selector]');
}

function couldNotRun({ status, stdout, stderr }, cause) {
  assert.equal([status, stdout], [2, ''], stderr);
  assert.match(stderr, cause);
  assert.not.match(stderr, 'internal error');
}

/** A user whose credentials come from a script that is named relative to the kubeconfig. */
function withPlugin(config, script, exec) {
  const path = config({
    user: { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin.cjs', ...exec } },
  });
  const folder = writeFiles(dirname(path), { 'plugin.cjs': `#!${process.execPath}\n${script}` });
  chmodSync(join(folder, 'plugin.cjs'), 0o755);
  const start = (...args) => syncguard(['--live', '--kubeconfig', path, ...args], { input: changed });
  return { folder, start };
}

test("the context's namespace is the default, and -n overrides it", async () => {
  const { live, namespace } = await webTenant();
  sawDeployed(await live());
  sawDeployed(await live(['-n', namespace], { context: { namespace: 'default' } }));
  assert.is((await live([], { input: toYaml(web) })).stdout, toYaml(web));
});

test('several files in KUBECONFIG merge as for kubectl, and --context picks one', async () => {
  const { config } = await webTenant();
  const whole = JSON.parse(readFileSync(config(), 'utf8'));
  const stranger = { name: 'stranger', context: { cluster: 'test', user: 'stranger' } };
  const folder = folderWith({
    empty: '',
    first: JSON.stringify({ ...whole, clusters: null, contexts: [...whole.contexts, { name: 'unfinished' }] }),
    second: JSON.stringify({
      'current-context': 'stranger',
      clusters: whole.clusters,
      contexts: [stranger],
      users: ['test', 'stranger'].map((name) => ({ name, user: { token: 'wrong' } })),
    }),
  });
  const KUBECONFIG = ['missing', 'empty', 'first', 'second'].map((name) => join(folder, name)).join(delimiter);
  const start = (...args) => syncguard(['--live', ...args], { input: changed, env: { KUBECONFIG } });
  sawDeployed(await start());
  couldNotRun(await start('--context', 'stranger'), 'unauthorized');
  couldNotRun(await start('--context', 'nowhere'), 'no context "nowhere"');
});

test('a missing or broken kubeconfig is an error that quotes no credential', async () => {
  couldNotRun(await syncguard(['--live'], { input: changed }), 'no kubeconfig');
  const files = { config: 'users:\n- user: {token: hunter2\n' };
  const result = await syncguard(['--live', '--kubeconfig', 'config'], { input: changed, files });
  couldNotRun(result, 'cannot read this kubeconfig');
  assert.not.match(result.stderr, 'hunter2');
});

test('tokenFile is found beside the kubeconfig, and may end in a newline', async () => {
  const { config, token } = await webTenant();
  const path = config({ user: { tokenFile: 'token' } });
  const start = () => syncguard(['--live', '--kubeconfig', path], { input: changed });
  couldNotRun(await start(), /cannot get credentials.*token/);
  writeFiles(dirname(path), { token: `${token}\n` });
  sawDeployed(await start());
});

test('a plugin gets its arguments, environment and cluster, and runs again when its token is turned down', async () => {
  const { config, token, cluster } = await webTenant();
  const { start, folder } = withPlugin(
    config,
    `const fs = require('fs'), log = __dirname + '/log';
     const token = fs.existsSync(log) ? process.env.TOKEN : 'expired';
     fs.appendFileSync(log, process.env.KUBERNETES_EXEC_INFO + '\\n');
     console.error('log in at', process.argv[2]);
     console.log(JSON.stringify({ status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } }));`,
    { args: ['the portal'], env: [{ name: 'TOKEN', value: token }], provideClusterInfo: true },
  );
  const result = await start();
  sawDeployed(result);
  assert.match(result.stderr, 'log in at the portal');
  const calls = readFileSync(join(folder, 'log'), 'utf8').trim().split('\n');
  assert.equal(
    calls.map((line) => JSON.parse(line).spec.cluster.server),
    [cluster.server, cluster.server],
  );
});

test('a plugin that fails, is missing or prints something else is named as the cause', async () => {
  const { config } = await webTenant();
  const start = (...args) => withPlugin(config, ...args).start();
  couldNotRun(await start('console.error("session expired"); process.exit(3)'), /session expired[^]*status 3/);
  couldNotRun(await start('', { command: './absent', installHint: 'Install it.' }), 'was not found. Install it.');
  couldNotRun(await start('console.log("{}")'), 'gave no token');
  const result = await start('console.log("hunter2")');
  couldNotRun(result, 'printed no JSON');
  assert.not.match(result.stderr, 'hunter2');
});

test('a plugin that hangs is ended, and so is the run', async () => {
  const { config } = await webTenant();
  const { start, folder } = withPlugin(
    config,
    `require('fs').writeFileSync(__dirname + '/pid', String(process.pid));
     process.on('SIGTERM', () => {});
     setTimeout(() => {}, 200_000);`,
  );
  couldNotRun(await start('--request-timeout', '3'), 'timed out after 3 s');
  const pid = readFileSync(join(folder, 'pid'), 'utf8');
  const state = async () => (await run('cat', [`/proc/${pid}/stat`])).stdout;
  await until('the plugin to end', async () => /^$|\) Z /.test(await state()));
});

test('in a pod it uses the service account and its namespace', async () => {
  const { cluster, token, namespace } = await webTenant();
  const account = folderWith({ token, namespace, 'ca.crt': readFileSync(cluster.caFile) });
  const place = '/var/run/secrets/kubernetes.io/serviceaccount';
  // The mount is private to this process.
  const script = `mount -t tmpfs tmpfs /var/run && mkdir -p ${place} && cp "$0"/* ${place} && exec "$@"`;
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(cluster.server).port };
  sawDeployed(
    await run('unshare', ['-rm', 'sh', '-c', script, account, process.execPath, BIN, '--live'], {
      input: changed,
      env,
    }),
  );
});

test('a plain HTTP server, as kubectl proxy gives, works and gets no credentials', async () => {
  const { cluster, token, live } = await webTenant();
  const front = await proxy(cluster, undefined, { plainAs: token });
  sawDeployed(await live([], { cluster: front.cluster }));
  assert.equal(
    front.seen.filter(({ authorization }) => authorization),
    [],
  );
});

test('it only reads, and reads Secrets only when asked', async () => {
  const secret = (value) => object('v1', 'Secret', 'key', { immutable: true, stringData: { key: value } });
  const { cluster, live } = await tenant(secret('hunter1'));
  const front = await proxy(cluster);
  const input = toYaml([web, secret('hunter2')]);
  const unread = await live([], { input, cluster: front.cluster });
  assert.is(unread.stdout, input);
  assert.match(unread.stderr, '--read-secrets');
  assert.is(
    front.count((url) => url.includes('secrets')),
    0,
  );
  assert.equal([...new Set(front.seen.map(({ method }) => method))], ['GET']);

  couldNotRun(await live(['--read-secrets'], { input }), /secrets: forbidden/);
  const read = await live(['--read-secrets'], { input, user: { token: cluster.api.token } });
  assert.is(read.status, 1, read.stderr);
  assert.not.match(read.stderr, /hunter|aHVudGVy/);
});

test('neighbours count for collisions and are not printed', async () => {
  const { live } = await webTenant();
  const { stdout, stderr } = await live([], { input: toYaml(deployment('api', { app: 'web' })) });
  assert.match(stderr, 'Deployment/web');
  assert.equal(
    fromYaml(stdout).map(({ spec }) => spec.selector.matchLabels),
    [{ app: 'web', [NAME]: 'api' }],
  );
});

test('a kind that is not served yet is not deployed', async () => {
  const { live } = await webTenant();
  const input = toYaml(workload('Rollout', 'canary', { app: 'canary' }));
  const { status, stdout, stderr } = await live([], { input });
  assert.equal([status, stdout], [0, input], stderr);
});

test('lists are paged, start again when the token expires, and do not grow with the input', async () => {
  const { cluster, namespace, live } = await tenant();
  const map = (index, value) => object('v1', 'ConfigMap', `map-${1000 + index}`, { immutable: true, data: { value } });
  const indexes = [...Array(510).keys()];
  for (let start = 0; start < indexes.length; start += 30)
    await Promise.all(
      indexes
        .slice(start, start + 30)
        .map((index) => cluster.api.create(`/api/v1/namespaces/${namespace}/configmaps`, map(index, 'a'))),
    );
  const isNextPage = (url) => url.includes('continue=');
  const through = async (maps, intercept) => {
    const front = await proxy(cluster, intercept);
    return { front, ...(await live([], { cluster: front.cluster, input: toYaml([web, maps]) })) };
  };
  const one = await through(map(509, 'b'));
  assert.match(one.stderr, /map-1509[^]*immutable/);
  assert.is(one.front.count(isNextPage), 1);
  const many = await through(indexes.map((index) => [map(index, 'a'), service(`s${index}`, { app: 'web' })]));
  assert.is(many.status, 0, many.stderr);
  assert.is(many.front.seen.length, one.front.seen.length);

  let expiries = 1;
  const once = await through(
    map(509, 'b'),
    (url, response) => isNextPage(url) && expiries-- > 0 && answer(response, 410),
  );
  assert.is(once.stderr, one.stderr);
  assert.is(once.front.seen.length, one.front.seen.length + 2);
  couldNotRun(
    await through(map(509, 'b'), (url, response) => isNextPage(url) && answer(response, 410)),
    'page token expired',
  );
});

test('forbidden, unauthorised, a bad certificate and a closed port are never an empty cluster', async () => {
  const { live } = await webTenant();
  couldNotRun(await live(['-n', 'default']), /forbidden.*cannot list/);
  couldNotRun(await live([], { user: { token: 'wrong' } }), 'unauthorized');
  couldNotRun(await live([], { context: { user: undefined } }), 'forbidden');
  couldNotRun(await live([], { cluster: { 'certificate-authority': undefined } }), 'certificate');
  couldNotRun(await live([], { cluster: { 'tls-server-name': 'other.invalid' } }), 'certificate');
  couldNotRun(await live([], { cluster: { server: `https://127.0.0.1:${await freePort()}` } }), 'ECONNREFUSED');
});

test('a failure says whether a retry can help, and is not remembered', async () => {
  const { cluster, config, live } = await webTenant();
  let fault;
  const front = await proxy(cluster, (url, response) => url === fault?.url && answer(response, fault.code));
  for (const [code, retryable] of [
    [503, true],
    [403, false],
  ]) {
    for (const url of ['/apis', '/apis/apps/v1']) {
      const resources = new Resources(new Client({ kubeconfig: config({ cluster: front.cluster }) }));
      fault = { url, code };
      assert.is((await resources.find('Deployment.apps').catch((error) => error)).retryable, retryable);
      assert.is((await live([], { cluster: front.cluster })).stderr.includes('a retry may help'), retryable);
      fault = undefined;
      assert.is((await resources.find('Deployment.apps')).plural, 'deployments');
    }
  }
});

test('credentials that could not be read are read again', async () => {
  const { config, token } = await webTenant();
  const tokenFile = join(folderWith(), 'token');
  const client = new Client({ kubeconfig: config({ user: { tokenFile } }) });
  assert.match((await client.request('GET', '/apis').catch((error) => error)).message, 'cannot get credentials');
  writeFileSync(tokenFile, token);
  assert.is((await client.request('GET', '/apis')).kind, 'APIGroupList');
});

test('a stall, before or within the reply, is a time-out', async () => {
  const { cluster, live } = await webTenant();
  for (const stall of [() => {}, (response) => response.writeHead(200).write('{')]) {
    const front = await proxy(cluster, (url, response) => url === '/apis' && (stall(response), true));
    couldNotRun(await live(['--request-timeout', '1'], { cluster: front.cluster }), 'timed out after 1 s');
  }
});

test('one failure ends the run while other requests are stalled', async () => {
  const { cluster, live } = await webTenant();
  let stalled = 0;
  const front = await proxy(
    cluster,
    (url, response) => url.includes('limit=') && (stalled++ < 2 || answer(response, 403)),
  );
  couldNotRun(await live(['--request-timeout', '3600'], { cluster: front.cluster }), 'forbidden');
});

for (const [fault, inject, attempts, cause] of [
  ['429 with Retry-After', (response) => answer(response, 429, { 'Retry-After': '1' }), 5, 'too many requests'],
  ['a dropped connection', (response) => response.destroy(), 5, 'connection was lost'],
]) {
  test(`${fault} is retried, and named if it lasts`, async () => {
    const { cluster, live } = await webTenant();
    let faults = 1;
    const passing = await proxy(cluster, (url, response) => isDeployments(url) && faults-- > 0 && inject(response));
    sawDeployed(await live([], { cluster: passing.cluster }));
    const lasting = await proxy(cluster, (url, response) => isDeployments(url) && inject(response));
    couldNotRun(await live([], { cluster: lasting.cluster }), cause);
    assert.equal([passing.count(isDeployments), lasting.count(isDeployments)], [2, attempts]);
  });
}

test('a broken discovery document is not an unserved kind', async () => {
  const { cluster, live } = await webTenant();
  const front = await proxy(cluster, (url, response) => url === '/apis/apps/v1' && answer(response, 503));
  couldNotRun(await live([], { cluster: front.cluster }), 'status 503');
});

test('without --live nothing connects', async () => {
  const { cluster, config } = await webTenant();
  const front = await proxy(cluster);
  const options = { input: toYaml(operator('cache')), cwd: folderWith(), env: { KUBECONFIG: config(front) } };
  for (const args of [[], ['lock', '--first-install'], ['lock', '--check'], ['--baseline', 'syncguard.lock']])
    assert.is((await syncguard(args, options)).status, 0);
  assert.is(front.connections.length, 0);
  await syncguard(['--live'], options);
  assert.ok(front.connections.length > 0);
});

test('lock --live writes what a render from the lock gives, and says what neighbours would change', async () => {
  const api = deployment('api', { app: 'web' }, IDLE);
  const { live, namespace } = await tenant(web);
  const options = { input: toYaml(api), cwd: folderWith() };
  couldNotRun(await live(['lock'], options), 'Name the namespace with -n');
  assert.match((await live(['lock', '-n', namespace], options)).stderr, '--neighbors');
  const check = await syncguard(['lock', '--check'], options);
  assert.is(check.status, 0, check.stderr);
});

test('lock --live writes nothing on a failure, and a rollout that it has yet to record is not stale', async () => {
  const input = toYaml(operator('cache', IDLE));
  const { cluster, namespace, live } = await tenant(input);
  const options = { input, cwd: folderWith() };
  const path = join(options.cwd, 'syncguard.lock');
  couldNotRun(await live(['lock'], { ...options, user: { token: 'wrong' } }), 'unauthorized');
  assert.not.ok(existsSync(path));

  const render = async () => (await syncguard(['--baseline', path], options)).stdout;
  await live(['lock'], options);
  await cluster.apply(namespace, await render());
  await rolledOut(cluster, namespace, 'deployment/cache-controller-manager');
  const check = await live(['lock', '--check'], options);
  assert.is(check.status, 0, check.stderr);
  assert.match(check.stderr, '[unfinished-fix]');

  writeFileSync(join(options.cwd, 'base'), readFileSync(path));
  await live(['lock'], options);
  assert.is(pick(fromYaml(await render()), 'Service/cache-webhook-service').spec.selector[NAME], 'cache');
  assert.is((await syncguard(['lock', '--check', '--base', 'base'], options)).status, 0);
});
