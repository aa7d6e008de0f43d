import * as assert from 'uvu/assert';
import { globalProjectsOf, Project } from '../../src/hosts/argocd/project.ts';
import { readObjects } from '../../src/kubernetes/objects.ts';
import { object, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite('what an AppProject lets the sidecar read');
const EAST = { name: 'east', server: 'https://east.example.com:6443' };
const read = (manifest) => readObjects({ name: 'cluster', text: toYaml(manifest) }, 'argocd')[0];
const projectOf = (spec, labels) => read(object('argoproj.io/v1alpha1', 'AppProject', 'team', { spec }, { labels }));
const ANY = { server: '*', namespace: '*' };

test('namespaces', () => {
  for (const [destinations, expected] of [
    [[ANY], 'team-a team-b kube-system'],
    [[], ''],
    [[{ server: '*' }], ''],
    [[{ name: 'east', namespace: 'team-*' }], 'team-a team-b'],
    [[{ name: 'west', namespace: '*' }], ''],
    [[{ server: 'https://*.example.com:*', namespace: '{team-a,kube-system}' }], 'team-a kube-system'],
    [[{ server: '*', namespace: 'team-?' }], 'team-a team-b'],
    [[ANY, { server: '*', namespace: '!kube-*' }], 'team-a team-b'],
    [[ANY, { server: '!https://east*', namespace: 'team-a' }], 'team-b kube-system'],
    [[ANY, { name: '!east', namespace: 'team-a' }], ''],
  ]) {
    const project = new Project(projectOf({ destinations }));
    const mayRead = (namespace) => project.mayRead(EAST, { type: 'Service', namespace });
    assert.is(['team-a', 'team-b', 'kube-system'].filter(mayRead).join(' '), expected, JSON.stringify(destinations));
  }
});

test('a list of all namespaces needs a project that has them all', () => {
  const mayRead = (...destinations) =>
    new Project(projectOf({ destinations })).mayRead(EAST, { type: 'Cluster.cluster.x-k8s.io', namespace: '' });
  assert.ok(mayRead(ANY));
  for (const namespace of ['team-*', '!kube-system', '?'])
    assert.not.ok(mayRead({ server: '*', namespace }), namespace);
});

test('cluster-scoped objects, by kind and name', () => {
  const mayRead = (spec, name) =>
    new Project(projectOf({ destinations: [ANY], ...spec })).mayRead(EAST, {
      type: 'PersistentVolume',
      namespace: '',
      names: [name],
    });
  const clusterResourceWhitelist = [{ group: '', kind: 'Persistent*', name: 'team-*' }];
  assert.not.ok(mayRead({}, 'team-a'));
  assert.ok(mayRead({ clusterResourceWhitelist }, 'team-a'));
  assert.not.ok(mayRead({ clusterResourceWhitelist }, 'other'));
  assert.not.ok(mayRead({ clusterResourceWhitelist, clusterResourceBlacklist: [{ group: '*', kind: '*' }] }, 'team-a'));
});

test('a project that keeps to its own clusters', () => {
  const project = new Project(projectOf({ destinations: [ANY], permitOnlyProjectScopedClusters: true }));
  assert.equal([project.permits(EAST, 'a'), project.permits({ ...EAST, project: 'team' }, 'a')], [false, true]);
});

test('a global project adds its destinations and its bans', () => {
  const globalProjects = '- {projectName: base, labelSelector: {matchLabels: {tier: tenant}}}\n';
  const settings = read(object('v1', 'ConfigMap', 'argocd-cm', { data: { globalProjects } }));
  const tenant = projectOf({ destinations: [ANY] }, { tier: 'tenant' });
  assert.equal([globalProjectsOf(tenant, settings), globalProjectsOf(projectOf({}), settings)], [['base'], []]);
  const project = new Project(tenant, [projectOf({ destinations: [{ server: '*', namespace: '!kube-system' }] })]);
  assert.equal([project.permits(EAST, 'shop'), project.permits(EAST, 'kube-system')], [true, false]);
});
