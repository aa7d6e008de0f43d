import { groupBy, memoize } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { fieldsOf } from '../../kubernetes/objects.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import type { AlikeSelectors } from './alike.ts';
import type { Obstacle, Ownership } from './decisions.ts';

interface Effect {
  /** Directions in which it shuts out whatever no policy allows. */
  isolates: string[];
  allows: string[];
}

const effectOf = memoize(({ object, location }: Selector): Effect => {
  if (location.family !== 'network') return { isolates: ['any'], allows: ['any'] };
  if (object.type !== 'NetworkPolicy.networking.k8s.io')
    return { isolates: ['Ingress', 'Egress'], allows: ['Ingress', 'Egress'] };
  const spec = fieldsOf(object).key('spec');
  const withRules = ['Ingress', 'Egress'].filter((direction) => spec.key(direction.toLowerCase()).items().length > 0);
  const listed = spec.key('policyTypes').strings();
  const isolates = listed.length > 0 ? listed : ['Ingress', ...withRules];
  return { isolates, allows: withRules.filter((direction) => isolates.includes(direction)) };
});

const familyOf = ({ location }: Selector): string => location.family ?? location.type;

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

export interface PolicyCosts {
  /** The policies that must stay as they are, because a workload that they would leave would be cut off. */
  held: ReadonlyMap<Selector, Obstacle>;
  /** The workloads that each one leaves. Policies that leave together share one array. */
  left: ReadonlyMap<Selector, readonly Workload[]>;
}

/** Narrowing a policy takes it off other workloads. */
export function weighPolicies(owned: readonly Ownership[], alike: AlikeSelectors, inventory: Inventory): PolicyCosts {
  const subjects = owned.filter(({ selector }) => selector.location.role === 'subject');
  const departures = [...groupBy(subjects, ({ selector }) => inventory.reach(selector))].flatMap(([reach, sameReach]) =>
    [...groupBy(sameReach, ({ object }) => object.type).values()].flatMap((group) => departuresOf(group, reach, alike)),
  );
  const leaving = new Set(subjects.map(({ selector }) => selector));
  const held = new Map<Selector, Obstacle>();
  // A policy that stays can in turn cut off what another would leave.
  for (let before = -1; before < held.size;) {
    before = held.size;
    for (const departure of departures) {
      const inferred = departure.policies.filter(
        ({ selector, evidence }) => evidence !== 'targets annotation' && !held.has(selector),
      );
      const obstacle = inferred.length > 0 && cutOffBy(departure, leaving, inventory);
      if (!obstacle) continue;
      for (const { selector } of inferred) {
        held.set(selector, obstacle);
        leaving.delete(selector);
      }
    }
  }
  return {
    held,
    left: new Map(departures.flatMap(({ policies, left }) => policies.map(({ selector }) => [selector, left]))),
  };
}
