// The parts of a migration's plan that need no cluster.
import assert from 'node:assert/strict';
import { Baseline } from '../../src/baseline/baseline.ts';
import { planMigration, planRest, restartsPods } from '../../src/migrate/plan.ts';
import { rehearse } from '../../src/migrate/rehearse.ts';
import { blockersIn, downtimeIn, lostPorts } from '../../src/migrate/safety.ts';
import { findTargets } from '../../src/migrate/targets.ts';
import { workloadOf } from '../../src/kubernetes/workloads/workload.ts';
import { budget, deployment, object, service, workload } from '../support/manifests.ts';
import { annotated } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite("a migration's plan");
const [FROM, TO] = [{ app: 'old' }, { app: 'new' }];
const web = (selector, options?) => deployment('web', selector, options);
const policy = (matchLabels) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', 'web', { spec: { podSelector: { matchLabels } } });
const withMetadata = (each, more) => ({ ...each, metadata: { ...each.metadata, ...more } });

function plan(baseline, input, claims = []) {
  const { request } = sync(input, { baseline });
  const { ids, next } = findTargets(request, () => true, new Map());
  const live = new Baseline(request.deployed, request.objects, request.settings.locations);
  const migrations = ids.map((id) => planMigration(next.inventory.get(id), live, next.inventory));
  rehearse(migrations, live, next.inventory, request.settings);
  const migration = migrations.find(({ workload }) => workload.name === 'web');
  migration?.blockers.push(...blockersIn(live.deployed(migration.workload), migration));
  migration?.risks.push(...downtimeIn(migration, live, claims.length > 0 ? sync(claims).objects : []));
  return { ...migration, ids, live, next };
}

const FLUX = { labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop' } };
const SHELL = { command: ['${HOME}'] };

for (const [reason, deployed, input] of [
  ['being deleted', withMetadata(web(FROM), { deletionTimestamp: '2026-01-01T00:00:00Z' }), web(TO)],
  ['has the finalizer', withMetadata(web(FROM), { finalizers: ['example.com/x'] }), web(TO)],
  ['Another object owns it', withMetadata(web(FROM), { ownerReferences: [{ kind: 'Shop' }] }), web(TO)],
  ['is paused', web(FROM, { spec: { paused: true } }), web(TO)],
  ['is paused', web(FROM), web(TO, { spec: { paused: true } })],
  ['rollout is not complete', { ...web(FROM), status: { observedGeneration: 1 } }, web(TO)],
  ['is encrypted', web(FROM), { ...web(TO), sops: { mac: 'x' } }],
  ['placeholder', web(FROM), web(TO, { pods: { team: '${TEAM}' } })],
  ['placeholder', web(FROM, FLUX), web(TO, SHELL)],
  ['Service/web would be left without pods', [web(FROM), service('web', FROM)], web(TO)],
  [
    'Service/web would be left without pods',
    [web(FROM), service('web', FROM)],
    [web(TO, { spec: { replicas: 0 } }), service('web', { app: 'other' })],
  ],
]) {
  test(`it cannot go ahead: ${reason}`, () => assert.match(plan(deployed, input).blockers.join(), new RegExp(reason)));
}

test('none of those stops a plain one, a shell variable or pods that a partition holds', () => {
  const held = (selector) =>
    workload('StatefulSet', 'web', selector, {
      spec: { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } },
    });
  const disabled = { ...SHELL, annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } };
  for (const [deployed, input] of [
    [web(FROM), web(TO, SHELL)],
    [web(FROM, FLUX), web(TO, disabled)],
    [{ ...held(FROM), status: { observedGeneration: 1 } }, held(TO)],
  ])
    assert.deepEqual(plan(deployed, input).blockers, []);
});

test('a workload whose selector stays is not migrated', () => {
  assert.deepEqual(plan(web(FROM), web(FROM, { image: 'web:2' })).ids, []);
});

test('a policy that loses the pods, or gains them unasked, needs consent, and a budget is a note', () => {
  const said = (more, input = []) => {
    const { risks, notes } = plan([web(FROM), more], [web(TO), input]);
    return [risks.length, notes.length];
  };
  assert.deepEqual(said(policy(FROM)), [1, 0]);
  const peer = {
    spec: {
      podSelector: { matchLabels: { app: 'db' } },
      ingress: [{ from: [{ podSelector: { matchLabels: FROM } }] }],
    },
  };
  assert.deepEqual(said(object('networking.k8s.io/v1', 'NetworkPolicy', 'db', peer)), [1, 0]);
  assert.deepEqual(said(policy(TO), policy({ app: 'other' })), [1, 0]);
  assert.deepEqual(said(budget('web', FROM)), [0, 1]);
  assert.deepEqual(said(budget('web', TO)), [0, 0]);
  for (const waiting of [policy(TO), service('other', TO)]) {
    assert.deepEqual(said(waiting), [1, 0]);
    assert.deepEqual(said(waiting, waiting), [0, 0]);
  }
});

