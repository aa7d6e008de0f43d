import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { folderWith } from '../support/cli.ts';
import { until } from '../support/control-plane.ts';
import { childrenOf, fluxCluster, fluxObject, guarded, programOf } from '../support/flux-cluster.ts';
import { deployment, NAME, object, operator, pick, service, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';
import { findTool, toolPath } from '../support/tools.ts';

const test = suite("the hook's tenants, and its operator's config", { seconds: 240 });
const RBAC = 'rbac.authorization.k8s.io';
const web = (app = 'web', options?) => deployment('web', { app }, { spec: { replicas: 0 }, ...options });
const files = (manifests, more) => ({ 'app/all.yaml': toYaml(manifests), ...more });

let flux, cluster, controller;
test.before(async () => {
  flux = await fluxCluster();
  ({ cluster } = flux);
  // Real kustomize, except that it never ends in a folder that has this file.
  const bin = folderWith({
    kustomize: `#!/bin/sh\n[ -e hangs.yaml ] && exec sleep 600\nexec '${findTool('kustomize')}' "$@"\n`,
  });
  chmodSync(join(bin, 'kustomize'), 0o755);
  controller = await flux.start(['--build-timeout=15', '--concurrency=2'], {
    env: { PATH: bin + delimiter + toolPath() },
  });
  await controller.ready();
});
test.after(() => flux.remove());

async function scene(content, spec, deployed = []) {
  const namespace = await cluster.newNamespace();
  await flux.push(namespace, content);
  await cluster.apply(namespace, [deployed, guarded('app', namespace, spec)]);
  return { namespace, verdict: (...wanted) => flux.verdict(namespace, 'app', ...wanted) };
}

const grant = (namespace, account, rules) =>
  cluster.apply(namespace, [
    object(`${RBAC}/v1`, 'Role', 'tenant', { rules }),
    object(`${RBAC}/v1`, 'RoleBinding', 'tenant', {
      roleRef: { apiGroup: RBAC, kind: 'Role', name: 'tenant' },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    }),
  ]);
const ALL = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

test('its role lets it write nothing but artifacts, Events and its lease, and be nobody else', async () => {
  const { stdout } = await cluster.kubectl([
    'auth',
    'can-i',
    '--list',
    '--no-headers',
    '-n',
    'flux-system',
    '--as=system:serviceaccount:flux-system:syncguard',
  ]);
  const writable = stdout
    .split('\n')
    .filter((line) => /\[[^\]]*(create|update|patch|delete|impersonate|\*)[^\]]*\]$/.test(line));
  assert.deepEqual(
    [...new Set(writable.map((line) => line.split(/[ .]/)[0]).filter((name) => !name.startsWith('self')))].sort(),
    ['events', 'externalartifacts', 'leases', 'subjectaccessreviews'],
  );
  assert.match(stdout, /^secrets .*\[get\]$/m);
});

test('reads a Secret for a tenant only once its service account may', async () => {
  const spec = { serviceAccountName: 'deployer', postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } };
  const { namespace, verdict } = await scene(
    files(web('${APP}')),
    spec,
    object('v1', 'Secret', 'vars', { stringData: { APP: 'web' } }),
  );
  await verdict('CouldNotCheck', `${namespace}/deployer may not get Secret/vars`);
  await grant(namespace, 'deployer', ALL);
  await verdict('Succeeded', '0 warnings');
});

test('a tenant learns nothing of a namespace that its service account may not read', async () => {
  const [full, empty] = [await cluster.newNamespace(), await cluster.newNamespace()];
  await cluster.apply(full, web('hidden'));
  const probe = async (targetNamespace) => {
    const { namespace, verdict } = await scene(files(web('probe')), {
      serviceAccountName: 'deployer',
      targetNamespace,
    });
    await grant(namespace, 'deployer', ALL);
    const { message, artifact } = await verdict('CouldNotCheck', 'may not list Deployment.apps');
    assert.equal(artifact, undefined);
    return message.replace(`${namespace}/`, '').replace(targetNamespace, '');
  };
  assert.equal(await probe(full), await probe(empty));
});

test("a tenant's build cannot borrow another namespace's HelmRelease", async () => {
  const release = fluxObject('HelmRelease', 'db', { chartRef: { kind: 'OCIRepository', name: 'db' } });
  const { namespace, verdict } = await scene(files(release), {
    serviceAccountName: 'deployer',
    targetNamespace: 'default',
  });
  await grant(namespace, 'deployer', ALL);
  await verdict('CouldNotCheck', 'may not get HelmRelease/db in default');
});

test('says which neighbours a tenant may not see, and does not name them', async () => {
  const rival = object(
    'v1',
    'Pod',
    'hidden-pod',
    { spec: { containers: [{ name: 'c', image: 'c' }] } },
    { labels: { app: 'web' } },
  );
  const { namespace, verdict } = await scene(
    files([web(), service('web', { app: 'web' })]),
    { serviceAccountName: 'deployer' },
    rival,
  );
  await grant(namespace, 'deployer', [
    { apiGroups: ['', 'apps'], resources: ['services', 'deployments'], verbs: ['list'] },
  ]);
  const { findings } = await verdict('Succeeded');
  assert.match(findings, /may not list .*\bPod\b/);
  assert.doesNotMatch(findings, /hidden-pod/);
});

