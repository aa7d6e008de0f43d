import { Environment, Optional } from '@marcbachmann/cel-js';
import { addExtensions, required } from './extensions.ts';
import { any, asMap, equals, every, Hidden, isUnordered, type Truth } from './values.ts';

const LIMITS = { maxAstNodes: 20_000 };

function sizeOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return value.length / 10;
  return Array.isArray(value) ? value.length : (asMap(value)?.size ?? 0);
}

/** A null field counts as absent. */
function has(parent: unknown, key: string): boolean {
  if (parent instanceof Optional) return parent.hasValue() && has(parent.value(), key);
  return (required(asMap(parent)).get(key) ?? null) !== null;
}

/** With the functions that `lower` calls. `spend` throws when the rule has cost too much. */
export function newEnvironment(spend: (steps: number) => void): Environment {
  const isIn = (value: unknown, list: Iterable<unknown>): Truth => any(list, (item) => equals(item, value, spend));
  const contains = (list: unknown[], items: unknown[]): boolean => required(every(items, (each) => isIn(each, list)));
  const functions = {
    'k8sSpend(dyn): dyn': (value: unknown) => (spend(1 + sizeOf(value)), value),
    'k8sLoop(dyn, int): dyn': (range: unknown, weight: bigint) => (spend(1 + sizeOf(range) * Number(weight)), range),
    'k8sPairs(dyn): list': (range: unknown) =>
      Array.isArray(range) ? range.map((item: unknown, index) => [BigInt(index), item]) : [...required(asMap(range))],
    'k8sKnown(dyn): dyn': (value: unknown) => {
      spend(typeof value === 'string' ? sizeOf(value) : 0);
      return required(value instanceof Hidden ? undefined : value);
    },
    // Adding to a set or a map list merges, which the library's operator does not.
    'k8sOrdered(dyn): dyn': (value: unknown) => required(isUnordered(value) ? undefined : value),
    'k8sHas(dyn, string): bool': has,
    'k8sEquals(dyn, dyn): bool': (a: unknown, b: unknown) => required(equals(a, b, spend)),
    'k8sIn(dyn, dyn): bool': (value: unknown, all: unknown) => {
      if (Array.isArray(all)) return required(isIn(value, all));
      const map = required(asMap(all));
      // The keys of a map literal are text, whatever they were written as.
      return typeof value === 'string' ? map.has(value) : required<boolean>(undefined);
    },
    'k8sSets_contains(list, list): bool': contains,
    'k8sSets_equivalent(list, list): bool': (a: unknown[], b: unknown[]) => contains(a, b) && contains(b, a),
    'k8sSets_intersects(list, list): bool': (a: unknown[], b: unknown[]) => required(any(a, (each) => isIn(each, b))),
    // The library's own change letters beyond ASCII too.
    'k8s_lowerAscii(string): string': (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    'k8s_upperAscii(string): string': (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
    'list.indexOf(dyn): int': (list: unknown[], value: unknown) =>
      BigInt(list.findIndex((item) => required(equals(item, value, spend)))),
  };
  const environment = new Environment({
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
    limits: LIMITS,
  });
  environment.registerType('Hidden', Hidden).registerVariable('self', 'dyn');
  for (const [signature, handler] of Object.entries(functions)) environment.registerFunction(signature, handler);
  addExtensions(environment, spend);
  return environment;
}
