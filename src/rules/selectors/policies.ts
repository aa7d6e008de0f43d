import { groupBy, memoize, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { matches } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { effectOf, familyOf, policyEffects, type PolicyEffect } from '../../replay/policies.ts';
import type { Context } from '../context.ts';
import type { AlikeSelectors } from './alike.ts';
import type { Narrowing, Obstacle, Ownership, PolicyReport, SelectorDecision } from './decisions.ts';
import { isDeployedNarrowedTo } from './earlier.ts';

/** Policies of one kind, reach and direction, and the workloads that they would all leave. */
interface Departure {
  policies: Ownership[];
  left: Workload[];
}

/** A workload's own policy stands in for another's only in the directions that it allows. */
function departuresOf(group: readonly Ownership[], reach: readonly Workload[], alike: AlikeSelectors): Departure[] {
  const owned = [...group, ...alike.owned((group[0] as Ownership).selector)];
  const ownersOf = (policies: typeof owned): Set<Workload> => new Set(policies.flatMap(({ owners }) => owners));
  return [...groupBy(group, ({ selector }) => effectOf(selector).allows.join()).values()].map((policies) => {
    const allowed = effectOf((policies[0] as Ownership).selector).allows.map((direction) =>
      owned.filter(({ selector }) => effectOf(selector).allows.includes(direction)),
    );
    const covers = [owned, ...allowed].map(ownersOf);
    return { policies, left: reach.filter((workload) => !covers.every((owners) => owners.has(workload))) };
  });
}

function cutOffBy({ policies, left }: Departure, leaving: Set<Selector>, inventory: Inventory): Obstacle | undefined {
  const allowed = new Set(policies.flatMap(({ selector }) => effectOf(selector).allows));
  const family = familyOf((policies[0] as Ownership).selector);
  const shutsOut = (policy: Selector): boolean =>
    !leaving.has(policy) && familyOf(policy) === family && effectOf(policy).isolates.some((each) => allowed.has(each));
  const firstIn = memoize((group: readonly Selector[]) => group.find(shutsOut));
  for (const workload of left) {
    const groups = inventory.selectorsOver('pods', 'subject').selecting(workload.labels, workload.object.namespace);
    const policy = groups.map(firstIn).find(Boolean);
    if (policy) return { reason: 'cuts-off', workload, policy };
  }
  return undefined;
}

/** The policies that must stay as they are, because a workload that they would leave would be cut off. */
function heldAmong(
  owned: readonly Ownership[],
  alike: AlikeSelectors,
  inventory: Inventory,
  isSettled: (policy: Ownership) => boolean,
): Map<Selector, Obstacle> {
  const subjects = owned.filter(({ selector }) => selector.location.role === 'subject');
  // A test Pod is no rival, but it must not be cut off either.
  const departures = [...groupBy(subjects, ({ selector }) => inventory.reach(selector))].flatMap(
    ([reach, sameReach]) => {
      const hooks = unique(sameReach.map(({ selector }) => inventory.hooksUnder(selector))).flat();
      return [...groupBy(sameReach, ({ object }) => object.type).values()].flatMap((group) =>
        departuresOf(group, [...reach, ...hooks], alike),
      );
    },
  );
  const leaving = new Set(subjects.map(({ selector }) => selector));
  const held = new Map<Selector, Obstacle>();
  // A policy that stays can in turn cut off what another would leave.
  for (let before = -1; before < held.size;) {
    before = held.size;
    for (const departure of departures) {
      const inferred = departure.policies.filter(
        (each) => each.evidence !== 'targets annotation' && !held.has(each.selector) && !isSettled(each),
      );
      const obstacle = inferred.length > 0 && cutOffBy(departure, leaving, inventory);
      if (!obstacle) continue;
      for (const { selector } of inferred) {
        held.set(selector, obstacle);
        leaving.delete(selector);
      }
    }
  }
  return held;
}

/** One that is deployed narrowed stays so. A lock is no proof of that: it may record a narrowing that its render held back. */
export function heldPolicies(
  owned: readonly Ownership[],
  alike: AlikeSelectors,
  context: Context,
): Map<Selector, Obstacle> {
  const isSettled = (policy: Ownership): boolean =>
    !context.baseline?.snapshot.isAbridged && isDeployedNarrowedTo(policy.selector, policy.owners, context);
  return heldAmong(owned, alike, context.inventory, isSettled);
}

/** A policy that could be narrowed now waits with its siblings, if alone it would take traffic from pods that they go on isolating. */
export function inStep(scheduled: readonly Narrowing[], alike: AlikeSelectors, context: Context): Narrowing[] {
  const policies = scheduled.filter(({ selector }) => selector.location.role === 'subject');
  const ready = policies.filter(({ type }) => type === 'narrowed');
  if (ready.length === policies.length) return [...scheduled];
  const held = heldAmong(ready, alike, context.inventory, ({ selector, owners }) =>
    isDeployedNarrowedTo(selector, owners, context),
  );
  const bySelector = new Map(policies.map((each) => [each.selector, each]));
  return scheduled.map((decision) => {
    const obstacle = held.get(decision.selector);
    if (obstacle?.reason !== 'cuts-off' || decision.type !== 'narrowed') return decision;
    const sibling = bySelector.get(obstacle.policy);
    return sibling?.type === 'waiting'
      ? { ...decision, type: 'waiting', wait: sibling.wait, sibling: sibling.selector }
      : { ...decision, ...obstacle, type: 'declined' };
  });
}

/** What each workload loses by the policies that are narrowed, or are waiting to be. */
export function reportPolicies(
  decisions: readonly SelectorDecision[],
  { inventory, baseline }: Context,
): PolicyReport[] {
  const policies = decisions.flatMap((each) =>
    (each.type === 'narrowed' || each.type === 'label-kept' || each.type === 'waiting') &&
    each.selector.location.role === 'subject'
      ? each
      : [],
  );
  const effectsOf = (some: typeof policies): PolicyEffect[] =>
    policyEffects(new Map(some.map(({ selector, targets }) => [selector, targets])), inventory);
  const isAsDeployed = (policy: Selector, workload: Workload): boolean => {
    const [deployed, running] = [baseline?.deployedSelector(policy), baseline?.deployedWorkload(workload)];
    return Boolean(
      deployed && running && !baseline?.mayBeNew(workload.object) && !matches(deployed.query, running.labels),
    );
  };
  const report = (effect: PolicyEffect, when: PolicyReport['when'], workloads: readonly Workload[]): PolicyReport[] =>
    workloads.length > 0 ? [{ ...effect, type: 'policy-effect', object: effect.policy.object, workloads, when }] : [];
  const made = policies.filter(({ type }) => type !== 'waiting');
  const present = effectsOf(made);
  const keyOf = ({ outcome, directions }: PolicyEffect, { object }: Workload): string =>
    [object.id, outcome, directions].join();
  const known = new Set(present.flatMap((effect) => effect.workloads.map((workload) => keyOf(effect, workload))));
  return [
    ...present.flatMap((effect) =>
      [...groupBy(effect.workloads, (workload) => isAsDeployed(effect.policy, workload))].flatMap(
        ([isOld, workloads]) => report(effect, isOld ? 'earlier' : 'now', workloads),
      ),
    ),
    ...(made.length < policies.length ? effectsOf(policies) : []).flatMap((effect) =>
      report(
        effect,
        'later',
        effect.workloads.filter((workload) => !known.has(keyOf(effect, workload))),
      ),
    ),
  ];
}
