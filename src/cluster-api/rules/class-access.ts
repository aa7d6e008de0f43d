import type { ClassPolicy } from '../../config/schema.ts';
import { globs } from '../../globs.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { matches, queryOf, requireLabel } from '../../kubernetes/selectors/query.ts';
import { finding, type Check, type Context, type Finding } from '../../rules/rule.ts';
import { classOf, grants, REFERENCE_GRANT, type ClassReference } from '../classes.ts';
import { CLUSTER, CLUSTER_CLASS } from '../references.ts';
import { clustersIn } from './networks.ts';

const NAMESPACE_NAME_KEY = 'kubernetes.io/metadata.name';

/** Grants and Namespaces that the tenant did not write. A lock is made from the input, so it is never such a source. */
function trustedObjects({ baseline, settings }: Context): KubeObject[] {
  const deployed = baseline && baseline.snapshot.source !== 'lock' ? baseline.snapshot.objects : [];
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

function judge(
  cluster: KubeObject,
  reference: ClassReference,
  trusted: readonly KubeObject[],
  { settings, baseline }: Context,
): Finding[] {
  const at = { object: cluster, path: reference.path };
  const deployed = baseline?.deployed(cluster);
  const before = deployed && classOf(deployed);
  const findings: Finding[] = [];
  if (before && describe(before) !== describe(reference)) {
    findings.push(
      finding(
        'cluster-rebase',
        'warning',
        at,
        `It moves from ${describe(before)} to ${describe(reference)}. That is a rebase, which can replace every machine.`,
        'Check that both classes exist and are compatible.',
      ),
    );
  }
  if (isAllowed(cluster, reference, settings.clusterClasses ?? [], trusted)) return findings;
  const use = `It uses ${describe(reference)} from the namespace ${cluster.namespace}`;
  return [
    ...findings,
    settings.clusterClasses
      ? finding(
          'cluster-class-denied',
          'error',
          at,
          `${use}, which neither the clusterClasses policy nor a deployed ReferenceGrant allows.`,
          "Ask the class's owner for a policy entry or a ReferenceGrant. Grants and Namespace labels in the input or in a lock do not count.",
        )
      : finding(
          'foreign-cluster-class',
          'warning',
          at,
          `${use}. Cluster API lets anyone do that, with that class's templates and credentials.`,
          'Say who may use it under clusterClasses in the config.',
        ),
  ];
}

/** Deployed Clusters whose next sync the policy, or the input's version of a grant, would refuse. */
function cutOff(
  trusted: readonly KubeObject[],
  { inventory, baseline, settings: { clusterClasses } }: Context,
): Finding[] {
  if (!baseline || !clusterClasses) return [];
  const incoming = inventory.objects.filter(
    ({ type, id }) => type === REFERENCE_GRANT || (type === 'Namespace' && trusted.some((each) => each.id === id)),
  );
  const after = [...trusted.filter(({ id }) => !incoming.some((each) => each.id === id)), ...incoming];
  const own = new Map(clustersIn({ inventory }).map((cluster) => [cluster.id, cluster]));
  // For a tenant's input, only the grants and labels that its own Clusters need are read from the cluster.
  const seesAll =
    baseline.snapshot.source !== 'cluster' ||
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
  return [
    {
      rule: 'cluster-class-cutoff',
      severity: 'warning',
      object: changed,
      message: `After this sync, no policy or grant allows these deployed Clusters their class, so their next sync will be refused: ${lost.join(', ')}.`,
      remedy: 'Allow them again, or move them to another class first.',
    },
  ];
}

export const checkClassAccess: Check = (context) => {
  const trusted = trustedObjects(context);
  const judged = clustersIn(context).flatMap((cluster) => {
    const reference = classOf(cluster);
    return reference ? judge(cluster, reference, trusted, context) : [];
  });
  return [...judged, ...cutOff(trusted, context)];
};
