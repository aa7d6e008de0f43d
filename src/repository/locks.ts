// Where a discovered application's lock is.
import { LOCK_FILE } from '../apps/baselines.ts';
import { groupBy, unique } from '../collections.ts';
import { pathFrom } from '../render/tree.ts';
import type { Cluster } from './discover.ts';
import { keyOf, type Plan } from './plan.ts';

/** From the repository's top. One with no folder of its own, such as a chart from elsewhere, has no place for it. */
export function lockPathOf({ folder, lock = LOCK_FILE }: Plan): string | undefined {
  return folder === undefined ? undefined : pathFrom(folder, lock);
}

/** A lock records one render, so in a folder that applications render differently nothing says whose it is. */
export function contestedLocks(clusters: readonly Cluster[]): ReadonlySet<string | undefined> {
  const plans = clusters.flatMap(({ applications }) => applications.flatMap(({ planned }) => planned ?? []));
  const contested = [...groupBy(plans, lockPathOf)].filter(
    ([path, sharers]) => path !== undefined && sharers.length > 1 && unique(sharers.map(keyOf)).length > 1,
  );
  return new Set(contested.map(([path]) => path));
}
