import ipaddr from 'ipaddr.js';

/** Addresses of one family, from `first` to `last`. */
export interface Span {
  bits: 32 | 128;
  first: bigint;
  last: bigint;
}

/** `any` is a CIDR, an `a-b` range or one address. A `host` is one address, with or without its prefix. */
export type AddressSyntax = 'cidr' | 'any' | 'host';

function parseAddress(text: string): Span | undefined {
  // ipaddr.js also takes forms such as 10.1 and 010.0.0.1, which Go does not.
  if (!ipaddr.IPv4.isValidFourPartDecimal(text) && !(ipaddr.IPv6.isValid(text) && !text.includes('%')))
    return undefined;
  const bytes = ipaddr.parse(text).toByteArray();
  const value = bytes.reduce((sum, byte) => (sum << 8n) + BigInt(byte), 0n);
  return { bits: bytes.length === 4 ? 32 : 128, first: value, last: value };
}

/** Host bits may be set, as Cluster API allows. */
function parseCidr(text: string): Span | undefined {
  const [, start = '', length] = /^(.+)\/(\d{1,3})$/.exec(text) ?? [];
  const address = parseAddress(start);
  if (!address || Number(length) > address.bits) return undefined;
  const mask = (1n << BigInt(address.bits - Number(length))) - 1n;
  return { bits: address.bits, first: address.first & ~mask, last: address.first | mask };
}

function parseRange(text: string): Span | undefined {
  const ends = text.split('-').map((end) => parseAddress(end.trim()));
  const [from, to] = ends;
  return ends.length === 2 && from && to && from.bits === to.bits && from.first <= to.last
    ? { ...from, last: to.last }
    : undefined;
}

export function parseSpan(text: string, syntax: AddressSyntax): Span | undefined {
  if (syntax === 'cidr') return parseCidr(text);
  if (syntax === 'host') return parseAddress(parseCidr(text) ? text.replace(/\/\d+$/, '') : text);
  return parseCidr(text) ?? parseRange(text) ?? parseAddress(text);
}

/** Of a prefix that is written as a number or as an IPv4 netmask. */
export function prefixLength(written: unknown): number | undefined {
  if (typeof written === 'number') return written;
  if (typeof written !== 'string') return undefined;
  if (/^\d+$/.test(written)) return Number(written);
  const isMask = ipaddr.IPv4.isValidFourPartDecimal(written);
  return (isMask ? ipaddr.IPv4.parse(written).prefixLengthFromSubnetMask() : null) ?? undefined;
}

export function overlaps(a: Span, b: Span): boolean {
  return a.bits === b.bits && a.first <= b.last && b.first <= a.last;
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.bits === inner.bits && outer.first <= inner.first && inner.last <= outer.last;
}

export function subtract(span: Span, holes: readonly Span[]): Span[] {
  const around = (piece: Span, hole: Span): Span[] =>
    overlaps(piece, hole)
      ? [
          { ...piece, last: hole.first - 1n },
          { ...piece, first: hole.last + 1n },
        ].filter(({ first, last }) => first <= last)
      : [piece];
  return holes.reduce((pieces, hole) => pieces.flatMap((piece) => around(piece, hole)), [span]);
}

export function formatAddress(bits: Span['bits'], value: bigint): string {
  return ipaddr.fromByteArray([...Buffer.from(value.toString(16).padStart(bits / 4, '0'), 'hex')]).toString();
}

const PRIVATE_BLOCKS = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fd00::/8'].map(
  (cidr) => parseCidr(cidr) as Span,
);

/** A private CIDR that avoids `taken`: as large as `like`, or else the largest that there is room for. */
export function freeCidr(like: Span, taken: readonly Span[]): string | undefined {
  const gaps = PRIVATE_BLOCKS.filter(({ bits }) => bits === like.bits).flatMap((block) => subtract(block, taken));
  for (let hostBits = (like.last - like.first).toString(2).length; hostBits >= 0; hostBits--) {
    const mask = (1n << BigInt(hostBits)) - 1n;
    const start = gaps
      .map(({ first, last }) => [(first + mask) & ~mask, last] as const)
      .find(([first, last]) => first + mask <= last)?.[0];
    if (start !== undefined) return `${formatAddress(like.bits, start)}/${like.bits - hostBits}`;
  }
  return undefined;
}
