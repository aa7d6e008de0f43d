import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { listingsFor, type Listing } from '../../cluster/live.ts';
import type { Config } from '../../config/schema.ts';
import { toSettings } from '../../config/settings.ts';
import { CannotRun, messageOf } from '../../errors.ts';
import { comparable, rowsFor } from '../../kubernetes/immutability/changes.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import { LIMITS } from '../../manifests/limits.ts';
import { parsePath, toJson, without, withValue, type Path, type Value } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import type { Settings } from '../../rules/context.ts';
import { isCarriedOut } from '../../rules/rule.ts';

const VERSION = 1;
/** Client-side apply copies an object into an annotation, and annotations hold 256 KiB in all. */
const PART_LENGTH = 200_000;

/** What the PreSync Job needs, since Argo CD hands a hook no manifests. */
export interface GateRequest {
  version: number;
  namespace: string;
  layers: Config[];
  enforced: Settings['enforced'];
  /** The selectors of Services and the like that syncguard narrowed, by the id of their object. */
  narrowed: { id: string; path: Path }[];
  /** A JSON stream. */
  manifests: string;
}

export interface Payload {
  parts: string[];
  /** What the Job will list. */
  listings: Listing[];
}

/** Without what is large and not compared, and without anything secret. */
function slim({ type, body }: KubeObject, { immutableFields }: Settings): Value {
  const rows = rowsFor(immutableFields, type);
  const dropped = [
    ...rows.filter(({ secret }) => secret).map(({ path }) => path),
    ...(type === 'ConfigMap' && body.immutable !== true ? ['data', 'binaryData'] : []),
  ];
  const versions = rows.find(({ path }) => path === 'spec.versions');
  const start = versions ? withValue(body, parsePath(versions.path), comparable(versions, body, body)) : body;
  return without(start, ...dropped) as Value;
}

/** `undefined` if the output holds nothing to compare. */
export function payloadOf(
  { inventory, decisions, settings: rendered }: Analysis,
  renderedLayers: Config[],
): Payload | undefined {
  // The sidecar has judged class access by the operator's file, which the Job does not have.
  const layers: Config[] = [
    ...renderedLayers,
    { rules: { 'cluster-class-denied': 'off', 'cluster-class-cutoff': 'off', 'foreign-cluster-class': 'off' } },
  ];
  const settings = { ...toSettings(rendered.namespace, ...layers), enforced: rendered.enforced };
  const candidates = inventory.objects.filter(
    (object) => object.type !== 'Secret' && !object.encrypted && !object.generated && !isHook(object),
  );
  const listings = listingsFor(candidates, settings).filter(({ type }) => type !== 'Secret');
  const listed = new Set(listings.map(({ type }) => type));
  const objects = candidates.filter(({ type }) => listed.has(type));
  if (objects.length === 0) return undefined;
  const request: GateRequest = {
    version: VERSION,
    namespace: settings.namespace,
    layers,
    enforced: settings.enforced,
    narrowed: decisions
      .filter(isCarriedOut)
      .flatMap(({ expected = [] }) => expected)
      .filter(({ selector }) => selector.location.role !== 'controller')
      .map(({ selector }) => ({ id: selector.object.id, path: selector.path })),
    manifests: objects.map((object) => toJson(slim(object, settings))).join('\n'),
  };
  const text = gzipSync(JSON.stringify(request)).toString('base64');
  return { listings, parts: text.match(new RegExp(`.{1,${PART_LENGTH}}`, 'g')) ?? [] };
}

export function partName(index: number): string {
  return `part-${String(index).padStart(4, '0')}`;
}

export function readPayload(folder: string): GateRequest {
  let request: GateRequest;
  try {
    const parts = readdirSync(folder)
      .filter((name) => name.startsWith('part-'))
      .sort();
    const bytes = Buffer.from(parts.map((name) => readFileSync(join(folder, name), 'utf8')).join(''), 'base64');
    request = JSON.parse(gunzipSync(bytes, { maxOutputLength: 2 * LIMITS.bytes }).toString()) as GateRequest;
  } catch (error) {
    throw new CannotRun(`${folder}: cannot read what the plugin left for the live gate: ${messageOf(error)}`);
  }
  if (request.version !== VERSION)
    throw new CannotRun(
      "the sidecar and the live gate's image are different versions of syncguard. Use one image for both",
    );
  return request;
}
