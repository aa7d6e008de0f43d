import assert from 'node:assert/strict';
import { listRules } from '../../src/cluster/rbac.ts';
import { neighborTypes } from '../../src/cluster/live.ts';
import { toSettings } from '../../src/config/settings.ts';
import { accountWith } from '../support/accounts.ts';
import { folderWith, syncguard } from '../support/cli.ts';
import { controlPlane } from '../support/control-plane.ts';
import { crd, withCrds } from '../support/custom-kinds.ts';
import { fromYaml, job, object, toYaml, workload } from '../support/manifests.ts';
import { ownedBy, withOwners } from '../support/pods.ts';
import { suite } from '../support/suite.ts';

const test = suite("keys for operators' pods, against a cluster");
const CRDS = [
  crd('Prometheus', 'prometheuses', 'monitoring.coreos.com', 'Namespaced'),
  crd('Elasticsearch', 'elasticsearches', 'elasticsearch.k8s.elastic.co', 'Namespaced'),
  crd('Kafka', 'kafkas', 'kafka.strimzi.io', 'Namespaced'),
  crd('Service', 'services', 'serving.knative.dev', 'Namespaced'),
  crd('Group', 'groups', 'crd.antrea.io', 'Namespaced'),
];
const pairOf = (name, team = 'red') => [
  object('monitoring.coreos.com/v1', 'Prometheus', name, { spec: {} }, { labels: { team } }),
  job(name, { app: name }, { labels: { team } }),
];

async function render(kubeconfig, namespace, manifests) {
  const args = ['--live', '--kubeconfig', kubeconfig, '-n', namespace, '--propagate', 'team'];
  const { status, stdout, stderr } = await syncguard(args, { input: toYaml(manifests) });
  assert.equal(status, 0, stderr);
  const teams = fromYaml(stdout).map(({ spec }) => (spec.podMetadata ?? spec.template?.metadata)?.labels.team);
  return { stdout, stderr, teams };
}

/** A kubeconfig whose role lists pods and what makes or selects them, and has these rules too. */
async function reader(namespace, name, ...rules) {
  const neighbors = listRules(neighborTypes(toSettings(namespace)));
  return accountWith(await controlPlane(), namespace, [...neighbors, ...rules], name);
}

test('what is new gets a key and keeps it, what is deployed does not, and a role without the kinds still works', async () => {
  const cluster = await controlPlane();
  await withCrds(CRDS, async () => {
    const namespace = await cluster.newNamespace();
    await cluster.apply(namespace, pairOf('old'));
    for (const team of ['red', 'red', 'blue']) {
      const { stdout, teams } = await render(cluster.kubeconfig, namespace, [pairOf('old', team), pairOf('new', team)]);
      assert.deepEqual(teams, [undefined, undefined, 'red', 'red']);
      await cluster.apply(namespace, stdout);
    }

    const kubeconfig = await reader(namespace, 'reader');
    const { teams, stderr } = await render(kubeconfig, namespace, pairOf('old'));
    assert.deepEqual(teams, [undefined, undefined]);
    assert.match(stderr, /Allow listing Prometheus\.monitoring\.coreos\.com/);

    const cwd = folderWith();
    const lock = (config) =>
      syncguard(['lock', '--live', '--kubeconfig', config, '-n', namespace, '--propagate', 'team'], {
        cwd,
        input: toYaml(pairOf('new')),
      });
    assert.equal((await lock(cluster.kubeconfig)).status, 0);
    const blind = await lock(kubeconfig);
    assert.deepEqual([blind.status, blind.stderr.includes('holds Prometheus/new')], [2, true], blind.stderr);
  });
});

const RED = { team: 'red' };
const prometheus = (name, labels = RED, spec = {}) =>
  object('monitoring.coreos.com/v1', 'Prometheus', name, { spec }, { labels });
const GIVEN = { podMetadata: { labels: RED } };

/** Deploys the resource, and a StatefulSet for each of `pods`, with those labels, as its operator would. */
async function operate(namespace, resource, ...pods) {
  const cluster = await controlPlane();
  const owner = ownedBy(JSON.parse(await cluster.apply(namespace, resource, '-o', 'json')));
  const sets = pods.map((labels, index) => {
    const name = `${owner.kind.toLowerCase()}-${owner.name}-${index}`;
    return withOwners(workload('StatefulSet', name, { app: name }, { pods: labels }), owner);
  });
  if (sets.length > 0) await cluster.apply(namespace, sets);
}

/** Runs the pipe, a host, and that host in audit mode. */
async function eachWay(kubeconfig, namespace, manifests) {
  const options = { input: toYaml(manifests), files: { 'audit.yaml': 'mode: audit\n' } };
  const flags = ['--live', '--kubeconfig', kubeconfig, '-n', namespace, '--propagate', 'team'];
  const ways = [flags, ['helm', ...flags], ['helm', ...flags, '--config', 'audit.yaml']];
  return Promise.all(ways.map((args) => syncguard(args, options)));
}
const teamsIn = ({ stdout }) => fromYaml(stdout).map(({ spec }) => spec.podMetadata?.labels.team);

