import { object } from './manifests.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** The path of a kubeconfig for a new account that has these rules in the namespace. */
export async function accountWith(cluster, namespace, rules, name = 'reader') {
  await cluster.apply(namespace, [
    object('v1', 'ServiceAccount', name),
    object(`${RBAC}/v1`, 'Role', name, { rules }),
    object(`${RBAC}/v1`, 'RoleBinding', name, {
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    }),
  ]);
  return cluster.kubeconfigFor({ user: { token: await cluster.tokenOf(namespace, name) } });
}
