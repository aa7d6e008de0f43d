import { append, cached, groupBy } from '../collections.ts';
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
  return [...labels].flatMap(([key, value]) => [term(key), term(key, value)]);
}

function scopeKey(scope: Scope): string {
  return scope === 'any' ? '*' : scope.join();
}

/** Finds what a selector reaches by its rarest label, never by comparing every pair. */
export class LabelIndex<Item extends Labelled> {
  private readonly byNamespace: Map<string, Item[]>;
  private readonly postings = new Map<string, Map<string, Item[]>>();
  private readonly order: Map<Item, number>;
  private readonly bySelector = new Map<string, readonly Item[]>();
  private readonly byMembers = new Map<string, readonly Item[]>();

  constructor(readonly items: readonly Item[]) {
    this.byNamespace = groupBy(items, ({ object }) => object.namespace);
    this.order = new Map(items.map((item, index) => [item, index]));
  }

  /** In the order of `items`. Selectors with the same reach get the very same array, to cache work on. */
  reach(selector: Selector, scope: Scope): readonly Item[] {
    return cached(this.bySelector, `${scopeKey(scope)}\n${selector.key}`, () => {
      const namespaces = scope === 'any' ? [...this.byNamespace.keys()] : [...new Set(scope)];
      const position = (item: Item): number => this.order.get(item) as number;
      const found = namespaces
        .flatMap((namespace) => this.candidates(selector, namespace))
        .filter(({ labels }) => matches(selector, labels))
        .sort((a, b) => position(a) - position(b));
      return cached(this.byMembers, found.map(position).join(), () => found);
    });
  }

  private candidates(selector: Selector, namespace: string): readonly Item[] {
    const everything = this.byNamespace.get(namespace) ?? [];
    const postings = cached(this.postings, namespace, () => {
      const byTerm = new Map<string, Item[]>();
      for (const item of everything) for (const each of termsOf(item.labels)) append(byTerm, each, item);
      return byTerm;
    });
    const size = (lists: Item[][]): number => lists.reduce((sum, list) => sum + list.length, 0);
    let rarest = [everything];
    for (const requirement of selector.requirements) {
      const lists = termsFor(requirement)?.map((each) => postings.get(each) ?? []);
      if (lists && size(lists) < size(rarest)) rarest = lists;
    }
    return rarest.flat();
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
    for (const each of groups.flatMap(choices).flat()) uses.set(each, (uses.get(each) ?? 0) + 1);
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
