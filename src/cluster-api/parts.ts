// The objects that a Cluster's network is read from.
import { ifLegible } from '../errors.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { holdsRanges, providerRanges, type Range } from './ranges.ts';
import {
  findIn,
  LATER_REFERENCES,
  laterReferences,
  NETWORK_REFERENCES,
  reachedFrom,
  referencesFrom,
  type Reference,
} from './references.ts';
import { topologyOf, writtenAt, type Made, type Topology } from './topology/topology.ts';
import { CLUSTER_CLASS, madeType } from './types.ts';

export interface Part {
  object: KubeObject;
  /** Present if a class makes it. */
  made?: Made;
  /** Release 0.1 did not reach it, so each of its fields counts as `isLater`: see `NetworkField`. */
  isLater: boolean;
}

export interface Parts {
  /** Those that a class makes come first. */
  parts: Part[];
  topology?: Topology;
  /** What may hold addresses, and is not in sight. */
  missing: Reference[];
}

/** How each object is to be read. */
export type View = (object: KubeObject) => KubeObject;

const TOPOLOGY_OWNED_KEY = 'topology.cluster.x-k8s.io/owned';

/** A control plane that only leads to machines is left out: the network that they are on is named elsewhere. */
function mayHoldAddresses({ type }: Reference): boolean {
  const leadsToSome = (each: string): boolean => each in NETWORK_REFERENCES || each in LATER_REFERENCES;
  const holds = (each: string): boolean =>
    /ControlPlane\./.test(each)
      ? holdsRanges({ type: each }) && !leadsToSome(each)
      : holdsRanges({ type: each }) || leadsToSome(each);
  return type === CLUSTER_CLASS || holds(type) || holds(madeType(type));
}

/** The range, at the place where it is written. */
export function located(range: Range, { made, isLater }: Part, topology: Topology | undefined): Range {
  if (!made) return isLater ? { ...range, isLater } : range;
  const { object, path, position } = writtenAt(made, range.path ?? []);
  const isPatchable = topology?.external !== undefined && topology.external.position >= position;
  return { ...range, object, path, madeIn: made.object, isPatchable, isLater };
}

/** Where a class names the machines' subnets, the objects that it made earlier are out of date. */
function supersedesDeployed({ made, missing, unresolved, external }: Topology): boolean {
  const ranges = made.flatMap(({ object }) => providerRanges(object, true));
  return (
    !external &&
    unresolved.length === 0 &&
    !missing.some(mayHoldAddresses) &&
    ranges.every(({ spans }) => spans.length > 0) &&
    ranges.some(({ role, state }) => role === 'machines' && state === 'written')
  );
}

export function partsInSight(
  cluster: KubeObject,
  inventories: readonly [Inventory, ...Inventory[]],
  members: readonly KubeObject[],
  view: View,
): Parts {
  const find = (id: string): KubeObject | undefined => {
    const found = findIn(inventories, id);
    return found && view(found);
  };
  const topology = topologyOf(view(cluster), find);
  const referred = new Set(reachedFrom(cluster, inventories, members).map(view));
  const isSuperseded = topology !== undefined && supersedesDeployed(topology);
  const made = new Map(topology?.made.map((each) => [each.object, each]));
  const roots = isSuperseded
    ? [cluster, ...members.filter(({ labels }) => !labels.has(TOPOLOGY_OWNED_KEY))].map(view)
    : referred;
  const objects = new Set([...made.keys(), ...roots]);
  const missing = [...(topology?.missing ?? [])];
  for (const object of objects) {
    if (isSuperseded && object.id === cluster.id) continue;
    for (const reference of [...(ifLegible(() => referencesFrom(object)) ?? []), ...laterReferences(object)]) {
      const found = find(reference.id);
      if (found) objects.add(found);
      // Nobody writes what a class makes, so a file of deployed manifests need not have it.
      else if (!topology || made.has(object)) missing.push(reference);
    }
  }
  const parts = [...objects].map((object) => ({ object, made: made.get(object), isLater: !referred.has(object) }));
  return { parts, topology, missing: missing.filter(mayHoldAddresses) };
}
