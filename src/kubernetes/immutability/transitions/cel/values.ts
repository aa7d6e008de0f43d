// A custom resource's values as Kubernetes hands them to CEL, and what it means by equality.
import { evaluate, Optional } from '@marcbachmann/cel-js';
import { isDeepStrictEqual } from 'node:util';
import { isOpaque, mayEqual } from '../../../../manifests/placeholders.ts';
import { child, isMapping } from '../../../../manifests/value.ts';
import type { Maybe } from '../../fields/row.ts';
import { listTypeOf, schemaOfField, type Schema } from '../schema.ts';

/** A placeholder, or a value that does not fit its type. Nothing but equality is defined on it. */
export class Hidden {
  constructor(readonly text: string) {}
}

/** Map lists and sets. */
const unordered = new WeakSet<object>();
/** By object, the fields that it keeps although its schema does not declare them. */
const undeclared = new WeakMap<object, ReadonlySet<unknown>>();

export const isUnordered = (value: unknown): boolean => Array.isArray(value) && unordered.has(value);

function parseFormat(text: string, format: Maybe): unknown {
  if (format === 'byte') return new Uint8Array(Buffer.from(text, 'base64'));
  if (format === 'date' || format === 'date-time') return Number.isNaN(Date.parse(text)) ? undefined : new Date(text);
  try {
    return format === 'duration' ? evaluate('duration(text)', { text }) : text;
  } catch {
    return undefined;
  }
}

function toScalar(value: string | number | bigint | boolean, schema: Schema): unknown {
  const type = child(schema, 'type');
  if (isOpaque(value)) return undefined;
  if (typeof value === 'string')
    return (type ?? 'string') === 'string' ? parseFormat(value, child(schema, 'format')) : undefined;
  if (typeof value === 'boolean') return (type ?? 'boolean') === 'boolean' ? value : undefined;
  // A cluster's JSON is read with doubles, so both sides are rounded alike.
  const number = Number(value);
  if (type === 'number') return number;
  if (Number.isInteger(number)) return (type ?? 'integer') === 'integer' ? BigInt(number) : undefined;
  return type === undefined ? number : undefined;
}

/** `onHidden` is told the type that the schema gives each hidden value. */
export function toCel(value: Maybe, schema: Schema, onHidden: (type: Maybe) => void): unknown {
  if (value === undefined || value === null) return null;
  if (Array.isArray(value)) {
    const list = value.map((item) => toCel(item, child(schema, 'items'), onHidden));
    if (listTypeOf(schema) !== 'atomic') unordered.add(list);
    return list;
  }
  if (isMapping(value)) {
    const keys = Object.keys(value).filter((key) => value[key] !== undefined);
    if (keys.some(isOpaque)) onHidden('object');
    const map = new Map(keys.map((key) => [key, toCel(value[key], schemaOfField(schema, key), onHidden)]));
    if (child(schema, 'type') === 'object')
      undeclared.set(map, new Set(keys.filter((key) => !schemaOfField(schema, key))));
    return map;
  }
  const scalar = toScalar(value, schema);
  if (scalar === undefined) onHidden(child(schema, 'type'));
  return scalar ?? new Hidden(String(value));
}

/** `undefined` where a hidden value leaves it open. */
export type Truth = boolean | undefined;

function holdsFor<Item>(decisive: boolean, items: Iterable<Item>, test: (item: Item) => Truth): Truth {
  let result: Truth = !decisive;
  for (const item of items) {
    const each = test(item);
    if (each === decisive) return decisive;
    if (each === undefined) result = undefined;
  }
  return result;
}

export const every = <Item>(items: Iterable<Item>, test: (item: Item) => Truth): Truth => holdsFor(false, items, test);
export const any = <Item>(items: Iterable<Item>, test: (item: Item) => Truth): Truth => holdsFor(true, items, test);

/** A map literal is a plain object. */
export function asMap(value: unknown): ReadonlyMap<unknown, unknown> | undefined {
  if (value instanceof Map) return value;
  return isMapping(value) && Object.getPrototypeOf(value) === Object.prototype
    ? new Map(Object.entries(value))
    : undefined;
}

function equalsHidden(a: unknown, b: unknown): Truth {
  const [left, right] = [a, b].map((each) => (each instanceof Hidden ? each.text : each));
  if (left === right) return true;
  const isText = typeof left === 'string' && typeof right === 'string' && (isOpaque(left) || isOpaque(right));
  return isText && !mayEqual(left, right) ? false : undefined;
}

const isNumber = (value: unknown): value is number | bigint => typeof value === 'number' || typeof value === 'bigint';

export function equals(a: unknown, b: unknown, spend: (steps: number) => void): Truth {
  spend(1);
  const same = (left: unknown, right: unknown): Truth => equals(left, right, spend);
  if (a instanceof Hidden || b instanceof Hidden) return equalsHidden(a, b);
  if (isNumber(a) && isNumber(b)) return a <= b && a >= b;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  if (a instanceof Optional && b instanceof Optional)
    return a.hasValue() && b.hasValue() ? same(a.value(), b.value()) : a.hasValue() === b.hasValue();
  if (Array.isArray(a) && Array.isArray(b)) {
    const isIn = (index: number): Truth =>
      isUnordered(a) ? same(a[index], b[index]) || any(a, (item) => same(item, b[index])) : same(a[index], b[index]);
    return a.length === b.length && every(b.keys(), isIn);
  }
  const [left, right] = [asMap(a), asMap(b)];
  if (left && right) {
    // The server passes over an undeclared field that only one side has, as long as the sizes agree.
    const agrees = (key: unknown): Truth =>
      right.has(key) ? same(left.get(key), right.get(key)) : (undeclared.get(a)?.has(key) ?? false);
    return left.size === right.size && every(left.keys(), agrees);
  }
  // Timestamps, durations, types and quantities. The library keeps the state of some in private fields.
  const valueOf = (each: object): unknown[] => [each.constructor, each.valueOf(), (each as Date).toString()];
  return isDeepStrictEqual(valueOf(a), valueOf(b));
}
