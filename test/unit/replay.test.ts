import assert from 'node:assert/strict';
import { migrationId } from '../../src/baseline/migrations.ts';
import {
  budget,
  COMPONENT,
  deployment,
  job,
  NAME,
  object,
  SCAFFOLD,
  service,
  toYaml,
  workload,
  WORKLOAD,
} from '../support/manifests.ts';
import { annotated, fixed, podsOf, refused, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('the replay');
const SHOP = { app: 'shop' };
const API = { ...SHOP, [NAME]: 'api' };
const POD_NAME = 'statefulset.kubernetes.io/pod-name';
const rival = deployment('worker', SHOP);
const rolling = (rollingUpdate, replicas?) => ({ replicas, strategy: { rollingUpdate } });
const updating = (rollingUpdate, replicas?) => ({ replicas, updateStrategy: { rollingUpdate } });

for (const [kind, spec, deployed, downtime] of [
  ['Deployment', { replicas: 1 }],
  ['Deployment', rolling({ maxSurge: 0 }, 1), {}, 'maxSurge 0'],
  ['Deployment', rolling({ maxSurge: '0%', maxUnavailable: '50%' }, 1), {}, 'maxSurge 0'],
  ['Deployment', rolling({ maxSurge: 0 }, 2)],
  ['Deployment', rolling({ maxUnavailable: '99%' }, 3)],
  ['Deployment', rolling({ maxUnavailable: 3 }, 3), {}, 'every pod go at once'],
  ['Deployment', rolling({ maxUnavailable: '100%' }), {}, 'and its maxUnavailable lets every pod go'],
  ['Deployment', rolling({ maxUnavailable: '${LIMIT}' }, 3), {}, 'every pod go at once'],
  ['Deployment', rolling({ maxUnavailable: 1 }), {}, 'nothing says how many it has'],
  ['Deployment', rolling({ maxUnavailable: 1 }), { spec: { replicas: 3 } }],
  ['Deployment', { strategy: { type: 'Recreate' } }, { spec: { replicas: 0 } }],
  ['Rollout', { replicas: 1, strategy: { canary: { maxUnavailable: 1 } } }, {}, 'every pod go at once'],
  ['StatefulSet', {}, {}, 'nothing says how many it has'],
  ['StatefulSet', {}, { spec: { replicas: 3 } }],
  ['StatefulSet', { replicas: 1 }, { spec: { replicas: 3 } }, 'its one pod stops'],
  ['StatefulSet', updating({ maxUnavailable: 2 }, 2), {}, 'every pod go at once'],
  ['DaemonSet', {}, {}, 'nothing says how many it has'],
  ['DaemonSet', {}, { status: { desiredNumberScheduled: 3 } }],
  ['DaemonSet', updating({ maxUnavailable: '70%' }), { status: { desiredNumberScheduled: 3 } }, 'covers every node'],
  ['DaemonSet', updating({ maxSurge: 1, maxUnavailable: 0 })],
]) {
  test(`restarting a ${kind} with ${JSON.stringify([spec, deployed])} is ${downtime ? '' : 'no '}downtime`, () => {
    const api = workload(kind, 'api', SHOP, { spec, labels: { team: 'a' } });
    const baseline = { ...api, ...deployed, spec: { ...api.spec, ...deployed?.spec } };
    const result = fixed(api, { baseline, config: { propagate: ['team'] } });
    assert.equal(result.unchanged, downtime !== undefined);
    if (downtime) assert.match(result.report, new RegExp(`${downtime}[^]*allow-restart`));
  });
}

const db = (options?) => workload('StatefulSet', 'db', SHOP, { spec: { replicas: 3 }, ...options });

test('a restart is downtime for a Service that selects a single pod, though it is not in the input', () => {
  const isLabelled = (selector, options?) => {
    const input = [db(options), rival, service('db', SHOP)];
    return NAME in podsOf(fixed(input, { baseline: [input, service('one', selector)] }), 'StatefulSet/db');
  };
  assert.equal(isLabelled({ [POD_NAME]: 'db-0' }), false);
  assert.equal(isLabelled({ [POD_NAME]: 'db-other-0' }), true);
  assert.equal(isLabelled({ ...SHOP, role: 'primary' }), false);
  assert.equal(isLabelled({ tier: 'db', role: 'primary' }, { pods: { tier: 'db' } }), false);
  assert.equal(isLabelled({ tier: 'db', 'controller-revision-hash': 'a' }, { pods: { tier: 'db' } }), true);
  assert.equal(isLabelled({ [POD_NAME]: 'db-0' }, annotated('allow-restart', 'true')), true);
});

test("the cluster's pods say whether a label is added at run time", () => {
  const own = { tier: 'db' };
  const input = [db({ pods: own }), rival, service('db', SHOP)];
  const owner = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db', controller: true };
  const isLabelledWith = (primaries) => {
    const pods = [0, 1, 2].map((index) => {
      const labels = { ...SHOP, ...own, role: index < primaries ? 'primary' : 'replica' };
      return { apiVersion: 'v1', kind: 'Pod', metadata: { name: `db-${index}`, labels, ownerReferences: [owner] } };
    });
    const { deployed } = sync(input, { baseline: [input, pods, service('one', { ...own, role: 'primary' })] }).request;
    return NAME in podsOf(fixed(input, { deployed: { ...deployed, isLive: true } }), 'StatefulSet/db');
  };
  assert.deepEqual([0, 1, 2].map(isLabelledWith), [true, false, true]);
});

for (const runTime of [{ [POD_NAME]: 'db-0' }, { role: 'primary' }]) {
  const input = [
    db({ pods: { [NAME]: 'old' }, ...annotated('name', 'new') }),
    service('one', { [NAME]: 'old', ...runTime }),
  ];
  const withRole = deployment('other', { role: 'cache' });

  test(`a rename takes along a Service that also selects ${Object.keys(runTime)}`, () => {
    assert.deepEqual(selectorOf(fixed([input, withRole]), 'Service/one'), { [NAME]: 'new', ...runTime });
  });

  test(`a rename is refused while a deployed Service selects the old name and ${Object.keys(runTime)}`, () => {
    const allowed = {
      ...input[0],
      metadata: { name: 'db', annotations: { 'syncguard.dev/name': 'new', 'syncguard.dev/allow-restart': 'true' } },
    };
    assert.match(refused([allowed, input[1]], { baseline: input }).report, /Service\/one would ask for a new label/);
    assert.match(refused(allowed, { baseline: input }).report, /deployed Service\/one would no longer select its pods/);
  });
}

test('a rename is refused where a deployed Service that is not in the input would take its pods in', () => {
  const theirs = [deployment('b', { [NAME]: 'new' }), service('b', { [NAME]: 'new' })];
  assert.match(
    refused(deployment('a', SHOP, annotated('name', 'new')), { baseline: theirs }).report,
    /Service\/b would send/,
  );
});

test('a label is not given where a deployed selector outside the input would gain or lose the pods by it', () => {
  const input = [deployment('api', SHOP), rival, service('api', SHOP)];
  const unnamed = {
    ...budget('unnamed', {}),
    spec: { selector: { matchExpressions: [{ key: NAME, operator: 'DoesNotExist' }] } },
  };
  for (const outside of [service('public', { [NAME]: 'api' }), unnamed])
    assert.deepEqual(podsOf(fixed(input, { baseline: [input, outside] }), 'Deployment/api'), {
      ...SHOP,
      [WORKLOAD]: 'api',
    });
});

test('a key is not propagated where a deployed Service outside the input would gain the pods', () => {
  const input = deployment('api', SHOP, { labels: { team: 'a', cost: 'b' } });
  const result = fixed(input, {
    baseline: [input, service('team', { team: 'a' })],
    config: { propagate: ['team', 'cost'] },
  });
  assert.deepEqual(podsOf(result, 'Deployment/api'), { ...SHOP, cost: 'b' });
});

test('no selector is narrowed by a null label', () => {
  const input = [deployment('api', SHOP, { pods: { [NAME]: null, [COMPONENT]: '' } }), rival, service('api', SHOP)];
  assert.deepEqual(selectorOf(fixed(input), 'Service/api'), { ...SHOP, [WORKLOAD]: 'api' });
});

const single = (labels?, options?) => db({ spec: { replicas: 1 }, labels, ...options });
const propagated = { baseline: single({ team: 'a' }, { pods: { team: 'a' } }), config: { propagate: ['team'] } };

test('a propagated key that changes or goes keeps its deployed value where a restart is downtime', () => {
  for (const labels of [{ team: 'b' }, undefined]) {
    const result = sync(single(labels), propagated);
    assert.equal(podsOf(result, 'StatefulSet/db').team, 'a');
    assert.deepEqual(result.said('propagation'), ['warning StatefulSet/db']);
    for (const consent of [annotated('allow-restart', 'true'), { image: 'example.com/db:2' }])
      assert.equal(podsOf(fixed(single(labels, consent), propagated), 'StatefulSet/db').team, labels?.team);
  }
});

test('an image that admission has rewritten is no release', () => {
  const baseline = single({}, { image: 'mirror.example/db:1@sha256:0' });
  assert.equal(fixed(single({ team: 'a' }), { ...propagated, baseline }).unchanged, true);
});

test('a key that only the config no longer lists is reported where dropping it is downtime', () => {
  const result = fixed(single({ team: 'a' }), { baseline: propagated.baseline });
  assert.match(result.report, /warning.*\[propagation\]\n.*team.*\n.*its one pod stops/);
  assert.deepEqual(fixed(single({ team: 'a' }, { image: 'db:2' }), { baseline: propagated.baseline }).findings, []);
});

test('a narrowed Service is handed to a successor of a workload that is scaled to zero, and to no other program', () => {
  const baseline = [
    deployment('api', API),
    rival,
    deployment('api-green', { ...SHOP, [NAME]: 'api-green' }),
    service('api', API),
  ];
  const idle = deployment('api', API, { spec: { replicas: 0 } });
  assert.deepEqual(
    selectorOf(fixed([idle, baseline.slice(1, 3), service('api', SHOP)], { baseline }), 'Service/api'),
    SHOP,
  );
  const alone = sync([idle, rival, service('api', SHOP)], { baseline });
  assert.deepEqual(selectorOf(alone, 'Service/api'), API);
  assert.match(alone.report, /warning.*Service\/api.*\n.*which has no replicas/);
});

test('a Service waits for a workload that is only now scaled up', () => {
  const api = (replicas) => deployment('api', SHOP, { pods: API, spec: { replicas } });
  const result = fixed([api(2), rival, service('api', SHOP)], { baseline: [api(0), rival, service('api', SHOP)] });
  assert.deepEqual(selectorOf(result, 'Service/api'), SHOP);
});

test('a Service is not narrowed away from its namesake, which the sync leaves out', () => {
  const others = [rival, deployment('jobs', SHOP, { ports: [] }), service('api', SHOP)];
  const result = fixed(others, { baseline: [others, deployment('api', SHOP)] });
  assert.equal(result.unchanged, true);
  assert.match(result.report, /meant for Deployment\/api, which is not in the input/);
});

test("the input's own change is reported where it empties a Service outside the input, or in a later wave", () => {
  const front = { tier: 'front' };
  const baseline = [deployment('api', SHOP, { pods: front }), service('api', { ...SHOP, ...front })];
  assert.deepEqual(fixed(deployment('api', SHOP), { baseline }).said('lost-pods'), ['warning Deployment/api']);
  const inWave = (wave) => [
    deployment('api', SHOP),
    service('api', SHOP, { annotations: { 'argocd.argoproj.io/sync-wave': wave } }),
  ];
  assert.deepEqual(fixed(inWave('1'), { baseline }).said('lost-pods'), ['warning Service/api']);
  assert.deepEqual(fixed(inWave('0'), { baseline }).said('lost-pods'), []);
});

test('the second step says what now makes going back unsafe', () => {
  const input = [
    deployment('api', SHOP),
    rival,
    service('api', SHOP, { annotations: { 'argocd.argoproj.io/sync-wave': '2' } }),
  ];
  const { report } = sync(input, { baseline: fixed(input, { baseline: input }).output });
  assert.match(report, /Step 2 of 2[^]*kubectl rollout undo.*\n.*later sync wave/);
});

test('a sync over an unfinished migration is refused, by any mark that it leaves', () => {
  const [api, its] = [deployment('api', SHOP), service('api', SHOP)];
  const [key, id] = ['syncguard.dev/migration', migrationId({ id: 'default/api/Deployment.apps' })];
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: `syncguard-migration-${id}`, controller: true },
  ];
  for (const baseline of [
    [{ ...api, metadata: { name: 'api', finalizers: [key] } }, its],
    [{ ...workload('ReplicaSet', 'api-1', SHOP), metadata: { name: 'api-1', ownerReferences } }, its],
    [api, service('api', { [key]: id })],
  ]) {
    assert.deepEqual(refused([api, its], { baseline }).said('unfinished-migration'), ['error Deployment/api']);
    assert.deepEqual(refused(its, { baseline }).said('unfinished-migration'), ['error Service/api']);
    fixed([deployment('b', { app: 'b' }), service('b', { app: 'b' })], { baseline });
  }
});

