import { groupBy, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { shortHash } from '../kubernetes/labels.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { describeSelector, selectorKey, type Selector } from '../kubernetes/selectors/selector.ts';
import { formatPlace, placeOf } from '../manifests/field.ts';
import type { Plan } from './plan.ts';

function sameMembers(a: readonly Labelled[], b: readonly Labelled[]): boolean {
  if (a.length <= 1 || a.length !== b.length) return a.length === b.length && a[0]?.object.id === b[0]?.object.id;
  return fingerprint(a) === fingerprint(b);
}

const fingerprint = memoize((reach: readonly Labelled[]): string =>
  shortHash(
    reach
      .map(({ object }) => object.id)
      .sort()
      .join('\n'),
  ),
);

/** Fails unless every selector reaches what the plan aimed at, or else what it reached before. */
export function verifyReach({ aims, reference }: Plan, after: Inventory): void {
  const aimed = new Map(aims.map(({ selector, reach }) => [selectorKey(selector), reach]));
  const aimedSelectors = new Set(aims.map(({ selector }) => selector));
  const unedited = new Set(reference.selectors);
  const earlier = groupBy(reference.selectors, ({ object }) => object.origin);
  const expected = (selector: Selector): readonly Labelled[] | undefined => {
    if (unedited.has(selector) && !aimedSelectors.has(selector)) return reference.selectedBy(selector);
    const before = earlier.get(selector.object.origin)?.find((each) => selectorKey(each) === selectorKey(selector));
    return aimed.get(selectorKey(selector)) ?? (before && reference.selectedBy(before));
  };
  const missed = after.selectors.find((selector) => !sameMembers(after.selectedBy(selector), expected(selector) ?? []));
  if (missed) {
    throw new CannotRun(
      `${formatPlace(placeOf(missed.object.origin, missed.path))}: after the edits ${describeSelector(missed)} would not reach what was planned, so nothing is printed. This is a bug in syncguard`,
    );
  }
}
