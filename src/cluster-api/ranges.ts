import { groupBy } from '../collections.ts';
import { ifLegible } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import { isOpaque, partsOf } from '../manifests/placeholders.ts';
import { child, parsePath, valueAt, type Path, type Value } from '../manifests/value.ts';
import { formatAddress, parseSpan, prefixLength, subtract, type AddressSyntax, type Span } from './addresses.ts';
import { IMPLIED_SUBNETS, NETWORK_FIELDS, type NetworkField, type NetworkRole } from './network-fields.ts';
import { specOf } from './references.ts';
import { asMachineType } from './types.ts';

/** Addresses, and where they are set. */
export interface Range {
  role: NetworkRole;
  text: string;
  /** `assumed` is a default, `open` holds a placeholder, `unreadable` has an odd shape. The last three have no spans. */
  state: 'written' | 'assumed' | 'open' | 'malformed' | 'unreadable';
  spans: readonly Span[];
  /** Absent for a range from the config or the command line. */
  object?: KubeObject;
  path?: Path;
  /** The object that a class makes with it. `object` is then where it is written. */
  madeIn?: KubeObject;
  /** An external patch may yet change it. */
  isPatchable?: boolean;
  /** It only describes a network that exists already, and the provider goes by the real one. */
  isHearsay?: boolean;
  /** Release 0.1 passed it unseen. So a malformed one only warns, and its overlaps are later ones. */
  isLater?: boolean;
}

type RangeField = Omit<NetworkField, 'type'>;

export function toRange(role: NetworkRole, text: string, as: AddressSyntax, object?: KubeObject, path?: Path): Range {
  const span = parseSpan(text, as);
  if (span) return { role, text, object, path, spans: [span], state: 'written' };
  return { role, text, object, path, spans: [], state: isOpaque(text) ? 'open' : 'malformed' };
}

