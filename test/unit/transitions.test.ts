import * as assert from 'uvu/assert';
import { HOSTS } from '../../src/apps/hosts.ts';
import { Project } from '../../src/hosts/argocd/project.ts';
import { syncOf } from '../../src/kubernetes/argocd-sync.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { lockOf as lockIn, printLock } from '../../src/lock/format.ts';
import { syncguard } from '../support/cli.ts';
import { hooksOf, unpack } from '../support/gate-hooks.ts';
import { deployment, job, object, toYaml, workload } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';
import { definition, FIXED, GROUP, rule, sample, SAMPLES, struct, text, TRANSITIONS } from '../support/transitions.ts';
import { lockOf, verdictOf } from '../support/verdicts.ts';

const test = suite("CRDs' transition rules");
const read = (manifests) => readObjects({ name: 'file', text: toYaml(manifests) }, 'default');
const update = (crd, before, after, options) =>
  sync([crd, sample(after)], { baseline: [crd, sample(before)], ...options });
const withField = (schema, before, after) => update(definition({ a: schema }), { a: before }, { a: after });
const [LOOSE, STRICT] = [definition({ a: text() }), definition({ a: text(FIXED) })];
const [A, B] = [sample({ a: 'a' }), sample({ a: 'b' })];
const annotated = (manifest, annotations) => ({ ...manifest, metadata: { ...manifest.metadata, annotations } });

test('each update has the verdict of the server', () => {
  const result = sync([SAMPLES, TRANSITIONS.map(({ next }) => next)], { baseline: TRANSITIONS.map(({ old }) => old) });
  assert.equal(result.said('not-compared'), []);
  for (const { title, next, verdict } of TRANSITIONS)
    assert.is(
      result.said('immutable-field').includes(`error Sample/${next.metadata.name}`),
      verdict === 'rejected',
      title,
    );
});

test('the built command refuses with the message, the field and its line', async () => {
  const files = { 'old.yaml': toYaml([STRICT, A]) };
  const { status, stdout, stderr } = await syncguard(['--baseline', 'old.yaml'], { files, input: toYaml(B) });
  assert.equal([status, stdout], [1, '']);
  assert.match(stderr, /Its CRD says "is fixed" of spec.a.\n +spec:\n +- +a: a\n +\+ +a: b/);
  assert.match(stderr, 'stdin:6');
});

test('a message is worked out, and neither it nor the change shows what may be a secret', () => {
  const quoting = text(rule('self == oldSelf', { message: 'is fixed', messageExpression: "'was ' + oldSelf" }));
  assert.match(withField(quoting, 'red', 'blue').report, '"was red"');
  const { report } = update(definition({ password: quoting }), { password: 'hunter2' }, { password: 'hunter3' });
  assert.match(report, '"is fixed"');
  assert.not.match(report, 'hunter');
});

test('a field that the schema lacks is pruned, and a rule without oldSelf is not run', () => {
  assert.is(verdictOf(withField(struct({ b: text() }, FIXED), { b: 'b' }, { b: 'b', c: 'c' })), 'accepted');
  assert.is(verdictOf(withField(text(rule("self == 'oldSelf'")), 'a', 'b')), 'accepted');
});

test('optional values compare by what they hold', () => {
  const schema = struct({ b: text(), c: text() }, rule('self.?b == oldSelf.?b'));
  const verdict = (after) => verdictOf(withField(schema, { b: 'b' }, after));
  assert.equal([{ b: 'b', c: 'c' }, { b: 'c' }, {}].map(verdict), ['accepted', 'rejected', 'rejected']);
});

test('a rule in an allOf counts', () => {
  assert.is(
    verdictOf(withField(struct({ b: text() }, { allOf: [{ properties: { b: FIXED } }] }), { b: 'a' }, { b: 'b' })),
    'rejected',
  );
});

test('the CRD may be in the input, the baseline or a neighbour', () => {
  assert.ok(sync([STRICT, B], { baseline: A }).refused);
  assert.ok(sync(B, { baseline: [STRICT, A] }).refused);
  assert.ok(sync(B, { baseline: A, neighbors: STRICT }).refused);
  assert.is(verdictOf(sync(B, { baseline: A })), 'accepted');
});

