// Who set each field of a deployed object, which decides what an apply removes.
import { sortBy } from '../../../collections.ts';
import { child, isMapping, itemsAt, toJson, valueAt, type Mapping, type Value } from '../../../manifests/value.ts';
import type { KubeObject } from '../../objects.ts';
import { APPLYING_MANAGERS, FIELD_MANAGERS, isMadeBy, isServerSide } from '../../managed-fields.ts';
import { isFromServer, LAST_APPLIED, lastApplied } from '../applied.ts';
import type { Maybe } from '../fields/row.ts';
import { keysOfItem, listTypeOf, type Schema } from './schema.ts';

/** At one place in the object. */
export interface Ownership {
  /** `manifest`: the baseline is what was applied, in either way. `unrecorded`: nothing says what was. */
  style: 'server-side' | 'client-side' | 'helm' | 'manifest' | 'unrecorded';
  /** What the last client-side apply sent. */
  sent?: Value;
  /** The applier's managed fields. */
  ours?: Value;
  /** Those of others. Absent where a dump leaves them out. */
  others?: readonly Value[];
}

/** How many of the manifest's fields these managed fields name. */
function overlap(fields: Maybe, manifest: Maybe): number {
  if (!isMapping(fields)) return 0;
  const entries = isMapping(manifest) ? Object.entries(manifest) : [];
  return entries.reduce((sum, [key, item]) => sum + overlap(fields[`f:${key}`], item), isMapping(manifest) ? 0 : 1);
}

export function ownershipOf(deployed: KubeObject, manifest: Mapping): Ownership {
  if (!isFromServer(deployed)) return { style: 'manifest', sent: deployed.body, others: [] };
  const entries = itemsAt(deployed.body, ['metadata', 'managedFields']);
  const fieldsOf = (entry: Maybe): Value => child(entry, 'fieldsV1') ?? {};
  const beside = (own: Maybe): Value[] | undefined =>
    entries.length > 0 ? entries.filter((each) => each !== own).map(fieldsOf) : undefined;
  const main = sortBy(entries, (each) => toJson(child(each, 'time')))
    .filter((each) => !child(each, 'subresource'))
    .reverse()
    .sort((a, b) => overlap(fieldsOf(b), manifest) - overlap(fieldsOf(a), manifest));
  const applies = main.filter(isServerSide);
  const sent = lastApplied(deployed);
  // Controllers apply too, so a manager of another name counts only if it set what the manifest does.
  const applier =
    applies.find((each) => isMadeBy(APPLYING_MANAGERS, each)) ??
    applies.find((each) => !sent && each === main[0] && overlap(fieldsOf(each), manifest) > 0);
  if (applier) return { style: 'server-side', ours: fieldsOf(applier), others: beside(applier) };
  if (sent) {
    const writer = main.find((each) => valueAt(fieldsOf(each), ['f:metadata', 'f:annotations', `f:${LAST_APPLIED}`]));
    return { style: 'client-side', sent, others: beside(writer) };
  }
  const helm = main.find((each) => isMadeBy(FIELD_MANAGERS.helm, each));
  if (helm) return { style: 'helm', ours: fieldsOf(helm), others: beside(helm) };
  return { style: entries.length > 0 ? 'client-side' : 'unrecorded', others: beside(undefined) };
}

function descend({ style, ours, others }: Ownership, pick: (fields: Maybe) => Maybe, sent?: Value): Ownership {
  return { style, sent, ours: pick(ours), others: others?.map(pick).filter((each) => each !== undefined) };
}

export function ofField(ownership: Ownership, key: string): Ownership {
  return descend(ownership, (fields) => child(fields, `f:${key}`), child(ownership.sent, key));
}

/** Of an item in a map list or a set. */
export function ofItem(ownership: Ownership, item: Value, list: Schema): Ownership {
  const key = listTypeOf(list) === 'map' ? `k:${asKey(keysOfItem(item, list))}` : `v:${asKey(item)}`;
  return descend(ownership, (fields) => child(fields, key));
}

/** As the server's JSON has it in managed fields. */
function asKey(value: Value): string {
  return JSON.stringify(value, (_, each: unknown) => (typeof each === 'bigint' ? Number(each) : each));
}
