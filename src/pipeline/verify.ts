import { flatMap, groupBy, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { shortHash } from '../kubernetes/labels.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { describeSelector, type Selector } from '../kubernetes/selectors/selector.ts';
import { formatPlace, placeOf } from '../manifests/field.ts';
import type { Decided } from '../rules/rule.ts';

function sameMembers(a: readonly Labelled[], b: readonly Labelled[]): boolean {
  if (a.length <= 1 || a.length !== b.length) return a.length === b.length && a[0]?.object.id === b[0]?.object.id;
  return fingerprint(a) === fingerprint(b);
}

const fingerprint = memoize((reach: readonly Labelled[]): string => {
  const ids = reach.map(({ object }) => object.id);
  return shortHash(ids.sort().join('\n'));
});

/** Fails unless every selector reaches what the decisions expect of it, or else what it reached before them. */
export function verifyReach(decisions: readonly Decided[], before: Inventory, after: Inventory): void {
  const expected = flatMap(decisions, (each) => each.expected ?? []);
  const stated = new Map(expected.map(({ selector, reach }) => [selector, reach]));
  const reselected = new Set(flatMap(decisions, (each) => each.reselects ?? []));
  const later = groupBy(after.selectors, ({ object }) => object.origin);
  const unmatched = new Set(after.selectors);
  const isOff = (was: Selector): boolean => {
    const now = later.get(was.object.origin)?.find(({ path }) => path === was.path || path.join() === was.path.join());
    if (now) unmatched.delete(now);
    if (was.binding || reselected.has(was)) return false;
    return !sameMembers(now ? after.selectedBy(now) : [], stated.get(was) ?? before.selectedBy(was));
  };
  const missed = before.selectors.find(isOff) ?? [...unmatched].find((added) => after.selectedBy(added).length > 0);
  if (!missed) return;
  throw new CannotRun(
    `${formatPlace(placeOf(missed.object.origin, missed.path))}: after the edits ${describeSelector(missed)} would not reach what was planned, so nothing is printed. This is a bug in syncguard`,
  );
}