test('a CRD that changes in the same sync counts as it is when the object is applied', () => {
  const verdict = (before, after, options) => verdictOf(sync([after, B], { baseline: [before, A], ...options }));
  assert.equal([verdict(STRICT, LOOSE), verdict(LOOSE, STRICT)], ['accepted', 'rejected']);
  assert.is(verdict(STRICT, annotated(LOOSE, { 'argocd.argoproj.io/sync-wave': '1' })), 'rejected');
  assert.is(verdict(STRICT, annotated(LOOSE, { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' })), 'rejected');
  assert.is(verdict(LOOSE, STRICT, { host: { appliedBy: 'helm', appliesInput: true } }), 'unknown');
  assert.is(verdictOf(sync(B, { baseline: [STRICT, A], neighbors: LOOSE })), 'unknown');
});

test('a stored default outlasts a change of the default', () => {
  const [before, after] = ['a', 'b'].map((value) => definition({ a: text({ default: value, ...FIXED }) }));
  const verdict = (spec) => verdictOf(sync([after, sample(spec)], { baseline: [before, sample({})] }));
  assert.equal([{ note: 'n' }, { a: 'a' }, { a: 'b' }].map(verdict), ['accepted', 'accepted', 'rejected']);
});

test('another version is compared unless a webhook converts it', () => {
  const verdict = (strategy) => {
    const crd = definition({ a: text(FIXED) }, { versions: ['v1', 'v2'], conversion: { strategy } });
    return verdictOf(sync({ ...B, apiVersion: `${GROUP}/v2` }, { baseline: [crd, A] }));
  };
  assert.equal(['None', 'Webhook'].map(verdict), ['rejected', 'unknown']);
});

test('a rule that cannot be evaluated is not compared, but only where what it reads has changed', () => {
  const schema = struct({ b: text(), c: text() }, rule('semver(self.b).compareTo(semver(oldSelf.b)) >= 0'));
  assert.match(withField(schema, { b: '2.0.0' }, { b: '1.0.0' }).report, 'cannot evaluate that rule');
  assert.is(verdictOf(withField(schema, { b: '2.0.0' }, { b: '2.0.0', c: 'c' })), 'accepted');
  assert.is(verdictOf(withField(text(rule('oldSelf ==')), 'a', 'b')), 'unknown');
});

test('a field that no manifest sets, and a status that none shows, prove nothing', () => {
  const schema = struct({ b: text(), c: text() }, rule('self.b == oldSelf.b || self.c == oldSelf.c'));
  assert.is(verdictOf(withField(schema, { c: 'a' }, { c: 'b' })), 'rejected');
  const filled = struct({ b: text(), c: text() }, rule("self.b == 'free' ? true : self.c == oldSelf.c"));
  assert.is(verdictOf(withField(filled, { c: 'a' }, { c: 'b' })), 'unknown');
  assert.match(update(SAMPLES, { slot: 'a' }, { slot: 'b' }).report, 'reads the status');
  assert.is(verdictOf(update(SAMPLES, { slot: 'a' }, { slot: 'a', note: 'n' })), 'accepted');
});

test('whether an empty set is removed depends on how it was applied', () => {
  const set = { type: 'array', items: text(), 'x-kubernetes-list-type': 'set' };
  const schema = struct({ b: set }, rule('has(self.b) == has(oldSelf.b)'));
  assert.equal(
    [[], ['a']].map((b) => verdictOf(withField(schema, { b }, {}))),
    ['unknown', 'rejected'],
  );
});

test('a placeholder is an unknown value', () => {
  for (const [field, before, after, verdict] of [
    ['fixed', 'a', '${A}', 'unknown'],
    ['fixed', '${A}', '${A}', 'accepted'],
    ['fixed', 'a-${A}', 'b-${A}', 'rejected'],
    ['grows', 2, '${A}', 'unknown'],
    ['storage', '1Gi', '${A}', 'unknown'],
    ['typed', 80, '${A}', 'unknown'],
    ['optional', { a: { b: 1 } }, '${A}', 'unknown'],
    ['appended', ['a'], ['${A}'], 'unknown'],
    ['appended', ['a'], ['${A}', 'a'], 'accepted'],
  ])
    assert.is(
      verdictOf(update(SAMPLES, { [field]: before }, { [field]: after, note: 'n' })),
      verdict,
      `${field} ${after}`,
    );
});

test('a costly rule is given up', () => {
  const numbers = Array.from({ length: 300 }, (_, index) => index);
  const loops = rule('oldSelf.all(a, self.all(b, self.all(c, self.all(d, a + b + c + d >= 0))))');
  const items = { type: 'integer' };
  assert.match(withField({ type: 'array', items, ...loops }, numbers, [...numbers, 1]).report, 'takes too long');
  const doubling = `[self]${'.map(s, s + s)'.repeat(40)}[0] != oldSelf`;
  assert.match(withField(text(rule(doubling)), 'a', 'b').report, 'takes too long');
  assert.is(
    verdictOf(withField(text(rule("self == oldSelf || self.matches('^(a+)+$')")), 'a', `${'a'.repeat(60)}b`)),
    'rejected',
  );
});

test('defaults that multiply are given up', () => {
  const nested = (depth) =>
    depth === 0 ? text(FIXED) : { type: 'array', default: [{}, {}], items: struct({ a: nested(depth - 1) }) };
  assert.match(update(definition({ a: nested(24) }), {}, { note: 'n' }).report, 'takes too long');
});

test('odd shapes stop nothing', () => {
  for (const odd of [null, 1, 'a', [], [null], {}, { rule: 1 }, [{ rule: 'oldSelf' }]]) {
    for (const key of [
      'properties',
      'items',
      'allOf',
      'default',
      'x-kubernetes-validations',
      'x-kubernetes-list-map-keys',
    ])
      assert.not.throws(() => withField({ ...FIXED, 'x-kubernetes-list-type': 'map', [key]: odd }, [{ b: 1 }], odd));
    assert.not.throws(() => sync({ ...B, spec: odd }, { baseline: [STRICT, A] }));
  }
});

test("a host's markers count", () => {
  const forced = sync(annotated(B, { 'kustomize.toolkit.fluxcd.io/force': 'enabled' }), { baseline: [STRICT, A] });
  assert.equal([forced.refused, forced.said('recreated')], [false, ['warning Sample/one']]);
  const spec = {
    syncPolicy: { syncOptions: ['RespectIgnoreDifferences=true'] },
    ignoreDifferences: [{ group: GROUP, kind: 'Sample', jsonPointers: ['/spec/a'] }],
  };
  const host = { ...HOSTS.argocd, sync: syncOf(read(object('argoproj.io/v1alpha1', 'Application', 'a', { spec }))[0]) };
  assert.is(verdictOf(sync(B, { baseline: [STRICT, A], host })), 'accepted');
});

test('a dump that does not say who set a field leaves its removal open', () => {
  const dump = sample({ stays: { a: 'a' } });
  dump.metadata.uid = '1';
  assert.is(verdictOf(sync(sample({ stays: {} }), { baseline: [SAMPLES, dump] })), 'unknown');
});

test('a lock holds nothing for these rules, and one note says so', () => {
  const deployed = lockOf([STRICT, A]);
  assert.not.match(printLock(lockIn(deployed)), 'Sample.');
  const result = sync([STRICT, B, sample({}, 'two')], { deployed });
  assert.equal([result.refused, result.said('not-compared')], [false, ['note']]);
  assert.equal(sync([LOOSE, B], { deployed }).said('not-compared'), []);
});

test('a changed machine template of an unknown provider is not compared', () => {
  const template = (kind, size, labels) =>
    object('infrastructure.cluster.x-k8s.io/v1beta1', kind, 'a', {
      spec: { template: { metadata: { labels }, spec: { size } } },
    });
  const verdict = (kind, ...after) => verdictOf(sync(template(kind, ...after), { baseline: template(kind, 1) }));
  assert.equal(
    [
      verdict('AcmeMachineTemplate', 2),
      verdict('AcmeMachineTemplate', 1, { a: 'a' }),
      verdict('AWSMachineTemplate', 2),
    ],
    ['unknown', 'accepted', 'rejected'],
  );
  const ruled = definition({ template: struct({ spec: struct({ size: { type: 'integer' }, disk: text(FIXED) }) }) });
  ruled.spec = { ...ruled.spec, group: 'infrastructure.cluster.x-k8s.io', names: { kind: 'AcmeMachineTemplate' } };
  ruled.spec.versions = [{ ...ruled.spec.versions[0], name: 'v1beta1' }];
  const [before, after] = [1, 2].map((size) => [ruled, template('AcmeMachineTemplate', size)]);
  assert.is(verdictOf(sync(after, { baseline: before })), 'unknown');
});

test("Argo CD's gate asks for no role in a place where it had none", async () => {
  const elsewhere = sample({ a: 'a' }, 'two', { namespace: 'later' });
  const hooks = await hooksOf([deployment('web', { app: 'web' }), A, elsewhere]);
  const roles = hooks.filter(({ kind }) => kind.endsWith('Role'));
  assert.equal(
    roles.map(({ metadata }) => metadata.namespace),
    ['shop'],
  );
  assert.ok(roles[0].rules.some(({ resources }) => resources.includes('samples')));
  assert.equal(await hooksOf(A), []);
  assert.not.match(JSON.stringify(await hooksOf([STRICT, A], { gate: { reasonOnJob: false } })), '"samples"');
  assert.not.match(unpack((await hooksOf([LOOSE, A])).flatMap(({ data }) => data ?? [])), `${GROUP}/v1`);
});

test("a cluster-scoped custom kind is read only where the Application's project allows it", () => {
  const cluster = { name: 'east', server: 'https://east.example.com' };
  const mayRead = (clusterResourceWhitelist) => {
    const spec = { destinations: [{ server: '*', namespace: 'shop' }], clusterResourceWhitelist };
    const project = new Project(read(object('argoproj.io/v1alpha1', 'AppProject', 'a', { spec }))[0]);
    return project.mayRead(cluster, {
      type: `Sample.${GROUP}`,
      namespace: 'shop',
      names: ['a'],
      isClusterScoped: true,
    });
  };
  assert.equal([mayRead([]), mayRead([{ group: GROUP, kind: 'Sample' }])], [false, true]);
});

const releases = suite('fields that differ by release');
const on = (before, after, ...versions) =>
  versions.map((kubeVersion) =>
    verdictOf(sync(after, { deployed: { source: 'file', name: 'file', objects: read(before), kubeVersion } })),
  );
const database = (spec) => workload('StatefulSet', 'db', { app: 'db' }, { spec });

releases("a StatefulSet's history limit may change from 1.33", () => {
  const [before, after] = [database({}), database({ revisionHistoryLimit: 2 })];
  assert.equal(on(before, after, 'v1.32.9-eks-1', '1.33', undefined), ['rejected', 'accepted', 'unknown']);
  assert.equal(on(before, database({ revisionHistoryLimit: 10 }), '1.30', undefined), ['accepted', 'accepted']);
});

releases('a lock does not hold that limit, so that no released lock goes stale', () => {
  const after = database({ revisionHistoryLimit: 2 });
  const deployed = { ...lockOf(after), kubeVersion: '1.30' };
  assert.not.match(printLock(lockIn(deployed)), 'revisionHistoryLimit');
  assert.is(verdictOf(sync(after, { deployed })), 'accepted');
});

releases("a suspended Job's resources may change from 1.36", () => {
  const make = (suspend, cpu, { image = 'a', status } = {}) => {
    const made = job('batch');
    made.spec.suspend = suspend;
    made.spec.template.spec.containers = [{ name: 'main', image, resources: { limits: { cpu } } }];
    return { ...made, status };
  };
  const versions = ['1.35', '1.36', undefined];
  assert.equal(on(make(true, 1), make(true, 2), ...versions), ['rejected', 'accepted', 'unknown']);
  const status = { startTime: '2024-01-01T00:00:00Z', conditions: [{ type: 'Suspended', status: 'True' }] };
  assert.equal(on(make(true, 1, { status }), make(true, 2), '1.36'), ['accepted']);
  for (const [before, after] of [
    [make(false, 1), make(true, 2)],
    [make(true, 1), make(true, 2, { image: 'b' })],
    [make(true, 1, { status: { ...status, active: 1 } }), make(true, 2)],
  ])
    assert.equal(on(before, after, ...versions), ['rejected', 'rejected', 'rejected']);
});

releases("a claim's failed expansion may be taken back from 1.32", () => {
  const claim = (storage, status) =>
    object('v1', 'PersistentVolumeClaim', 'a', { spec: { resources: { requests: { storage } } }, status });
  const failed = claim('9Gi', { phase: 'Bound', capacity: { storage: '1Gi' } });
  assert.equal(on(failed, claim('2Gi'), '1.31', '1.32', undefined), ['rejected', 'accepted', 'unknown']);
});
