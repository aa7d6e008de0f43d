import { append, cached, flatMap, groupBy, only, unique } from '../collections.ts';
import type { Labels } from './labels.ts';
import type { KubeObject } from './objects.ts';
import { matches, type Requirement, type Selector } from './selectors.ts';
import { inScope, type Scope, type Site } from './sites.ts';

export interface Labelled {
  object: KubeObject;
  labels: Labels;
}

/** Index keys: a key alone, or a key with a value. */
const term = (key: string, value?: string): string => (value === undefined ? key : `${key}\n${value}`);

/** Keys of which anything that meets the requirement has one. Negations have none. */
function termsFor({ key, operator, values }: Requirement): string[] | undefined {
  if (operator === 'Exists') return [term(key)];
  return operator === 'In' ? [...new Set(values)].map((value) => term(key, value)) : undefined;
}

function termsOf(labels: Labels): string[] {
  return flatMap(labels, ([key, value]) => [term(key), term(key, value)]);
}

function scopeKey(scope: Scope): string {
  return scope === 'any' ? '*' : (only(scope) ?? scope.join());
}

/** One namespace's items, by label key and value. */
type Postings<Item> = Map<string, Map<string, Item[]>>;

const NOTHING: readonly never[] = [];

/** Finds what a selector reaches by its rarest label, never by comparing every pair. */
export class LabelIndex<Item extends Labelled> {
  private readonly byNamespace: Map<string, Item[]>;
  private readonly postings = new Map<string, Postings<Item>>();
  private readonly bySelector = new Map<string, Map<string, readonly Item[]>>();
  private readonly byMembers = new Map<Item | string, readonly Item[]>();
  private order?: Map<Item, number>;

  constructor(readonly items: readonly Item[]) {
    this.byNamespace = groupBy(items, ({ object }) => object.namespace);
  }

  /** In the order of `items`. Selectors with the same reach get the very same array, to cache work on. */
  reach(selector: Selector, scope: Scope): readonly Item[] {
    const known = cached(this.bySelector, scopeKey(scope), () => new Map<string, readonly Item[]>());
    return cached(known, selector.key, () => {
      const namespaces = scope === 'any' ? this.byNamespace.keys() : scope.length === 1 ? scope : new Set(scope);
      return this.intern(
        flatMap(namespaces, (namespace) => this.candidates(selector, namespace)).filter(({ labels }) =>
          matches(selector, labels),
        ),
      );
    });
  }

  private intern(found: Item[]): readonly Item[] {
    if (found.length <= 1) return found[0] ? cached(this.byMembers, found[0], () => found) : NOTHING;
    const order = (this.order ??= new Map(this.items.map((item, index) => [item, index])));
    const position = (item: Item): number => order.get(item) as number;
    found.sort((a, b) => position(a) - position(b));
    return cached(this.byMembers, found.map(position).join(), () => found);
  }

  private candidates(selector: Selector, namespace: string): readonly Item[] {
    const everything = this.byNamespace.get(namespace) ?? [];
    const postings = cached(this.postings, namespace, () => {
      const byKey: Postings<Item> = new Map();
      for (const item of everything)
        item.labels.forEach((value, key) =>
          append(
            cached(byKey, key, () => new Map<string, Item[]>()),
            value,
            item,
          ),
        );
      return byKey;
    });
    let rarest = { size: everything.length, lists: [everything] };
    for (const { key, operator, values } of selector.requirements) {
      // A negation matches what lacks the key, so no list holds all of its matches.
      if (operator !== 'In' && operator !== 'Exists') continue;
      const byValue = postings.get(key);
      const lists =
        operator === 'In' ? unique(values).map((value) => byValue?.get(value) ?? []) : [...(byValue?.values() ?? [])];
      const size = lists.reduce((sum, list) => sum + list.length, 0);
      if (size < rarest.size) rarest = { size, lists };
    }
    return flatMap(rarest.lists, (list) => list);
  }
}

/** Sites that have one selector and one scope. */
export type SiteGroup = readonly [Site, ...Site[]];

/** The reverse: finds the selectors that reach a set of labels. */
export class SiteIndex {
  private readonly byTerm = new Map<string, SiteGroup[]>();
  private readonly opaque: Site[];

  constructor(sites: readonly Site[]) {
    this.opaque = sites.filter(({ opaque }) => opaque !== undefined);
    const readable = sites.filter(({ opaque }) => opaque === undefined);
    const groups = [
      ...groupBy(readable, ({ scope, selector }) => `${scopeKey(scope)}\n${selector.key}`).values(),
    ] as unknown as SiteGroup[];
    const choices = ([{ selector }]: SiteGroup): string[][] =>
      selector.requirements.map(termsFor).filter((terms) => terms !== undefined);
    const uses = new Map<string, number>();
    for (const each of flatMap(flatMap(groups, choices), (terms) => terms)) uses.set(each, (uses.get(each) ?? 0) + 1);
    const cost = (terms: string[]): number => terms.reduce((sum, each) => sum + (uses.get(each) ?? 0), 0);
    for (const group of groups) {
      const { scope } = group[0];
      const [rarest = ['']] = choices(group).sort((a, b) => cost(a) - cost(b));
      for (const namespace of scope === 'any' ? ['*'] : new Set(scope)) {
        for (const each of rarest) append(this.byTerm, `${namespace}\n${each}`, group);
      }
    }
  }

  selecting(labels: Labels, namespace: string): SiteGroup[] {
    return ['', ...termsOf(labels)]
      .flatMap((each) => [
        ...(this.byTerm.get(`${namespace}\n${each}`) ?? []),
        ...(this.byTerm.get(`*\n${each}`) ?? []),
      ])
      .filter(([{ selector }]) => matches(selector, labels));
  }

  /** The selectors that reach one of the two sets of labels and not the other, or that might. */
  affected(before: Labels, after: Labels, namespace: string): Site[] {
    const changedKeys = [...after.keys()].filter((key) => before.get(key) !== after.get(key));
    return [
      ...this.selecting(before, namespace)
        .filter(([{ selector }]) => !matches(selector, after))
        .flat(),
      ...this.selecting(after, namespace)
        .filter(([{ selector }]) => !matches(selector, before))
        .flat(),
      ...this.opaque.filter(
        ({ scope, opaque }) => inScope(scope, namespace) && changedKeys.some((key) => opaque?.includes(key)),
      ),
    ];
  }
}
