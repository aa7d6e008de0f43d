import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, syncguard } from '../support/cli.ts';
import { classUser, core, grant, namespaceWith, policy, VERSIONS, reportOf } from '../support/cluster-api.ts';
import { toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('cluster classes');
const TEAM_A = policy({ list: ['team-a'] });
const GOLD = policy({ selector: { matchLabels: { tier: 'gold' } } });
const user = classUser('team-b');
const gold = namespaceWith('team-b', { tier: 'gold' });
const denied = (input, config, baseline?) => sync(input, { config, baseline }).said('cluster-class-denied').length > 0;

for (const version of VERSIONS) {
  test(`${version}: its own namespace, no policy, and a policy`, () => {
    const [own, foreign] = ['platform', 'team-b'].map((namespace) => classUser(namespace, { version }));
    assert.equal(sync(own).said('foreign-cluster-class'), []);
    assert.not.ok(denied(own, { clusterClasses: [] }));
    const open = sync(foreign);
    assert.equal([open.said('foreign-cluster-class'), open.unchanged], [['warning Cluster/edge'], true]);
    for (const config of [
      TEAM_A,
      { clusterClasses: [] },
      policy('all', { name: 'gpu-*' }),
      policy('all', { namespace: 'other' }),
    ])
      assert.ok(denied(foreign, config));
    for (const config of [
      policy('all', { name: 'stand*' }),
      policy({ list: ['team-b'], selector: { matchLabels: { a: 'b' } } }),
    ])
      assert.not.ok(denied(foreign, config));
  });
}

test('an empty or ambiguous entry is a config error', () => {
  const anyone = { selector: { matchExpressions: [{ key: 'tier', operator: 'NotIn' }] } };
  for (const allowed of [undefined, {}, { list: [] }, { selector: {} }, { selector: { matchLabels: {} } }, anyone])
    assert.throws(() => sync(user, { config: policy(allowed) }), /allowedNamespaces/);
});

test('labels count only from the baseline, and unknown ones satisfy no negation', () => {
  assert.not.ok(denied(user, GOLD, gold));
  assert.ok(denied([user, gold], GOLD, namespaceWith('team-b', {})));
  const notFree = policy({ selector: { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['free'] }] } });
  assert.equal([denied(user, notFree), denied(user, notFree, gold)], [true, false]);
});

test('only a deployed grant that matches in full counts', () => {
  for (const each of [grant('team-b'), grant('team-b', { name: 'standard' })])
    assert.not.ok(denied(user, TEAM_A, each));
  for (const each of [
    grant('team-c'),
    ...[{ name: 'other' }, { namespace: 'team-b' }, { kind: 'Machine' }].map((more) => grant('team-b', more)),
  ])
    assert.ok(denied(user, TEAM_A, each));
  assert.ok(denied([user, grant('team-b')], TEAM_A, 'first-install'));
});

test('no annotation waives a denial', () => {
  assert.ok(denied(classUser('team-b', { annotations: { 'syncguard.dev/ignore': 'cluster-class-denied' } }), TEAM_A));
});

test('a lock holds the class but no grants, and --grants supplies them', async () => {
  const cwd = folderWith({ 'policy.yaml': toYaml(TEAM_A), 'grants.yaml': toYaml(grant('team-b')) });
  const input = toYaml([user, grant('team-b')]);
  assert.is((await syncguard(['lock', '--deployed'], { cwd, input })).status, 0);
  assert.not.match(readFileSync(join(cwd, 'syncguard.lock'), 'utf8'), 'ReferenceGrant');
  const args = ['--baseline', 'syncguard.lock', '--config', 'policy.yaml'];
  assert.is((await syncguard(args, { cwd, input })).status, 1);
  const granted = await syncguard([...args, '--grants', 'grants.yaml'], {
    cwd,
    input: toYaml(classUser('team-b', { className: 'large' })),
  });
  assert.is(granted.status, 0, granted.stderr);
  assert.match(granted.stderr, 'rebase');
});

test('deployed Clusters that are cut off are named', () => {
  const cutOff = (input, config, baseline) =>
    sync(input, { config, baseline })
      .findings.filter(({ rule }) => rule === 'cluster-class-cutoff')
      .map(({ message }) => message)
      .join();
  const granted = [user, grant('team-b')];
  assert.match(cutOff(grant('team-c'), TEAM_A, granted), 'team-b/edge');
  assert.match(cutOff(classUser('team-a'), TEAM_A, user), 'team-b/edge');
  assert.match(cutOff(namespaceWith('team-b', {}), GOLD, [user, gold]), 'team-b/edge');
  assert.is(cutOff(grant('team-b'), TEAM_A, granted), '');
  assert.is(cutOff([grant('team-c'), classUser('team-b', { from: 'team-b' })], TEAM_A, granted), '');
});

test('another name or namespace is a rebase, and another API version is not', () => {
  const rebases = (more) => sync(classUser('team-b', more), { baseline: user }).said('cluster-rebase').length;
  assert.equal([{ className: 'large' }, { from: 'team-b' }, { version: 'v1beta1' }].map(rebases), [1, 1, 0]);
});

test("foreign templates and the other version's fields are refused", () => {
  const invalid = ([kind, version, spec]) =>
    sync(core(kind, 'x', spec, { version, namespace: 'platform' })).said('invalid-cluster-class').length;
  const ref = (namespace) => ({ ref: { kind: 'DevClusterTemplate', name: 'x', namespace } });
  const worker = (body) => ({ workers: { machineDeployments: [body] } });
  const wrong = [
    ['Cluster', 'v1beta1', { topology: { classRef: { name: 'x' } } }],
    ['Cluster', 'v1beta2', { topology: { classRef: { name: 'x' }, classNamespace: 'other' } }],
    ['Cluster', 'v1beta1', { topology: { class: 'other/x' } }],
    ['ClusterClass', 'v1beta1', { infrastructure: ref('other') }],
    ['ClusterClass', 'v1beta1', worker({ template: { bootstrap: ref('other') } })],
    ['ClusterClass', 'v1beta2', { infrastructure: ref() }],
    ['ClusterClass', 'v1beta2', worker({ template: { metadata: { labels: { a: 'b' } } } })],
  ];
  assert.equal(
    wrong.map(invalid),
    wrong.map(() => 1),
  );
  for (const namespace of [undefined, 'platform', '${NAMESPACE}'])
    assert.is(invalid(['ClusterClass', 'v1beta1', { infrastructure: ref(namespace) }]), 0);
});

const EXAMPLES = join(ROOT, 'examples/cluster-api');
for (const rule of readdirSync(EXAMPLES)) {
  test(`the example of ${rule} gives that finding alone`, async () => {
    const cwd = join(EXAMPLES, rule);
    const input = readFileSync(join(cwd, 'input.yaml'), 'utf8');
    const baseline = existsSync(join(cwd, 'deployed.yaml')) ? ['--baseline', 'deployed.yaml'] : [];
    const { report } = await reportOf([...baseline], { cwd, input });
    const found = report.findings.filter(({ severity }) => severity !== 'note');
    assert.equal(
      [...new Set(found.map((each) => `${each.severity} ${each.rule}`))],
      [`${input.startsWith('# Refused') ? 'error' : 'warning'} ${rule}`],
    );
  });
}
