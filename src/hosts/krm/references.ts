import { append, only, unique } from '../../collections.ts';
import type { ImmutableTable } from '../../kubernetes/immutability/fields/row.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isMapping, mapValues, parsePath, valueAt, type Mapping, type Value } from '../../manifests/value.ts';

const INTERNAL = 'internal.config.kubernetes.io';
/** Fields that name another object. A bare `name` does so only inside one of the parents. */
const REFERENCE =
  /^(serviceName|secretName|claimName|serviceAccountName|storageClassName|volumeName|priorityClassName)$/;
const REFERENCE_PARENT = /Ref$|^(configMap|secret|imagePullSecrets)$/;

/** By each name that an object has had, the names that it may end up with. */
function finalNames(objects: readonly KubeObject[]): Map<string, string[]> {
  const names = new Map<string, string[]>();
  for (const { name, annotations } of objects) {
    const final = annotations.has(`${INTERNAL}/needsHashSuffix`) ? `${name}-\${HASH}` : name;
    for (const earlier of unique([name, ...(annotations.get(`${INTERNAL}/previousNames`)?.split(',') ?? [])]))
      append(names, earlier, final);
  }
  return names;
}

/**
 * kustomize adds hashes and mends references to renamed objects only after its functions have run. These rows
 * compare a reference as it will be, or as a placeholder where that is not known, and not as a change.
 */
export function withPendingReferences(table: ImmutableTable, objects: readonly KubeObject[]): ImmutableTable {
  const names = finalNames(objects);
  const resolve = (value: Value | undefined, key: string, parent: string): Value | undefined => {
    if (Array.isArray(value)) return value.map((item) => resolve(item, key, parent) ?? null);
    if (isMapping(value)) return mapValues(value, (item, name) => resolve(item, name, key));
    const isReference = REFERENCE.test(key) || (key === 'name' && REFERENCE_PARENT.test(parent));
    const candidates = isReference && typeof value === 'string' ? names.get(value) : undefined;
    return candidates ? (only(unique(candidates)) ?? '${NAME}') : value;
  };
  // Only what comes from kustomize has its annotations.
  const isIncoming = (body: Mapping): boolean =>
    Object.keys(valueAt(body, ['metadata', 'annotations']) ?? {}).some((key) => key.startsWith(INTERNAL));
  return table.map((row) => ({
    ...row,
    view: (value, owner, old) => {
      const viewed = row.view ? row.view(value, owner, old) : value;
      return isIncoming(owner) ? resolve(viewed, parsePath(row.path).at(-1) ?? '', '') : viewed;
    },
  }));
}
