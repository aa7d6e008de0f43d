import * as assert from 'uvu/assert';
import { gateName } from '../../src/hosts/argocd/gate-name.ts';
import { Repository } from '../../src/hosts/argocd/repository.ts';
import { folderWith } from '../support/cli.ts';
import { hooksOf, optionsOf, unpack } from '../support/gate-hooks.ts';
import { deployment, object, operator, service, workload } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite("the live gate's hooks");
const web = deployment('web', { app: 'web' });

const SOURCE = {
  ARGOCD_APP_NAME: 'shop',
  ARGOCD_APP_NAMESPACE: 'shop',
  ARGOCD_APP_SOURCE_REPO_URL: 'https://example.com/apps',
  ARGOCD_APP_SOURCE_PATH: '',
  ARGOCD_APP_SOURCE_TARGET_REVISION: 'main',
  ARGOCD_APP_PARAMETERS: 'null',
};
const nameOf = (env, chart = 'name: web\nversion: 1.0.0\n') =>
  gateName({ repository: new Repository(folderWith({ 'Chart.yaml': chart })), env: { ...SOURCE, ...env } });

test('sources that differ in anything get different names', async () => {
  const changes = [...Object.keys(SOURCE), 'ARGOCD_ENV_RELEASE'].map((key) => nameOf({ [key]: 'other' }));
  const names = await Promise.all([nameOf(), nameOf({}, 'name: api\nversion: 1.0.0\n'), ...changes]);
  assert.is(new Set(names).size, names.length);
});

test('a new commit keeps the name', async () => {
  const at = (commit, version) =>
    nameOf(
      {
        ARGOCD_APP_REVISION: commit,
        ARGOCD_APP_REVISION_SHORT: commit.slice(0, 7),
        ARGOCD_ENV_TAG: `${commit} ${commit.slice(0, 7)}`,
      },
      `name: web\nversion: ${version}\n`,
    );
  assert.is(await at('0a1b'.repeat(10), '1.0.0'), await at('2c3d'.repeat(10), '1.0.1'));
});

test('a failed sync leaves only the Job, which has a TTL', async () => {
  const left = (await hooksOf(web)).filter(
    ({ metadata }) => !metadata.annotations['argocd.argoproj.io/hook-delete-policy'].includes('HookFailed'),
  );
  assert.equal(
    left.map(({ kind, spec }) => [kind, spec.ttlSecondsAfterFinished]),
    [['Job', 86400]],
  );
});

const listed = async (...args) =>
  (await hooksOf(...args))
    .flatMap(({ rules = [] }) => rules)
    .flatMap(({ verbs, resources }) => (verbs[0] === 'list' ? resources : []))
    .sort()
    .join(' ');

test('it asks only for the kinds that can fail it', async () => {
  const calico = object('projectcalico.org/v3', 'NetworkPolicy', 'web', { spec: { selector: 'all()' } });
  assert.is(await listed(object('v1', 'ConfigMap', 'settings')), 'configmaps');
  assert.is(await listed([web, calico]), 'deployments replicasets services');
  assert.is(await listed(workload('StatefulSet', 'db', { app: 'db' })), 'pods services statefulsets');
  assert.is(
    await listed([web, service('web', { app: 'web' })]),
    'daemonsets deployments pods replicasets services statefulsets',
  );
  assert.equal(await hooksOf(calico), []);
});

test('it asks for more where a selector narrows, a Service comes late, or a rule is raised', async () => {
  const late = service('web', { app: 'web' }, { annotations: { 'argocd.argoproj.io/sync-wave': '1' } });
  assert.is(await listed(operator('cache')), 'daemonsets deployments pods replicasets rollouts services statefulsets');
  assert.match(await listed([web, late]), 'clonesets');
  assert.match(await listed(web, { config: { rules: { 'not-compared': 'error' } } }), 'clonesets');
  assert.match(await listed(web, { config: { rules: { 'lost-pods': 'error' } } }), 'servicemonitors');
});

