import { globs } from '../../globs.ts';
import { NAMESPACE_NAME_KEY } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { matches, queryOf, requireLabel } from '../../kubernetes/selectors/query.ts';
import { isOpaque, mayEqual, withDefaults } from '../../manifests/placeholders.ts';
import type { Context } from '../../rules/context.ts';
import { finding, type Check, type Finding } from '../../rules/rule.ts';
import { classOf, grants, REFERENCE_GRANT, type ClassReference } from '../classes.ts';
import type { ClassPolicy } from '../policy-schema.ts';
import { CLUSTER, CLUSTER_CLASS } from '../types.ts';

/** Grants and Namespaces that the tenant did not write. A lock is made from the input, so it is never such a source. */
function trustedObjects({ baseline, settings }: Context): KubeObject[] {
  const deployed = baseline && !baseline.snapshot.isAbridged ? baseline.snapshot.objects : [];
  return [...deployed, ...settings.trusted].filter(({ type }) => type === REFERENCE_GRANT || type === 'Namespace');
}

function admits({ allowedNamespaces }: ClassPolicy, namespace: string, trusted: readonly KubeObject[]): boolean {
  if (allowedNamespaces === 'all' || allowedNamespaces.list?.includes(namespace)) return true;
  if (!allowedNamespaces.selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = allowedNamespaces.selector;
  const query = queryOf([
    ...Object.entries(matchLabels).map(([key, value]) => requireLabel({ key, value })),
    ...matchExpressions,
  ]);
  const labels = trusted.findLast(({ type, name }) => type === 'Namespace' && name === namespace)?.labels;
  // Labels that are not known are not absent: they must not satisfy a negation.
  if (!labels && query.requirements.some(({ key }) => key !== NAMESPACE_NAME_KEY)) return false;
  return matches(query, new Map([...(labels ?? []), [NAMESPACE_NAME_KEY, namespace]]));
}

function isAllowed(
  cluster: KubeObject,
  reference: ClassReference,
  policies: readonly ClassPolicy[],
  trusted: readonly KubeObject[],
): boolean {
  return (
    reference.namespace === cluster.namespace ||
    policies.some(
      (policy) =>
        policy.namespace === reference.namespace &&
        globs([policy.name ?? '*'])(reference.name) &&
        admits(policy, cluster.namespace, trusted),
    ) ||
    trusted.some((object) => object.type === REFERENCE_GRANT && grants(object, cluster, reference))
  );
}

const describe = ({ name, namespace }: ClassReference): string => `ClusterClass ${namespace}/${name}`;

function judgeRebase(cluster: KubeObject, reference: ClassReference, { baseline }: Context): Finding[] {
  const deployed = baseline?.deployed(cluster);
  const before = deployed && classOf(deployed);
  if (!before || (mayEqual(before.name, reference.name) && mayEqual(before.namespace, reference.namespace))) return [];
  const message = {
    problem: `It moves from ${describe(before)} to ${describe(reference)}.`,
    cost: 'That is a rebase, which can replace every machine.',
  };
  const remedy = 'Check that both classes exist and are compatible.';
  return [finding('cluster-rebase', 'warning', { object: cluster, path: reference.path }, message, remedy)];
}

function judgeAccess(
  cluster: KubeObject,
  reference: ClassReference,
  trusted: readonly KubeObject[],
  policies?: readonly ClassPolicy[],
): Finding[] {
  if (isAllowed(cluster, reference, policies ?? [], trusted)) return [];
  const at = { object: cluster, path: reference.path };
  const use = `It uses ${describe(reference)} from the namespace ${cluster.namespace}`;
  const mayBeOwn = mayEqual(reference.namespace, cluster.namespace);
  const byDefault = [reference.namespace, cluster.namespace].map(withDefaults);
  if (!policies && mayBeOwn && (byDefault.some(isOpaque) || byDefault[0] === byDefault[1])) {
    const message = `${use}. A placeholder decides whether that is another namespace, so it was not checked.`;
    return [finding('not-compared', 'note', at, message)];
  }
  if (policies && mayBeOwn) {
    const message = `${use}. A placeholder may name any namespace, so the clusterClasses policy cannot allow it.`;
    return [
      finding(
        'cluster-class-denied',
        'error',
        at,
        message,
        "Write the namespace out, or leave it out to mean the Cluster's own.",
      ),
    ];
  }
  if (!policies) {
    const message = {
      problem: `${use}.`,
      cost: "Cluster API lets anyone do that, with that class's templates and credentials.",
    };
    const remedy = 'Say who may use it under clusterClasses in the config.';
    return [finding('foreign-cluster-class', 'warning', at, message, remedy)];
  }
  const message = `${use}, which neither the clusterClasses policy nor a deployed ReferenceGrant allows.`;
  const remedy =
    "Ask the class's owner for a policy entry or a ReferenceGrant. Grants and Namespace labels in the input or in a lock do not count.";
  return [finding('cluster-class-denied', 'error', at, message, remedy)];
}

/** Deployed Clusters whose next sync the policy, or the input's version of a grant, would refuse. */
function cutOff(trusted: readonly KubeObject[], { inventory, baseline, settings }: Context): Finding[] {
  const { clusterClasses } = settings;
  if (!baseline || !clusterClasses) return [];
  const incoming = inventory.objects.filter(
    ({ type, id }) => type === REFERENCE_GRANT || (type === 'Namespace' && trusted.some((each) => each.id === id)),
  );
  const after = [...trusted.filter(({ id }) => !incoming.some((each) => each.id === id)), ...incoming];
  const own = new Map(inventory.ownOfType(CLUSTER).map((cluster) => [cluster.id, cluster]));
  // For a tenant's input, only the grants and labels that its own Clusters need are read from the cluster.
  const seesAll =
    !baseline.snapshot.isLive ||
    inventory.objects.some(({ type }) => type === CLUSTER_CLASS || type === REFERENCE_GRANT);
  const read = new Set(
    [...own.values()].flatMap((cluster) => {
      const namespace = classOf(cluster)?.namespace;
      return namespace === cluster.namespace ? [] : [namespace];
    }),
  );
  const lost = baseline.inventory.ofType(CLUSTER).flatMap((deployed) => {
    const cluster = own.get(deployed.id) ?? deployed;
    const reference = classOf(cluster);
    if (!reference || !(seesAll || read.has(reference.namespace))) return [];
    if (isAllowed(cluster, reference, clusterClasses, after)) return [];
    return own.has(cluster.id) && !isAllowed(cluster, reference, clusterClasses, trusted)
      ? []
      : [`${cluster.namespace}/${cluster.name} (${describe(reference)})`];
  });
  if (lost.length === 0) return [];
  const changed = incoming.find(({ id }) => trusted.some((each) => each.id === id));
  const message = `After this sync, no policy or grant allows these deployed Clusters their class, so their next sync will be refused: ${lost.join(', ')}.`;
  const remedy = 'Allow them again, or move them to another class first.';
  return [finding('cluster-class-cutoff', 'warning', { object: changed }, message, remedy)];
}

export const checkClassAccess: Check = (context) => {
  const trusted = trustedObjects(context);
  const judged = context.inventory.ownOfType(CLUSTER).flatMap((cluster) => {
    const reference = classOf(cluster);
    if (!reference) return [];
    return [
      ...judgeRebase(cluster, reference, context),
      ...judgeAccess(cluster, reference, trusted, context.settings.clusterClasses),
    ];
  });
  return [...judged, ...cutOff(trusted, context)];
};
