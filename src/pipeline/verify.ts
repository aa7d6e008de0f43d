import { groupBy, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { shortHash } from '../kubernetes/labels.ts';
import type { Labelled } from '../kubernetes/reach.ts';
import { describeSite, siteKey, type Site } from '../kubernetes/sites.ts';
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
  const aimed = new Map(aims.map(({ site, reach }) => [siteKey(site), reach]));
  const aimedSites = new Set(aims.map(({ site }) => site));
  const unedited = new Set(reference.sites);
  const earlier = groupBy(reference.sites, ({ object }) => object.origin);
  const expected = (site: Site): readonly Labelled[] | undefined => {
    if (unedited.has(site) && !aimedSites.has(site)) return reference.targetsOf(site);
    const before = earlier.get(site.object.origin)?.find((each) => siteKey(each) === siteKey(site));
    return aimed.get(siteKey(site)) ?? (before && reference.targetsOf(before));
  };
  const missed = after.sites.find((site) => !sameMembers(after.targetsOf(site), expected(site) ?? []));
  if (missed) {
    throw new CannotRun(
      `${formatPlace(placeOf(missed.object.origin, missed.path))}: after the edits ${describeSite(missed)} would not reach what was planned, so nothing is printed. This is a bug in syncguard`,
    );
  }
}
