import { groupBy, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { splitType } from '../../kubernetes/api-types.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { formatPath } from '../../manifests/value.ts';
import { some } from '../../rules/phrases.ts';
import { amended, finding, type Finding, type Subject } from '../../rules/rule.ts';
import { freeCidr, parseSpan, type Span } from '../addresses.ts';
import type { Gap, Network } from '../network.ts';
import type { Doubt, Overlap } from '../overlaps.ts';
import { holdsRanges, providerRanges, type Range } from '../ranges.ts';
import type { Spot } from '../topology/spots.ts';
import type { ClusterNetwork } from './cluster-networks.ts';

/** As in a Kubernetes object's status. */
interface Condition {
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
  link: "machines' link",
};

const DOUBTS: Readonly<Record<Doubt, string>> = {
  assumed: 'One side is an assumption.',
  placeholder: "That is so with the placeholders' defaults.",
  vpc: 'Its subnets are not listed, so the machines may be anywhere in it.',
  link: 'No machine has such an address, but by its prefix length each takes them to be on its own link.',
  stored: 'A deployed Cluster may keep the default that it was first given.',
  external: 'An external patch of the class may still change that.',
};

function placeOf({ object, path = [] }: Partial<Spot>): string {
  return object ? `${nameOf(object)} ${formatPath(path)}` : '--node-cidr or nodeCidrs';
}

function describe(range: Range): string {
  return `${NOUNS[range.role]} ${range.text} (${range.state === 'assumed' ? 'the assumed default of ' : ''}${placeOf(range)})`;
}

function describeOverlaps(group: readonly Overlap[]): string {
  // Several groups of machines may have one template.
  const others = unique(group.map(({ other }) => `the ${describe(other)}`));
  return `The ${describe((group[0] as Overlap).virtual)} overlaps ${some(others, String)}.`;
}

const DECLARE = "Declare the machines' network with --node-cidr or nodeCidrs.";

function describeGap(gap: Gap): Pick<Condition, 'reason' | 'message'> & { remedy?: string } {
  const reason = 'MachineNetworkUnknown';
  const reasonFor = ({ role }: Range): Condition['reason'] =>
    role === 'pods' || role === 'services' ? 'RangesUnknown' : reason;
  switch (gap.cause) {
    case 'placeholder':
      return { reason: 'Placeholder', message: `The ${describe(gap.range)} is a placeholder, so it was not checked.` };
    case 'unevaluated': {
      const message = `A patch (${placeOf(gap.range)}) cannot be evaluated here and may set the ${NOUNS[gap.range.role]}, so that was not checked.`;
      return { reason: reasonFor(gap.range), message };
    }
    case 'unreadable': {
      const message = `The ${NOUNS[gap.range.role]} (${placeOf(gap.range)}) is in a form that is not read, so it was not checked.`;
      return { reason: reasonFor(gap.range), message };
    }
    case 'disagreement':
      return {
        reason: 'RangesUnknown',
        message: `The ${describe(gap.range)} differs from the Cluster's, and was not checked.`,
      };
    case 'external':
      return {
        reason,
        message: `An external patch (${placeOf(gap.spot)}) may set any field, so the final network was not checked.`,
      };
    case 'unresolved':
      return {
        reason,
        message: `The class has no workers that match ${placeOf(gap.spot)}, so their network was not checked.`,
        remedy: DECLARE,
      };
    case 'missing': {
      const { type, id } = gap.reference;
      const name = nameOf({ kind: splitType(type).kind, name: id.slice(id.indexOf('/') + 1, -type.length - 1) });
      const remedy =
        "Give it with --neighbors or --live, or declare the machines' network with --node-cidr or nodeCidrs.";
      return { reason, message: `${name} is not in sight, so the machines' network in it was not checked.`, remedy };
    }
    case 'unset': {
      const message = `The manifests give no ${gap.roles.map((role) => NOUNS[role]).join(' or ')}, so what is picked was not checked.`;
      return { reason: 'RangesUnknown', message };
    }
    case 'no-machines':
      return {
        reason,
        message: "The machines' network is not in the manifests, so it was not checked.",
        remedy: 'Declare it with --node-cidr or nodeCidrs.',
      };
  }
}

export function conditionOf({ ranges, overlaps, gaps: [gap] }: Network): Condition {
  const type = 'NetworksDisjoint';
  const broken = ranges.find(({ state }) => state === 'malformed');
  if (broken)
    return { type, status: 'False', reason: 'MalformedRange', message: `The ${describe(broken)} is malformed.` };
  const overlap = overlaps.find(({ doubt }) => !doubt) ?? overlaps[0];
  if (overlap && !overlap.doubt)
    return { type, status: 'False', reason: 'Overlap', message: describeOverlaps([overlap]) };
  if (overlap) return { type, status: 'Unknown', reason: 'PossibleOverlap', message: describeOverlaps([overlap]) };
  if (!gap)
    return {
      type,
      status: 'True',
      reason: 'NoOverlap',
      message: "The pod range, the service range and the machines' network are apart.",
    };
  const { reason, message } = describeGap(gap);
  return { type, status: 'Unknown', reason, message };
}

function malformed(range: Range, at: Subject): Finding {
  const remedy = 'Write a CIDR such as 10.244.0.0/16 or, where the field takes them, an address or first-last.';
  return finding(
    'malformed-range',
    range.isLater ? 'warning' : 'error',
    at,
    `The ${describe(range)} is malformed.`,
    remedy,
  );
}

/** A free range for each one that must move. They also avoid each other, so that all can be taken up at once. */
function suggestions({ ranges, overlaps }: Network): ReadonlyMap<Range, string | undefined> {
  const taken = [...ranges, ...overlaps.flatMap(({ virtual, other }) => [virtual, other])].flatMap(
    ({ spans }) => spans,
  );
  return new Map(
    unique(overlaps.map(({ virtual }) => virtual)).map((virtual) => {
      const free = freeCidr(virtual.spans[0] as Span, taken);
      if (free) taken.push(parseSpan(free, 'cidr') as Span);
      return [virtual, free];
    }),
  );
}

/** Where the input has a class's address, the finding is there. Otherwise it is on the Cluster, or on its class. */
function subjectOf({ cluster, isOwn, sources }: ClusterNetwork, inventory: Inventory, ...ranges: Range[]): Subject {
  // A range may have been read from a copy with its placeholders' defaults.
  const inInput = (object?: KubeObject): KubeObject | undefined => {
    const found = object && inventory.get(object.id);
    return found && inventory.owns(found) ? found : undefined;
  };
  const written =
    ranges.find(({ madeIn, state, object }) => madeIn && state !== 'assumed' && inInput(object)) ??
    ranges.find(({ object }) => isOwn && object?.id === cluster.id);
  if (written) return { object: inInput(written.object), path: written.path };
  return { object: isOwn ? cluster : sources.find((each) => inventory.owns(each)) };
}

function overlapFindings(network: ClusterNetwork, inventory: Inventory): Finding[] {
  const { isOwn, standing, unrecorded } = network;
  const suggested = suggestions(network);
  const isBrought = (each: Overlap): boolean =>
    Boolean(each.virtual.madeIn ?? each.other.madeIn) && !standing.includes(each);
  const groups = groupBy(
    network.overlaps.filter((each) => isOwn || isBrought(each)),
    (each) =>
      [each.virtual.role, each.virtual.text, each.doubt, standing.includes(each), unrecorded.includes(each)].join(),
  );
  return [...groups.values()].map((group) => {
    const first = group[0] as Overlap;
    const { virtual, other, doubt } = first;
    const at = subjectOf(network, inventory, ...(other.madeIn ? [other] : []), virtual);
    const message = { problem: describeOverlaps(group), cost: 'Some traffic to the shared addresses goes astray.' };
    if (standing.includes(first)) {
      const already = { ...message, outcome: 'The deployed cluster has this already, and cannot be renumbered.' };
      return finding('network-overlap', 'warning', at, already, 'Plan a new cluster with ranges that are apart.');
    }
    const free = suggested.get(virtual);
    const remedy = isOwn
      ? `Use another ${NOUNS[virtual.role]}${free ? `, such as ${free}` : ''}.`
      : 'Keep the class clear of the ranges of the Clusters that use it.';
    const unknown = unrecorded.includes(first)
      ? 'The lock does not tell whether the deployed cluster has this already.'
      : undefined;
    const caveat = doubt ? DOUBTS[doubt] : unknown;
    return finding('network-overlap', caveat ? 'warning' : 'error', at, { ...message, outcome: caveat }, remedy);
  });
}

function renumberingFindings(network: ClusterNetwork, inventory: Inventory): Finding[] {
  return network.renumbered
    .filter(({ to }) => network.isOwn || to.some(({ madeIn }) => madeIn))
    .map(({ from, to }) => {
      const old = some(
        unique(from.map(({ text, state }) => (state === 'assumed' ? `the default ${text}` : text))),
        String,
      );
      const message = {
        problem: `The deployed cluster is renumbered from ${old} to ${some(unique(to.map((each) => `the ${describe(each)}`)), String)}.`,
        cost: 'What is running keeps its old addresses, so old and new may not reach each other.',
      };
      const remedy = 'Restore the range, and build a new cluster for the new one.';
      return finding('cluster-renumbered', 'warning', subjectOf(network, inventory, ...to), message, remedy);
    });
}

function ownFindings(network: ClusterNetwork, inventory: Inventory): Finding[] {
  const at = (range: Range): Subject => subjectOf(network, inventory, range);
  // No change to the input could mend an object that is only deployed.
  const broken = network.ranges
    .filter(({ state, object }) => state === 'malformed' && (!object || inventory.owns(object)))
    .map((range) => malformed(range, at(range)));
  const disagreements = network.disagreements.map((range) => {
    const message = `The ${describe(range)} differs from the Cluster's, and was not checked. It wins up to Cluster API 1.10, and is dropped from 1.11.`;
    return finding('network-overlap', 'warning', at(range), message, 'Set it on the Cluster only.');
  });
  const gaps = network.gaps
    .filter(({ cause }) => cause !== 'disagreement')
    .slice(0, 1)
    .map(describeGap)
    .map(({ message, remedy }) => finding('not-compared', 'note', { object: network.cluster }, message, remedy));
  return [...broken, ...disagreements, ...gaps];
}

function describeNetwork(network: ClusterNetwork, inventory: Inventory): Finding[] {
  const { cluster, isOwn, waives } = network;
  return [
    ...overlapFindings(network, inventory),
    ...renumberingFindings(network, inventory),
    ...(isOwn ? ownFindings(network, inventory) : []),
  ]
    .filter(({ rule }) => !waives.includes(rule))
    .map((each) =>
      each.object === cluster
        ? each
        : amended(each, { before: `This concerns Cluster ${cluster.namespace}/${cluster.name}.` }),
    );
}

/** With the malformed ranges of objects that belong to no Cluster in the input. */
export function describeNetworks(networks: readonly ClusterNetwork[], inventory: Inventory): Finding[] {
  const reached = new Set(networks.flatMap(({ ranges, isOwn }) => (isOwn ? ranges : []).map(({ object }) => object)));
  const strays = inventory.objects
    .filter((object) => holdsRanges(object) && !reached.has(object))
    .flatMap((object) => providerRanges(object))
    .filter(({ state }) => state === 'malformed');
  return [
    ...networks.flatMap((each) => describeNetwork(each, inventory)),
    ...strays.map((range) => malformed(range, range)),
  ];
}
