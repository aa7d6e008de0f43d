export function append<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

interface Cache<Key, Result> {
  has(key: Key): boolean;
  get(key: Key): Result | undefined;
  set(key: Key, result: Result): unknown;
}

export function cached<Key, Result>(cache: Cache<Key, Result>, key: Key, compute: (key: Key) => Result): Result {
  const known = cache.get(key);
  if (known !== undefined || cache.has(key)) return known as Result;
  const result = compute(key);
  cache.set(key, result);
  return result;
}

/** As `cached`, but a failure is forgotten, so that the next call tries again. */
export function cachedUnlessFailed<Key, Result>(
  cache: Map<Key, Promise<Result>>,
  key: Key,
  read: () => Promise<Result>,
): Promise<Result> {
  return cached(cache, key, () =>
    read().catch((error: unknown) => {
      cache.delete(key);
      throw error;
    }),
  );
}

/** Remembers a result for as long as its argument lives. */
export function memoize<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const cache = new WeakMap<Key, Result>();
  return (key) => cached(cache, key, compute);
}

/** As `Array.prototype.flatMap`, which is several times slower in Node 20. For loops over every object. */
export function flatMap<Item, Result>(items: Iterable<Item>, expand: (item: Item) => readonly Result[]): Result[] {
  const results: Result[] = [];
  for (const item of items) for (const result of expand(item)) results.push(result);
  return results;
}

export function only<Item>(items: readonly Item[] | undefined): Item | undefined {
  return items?.length === 1 ? items[0] : undefined;
}

export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
}

/** By code unit, so that the order does not depend on the locale. */
function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Item[] {
  return [...items].sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

/** For long lists of names in tables. */
export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}
