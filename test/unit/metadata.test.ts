import assert from 'node:assert/strict';
import { deployment, job, object, service, workload } from '../support/manifests.ts';
import { fixed, podsOf, refused, selectorOf } from '../support/outcomes.ts';
import { suite } from '../support/suite.ts';

const test = suite('metadata');
const APP = { app: 'x' };
const TEAM = { team: 'red' };
const listed = { labels: { ...TEAM, unlisted: 'x' }, annotations: { 'example.com/a.b': 'text' } };
const carried = (own) => ({ labels: { ...own, ...TEAM }, annotations: listed.annotations });
const config = { propagate: ['team', 'example.com/*'] };

test("a selector's labels are put on its template, and a contradiction is refused", () => {
  const spec = { selector: { matchLabels: { ...APP, ...TEAM } } };
  assert.deepEqual(podsOf(fixed(deployment('a', APP, { spec })), 'Deployment/a'), { ...APP, ...TEAM });
  assert.deepEqual(refused(deployment('a', APP, { pods: { app: 'y' } })).said('template-mismatch'), [
    'error Deployment/a',
  ]);
});

test('nothing travels unasked', () => {
  assert.ok(fixed(deployment('a', APP, listed)).unchanged);
});

for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Rollout'])
  test(`listed keys go to the template of a ${kind}, and not to its selector`, () => {
    const result = fixed(workload(kind, 'a', APP, listed), { config });
    assert.deepEqual(result.get(`${kind}/a`).spec.template.metadata, carried(APP));
    assert.deepEqual(selectorOf(result, `${kind}/a`), APP);
  });

test('a CronJob has two templates', () => {
  const once = job('a', APP, listed);
  const { jobTemplate } = fixed(
    object('batch/v1', 'CronJob', 'a', { spec: { jobTemplate: { spec: once.spec } } }, listed),
    { config },
  ).get('CronJob/a').spec;
  assert.deepEqual([jobTemplate.metadata, jobTemplate.spec.template.metadata], [carried(), carried(APP)]);
});

const SKIPPED = {
  "the template's own value wins": [deployment('a', APP, { labels: TEAM, pods: { team: 'blue' } })],
  'a selector would gain the pods': [deployment('a', APP, { labels: TEAM }), service('reds', TEAM)],
  'a restart is downtime': [deployment('a', APP, { labels: TEAM, spec: { strategy: { type: 'Recreate' } } })],
};
for (const [reason, manifests] of Object.entries(SKIPPED))
  test(`a key is skipped with a warning where ${reason}`, () => {
    const result = fixed(manifests, { config, baseline: manifests });
    assert.deepEqual([result.unchanged, result.said('propagation')], [true, ['warning Deployment/a']]);
  });

test('a key that another one makes harmless travels in the same pass', () => {
  const selector = { matchLabels: { one: 'x' }, matchExpressions: [{ key: 'two', operator: 'DoesNotExist' }] };
  const manifests = [
    deployment('a', APP, { labels: { one: 'x', two: 'x' } }),
    object('policy/v1', 'PodDisruptionBudget', 'p', { spec: { selector } }),
  ];
  assert.deepEqual(podsOf(fixed(manifests, { config: { propagate: ['*'] } }), 'Deployment/a'), {
    ...APP,
    one: 'x',
    two: 'x',
  });
});

test('keys that steer controllers or track ownership never travel', () => {
  const keys = [
    'argocd.argoproj.io/sync-wave',
    'kustomize.toolkit.fluxcd.io/prune',
    'meta.helm.sh/release-name',
    'app.kubernetes.io/instance',
    'cluster.x-k8s.io/paused',
    'pre-drain.delete.hook.machine.cluster.x-k8s.io/x',
  ];
  const values = Object.fromEntries(keys.map((key) => [key, 'x']));
  assert.ok(
    fixed(deployment('a', APP, { labels: values, annotations: values }), { config: { propagate: ['*'] } }).unchanged,
  );
});

for (const version of ['v1beta1', 'v1beta2']) {
  const capi = (kind, spec, options, group = '') =>
    object(`${group}cluster.x-k8s.io/${version}`, kind, 'm', { spec }, options);
  const machines = (kind, options, spec) =>
    capi(kind, { clusterName: 'c', template: { spec: { clusterName: 'c' } }, ...spec }, options);

  test(`listed keys reach the machine templates in ${version}`, () => {
    for (const kind of ['MachineDeployment', 'MachineSet', 'MachinePool'])
      assert.deepEqual(fixed(machines(kind, listed), { config }).get(`${kind}/m`).spec.template.metadata, carried());
    const plane = capi('KubeadmControlPlane', { machineTemplate: {} }, listed, 'controlplane.');
    assert.deepEqual(fixed(plane, { config }).get('KubeadmControlPlane/m').spec.machineTemplate.metadata, carried());
  });

  test(`listed keys reach each part of a topology in ${version}`, () => {
    const topology = { workers: { machineDeployments: [{ name: 'd' }], machinePools: [{ name: 'p' }] } };
    const { controlPlane, workers } = fixed(capi('Cluster', { topology }, listed), { config }).get('Cluster/m').spec
      .topology;
    for (const part of [controlPlane, workers.machineDeployments[0], workers.machinePools[0]])
      assert.deepEqual(part.metadata, carried());
  });

  test(`a template whose change replaces machines is left in ${version}`, () => {
    assert.ok(
      fixed(
        [
          capi('AWSMachineTemplate', { template: { spec: {} } }, listed, 'infrastructure.'),
          capi('Cluster', {}, listed),
        ],
        { config },
      ).unchanged,
    );
  });

  test(`what defaulting adds counts as there in ${version}`, () => {
    for (const matchLabels of [null, { 'cluster.x-k8s.io/cluster-name': 'c' }])
      assert.ok(fixed(machines('MachineDeployment', {}, { selector: { matchLabels } })).unchanged);
    assert.deepEqual(
      podsOf(fixed(machines('MachineDeployment', {}, { selector: { matchLabels: APP } })), 'MachineDeployment/m'),
      APP,
    );
  });

  test(`a label does not bring machines under a health check of their cluster in ${version}`, () => {
    const said = (clusterName) =>
      fixed(
        [
          machines('MachineDeployment', { labels: TEAM }),
          capi('MachineHealthCheck', { clusterName, selector: { matchLabels: TEAM } }),
        ],
        { config },
      ).said('propagation');
    assert.deepEqual([said('c'), said('other')], [['warning MachineDeployment/m'], ['fixed MachineDeployment/m']]);
  });
}
