import { isDeepStrictEqual } from 'node:util';
import { groupBy, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { shortHash } from '../kubernetes/labels.ts';
import type { Labelled } from '../kubernetes/reach.ts';
import { describeSite, type Site } from '../kubernetes/sites.ts';
import { formatPlace, placeOf } from '../manifests/field.ts';
import { parseChunk } from '../manifests/parse.ts';
import type { Value } from '../manifests/value.ts';
import type { EditedDocuments } from './apply.ts';
import type { Plan } from './plan.ts';

/** Reads each edited document again, and fails unless exactly the planned fields changed. */
export function verifyText(edited: EditedDocuments): void {
  for (const [document, { text, value }] of edited) {
    let actual: Value | undefined;
    try {
      actual = parseChunk({ ...document, text }).value;
    } catch (error) {
      if (!(error instanceof CannotRun)) throw error;
    }
    if (!isDeepStrictEqual(actual, value)) {
      throw new CannotRun(
        `${document.file}:${document.line}: this document's layout does not allow a safe edit. Pass it through kustomize or a YAML formatter first`,
      );
    }
  }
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
export function verifyReach(plan: Plan, after: Inventory): void {
  const keyOf = ({ object, path }: Site): string => `${object.id} ${path.join()}`;
  const expected = groupBy(plan.reference.sites, keyOf);
  const aims = new Map(plan.aims.map(({ site, reach }) => [keyOf(site), reach]));
  for (const site of after.sites) {
    const aim = aims.get(keyOf(site));
    const allowed = aim ? [aim] : (expected.get(keyOf(site)) ?? []).map((each) => plan.reference.targetsOf(each));
    if (!allowed.map(fingerprint).includes(fingerprint(after.targetsOf(site)))) {
      throw new CannotRun(
        `${formatPlace(placeOf(site.object.origin, site.path))}: after the edits ${describeSite(site)} would not reach what was planned, so nothing is printed. This is a bug in syncguard`,
      );
    }
  }
}
