// Whether pods may get a label at run time, so that a selector which no template meets is not dead.
import { memoize, words } from '../../collections.ts';
import { globs } from '../../globs.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { NAMING_KEYS } from '../../kubernetes/labels.ts';
import type { Requirement } from '../../kubernetes/selectors/query.ts';
import { isControllerKey } from '../../kubernetes/selectors/run-time.ts';
import { RELEASE_KEYS } from '../../kubernetes/well-known-labels.ts';
import { isPending, podSpecOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { child, itemsAt, leavesOf, valueAt } from '../../manifests/value.ts';
import type { Sight } from './sight.ts';

/** Set by a mesh's injector, or by the API server from the pod's node. */
const isInjectedKey = globs(
  words(
    '*.istio.io/* istio.io/* linkerd.io/* *.linkerd.io/* dapr.io/* kuma.io/* consul.hashicorp.com/* topology.kubernetes.io/*',
  ),
);
/** What an election or a failover makes of a pod. */
const STANDING = /master|primary|leader|replica|slave|standby|follower|secondary|active|sealed|initiali[sz]ed|ready/i;
const STATIC_KEYS = /^(app\.kubernetes\.io\/|helm\.sh\/|(release|heritage|component|control-plane)$)/;

/** By the kind of workload, where it names labels that its controller gives to some of its pods. */
const DECLARED: Readonly<Record<string, string>> = { 'Rollout.argoproj.io': 'strategy' };

function isDeclared({ key }: Requirement, workload: Workload, inventory: Inventory): boolean {
  return [workload, ...inventory.controllersOf(workload)].some(({ object: { type, body } }) => {
    const section = DECLARED[type];
    return section && leavesOf(child(body.spec, section)).some(([path]) => path.slice(-2).join() === `labels,${key}`);
  });
}

const RBAC = 'rbac.authorization.k8s.io';

/** The names of the service accounts that the input lets change pods. */
const labellers = memoize((inventory: Inventory): ReadonlySet<unknown> => {
  const has = (list: readonly unknown[], ...wanted: string[]): boolean => wanted.some((each) => list.includes(each));
  const roles = [`Role.${RBAC}`, `ClusterRole.${RBAC}`]
    .flatMap((type) => inventory.ofType(type))
    .filter(({ body }) =>
      itemsAt(body, ['rules']).some(
        (rule) =>
          has(itemsAt(rule, ['resources']), 'pods', '*') && has(itemsAt(rule, ['verbs']), 'patch', 'update', '*'),
      ),
    );
  const names = new Set<unknown>(['edit', 'admin', 'cluster-admin', ...roles.map(({ name }) => name)]);
  return new Set(
    [`RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`]
      .flatMap((type) => inventory.ofType(type))
      .filter(({ body }) => names.has(valueAt(body, ['roleRef', 'name'])))
      .flatMap(({ body }) => itemsAt(body, ['subjects']).map((subject) => child(subject, 'name'))),
  );
});

const mayLabelItself = (workload: Workload, inventory: Inventory): boolean =>
  labellers(inventory).has(child(podSpecOf(workload).value, 'serviceAccountName') ?? 'default');

export function mayComeLater(requirement: Requirement, workload: Workload, { inventory, running }: Sight): boolean {
  const { key, values } = requirement;
  if (isControllerKey(key)) return workload.labels.has(key);
  if (isDeclared(requirement, workload, inventory)) return true;
  if (STATIC_KEYS.test(key) || NAMING_KEYS.includes(key) || RELEASE_KEYS.includes(key)) return false;
  const isStanding = [key, ...values].some((text) => STANDING.test(text));
  if (workload.labels.has(key)) return isStanding;
  const pods = running?.of(workload) ?? [];
  // Only a pod that has started shows that a label does not come.
  if (pods.length > 0)
    return pods.some(({ labels }) => labels.has(key)) || pods.every(({ object }) => isPending(object));
  return isStanding || isInjectedKey(key) || mayLabelItself(workload, inventory);
}
