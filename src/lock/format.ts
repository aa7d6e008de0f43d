import * as z from 'zod';
import type { DeploymentRecord, Snapshot } from '../baseline/baseline.ts';
import { sortBy } from '../collections.ts';
import { validate } from '../config/validate.ts';
import { CannotRun } from '../errors.ts';
import { splitType } from '../kubernetes/api-types.ts';
import { namesNamespace, toObject, type KubeObject } from '../kubernetes/objects.ts';
import { countLines, soleDocument, type Source } from '../manifests/documents.ts';
import { renderBlock } from '../manifests/render.ts';
import { child, isMapping, mapValues, type Mapping, type Value } from '../manifests/value.ts';

const LOCK_VERSION = 1;
const HEADER = '# Written by "syncguard lock". Commit it, and do not edit it.';

const fields = z.record(z.string(), z.unknown());
const labels = z.record(z.string(), z.string());
const texts = z.array(z.string());

const entrySchema = z.strictObject({
  apiVersion: z.string(),
  fields: fields.optional().describe('The fields that the rules compare, at their places in the object.'),
  rolledOut: labels.optional().describe('Labels that were seen, or stated to be, on all its pods.'),
  overlaps: texts.optional().describe('Network overlaps that the Cluster is deployed with.'),
  networks: texts.optional().describe("The Cluster's ranges, as far as the input gives them."),
  accepted: texts.optional().describe('Fingerprints of earlier immutable fields whose change was accepted.'),
});

export const lockSchema = z
  .strictObject({
    lockVersion: z.literal(LOCK_VERSION),
    objects: z
      .record(z.string().regex(/^([^/]+\/)?[A-Z][^/]*\/[^/]+$/), entrySchema)
      .describe('By namespace/Kind.group/name. An object that names no namespace has none here.'),
  })
  .meta({ title: 'syncguard.lock' });

export type LockEntry = Omit<z.infer<typeof entrySchema>, 'fields'> & { fields?: Mapping };

export type Lock = ReadonlyMap<string, LockEntry>;

/** The destination namespace is left out, so that one lock serves whichever namespace a host deploys to. */
export function lockKey(object: KubeObject): string {
  const { type, name, namespace } = object;
  return [namespace !== '' && namesNamespace(object) ? namespace : [], type, name].flat().join('/');
}

export function parseLock(source: Source): Lock {
  const conflict = /^(<{7}|={7}|>{7})( |\r?$)/m.exec(source.text);
  if (conflict) {
    const line = 1 + countLines(source.text, conflict.index);
    throw new CannotRun(
      `${source.name}:${line}: the lock holds a merge conflict. Take the base branch's lock, and run "syncguard lock" again`,
    );
  }
  const document = soleDocument(source);
  const version = child(document?.value, 'lockVersion');
  if (!document || version === undefined)
    throw new CannotRun(`${source.name}: this is not a syncguard lock: it has no lockVersion`);
  if (typeof version === 'number' && version > LOCK_VERSION) {
    throw new CannotRun(
      `${source.name}: this lock has format version ${version}, from a newer syncguard. This one reads version ${LOCK_VERSION}: upgrade it`,
    );
  }
  if (document.repeatedKeyLine)
    throw new CannotRun(
      `${source.name}:${document.repeatedKeyLine}: the lock holds this key twice, as a bad merge leaves it`,
    );
  return new Map(
    Object.entries(validate(lockSchema, document.value, { document, path: [] }).objects as Record<string, LockEntry>),
  );
}

function sorted(value: Value | undefined): Value | undefined {
  if (Array.isArray(value)) return value.map((item) => sorted(item) ?? null);
  if (!isMapping(value)) return value;
  const entries = sortBy(Object.entries(value), ([key]) => key).filter(([, item]) => item !== undefined);
  return mapValues(Object.fromEntries(entries), sorted);
}

export function printEntry(entry: LockEntry | undefined): string {
  return renderBlock(sorted(entry)).join('\n');
}

export function printLock(lock: Lock): string {
  const objects = sorted(Object.fromEntries(lock));
  return [HEADER, ...renderBlock({ lockVersion: LOCK_VERSION, objects }), ''].join('\n');
}

export function lockedObject(key: string, entry: LockEntry, lockName: string, defaultNamespace: string): KubeObject {
  const { apiVersion, fields = {} } = entry;
  const [name, type = '', namespace] = key.split('/').reverse();
  const metadata = { ...(isMapping(fields.metadata) ? fields.metadata : {}), name, ...(namespace && { namespace }) };
  const body = { ...fields, apiVersion, kind: splitType(type).kind, metadata };
  return toObject(body, { document: lockName, path: [] }, defaultNamespace);
}

interface Locked {
  key: string;
  entry: LockEntry;
  object: KubeObject;
}

export type LockedById = ReadonlyMap<string, Locked>;

export function entriesById(lock: Lock | undefined, name: string, namespace: string): LockedById {
  const all = [...(lock ?? [])].map(([key, entry]) => ({
    key,
    entry,
    object: lockedObject(key, entry, name, namespace),
  }));
  return new Map(all.map((each) => [each.object.id, each]));
}

interface LockSnapshot extends Snapshot {
  lock: Lock;
}

/** The lock that the snapshot was read from, if it was. */
export function lockOf(snapshot: Snapshot): Lock | undefined {
  return (snapshot as Partial<LockSnapshot>).lock;
}

export function lockSnapshot(lock: Lock, name: string, namespace: string): LockSnapshot {
  const entries = [...entriesById(lock, name, namespace).values()];
  const records = entries.map(
    ({ object, entry: { rolledOut, overlaps, networks, accepted } }): [string, DeploymentRecord] => [
      object.id,
      { isUnconfirmed: true, rolledOut: new Map(Object.entries(rolledOut ?? {})), overlaps, networks, accepted },
    ],
  );
  const objects = entries.map(({ object }) => object);
  return { source: 'lock', name, objects, isAbridged: true, isPartial: true, records: new Map(records), lock };
}
