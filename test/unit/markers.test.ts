import * as assert from 'uvu/assert';
import { HOSTS } from '../../src/apps/hosts.ts';
import { syncOf } from '../../src/kubernetes/argocd-sync.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { staleEntries } from '../../src/lock/entries.ts';
import { lockSnapshot } from '../../src/lock/format.ts';
import { updateLock } from '../../src/lock/update.ts';
import { deployment, object, service, toYaml, workload } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite("each host's own markers");
const OPTIONS = 'argocd.argoproj.io/sync-options';
const FLUX = 'kustomize.toolkit.fluxcd.io';
const web = (app, annotations) => deployment('web', { app }, { annotations });
const said = ({ findings }) => findings.map(({ severity, rule }) => `${severity} ${rule}`).join();

function argoWith(spec) {
  const text = toYaml(object('argoproj.io/v1alpha1', 'Application', 'shop', { spec }));
  return { ...HOSTS.argocd, sync: syncOf(readObjects({ name: 'app', text }, 'argocd')[0]) };
}
const withOptions = (...syncOptions) => argoWith({ syncPolicy: { syncOptions } });

for (const [annotations, honouredBy] of [
  [{ 'helm.sh/hook': 'post-install' }, ['pipe', 'argocd', 'helm']],
  [{ 'argocd.argoproj.io/hook': 'PreSync' }, ['pipe', 'argocd']],
  [{ 'argocd.argoproj.io/hook': 'Skip' }, ['pipe', 'argocd']],
  [{ [OPTIONS]: 'Force=true' }, ['pipe', 'argocd']],
  [{ [OPTIONS]: 'Force=true,Replace=true,ServerSideApply=true' }, ['pipe', 'argocd']],
  [{ [OPTIONS]: 'Force=true,ServerSideApply=true' }, []],
  [{ [`${FLUX}/force`]: 'enabled' }, ['pipe', 'flux']],
  [{ [`${FLUX}/ssa`]: 'IfNotPresent' }, ['pipe', 'flux']],
  [{ [`${FLUX}/reconcile`]: 'disabled' }, ['pipe', 'flux']],
])
  test(`${JSON.stringify(annotations)} lets a selector change under ${honouredBy.join(', ') || 'none'}`, () => {
    const passes = (name) =>
      !sync(web('shop', annotations), { baseline: web('web', annotations), host: HOSTS[name] }).refused;
    assert.equal(['pipe', 'argocd', 'flux', 'helm'].filter(passes), honouredBy);
  });

test('a Helm test Pod is a rival only where it is applied', () => {
  const spec = { containers: [{ name: 'test', image: 'example.com/curl:1' }] };
  const metadata = { labels: { app: 'web' }, annotations: { 'helm.sh/hook': 'test' } };
  const input = [web('web'), service('web', { app: 'web' }), object('v1', 'Pod', 'probe', { spec }, metadata)];
  const isEdited = (name) => !sync(input, { baseline: 'first-install', host: HOSTS[name] }).unchanged;
  assert.equal(['argocd', 'flux', 'helm'].filter(isEdited), ['flux']);
});

test('sync waves count only under Argo CD', () => {
  const app = (selector, pods) => [
    deployment('web', { app: 'web' }, { pods }),
    service('web', { app: 'web', ...selector }, { annotations: { 'argocd.argoproj.io/sync-wave': '1' } }),
  ];
  const warns = (name) =>
    sync(app(), { baseline: app({ tier: 'a' }, { tier: 'a' }), host: HOSTS[name] }).said('lost-pods').length > 0;
  assert.equal(['argocd', 'flux'].filter(warns), ['argocd']);
});

test("the Application's own options count", () => {
  const forced = { [OPTIONS]: 'Force=true' };
  const judge = (app, host, own = forced) => said(sync(web(app, own), { baseline: web('web', own), host }));
  assert.is(judge('shop', withOptions('ServerSideApply=true')), 'error immutable-selector');
  const optedOut = { [OPTIONS]: 'Force=true,ServerSideApply=false' };
  assert.is(judge('shop', withOptions('ServerSideApply=true'), optedOut), 'warning recreated');
  assert.is(judge('web', withOptions('Replace=true')), 'warning recreated');
});

