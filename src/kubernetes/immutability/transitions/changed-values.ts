import { unique } from '../../../collections.ts';
import { child, isMapping, type Path } from '../../../manifests/value.ts';
import type { Difference } from '../differences.ts';
import type { Maybe } from '../fields/row.ts';

/** In a custom resource, unlike a built-in one, an empty value differs from none. */
export function changedValues(before: Maybe, after: Maybe, path: Path = []): Difference[] {
  if (before === after) return [];
  if (isMapping(before) && isMapping(after))
    return unique([...Object.keys(before), ...Object.keys(after)])
      .sort()
      .flatMap((key) => changedValues(child(before, key), child(after, key), [...path, key]));
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return before.flatMap((item, index) => changedValues(item, after[index], [...path, index]));
  // A cluster's JSON is read with doubles.
  if (typeof before === 'number' && typeof after === 'bigint' && before === Number(after)) return [];
  return [{ path, before, after, certain: true }];
}
