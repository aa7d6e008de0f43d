import * as assert from 'uvu/assert';
import { toSettings } from '../../src/config/settings.ts';
import { typeOf } from '../../src/kubernetes/api-types.ts';
import { nameOf, toObject } from '../../src/kubernetes/objects.ts';
import { formatRequirements } from '../../src/kubernetes/selectors/query.ts';
import { judgeCluster } from '../../src/scan/judge.ts';
import { isPresent, slim } from '../../src/scan/kinds.ts';
import { managerOf } from '../../src/scan/managers.ts';
import { describeFault } from '../../src/scan/messages.ts';
import { budget, COMPONENT, deployment, job, NAME, object, SCAFFOLD, service, workload } from '../support/manifests.ts';
import { ownedBy, pod, running, withOwners } from '../support/pods.ts';
import { suite } from '../support/suite.ts';

const test = suite('what a scan finds');

function listed(manifests) {
  return JSON.parse(JSON.stringify([manifests].flat(Infinity))).flatMap((item) => {
    const { apiVersion, kind } = item;
    const type = typeOf(apiVersion, kind);
    const origin = { document: 'cluster', path: [] };
    return isPresent(type, item) ? toObject({ apiVersion, kind, ...slim(type, item) }, origin, 'default') : [];
  });
}

const faultsIn = (...manifests) => judgeCluster(listed(manifests), toSettings('default')).faults;
const summary = ({ type, selector, pods, strangers }) =>
  `${nameOf(selector.object)} ${type === 'meant' ? pods.wrong : '?'}/${pods.reached} ${strangers.map(({ workload }) => nameOf(workload.object))}`;
const found = (...manifests) => faultsIn(manifests).map(summary);

const CHART = { [NAME]: 'shop', 'app.kubernetes.io/instance': 'shop' };
const web = (options) => deployment('shop', CHART, options);
const worker = (options) => deployment('shop-worker', { ...CHART, [COMPONENT]: 'worker' }, options);
const shop = (options) => service('shop', CHART, options);
const WRONG_WORKER = ['Service/shop 1/2 Deployment/shop-worker'];
const custom = (apiVersion, kind, name) => object(apiVersion, kind, name);
const madeFor = (owner, manifest) => withOwners(manifest, ownedBy(owner));
const policy = (name, matchLabels) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec: { podSelector: { matchLabels } } });
const webhook = (name) =>
  object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'hook', {
    webhooks: [{ clientConfig: { service: { name, namespace: 'default' } } }],
  });
const withArgs = (manifest, ...args) => ((manifest.spec.template.spec.containers[0].args = args), manifest);

test("a Service and a budget on a chart's name and instance take in a sibling", () => {
  assert.equal(found(running(web(), [{}, {}]), running(worker()), shop(), budget('shop', CHART)), [
    'Service/shop 1/3 Deployment/shop-worker',
    'PodDisruptionBudget/shop 1/3 Deployment/shop-worker',
  ]);
});

test('only running pods count', () => {
  const [, set, ending] = running(worker());
  ending.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  const phases = ['Pending', 'Succeeded', 'Failed'].map((phase) => ({ phase }));
  for (const other of [worker(), running(worker(), phases), [worker(), set, ending]])
    assert.equal(found(running(web()), other, shop(), budget('shop', CHART)), []);
});

test('a Service whose owner has no pods has only wrong ones, and is not to be narrowed yet', () => {
  const faults = faultsIn(web(), running(worker()), shop());
  assert.equal(faults.map(summary), ['Service/shop 1/1 Deployment/shop-worker']);
  assert.equal(faults[0].next, { type: 'start-owner' });
});

test('a pod that lacks the named port is no endpoint, whatever its template says', () => {
  const ports = [{ name: 'http', containerPort: 80 }];
  const scan = (other, spec) => found(running(web({ ports })), other, shop({ targetPort: 'http', spec }));
  const injected = { containers: [{ image: 'worker' }], initContainers: [{ restartPolicy: 'Always', ports }] };
  assert.equal(scan(running(worker())), []);
  assert.equal(scan(running(worker({ ports }), [{ spec: { containers: [{ image: 'old' }] } }])), []);
  assert.equal(scan(running(worker(), [{ spec: injected }])), WRONG_WORKER);
  assert.equal(scan(running(worker()), { clusterIP: 'None' }), WRONG_WORKER);
});

test('labels that only pods have count', () => {
  const primary = { labels: { role: 'primary' } };
  const scan = (pods) =>
    found(running(web(), [primary, {}]), running(worker(), pods), service('shop', { ...CHART, role: 'primary' }));
  assert.equal(scan([{}]), []);
  assert.equal(scan([primary, {}]), WRONG_WORKER);
});

