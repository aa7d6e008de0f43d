// Which cluster and application of the earlier revision each of this one's is.
import { groupBy, memoize } from '../collections.ts';
import type { Cluster } from './discover.ts';
import { filesOf } from './plan.ts';
import type { Found } from './walk.ts';

export interface Pair {
  cluster: Cluster;
  /** By application, what it was. */
  twins: ReadonlyMap<Found, Found>;
  /** Those that are gone. */
  removed: readonly Found[];
}

const traitsOf = memoize(({ applications, isNominal }: Cluster): ReadonlySet<string> => {
  const files = isNominal ? applications.flatMap(({ planned }) => (planned ? filesOf(planned) : [])) : [];
  const ends = files.flatMap((file) => [file.toJSON(), file.name?.split('/').slice(-2).join('/') ?? []]).flat();
  return new Set([...applications.map(({ name }) => name), ...ends]);
});

/** A cluster whose folder was renamed is the one that is gone and had the most in common with it. */
function earlierClusters(now: readonly Cluster[], before: readonly Cluster[]): Map<Cluster, Cluster | undefined> {
  const byName = new Map(before.map((each) => [each.name, each]));
  const names = new Set(now.map(({ name }) => name));
  const gone = new Set(before.filter(({ name }) => !names.has(name)));
  const renamed = (cluster: Cluster): Cluster | undefined => {
    const shared = (other: Cluster): number =>
      [...traitsOf(cluster)].filter((each) => traitsOf(other).has(each)).length;
    const [best] = [...gone].filter((each) => shared(each) > 0).sort((a, b) => shared(b) - shared(a));
    if (best) gone.delete(best);
    return best;
  };
  return new Map(now.map((cluster) => [cluster, byName.get(cluster.name) ?? renamed(cluster)]));
}

export function pairUp(now: readonly Cluster[], before: readonly Cluster[]): Pair[] {
  return [...earlierClusters(now, before)].map(([cluster, earlier]) => {
    const left = groupBy(earlier?.applications ?? [], ({ name }) => name);
    const twins = new Map<Found, Found>();
    for (const found of cluster.applications) {
      const twin = left.get(found.name)?.shift();
      if (twin) twins.set(found, twin);
    }
    return { cluster, twins, removed: [...left.values()].flat() };
  });
}
