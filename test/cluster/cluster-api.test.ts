import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run, writeFiles } from '../support/cli.ts';
import {
  classOf,
  classUser,
  cluster,
  grant,
  INFRA,
  machine,
  namespaceWith,
  policy,
  provider,
  templateOf,
  topologyCluster,
  workers,
  reportOf,
} from '../support/cluster-api.ts';
import { controlPlane } from '../support/control-plane.ts';
import { addCrds, removeCrds } from '../support/custom-kinds.ts';
import { fromYaml, object, toYaml } from '../support/manifests.ts';
import { application, generate, imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

const test = suite('Cluster API, live');
const RBAC = 'rbac.authorization.k8s.io';
const PODS = '172.20.0.0/16';

function crd(kind, group, version) {
  const plural = kind.toLowerCase().replace(/s$/, 'se') + 's';
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const spec = {
    group,
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [{ name: version, served: true, storage: true, schema }],
  };
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, a stand-in' };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, { spec }, { annotations });
}

const CRDS = [
  ...['Cluster', 'Machine', 'MachineDeployment', 'ClusterClass'].map((kind) =>
    crd(kind, 'cluster.x-k8s.io', 'v1beta2'),
  ),
  crd('ClusterResourceSet', 'addons.cluster.x-k8s.io', 'v1beta2'),
  ...['OpenStackCluster', 'OpenStackClusterTemplate', 'OCICluster'].map((kind) => crd(kind, INFRA, 'v1beta1')),
  crd('ReferenceGrant', 'gateway.networking.k8s.io', 'v1'),
];

let plane;
test.before(async () => {
  plane = await controlPlane();
  await addCrds(plane, CRDS);
  await plane.apply('', namespaceWith('platform', {}));
  await plane.apply('', readFileSync(join(ROOT, 'examples/rbac/reader.yaml'), 'utf8'));
});
// The server is shared with suites that expect these kinds to be absent.
test.after(() => removeCrds(plane, CRDS));

/** A namespace with the manifests, and an account that has the role there and in `platform`, or else everywhere. */
async function tenant(manifests, { everywhere = false, role = 'syncguard-cluster-api' } = {}) {
  const namespace = await plane.newNamespace();
  const body = {
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', name: 'reader', namespace }],
  };
  const bindings = everywhere
    ? object(`${RBAC}/v1`, 'ClusterRoleBinding', namespace, body)
    : [namespace, 'platform'].map((each) => object(`${RBAC}/v1`, 'RoleBinding', namespace, body, { namespace: each }));
  await plane.apply('', bindings);
  await plane.apply(namespace, [object('v1', 'ServiceAccount', 'reader'), manifests]);
  const kubeconfig = plane.kubeconfigFor({
    user: { token: await plane.tokenOf(namespace, 'reader') },
    context: { namespace },
  });
  const live = async (input, config = {}) => {
    const { report } = await reportOf(['--live', '--kubeconfig', kubeconfig], {
      input: toYaml(input),
      files: { 'syncguard.yaml': toYaml(config) },
    });
    return report.findings
      .filter(({ severity }) => severity !== 'note')
      .map(({ severity, rule }) => `${severity} ${rule}`);
  };
  return { namespace, live };
}

const infra = provider('OpenStackCluster', { managedSubnets: [{ cidr: '172.20.8.0/24' }] });

test('deployed infrastructure and Machines are compared, and a standing overlap only warns', async () => {
  const { live } = await tenant([cluster({ pods: PODS, infra }), infra, machine('172.30.0.7')]);
  assert.equal(await live([cluster({ pods: PODS, infra }), workers('a')]), ['warning network-overlap']);
  assert.equal(await live(cluster({ pods: '172.30.0.0/16', infra })), [
    'error network-overlap',
    'warning cluster-renumbered',
  ]);
  assert.equal(await live(cluster({ pods: '172.31.0.0/16', infra })), ['warning cluster-renumbered']);
});

const classOn = (cidr) => classOf({ infra: templateOf('OpenStackCluster', { managedSubnets: [{ cidr }] }) });

test("a Cluster's class, and a template's Clusters, are read from the cluster", async () => {
  const { live } = await tenant([topologyCluster(), classOn('172.30.0.0/24')]);
  assert.equal(await live(topologyCluster()), []);
  assert.equal(await live(topologyCluster({ name: 'new', pods: '172.30.0.0/16' })), ['error network-overlap']);
  assert.equal(await live(classOn('172.20.8.0/24')[1]), ['error network-overlap', 'warning cluster-renumbered']);
});

test('a role that may not list classes or the later providers still works, but not one that lacks the rest', async () => {
  const rules = [
    {
      apiGroups: ['cluster.x-k8s.io', 'addons.cluster.x-k8s.io'],
      resources: ['clusters', 'machines', 'machinedeployments', 'clusterresourcesets'],
      verbs: ['list'],
    },
  ];
  await plane.apply('', object(`${RBAC}/v1`, 'ClusterRole', 'older-reader', { rules }));
  const { live } = await tenant([topologyCluster(), classOn('172.20.8.0/24')], { role: 'older-reader' });
  assert.equal(await live(topologyCluster()), []);
  assert.equal(await live(cluster({ name: 'new', pods: PODS, infra: provider('OCICluster', {}) })), []);
  assert.match(await live(cluster({ pods: PODS, infra })).catch(({ message }) => message), 'openstackclusters');
});

test("a label that another tool set stays, and a neighbour's class is not judged blind", async () => {
  const set = object('addons.cluster.x-k8s.io/v1beta2', 'ClusterResourceSet', 'cni', {
    spec: { clusterSelector: { matchLabels: { cni: 'cilium' } } },
  });
  const { namespace, live } = await tenant([
    cluster(),
    set,
    classUser(undefined, { name: 'neighbour', from: 'elsewhere' }),
  ]);
  assert.equal(await live(cluster({ labels: { cni: 'cilium' } })), ['warning machine-reselection']);
  assert.is(
    (await plane.kubectl(['-n', namespace, 'label', 'clusters.cluster.x-k8s.io', 'edge', 'cni=cilium'])).status,
    0,
  );
  assert.equal(await live(cluster(), { clusterClasses: [] }), []);
  await plane.kubectl(['-n', namespace, 'delete', 'clusters.cluster.x-k8s.io', 'neighbour']);
});

test('grants and Namespace labels are read from the cluster', async () => {
  const { namespace, live } = await tenant([], { everywhere: true });
  const [user, closed] = [classUser(namespace), { clusterClasses: [] }];
  const gold = policy({ selector: { matchLabels: { tier: 'gold' } } });
  assert.equal(await live(user, gold), ['error cluster-class-denied']);
  await plane.apply('', namespaceWith(namespace, { tier: 'gold' }));
  assert.equal(await live(user, gold), []);
  assert.equal(await live([user, grant(namespace)], closed), ['error cluster-class-denied']);
  await plane.apply('', [user, grant(namespace)]);
  assert.equal(await live(user, closed), []);
  assert.equal(await live(grant('other'), closed), ['warning cluster-class-cutoff']);
});

test("Argo CD's live gate passes a Cluster that the operator's file allows", async () => {
  const namespace = await plane.newNamespace();
  const manifests = [classUser(namespace, { pods: '172.31.0.0/16', infra }), infra, workers('a')];
  await plane.apply(namespace, manifests);
  const rendered = await generate(application(manifests), {
    namespace,
    operator: {
      clusterClasses: [],
      argocd: { grantsFile: 'grants.yaml', liveGate: { image: 'example.com/syncguard:1' } },
    },
    prepare: (repository) => writeFiles(join(repository, '../..'), { 'grants.yaml': toYaml(grant(namespace)) }),
  });
  assert.is(rendered.status, 0, rendered.stderr);
  const hooks = fromYaml(rendered.stdout).filter(({ metadata }) => metadata.name.startsWith('syncguard-gate-'));
  await plane.apply(
    '',
    hooks.filter(({ kind }) => kind !== 'Job'),
  );
  const {
    containers: [container],
    serviceAccountName,
  } = hooks.find(({ kind }) => kind === 'Job').spec.template.spec;
  const volume = folderWith(Object.assign({}, ...hooks.map(({ data }) => data)));
  const [command, ...args] = container.command.map((word) =>
    word === container.volumeMounts[0].mountPath ? volume : word,
  );
  const KUBECONFIG = plane.kubeconfigFor({ user: { token: await plane.tokenOf(namespace, serviceAccountName) } });
  const { status, stderr } = await run(command, args, { env: { PATH: imageBin(), KUBECONFIG } });
  assert.is(status, 0, stderr);
});
