import { contains, overlaps, parseSpan, subtract, type Span } from './addresses.ts';
import type { NetworkTraits } from './network-fields.ts';
import type { Range } from './ranges.ts';

/**
 * Why an overlap may not be real: a side is a default, or a placeholder's default; the machines may be elsewhere in the
 * VPC; only their prefix reaches it; an external patch may move a side; or a deployed Cluster may hold an earlier default.
 */
export type Doubt = 'assumed' | 'placeholder' | 'vpc' | 'link' | 'external' | 'stored';

export interface Overlap {
  /** The pod or service range, which is the one to move. */
  virtual: Range;
  other: Range;
  doubt?: Doubt;
  /** Release 0.1 did not refuse it, so a cluster may be deployed with it although its lock does not record it. */
  isLater: boolean;
}

function meet(a: Range, b: Range): boolean {
  return a.spans.some((span) => b.spans.some((other) => overlaps(span, other)));
}

function covers(outer: Range, inner: Range): boolean {
  return outer.spans.some((span) => inner.spans.every((each) => contains(span, each)));
}

function toOverlap(virtual: Range, other: Range, { strictServices }: NetworkTraits): Overlap {
  const sides = [virtual, other];
  const isWide =
    other.role === 'envelope' || (other.role === 'vpc' && !(strictServices && virtual.role === 'services'));
  const doubts: [Doubt, boolean][] = [
    ['assumed', sides.some(({ state }) => state === 'assumed')],
    ['external', sides.some(({ isPatchable }) => isPatchable)],
    ['link', other.role === 'link'],
    ['vpc', isWide && !covers(virtual, other)],
  ];
  const doubt = doubts.find(([, holds]) => holds)?.[0];
  return { virtual, other, doubt, isLater: isWide || sides.some(({ isLater }) => isLater) };
}

/** Infrastructure is never compared with infrastructure. */
export function findOverlaps(ranges: readonly Range[], traits: NetworkTraits): Overlap[] {
  const ofRole = (...roles: Range['role'][]): Range[] => ranges.filter(({ role }) => roles.includes(role));
  const holderOf = ({ madeIn, object }: Range): unknown => madeIn ?? object;
  // With no subnets written out, the provider may put machines anywhere in the VPC.
  const openVpcs = ofRole('vpc').filter(
    (vpc) => !ofRole('machines').some((subnet) => holderOf(subnet) === holderOf(vpc) && meet(subnet, vpc)),
  );
  const inInfrastructure = (virtual: Range): Range[] => {
    const isAliased = ofRole('alias').some((alias) => covers(alias, virtual));
    if (virtual.role === 'pods' && (traits.flat || isAliased)) return [];
    const vpcs = virtual.role === 'services' && traits.strictServices ? ofRole('vpc', 'alias') : openVpcs;
    const met = [...ofRole('machines', 'address'), ...vpcs].filter((other) => meet(virtual, other));
    if (met.length > 0) return met;
    // Every subnet of an address space that lies inside the range overlaps it, listed or not.
    const swallowed = ofRole('envelope').filter((space) => space.spans.length > 0 && covers(virtual, space));
    return [...swallowed, ...ofRole('link').filter((link) => meet(virtual, link))];
  };
  return ofRole('pods', 'services').flatMap((virtual) => {
    const services = virtual.role === 'pods' ? ofRole('services').filter((other) => meet(virtual, other)) : [];
    return [...services, ...inInfrastructure(virtual)].map((other) => toOverlap(virtual, other, traits));
  });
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