test("only Argo CD's markers, and the Application's sync options, decide what is listed", async () => {
  const marked = (annotations) => object('v1', 'Namespace', 'shop', {}, { annotations });
  assert.equal(await hooksOf(marked({ 'kustomize.toolkit.fluxcd.io/force': 'enabled' })), []);
  const forced = marked({ 'argocd.argoproj.io/sync-options': 'Force=true' });
  assert.is(await listed(forced), 'namespaces');
  assert.equal(await hooksOf(forced, { sync: { options: ['ServerSideApply=true'], ignored: [] } }), []);
  // Argo CD reads Helm's key only where its own is absent, and then this is no hook.
  const annotations = { 'argocd.argoproj.io/hook': 'Skip', 'helm.sh/hook': 'pre-install' };
  assert.is(await listed(object('v1', 'ConfigMap', 'settings', {}, { annotations })), 'configmaps');
});

test('there is no gate where audit mode would lift every refusal', async () => {
  const [audit, rules] = [{ mode: 'audit' }, { 'immutable-selector': 'error' }];
  assert.equal(await hooksOf(web, { config: { ...audit, rules } }), []);
  assert.equal(await hooksOf(web, { committed: audit }), []);
  assert.is((await hooksOf(web, { config: { rules }, committed: audit })).at(-1).kind, 'Job');
});

test("a tenant does not learn the operator's class policy from it", async () => {
  const clusterClasses = [{ namespace: 'platform', allowedNamespaces: { list: ['rival'] } }];
  const payload = unpack((await hooksOf(web, { config: { clusterClasses } })).map(({ data }) => data));
  assert.match(payload, 'web');
  assert.not.match(payload, 'rival');
});

test("the operator's patch merges into the Job, and its metadata into every hook", async () => {
  const tolerations = [{ key: 'system', operator: 'Exists' }];
  const container = {
    name: 'gate',
    env: [{ name: 'TZ', value: 'UTC' }],
    resources: { limits: { cpu: null, memory: '2Gi' } },
  };
  const template = {
    metadata: { labels: { team: 'platform' } },
    spec: { tolerations, securityContext: { runAsUser: 1000 }, containers: [container] },
  };
  const job = { metadata: { labels: { owner: 'platform' } }, spec: { ttlSecondsAfterFinished: null, template } };
  const hooks = await hooksOf(web, { gate: { job } });
  assert.ok(hooks.every(({ metadata }) => metadata.labels.owner === 'platform'));
  const { spec } = hooks.at(-1);
  const { containers, securityContext, ...pod } = spec.template.spec;
  assert.not.ok('ttlSecondsAfterFinished' in spec);
  assert.equal(pod.tolerations, tolerations);
  assert.equal([securityContext.runAsUser, securityContext.runAsNonRoot], [1000, true]);
  assert.equal(Object.keys(spec.template.metadata.labels), [
    'syncguard.dev/live-gate',
    'sidecar.istio.io/inject',
    'team',
  ]);
  assert.equal(
    containers.map(({ image, env, resources }) => [image, env.length, resources]),
    [['gate:1', 3, { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '2Gi' } }]],
  );
});

test('a patch that is misplaced or would defeat the gate is refused by name', () => {
  const pod = (spec) => ({ spec: { template: { spec } } });
  for (const [job, cause] of [
    [{ spec: { ttlSecondsAfterFinished: 0 } }, /ttlSecondsAfterFinished: expected 600 or more/],
    [{ spec: { tolerations: [] } }, /liveGate\.job\.spec: .*tolerations/],
    [{ metadata: { name: 'gate' } }, /metadata: .*name/],
    [{ metadata: { annotations: { 'argocd.argoproj.io/hook': 'PostSync' } } }, /must run before the sync/],
    [pod({ containers: [{ name: 'main' }] }), /expected "gate"/],
    [pod({ containers: [{ name: 'gate', command: ['true'] }] }), /command: this cannot be set/],
    [pod({ containers: [{ name: 'gate', args: ['--help'] }] }), /args: this cannot be set/],
    [pod({ containers: [{ name: 'gate', image: 'other' }] }), /use liveGate\.image/],
    [pod({ serviceAccountName: 'reader' }), /use liveGate\.serviceAccount/],
    [pod({ restartPolicy: 'OnFailure' }), /restartPolicy: this cannot be set/],
  ])
    assert.throws(() => optionsOf({ job }), cause);
  assert.throws(() => optionsOf({ clusterScoped: ['pools'] }), /expected Kind\.group/);
});
