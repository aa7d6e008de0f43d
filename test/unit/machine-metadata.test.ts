import * as assert from 'uvu/assert';
import { classUser, cluster, CONTROL, core, provider, VERSIONS, workers } from '../support/cluster-api.ts';
import { object } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('machine metadata');
const ROLE = { 'node-role.kubernetes.io/worker': '' };
const POOL = { pool: 'workers' };
const stranded = (input, config?) => sync(input, { config }).said('stranded-node-key').length;

test('a key for Nodes is stranded at the top level, and on a provider template', () => {
  const labels = ROLE;
  for (const input of [
    workers('a', { labels }),
    workers('a', { labels: { 'team.node-restriction.kubernetes.io/x': 'y' } }),
    workers('a', { annotations: { 'node.cluster.x-k8s.io/x': 'y' } }),
    cluster({ labels }),
    core('MachinePool', 'a', {}, { labels }),
    core('ClusterClass', 'a', {}, { labels }),
    provider(`KubeadmControlPlane.${CONTROL}`, {}, { labels }),
    provider('AWSMachineTemplate', { template: { metadata: { labels } } }),
  ])
    assert.is(stranded(input), 1, input.kind);
});

test('ordinary keys, and keys that also travel, pass in silence', () => {
  const labels = ROLE;
  for (const input of [
    workers('a', { labels: { team: 'a', 'x.node-role.kubernetes.io/y': '' }, annotations: ROLE }),
    workers('a', { labels, machines: ROLE }),
    core('Machine', 'a', {}, { labels }),
    core('ClusterClass', 'a', { workers: { machineDeployments: [{ metadata: { labels } }] } }, { labels }),
  ])
    assert.is(stranded(input), 0, input.kind);
  assert.is(stranded(workers('a', { labels }), { propagate: ['node-role.kubernetes.io/*'] }), 0);
});

const moved = (input, baseline) => sync(input, { baseline }).said('machine-reselection').length;
const healthCheck = (clusterName = 'edge') =>
  core('MachineHealthCheck', 'check', { clusterName, selector: { matchLabels: POOL } });

test("a label that brings Machines under their own cluster's health check, or out of it", () => {
  const [bare, labelled] = [workers('a'), workers('a', { machines: POOL })];
  assert.is(moved([labelled, healthCheck()], bare), 1);
  assert.is(moved(bare, [labelled, healthCheck()]), 1);
  assert.is(moved([labelled, healthCheck('other')], bare), 0);
  assert.is(moved([labelled, healthCheck()], labelled), 0);
  const topology = (labels) => {
    const each = classUser('default');
    each.spec.topology.workers = { machineDeployments: [{ name: 'a', metadata: { labels } }] };
    return each;
  };
  assert.is(moved([topology(POOL), healthCheck()], topology({})), 1);
});

test('a label that brings a Cluster under a resource set of its namespace', () => {
  const labels = { cni: 'cilium' };
  const set = (namespace?) =>
    object(
      'addons.cluster.x-k8s.io/v1beta2',
      'ClusterResourceSet',
      'cni',
      { spec: { clusterSelector: { matchLabels: labels } } },
      { namespace },
    );
  assert.is(moved([cluster({ labels }), set()], cluster()), 1);
  assert.is(moved([cluster({ labels }), set('other')], cluster()), 0);
  assert.is(moved([cluster({ labels: { ...labels, team: 'a' } }), set()], cluster({ labels })), 0);
});

for (const version of VERSIONS) {
  test(`${version}: selectors collide after defaulting, within one cluster, and are never edited`, () => {
    const collisions = (options, second = {}) => {
      const result = sync([workers('a', { version, ...options }), workers('b', { version, ...options, ...second })]);
      assert.ok(result.unchanged && !result.refused, result.report);
      return result.said('machine-selector-collision').length;
    };
    const same = { selector: POOL, machines: POOL };
    assert.is(collisions(same), 2);
    assert.is(collisions({ selector: { 'cluster.x-k8s.io/cluster-name': 'edge' } }), 2);
    assert.is(collisions(same, { selector: undefined }), 1);
    assert.is(collisions({ machines: POOL }), 0);
    assert.is(collisions(same, { clusterName: 'other' }), 0);
    assert.is(collisions(same, { namespace: 'other' }), 0);
  });
}