test('old pods count in a rollout, also where their ReplicaSet was not listed', () => {
  const moved = deployment('shop-worker', { app: 'worker' }, { ports: [] });
  const owner = object('apps/v1', 'ReplicaSet', 'shop-worker-5d4f');
  const old = pod('old', { ...CHART, 'pod-template-hash': '5d4f' }, { owner });
  assert.equal(found(running(web()), running(moved), old, shop()), WRONG_WORKER);
});

test('running Job pods and bare pods are wrong, and are named by what makes them', () => {
  const cron = object('batch/v1', 'CronJob', 'report', { spec: { jobTemplate: { spec: job('report', CHART).spec } } });
  const run = running(madeFor(cron, job('report-1', CHART)));
  assert.equal(found(running(web()), cron, run, pod('debug', CHART), shop()), [
    'Service/shop 2/3 Pod/debug,CronJob/report',
  ]);
  const apart = running(deployment('a', { ...CHART, [COMPONENT]: 'a' }, { ports: [] }));
  assert.equal(found(apart, running(job('b', CHART)), budget('any', CHART)), ['PodDisruptionBudget/any 1/2 Job/b']);
  assert.equal(found(running(job('a', CHART)), running(job('b', CHART)), shop()), []);
});

test("a worker with the server's image is no canary", () => {
  const image = 'example.com/shop:1';
  const scan = (other) => found(running(web()), running(other), shop(), budget('shop', CHART)).length;
  assert.is(scan(withArgs(worker({ image, ports: [] }), 'work')), 2);
  assert.is(scan(withArgs(worker({ image }), '--new-feature')), 0);
  assert.is(scan(worker({ image, ports: [] })), 0);
});

test('two releases of one program cross their Services, though their own selectors are apart', () => {
  const REDIS = { app: 'redis' };
  const releases = ['cache', 'queue'].map((release) =>
    running(deployment(release, { ...REDIS, release }, { image: 'redis:7' })),
  );
  assert.equal(found(releases, service('cache', REDIS), service('queue', REDIS)), [
    'Service/cache 1/2 Deployment/queue',
    'Service/queue 1/2 Deployment/cache',
  ]);
  assert.equal(found(releases, service('cache', REDIS), service('redis', REDIS)), []);
});

test('workloads whose selectors are apart share a Service, unless one lacks its port, is another program or it serves a webhook', () => {
  const server = deployment('shop', { ...CHART, [COMPONENT]: 'web' });
  const sameImage = { image: 'example.com/shop:1', command: ['work'] };
  const portless = running(worker({ ports: [], ...sameImage }));
  assert.equal(found(running(server), running(worker(sameImage)), shop()), []);
  assert.equal(found(running(server), running(worker()), shop()), WRONG_WORKER);
  assert.equal(found(running(server), portless, shop()), WRONG_WORKER);
  assert.equal(found(server, portless, shop()), []);
  assert.equal(found(running(server), portless, shop({ spec: { clusterIP: 'None' } })), []);
  assert.equal(found(running(server), running(worker(sameImage)), shop(), webhook('shop')), WRONG_WORKER);
});

test('a selector over unrelated workloads with no owner is in doubt', () => {
  const both = ['a', 'b'].map((name) => running(deployment(name, CHART)));
  assert.equal(found(both, shop()), ['Service/shop ?/2 Deployment/a,Deployment/b']);
  assert.equal(found(both[0], deployment('b', CHART), shop()), []);
});

