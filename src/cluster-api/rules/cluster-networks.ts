import { unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Context } from '../../rules/context.ts';
import { isAmong, networkOf, overlapKey, type Network, type Overlap } from '../network.ts';
import { CLUSTER } from '../references.ts';

/** One Cluster's network, as the output leaves it. */
export interface ClusterNetwork extends Network {
  cluster: KubeObject;
  /** The overlaps that the deployed cluster has already. */
  standing: readonly Overlap[];
}

function deployedOverlaps(cluster: KubeObject, { inventory, baseline, settings }: Context): ReadonlySet<string> {
  const deployed = baseline?.deployed(cluster);
  if (!baseline || !deployed) return new Set();
  if (baseline.snapshot.isAbridged) return new Set(baseline.snapshot.records?.get(deployed.id)?.overlaps);
  const { overlaps } = networkOf(deployed, [baseline.inventory, inventory], settings.nodeCidrs, [baseline.inventory]);
  return new Set(overlaps.map(overlapKey));
}

export function clusterNetworks(context: Context): ClusterNetwork[] {
  const { inventory, baseline, settings } = context;
  return inventory.ownOfType(CLUSTER).map((cluster) => {
    const network = networkOf(cluster, baseline ? [inventory, baseline.inventory] : [inventory], settings.nodeCidrs);
    const known = network.overlaps.length > 0 ? deployedOverlaps(cluster, context) : new Set<string>();
    return { ...network, cluster, standing: network.overlaps.filter((each) => isAmong(each, known)) };
  });
}

/** What a lock records of them. Running Machines are no part of the input. */
export function overlapsToLock({ standing }: ClusterNetwork, inventory: Inventory): string[] {
  return unique(standing.filter(({ other: { object } }) => !object || inventory.owns(object)).map(overlapKey)).sort();
}