/** Whether it is the default of a variable in a class's schema. */
export function isClassDefault({ madeIn, path = [] }: Range): boolean {
  return madeIn !== undefined && path.includes('openAPIV3Schema');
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

/** A placeholder among other letters than an address has is part of a name. */
const mayBeAddress = (text: string): boolean => text.startsWith('ENC[') || /^[\da-f.:]*$/i.test(partsOf(text).rest);

function readValue(row: RangeField, field: Field, object: KubeObject): Range[] {
  const { syntax = 'cidr' } = row;
  const role = row.isAlias?.(valueAt(object.body, field.path.slice(0, -1))) ? 'alias' : row.role;
  if (syntax === 'pool') return readPool(role, field, object);
  if (syntax === 'map' || syntax === 'hostMap')
    return [...field.stringMap()].map(([key, text]) =>
      toRange(role, text, syntax === 'map' ? 'cidr' : 'host', object, [...field.path, key]),
    );
  const text = field.string();
  if (text === undefined || (text === '' && typeof field.path.at(-1) !== 'number')) return [];
  if (syntax === 'commas')
    return text
      .split(',')
      .filter(Boolean)
      .map((each) => toRange(role, each.trim(), 'cidr', object, field.path));
  if (syntax !== 'name') return [toRange(role, text, syntax, object, field.path)];
  const range = toRange(role, text.replace(/^(?:([\d.]+)|\[(.+)\]):\d+$/, '$1$2'), 'host', object, field.path);
  return range.state === 'written' ? [range] : [];
}

/** The placeholders at a dotted path, or that stand for a list or a map on the way there. */
export function placeholdersAlong({ value, path }: Pick<Field, 'value' | 'path'>, dotted: string): [Path, string][] {
  const search = (item: Value | undefined, at: Path, [step, ...rest]: readonly string[]): [Path, string][] => {
    if (typeof item === 'string') return isOpaque(item) ? [[at, item]] : [];
    if (step === undefined || item === undefined) return [];
    if (step !== '[]') return search(child(item, step), [...at, step], rest);
    return Array.isArray(item) ? item.flatMap((each, index) => search(each, [...at, index], rest)) : [];
  };
  return search(value, path, parsePath(dotted));
}

function linkOf({ text, spans: [span], path = [] }: Range, { syntax }: RangeField, object: KubeObject): Range[] {
  if (!span) return [];
  const around = path.flatMap((_, up) => ['prefix', 'netmask'].map((key) => [...path.slice(0, path.length - up), key]));
  const own = syntax === 'host' ? /\/(\d+)$/.exec(text)?.[1] : undefined;
  const at = own === undefined ? around.find((each) => valueAt(object.body, each)) : path;
  const written = own ?? (at && valueAt(object.body, at));
  if (typeof written === 'string' && isOpaque(written)) return [toRange('link', written, 'cidr', object, at)];
  const whole = parseSpan(`${formatAddress(span.bits, span.first)}/${prefixLength(written)}`, 'cidr');
  if (!whole || whole.first === whole.last) return [];
  return [toRange('link', `${formatAddress(span.bits, whole.first)}/${prefixLength(written)}`, 'cidr', object, at)];
}

function readStrictly(row: RangeField, spec: Field, object: KubeObject): Range[] {
  if (row.when && !row.when(spec)) return [];
  const excluded =
    row.except === undefined
      ? []
      : readStrictly({ role: row.role, syntax: row.syntax, path: row.except }, spec, object);
  // While an exclusion cannot be read, what is left of the pool is not known.
  const unread = excluded.filter(({ state }) => state !== 'written');
  if (unread.length > 0) return unread;
  const holes = excluded.flatMap(({ spans }) => spans);
  const open = placeholdersAlong(spec, row.path)
    .filter(([, text]) => row.syntax !== 'name' || mayBeAddress(text))
    .map(([path, text]) => toRange(row.role, text, 'cidr', object, path));
  const isHidden = ({ path }: Field): boolean =>
    path.some((_, index) => isOpaque(valueAt(object.body, path.slice(0, index + 1))));
  const isList = row.path.endsWith('[]');
  const found = spec.each(isList ? row.path.slice(0, -2) : row.path).flatMap((holder) => {
    const fields = isList ? holder.items() : [holder];
    const written = fields.filter((field) => !isHidden(field)).flatMap((field) => readValue(row, field, object));
    if (written.length > 0 || [holder, ...fields].some(isHidden)) return written;
    const fallback = typeof row.default === 'function' ? row.default(spec, holder) : row.default;
    return fallback === undefined ? [] : [assumed(row.role, fallback, object, holder.path)];
  });
  const links = row.isPrefixed ? found.flatMap((range) => linkOf(range, row, object)) : [];
  return [
    ...open,
    ...found.map((range) => ({
      ...range,
      spans: range.spans.flatMap((span) => subtract(span, holes)),
      ...(row.isHearsay?.(spec) && { isHearsay: true }),
    })),
    ...new Map(links.map((link) => [link.text, { ...link, isLater: true }])).values(),
  ];
}

/** A wrong type stops the run, unless the row `isLater`: an earlier release passed that manifest. */
export function readRanges(row: RangeField, spec: Field, object: KubeObject): Range[] {
  if (!row.isLater) return readStrictly(row, spec, object);
  const path = [...spec.path, ...parsePath(row.path.replace(/\[\].*/, ''))];
  const odd: Range = { role: row.role, text: '', state: 'unreadable', spans: [], object, path };
  return (ifLegible(() => readStrictly(row, spec, object)) ?? [odd]).map((range) => ({ ...range, isLater: true }));
}

const rowsByType = groupBy(NETWORK_FIELDS, ({ type }) => type);

export function holdsRanges({ type }: Pick<KubeObject, 'type'>): boolean {
  return rowsByType.has(asMachineType(type));
}

/** What the table of providers' fields finds in one object. With `isLater`, every row counts as a later one. */
export function providerRanges(object: KubeObject, isLater = false): Range[] {
  if (!holdsRanges(object)) return [];
  const rows = rowsByType.get(asMachineType(object.type)) ?? [];
  const isLenient = isLater || rows.every((row) => row.isLater);
  const { type, spec } = (isLenient ? ifLegible(() => specOf(object)) : specOf(object)) ?? {};
  if (!type || !spec) return [];
  const implied = ifLegible(() => IMPLIED_SUBNETS[type]?.(spec)) ?? [];
  return [
    ...rows.flatMap((row) => readRanges(isLater ? { ...row, isLater } : row, spec, object)),
    ...implied.map((cidr) => ({ ...assumed('machines', cidr, object, spec.path), isLater: isLenient })),
  ];
}
