import { append, cached, groupBy, only, unique } from '../../collections.ts';
import type { Labels } from '../labels.ts';
import type { KubeObject } from '../objects.ts';
import { matches, needsLabel, type LabelQuery } from './query.ts';
import { binds, inScope, type Scope, type Selector } from './selector.ts';

export interface Labelled {
  object: KubeObject;
  labels: Labels;
}

function scopeKey(scope: Scope): string {
  return scope === 'any' ? '*' : (only(scope) ?? scope.join());
}

/** One namespace's items, by label key and value. */
type Postings<Item> = Map<string, Map<string, Item[]>>;

function postingsOf<Item extends Labelled>(items: readonly Item[]): Postings<Item> {
  const byKey: Postings<Item> = new Map();
  const valuesOf = (key: string): Map<string, Item[]> => cached(byKey, key, () => new Map<string, Item[]>());
  for (const item of items) item.labels.forEach((value, key) => append(valuesOf(key), value, item));
  return byKey;
}

const NOTHING: readonly never[] = [];

const sizeOf = (lists: readonly (readonly unknown[])[]): number => lists.reduce((sum, list) => sum + list.length, 0);
const distinct = (values: readonly string[]): readonly string[] => (values.length === 1 ? values : unique(values));

/** Finds what a selector reaches by its rarest label, never by comparing every pair. */
export class LabelIndex<Item extends Labelled> {
  private readonly byNamespace: Map<string, Item[]>;
  private readonly postings = new Map<string, Postings<Item>>();
  private readonly byQuery = new Map<string, Map<string, readonly Item[]>>();
  private readonly byMembers = new Map<Item | string, readonly Item[]>();
  private order?: Map<Item, number>;

  constructor(readonly items: readonly Item[]) {
    this.byNamespace = groupBy(items, ({ object }) => object.namespace);
  }

  /** In the order of `items`. Selectors with the same reach get the very same array, to cache work on. */
  reach(query: LabelQuery, scope: Scope): readonly Item[] {
    const known = cached(this.byQuery, scopeKey(scope), () => new Map<string, readonly Item[]>());
    return cached(known, query.key, () => this.intern(this.search(query, scope)));
  }

  private search(query: LabelQuery, scope: Scope): Item[] {
    const namespaces = scope === 'any' ? this.byNamespace.keys() : scope.length === 1 ? scope : new Set(scope);
    const found: Item[] = [];
    for (const namespace of namespaces)
      for (const list of this.candidates(query, namespace))
        for (const item of list) if (matches(query, item.labels)) found.push(item);
    return found;
  }

  private intern(found: Item[]): readonly Item[] {
    if (found.length <= 1) return cached(this.byMembers, found[0] ?? '', () => found.slice());
    const order = (this.order ??= new Map(this.items.map((item, index) => [item, index])));
    const position = (item: Item): number => order.get(item) as number;
    found.sort((a, b) => position(a) - position(b));
    return cached(this.byMembers, found.map(position).join(), () => found);
  }

  /** Lists that between them hold every match once. */
  private candidates(query: LabelQuery, namespace: string): readonly (readonly Item[])[] {
    let rarest: readonly (readonly Item[])[] = [this.byNamespace.get(namespace) ?? NOTHING];
    let fewest = sizeOf(rarest);
    for (const { key, operator, values } of query.requirements) {
      if (fewest <= 1) break;
      // A negation matches what lacks the key, so no list holds all of its matches.
      if (operator !== 'In' && operator !== 'Exists') continue;
      const byValue = this.byValueOf(key, namespace);
      const lists =
        operator === 'In'
          ? distinct(values).map((value) => byValue?.get(value) ?? NOTHING)
          : [...(byValue?.values() ?? [])];
      const size = sizeOf(lists);
      if (size < fewest) [rarest, fewest] = [lists, size];
    }
    return rarest;
  }

  private byValueOf(key: string, namespace: string): ReadonlyMap<string, Item[]> | undefined {
    return cached(this.postings, namespace, () => postingsOf(this.byNamespace.get(namespace) ?? [])).get(key);
  }
}

/** Selectors that have one selector and one scope. */
type SelectorGroup = readonly [Selector, ...Selector[]];

const ANY_VALUE = undefined;

/** The groups filed under one label, and how many selectors ask for it. */
interface Slot {
  uses: number;
  groups: SelectorGroup[];
}

