import { groupBy, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { formatPath } from '../../manifests/value.ts';
import { some } from '../../rules/phrases.ts';
import { finding, type Finding, type Subject } from '../../rules/rule.ts';
import { freeCidr, parseSpan, type Span } from '../addresses.ts';
import type { Network, Overlap } from '../network.ts';
import { holdsRanges, providerRanges, type Range } from '../ranges.ts';
import type { ClusterNetwork } from './cluster-networks.ts';

/** As in a Kubernetes object's status. */
export interface Condition {
  type: 'NetworksDisjoint';
  status: 'True' | 'False' | 'Unknown';
  reason:
    | 'NoOverlap'
    | 'Overlap'
    | 'PossibleOverlap'
    | 'MalformedRange'
    | 'Placeholder'
    | 'MachineNetworkUnknown'
    | 'RangesUnknown';
  message: string;
}

const NOUNS: Readonly<Record<Range['role'], string>> = {
  pods: 'pod range',
  services: 'service range',
  machines: "machines' network",
  address: 'infrastructure address',
  envelope: 'address space',
  vpc: 'VPC',
  alias: 'secondary range',
};

function describe({ role, text, state, object, path = [] }: Range): string {
  const place = object ? `${nameOf(object)} ${formatPath(path)}` : '--node-cidr or nodeCidrs';
  return `${NOUNS[role]} ${text} (${state === 'assumed' ? 'the assumed default of ' : ''}${place})`;
}

function describeOverlaps(group: readonly Overlap[]): string {
  return `The ${describe((group[0] as Overlap).virtual)} overlaps ${some(group, ({ other }) => `the ${describe(other)}`)}.`;
}

function gapIn({ compared }: Network): Pick<Condition, 'reason' | 'message'> | undefined {
  const open = compared.find(({ state }) => state === 'open');
  if (open) return { reason: 'Placeholder', message: `The ${describe(open)} is a placeholder, so it was not checked.` };
  if (!compared.some(({ role }) => role === 'pods' || role === 'services'))
    return {
      reason: 'RangesUnknown',
      message: 'The provider picks the pod and service ranges, so they were not checked.',
    };
  const isKnown = compared.some(({ role }) => role === 'machines' || role === 'vpc');
  const message = "The machines' network is not in the manifests, so it was not checked.";
  return isKnown ? undefined : { reason: 'MachineNetworkUnknown', message };
}

export function conditionOf(network: Network): Condition {
  const type = 'NetworksDisjoint';
  const broken = network.ranges.find(({ state }) => state === 'malformed');
  if (broken)
    return { type, status: 'False', reason: 'MalformedRange', message: `The ${describe(broken)} is malformed.` };
  const overlap = network.overlaps.find(({ certain }) => certain) ?? network.overlaps[0];
  if (overlap?.certain) return { type, status: 'False', reason: 'Overlap', message: describeOverlaps([overlap]) };
  if (overlap) return { type, status: 'Unknown', reason: 'PossibleOverlap', message: describeOverlaps([overlap]) };
  const gap = gapIn(network);
  const message = "The pod range, the service range and the machines' network are apart.";
  return gap ? { type, status: 'Unknown', ...gap } : { type, status: 'True', reason: 'NoOverlap', message };
}

function malformed(range: Range, at: Subject): Finding {
  const remedy = 'Write a CIDR such as 10.244.0.0/16 or, where the field takes them, an address or first-last.';
  return finding('malformed-range', 'error', at, `The ${describe(range)} is malformed.`, remedy);
}

/** A free range for each one that must move. They also avoid each other, so that all can be taken up at once. */
function suggestions({ ranges, overlaps }: Network): ReadonlyMap<Range, string | undefined> {
  const taken = ranges.flatMap(({ spans }) => spans);
  return new Map(
    unique(overlaps.map(({ virtual }) => virtual)).map((virtual) => {
      const free = freeCidr(virtual.spans[0] as Span, taken);
      if (free) taken.push(parseSpan(free, 'cidr') as Span);
      return [virtual, free];
    }),
  );
}

function describeNetwork(network: ClusterNetwork, inventory: Inventory): Finding[] {
  const { cluster, standing } = network;
  const at = ({ object, path }: Range): Subject => ({ object: cluster, path: object === cluster ? path : undefined });
  // No change to the input could mend an object that is only deployed.
  const broken = network.ranges.filter(
    ({ state, object }) => state === 'malformed' && (!object || inventory.owns(object)),
  );
  const suggested = suggestions(network);
  const groups = groupBy(
    network.overlaps,
    (each) => `${each.virtual.role} ${each.virtual.text} ${each.certain} ${standing.includes(each)}`,
  );
  const overlaps = [...groups.values()].map((group) => {
    const { virtual, other, certain } = group[0] as Overlap;
    const message = `${describeOverlaps(group)} Traffic to the shared addresses goes astray, and only at times.`;
    if (standing.includes(group[0] as Overlap)) {
      const already = `${message} The deployed cluster has this already, and cannot be renumbered.`;
      const plan = 'Plan a new cluster with ranges that are apart.';
      return finding('network-overlap', 'warning', at(virtual), already, plan);
    }
    const free = suggested.get(virtual);
    const remedy = `Use another ${NOUNS[virtual.role]}${free ? `, such as ${free}` : ''}.`;
    if (certain) return finding('network-overlap', 'error', at(virtual), message, remedy);
    const isOpenVpc = other.role === 'vpc' && other.state === 'written' && virtual.state === 'written';
    const doubt = isOpenVpc
      ? 'Its subnets are not listed, so the machines may be anywhere in it'
      : 'One side is an assumption';
    return finding('network-overlap', 'warning', at(virtual), `${message} ${doubt}.`, remedy);
  });
  const disagreements = network.disagreements.map((range) => {
    const message = `The ${describe(range)} differs from the Cluster's, and was not checked. It wins up to Cluster API 1.10, and is dropped from 1.11.`;
    return finding('network-overlap', 'warning', at(range), message, 'Set it on the Cluster only.');
  });
  const gap = gapIn(network);
  const remedy = gap?.reason === 'MachineNetworkUnknown' ? 'Declare it with --node-cidr or nodeCidrs.' : undefined;
  const gaps = gap ? [finding('not-compared', 'note', { object: cluster }, gap.message, remedy)] : [];
  return [...broken.map((range) => malformed(range, at(range))), ...overlaps, ...disagreements, ...gaps];
}

/** With the malformed ranges of objects that belong to no Cluster in the input. */
export function describeNetworks(networks: readonly ClusterNetwork[], inventory: Inventory): Finding[] {
  const reached = new Set(networks.flatMap(({ ranges }) => ranges.map(({ object }) => object)));
  const strays = inventory.objects
    .filter((object) => holdsRanges(object) && !reached.has(object))
    .flatMap(providerRanges)
    .filter(({ state }) => state === 'malformed');
  return [
    ...networks.flatMap((each) => describeNetwork(each, inventory)),
    ...strays.map((range) => malformed(range, range)),
  ];
}
