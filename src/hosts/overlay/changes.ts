import { isDeepStrictEqual } from 'node:util';
import { unique } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { child, formatPath, isMapping, withValue, type Path, type Value } from '../../manifests/value.ts';

export interface Change {
  path: Path;
  /** Absent for a removal. */
  value?: Value;
}

/** The smallest changes that turn one value into the other. */
export function changesBetween(before: Value | undefined, after: Value | undefined, path: Path = []): Change[] {
  if (Object.is(before, after)) return [];
  const into = (step: string | number): Change[] =>
    changesBetween(child(before, step), child(after, step), [...path, step]);
  if (isMapping(before) && isMapping(after))
    return unique([...Object.keys(before), ...Object.keys(after)]).flatMap(into);
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return [...before.keys()].flatMap(into);
  return [{ path, value: after }];
}

// These record the path to a file and the steps of a build, which any wrapper changes.
const BUILD_RECORDS = ['config.kubernetes.io/origin', 'alpha.config.kubernetes.io/transformations'];

function withoutBuildRecords({ body, annotations }: KubeObject): Value | undefined {
  const kept = [...annotations].filter(([key]) => !BUILD_RECORDS.includes(key));
  return withValue(body, ['metadata', 'annotations'], kept.length > 0 ? Object.fromEntries(kept) : undefined);
}

export function objectChanges(built: KubeObject, wanted: KubeObject): Change[] {
  if (isDeepStrictEqual(built.body, wanted.body)) return [];
  return changesBetween(withoutBuildRecords(built), withoutBuildRecords(wanted));
}

/** Where two builds first part, without any value. */
export function firstDifference(built: readonly KubeObject[], wanted: readonly KubeObject[]): string | undefined {
  const byId = new Map(built.map((object) => [object.id, object]));
  for (const object of wanted) {
    const other = byId.get(object.id);
    if (!other) return `${nameOf(object)} would be renamed, moved or dropped`;
    const [change] = objectChanges(other, object);
    if (change) return `${nameOf(object)} would differ at ${formatPath(change.path)}`;
  }
  return built.length > wanted.length ? 'there would be more objects' : undefined;
}
