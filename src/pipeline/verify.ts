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

const fingerprint = memoize((reach: readonly Labelled[]): string =>
  shortHash(
    reach
      .map(({ object }) => object.id)
      .sort()
      .join('\n'),
  ),
);

/** Fails unless every selector reaches what the decisions expect of it, or else what it reached before them. */
export function verifyReach(decisions: readonly Decided[], before: Inventory, after: Inventory): void {
  const keyOf = ({ path }: Selector): string => path.join();
  const stated = new Map(
    flatMap(decisions, ({ expected = [] }) => expected).map(({ selector, reach }) => [selector, reach]),
  );
  const earlier = groupBy(before.selectors, ({ object }) => object.origin);
  const missed = after.selectors.find((selector) => {
    const was = earlier
      .get(selector.object.origin)
      ?.find((each) => each === selector || keyOf(each) === keyOf(selector));
    return !sameMembers(after.selectedBy(selector), was ? (stated.get(was) ?? before.selectedBy(was)) : []);
  });
  if (!missed) return;
  throw new CannotRun(
    `${formatPlace(placeOf(missed.object.origin, missed.path))}: after the edits ${describeSelector(missed)} would not reach what was planned, so nothing is printed. This is a bug in syncguard`,
  );
}
