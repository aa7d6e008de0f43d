import assert from 'node:assert/strict';
import { HOSTS } from '../../src/apps/hosts.ts';
import { DryRun } from '../../src/cluster/dry-run.ts';
import { clientSidePatch } from '../../src/cluster/three-way.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { describeAnswers } from '../../src/rules/validity/server-answers.ts';
import { syncguard } from '../support/cli.ts';
import { deployment, job, object, toYaml, workload } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { hiderOf } from '../../src/repository/secrets.ts';
import { suite } from '../support/suite.ts';

const test = suite('what the server would reject');

const web = (options) => deployment('web', { app: 'web' }, options);
const read = (manifests) => readObjects({ name: 'test', text: toYaml(manifests) }, 'default');
const severities = (rule) => (manifests, options) =>
  sync(manifests, { baseline: 'first-install', ...options })
    .said(rule)
    .map((each) => each.split(' ')[0])
    .join();
const [labels, conflicts] = ['invalid-label', 'conflicting-fields'].map(severities);
const BAD = { version: '1.0+secret' };
const ARGO = { appliedBy: 'argocd', sync: { options: [], ignored: [] } };

test('a bad label is told once for each object, by its key and never by its value', () => {
  const { report, said } = sync(web({ labels: BAD, pods: BAD }));
  assert.deepEqual(said('invalid-label'), ['error Deployment/web']);
  assert.match(report, /version in metadata.labels and 1 more place is no legal label value: it holds "\+"/);
  assert.doesNotMatch(report, /secret/);
  assert.equal(labels(web({ podSpec: { nodeSelector: { gpu: true } } })), 'error');
});

test('placeholders are not refused', () => {
  assert.equal(labels(web({ labels: { a: '${A}+1', '${KEY}': 'a', b: 'ENC[AES256_GCM,data:a]', 'c d': null } })), '');
  for (const a of ['$(A)', '<path:kv#a>', '{{ a }}']) {
    assert.equal(labels(web({ labels: { a } })), 'warning');
    assert.equal(labels(web({ labels: { a } }), { host: HOSTS.helm }), 'error');
  }
  assert.equal(labels(web({ labels: { a: '<nil>' } })), 'error');
});

test('a hook is refused only if this sync is sure to run it', () => {
  const hook = (phase, options) => labels([web(), job('a', BAD, { annotations: { 'helm.sh/hook': phase } })], options);
  const upgrade = { baseline: web(), host: HOSTS.helm };
  for (const phase of ['test', 'pre-delete', 'post-rollback', 'pre-upgrade']) assert.equal(hook(phase), 'warning');
  assert.equal(hook('pre-install'), 'error');
  assert.equal(hook('pre-install', upgrade), 'warning');
  assert.equal(hook('pre-install', { ...upgrade, host: ARGO }), 'error');
  assert.equal(hook('pre-upgrade', upgrade), 'error');
  assert.equal(hook('pre-upgrade', { baseline: undefined }), 'warning');
  assert.equal(hook('test', { host: HOSTS.flux }), 'error');
});

test('what a host skips, drops or leaves alone is not refused', () => {
  const marked = (key, value) => web({ labels: BAD, annotations: { [key]: value } });
  const [skipped, once] = [
    marked('argocd.argoproj.io/hook', 'Skip'),
    marked('kustomize.toolkit.fluxcd.io/ssa', 'IfNotPresent'),
  ];
  assert.deepEqual([labels(skipped), labels(skipped, { host: HOSTS.flux })], ['', 'error']);
  assert.deepEqual(
    [labels(once, { baseline: web() }), labels(once, { baseline: undefined }), labels(once)],
    ['', 'warning', 'error'],
  );
  const ignored = [{ group: 'apps', kind: 'Deployment', managers: [], fields: [{ steps: ['metadata', 'labels'] }] }];
  assert.equal(
    labels(web({ labels: BAD }), { baseline: web(), host: { ...ARGO, sync: { options: [], ignored } } }),
    '',
  );
});

test('a bad value in an expression may stay where the deployed object has one', () => {
  const avoiding = (value) => {
    const labelSelector = { matchExpressions: [{ key: 'v', operator: 'In', values: [value] }] };
    const terms = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'zone', labelSelector }] };
    return web({ podSpec: { affinity: { podAntiAffinity: terms } } });
  };
  const locked = { source: 'lock', name: 'lock', objects: read(web()), isAbridged: true };
  assert.equal(labels(avoiding('1+2'), { baseline: avoiding('1') }), 'error');
  assert.equal(labels(avoiding('1+2'), { baseline: avoiding('1+1') }), 'warning');
  assert.equal(labels(avoiding('1+2'), { deployed: locked }), 'warning');
  assert.equal(labels(web({ pods: BAD }), { deployed: locked }), 'error');
  assert.equal(labels(web({ pods: BAD }), { baseline: web({ pods: BAD }) }), 'error');
});

