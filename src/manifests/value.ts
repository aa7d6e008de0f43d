/** What a manifest holds once it is read. Integers too large for a double are bigints. */
export type Value = null | boolean | number | bigint | string | Value[] | Mapping;
export interface Mapping {
  [key: string]: Value | undefined;
}
export type Path = readonly (string | number)[];

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function child(value: Value | undefined, step: string | number): Value | undefined {
  if (typeof step === 'number') return Array.isArray(value) ? value[step] : undefined;
  return isMapping(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

export function valueAt(root: Value | undefined, path: Path): Value | undefined {
  return path.reduce(child, root);
}

/** Empty, unless a string or a number is there. */
export function textAt(root: Value | undefined, path: Path): string {
  const value = valueAt(root, path);
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** Nothing, unless a list is there. */
export function itemsAt(root: Value | undefined, path: Path): Value[] {
  const list = valueAt(root, path);
  return Array.isArray(list) ? list : [];
}

/** A copy with `value` at `path`, sharing every branch that did not change. `undefined` removes a key. */
export function withValue(root: Value | undefined, path: Path, value: Value | undefined): Value | undefined {
  const step = path[0];
  if (step === undefined) return value;
  const inner = withValue(child(root, step), path.slice(1), value);
  if (typeof step === 'number') return (Array.isArray(root) ? root : []).with(step, inner ?? null);
  const copy: Mapping = { ...(isMapping(root) ? root : {}), [step]: inner };
  if (inner === undefined) delete copy[step];
  return copy;
}

export function withValues(root: Value | undefined, changes: readonly { path: Path; value?: Value }[]): Mapping {
  return changes.reduce((all, { path, value }) => withValue(all, path, value), root) as Mapping;
}

/** A copy of `root` that has these fields as `other` has them. */
export function withFieldsOf(other: Value | undefined, root: Value | undefined, paths: readonly Path[]): Mapping {
  return paths.reduce((all, path) => withValue(all, path, valueAt(other, path)), root) as Mapping;
}

export function without(root: Value | undefined, ...paths: readonly (string | Path)[]): Value | undefined {
  return paths
    .map((path) => (typeof path === 'string' ? parsePath(path) : path))
    .reduce((rest, path) => (valueAt(rest, path) === undefined ? rest : withValue(rest, path, undefined)), root);
}

export function mapValues(map: Mapping, change: (item: Value | undefined, key: string) => Value | undefined): Mapping {
  return Object.fromEntries(Object.entries(map).map(([key, item]) => [key, change(item, key)]));
}

export function mapStrings(value: Value | undefined, change: (text: string) => string): Value | undefined {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change) ?? null);
  return isMapping(value) ? mapValues(value, (item) => mapStrings(item, change)) : value;
}

/** A copy in which each string that is a key of `replacements` gives way to that key's value. */
export function withStringsReplaced(
  value: Value | undefined,
  replacements: ReadonlyMap<string, string>,
): Value | undefined {
  return mapStrings(value, (text) => replacements.get(text) ?? text);
}

/** Maps are merged, and anything else in `over` wins. With `isPatch`, a null in it removes its key. */
export function merged(base: Value | undefined, over: Value | undefined, isPatch = false): Value | undefined {
  if (!isMapping(over)) return over === undefined ? base : over;
  return Object.entries(over).reduce(
    (all: Value | undefined, [key, item]) =>
      withValue(all, [key], isPatch && item === null ? undefined : merged(child(all, key), item, isPatch)),
    isMapping(base) ? base : {},
  );
}

/** Each scalar in it but null, as text, with the keys that lead there. */
export function leavesOf(value: Value | undefined, path: Path = []): [Path, string][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...path, index]));
  if (isMapping(value)) return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
  return value === undefined || value === null ? [] : [[path, String(value)]];
}

/** `spec.rules[].from` as steps, with `[]` a step of its own. */
export function parsePath(text: string): string[] {
  return text === '' ? [] : (text.includes('[') ? text.replaceAll('[]', '.[]') : text).split('.');
}

/** The steps of a JSON pointer. */
export function parsePointer(pointer: string): string[] {
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function formatPath(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number') return `[${step}]`;
      if (!/^[\w-]+$/.test(step)) return `[${JSON.stringify(step)}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join('');
}

/** JSON that keeps big integers exact. */
export function toJson(value: Value | undefined): string {
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(', ')}]`;
  if (!isMapping(value)) return JSON.stringify(value ?? null);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}: ${toJson(item)}`).join(', ')}}`;
}

export const listOf = (value: Value | undefined): Value[] => itemsAt(value, []);

export const startsWith = (path: Path, start: Path): boolean => start.every((step, index) => path[index] === step);
