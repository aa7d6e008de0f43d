import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Snapshot } from '../../baseline/baseline.ts';
import type { Config } from '../../config/schema.ts';
import { toSettings } from '../../config/settings.ts';
import { CannotRun, messageOf } from '../../errors.ts';
import { comparable, rowsFor } from '../../kubernetes/immutability/changes.ts';
import { CRD } from '../../kubernetes/api-types.ts';
import { typeDefinedBy } from '../../kubernetes/immutability/transitions/definitions.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import { LIMITS } from '../../manifests/limits.ts';
import { parsePath, toJson, without, withValue, type Path, type Value } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import type { Host, Settings } from '../../rules/context.ts';
import { isCarriedOut } from '../../rules/rule.ts';
import { customListings, versionsWithRules } from './gate-custom.ts';
import { clusterScopedTypes, gateListings, type GateListing } from './gate-listings.ts';

/** Raise it whenever the Job would read a payload differently. */
const VERSION = 2;
/** Client-side apply copies an object into an annotation, and annotations hold 256 KiB in all. */
const PART_LENGTH = 200_000;

/** What the PreSync Job needs, since Argo CD hands a hook no manifests. */
export interface GateRequest extends Pick<Settings, 'enforced' | 'beyondAudit'> {
  version: number;
  namespace: string;
  /** With the Application's sync options, where the sidecar saw them. */
  host: Host;
  /** What the sidecar took to be deployed. */
  renderedOn?: Snapshot['source'];
  /** What the Job must list. It adds the custom kinds whose CRDs turn out to have rules, where it may. */
  listings: GateListing[];
  layers: Config[];
  /** The selectors of Services and the like that syncguard narrowed, by the id of their object. */
  narrowed: { id: string; path: Path }[];
  /** A JSON stream. */
  manifests: string;
}

interface Payload {
  parts: string[];
  /** What the Job will list. */
  listings: GateListing[];
  /** What it lists too if it may, for the rules of CRDs. */
  optional: GateListing[];
}

/** The Job's namespace. On a first install, only one that the application uses is sure to be there. */
export function homeOf({ objects }: Inventory, destination: string): string {
  const used = objects.map(({ namespace }) => namespace).filter(Boolean);
  return used.includes(destination) ? destination : (used[0] ?? destination);
}

/** Without what is large and not compared, and without anything secret. */
function slim(object: KubeObject, { immutableFields }: Settings, types: ReadonlySet<string>): Value {
  const { type, body } = object;
  if (type === CRD && types.has(typeDefinedBy(object)))
    return withValue(body, ['spec', 'versions'], versionsWithRules(object)) as Value;
  const rows = rowsFor(immutableFields, type);
  const dropped = [
    ...rows.filter(({ secret }) => secret).map(({ path }) => path),
    ...(type === 'ConfigMap' && body.immutable !== true ? ['data', 'binaryData'] : []),
  ];
  const versions = rows.find(({ path }) => path === 'spec.versions');
  const start = versions ? withValue(body, parsePath(versions.path), comparable(versions, body, body)) : body;
  return without(start, ...dropped) as Value;
}

/** `undefined` if the output holds nothing to compare, or audit mode would lift every refusal. */
export function payloadOf(
  analysis: Analysis,
  renderedLayers: Config[],
  clusterScoped: readonly string[],
): Payload | undefined {
  const { inventory, decisions, baseline, host, settings: rendered } = analysis;
  const { namespace, isAudit, enforced, beyondAudit } = rendered;
  if (isAudit && !beyondAudit?.length) return undefined;
  const layers: Config[] = [
    // The sidecar has judged class access by the operator's file. Its policy names other tenants, so it stays there.
    ...renderedLayers.map((layer) => ({ ...layer, clusterClasses: undefined })),
    { rules: { 'cluster-class-denied': 'off', 'cluster-class-cutoff': 'off', 'foreign-cluster-class': 'off' } },
    // Unless it can refuse, the kinds that it needs are not listed, and it would miss pods that are there.
    rendered.severities['lost-pods'] === 'error' ? {} : { rules: { 'lost-pods': 'off' } },
  ];
  const settings = toSettings(namespace, ...layers);
  const candidates = inventory.objects.filter(
    (object) => object.type !== 'Secret' && !object.encrypted && !object.generated && !isHook(object, host),
  );
  const narrowed = decisions
    .filter(isCarriedOut)
    .flatMap(({ expected = [] }) => expected)
    .map(({ selector }) => selector)
    .filter(({ location }) => location.role !== 'controller');
  const scoped = new Set([...clusterScoped, ...clusterScopedTypes(inventory)]);
  const listings = gateListings(candidates, narrowed, { settings, host }).map((listing) => ({
    ...listing,
    isClusterWide: listing.namespace === '' || scoped.has(listing.type),
  }));
  const listed = new Set(listings.map(({ type }) => type));
  const custom = customListings(candidates, analysis, { listings, scoped, home: homeOf(inventory, namespace) });
  const objects = candidates.filter((object) => listed.has(object.type) || custom.has(object));
  const types = new Set(objects.map(({ type }) => type));
  if (objects.length === 0) return undefined;
  const request: GateRequest = {
    version: VERSION,
    namespace,
    host,
    renderedOn: baseline?.snapshot.source,
    listings,
    layers,
    enforced,
    beyondAudit,
    narrowed: narrowed.map(({ object, path }) => ({ id: object.id, path })),
    manifests: objects.map((object) => toJson(slim(object, settings, types))).join('\n'),
  };
  const text = gzipSync(JSON.stringify(request)).toString('base64');
  return {
    listings,
    optional: [...custom.values()],
    parts: text.match(new RegExp(`.{1,${PART_LENGTH}}`, 'g')) ?? [],
  };
}

export function partName(index: number): string {
  return `part-${String(index).padStart(4, '0')}`;
}

export function readPayload(folder: string): GateRequest {
  let request: GateRequest | null;
  try {
    const parts = readdirSync(folder)
      .filter((name) => name.startsWith('part-'))
      .sort();
    const bytes = Buffer.from(parts.map((name) => readFileSync(join(folder, name), 'utf8')).join(''), 'base64');
    request = JSON.parse(gunzipSync(bytes, { maxOutputLength: 2 * LIMITS.bytes }).toString()) as typeof request;
  } catch (error) {
    throw new CannotRun(`${folder}: cannot read what the plugin left for the live gate: ${messageOf(error)}`);
  }
  if (request?.version !== VERSION)
    throw new CannotRun(
      "the sidecar and the live gate's image are different versions of syncguard. Use one image for both",
    );
  return request;
}
