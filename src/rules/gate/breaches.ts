import { memoize, unique } from '../../collections.ts';
import {
  changedFields,
  hasImmutableSelector,
  SELECTOR_PATH,
  selectorDifferences,
} from '../../kubernetes/immutability/changes.ts';
import type { Difference } from '../../kubernetes/immutability/differences.ts';
import type { ImmutableField, ImmutableTable } from '../../kubernetes/immutability/fields/row.ts';
import type { RuleDoubt } from '../../kubernetes/immutability/transitions/violations.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque, partsOf } from '../../manifests/placeholders.ts';
import { formatPath, type Path } from '../../manifests/value.ts';

/** An update to one immutable field. */
export interface Breach {
  /** Absent for a workload's selector. */
  row?: ImmutableField;
  field: string;
  /** Where a report points. */
  path: Path;
  differences: readonly Difference[];
  /** False if the update may in fact leave the field as it is. */
  certain: boolean;
  /** The variables in the new value that nothing will fill in. */
  unset: readonly string[];
  /** Why it is not certain, where that is more than a hidden value. */
  doubt?: RuleDoubt | 'release' | 'provider';
  /** The message of the CRD's rule, if it is one that is broken. */
  says?: string;
}

interface Circumstances {
  /** The variables that may still be filled in, where that is known. */
  open?: readonly string[];
  kubeVersion?: string;
}

/** Such a variable stays as it is, is empty or fails the build, and none of those gives the deployed value. */
function unsetIn({ before, after }: Difference, open: readonly string[] | undefined): string[] {
  if (!open || typeof after !== 'string' || isOpaque(before)) return [];
  const { variables, rest } = partsOf(after);
  return rest === (before ?? '') || variables.some((name) => open.includes(name)) ? [] : variables;
}

function toBreach(all: readonly Difference[], open: readonly string[] | undefined, row?: ImmutableField): Breach {
  const unset = unique(all.flatMap((each) => (each.certain ? [] : unsetIn(each, open))));
  const found = all.map((each) => (unsetIn(each, open).length > 0 ? { ...each, certain: true } : each));
  const certain = found.some((each) => each.certain);
  const differences = found.filter((each) => each.certain === certain);
  const path = row ? (differences[0] as Difference).path : SELECTOR_PATH;
  return { row, field: row?.path ?? formatPath(SELECTOR_PATH), path, differences, certain, unset };
}

/** The rows that a lock can be compared on. */
export const lockedRows = memoize((table: ImmutableTable) => table.filter((row) => !row.secret && !row.unlocked));

export function breachesOf(
  table: ImmutableTable,
  deployed: KubeObject,
  object: KubeObject,
  { open, kubeVersion }: Circumstances,
): Breach[] {
  const inSelector = hasImmutableSelector(object) ? selectorDifferences(deployed, object) : [];
  const others = changedFields(table, deployed, object, kubeVersion).map(
    ({ row, differences, dependsOnRelease }): Breach =>
      dependsOnRelease
        ? { ...toBreach(differences, undefined, row), doubt: 'release' }
        : toBreach(differences, open, row),
  );
  return inSelector.length > 0 ? [toBreach(inSelector, open), ...others] : others;
}
