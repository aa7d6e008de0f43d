import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { Field } from '../manifests/field.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { contains, overlaps, parseSpan, subtract, type Span } from './addresses.ts';
import { controlPlaneTypeOfClass } from './classes.ts';
import {
  ENDPOINT_FIELD,
  KUBEADM_CONTROL_PLANE,
  KUBEADM_DEFAULT_SERVICES,
  NETWORK_TRAITS,
  type NetworkTraits,
} from './network-fields.ts';
import { assumed, providerRanges, readRanges, toRange, type Range } from './ranges.ts';
import { filledReference, findIn, MACHINE, membersOf, partsOf, specOf } from './references.ts';

export interface Overlap {
  /** The pod or service range, which is the one to move. */
  virtual: Range;
  other: Range;
  /** False where a side is a default, or the machines may or may not be in the part that overlaps. */
  certain: boolean;
}

export interface Network {
  ranges: Range[];
  /** Those that take part: a range that nothing reads is only checked for its form. */
  compared: Range[];
  overlaps: Overlap[];
  /** kubeadm's own ranges, where they differ from the Cluster's. */
  disagreements: Range[];
}

const VIRTUAL = [
  { role: 'pods', kubeadmKey: 'podSubnet' },
  { role: 'services', kubeadmKey: 'serviceSubnet' },
] as const;

function kubeadmRanges(controlPlane: KubeObject | undefined, { role, kubeadmKey }: (typeof VIRTUAL)[number]): Range[] {
  if (controlPlane?.type !== KUBEADM_CONTROL_PLANE) return [];
  const field = fieldsOf(controlPlane).at(`spec.kubeadmConfigSpec.clusterConfiguration.networking.${kubeadmKey}`);
  const list = field.string() ?? '';
  // A placeholder's default may hold commas of its own.
  return (isOpaque(list) ? [list] : list.split(','))
    .filter(Boolean)
    .map((text) => toRange(role, text.trim(), 'cidr', controlPlane, field.path));
}

function machineAddresses(machine: KubeObject): Range[] {
  return fieldsOf(machine)
    .each('status.addresses[]')
    .filter((each) => /^(In|Ex)ternalIP$/.test(each.key('type').string() ?? ''))
    .map((each) => toRange('machines', each.key('address').string() ?? '', 'host', machine, each.path))
    .filter(({ state }) => state === 'written');
}

function meet(a: Range, b: Range): boolean {
  return a.spans.some((span) => b.spans.some((other) => overlaps(span, other)));
}

function findOverlaps(ranges: readonly Range[], { flat, strictServices }: NetworkTraits): Overlap[] {
  const ofRole = (...roles: Range['role'][]): Range[] => ranges.filter(({ role }) => roles.includes(role));
  const isAliased = (range: Range): boolean =>
    ofRole('alias').some(({ spans }) => spans.some((alias) => range.spans.every((span) => contains(alias, span))));
  // With no subnets written out, the provider may put machines anywhere in the VPC.
  const openVpcs = ofRole('vpc').filter(
    (vpc) => !ofRole('machines').some((subnet) => subnet.object === vpc.object && meet(subnet, vpc)),
  );
  const against = (virtual: Range): Range[] => {
    if (virtual.role === 'services')
      return [...ofRole('machines', 'address'), ...(strictServices ? ofRole('vpc', 'alias') : openVpcs)];
    return [
      ...ofRole('services'),
      ...(flat || isAliased(virtual) ? [] : [...ofRole('machines', 'address'), ...openVpcs]),
    ];
  };
  return ofRole('pods', 'services').flatMap((virtual) =>
    against(virtual)
      .filter((other) => meet(virtual, other))
      .map((other) => {
        const isExact = other.role !== 'vpc' || (virtual.role === 'services' && strictServices === true);
        return { virtual, other, certain: isExact && virtual.state === 'written' && other.state === 'written' };
      }),
  );
}

