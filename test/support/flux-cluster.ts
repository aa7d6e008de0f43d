// A control plane with Flux's kinds and the controller as it is shipped. The tests play Flux's part, with real kustomize.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { create } from 'tar';
import { digestOf } from './chart-servers.ts';
import { BIN, folderWith, isolatedEnv, ROOT, run, writeFiles } from './cli.ts';
import { controlPlane, until } from './control-plane.ts';
import { addCrds, crd, removeCrds } from './custom-kinds.ts';
import { deployment, fromYaml, object, toYaml } from './manifests.ts';
import { findTool, toolPath } from './tools.ts';

export const FLUX = 'flux-system';
const [KUSTOMIZE, HELM, SOURCE] = ['kustomize', 'helm', 'source'].map((name) => `${name}.toolkit.fluxcd.io`);
const KINDS = {
  Kustomization: [KUSTOMIZE, 'v1', 'kustomizations'],
  HelmRelease: [HELM, 'v2', 'helmreleases'],
  GitRepository: [SOURCE, 'v1', 'gitrepositories'],
  OCIRepository: [SOURCE, 'v1', 'ocirepositories'],
  Bucket: [SOURCE, 'v1', 'buckets'],
  HelmRepository: [SOURCE, 'v1', 'helmrepositories'],
  HelmChart: [SOURCE, 'v1', 'helmcharts'],
  ExternalArtifact: [SOURCE, 'v1', 'externalartifacts'],
};
const DEFINITIONS = Object.entries(KINDS).map(([kind, [group, name, plural]]) => {
  const definition = crd(kind, plural, group, 'Namespaced');
  Object.assign(definition.spec.versions[0], { name, subresources: { status: {} } });
  return definition;
});

export const fluxObject = (kind, name, spec, options) =>
  object(KINDS[kind].slice(0, 2).join('/'), kind, name, { spec }, options);
export const pathTo = (kind, namespace, name = '') =>
  `/apis/${KINDS[kind].slice(0, 2).join('/')}/namespaces/${namespace}/${KINDS[kind][2]}/${name}`;

/** A Kustomization that has opted in, for the folder of its name. */
export function guarded(name, namespace, { source = 'GitRepository/repo', annotations, ...spec } = {}) {
  const own = { path: `./${name}`, targetNamespace: namespace, sourceRef: { kind: 'ExternalArtifact', name }, ...spec };
  return fluxObject('Kustomization', name, own, { annotations: { 'syncguard.dev/source': source, ...annotations } });
}

export function archiveOf(files) {
  const cwd = folderWith(files);
  const file = join(folderWith(), 'source.tar.gz');
  create({ cwd, file, sync: true, gzip: true, portable: true, noMtime: true }, readdirSync(cwd));
  return readFileSync(file);
}

export const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);

