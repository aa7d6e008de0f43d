import { clusterApiListings } from '../../cluster-api/listings.ts';
import { listingKey, type Listing } from '../../cluster/listing.ts';
import { isCompared, listingsFor, neighborTypes } from '../../cluster/live.ts';
import { groupBy } from '../../collections.ts';
import { CRD, typeFor } from '../../kubernetes/api-types.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { selectorReader, type Selector } from '../../kubernetes/selectors/selector.ts';
import { syncWaveOf } from '../../kubernetes/sync-markers.ts';
import type { WorkloadKind } from '../../kubernetes/workloads/kind.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import type { RuleId } from '../../rules/catalogue.ts';
import type { Context, Settings } from '../../rules/context.ts';

export interface GateListing extends Listing {
  /** It takes a ClusterRole. */
  isClusterWide: boolean;
}

/** Where the role that allows it goes. Empty for the whole cluster. */
export const placeOfRole = ({ namespace, isClusterWide }: GateListing): string => (isClusterWide ? '' : namespace);

type Judged = Pick<Context, 'settings' | 'host'>;

const CHILD_TYPES = { ReplicaSet: 'ReplicaSet.apps', Pod: 'Pod' };

const workloadTypes = (fits: (kind: WorkloadKind) => unknown = () => true): string[] =>
  [...WORKLOAD_KINDS].filter(([, kind]) => fits(kind)).map(([type]) => type);

/** Where a migration of this kind leaves its marks. Half-way, the workload itself is gone. */
function markedBy(type: string): string[] {
  const migration = WORKLOAD_KINDS.get(type)?.migration;
  return migration ? [type, CHILD_TYPES[migration.children], 'Service'] : [];
}

/** Warnings that look beyond the application. They bear on the verdict only where the config makes them errors. */
const IF_RAISED: readonly (readonly [RuleId, (settings: Settings) => string[]])[] = [
  ['lost-pods', neighborTypes],
  ['overlapping-budgets', () => ['PodDisruptionBudget.policy']],
  ['not-compared', () => workloadTypes()],
];

/** The kinds on which the verdict on these objects of one namespace can depend. */
function typesFor(objects: readonly KubeObject[], hasNarrowed: boolean, { settings, host }: Judged): string[] {
  const own = objects.filter((object) => isCompared(object, settings, host)).map(({ type }) => type);
  const firstWave = objects
    .filter(({ type }) => WORKLOAD_KINDS.has(type))
    .reduce((first, object) => Math.min(first, syncWaveOf(object, host)), Infinity);
  const lateServices = objects.filter(
    (object) =>
      syncWaveOf(object, host) > firstWave &&
      selectorReader(settings.locations)(object).some(({ location }) => location.role === 'service'),
  );
  return [
    ...own,
    // A Service is held back by the migration of any workload under it, also another application's.
    ...(own.includes('Service') ? workloadTypes() : own).flatMap(markedBy),
    // Only the status of a Rollout that borrows a template tells whether the pods have a label.
    ...(hasNarrowed ? workloadTypes(({ workloadRef }) => workloadRef) : []),
    // Until such a Service is applied, pods of any kind may keep it served.
    ...(lateServices.length > 0 ? [...lateServices.map(({ type }) => type), ...workloadTypes()] : []),
    ...IF_RAISED.flatMap(([rule, types]) => (settings.severities[rule] === 'error' ? types(settings) : [])),
  ];
}

/** Of what `--live` would list, the part that can fail the gate. It rewrites nothing, so it needs few of the neighbours. */
export function gateListings(objects: readonly KubeObject[], narrowed: readonly Selector[], judged: Judged): Listing[] {
  const { settings, host } = judged;
  const needed = new Set(clusterApiListings(objects, settings).map(listingKey));
  for (const [namespace, own] of groupBy(objects, (object) => object.namespace)) {
    for (const type of typesFor(own, narrowed.length > 0, judged)) needed.add(listingKey({ type, namespace }));
  }
  return listingsFor(objects, settings, host).filter(
    (listing) => listing.type !== 'Secret' && needed.has(listingKey(listing)),
  );
}

/** The kinds that the application's own CustomResourceDefinitions declare to be cluster-scoped. */
export function clusterScopedTypes(inventory: Inventory): string[] {
  return inventory
    .ofType(CRD)
    .map((object) => fieldsOf(object).key('spec'))
    .filter((spec) => spec.key('scope').string() === 'Cluster')
    .map((spec) => typeFor(spec.key('group').string() ?? '', spec.at('names.kind').string() ?? ''));
}