interface FiledSelectors {
  byLabel: Map<string, Map<string | typeof ANY_VALUE, Slot>>;
  /** Those that need no label: they are empty, or only negate. */
  rest: SelectorGroup[];
}

/** Files each selector under its rarest requirement. */
function fileSelectors(selectors: readonly Selector[]): FiledSelectors {
  const filed: FiledSelectors = { byLabel: new Map(), rest: [] };
  const use = (key: string, value?: string): Slot => {
    const byValue = cached(filed.byLabel, key, () => new Map<string | typeof ANY_VALUE, Slot>());
    const slot = cached(byValue, value, (): Slot => ({ uses: 0, groups: [] }));
    slot.uses++;
    return slot;
  };
  const groups = [
    ...groupBy(selectors, ({ scope, query }) => `${scopeKey(scope)}\n${query.key}`).values(),
  ] as unknown as SelectorGroup[];
  const choices = groups.map((group) =>
    group[0].query.requirements
      .filter(needsLabel)
      .map(({ key, operator, values }) =>
        operator === 'In' ? distinct(values).map((value) => use(key, value)) : [use(key, ANY_VALUE)],
      ),
  );
  const cost = (slots: readonly Slot[]): number => slots.reduce((sum, { uses }) => sum + uses, 0);
  groups.forEach((group, index) => {
    const rarest = choices[index]?.sort((a, b) => cost(a) - cost(b))[0];
    if (rarest) for (const slot of rarest) slot.groups.push(group);
    else filed.rest.push(group);
  });
  return filed;
}

/** The reverse: finds the selectors that reach a set of labels. */
export class SelectorIndex {
  private readonly byNamespace = new Map<string, Selector[]>();
  private readonly filed = new Map<string, FiledSelectors>();
  private readonly opaque: Selector[] = [];
  /** By key, the values that some selector names, and `ANY_VALUE` if one asks whether the key is there. */
  private readonly asked = new Map<string, Set<string | typeof ANY_VALUE>>();

  constructor(selectors: readonly Selector[]) {
    for (const selector of selectors) {
      for (const { key, values } of selector.query.requirements) {
        const asked = cached(this.asked, key, () => new Set());
        for (const value of values.length > 0 ? values : [ANY_VALUE]) asked.add(value);
      }
      if (selector.opaque !== undefined) this.opaque.push(selector);
      else
        for (const namespace of selector.scope === 'any' ? ['*'] : distinct(selector.scope))
          append(this.byNamespace, namespace, selector);
    }
  }

  selecting(labels: Labels, namespace: string): SelectorGroup[] {
    const found: SelectorGroup[] = [];
    const collect = (groups: readonly SelectorGroup[] = NOTHING): void => {
      for (const group of groups) if (matches(group[0].query, labels)) found.push(group);
    };
    const places = [namespace, '*'].map((each) =>
      cached(this.filed, each, () => fileSelectors(this.byNamespace.get(each) ?? [])),
    );
    for (const { rest } of places) collect(rest);
    labels.forEach((value, key) => {
      for (const { byLabel } of places) collect(byLabel.get(key)?.get(ANY_VALUE)?.groups);
      for (const { byLabel } of places) collect(byLabel.get(key)?.get(value)?.groups);
    });
    return found;
  }

  /** As `allAffected`, less those that are only reported. */
  affected(before: Labels, after: Labels, namespace: string): Selector[] {
    return this.allAffected(before, after, namespace).filter((selector) => binds(selector, namespace));
  }

  /** The selectors that reach one of the two sets of labels and not the other, or that might. */
  allAffected(before: Labels, after: Labels, namespace: string): Selector[] {
    const changedKeys = [...after.keys()].filter((key) => before.get(key) !== after.get(key));
    const isAsked = (key: string): boolean =>
      [ANY_VALUE, before.get(key), after.get(key)].some((value) => this.asked.get(key)?.has(value));
    const isLost = (key: string): boolean => !after.has(key);
    if (this.opaque.length === 0 && !changedKeys.some(isAsked) && ![...before.keys()].some(isLost)) return [];
    return [
      ...this.selecting(before, namespace)
        .filter(([{ query }]) => !matches(query, after))
        .flat(),
      ...this.selecting(after, namespace)
        .filter(([{ query }]) => !matches(query, before))
        .flat(),
      ...this.opaque.filter(
        ({ scope, opaque }) => inScope(scope, namespace) && changedKeys.some((key) => opaque?.includes(key)),
      ),
    ];
  }
}
