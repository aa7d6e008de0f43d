import assert from 'node:assert/strict';
import { budget, deployment, fromYaml, NAME, object, service } from '../support/manifests.ts';
import { annotated, fixed, podsOf, selectorOf } from '../support/outcomes.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('renaming a workload that is fixed');
const SHOP = { app: 'shop' };
const rival = deployment('worker', SHOP);

test('a renamed workload takes over the label, before and after the old one is pruned', () => {
  const image = 'example.com/api:2';
  const deployed = fixed([deployment('api', SHOP), rival, service('api', SHOP)], { baseline: 'first-install' });
  const old = deployed.get('Deployment/api');
  const input = [deployment('front', SHOP, { image }), rival, service('api', SHOP)];
  for (const neighbors of [undefined, old]) {
    const renamed = fixed(input, { baseline: deployed.output, neighbors });
    assert.deepEqual(renamed.get('Service/api'), deployed.get('Service/api'));
    assert.equal(renamed.get('Deployment/front').spec.template.metadata.labels[NAME], 'api');
    assert.match(renamed.report, /is taken for Deployment\/api renamed/);
    assert.equal(fixed(input, { baseline: [fromYaml(renamed.output), old], neighbors }).output, renamed.output);
    assert.equal(fixed(input, { baseline: renamed.output }).output, renamed.output);
  }
  const waived = { image, annotations: { 'syncguard.dev/ignore': 'selector-collision' } };
  for (const others of [
    [deployment('front', SHOP, waived)],
    [deployment('front', SHOP, { image }), deployment('back', SHOP, { image })],
    [deployment('front', SHOP, { image, pods: { [NAME]: 'front' } })],
  ])
    assert.deepEqual(
      selectorOf(fixed([others, rival, service('api', SHOP)], { baseline: deployed.output }), 'Service/api'),
      SHOP,
    );
});

test('a Service that a rename widens says so, and follows the workload that its targets then name', () => {
  const deployed = fixed([deployment('api', SHOP), rival, service('api', SHOP)], { baseline: 'first-install' }).output;
  const input = (options?) => [deployment('front', SHOP), rival, service('api', SHOP, options)];
  const widened = fixed(input(), { baseline: deployed });
  assert.deepEqual(selectorOf(widened, 'Service/api'), SHOP);
  assert.match(
    widened.report,
    /takes app.kubernetes.io\/name=api off its deployed selector, since Deployment\/api has/,
  );
  const named = input({ annotations: { 'syncguard.dev/targets': 'Deployment/front' } });
  assert.equal(selectorOf(fixed(named, { baseline: widened.output }), 'Service/api')[NAME], 'front');
});

function role(name, container, image = 'example.com/shop:1') {
  const containers = [{ name: 'main', image, ports: [{ containerPort: 9443 }], ...container }];
  return deployment(name, SHOP, { podSpec: { containers }, spec: { replicas: 2 } });
}
const policy = (name) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', name, {
    spec: { podSelector: { matchLabels: SHOP }, ingress: [{}] },
  });
const selectors = (name, options?) => [service(name, SHOP, options), budget(name, SHOP), policy(name)];
const [SERVE, ADMIN] = [{ args: ['serve'] }, { args: ['admin'] }];
const KINDS = ['Service', 'PodDisruptionBudget', 'NetworkPolicy'];

/** The first sync after the change, against the fixed web and admin, with and without those as neighbours. */
function renamed(workloads, { before = [SERVE, ADMIN], webOptions, config } = {}) {
  const deployed = fixed([role('web', before[0]), role('admin', before[1]), selectors('web'), selectors('admin')]);
  const input = [...workloads, selectors('web', webOptions), selectors('admin')];
  const left = fromYaml(deployed.output).filter(
    ({ kind, metadata }) => kind === 'Deployment' && !workloads.some((each) => each.metadata.name === metadata.name),
  );
  return [undefined, left].map((neighbors) => {
    const result = fixed(input, { baseline: deployed.output, neighbors, config });
    const reversed = fixed(input.toReversed(), { baseline: deployed.output, neighbors, config });
    for (const { metadata } of workloads)
      assert.deepEqual(reversed.get(`Deployment/${metadata.name}`), result.get(`Deployment/${metadata.name}`));
    const unpruned = () => sync(input, { baseline: [fromYaml(result.output), left], neighbors, config });
    return { result, later: () => [unpruned(), fixed(input, { baseline: result.output, config })] };
  });
}

const withEnv = (value) => ({ env: [{ name: 'ROLE', value }] });
const withConfig = (name) => ({ envFrom: [{ configMapRef: { name } }] });
const withFlag = (value) => ({ args: ['run', `--role=${value}`] });