test('in a custom resource only its own metadata is refused, and any shape passes', () => {
  const thing = (spec, options) => object('example.com/v1', 'Thing', 'a', { spec }, options);
  assert.equal(labels(thing({}, { labels: BAD })), 'error');
  assert.equal(labels(thing({ template: { metadata: { labels: BAD } } })), 'warning');
  assert.equal(labels(workload('Rollout', 'a', { app: 'a' }, { pods: BAD })), 'warning');
  for (const metadata of ['a', [1], { labels: ['a b'] }, { labels: { a: { b: 'c d' }, b: '{{ name }}' } }])
    assert.equal(labels(thing({ template: { metadata } })), '');
  assert.equal(labels(workload('StatefulSet', 's'.repeat(53), { app: 'a' })), 'warning');
});

test('a Rollout may have a workloadRef or a template', () => {
  const rollout = (spec) => workload('Rollout', 'a', { app: 'web' }, { spec });
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  assert.equal(conflicts(rollout({ workloadRef })), 'warning');
  assert.equal(conflicts(rollout({ workloadRef, template: { metadata: {} } })), '');
  assert.equal(conflicts(rollout({ strategy: { canary: {}, blueGreen: {} } })), 'warning');
});

test('without the cluster, a switch of strategy is at most a warning', () => {
  const recreate = web({ spec: { strategy: { type: 'Recreate' } } });
  const after = (baseline, host = {}) => conflicts(recreate, { baseline, host });
  assert.deepEqual(
    [{}, HOSTS.flux, HOSTS.helm, ARGO].map((host) => after(web(), host)),
    ['warning', 'warning', 'warning', ''],
  );
  assert.equal(after(recreate), '');
  assert.equal(after(web({ spec: { strategy: { rollingUpdate: { maxSurge: 1 } } } })), '');
  assert.equal(
    conflicts(recreate, { deployed: { source: 'lock', name: 'lock', objects: read(web()), isAbridged: true } }),
    '',
  );
  assert.match(
    sync(recreate, { baseline: web(), host: { ...HOSTS.flux, forcedBy: 'spec.force' } }).report,
    /then recreated/,
  );
});

test('a client-side apply removes what it applied, and keeps what others set', () => {
  const pod = (containers, labels) =>
    JSON.parse(JSON.stringify(object('v1', 'Pod', 'a', { spec: { containers } }, { labels })));
  const applied = pod([{ name: 'main', args: ['a'] }, { name: 'old' }], { mine: 'a' });
  const live = pod([{ name: 'main', args: ['a'], tty: true }, { name: 'old' }, { name: 'injected' }], {
    mine: 'a',
    theirs: 'b',
  });
  assert.deepEqual(clientSidePatch(applied, pod([{ name: 'main' }], {}), read(live)[0]), {
    metadata: { labels: { mine: null } },
    spec: { containers: [{ name: 'main', tty: true }, { name: 'injected' }] },
  });
  assert.deepEqual(clientSidePatch(applied, applied, read(live)[0]), {});
});

test('an object whose turn in a dry run comes too late is no pass', async () => {
  const result = sync(web());
  const answers = await new DryRun(undefined, { seconds: -1 }).ask(result.objects, {});
  const findings = describeAnswers(answers, result, { objects: [], changes: () => false }, String);
  assert.deepEqual(
    findings.map(({ severity, rule }) => `${severity} ${rule}`),
    ['error not-compared'],
  );
});

test('empty input passes only as a post-renderer', async () => {
  const [helm, pipe] = await Promise.all([['helm'], []].map((args) => syncguard(args, { input: '\n' })));
  assert.deepEqual([helm.status, helm.stdout], [0, '# The chart renders no objects.\n']);
  assert.deepEqual([pipe.status, pipe.stdout], [2, '']);
});

test("a Secret's value is hidden where a message cuts it short, or quotes its lines", () => {
  const hide = hiderOf(['Hunter2Hunter2', 'the first line\nVAL']);
  assert.equal(hide('!!str `Hunter2...` "the first line\\nVAL" `other...`'), '!!str `***...` "***\\n***" `other...`');
});