test('an edit that kubectl would lose to a later << stops the run, and any other goes through', () => {
  const text = (merged) => `${toYaml(deployment('a', { 'control-plane': 'controller-manager' }))}    <<: {${merged}}\n`;
  assert.throws(
    () => sync(text('metadata: {labels: {control-plane: controller-manager}}')),
    /spec.template.metadata needs an edit.*Make << the first key/,
  );
  assert.equal(sync(text('spec: {}')).unchanged, false);
});

test('the advice for an immutable claim is about its data', () => {
  const claim = (mode) => object('v1', 'PersistentVolumeClaim', 'data', { spec: { accessModes: [mode] } });
  assert.match(
    refused(claim('ReadWriteMany'), { baseline: claim('ReadWriteOnce') }).report,
    /loses the data on its volume/,
  );
});

test('a Service is narrowed to a workload with no replicas where it names it, or holds only scaffold labels', () => {
  const selectorWith = (selector, options?) => {
    const idle = deployment('api', selector, { pods: { [NAME]: 'api' }, spec: { replicas: 0 } });
    const input = [idle, deployment('worker', selector), service('api', selector, options)];
    return selectorOf(sync(input, { baseline: input }), 'Service/api')[NAME];
  };
  assert.deepEqual(
    [selectorWith(SHOP), selectorWith(SHOP, annotated('targets', 'Deployment/api')), selectorWith(SCAFFOLD)],
    [undefined, 'api', 'api'],
  );
});