for (const [title, workloads, options] of [
  ['a plain rename', [role('front', SERVE), role('admin', ADMIN)]],
  ['a rename in audit mode', [role('front', SERVE), role('admin', ADMIN)], { config: { mode: 'audit' } }],
  ['a rename with a new flag', [role('front', { args: ['serve', '-v'] }), role('admin', ADMIN)]],
  [
    'two renames, told by their config',
    [role('front', withConfig('a')), role('back', withConfig('b'))],
    { before: [withConfig('a'), withConfig('b')] },
  ],
  ['two renames, told by their subcommands', [role('front', SERVE), role('back', ADMIN)]],
  ['two renames, told by their names', [role('web-v2'), role('admin-v2')], { before: [{}, {}] }],
  [
    'two renames, told by their flags',
    [role('front', withFlag('a')), role('back', withFlag('b'))],
    { before: [withFlag('a'), withFlag('b')] },
  ],
  [
    'two renames, told by their variables',
    [role('front', withEnv('a')), role('back', withEnv('b'))],
    { before: [withEnv('a'), withEnv('b')] },
  ],
  ['a rename beside a new workload', [role('front', SERVE), role('admin', ADMIN), role('mailer', { args: ['mail'] })]],
  [
    'a rename to another registry that targets names',
    [role('front', SERVE, 'example.org/shop:1'), role('admin', ADMIN)],
    { webOptions: annotated('targets', 'Deployment/front') },
  ],
]) {
  test(`Services, budgets and policies stay narrowed through ${title}`, () => {
    for (const { result, later } of renamed(workloads, options)) {
      assert.doesNotMatch(result.report, new RegExp(`${workloads[0].metadata.name}, a new variant`));
      for (const each of [result, ...later()])
        for (const [index, name] of ['web', 'admin'].entries()) {
          assert.equal(podsOf(each, `Deployment/${workloads[index].metadata.name}`)[NAME], name);
          for (const kind of KINDS) assert.deepEqual(selectorOf(each, `${kind}/${name}`), { ...SHOP, [NAME]: name });
        }
    }
  });
}

for (const [title, workloads, options] of [
  ['one with another subcommand', [role('mailer', { args: ['mail'] }), role('admin', ADMIN)]],
  ['a longer name with another subcommand', [role('web-worker', { args: ['work'] }), role('admin', ADMIN)]],
  ['one that is as like another that left', [role('all')], { before: [{}, {}] }],
  [
    'another program that targets names',
    [role('mailer', SERVE, 'example.com/mail:1'), role('admin', ADMIN)],
    { webOptions: annotated('targets', 'Deployment/mailer') },
  ],
]) {
  test(`the label does not go to ${title}`, () => {
    for (const { result } of renamed(workloads, options))
      assert.notEqual(podsOf(result, `Deployment/${workloads[0].metadata.name}`)[NAME], 'web');
  });
}

test('each selector that widens for want of an heir is reported', () => {
  for (const { result } of renamed([role('mailer', { args: ['mail'] }), role('admin', ADMIN)]))
    for (const kind of KINDS) {
      assert.deepEqual(selectorOf(result, `${kind}/web`), SHOP);
      const told = result.findings.filter(({ object }) => object?.kind === kind && object.name === 'web');
      assert.match(told.map(({ message }) => message).join(), /takes app.kubernetes.io\/name=web off/, kind);
    }
});

test('a policy that is widened on purpose stays wide, though it is named like the label', () => {
  const own = (name) => ({ ...SHOP, [NAME]: name });
  const workloads = [deployment('shop-web', own('web')), deployment('shop-admin', own('admin'))];
  const narrow = policy('web-allow');
  narrow.spec.podSelector.matchLabels = own('web');
  assert.equal(fixed([workloads, policy('web-allow')], { baseline: [workloads, narrow] }).unchanged, true);
});

test('a takeover by one that is started otherwise is a warning', () => {
  const before = [withEnv('web'), withEnv('admin')];
  const told = (value) => renamed([role('mailer', withEnv(value)), role('admin', before[1])], { before })[0].result;
  assert.match(told('mailer').report, /^warning .*Deployment\/mailer.*\n.* takes the place of Deployment\/web/m);
  assert.doesNotMatch(told('web').report, /takes the place/);
});

test('a new workload with the old name is told of, since its Service stays with the renamed one', () => {
  const workloads = [role('front', SERVE), role('admin', ADMIN)];
  const input = [workloads, deployment('web', SHOP), selectors('web'), selectors('admin')];
  const result = fixed(input, { baseline: renamed(workloads)[0].result.output });
  assert.match(result.report, /stays narrowed to Deployment\/front, though it is named after Deployment\/web/);
});

test('a Service that is widened over workloads that do not collide is told how to get through', () => {
  const own = (name) => ({ ...SHOP, [NAME]: name });
  const workloads = [deployment('web', own('web')), deployment('admin', own('admin'))];
  const baseline = [workloads, service('web', own('web'))];
  const held = fixed([workloads, service('web', SHOP)], { baseline });
  assert.deepEqual(held.said('wide-selector'), ['warning Service/web']);
  assert.match(held.report, /would also reach Deployment\/admin[^]*ignore: deployed-identity/);
  const waived = service('web', SHOP, annotated('ignore', 'deployed-identity'));
  assert.equal(fixed([workloads, waived], { baseline }).unchanged, true);
});
