import { child, isMapping, itemsAt, mapValues, valueAt, type Mapping, type Value } from '../../manifests/value.ts';
import type { KubeObject } from '../objects.ts';
import { isServerSide } from '../managed-fields.ts';
import { MERGED_MAPS } from './defaults.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** The fields by which lists in a pod spec are merged. */
const ITEM_KEYS = ['mountPath', 'containerPort', 'name'];

export function isFromServer({ body }: KubeObject): boolean {
  return valueAt(body, ['metadata', 'uid']) !== undefined;
}

function itemLike(list: Value | undefined, item: Value, index: number): Value | undefined {
  if (!Array.isArray(list)) return undefined;
  const key = ITEM_KEYS.find((each) => child(item, each) !== undefined);
  return key === undefined ? list[index] : list.find((other) => child(other, key) === child(item, key));
}

/** The part of `value` that a set of managed fields covers. */
function covered(value: Value | undefined, fields: Value | undefined, name = ''): Value | undefined {
  if (!isMapping(fields)) return undefined;
  // A map that is owned whole and one that was applied empty have the same record.
  if ((Object.keys(fields).length === 0 && !MERGED_MAPS.has(name)) || typeof value !== 'object' || value === null)
    return value;
  if (isMapping(value)) return mapValues(value, (item, key) => covered(item, fields[`f:${key}`], key));
  const keyed = Object.keys(fields).filter((key) => key.startsWith('k:'));
  return value.flatMap((item) => {
    const key = keyed.find((each) =>
      Object.entries(JSON.parse(each.slice(2)) as Mapping).every(([name, wanted]) => child(item, name) === wanted),
    );
    return key === undefined ? [] : [covered(item, fields[key]) ?? null];
  });
}

/** The manifest that client-side apply last sent, before any webhook saw it. */
export function lastApplied({ annotations }: KubeObject): Mapping | undefined {
  try {
    const body: unknown = JSON.parse(annotations.get(LAST_APPLIED) ?? '');
    return isMapping(body) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** What was applied to make this object, by client-side and server-side apply's own records. */
function appliedBodies(live: KubeObject): Value[] {
  const serverSide = itemsAt(live.body, ['metadata', 'managedFields'])
    .filter(isServerSide)
    .map((each) => covered(live.body, child(each, 'fieldsV1')));
  return [...serverSide, lastApplied(live)].filter((body) => body !== undefined);
}

function within(value: Value | undefined, masks: readonly (Value | undefined)[]): Value | undefined {
  if (masks.every((mask) => mask === undefined)) return undefined;
  const under = (key: string): typeof masks => masks.map((mask) => child(mask, key));
  const like = (item: Value, index: number): typeof masks => masks.map((mask) => itemLike(mask, item, index));
  if (isMapping(value)) return mapValues(value, (item, key) => within(item, under(key)));
  if (!Array.isArray(value) || !value.every(isMapping)) return value;
  return value.flatMap((item, index) => within(item, like(item, index)) ?? []) as Value[];
}

/**
 * A live object less the fields that neither an earlier apply nor `incoming` mentions. Those were set by
 * the server or a webhook, and an apply leaves them alone. `undefined` if there is no record of an apply,
 * unless `always` is set.
 */
export function appliedPart(live: KubeObject, incoming: KubeObject, always: boolean): Value | undefined {
  const applied = appliedBodies(live);
  return applied.length > 0 || always ? within(live.body, [incoming.body, ...applied]) : undefined;
}