function traitsOf(parts: readonly KubeObject[], cluster: KubeObject, type: string): NetworkTraits {
  // A managed control plane that is not in the input still has its kind's defaults.
  const unseen = parts.some((part) => part.type === type)
    ? []
    : [{ type, spec: new Field(undefined, [], cluster.origin, '') }];
  const all = [...parts.map(specOf), ...unseen].flatMap(({ type, spec }) => NETWORK_TRAITS[type]?.(spec) ?? []);
  return {
    unread: all.flatMap(({ unread }) => unread ?? []),
    flat: all.some(({ flat }) => flat),
    strictServices: all.some(({ strictServices }) => strictServices),
  };
}

/** One Cluster's ranges and their overlaps. Infrastructure is never compared with infrastructure, nor one Cluster with another. */
export function networkOf(
  cluster: KubeObject,
  inventories: readonly [Inventory, ...Inventory[]],
  nodeCidrs: readonly string[],
  withMembersOf: readonly Inventory[] = inventories,
): Network {
  const members = withMembersOf
    .flatMap((inventory) => membersOf(cluster, inventory))
    .filter((member) => findIn(inventories, member.id) === member);
  const parts = partsOf(cluster, inventories, members);
  const controlPlaneRef = filledReference(cluster, 'controlPlaneRef', inventories);
  const controlPlaneType =
    controlPlaneRef?.type ?? controlPlaneTypeOfClass(cluster, inventories) ?? KUBEADM_CONTROL_PLANE;
  const traits = traitsOf(parts, cluster, controlPlaneType);
  const controlPlane = parts.find(({ id }) => id === controlPlaneRef?.id);
  const spec = fieldsOf(cluster).key('spec');
  const disagreements: Range[] = [];
  const own = VIRTUAL.flatMap((kind) => {
    const written = readRanges({ role: kind.role, path: `clusterNetwork.${kind.role}.cidrBlocks[]` }, spec, cluster);
    const inKubeadm = kubeadmRanges(controlPlane, kind);
    const differs = ({ text, state }: Range): boolean =>
      state === 'written' && written.every((range) => range.state === 'written' && range.text !== text);
    if (written.length > 0) disagreements.push(...inKubeadm.filter(differs));
    if (written.length + inKubeadm.length > 0) return written.length > 0 ? written : inKubeadm;
    return kind.role === 'services' && controlPlaneType === KUBEADM_CONTROL_PLANE
      ? [assumed('services', KUBEADM_DEFAULT_SERVICES, cluster, ['spec', 'clusterNetwork', 'services'])]
      : [];
  });
  const running = inventories
    .flatMap((inventory) => membersOf(cluster, inventory))
    .filter(({ type }) => type === MACHINE);
  const others = [
    ...parts.flatMap((part) => [
      ...providerRanges(part),
      ...readRanges(ENDPOINT_FIELD, fieldsOf(part).key('spec'), part),
    ]),
    ...nodeCidrs.map((text) => toRange('machines', text, 'any')),
    ...running.flatMap(machineAddresses),
  ];
  const compared = [...own.filter(({ role }) => !traits.unread?.some((each) => each === role)), ...others];
  return { ranges: [...own, ...others], compared, overlaps: findOverlaps(compared, traits), disagreements };
}

/** Names an overlap by its two ranges, wherever they are set. */
export function overlapKey({ virtual, other }: Overlap): string {
  return `${virtual.role} ${virtual.text} with ${other.text}`;
}

/** Whether the keys name this overlap, or a wider one of the same range: shrinking or respelling a pool adds nothing. */
export function isAmong(overlap: Overlap, keys: ReadonlySet<string>): boolean {
  if (keys.has(overlapKey(overlap))) return true;
  const { virtual, other } = overlap;
  const span = virtual.spans[0] as Span;
  const covered = [...keys].flatMap((key) => {
    const [, role, own = '', against = ''] = /^(\w+) (\S+) with (.+)$/.exec(key) ?? [];
    const before = parseSpan(own, 'cidr');
    const isSame = role === virtual.role && before && contains(before, span) && contains(span, before);
    return (isSame && parseSpan(against, 'any')) || [];
  });
  return other.spans.flatMap((each) => subtract(each, covered)).every((rest) => !overlaps(rest, span));
}