test('a Service on a workload that is scaled to zero is widened for a new one, and not for a new Job', () => {
  const baseline = fixed([deployment('api', SHOP), rival, service('api', SHOP)]).output;
  const idle = [deployment('api', SHOP, { spec: { replicas: 0 } }), rival, service('api', SHOP)];
  const selectorWith = (more) => selectorOf(sync([idle, more], { baseline }), 'Service/api');
  assert.deepEqual([[], job('once', SHOP), deployment('successor', SHOP)].map(selectorWith), [API, API, SHOP]);
});

test('a placeholder is no new image tag', () => {
  const withImage = (image) => [
    deployment('api', SHOP, { spec: { strategy: { type: 'Recreate' } }, image }),
    rival,
    service('api', SHOP),
  ];
  assert.ok(sync(withImage('api:${TAG}'), { baseline: withImage('api:1') }).unchanged);
});

test('an empty lock shows nothing to be new', () => {
  const deployed = { source: 'lock', name: 'lock', objects: [], isPartial: true };
  assert.ok(sync([deployment('api', SHOP), rival], { deployed }).unchanged);
});

test("a Service that had only a Job's pods loses none", () => {
  const before = [deployment('api', SHOP), service('api', SHOP)];
  const moved = deployment('api', { tier: 'a' });
  const gone = sync([moved, service('api', SHOP)], { baseline: [job('api', SHOP), service('api', SHOP)] });
  assert.deepEqual(gone.said('lost-pods'), []);
  assert.deepEqual(sync([moved, service('api', SHOP)], { baseline: before }).said('lost-pods'), [
    'warning Service/api',
  ]);
});

