// What an apply makes of a deployed custom resource, before the server prunes it and fills in defaults.
import { unique } from '../../../collections.ts';
import { child, isMapping, listOf, mapValues, type Value } from '../../../manifests/value.ts';
import { type Maybe } from '../fields/row.ts';
import { changedValues } from './changed-values.ts';
import { ofField, ofItem, type Ownership } from './ownership.ts';
import { identityOfItem, listTypeOf, schemaOfField, type Schema } from './schema.ts';

/** Where the records leave it open whether the apply keeps a value: what to assume. */
export type Assumption = 'kept' | 'lost';

const isAtomic = (value: Maybe, schema: Schema): boolean =>
  Array.isArray(value)
    ? listTypeOf(schema) === 'atomic'
    : !isMapping(value) || child(schema, 'x-kubernetes-map-type') === 'atomic';

/** Of a value that server-side apply removes, what other managers hold on to. */
function heldByOthers(live: Maybe, schema: Schema, ownership: Ownership): Maybe {
  if (!ownership.others?.length) return undefined;
  if (isAtomic(live, schema)) return live;
  if (isMapping(live))
    return mapValues(live, (item, key) => heldByOthers(item, schemaOfField(schema, key), ofField(ownership, key)));
  return listOf(live).flatMap((item) => heldItem(item, schema, ofItem(ownership, item, schema)));
}

function heldItem(item: Value, list: Schema, ownership: Ownership): Value[] {
  const held = heldByOthers(item, child(list, 'items'), ownership);
  return held === undefined ? [] : [held];
}

function whenOmitted(live: Maybe, schema: Schema, ownership: Ownership, assumed: Assumption): Maybe {
  const { style, sent, ours } = ownership;
  if (style === 'unrecorded') return assumed === 'kept' ? live : undefined;
  if (sent === undefined && ours === undefined) return live;
  // Server-side apply keeps no record of an empty map list or set, and so never removes one.
  const isUnrecorded = style === 'manifest' && Array.isArray(live) && live.length === 0 && !isAtomic(live, schema);
  if (isUnrecorded && assumed === 'kept') return live;
  return style === 'server-side' ? heldByOthers(live, schema, ownership) : undefined;
}

/** The value with the fields that a webhook may have added to the live one, and would add again. */
function refilled(live: Maybe, value: Value, sent: Maybe): Value {
  if (Array.isArray(value)) {
    const like = (list: Maybe, item: Value, index: number): Maybe =>
      child(item, 'name') === undefined
        ? child(list, index)
        : listOf(list).find((each) => child(each, 'name') === child(item, 'name'));
    return value.map((item, index) => refilled(like(live, item, index), item, like(sent, item, index)));
  }
  if (!isMapping(value) || !isMapping(live)) return value;
  const added = mapValues(live, (item, key) => (child(sent, key) === undefined ? item : undefined));
  return { ...added, ...mapValues(value, (item, key) => refilled(child(live, key), item ?? null, child(sent, key))) };
}

function whenReplaced(live: Maybe, value: Value, { style, sent, others }: Ownership, assumed: Assumption): Maybe {
  // Helm 3 sends only what differs from its last release, which is not known here.
  if (others?.length) return style === 'helm' && assumed === 'kept' ? live : value;
  // The same went in before and nobody has changed it since, so a webhook made the difference.
  if (changedValues(sent, value).length === 0 && (others || assumed === 'kept')) return live;
  return assumed === 'kept' ? refilled(live, value, sent) : value;
}

function mergedItems(live: Value[], items: Value[], list: Schema, ownership: Ownership, assumed: Assumption): Value[] {
  const byIdentity = new Map(live.map((item) => [identityOfItem(item, list), item]));
  const applied = new Set(items.map((item) => identityOfItem(item, list)));
  const merged = items.map((item) => {
    const before = byIdentity.get(identityOfItem(item, list));
    return afterApply(before, item, child(list, 'items'), ofItem(ownership, item, list), assumed) ?? null;
  });
  const left = live
    .filter((item) => !applied.has(identityOfItem(item, list)))
    .flatMap((item) => {
      const owners = ofItem(ownership, item, list);
      return owners.ours === undefined ? [item] : heldItem(item, list, owners);
    });
  return [...merged, ...left];
}

export function afterApply(
  live: Maybe,
  value: Maybe,
  schema: Schema,
  ownership: Ownership,
  assumed: Assumption,
): Maybe {
  if (value === undefined) return whenOmitted(live, schema, ownership, assumed);
  const isServerSide = ownership.style === 'server-side';
  // In a merge patch, a null removes its field.
  if (value === null) return isServerSide || live === null ? null : undefined;
  const isMerged = isServerSide ? !isAtomic(value, schema) : isMapping(value);
  if (isMerged && isMapping(value) && isMapping(live)) {
    const field = (key: string): Maybe =>
      afterApply(child(live, key), child(value, key), schemaOfField(schema, key), ofField(ownership, key), assumed);
    return Object.fromEntries(unique([...Object.keys(value), ...Object.keys(live)]).map((key) => [key, field(key)]));
  }
  if (isMerged && Array.isArray(value) && Array.isArray(live))
    return mergedItems(live, value, schema, ownership, assumed);
  return live === undefined ? value : whenReplaced(live, value, ownership, assumed);
}
