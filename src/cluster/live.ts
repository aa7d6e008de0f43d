import pLimit from 'p-limit';
import type { Snapshot } from '../baseline/baseline.ts';
import { remainsOf } from '../baseline/orphans.ts';
import { classListings, clusterApiListings } from '../cluster-api/listings.ts';
import { cachedUnlessFailed, memoize, unique } from '../collections.ts';
import { CannotRun, resultOrFailure } from '../errors.ts';
import { isClusterScoped } from '../kubernetes/api-types.ts';
import { rowsFor } from '../kubernetes/immutability/changes.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { recreationOf, type Applier } from '../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { isMadeByWorkload } from '../kubernetes/workloads/workload.ts';
import { hasPlaceholder, mayEqual } from '../manifests/placeholders.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import type { Settings } from '../rules/context.ts';
import { factsOf } from '../rules/kinds.ts';
import { hasTravellingKeys } from '../rules/propagation/keys.ts';
import { hasStatus } from './api-error.ts';
import { isRefusedForTiers, withGivenName } from './calico.ts';
import { readCustomResources } from './custom-resources.ts';
import { listingKey, type Listing } from './listing.ts';
import { readMadeFor } from './made-for.ts';
import { STORED_AS } from './rbac.ts';
import { optionalListings } from './optional.ts';
import type { Resources } from './resources.ts';

const PARALLEL_REQUESTS = 8;

export interface LiveOptions {
  readSecrets: boolean;
  applier?: Applier;
  /** A listing that it rejects is never requested, and the snapshot names it as unseen. */
  mayRead?: (listing: Listing) => boolean | Promise<boolean>;
  /** In place of all that the rules may need, for a caller that runs fewer of them. */
  only?: readonly Listing[];
  /** What was listed for other applications in this run. */
  lists: Map<string, Promise<KubeObject[]>>;
}

interface LiveState {
  snapshot: Snapshot;
  neighbors: KubeObject[];
}

const editableTypes = memoize(
  (locations: Settings['locations']) => new Set(locations.filter(({ readOnly }) => !readOnly).map(({ type }) => type)),
);

/** The kinds that make or select pods in a namespace. */
export function neighborTypes({ locations }: Pick<Settings, 'locations'>): string[] {
  return unique([
    ...WORKLOAD_KINDS.keys(),
    ...locations.flatMap(({ type, advisory }) => (advisory ? [] : type)),
  ]).filter((type) => !isClusterScoped(type) && type !== 'PodTemplate');
}

/** Whether anything rests on the deployed version of this object. */
export function isCompared(object: KubeObject, settings: Settings, applier?: Applier): boolean {
  return (
    editableTypes(settings.locations).has(object.type) ||
    rowsFor(settings.immutableFields, object.type).length > 0 ||
    (factsOf(object)?.recreation !== undefined && recreationOf(object, object, applier) !== undefined)
  );
}

/** What must be read to judge this input: one list for each kind and namespace, however many objects there are. */
export function listingsFor(input: readonly KubeObject[], settings: Settings, applier?: Applier): Listing[] {
  const shared = neighborTypes(settings);
  const listings = new Map<string, Listing>();
  for (const namespace of unique(input.filter(({ type }) => shared.includes(type)).map((object) => object.namespace))) {
    for (const type of shared) listings.set(listingKey({ type, namespace }), { type, namespace });
  }
  for (const listing of clusterApiListings(input, settings)) listings.set(listingKey(listing), listing);
  for (const object of input) {
    const { type, namespace, apiVersion, name } = object;
    const key = listingKey(object);
    if (!listings.has(key) && (!isCompared(object, settings, applier) || object.generated)) continue;
    if (hasPlaceholder(namespace))
      throw new CannotRun(
        `${nameOf(object)}: its namespace ${namespace} is a placeholder, so it cannot be looked up in a cluster`,
      );
    const listing = listings.get(key) ?? { type, namespace, names: [] };
    listing.names?.push(name);
    const isNeeded = listing.isOptional && isCompared(object, settings, applier);
    listings.set(key, { ...listing, apiVersion, ...(isNeeded && { isOptional: false }) });
  }
  for (const listing of classListings(input)) {
    const key = listingKey(listing);
    const needed = listings.get(key);
    listings.set(key, needed ? { ...needed, names: undefined } : listing);
  }
  return [...listings.values()];
}

function isFinished(object: KubeObject): boolean {
  const status = fieldsOf(object).key('status');
  if (object.type === 'Pod') return ['Succeeded', 'Failed'].includes(status.key('phase').string() ?? '');
  const isEnd = (type: string | undefined): boolean => type === 'Complete' || type === 'Failed';
  return (
    object.type === 'Job.batch' &&
    status
      .each('conditions[]')
      .some((each) => isEnd(each.key('type').string()) && each.key('status').string() === 'True')
  );
}