test('a Service of one pod, whose label its controller adds, is followed', () => {
  const single = (selector) => service('db-0', { ...selector, [POD_NAME]: 'db-0' });
  const db = (pods) => workload('StatefulSet', 'db', SHOP, { pods });
  const said = (pods) =>
    sync([db(pods), single({ tier: 'db' })], { baseline: [db({ tier: 'db' }), single({ tier: 'db' })] }).said(
      'lost-pods',
    );
  assert.deepEqual([said({ tier: 'db' }), said({ tier: 'other' })], [[], ['warning Service/db-0']]);
});

test("a workload's own policy is told from another that only isolates it", () => {
  const policy = (name, ingress) =>
    object('networking.k8s.io/v1', 'NetworkPolicy', name, {
      spec: { podSelector: { matchLabels: SCAFFOLD }, policyTypes: ['Ingress'], ingress },
    });
  const report = (ingress) =>
    fixed([deployment('a', SCAFFOLD), deployment('b', SCAFFOLD), policy('a', [{}]), policy('b', ingress)]).report;
  assert.match(report([{}]), /anything to Deployment\/b for Ingress.\s+Those pods keep/);
  assert.match(report([]), /anything to Deployment\/b for Ingress.\s+Another policy isolates/);
  assert.doesNotMatch(report([]), /anything to Deployment\/a/);
});