test('a role that may get a kind and not list it sees what is deployed', async () => {
  await withCrds(CRDS, async () => {
    const namespace = await (await controlPlane()).newNamespace();
    await operate(namespace, prometheus('given', RED, GIVEN));
    await operate(namespace, prometheus('old'));
    const kubeconfig = await reader(namespace, 'getter', ...listRules(['Prometheus.monitoring.coreos.com'], ['get']));
    const { teams, stderr } = await render(
      kubeconfig,
      namespace,
      ['given', 'old', 'new'].map((name) => prometheus(name)),
    );
    assert.deepEqual(teams, ['red', undefined, 'red']);
    assert.doesNotMatch(stderr, /Allow listing/);
  });
});

test('a resource that may not be read keeps the keys that all its workloads have, and gets no other', async () => {
  await withCrds(CRDS, async () => {
    const namespace = await (await controlPlane()).newNamespace();
    await operate(namespace, prometheus('given', RED, GIVEN), RED, RED);
    await operate(namespace, prometheus('changed', RED, { ...GIVEN, replicas: 2 }), RED);
    await operate(namespace, prometheus('old'), {});
    const changed = prometheus('changed', { team: 'blue' }, { replicas: 2 });
    const input = [prometheus('given'), changed, prometheus('old'), prometheus('new')];
    for (const result of await eachWay(await reader(namespace, 'reader'), namespace, input)) {
      assert.deepEqual([result.status, teamsIn(result)], [0, ['red', 'red', undefined, undefined]], result.stderr);
      assert.match(result.stderr, /Allow listing Prometheus/);
    }
  });
});

test('where only some of its workloads have a key, the sync is refused, unless they have it from elsewhere', async () => {
  await withCrds(CRDS, async () => {
    const namespace = await (await controlPlane()).newNamespace();
    const kubeconfig = await reader(namespace, 'reader');
    const search = (name, hot = {}) => {
      const spec = { nodeSets: [{ name: 'hot', ...hot }, { name: 'cold' }] };
      return object('elasticsearch.k8s.elastic.co/v1', 'Elasticsearch', name, { spec }, { labels: RED });
    };
    const labelled = { podTemplate: { metadata: { labels: RED } } };
    await operate(namespace, search('grown', labelled), RED, {});
    const results = await eachWay(kubeconfig, namespace, search('grown'));
    assert.deepEqual(
      results.map(({ status }) => status),
      [1, 1, 0],
    );
    for (const { stderr } of results) assert.match(stderr, /StatefulSet\/elasticsearch-grown-0.*restarts its pods/s);

    const mixed = search('mixed', { podTemplate: { metadata: { labels: { team: 'data' } } } });
    await operate(namespace, mixed, { team: 'data' }, RED);
    assert.equal((await eachWay(kubeconfig, namespace, mixed))[0].status, 1);

    const spec = { kafka: {}, entityOperator: {} };
    const kafka = object('kafka.strimzi.io/v1', 'Kafka', 'events', { spec }, { labels: RED });
    const input = [search('by-hand', labelled), kafka];
    for (const each of input) await operate(namespace, each, RED, {});
    input.push(search('half-started', labelled));
    await operate(namespace, input.at(-1), RED);
    for (const { status, stdout, stderr } of await eachWay(kubeconfig, namespace, input))
      assert.deepEqual([status, stdout], [0, toYaml(input)], stderr);
  });
});

test("behind a resource of the operator's own, its labels tell whose a workload is, and which is the latest", async () => {
  await withCrds(CRDS, async () => {
    const cluster = await controlPlane();
    const namespace = await cluster.newNamespace();
    const revision = (name, generation, team?) => {
      const pods = {
        'serving.knative.dev/service': name,
        'serving.knative.dev/configurationGeneration': generation,
        team,
      };
      const id = `${name}-${generation}`;
      // A kind that is not served, so that the garbage collector leaves its dependents alone.
      const owner = { apiVersion: 'serving.knative.dev/v1', kind: 'Revision', metadata: { name: id, uid: id } };
      return withOwners(workload('Deployment', id, { app: id }, { pods, spec: { replicas: 0 } }), ownedBy(owner));
    };
    await cluster.apply(namespace, [
      revision('shop-admin', '1', 'ops'),
      revision('api', '9'),
      revision('api', '10', 'red'),
      revision('api-v2', '11'),
    ]);
    const knative = (name) =>
      object('serving.knative.dev/v1', 'Service', name, { spec: { template: { spec: {} } } }, { labels: RED });
    const { teams } = await render(await reader(namespace, 'reader'), namespace, ['shop', 'api'].map(knative));
    assert.deepEqual(teams, [undefined, 'red']);
  });
});
