import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Api } from './api.ts';
import { folderWith, run } from './cli.ts';
import { startKubelet } from './kubelet.ts';
import { toYaml } from './manifests.ts';
import { findTool } from './tools.ts';

/**
 * A port on which nothing listens, and that the kernel gives to nobody else while this process runs, since an idle
 * connection holds it. A program that is told its number can still listen there.
 */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const client = connect(port, '127.0.0.1');
  const [[accepted]] = await Promise.all([once(server, 'connection'), once(client, 'connect')]);
  server.close();
  for (const socket of [client, accepted]) socket.on('error', () => {}).unref();
  return port;
}

/** Polls until `probe` gives something truthy. The limit is for a hang, and says nothing about speed. */
export async function until(what, probe, seconds = 90, milliseconds = 50) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(milliseconds)) {
    const result = await probe();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

const CONTROLLERS = [
  'deployment',
  'replicaset',
  'statefulset',
  'daemonset',
  'endpointslice',
  'garbagecollector',
  'namespace',
  'resourcequota',
  'persistentvolume-binder',
  'clusterrole-aggregation',
];

/**
 * The API server authorizes from a cache of each kind of role and binding, and each takes in writes in their order.
 * So once a new object of each kind is in effect, all earlier ones are.
 */
async function untilRolesAreInEffect(api) {
  const name = `marker-${randomUUID()}`;
  const mark = async ([kind, namespace]) => {
    const root = `/apis/rbac.authorization.k8s.io/v1${namespace ? `/namespaces/${namespace}` : ''}`;
    const [roles, bindings] = ['s', 'bindings'].map((end) => `${root}/${kind.toLowerCase()}${end}`);
    const [metadata, user] = [{ name }, `${name}-${kind}`];
    await api.create(roles, { metadata, rules: [{ apiGroups: [''], resources: ['markers'], verbs: ['get'] }] });
    await api.create(bindings, { metadata, roleRef: { kind, name }, subjects: [{ kind: 'User', name: user }] });
    const spec = { user, resourceAttributes: { namespace, resource: 'markers', verb: 'get' } };
    await until(
      `a ${kind} to take effect`,
      async () => (await api.create('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed,
    );
    for (const path of [bindings, roles]) await api.delete(`${path}/${name}`);
  };
  await Promise.all([['ClusterRole'], ['Role', 'default']].map(mark));
}

/** A cluster of its own, with more flags for the API server. Most tests share `controlPlane`. */
export async function startControlPlane(serverFlags = {}) {
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const folder = folderWith({
    'tokens.csv': `${token},admin,admin,system:masters\n`,
    'accounts.key': privateKey.export({ type: 'pkcs1', format: 'pem' }),
  });
  const [etcdPort, peerPort, port] = [await freePort(), await freePort(), await freePort()];
  const [etcd, peer, server] = [
    `http://127.0.0.1:${etcdPort}`,
    `http://127.0.0.1:${peerPort}`,
    `https://127.0.0.1:${port}`,
  ];

  const children = [];
  process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  const launch = (name, flags) => {
    const log = openSync(join(folder, `${name}.log`), 'a');
    children.push(
      spawn(
        findTool(name),
        Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
        { cwd: folder, env: {}, stdio: ['ignore', log, log] },
      ),
    );
    return children.at(-1);
  };
  const checkAlive = () => {
    const dead = children.find((child) => child.exitCode !== null);
    if (dead)
      throw new Error(
        `${dead.spawnfile} stopped:\n${readFileSync(join(folder, `${dead.spawnfile.split('/').at(-1)}.log`), 'utf8').slice(-2000)}`,
      );
  };

  launch('etcd', {
    'data-dir': 'etcd',
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'unsafe-no-fsync': true,
  });
  launch('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'cert-dir': 'certs',
    'endpoint-reconciler-type': 'none',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'service-account-key-file': 'accounts.key',
    'service-account-signing-key-file': 'accounts.key',
    'service-account-issuer': server,
    'service-cluster-ip-range': '10.96.0.0/16,fd00:96::/112',
    'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
    'allow-privileged': true,
    // Two kinds in the table of immutable fields are not served by default.
    'feature-gates': 'ClusterTrustBundle=true,StorageVersionMigrator=true',
    'runtime-config': 'certificates.k8s.io/v1beta1=true,storagemigration.k8s.io/v1alpha1=true',
    ...serverFlags,
  });
  const caFile = join(folder, 'certs/apiserver.crt');
  await until(
    'the API server to make its certificate',
    () => (checkAlive(), existsSync(join(folder, 'certs/apiserver.key'))),
  );
  const api = new Api(server, readFileSync(caFile), token);
  await until(
    'the API server',
    () => (
      checkAlive(),
      api
        .get('/api/v1/namespaces/default')
        .then(() => api.get('/readyz'))
        .catch(() => false)
    ),
  );

  /** Writes a kubeconfig and returns its path. `user`, `cluster` and `context` replace or add to the administrator's. */
  const kubeconfigFor = ({ user = { token }, cluster, context } = {}) => {
    const path = join(folderWith(), 'kubeconfig');
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': caFile, ...cluster } }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', ...context } }],
    };
    writeFileSync(path, JSON.stringify(config));
    return path;
  };
  const kubeconfig = kubeconfigFor();
  /** Returns a function that stops them. */
  const startControllers = (names) => {
    const child = launch('kube-controller-manager', {
      kubeconfig,
      'secure-port': 0,
      'leader-elect': false,
      controllers: names.join(),
      'kube-api-qps': 500,
      'kube-api-burst': 500,
    });
    return () => child.kill('SIGKILL');
  };
  startControllers(CONTROLLERS);

  const kubectl = (args, manifests) =>
    run(findTool('kubectl'), ['--kubeconfig', kubeconfig, ...args], { input: manifests && toYaml(manifests) });
  let namespaces = 0;
  return {
    server,
    caFile,
    keyFile: join(folder, 'certs/apiserver.key'),
    etcd,
    api,
    kubeconfig,
    kubeconfigFor,
    kubectl,
    startControllers,
    stop: () => children.forEach((child) => child.kill('SIGKILL')),
    kubelet: await startKubelet(api),
    /** `kubectl apply`, which must succeed. */
    async apply(namespace, manifests, ...flags) {
      const { status, stdout, stderr } = await kubectl(
        ['apply', ...(namespace ? ['-n', namespace] : []), '--validate=false', '-f', '-', ...flags],
        manifests,
      );
      if (status !== 0) throw new Error(stderr);
      return stdout;
    },
    async newNamespace() {
      const name = `case-${++namespaces}`;
      await api.create('/api/v1/namespaces', { metadata: { name } });
      return name;
    },
    /** It has the rights of all roles and bindings that were written before. */
    async tokenOf(namespace, account) {
      await untilRolesAreInEffect(api);
      return (await api.create(`/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`, { spec: {} })).status
        .token;
    },
  };
}

let started;

/** etcd, an API server, controllers and a stand-in kubelet on loopback, shared by the run and stopped when it ends. */
export function controlPlane() {
  return (started ??= startControlPlane());
}