test("goes by Flux's own flags, as they change", async () => {
  const shared = await cluster.newNamespace();
  await flux.push(shared, files(web()));
  const across = await scene({ x: '' }, { source: `GitRepository/${shared}/repo` });
  const plain = await scene(files(web()));
  const remote = await scene(files(web(), { 'app/kustomization.yaml': 'resources: [all.yaml]' }));
  for (const { verdict } of [across, plain, remote]) await verdict('Succeeded');
  await flux.setFluxFlags(
    '--no-cross-namespace-refs=true',
    '--no-remote-bases',
    '--default-service-account',
    'limited',
  );
  await across.verdict('CouldNotCheck', 'Flux bans references across namespaces');
  await plain.verdict('CouldNotCheck', '/limited may not list');
  await flux.push(remote.namespace, { 'app/kustomization.yaml': 'resources: ["http://127.0.0.1:1/base.yaml"]' });
  await remote.verdict('CouldNotCheck', 'Flux bans remote bases');

  await cluster.kubectl(['-n', 'flux-system', 'delete', 'deployment/kustomize-controller']);
  await plain.verdict('CouldNotCheck', 'cannot tell what Flux lets a tenant do');
  flux.configure({ flux: { controllerArgs: ['--no-cross-namespace-refs=false'] } });
  await across.verdict('Succeeded');
  await flux.setFluxFlags();
  flux.configure();
});

test("a repository cannot loosen the operator's config, and the operator's audit mode keeps what is deployed", async () => {
  const pair = [operator('backup'), operator('cache')];
  const { namespace, verdict } = await scene(files([pair, web()]));
  await verdict('Succeeded');
  await flux.sync(namespace, 'app');
  const waived = web('shop', { annotations: { 'syncguard.dev/ignore': 'immutable-selector' } });
  await flux.push(
    namespace,
    files([pair, waived, operator('third')], { 'syncguard.yaml': 'mode: audit\nrules: {immutable-selector: "off"}\n' }),
  );
  await verdict('Refused');

  flux.configure({ mode: 'no such mode' });
  await until('its complaint', () => controller.log.some((line) => line.includes('the last one stays')));
  flux.configure({ flux: { audit: [`${namespace}/*`] } });
  assert.match((await verdict('Succeeded', 'in audit mode')).findings, /Only audit mode lets this pass/);
  const { objects } = await flux.build(namespace, 'app');
  const labelOf = (name) => pick(objects, `Deployment/${name}-controller-manager`).spec.selector.matchLabels[NAME];
  assert.deepEqual([labelOf('backup'), labelOf('third')], ['backup', undefined]);
  flux.configure();
});

test('a Kustomization for another cluster is passed on as it is, and that is said', async () => {
  const manifests = [operator('backup'), operator('cache'), web('shop')];
  const { verdict } = await scene(files(manifests), { kubeConfig: { secretRef: { name: 'east' } } }, web());
  const { artifact, findings } = await verdict('Succeeded', 'was not checked');
  assert.match(findings, /deploys to another cluster/);
  const folder = await flux.unpacked(artifact);
  assert.equal(readFileSync(join(folder, 'app/all.yaml'), 'utf8'), toYaml(manifests));
  assert.throws(() => readFileSync(join(folder, 'app/kustomization.yaml')));
});

test('takes no archive that leads out of its folder, or that is past the limit', async () => {
  const entry = (path, size) => {
    const header = new Header({ path, size, type: 'File' });
    header.encode();
    return gzipSync(Buffer.concat([header.block, Buffer.alloc(size + 1024)]));
  };
  const { namespace, verdict } = await scene(entry('../outside.yaml', 0));
  await verdict('CouldNotCheck', '../outside.yaml, which is outside it');
  await flux.push(namespace, entry('app/all.yaml', 129 * 1024 * 1024));
  await verdict('CouldNotCheck', 'more than 128 MiB');
});

const hanging = () =>
  until('a build that hangs', () =>
    childrenOf(controller.child.pid)
      .flatMap((launcher) => childrenOf(launcher).map((build) => ({ launcher, build })))
      .find(({ build }) => programOf(build) === 'sleep'),
  );

test('a build that never ends is stopped, and holds up no other meanwhile', async () => {
  const stuck = await scene(files(web(), { 'app/hangs.yaml': toYaml(object('v1', 'ConfigMap', 'x')) }));
  await hanging();
  assert.ok((await controller.metric('syncguard_queue_depth')) > 0);
  await (await scene(files(web()))).verdict('Succeeded');
  assert.equal((await flux.statusOf(stuck.namespace, 'app')).reason, undefined);
  await stuck.verdict('CouldNotCheck', 'did not finish within 15 s');
});

test('goes on after its launcher is killed, and no build outlives a killed controller', async () => {
  const first = await hanging();
  const ended = () => controller.log.some((line) => line.includes('runs kustomize and Helm has ended'));
  process.kill(first.launcher, 'SIGTERM');
  await until('the failure', ended);
  await (await scene(files(web()))).verdict('Succeeded');
  const second = await hanging();
  assert.notEqual(second.launcher, first.launcher);
  await controller.stop('SIGKILL');
  await until('their end', () => [first.build, second.build, second.launcher].every((pid) => !programOf(pid)), 5);
});