/** Nothing once it has ended. */
export function programOf(pid) {
  try {
    return basename(readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')[0]);
  } catch {
    return '';
  }
}

/** Stands between the controller and the API server, so that a test can cut the connections. */
async function relayTo(server) {
  const sockets = new Set();
  const relay = { isCut: false, cut: () => ((relay.isCut = true), sockets.forEach((each) => each.destroy())) };
  const listener = createTcpServer((near) => {
    if (relay.isCut) return near.destroy();
    const far = connect(new URL(server).port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from
        .on('error', () => {})
        .on('close', () => (sockets.delete(from), to.destroy()))
        .pipe(to);
    }
  });
  await once(listener.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(relay, { server: `https://127.0.0.1:${listener.address().port}` });
}

export async function fluxCluster({ isRelayed = true } = {}) {
  const cluster = await controlPlane();
  const { api } = cluster;
  await cluster.apply('', object('v1', 'Namespace', FLUX));
  await addCrds(cluster, DEFINITIONS);
  const installed = await cluster.kubectl(['apply', '-k', join(ROOT, 'deploy/flux')]);
  if (installed.status !== 0 || installed.stderr !== '') throw new Error(installed.stderr);
  const setFluxFlags = (...args) => {
    const controller = deployment('kustomize-controller', { app: 'kustomize-controller' }, { spec: { replicas: 0 } });
    controller.spec.template.spec.containers[0].args = args;
    return cluster.apply(FLUX, controller);
  };
  await setFluxFlags();

  const served = new Map();
  const downloads = createServer(({ url }, response) =>
    response.writeHead(served.has(url) ? 200 : 404).end(served.get(url)),
  );
  await once(downloads.listen(0, '127.0.0.1').unref(), 'listening');
  const relay = await relayTo(cluster.server);
  const user = { token: await cluster.tokenOf(FLUX, 'syncguard') };
  const kubeconfig = cluster.kubeconfigFor({
    user,
    context: { namespace: FLUX },
    cluster: isRelayed ? { server: relay.server } : {},
  });
  const configFile = join(folderWith(), 'syncguard.yaml');
  const [shipped] = fromYaml(readFileSync(join(ROOT, 'deploy/flux/syncguard.yaml'), 'utf8'));
  // The controller reads it at any time, and must not find it empty.
  const configure = (more = {}) => {
    writeFileSync(`${configFile}.new`, toYaml({ ...shipped, ...more }));
    renameSync(`${configFile}.new`, configFile);
  };
  configure();
  const running = new Set();
  process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
  let commits = 0;

  async function start(flags = [], { storage = folderWith(), env, command = [process.execPath, BIN] } = {}) {
    const args = ['controller', `--storage=${storage}`, `--config=${configFile}`, `--kubeconfig=${kubeconfig}`];
    const child = spawn(
      command[0],
      [...command.slice(1), ...args, '--listen=127.0.0.1:0', '--status-listen=127.0.0.1:0', ...flags],
      {
        env: isolatedEnv({ PATH: toolPath(), ...env }),
        stdio: ['ignore', 'ignore', 'pipe'],
      },
    );
    running.add(child);
    const log = [];
    createInterface(child.stderr).on('line', (line) => (log.push(line), process.env.SHOW_LOG && console.error(line)));
    const exited = once(child, 'close').finally(() => running.delete(child));
    const started = await until(
      'its first line',
      () => log.find((line) => line.includes('statusPort')) ?? child.exitCode !== null,
    );
    if (started === true) throw new Error(log.join('\n'));
    const { statusPort } = JSON.parse(started);
    const ask = (path) => fetch(`http://127.0.0.1:${statusPort}${path}`);
    const isReady = () =>
      ask('/readyz').then(
        ({ ok }) => ok,
        () => false,
      );
    const metrics = async () => (await ask('/metrics')).text();
    return {
      ...{ child, log, storage, ask, isReady, metrics },
      ready: () =>
        until('the controller', isReady).catch((cause) => Promise.reject(new Error(log.join('\n'), { cause }))),
      /** The sum of the series whose name and labels start so. */
      metric: async (start) =>
        (await metrics())
          .split('\n')
          .filter((line) => line.startsWith(start))
          .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0),
      stop: async (signal = 'SIGTERM') => (child.kill(signal), (await exited)[0]),
    };
  }

  /** What source-controller does after a push. `content` is files, or an archive. */
  async function push(namespace, content, { kind = 'GitRepository', name = 'repo', spec = {}, ...artifact } = {}) {
    const archive = Buffer.isBuffer(content) ? content : archiveOf(content);
    const [revision, path] = [`main@sha1:${++commits}`, `/${commits}.tar.gz`];
    served.set(path, archive);
    const url = `http://127.0.0.1:${downloads.address().port}${path}`;
    const { metadata } = await api
      .get(pathTo(kind, namespace, name))
      .catch(() => api.create(pathTo(kind, namespace), fluxObject(kind, name, spec)));
    const status = {
      observedGeneration: metadata.generation,
      artifact: { url, revision, digest: digestOf(archive), ...artifact },
    };
    await api.patch(`${pathTo(kind, namespace, name)}/status`, { status });
    return status.artifact.revision;
  }

  const statusOf = async (namespace, name) => {
    const { status = {} } = await api.get(pathTo('ExternalArtifact', namespace, name)).catch(() => ({}));
    const [ready, findings] = ['Ready', 'Findings'].map((type) =>
      status.conditions?.find((each) => each.type === type),
    );
    return { ...ready, artifact: status.artifact, findings: findings?.message ?? '' };
  };

  /** Waits until its reason and message, as "Reason: message", hold each of these. */
  async function verdict(namespace, name, ...wanted) {
    let last;
    const fits = (text) => wanted.every((each) => (each instanceof RegExp ? each.test(text) : text.includes(each)));
    const probe = async () => (
      (last = await statusOf(namespace, name)),
      fits(`${last.reason}: ${last.message} `) && last
    );
    return until(wanted.join(), probe, 60).catch((error) => {
      throw new Error(`${error.message}. It says ${last.reason}: ${last.message}\n${last.findings}`);
    });
  }

  async function unpacked({ url, digest }) {
    const bytes = Buffer.from(await (await fetch(url)).arrayBuffer());
    if (digestOf(bytes) !== digest) throw new Error(`${url} does not have its digest`);
    const cwd = folderWith();
    const { status, stderr } = await run('tar', ['xz'], { cwd, input: bytes });
    if (status !== 0) throw new Error(stderr);
    return cwd;
  }

  /** What kustomize-controller builds from the artifact, before substitution. */
  async function build(namespace, name) {
    const { artifact } = await statusOf(namespace, name);
    const { spec } = await api.get(pathTo('Kustomization', namespace, name));
    const cwd = join(await unpacked(artifact), spec.path);
    const file = join(cwd, 'kustomization.yaml');
    const [top] = existsSync(file) ? fromYaml(readFileSync(file, 'utf8')) : [{ resources: readdirSync(cwd) }];
    writeFiles(cwd, {
      'kustomization.yaml': toYaml({ ...top, namespace: spec.targetNamespace, namePrefix: spec.namePrefix }),
    });
    const { status, stdout, stderr } = await run(findTool('kustomize'), ['build'], { cwd });
    if (status !== 0) throw new Error(stderr);
    return { artifact, objects: fromYaml(stdout) };
  }

  async function setStatus(kind, namespace, name, status, ready = 'True') {
    const { metadata } = await api.get(pathTo(kind, namespace, name));
    const conditions = [{ type: 'Ready', status: ready }];
    await api.patch(`${pathTo(kind, namespace, name)}/status`, {
      status: { observedGeneration: metadata.generation, conditions, ...status },
    });
  }

  async function sync(namespace, name) {
    const { artifact, objects } = await build(namespace, name);
    await cluster.apply('', objects, '--server-side', '--field-manager=kustomize-controller', '--force-conflicts');
    const inventory = { entries: objects.map(({ kind, metadata }) => ({ id: `${metadata.name}_${kind}` })) };
    await setStatus('Kustomization', namespace, name, {
      lastAttemptedRevision: artifact.revision,
      lastAppliedRevision: artifact.revision,
      inventory,
    });
    return objects;
  }

  return {
    ...{
      cluster,
      relay,
      served,
      start,
      configure,
      setFluxFlags,
      push,
      statusOf,
      verdict,
      unpacked,
      build,
      setStatus,
      sync,
    },
    eventsOf: async (namespace) =>
      (await api.list(`/api/v1/namespaces/${namespace}/events`)).filter(
        ({ source }) => source?.component === 'syncguard',
      ),
    /** The control plane is shared. */
    async remove() {
      for (const child of running) child.kill('SIGKILL');
      await cluster.kubectl(['-n', FLUX, 'delete', 'lease/syncguard']);
      await removeCrds(cluster, DEFINITIONS);
    },
  };
}
