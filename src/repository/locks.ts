// Where a discovered application's lock is.
import { LOCK_FILE } from '../apps/baselines.ts';
import { groupBy, memoize, unique } from '../collections.ts';
import type { ReadsLock } from '../config/settings.ts';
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
  /** Whether syncguard's plugin reads it for this one. `likely` where no operator's config says. */
  reading: 'sure' | 'likely' | 'none';
}

export type LockUsers = ReadonlyMap<string | undefined, readonly LockUser[]>;

function readingOf({ declaration, cluster }: Found, plan: Plan, readsLock?: ReadsLock): LockUser['reading'] {
  if (!declaration || plan.host.appliesInput) return 'none';
  const reads = readsLock?.(declaration, cluster);
  return reads === undefined ? 'likely' : reads ? 'sure' : 'none';
}

/** By the lock's path. */
export function lockUsers(clusters: readonly Cluster[], readsLock?: ReadsLock): LockUsers {
  const users = clusters.flatMap(({ name: cluster, applications }) =>
    applications.flatMap((found) => {
      const name = clusters.length > 1 ? `${found.name} on ${cluster}` : found.name;
      const plan = found.planned;
      return plan && lockPathOf(plan) !== undefined
        ? { found, plan, name, reading: readingOf(found, plan, readsLock) }
        : [];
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
