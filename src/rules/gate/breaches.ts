import { memoize } from '../../collections.ts';
import {
  changedFields,
  hasImmutableSelector,
  SELECTOR_PATH,
  selectorDifferences,
} from '../../kubernetes/immutability/changes.ts';
import type { Difference } from '../../kubernetes/immutability/differences.ts';
import type { ImmutableField, ImmutableTable } from '../../kubernetes/immutability/fields/row.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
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
}

function toBreach(found: readonly Difference[], row?: ImmutableField): Breach {
  const certain = found.some((each) => each.certain);
  const differences = found.filter((each) => each.certain === certain);
  const path = row ? (differences[0] as Difference).path : SELECTOR_PATH;
  return { row, field: row?.path ?? formatPath(SELECTOR_PATH), path, differences, certain };
}

/** The rows that a lock can be compared on. */
export const withoutSecrets = memoize((table: ImmutableTable) => table.filter(({ secret }) => !secret));

export function breachesOf(table: ImmutableTable, deployed: KubeObject, object: KubeObject): Breach[] {
  const inSelector = hasImmutableSelector(object) ? selectorDifferences(deployed, object) : [];
  const others = changedFields(table, deployed, object).map(({ row, differences }) => toBreach(differences, row));
  return inSelector.length > 0 ? [toBreach(inSelector), ...others] : others;
}
