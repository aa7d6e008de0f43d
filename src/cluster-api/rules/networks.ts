import { groupBy, unique } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { formatPath } from '../../manifests/value.ts';
import { some } from '../../rules/phrases.ts';
import { finding, type Check, type Context, type Finding } from '../../rules/rule.ts';
import { freeCidr, parseSpan, type Span } from '../addresses.ts';
import { isAmong, networkOf, overlapKey, type Network, type Overlap } from '../network.ts';
import { holdsRanges, providerRanges, type Range } from '../ranges.ts';
import { CLUSTER } from '../references.ts';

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

export function networkIn(cluster: KubeObject, { inventory, baseline, settings }: Context): Network {
  return networkOf(cluster, baseline ? [inventory, baseline.inventory] : [inventory], settings.nodeCidrs);
}

function deployedOverlaps(cluster: KubeObject, { inventory, baseline, settings }: Context): ReadonlySet<string> {
  const deployed = baseline?.deployed(cluster);
  if (!baseline || !deployed) return new Set();
  if (baseline.snapshot.source === 'lock') return new Set(baseline.snapshot.overlaps?.get(deployed.id));
  return new Set(
    networkOf(deployed, [baseline.inventory, inventory], settings.nodeCidrs, [baseline.inventory]).overlaps.map(
      overlapKey,
    ),
  );
}

/** For the lock: the overlaps that the input has and the deployed cluster has too. Running Machines are no part of the input. */
export function standingOverlaps(cluster: KubeObject, context: Context): string[] {
  const known = deployedOverlaps(cluster, context);
  const written = networkIn(cluster, context).overlaps.filter(
    ({ other: { object } }) => !object || context.inventory.owns(object),
  );
  return unique(written.filter((each) => isAmong(each, known)).map(overlapKey)).sort();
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
  return isKnown
    ? undefined
    : {
        reason: 'MachineNetworkUnknown',
        message: "The machines' network is not in the manifests, so it was not checked.",
      };
}

export function conditionOf(network: Network): Condition {
  const type = 'NetworksDisjoint';
  const broken = network.ranges.find(({ state }) => state === 'malformed');
  if (broken)
    return { type, status: 'False', reason: 'MalformedRange', message: `The ${describe(broken)} is malformed.` };
  const overlap = network.overlaps.find(({ certain }) => certain) ?? network.overlaps[0];
  if (overlap)
    return {
      type,
      status: overlap.certain ? 'False' : 'Unknown',
      reason: overlap.certain ? 'Overlap' : 'PossibleOverlap',
      message: describeOverlaps([overlap]),
    };
  const gap = gapIn(network);
  return gap
    ? { type, status: 'Unknown', ...gap }
    : {
        type,
        status: 'True',
        reason: 'NoOverlap',
        message: "The pod range, the service range and the machines' network are apart.",
      };
}

function malformed(range: Range, at: Parameters<typeof finding>[2]): Finding {
  return finding(
    'malformed-range',
    'error',
    at,
    `The ${describe(range)} is malformed.`,
    'Write a CIDR such as 10.244.0.0/16 or, where the field takes them, an address or first-last.',
  );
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

function judge(cluster: KubeObject, network: Network, context: Context): Finding[] {
  const at = ({ object, path }: Range): { object: KubeObject; path?: Range['path'] } => ({
    object: cluster,
    path: object === cluster ? path : undefined,
  });
  const known = network.overlaps.length > 0 ? deployedOverlaps(cluster, context) : new Set<string>();
  const suggested = suggestions(network);
  const groups = groupBy(
    network.overlaps,
    (each) => `${each.virtual.role} ${each.virtual.text} ${each.certain} ${isAmong(each, known)}`,
  );
  const overlaps = [...groups.values()].map((group) => {
    const { virtual, other, certain } = group[0] as Overlap;
    const message = `${describeOverlaps(group)} Traffic to the shared addresses goes astray, and only at times.`;
    if (isAmong(group[0] as Overlap, known)) {
      return finding(
        'network-overlap',
        'warning',
        at(virtual),
        `${message} The deployed cluster has this already, and cannot be renumbered.`,
        'Plan a new cluster with ranges that are apart.',
      );
    }
    const free = suggested.get(virtual);
    const doubt = certain
      ? ''
      : other.role === 'vpc' && other.state === 'written' && virtual.state === 'written'
        ? ' Its subnets are not listed, so the machines may be anywhere in it.'
        : ' One side is an assumption.';
    return finding(
      'network-overlap',
      certain ? 'error' : 'warning',
      at(virtual),
      message + doubt,
      `Use another ${NOUNS[virtual.role]}${free ? `, such as ${free}` : ''}.`,
    );
  });
  const gap = gapIn(network);
  return [
    ...network.ranges
      // No change to the input could mend an object that is only deployed.
      .filter(({ state, object }) => state === 'malformed' && (!object || context.inventory.owns(object)))
      .map((range) => malformed(range, at(range))),
    ...overlaps,
    ...network.disagreements.map((range) =>
      finding(
        'network-overlap',
        'warning',
        at(range),
        `The ${describe(range)} differs from the Cluster's, and was not checked. It wins up to Cluster API 1.10, and is dropped from 1.11.`,
        'Set it on the Cluster only.',
      ),
    ),
    ...(gap
      ? [
          finding(
            'not-compared',
            'note',
            { object: cluster },
            gap.message,
            gap.reason === 'MachineNetworkUnknown' ? 'Declare it with --node-cidr or nodeCidrs.' : undefined,
          ),
        ]
      : []),
  ];
}

export function clustersIn({ inventory }: Pick<Context, 'inventory'>): KubeObject[] {
  return inventory.ofType(CLUSTER).filter((cluster) => inventory.owns(cluster));
}

export const checkNetworks: Check = (context) => {
  const networks = clustersIn(context).map((cluster) => ({ cluster, network: networkIn(cluster, context) }));
  const reached = new Set(networks.flatMap(({ network }) => network.ranges.map(({ object }) => object)));
  const strays = context.inventory.objects
    .filter((object) => holdsRanges(object) && !reached.has(object))
    .flatMap((object) =>
      providerRanges(object)
        .filter(({ state }) => state === 'malformed')
        .map((range) => malformed(range, { object, path: range.path })),
    );
  return [...networks.flatMap(({ cluster, network }) => judge(cluster, network, context)), ...strays];
};