test('Argo CD recreates a binding whose role changes, unless it applies on the server or replaces', () => {
  const binding = (name, annotations) =>
    object('rbac.authorization.k8s.io/v1', 'RoleBinding', 'read', { roleRef: { kind: 'Role', name } }, { annotations });
  const judge = (host, annotations) => said(sync(binding('new', annotations), { baseline: binding('old'), host }));
  assert.is(judge(withOptions()), 'note recreated');
  assert.is(judge(HOSTS.argocd), 'warning recreated');
  for (const option of ['ServerSideApply=true', 'Replace=true']) {
    assert.is(judge(withOptions(option)), 'error immutable-field');
    assert.is(judge(HOSTS.argocd, { [OPTIONS]: option }), 'error immutable-field');
  }
  for (const host of [HOSTS.pipe, HOSTS.flux, HOSTS.helm]) assert.is(judge(host), 'error immutable-field');
});

test('Argo CD never deletes a Namespace or a CRD to replace it', () => {
  const annotations = { [OPTIONS]: 'Force=true,Replace=true' };
  const crd = (scope) =>
    object(
      'apiextensions.k8s.io/v1',
      'CustomResourceDefinition',
      'a.example.com',
      { spec: { scope } },
      { annotations },
    );
  const input = [object('v1', 'Namespace', 'shop', {}, { annotations }), crd('Cluster')];
  assert.is(said(sync(input, { baseline: input, host: HOSTS.argocd })), '');
  assert.is(said(sync(crd('Namespaced'), { baseline: input, host: HOSTS.argocd })), 'error immutable-field');
});

test('a change is harmless where RespectIgnoreDifferences keeps the deployed value', () => {
  const claims = (storage) => [{ metadata: { name: 'data' }, spec: { resources: { requests: { storage } } } }];
  const db = (storage) =>
    workload('StatefulSet', 'db', { app: 'db' }, { spec: { volumeClaimTemplates: claims(storage) } });
  const deployed = db('1Gi');
  deployed.metadata.managedFields = [{ manager: 'resizer', fieldsV1: { 'f:spec': { 'f:volumeClaimTemplates': {} } } }];
  const judge = (entry, syncOptions = ['RespectIgnoreDifferences=true']) => {
    const ignoreDifferences = [{ group: 'apps', kind: 'StatefulSet', ...entry }];
    return said(
      sync(db('2Gi'), { baseline: deployed, host: argoWith({ syncPolicy: { syncOptions }, ignoreDifferences }) }),
    );
  };
  const whole = { jsonPointers: ['/spec/volumeClaimTemplates'] };
  const [REFUSED, UNSURE] = ['error immutable-field', 'warning not-compared'];
  for (const [entry, expected] of [
    [whole, ''],
    [{ ...whole, group: '*', kind: '*', name: 'db', namespace: 'default' }, ''],
    [{ jsonPointers: ['/spec/volumeClaimTemplates/0/spec'] }, ''],
    [{ jqPathExpressions: ['.spec.volumeClaimTemplates[]?.spec["resources"]'] }, ''],
    [{ jqPathExpressions: ['.spec.volumeClaimTemplates[] | select(.metadata.name == "data")'] }, UNSURE],
    [{ managedFieldsManagers: ['resizer'] }, UNSURE],
    [{ managedFieldsManagers: ['kube-controller-manager'] }, REFUSED],
    [{ jqPathExpressions: ['.spec.volumeClaimTemplates[]?.kind'] }, REFUSED],
    [{ jsonPointers: ['/spec/volumeClaimTemplates/1'] }, REFUSED],
    [{ ...whole, name: 'other' }, REFUSED],
    [{ ...whole, group: undefined }, REFUSED],
  ])
    assert.is(judge(entry), expected, JSON.stringify(entry));
  assert.is(judge(whole, []), REFUSED);
});

test("under Flux, a pipe's lock that leaves out a hook is current, and is said not to cover it", () => {
  const hook = (app) => web(app, { 'helm.sh/hook': 'post-install' });
  const lockFor = (host) => {
    const { request } = sync(hook('web'), { baseline: 'first-install', host });
    return updateLock({ request, name: 'lock', accepted: [], rolledOut: [] });
  };
  const [piped, ofFlux] = [lockFor(HOSTS.pipe), lockFor(HOSTS.flux)];
  assert.equal([...staleEntries(piped.lock, ofFlux, 'lock'), ...staleEntries(ofFlux.lock, piped, 'lock')], []);
  const judge = ({ lock }) =>
    said(sync(hook('shop'), { deployed: lockSnapshot(lock, 'lock', 'default'), host: HOSTS.flux }));
  assert.is(judge(piped), 'warning not-compared');
  assert.is(judge(ofFlux), 'error immutable-selector');
});
