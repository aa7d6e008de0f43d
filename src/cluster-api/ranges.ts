import { groupBy } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { valueAt, type Path } from '../manifests/value.ts';
import { formatAddress, parseSpan, subtract, type AddressSyntax, type Span } from './addresses.ts';
import { IMPLIED_SUBNETS, NETWORK_FIELDS, type NetworkField, type NetworkRole } from './network-fields.ts';
import { specOf } from './references.ts';

/** Addresses, and where they are set. */
export interface Range {
  role: NetworkRole;
  text: string;
  /** `assumed` is a default, `open` holds a placeholder. The last two have no spans. */
  state: 'written' | 'assumed' | 'open' | 'malformed';
  spans: readonly Span[];
  /** Absent for a range from the config or the command line. */
  object?: KubeObject;
  path?: Path;
}

export function toRange(role: NetworkRole, text: string, as: AddressSyntax, object?: KubeObject, path?: Path): Range {
  const span = parseSpan(text, as);
  if (span) return { role, text, object, path, spans: [span], state: 'written' };
  return { role, text, object, path, spans: [], state: isOpaque(text) ? 'open' : 'malformed' };
}

export function assumed(role: NetworkRole, cidr: string, object: KubeObject, path: Path): Range {
  return { ...toRange(role, cidr, 'cidr', object, path), state: 'assumed' };
}

/** Without a start or an end, a pool runs to that edge of its subnet. */
function readPool(role: NetworkRole, pool: Field, object: KubeObject): Range[] {
  const [start, end, subnet] = ['start', 'end', 'subnet'].map((key) => pool.key(key).string() || undefined);
  const whole = subnet === undefined ? undefined : toRange(role, subnet, 'cidr', object, [...pool.path, 'subnet']);
  const [span] = whole?.spans ?? [];
  if ((start ?? end) === undefined || (whole && !span)) return whole ? [whole] : [];
  const [first, last] = [
    start ?? (span ? formatAddress(span.bits, span.first) : end),
    end ?? (span ? formatAddress(span.bits, span.last) : start),
  ];
  return [toRange(role, `${first}-${last}`, 'any', object, pool.path)];
}

function readValue({ role, syntax = 'cidr' }: Omit<NetworkField, 'type'>, field: Field, object: KubeObject): Range[] {
  if (syntax === 'pool') return readPool(role, field, object);
  if (syntax === 'map' || syntax === 'hostMap')
    return [...field.stringMap()].map(([key, text]) =>
      toRange(role, text, syntax === 'map' ? 'cidr' : 'host', object, [...field.path, key]),
    );
  const text = field.string();
  if (text === undefined || (text === '' && typeof field.path.at(-1) !== 'number')) return [];
  const range = toRange(role, text, syntax === 'name' ? 'host' : syntax, object, field.path);
  return syntax === 'name' && range.state !== 'written' ? [] : [range];
}

export function readRanges(row: Omit<NetworkField, 'type'>, spec: Field, object: KubeObject): Range[] {
  if (row.when && !row.when(spec)) return [];
  const excluded =
    row.except === undefined ? [] : readRanges({ ...row, path: row.except, except: undefined }, spec, object);
  // While an exclusion cannot be read, what is left of the pool is not known.
  const unread = excluded.filter(({ state }) => state !== 'written');
  if (unread.length > 0) return unread;
  const holes = excluded.flatMap(({ spans }) => spans);
  const isList = row.path.endsWith('[]');
  return spec.each(isList ? row.path.slice(0, -2) : row.path).flatMap((holder) => {
    // A placeholder may stand for the whole list, or for a map above it.
    const hidden = holder.path.map((_, index) => valueAt(object.body, holder.path.slice(0, index + 1))).find(isOpaque);
    if (typeof hidden === 'string' && row.syntax !== 'name')
      return [toRange(row.role, hidden, 'cidr', object, holder.path)];
    const found = (isList ? holder.items() : [holder]).flatMap((field) => readValue(row, field, object));
    const fallback =
      found.length > 0 ? undefined : typeof row.default === 'function' ? row.default(spec, holder) : row.default;
    if (fallback !== undefined) return [assumed(row.role, fallback, object, holder.path)];
    return found.map((range) => ({ ...range, spans: range.spans.flatMap((span) => subtract(span, holes)) }));
  });
}

const rowsByType = groupBy(NETWORK_FIELDS, ({ type }) => type);

export function holdsRanges({ type }: KubeObject): boolean {
  return rowsByType.has(type) || rowsByType.has(type.replace('MachineTemplate.', 'Machine.'));
}

/** What the table of providers' fields finds in one object. */
export function providerRanges(object: KubeObject): Range[] {
  const { type, spec } = specOf(object);
  return [
    ...(rowsByType.get(type) ?? []).flatMap((row) => readRanges(row, spec, object)),
    ...(IMPLIED_SUBNETS[type]?.(spec) ?? []).map((cidr) => assumed('machines', cidr, object, spec.path)),
  ];
}
