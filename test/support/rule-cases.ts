import { migrationId } from '../../src/baseline/migrations.ts';
import type { RuleId } from '../../src/rules/catalogue.ts';
import { classUser, cluster, core, grant, policy, provider, workers } from './cluster-api.ts';
import {
  autoscaler,
  budget,
  deployment,
  job,
  NAME,
  object,
  operator,
  SCAFFOLD,
  scraper,
  service,
  workload,
} from './manifests.ts';

/** An input, and the options of `sync`. `locked` is the input that the lock was made from, and `answer` a dry run's. */
type Run = [manifests: unknown, options?: Record<string, unknown>];

const WEB = { app: 'web' };
const POOL = { pool: 'workers' };
const NODE_ROLE = { 'node-role.kubernetes.io/worker': '' };
const TEAM_A = policy({ list: ['team-a'] });
const web = (options?) => deployment('web', WEB, options);
const pair = [deployment('a', SCAFFOLD), deployment('b', SCAFFOLD)];
const apart = [deployment('a', { app: 'a' }), deployment('b', { app: 'b' })];
const identified = deployment('a', { ...SCAFFOLD, [NAME]: 'a' });
const withSelector = (matchLabels) => web({ spec: { selector: { matchLabels } } });
const calico = (selector) => object('projectcalico.org/v3', 'NetworkPolicy', 'a', { spec: { selector } });
const migration = (version, annotations?) => job('migrate', {}, { image: `example.com/db:${version}`, annotations });
const forced = (version) => migration(version, { 'kustomize.toolkit.fluxcd.io/force': 'enabled' });
const subnet = (cidr) => {
  const infra = provider('OpenStackCluster', { managedSubnets: [{ cidr }] });
  return [cluster({ pods: '172.20.0.0/16', services: '172.21.0.0/16', infra }), infra];
};
const granted = { config: TEAM_A, baseline: [classUser('team-b'), grant('team-b')] };
const classWith = (namespace) =>
  core(
    'ClusterClass',
    'standard',
    { infrastructure: { ref: { kind: 'DevClusterTemplate', name: 'dev', namespace } } },
    { version: 'v1beta1', namespace: 'platform' },
  );
const healthCheck = core('MachineHealthCheck', 'check', { clusterName: 'edge', selector: { matchLabels: POOL } });
const scaling = (kind) => autoscaler('web', { apiVersion: 'apps/v1', kind, name: 'web' });
const scrapers = (...names) => names.map((name) => scraper(name, WEB, [{ portNumber: 9443 }], { kind: 'PodMonitor' }));
const addresses = object('v1', 'Endpoints', 'db', { subsets: [{ addresses: [{ ip: '192.0.2.1' }] }] });
const claiming = (labels) =>
  workload('StatefulSet', 'db', WEB, { spec: { volumeClaimTemplates: [{ metadata: { name: 'data', labels } }] } });
const pooled = (selector?) => ['a', 'b'].map((name) => workers(name, { selector, machines: POOL }));