const kafka = custom('kafka.strimzi.io/v1beta2', 'Kafka', 'shop');
const podSet = (name) => pod(`${name}-0`, CHART, { owner: custom('core.strimzi.io/v1beta2', 'StrimziPodSet', name) });
const database = custom('postgresql.cnpg.io/v1', 'Cluster', 'shop');
const ceph = custom('ceph.rook.io/v1', 'CephCluster', 'rook');
const prometheuses = ['a', 'b'].map((name) => custom('monitoring.coreos.com/v1', 'Prometheus', name));
const canary = custom('flagger.app/v1beta1', 'Canary', 'shop');
const governed = (name, options) => workload('StatefulSet', name, CHART, { ...options, spec: { serviceName: 'shop' } });
const borrower = object('argoproj.io/v1alpha1', 'Rollout', 'shop', {
  spec: { selector: { matchLabels: CHART }, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop' } },
});
const borrowed = madeFor(borrower, object('apps/v1', 'ReplicaSet', 'shop-7', { spec: { replicas: 1 } }));

const ON_PURPOSE = {
  Strimzi: [podSet('brokers'), podSet('controllers'), running(madeFor(kafka, web())), madeFor(kafka, shop())],
  "a user's budget over Strimzi": [podSet('brokers'), running(madeFor(kafka, web())), budget('shop', CHART)],
  CloudNativePG: [
    pod('shop-1', CHART, { owner: database }),
    running(madeFor(database, job('shop-2-join', CHART))),
    [madeFor(database, shop()), budget('all', CHART)],
  ],
  Rook: [[web(), worker()].map((each) => running(madeFor(ceph, each))), shop(), service('metrics', CHART)],
  Prometheus: [
    prometheuses.map((owner) => running(madeFor(owner, governed(owner.metadata.name)))),
    withOwners(shop(), ownedBy(prometheuses[0], false)),
  ],
  Flagger: [
    running(web()),
    running(madeFor(canary, deployment('shop-primary', CHART, { image: 'example.com/shop:0' }))),
    [madeFor(canary, shop()), budget('shop', CHART)],
  ],
  'Argo Rollouts': [
    running(web()),
    borrower,
    borrowed,
    pod('p', CHART, { owner: borrowed }),
    shop(),
    budget('shop', CHART),
  ],
  'a canary': [
    running(web()),
    running(deployment('shop-canary', { ...CHART, track: 'canary' })),
    shop(),
    budget('shop', CHART),
  ],
  "Istio's revisions": [
    ['istiod', 'istiod-1-30'].map((name) =>
      running(deployment(name, { app: 'istiod', rev: name }, { image: 'pilot' })),
    ),
    [service('istiod', { app: 'istiod' }), webhook('istiod')],
  ],
  'static pods': [
    ['etcd', 'kube-scheduler'].map((name) =>
      pod(name, { tier: 'control-plane' }, { owner: object('v1', 'Node', 'n') }),
    ),
    service('control-plane', { tier: 'control-plane' }),
  ],
  'a build for Windows': [['shop', 'shop-windows'].map((name) => running(workload('DaemonSet', name, CHART))), shop()],
  'a ring': [
    running(governed('node', { image: 'ring', command: ['serve'] })),
    running(deployment('scheduler', CHART, { image: 'ring' })),
    shop({ spec: { clusterIP: 'None' } }),
  ],
  'empty and broad policies': [
    running(web()),
    running(worker()),
    policy('shop', {}),
    policy('egress', CHART),
    budget('shop', {}),
  ],
};

for (const [name, manifests] of Object.entries(ON_PURPOSE))
  test(`is quiet about ${name}`, () => assert.equal(found(manifests), []));

test("an operator's Service that takes in another resource's pods is a fault that syncguard cannot fix", () => {
  const [a, b] = ['a', 'b'].map((name) => custom('example.com/v1', 'Cache', name));
  const caches = [a, b].map((owner) =>
    running(madeFor(owner, deployment(owner.metadata.name, CHART, { image: 'cache' }))),
  );
  const faults = faultsIn(caches, madeFor(a, shop()));
  assert.equal(faults.map(summary), ['Service/shop 1/2 Deployment/b']);
  const { message, remedy } = describeFault(faults[0]);
  assert.match(message, '1 of Deployment/b (Cache b)');
  assert.match(remedy, 'An operator writes this selector for Cache a, so neither an edit nor syncguard can narrow it');
  assert.equal(found(running(web()), podSet('brokers'), shop()), ['Service/shop 1/2 StrimziPodSet/brokers']);
});

test('a ring of owner references ends', () => {
  const [a, b] = ['a', 'b'].map((name) => pod(name, CHART));
  assert.is(found(madeFor(a, b), madeFor(b, a), running(web()), shop()).length, 1);
});

test('targets and ignore are honoured', () => {
  const scan = (key, value) =>
    found(running(web()), running(worker()), shop({ annotations: { [`syncguard.dev/${key}`]: value } }));
  assert.equal(scan('targets', 'Deployment/shop, Deployment/shop-worker'), []);
  assert.equal(scan('targets', 'Deployment/shop-worker'), ['Service/shop 1/2 Deployment/shop']);
  assert.equal(scan('ignore', 'wide-selector'), []);
  assert.equal(scan('ignore', 'propagation'), WRONG_WORKER);
});

test('the worst comes first', () => {
  const faults = faultsIn(
    ['a', 'b'].map((name) => running(deployment(name, SCAFFOLD))),
    [
      policy('a-1', SCAFFOLD),
      budget('a-2', SCAFFOLD),
      service('a-3', SCAFFOLD),
      service('b-4', SCAFFOLD),
      webhook('b-4'),
    ],
    [running(web()), running(worker(), [{ ready: false }]), shop()],
  );
  assert.equal(
    faults.map(({ selector, impact }) => `${selector.object.name} ${impact}`),
    ['b-4 webhook', 'a-3 service', 'shop idle-service', 'a-2 budget', 'a-1 policy'],
  );
});

test('the advice follows a fix through its steps', () => {
  const step = (template, pods) => {
    const backup = running(deployment('backup', SCAFFOLD, { pods: template }), pods);
    const [{ next }] = faultsIn(backup, running(deployment('cache', SCAFFOLD)), service('backup', SCAFFOLD));
    return [next.type, formatRequirements(next.requirements), next.labelled].join();
  };
  const named = { [NAME]: 'backup' };
  assert.is(step({}, [{}]), `label-pods,${NAME}=backup,`);
  assert.is(step(named, [{}, { labels: { [NAME]: undefined } }]), `await-rollout,${NAME}=backup,1`);
  assert.is(step(named, [{}, {}]), `narrow,${NAME}=backup,`);
});

test('names what deploys an object', () => {
  const owner = (metadata) => {
    const manager = managerOf(listed({ ...shop(), metadata: { name: 'shop', ...metadata } })[0]);
    return manager && [manager.tool, manager.kind, manager.namespace, manager.name].join();
  };
  const tracked = (id) => ({ annotations: { 'argocd.argoproj.io/tracking-id': id } });
  const helm = { 'meta.helm.sh/release-name': 'r', 'meta.helm.sh/release-namespace': 'n' };
  const flux = (tool) => ({ [`${tool}.toolkit.fluxcd.io/name`]: 'f', [`${tool}.toolkit.fluxcd.io/namespace`]: 'n' });
  const byArgo = [{ manager: 'argocd-controller' }];
  assert.is(owner(tracked('team_app:/Service:default/shop')), 'argocd,Application,team,app');
  for (const id of ['app:apps/Deployment:default/shop', 'app:/Service:other/shop', 'app:/Service:default/other', 'app'])
    assert.is(owner({ ...tracked(id), labels: { 'argocd.argoproj.io/instance': 'app' } }), undefined, id);
  assert.is(owner({ labels: { 'argocd.argoproj.io/instance': 'app' } }), 'argocd,Application,,app');
  assert.is(owner({ labels: CHART, managedFields: byArgo }), 'argocd,Application,,shop');
  assert.is(owner({ labels: CHART, annotations: helm }), 'helm,Release,n,r');
  assert.is(owner({ labels: flux('helm'), annotations: helm }), 'flux,HelmRelease,n,f');
  assert.is(owner({ labels: flux('kustomize') }), 'flux,Kustomization,n,f');
  assert.is(owner({ labels: flux('kustomize'), ownerReferences: [ownedBy(kafka)] }), 'operator,Kafka,,shop');
});

const unwired = (...manifests) =>
  judgeCluster(listed(manifests), toSettings('default')).wiring.map(({ rule, object }) => `${rule} ${nameOf(object)}`);

test('real pods decide whether a selector is dead', () => {
  const leader = service('shop', { ...CHART, role: 'primary' });
  assert.equal(unwired(running(web()), leader), ['dead-selector Service/shop']);
  assert.equal(unwired(running(web(), [{ labels: { role: 'primary' } }]), leader), []);
  assert.equal(unwired(running(web(), [{ labels: { role: 'replica' } }]), leader), []);
  assert.equal(unwired(web(), service('shop', { ...CHART, tier: 'front' })), []);
  assert.equal(unwired(running(web()), madeFor(custom('example.com/v1', 'Store', 'shop'), leader)), []);
});

test('real pods decide whether a port is declared', () => {
  const injected = {
    containers: [{ image: 'shop' }, { image: 'proxy', ports: [{ name: 'stats', containerPort: 1 }] }],
  };
  assert.equal(unwired(running(web()), shop({ targetPort: 'stats' })), ['unknown-port Service/shop']);
  assert.equal(unwired(running(web(), [{ spec: injected }]), shop({ targetPort: 'stats' })), []);
  assert.equal(unwired(web(), shop({ targetPort: 'stats' })), []);
});

test("another program under a workload's own Service is wrong, though neither declares a port", () => {
  const part = (name) => running(deployment(name, { ...CHART, [COMPONENT]: name }, { ports: [] }));
  assert.equal(found(part('shop'), part('cache'), shop()), ['Service/shop 1/2 Deployment/cache']);
});