test('downtime needs no consent where no pod restarts, or the workload allows it', () => {
  const spec = { strategy: { type: 'Recreate' } };
  const pods = { tier: 'front' };
  assert.equal(plan(web(FROM, { spec }), web(TO, { spec })).risks.length, 1);
  assert.deepEqual(plan(web(FROM, { spec, pods }), web({ ...FROM, ...pods }, { spec })).risks, []);
  const single = (selector) =>
    workload('StatefulSet', 'web', selector, { spec: { replicas: 1, updateStrategy: { type: 'OnDelete' } } });
  assert.deepEqual(plan(single(FROM), single(TO)).risks, []);
  const podSpec = { volumes: [{ name: 'a', persistentVolumeClaim: { claimName: 'data' } }] };
  const risks = (name, mode, options?) =>
    plan(web(FROM), web(TO, { podSpec, ...options }), [
      object('v1', 'PersistentVolumeClaim', name, { spec: { accessModes: [mode] } }),
    ]).risks.length;
  assert.deepEqual(
    [
      risks('data', 'ReadWriteOnce'),
      risks('other', 'ReadWriteOnce'),
      risks('data', 'ReadWriteMany'),
      risks('data', 'ReadWriteOnce', annotated('allow-restart', 'true')),
    ],
    [1, 0, 0, 0],
  );
});

test('a Service moves only if it must, and is bridged only where a value changes', () => {
  const WIDER = { ...FROM, tier: 'front' };
  const moveOf = (from, to, more = []) => {
    const { services, bridged } = plan(
      [web(from), service('web', from), more],
      [web(to), service('web', to), more],
    ).state;
    return services.map(({ interim }) => [Object.keys(interim ?? {}), bridged]);
  };
  assert.deepEqual(moveOf(FROM, WIDER), [[[], false]]);
  assert.deepEqual(moveOf(FROM, { tier: 'front' }), [[['tier'], false]]);
  assert.deepEqual(moveOf(FROM, TO), [[['syncguard.dev/migration'], true]]);
  assert.deepEqual(plan([web(FROM), service('web', FROM)], [web(WIDER), service('web', FROM)]).state.services, []);
  const other = deployment('other', { a: 'b' }, { pods: { tier: 'front' } });
  const shared = [web({ ...WIDER, x: 'y' }), other, service('web', { tier: 'front' }, annotated('ignore', 'true'))];
  assert.deepEqual(plan([web(WIDER), other, service('web', FROM)], shared).state.services, []);
});

test('a label that pods get at run time is neither given to them nor taken off', () => {
  const withRole = (selector) => [web(selector), service('web', { ...selector, role: 'primary' })];
  const { services, marks, relabel } = plan(withRole(FROM), withRole(TO)).state;
  assert.deepEqual([services[0].interim.role, 'role' in marks, relabel], ['primary', false, TO]);
});

test('one that has begun keeps its selector, and takes the rest of a mended manifest', () => {
  const { state, live } = plan(web(FROM), web(TO));
  const rest = (input) => {
    const { inventory } = sync(input);
    return planRest(inventory.objects[0], state, live, inventory).state.manifest;
  };
  assert.equal(rest(web({ app: 'third' }, { image: 'web:2' })), state.manifest);
  assert.equal(rest(web(TO, { image: 'web:2' })).spec.template.spec.containers[0].image, 'web:2');
});

test('a port counts as lost only if the old pods have it', () => {
  const lost = (targetPort) => {
    const its = service('web', { team: 'a' }, { targetPort });
    const pods = { team: 'a' };
    const { state, live, workload } = plan([web(FROM, { pods }), its], [web(TO, { pods, ports: [] }), its]);
    return lostPorts(workloadOf(live.deployed(workload)), state, live).length;
  };
  assert.deepEqual([9443, 80].map(lost), [1, 0]);
});

test('a shared Service that would keep fewer than half of its pods needs consent', () => {
  const said = (replicas) => {
    const both = (selector) => [
      web({ ...selector, slot: 'a' }, { spec: { replicas: 2 } }),
      deployment('zebra', { ...selector, slot: 'b' }, { spec: { replicas } }),
      service('web', selector),
    ];
    const { risks, notes } = plan(both(FROM), both(TO));
    return [risks.length, notes.length];
  };
  assert.deepEqual([0, 2, 3].map(said), [
    [0, 0],
    [0, 1],
    [1, 0],
  ]);
});

test("another workload's Service, a budget and a Service that the input leaves out are not moved", () => {
  const others = [deployment('other', { app: 'other' }), service('other', { app: 'other' })];
  const moved = [deployment('other', { app: 'other' }), service('other', TO), budget('web', TO)];
  const { state, blockers } = plan([web(FROM), others, budget('web', FROM)], [web(TO), moved]);
  assert.deepEqual([state.services, blockers], [[], []]);
  const elsewhere = (selector) => service('web', selector, { namespace: 'far' });
  assert.deepEqual(
    plan([web(FROM), service('web', FROM), elsewhere(FROM)], [web(TO), service('web', TO)]).blockers,
    [],
  );
});

test('a kind that cannot be migrated is no target', () => {
  assert.deepEqual(plan(workload('ReplicaSet', 'web', FROM), workload('ReplicaSet', 'web', TO)).ids, []);
});

test('a bridge label restarts the pods, and one that has begun with another selector says so', () => {
  const { state, live } = plan([web(FROM), service('web', FROM)], [web(TO), service('web', TO)]);
  assert.ok(restartsPods({ ...state, manifest: state.old }));
  const isSuperseded = (selector) => {
    const { inventory } = sync(web(selector));
    return planRest(inventory.objects[0], state, live, inventory).isSuperseded;
  };
  assert.deepEqual([TO, FROM].map(isSuperseded), [false, true]);
});
