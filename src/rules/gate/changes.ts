import type { Snapshot } from '../../baseline/baseline.ts';
import { memoize } from '../../collections.ts';
import type { Settings } from '../../config/settings.ts';
import {
  changedFields,
  hasImmutableSelector,
  SELECTOR_PATH,
  selectorDifferences,
} from '../../kubernetes/immutability/changes.ts';
import type { Difference } from '../../kubernetes/immutability/differences.ts';
import type { ImmutableField } from '../../kubernetes/immutability/fields/row.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { parsePath, type Path } from '../../manifests/value.ts';
import { describeDifferences } from './describe.ts';

/** An update to one immutable field. */
export interface Breach {
  rule: 'immutable-selector' | 'immutable-field';
  field: string;
  path: Path;
  /** It reads on from "the input". */
  change: string;
  /** False if the update may in fact leave the field as it is. */
  certain: boolean;
  advice?: string;
}

function toBreach(
  rule: Breach['rule'],
  field: string,
  found: readonly Difference[],
  { advice, secret: isSecret }: Partial<ImmutableField> = {},
): Breach {
  const certain = found.filter((each) => each.certain);
  const shown = certain.length > 0 ? certain : found;
  const path = rule === 'immutable-selector' ? SELECTOR_PATH : (shown[0] as Difference).path;
  return {
    rule,
    field,
    path,
    change: isSecret ? 'changes it' : describeDifferences(shown, parsePath(field).length),
    certain: certain.length > 0,
    advice,
  };
}

/** The rows that a baseline from this source can be compared on. A lock holds nothing secret. */
export function tableFor({ immutableFields }: Settings, source: Snapshot['source']): readonly ImmutableField[] {
  return source === 'lock' ? withoutSecrets(immutableFields) : immutableFields;
}

const withoutSecrets = memoize((table: readonly ImmutableField[]) => table.filter(({ secret }) => !secret));

export function breachesOf(table: readonly ImmutableField[], deployed: KubeObject, object: KubeObject): Breach[] {
  const inSelector = hasImmutableSelector(object) ? selectorDifferences(deployed, object) : [];
  return [
    ...(inSelector.length > 0 ? [toBreach('immutable-selector', 'spec.selector', inSelector)] : []),
    ...changedFields(table, deployed, object).map(({ row, differences }) =>
      toBreach('immutable-field', row.path, differences, row),
    ),
  ];
}
