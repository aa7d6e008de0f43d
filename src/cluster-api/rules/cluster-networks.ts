import { memoize, unique } from '../../collections.ts';
import { ifLegible } from '../../errors.ts';
import { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { RuleId } from '../../rules/catalogue.ts';
import type { Context } from '../../rules/context.ts';
import { isWaived } from '../../rules/waivers.ts';
import { networkOf, type Network, type Sight } from '../network.ts';
import { isAmong, overlapKey, type Overlap } from '../overlaps.ts';
import { isClassDefault } from '../ranges.ts';
import { fromRecord, renumberings, toRecord, type Renumbering } from '../renumbering.ts';
import { CLUSTER, CLUSTER_CLASS } from '../types.ts';

/** One Cluster's network, as the output leaves it. */
export interface ClusterNetwork extends Network {
  cluster: KubeObject;
  /** False for one that is in sight, and is built from a class or a template of the input. */
  isOwn: boolean;
  /** The overlaps that the deployed cluster has already. */
  standing: readonly Overlap[];
  /** Those that it may have already: the lock could not record them. */
  unrecorded: readonly Overlap[];
  renumbered: readonly Renumbering[];
  /** A finding may be on its class, and the Cluster's own annotation still waives it. */
  waives: readonly RuleId[];
}

const CLUSTER_RULES = ['network-overlap', 'malformed-range', 'cluster-renumbered'] as const;

type History = Pick<ClusterNetwork, 'standing' | 'unrecorded' | 'renumbered'>;
const NO_HISTORY: History = { standing: [], unrecorded: [], renumbered: [] };

const withoutNeighbors = memoize((inventory: Inventory) => new Inventory(inventory.objects, [], []));

/** What the input alone shows, which is all that a lock may rest on. */
function lockable(cluster: KubeObject, inventory: Inventory): Network {
  return networkOf(cluster, { inventories: [withoutNeighbors(inventory)], nodeCidrs: [] });
}

function historyInLock(cluster: KubeObject, { overlaps }: Network, { inventory, baseline }: Context): History {
  if (!inventory.owns(cluster)) return { ...NO_HISTORY, unrecorded: overlaps };
  const deployed = baseline?.deployed(cluster);
  const record = deployed && baseline?.snapshot.records?.get(deployed.id);
  if (!record) return NO_HISTORY;
  const keys = new Set(record.overlaps);
  const standing = overlaps.filter((each) => isAmong(each, keys));
  const later = overlaps.filter((each) => each.isLater && !standing.includes(each));
  const { networks } = record;
  if (!networks) return { ...NO_HISTORY, standing, unrecorded: later };
  const own = lockable(cluster, inventory);
  const recordable = new Set(own.overlaps.map(overlapKey));
  const hasMoved = ({ virtual }: Overlap): boolean =>
    virtual.object === cluster && toRecord([virtual]).some((each) => !networks.includes(each));
  // The class may have come into the input since.
  const knowsMachines = fromRecord(networks).some(({ role }) => role !== 'pods' && role !== 'services');
  const isRecorded = (each: Overlap): boolean =>
    recordable.has(overlapKey(each)) && (knowsMachines || each.other.role === 'services');
  const unrecorded = later.filter((each) => !isRecorded(each) && !hasMoved(each));
  return { standing, unrecorded, renumbered: renumberings(fromRecord(networks), own.compared) };
}

function historyOf(cluster: KubeObject, network: Network, context: Context): History {
  const { inventory, baseline, settings } = context;
  if (!baseline) return NO_HISTORY;
  if (baseline.snapshot.isAbridged) return historyInLock(cluster, network, context);
  // Another application's Cluster is not in this one's baseline, but runs on what that holds.
  const runsOnDeployed = !inventory.owns(cluster) && network.sources.some((each) => baseline.deployed(each));
  const deployed = baseline.deployed(cluster) ?? (runsOnDeployed ? cluster : undefined);
  if (!deployed) return NO_HISTORY;
  const inventories = [baseline.inventory, inventory] as const;
  const sight = { inventories, nodeCidrs: settings.nodeCidrs, withMembersOf: [baseline.inventory] };
  const before = ifLegible(() => networkOf(deployed, sight));
  const keys = new Set(before?.overlaps.map(overlapKey));
  return {
    standing: network.overlaps.filter((each) => isAmong(each, keys)),
    unrecorded: [],
    renumbered: renumberings(before?.compared ?? [], network.compared),
  };
}

/** The neighbours' Clusters and the deployed ones that the input has a class or a template of. */
function dependents({ inventory, baseline }: Context, sight: Sight): [KubeObject, Network][] {
  const deployed = baseline && !baseline.snapshot.isAbridged ? baseline.inventory.ofType(CLUSTER) : [];
  const replaced = new Set(inventory.ownOfType(CLUSTER).map((cluster) => baseline?.deployed(cluster)?.id));
  const others = [...inventory.ofType(CLUSTER), ...deployed.filter(({ id }) => !inventory.get(id))].filter(
    (cluster) => !inventory.owns(cluster) && !replaced.has(cluster.id),
  );
  const mayBeSource = ({ type }: KubeObject): boolean =>
    type === CLUSTER_CLASS || /Template\..*cluster\.x-k8s\.io$/.test(type);
  if (others.length === 0 || !inventory.objects.some(mayBeSource)) return [];
  return others.flatMap((cluster): [KubeObject, Network][] => {
    const network = ifLegible(() => networkOf(cluster, sight));
    return network?.sources.some((each) => inventory.owns(each)) ? [[cluster, network]] : [];
  });
}

/** Cluster API writes a class's defaults into each Cluster, where a server-side apply leaves them. */
function withStoredDefaults(cluster: KubeObject, network: Network, { inventory, baseline }: Context): Network {
  if (inventory.owns(cluster) && !baseline?.deployed(cluster)) return network;
  const overlaps = network.overlaps.map((each): Overlap =>
    !each.doubt && [each.virtual, each.other].some(isClassDefault) ? { ...each, doubt: 'stored' } : each,
  );
  return { ...network, overlaps };
}

export function clusterNetworks(context: Context): ClusterNetwork[] {
  const { inventory, baseline, settings } = context;
  const sight: Sight = {
    inventories: baseline ? [inventory, baseline.inventory] : [inventory],
    nodeCidrs: settings.nodeCidrs,
  };
  const own = inventory.ownOfType(CLUSTER).map((cluster) => [cluster, networkOf(cluster, sight)] as const);
  return [...own, ...dependents(context, sight)].map(([cluster, found]) => {
    const network = withStoredDefaults(cluster, found, context);
    return {
      ...network,
      ...historyOf(cluster, network, context),
      cluster,
      isOwn: inventory.owns(cluster),
      waives: CLUSTER_RULES.filter((rule) => isWaived(cluster, rule, settings)),
    };
  });
}

/** What a lock records of it. Running Machines and other applications' classes are no part of the input. */
export function networkToLock(
  { cluster, isOwn, standing, unrecorded }: ClusterNetwork,
  inventory: Inventory,
): { overlaps?: string[]; networks?: string[] } {
  if (!isOwn) return {};
  const own = lockable(cluster, inventory);
  const recordable = new Set(own.overlaps.map(overlapKey));
  const isInInput = (overlap: Overlap): boolean => {
    const { object, isLater } = overlap.other;
    return isLater ? recordable.has(overlapKey(overlap)) : !object || inventory.owns(object);
  };
  const overlaps = unique([...standing, ...unrecorded].filter(isInInput).map(overlapKey)).sort();
  return { overlaps: overlaps.length > 0 ? overlaps : undefined, networks: toRecord(own.compared) };
}
