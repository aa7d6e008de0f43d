import { listOf, type Mapping } from '../../../manifests/value.ts';
import { both, get, rows, type Maybe } from './row.ts';

const isBalanced = (body: Mapping): boolean => get(body, 'spec.type') === 'LoadBalancer';
const hasAddress = (body: Mapping): boolean => get(body, 'spec.type') !== 'ExternalName';
const isHeadless = (body: Mapping): boolean =>
  (get(body, 'spec.clusterIP') || listOf(get(body, 'spec.clusterIPs'))[0]) === 'None';
/** A manifest does not show what the server allocated. */
const unlessAllocated = (before: Maybe): false | 'unknown' => before === undefined && 'unknown';

export const SERVICE_FIELDS = [
  ...rows('Service', 'spec.clusterIP', {
    omitted: 'kept',
    when: both(hasAddress),
    view: (address, service) => address || listOf(get(service, 'spec.clusterIPs'))[0],
    allows: (before, after) => after !== 'None' && unlessAllocated(before),
    reads: ['spec.type'],
  }),
  ...rows('Service', 'spec.type', {
    default: 'ClusterIP',
    when: ({ old }) => isHeadless(old),
    allows: (_, after) => after === 'ExternalName',
    advice: 'A headless Service stays headless, so it cannot get a node port.',
  }),
  ...rows('Service', 'spec.ipFamilies', {
    omitted: 'kept',
    when: both((body) => hasAddress(body) && !(isHeadless(body) && !get(body, 'spec.selector'))),
    view: (families) => listOf(families).slice(0, 1),
    allows: unlessAllocated,
  }),
  ...rows('Service', 'spec.loadBalancerClass', { omitted: 'filled', when: both(isBalanced) }),
  ...rows('Service', 'spec.healthCheckNodePort', {
    omitted: 'kept',
    when: both((body) => isBalanced(body) && get(body, 'spec.externalTrafficPolicy') === 'Local'),
    allows: unlessAllocated,
    reads: ['spec.externalTrafficPolicy'],
  }),
];
