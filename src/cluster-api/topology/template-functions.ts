// The functions of Go's templates and of Sprig that classes use. Each gives up on what it cannot answer exactly.
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, type Value } from '../../manifests/value.ts';
import { giveUp } from './template-syntax.ts';

/** `undefined` is a missing key. */
export type Datum = Value | undefined;

/** Of any text that a template makes. */
export const MAX_TEXT_LENGTH = 1 << 18;

export const known = (value: Datum): Datum => (isOpaque(value) ? giveUp() : value);
const text = (value: Datum): string => (typeof value === 'string' && !isOpaque(value) ? value : giveUp());
const number = (value: Datum): number => (typeof value === 'number' ? value : giveUp());
const list = (value: Datum): Value[] => (Array.isArray(value) ? value : giveUp());

export function isTrue(value: Datum): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(known(value));
}

/** A placeholder is printed as it is, and so stays one. */
export function print(value: Datum): string {
  if (typeof value === 'string' || typeof value === 'boolean') return String(value);
  if (Array.isArray(value)) return `[${joined(value, ' ')}]`;
  // A variable's numbers are floats, which Go prints with an exponent from a million.
  return Number.isInteger(value) && Math.abs(number(value)) < 1e6 ? String(number(value)) : giveUp();
}

function joined(items: readonly Datum[], separator: string): string {
  let length = 0;
  return items
    .map((item) => {
      const printed = print(item);
      return (length += printed.length + separator.length) > MAX_TEXT_LENGTH ? giveUp() : printed;
    })
    .join(separator);
}

const quote = (value: string): string => (/^[ -~\n\t]*$/.test(value) ? JSON.stringify(value) : giveUp());

function equals(a: Datum, b: Datum): boolean {
  if (known(a) === undefined || known(b) === undefined) return a === b;
  return typeof a === typeof b && typeof a !== 'object' ? a === b : giveUp();
}

function index(holder: Datum, key: Datum): Datum {
  return isMapping(holder) ? child(holder, text(key)) : (list(holder)[number(key)] ?? giveUp());
}

function printf(format: Datum, ...values: Datum[]): string {
  const pieces = text(format)
    .split(/(%.?)/s)
    .map((piece, position) => {
      if (position % 2 === 0 || piece === '%%') return piece.replace('%%', '%');
      const value = values.shift();
      if (piece === '%v' || piece === (typeof value === 'string' ? '%s' : typeof value === 'number' && '%d'))
        return print(value);
      return piece === '%q' && typeof value === 'string' ? quote(value) : giveUp();
    });
  return values.length > 0 ? giveUp() : joined(pieces, '');
}

function indent(width: Datum, value: Datum): string {
  const padding = ' '.repeat(number(width) >= 0 && number(width) < 100 ? number(width) : giveUp());
  return padding + joined(text(value).split('\n'), `\n${padding}`);
}

const split = (separator: Datum, value: Datum): string[] => text(value).split(text(separator) || giveUp());

/** Of a release, such as `v1.33.2+k3s1`. */
function versionOf(value: Datum): number[] {
  return (/^v?(\d{1,5})\.(\d{1,5})\.(\d{1,5})(?:\+[\w.-]+)?$/.exec(text(value)) ?? giveUp()).slice(1).map(Number);
}

/** Only for one bound, with `<` or `>=`. The other operators treat a partial version as a range. */
function semverCompare(constraint: Datum, value: Datum): boolean {
  const [, operator, ...bound] = /^(<|>=) *v?(\d+)\.(\d+)(?:\.(\d+))?(?:-0)?$/.exec(text(constraint)) ?? giveUp();
  const difference =
    versionOf(value)
      .map((part, at) => part - Number(bound[at] ?? 0))
      .find(Boolean) ?? 0;
  return difference < 0 === (operator === '<');
}

export const VARIADIC: Readonly<Record<string, (...values: Datum[]) => Datum>> = {
  eq: (first, ...others) => (others.length > 0 ? others.some((other) => equals(first, other)) : giveUp()),
  index: (holder, ...keys) => keys.reduce(index, holder),
  printf,
  list: (...items) => items.map((item) => (typeof item === 'object' || item === undefined ? giveUp() : item)),
};

/** Each takes exactly as many arguments as it declares. */
export const FUNCTIONS: Readonly<Record<string, (a: Datum, b: Datum, c: Datum) => Datum>> = {
  not: (value) => !isTrue(value),
  ne: (a, b) => !equals(a, b),
  lt: (a, b) => number(a) < number(b),
  le: (a, b) => number(a) <= number(b),
  gt: (a, b) => number(a) > number(b),
  ge: (a, b) => number(a) >= number(b),
  len: (value) =>
    typeof value === 'object' && value !== null ? Object.keys(value).length : Buffer.byteLength(text(value)),
  empty: (value) => !isTrue(value),
  default: (fallback, value) => (isTrue(value) ? value : fallback),
  ternary: (yes, no, condition) => (typeof condition === 'boolean' ? (condition ? yes : no) : giveUp()),
  hasKey: (holder, key) => (isMapping(holder) ? Object.hasOwn(holder, text(key)) : giveUp()),
  first: (items) => list(items)[0],
  last: (items) => list(items).at(-1),
  join: (separator, items) => joined(list(items), text(separator)),
  splitList: split,
  toString: (value: Datum) => print(value),
  toJson: (value) =>
    JSON.stringify(known(value) ?? null, (_, item: Datum) => (typeof item === 'bigint' ? giveUp() : item)),
  quote: (value) => (value === undefined ? '' : quote(print(value))),
  squote: (value) => (value === undefined ? '' : `'${print(value)}'`),
  lower: (value) => text(value).toLowerCase(),
  upper: (value) => text(value).toUpperCase(),
  trim: (value) => text(value).trim(),
  contains: (part, value) => text(value).includes(text(part)),
  hasPrefix: (part, value) => text(value).startsWith(text(part)),
  hasSuffix: (part, value) => text(value).endsWith(text(part)),
  trimPrefix: (part, value) => text(value).slice(text(value).startsWith(text(part)) ? text(part).length : 0),
  trimSuffix: (part, value) =>
    text(value).slice(0, text(value).length - (text(value).endsWith(text(part)) ? text(part).length : 0)),
  replace: (old, replacement, value) => joined(split(old, value), text(replacement)),
  indent,
  semverCompare,
  semver: (value) => {
    const [Major, Minor, Patch] = versionOf(value);
    return { Major, Minor, Patch };
  },
  nindent: (width, value) => `\n${indent(width, value)}`,
};
