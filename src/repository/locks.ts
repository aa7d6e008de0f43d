// Where a discovered application's lock is.
import { LOCK_FILE } from '../apps/baselines.ts';
import { groupBy, memoize, unique } from '../collections.ts';
import { pathFrom } from '../render/tree.ts';
import type { Cluster } from './discover.ts';
import { keyOf, type Plan } from './plan.ts';
import type { Found } from './walk.ts';

/** From the repository's top. One with no folder of its own, such as a chart from elsewhere, has no place for it. */
export function lockPathOf({ folder, lock = LOCK_FILE }: Plan): string | undefined {
  return folder === undefined ? undefined : pathFrom(folder, lock);
}

/** An application that has its lock at some path. */
export interface LockUser {
  found: Found;
  plan: Plan;
  /** With its cluster, where there are several. */
  name: string;
}

export type LockUsers = ReadonlyMap<string | undefined, readonly LockUser[]>;

/** By the lock's path. */
export function lockUsers(clusters: readonly Cluster[]): LockUsers {
  const users = clusters.flatMap(({ name: cluster, applications }) =>
    applications.flatMap((found) => {
      const name = clusters.length > 1 ? `${found.name} on ${cluster}` : found.name;
      return found.planned && lockPathOf(found.planned) !== undefined ? { found, plan: found.planned, name } : [];
    }),
  );
  return groupBy(users, ({ plan }) => lockPathOf(plan));
}

/** A lock records one render, so in a folder that applications render differently nothing says whose it is. */
export const isContested = memoize(
  (users: readonly LockUser[]) => users.length > 1 && unique(users.map(({ plan }) => keyOf(plan))).length > 1,
);

export const OWN_LOCK = 'Give each Application a file of its own, in the plugin parameter "lock".';
export const SHARED_LOCK_COST =
  'A lock records one rollout, so step 2 of a fix can reach another too early and leave its Services without pods.';
