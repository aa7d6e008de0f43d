import assert from 'node:assert/strict';
import { listRules } from '../../src/cluster/rbac.ts';
import { neighborTypes } from '../../src/cluster/live.ts';
import { toSettings } from '../../src/config/settings.ts';
import { folderWith, syncguard } from '../support/cli.ts';
import { controlPlane } from '../support/control-plane.ts';
import { crd, withCrds } from '../support/custom-kinds.ts';
import { fromYaml, job, object, toYaml } from '../support/manifests.ts';
import { suite } from '../support/suite.ts';

const test = suite("keys for operators' pods, against a cluster");
const CRDS = [
  crd('Prometheus', 'prometheuses', 'monitoring.coreos.com', 'Namespaced'),
  crd('Group', 'groups', 'crd.antrea.io', 'Namespaced'),
];
const pairOf = (name, team = 'red') => [
  object('monitoring.coreos.com/v1', 'Prometheus', name, { spec: {} }, { labels: { team } }),
  job(name, { app: name }, { labels: { team } }),
];

async function render(kubeconfig, namespace, manifests) {
  const args = ['--live', '--kubeconfig', kubeconfig, '-n', namespace, '--propagate', 'team'];
  const { status, stdout, stderr } = await syncguard(args, { input: toYaml(manifests) });
  assert.equal(status, 0, stderr);
  const teams = fromYaml(stdout).map(({ spec }) => (spec.podMetadata ?? spec.template?.metadata)?.labels.team);
  return { stdout, stderr, teams };
}

test('what is new gets a key and keeps it, what is deployed does not, and a role without the kinds still works', async () => {
  const cluster = await controlPlane();
  await withCrds(CRDS, async () => {
    const namespace = await cluster.newNamespace();
    await cluster.apply(namespace, pairOf('old'));
    for (const team of ['red', 'red', 'blue']) {
      const { stdout, teams } = await render(cluster.kubeconfig, namespace, [pairOf('old', team), pairOf('new', team)]);
      assert.deepEqual(teams, [undefined, undefined, 'red', 'red']);
      await cluster.apply(namespace, stdout);
    }

    const [RBAC, name] = ['rbac.authorization.k8s.io', 'reader'];
    await cluster.apply(namespace, [
      object('v1', 'ServiceAccount', name),
      object(`${RBAC}/v1`, 'Role', name, { rules: listRules(neighborTypes(toSettings(namespace))) }),
      object(`${RBAC}/v1`, 'RoleBinding', name, {
        roleRef: { apiGroup: RBAC, kind: 'Role', name },
        subjects: [{ kind: 'ServiceAccount', name, namespace }],
      }),
    ]);
    const kubeconfig = cluster.kubeconfigFor({ user: { token: await cluster.tokenOf(namespace, name) } });
    const { teams, stderr } = await render(kubeconfig, namespace, pairOf('old'));
    assert.deepEqual(teams, [undefined, undefined]);
    assert.match(stderr, /Allow listing Prometheus\.monitoring\.coreos\.com/);

    const cwd = folderWith();
    const lock = (config) =>
      syncguard(['lock', '--live', '--kubeconfig', config, '-n', namespace, '--propagate', 'team'], {
        cwd,
        input: toYaml(pairOf('new')),
      });
    assert.equal((await lock(cluster.kubeconfig)).status, 0);
    const blind = await lock(kubeconfig);
    assert.deepEqual([blind.status, blind.stderr.includes('holds Prometheus/new')], [2, true], blind.stderr);
  });
});
