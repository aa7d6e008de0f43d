import { unique } from '../../../collections.ts';
import { child, listOf } from '../../../manifests/value.ts';
import { inGroup } from '../../rows.ts';
import { CRD } from '../../api-types.ts';
import { get, rows } from './row.ts';

export const OTHER_FIELDS = [
  ...rows(inGroup('rbac.authorization.k8s.io', 'RoleBinding', 'ClusterRoleBinding'), 'roleRef', {
    advice: 'Or give the binding a new name.',
  }),
  ...rows('ResourceQuota', 'spec.scopes', { view: (scopes) => unique(listOf(scopes) as string[]).sort() }),
  ...rows('Node', ['spec.podCIDR', 'spec.podCIDRs', 'spec.providerID'], { omitted: 'filled', settable: true }),
  ...rows('Node', 'spec.externalID'),
  ...rows('PriorityClass.scheduling.k8s.io', 'value', { default: 0 }),
  ...rows('PriorityClass.scheduling.k8s.io', 'preemptionPolicy', { default: 'PreemptLowerPriority' }),
  ...rows('ControllerRevision.apps', 'data'),
  ...rows('RuntimeClass.node.k8s.io', 'handler'),
  ...rows('IngressClass.networking.k8s.io', 'spec.controller'),
  ...rows('EndpointSlice.discovery.k8s.io', 'addressType'),
  ...rows('IPAddress.networking.k8s.io', 'spec.parentRef'),
  ...rows('ServiceCIDR.networking.k8s.io', 'spec.cidrs', {
    // A single-stack range may gain its second family.
    allows: (before, after) =>
      listOf(before).length === 1 && listOf(after).length === 2 && listOf(before)[0] === listOf(after)[0],
  }),
  ...rows(CRD, ['spec.scope', 'spec.group', 'spec.names.kind', 'spec.names.plural']),
  ...rows(CRD, 'spec.versions', {
    view: (versions) =>
      listOf(versions).map((version) => ({
        name: child(version, 'name'),
        storage: child(version, 'storage') || undefined,
      })),
    allows: (before, after, { old }) => {
      const dropped = listOf(before).filter(
        (version) => !listOf(after).some((each) => child(each, 'name') === child(version, 'name')),
      );
      const stored = listOf(get(old, 'status.storedVersions'));
      if (dropped.some((each) => child(each, 'storage') || stored.includes(child(each, 'name') ?? null))) return false;
      // Only the status shows which versions were stored earlier.
      return dropped.length === 0 || stored.length > 0 || 'unknown';
    },
    advice: 'Keep a stored version until its objects are migrated and it is out of status.storedVersions.',
  }),
  ...rows(['ResourceClaim.resource.k8s.io', 'ResourceClaimTemplate.resource.k8s.io'], 'spec'),
  ...rows('ClusterTrustBundle.certificates.k8s.io', 'spec.signerName'),
  ...rows('ResourceSlice.resource.k8s.io', ['spec.driver', 'spec.nodeName', 'spec.pool.name']),
];