/** For each rule, a run in which it speaks, and a near one in which it does not. */
export const RULE_CASES: Record<RuleId, { failing: Run; passing: Run }> = {
  'selector-collision': { failing: [pair], passing: [apart] },
  'wide-selector': {
    failing: [[operator('a'), operator('b')]],
    passing: [[apart, service('a', { app: 'a' })]],
  },
  'dead-selector': {
    failing: [[web(), service('web', { app: 'site' })]],
    passing: [[web(), service('db', { app: 'db' })]],
  },
  'unknown-port': {
    failing: [[web(), service('web', WEB, { targetPort: 'http' })]],
    passing: [[web({ ports: [{ name: 'http', containerPort: 80 }] }), service('web', WEB, { targetPort: 'http' })]],
  },
  'wrong-scale-target': { failing: [[web(), scaling('StatefulSet')]], passing: [[web(), scaling('Deployment')]] },
  'double-scrape': { failing: [[web(), scrapers('a', 'b')]], passing: [[web(), scrapers('a')]] },
  'stray-selector-label': { failing: [[service('db', WEB), addresses]], passing: [[service('db'), addresses]] },
  'release-label-in-claim': { failing: [claiming({ 'helm.sh/chart': 'db-1.0' })], passing: [claiming(WEB)] },
  'unknown-owner': {
    failing: [[pair, service('stray', SCAFFOLD)]],
    passing: [[pair, service('stray', SCAFFOLD, { annotations: { 'syncguard.dev/targets': 'Deployment/a' } })]],
  },
  'unfinished-fix': {
    failing: [operator('a'), { baseline: operator('a') }],
    passing: [operator('a'), { baseline: operator('a', { pods: { [NAME]: 'a' } }) }],
  },
  'uneditable-selector': {
    failing: [[pair, calico("control-plane == 'controller-manager'")]],
    passing: [[apart, calico("app == 'a'")]],
  },
  'deployed-identity': {
    failing: [deployment('a', SCAFFOLD, { pods: { [NAME]: 'other' } }), { baseline: identified }],
    passing: [identified, { baseline: identified }],
  },
  'unfinished-migration': {
    failing: [
      web(),
      { baseline: web({ labels: { 'syncguard.dev/migration': migrationId({ id: 'default/web/Deployment.apps' }) } }) },
    ],
    passing: [web(), { baseline: web() }],
  },
  'invalid-annotation': {
    failing: [web({ annotations: { 'syncguard.dev/ignroe': 'true' } })],
    passing: [web({ annotations: { 'syncguard.dev/ignore': 'true' } })],
  },
  'template-mismatch': { failing: [withSelector({ app: 'api' })], passing: [withSelector(WEB)] },
  'release-label-in-selector': {
    failing: [deployment('web', { ...WEB, version: '1.4.0' })],
    passing: [web({ pods: { version: '1.4.0' } })],
  },
  'overlapping-budgets': {
    failing: [[web(), budget('one', WEB), budget('two', WEB)]],
    passing: [[web(), budget('one', WEB), budget('two', { app: 'api' })]],
  },
  propagation: {
    failing: [web({ labels: { team: 'red' }, pods: { team: 'blue' } }), { config: { propagate: ['team'] } }],
    passing: [web({ labels: { team: 'red' }, pods: { team: 'red' } }), { config: { propagate: ['team'] } }],
  },
  'immutable-selector': {
    failing: [deployment('web', { ...WEB, tier: 'front' }), { baseline: web() }],
    passing: [web({ pods: { tier: 'front' } }), { baseline: web() }],
  },
  'immutable-field': {
    failing: [migration(2), { baseline: migration(1) }],
    passing: [migration(1, { team: 'red' }), { baseline: migration(1) }],
  },
  'invalid-label': {
    failing: [web({ labels: { version: '1.4.0+ab12' } })],
    passing: [web({ labels: { version: '1.4.0_ab12' } })],
  },
  'conflicting-fields': {
    failing: [web({ spec: { strategy: { type: 'Recreate', rollingUpdate: { maxSurge: 1 } } } })],
    passing: [web({ spec: { strategy: { type: 'Recreate' } } })],
  },
  'server-rejection': {
    failing: [web(), { answer: { outcome: 'refused', refusal: { cause: 'denied', message: 'it has no owner' } } }],
    passing: [web(), { answer: { outcome: 'accepted' } }],
  },
  'server-warning': {
    failing: [web(), { answer: { outcome: 'accepted', warnings: ['would violate PodSecurity'] } }],
    passing: [web(), { answer: { outcome: 'accepted', warnings: [] } }],
  },
  recreated: { failing: [forced(2), { baseline: forced(1) }], passing: [forced(1), { baseline: forced(1) }] },
  'lost-pods': {
    failing: [[web(), service('web', { app: 'api' })], { baseline: [web(), service('web', WEB)] }],
    passing: [[web(), service('web', WEB)], { baseline: [web(), service('web', WEB)] }],
  },
  'stale-lock': { failing: [[web(), apart], { locked: web() }], passing: [web(), { locked: web() }] },
  'network-overlap': { failing: [subnet('172.20.8.0/24')], passing: [subnet('172.30.8.0/24')] },
  'cluster-renumbered': {
    failing: [subnet('172.31.8.0/24'), { baseline: subnet('172.30.8.0/24') }],
    passing: [subnet('172.30.8.0/23'), { baseline: subnet('172.30.8.0/24') }],
  },
  'forbidden-kubelet-label': {
    failing: [
      provider('RKE2Config.bootstrap.cluster.x-k8s.io', { agentConfig: { nodeLabels: ['kubernetes.io/role=a'] } }),
    ],
    passing: [
      provider('RKE2Config.bootstrap.cluster.x-k8s.io', { agentConfig: { nodeLabels: ['example.com/role=a'] } }),
    ],
  },
  'malformed-range': { failing: [subnet('172.30.8.0/33')], passing: [subnet('172.30.8.0/24')] },
  'foreign-cluster-class': { failing: [classUser('team-a')], passing: [classUser('platform')] },
  'cluster-class-denied': {
    failing: [classUser('team-b'), { config: TEAM_A }],
    passing: [classUser('team-a'), { config: TEAM_A }],
  },
  'cluster-class-cutoff': { failing: [grant('team-c'), granted], passing: [grant('team-b'), granted] },
  'cluster-rebase': {
    failing: [classUser('platform', { className: 'large' }), { baseline: classUser('platform') }],
    passing: [classUser('platform', { version: 'v1beta1' }), { baseline: classUser('platform') }],
  },
  'invalid-cluster-class': { failing: [classWith('other')], passing: [classWith('platform')] },
  'stranded-node-key': {
    failing: [workers('a', { labels: NODE_ROLE })],
    passing: [workers('a', { machines: NODE_ROLE })],
  },
  'machine-reselection': {
    failing: [[workers('a', { machines: POOL }), healthCheck], { baseline: [workers('a'), healthCheck] }],
    passing: [[workers('a', { machines: { team: 'red' } }), healthCheck], { baseline: [workers('a'), healthCheck] }],
  },
  'machine-selector-collision': { failing: [pooled(POOL)], passing: [pooled()] },
  'not-compared': {
    failing: [deployment('web', { app: '${APP}' }), { baseline: web() }],
    passing: [web({ image: 'example.com/web:${TAG}' }), { baseline: web() }],
  },
  duplicate: { failing: [[web(), web()]], passing: [[web(), web({ namespace: 'other' })]] },
  'not-rendered': { failing: ['broken: [', { asFile: true }], passing: ['# nothing yet', { asFile: true }] },
  'no-baseline': { failing: [pair], passing: [pair, { baseline: 'first-install' }] },
};