async function read(resources: Resources, { type, namespace, apiVersion, names }: Listing): Promise<KubeObject[]> {
  const resource = await resources.find(type, apiVersion);
  if (!resource) return [];
  const [exact, open] = [new Set(names), names?.filter(hasPlaceholder) ?? []];
  const isWanted = (item: Mapping): boolean => {
    const name = valueAt(item, ['metadata', 'name']) as string;
    return !names || exact.has(name) || open.some((each) => mayEqual(each, name));
  };
  const listed = await resultOrFailure(() => resources.list(resource, namespace, isWanted));
  if (!(listed instanceof CannotRun)) return listed;
  const storedType = isRefusedForTiers(listed) ? STORED_AS.get(type) : undefined;
  const stored = storedType === undefined ? undefined : await resources.find(storedType);
  if (stored)
    return (await resources.list(stored, namespace))
      .map(({ body }) => withGivenName({ ...body, apiVersion: resource.apiVersion }))
      .filter(isWanted)
      .map((body) => resources.toObject(body, namespace));
  if (!names || open.length > 0 || !hasStatus(listed, 403)) throw listed;
  // The roles grant `list`, so that is the right to ask for.
  return resources.getEach(resource, namespace, names).catch((error: unknown) => {
    throw hasStatus(error, 403) ? listed : error;
  });
}

/** Asked only where a verdict may rest on it. Without it, such a verdict is `not-compared`. */
async function versionFor(
  resources: Resources,
  input: readonly KubeObject[],
  settings: Settings,
): Promise<string | undefined> {
  const isNeeded = input.some(({ type }) => rowsFor(settings.immutableFields, type).some((row) => row.changedIn));
  const version = isNeeded ? await resultOrFailure(() => resources.version()) : undefined;
  return version instanceof CannotRun ? undefined : version;
}

/** Reads the baseline and the neighbours. It only ever reads. */
export async function readLive(
  resources: Resources,
  input: readonly KubeObject[],
  settings: Settings,
  { readSecrets, applier, mayRead = () => true, only, lists: shared }: LiveOptions,
): Promise<LiveState> {
  const unread = readSecrets ? [] : ['Secret'];
  const limit = pLimit(PARALLEL_REQUESTS);
  const wanted = (only ?? listingsFor(input, settings, applier)).filter(({ type }) => !unread.includes(type));
  const list = async (listing: Listing): Promise<KubeObject[] | undefined> => {
    if (hasPlaceholder(listing.namespace) || !(await mayRead(listing))) return undefined;
    try {
      return await cachedUnlessFailed(shared, JSON.stringify(listing), () => read(resources, listing));
    } catch (error) {
      // Any other failure counts, since edits would come off for a passing fault.
      if (listing.isOptional && hasStatus(error, 403)) return undefined;
      throw error;
    }
  };
  // Even with nothing to list, an unreachable cluster is never an empty one.
  await resources.find('Service');
  const extra = only ? [] : optionalListings(input, settings, wanted);
  const answers = await Promise.all(
    [...wanted, ...extra].map((listing) => limit(async () => ({ listing, objects: await list(listing) }))),
  ).finally(() => limit.clearQueue());
  const lists = answers.map(({ objects }) => objects ?? []);
  const refused = answers.flatMap(({ listing, objects }) => (objects ? [] : listing));
  const unseen = refused.filter((each) => wanted.includes(each)).map(({ type, namespace }) => ({ type, namespace }));
  const unlisted = refused.filter((each) => extra.includes(each) && each.names);
  unread.push(...unlisted.map(({ type }) => type));
  const mayHaveKeys = (object: KubeObject): boolean =>
    unlisted.some((each) => listingKey(each) === listingKey(object)) && hasTravellingKeys(object, settings);
  const listOnce = async (listing: Listing): Promise<KubeObject[] | undefined> => {
    const answer = answers.find((each) => !each.listing.names && listingKey(each.listing) === listingKey(listing));
    return (answer ? answer.objects : await list(listing))?.filter((object) => !isFinished(object));
  };
  const [custom, kubeVersion, records] = await Promise.all([
    readCustomResources(resources, input, settings, { covered: wanted, list }),
    versionFor(resources, input, settings),
    readMadeFor(input.filter(mayHaveKeys), listOnce),
  ]);
  const ids = new Set(input.map(({ id }) => id));
  const remains = remainsOf(input, lists.flat(), settings.locations);
  const orphans = new Set(remains.flatMap((each) => each.orphans));
  const objects = [...lists.flat().filter((each) => !orphans.has(each)), ...remains.map(({ standIn }) => standIn)];
  const standsAlone = (object: KubeObject): boolean => !WORKLOAD_KINDS.has(object.type) || !isMadeByWorkload(object);
  const open = input.filter(({ id }) => hasPlaceholder(id));
  const isOurs = ({ id, type, namespace, name }: KubeObject): boolean =>
    ids.has(id) || open.some((each) => each.type === type && each.namespace === namespace && mayEqual(each.name, name));
  return {
    snapshot: {
      source: 'cluster',
      name: `cluster ${resources.client.context}`,
      // A finished pod or Job counts only where the input updates it.
      objects: [...objects.filter((object) => isOurs(object) || !isFinished(object)), ...custom.objects],
      definitions: custom.definitions,
      unchecked: custom.unchecked,
      kubeVersion,
      unread,
      records,
      ...(unseen.length > 0 && { unseen }),
      isLive: true,
      showsNeighbors: true,
    },
    neighbors: objects.filter((object) => standsAlone(object) && !isOurs(object) && !isFinished(object)),
  };
}
