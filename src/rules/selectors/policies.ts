import { groupBy, memoize } from '../../collections.ts';
import { fieldsOf, nameOf } from '../../kubernetes/objects.ts';
import { formatQuery } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import type { FollowerJudge, Intent } from './followers.ts';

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
  intents: Intent[];
  left: Workload[];
}

/** A workload's own policy stands in for another's only in the directions that it allows. */
function departuresOf(alike: readonly Intent[], reach: readonly Workload[], judge: FollowerJudge): Departure[] {
  const owned = [...alike, ...judge.ownedAlike((alike[0] as Intent).selector, reach)];
  const ownersOf = (policies: typeof owned): Set<Workload> => new Set(policies.flatMap(({ owners }) => owners));
  return [...groupBy(alike, ({ selector }) => effectOf(selector).allows.join()).values()].map((intents) => {
    const allowed = effectOf((intents[0] as Intent).selector).allows.map((direction) =>
      owned.filter(({ selector }) => effectOf(selector).allows.includes(direction)),
    );
    const covers = [owned, ...allowed].map(ownersOf);
    return { intents, left: reach.filter((workload) => !covers.every((owners) => owners.has(workload))) };
  });
}

function cutOffBy(
  { intents, left }: Departure,
  leaving: ReadonlySet<Selector>,
  { inventory }: Context,
): { workload: Workload; policy: Selector } | undefined {
  const allowed = new Set(intents.flatMap(({ selector }) => effectOf(selector).allows));
  const family = familyOf((intents[0] as Intent).selector);
  const stays = memoize((group: readonly Selector[]) =>
    group.find(
      (selector) =>
        !leaving.has(selector) &&
        familyOf(selector) === family &&
        effectOf(selector).isolates.some((direction) => allowed.has(direction)),
    ),
  );
  for (const workload of left) {
    const policy = inventory
      .selectorsOver('pods', 'subject')
      .selecting(workload.labels, workload.object.namespace)
      .map(stays)
      .find(Boolean);
    if (policy) return { workload, policy };
  }
  return undefined;
}

/**
 * Narrowing a policy takes it off other workloads. Returns the policies that must stay as they are,
 * because one of those would then be cut off, and findings for them and for each workload left open.
 */
export function weighPolicies(
  intents: readonly Intent[],
  judge: FollowerJudge,
  context: Context,
): { held: Set<Selector>; findings: Finding[]; left: Map<Selector, Workload[]> } {
  const { inventory } = context;
  const subjects = intents.filter(({ selector }) => selector.location.role === 'subject');
  const departures = [...groupBy(subjects, ({ selector }) => inventory.reach(selector))].flatMap(([reach, sameReach]) =>
    [...groupBy(sameReach, ({ selector }) => selector.object.type).values()].flatMap((alike) =>
      departuresOf(alike, reach, judge),
    ),
  );
  const leaving = new Set(subjects.map(({ selector }) => selector));
  const held = new Set<Selector>();
  const findings: Finding[] = [];
  // A policy that stays can in turn cut off what another would leave.
  for (let before = -1; before < held.size;) {
    before = held.size;
    for (const departure of departures) {
      const guessed = departure.intents.filter(({ selector, evidence }) => evidence === 'name' && !held.has(selector));
      const cut = guessed.length > 0 && cutOffBy(departure, leaving, context);
      if (!cut) continue;
      for (const { selector } of guessed) {
        held.add(selector);
        leaving.delete(selector);
        findings.push(
          finding(
            'wide-selector',
            'warning',
            selector,
            `The selector ${formatQuery(selector.query)} also applies this policy to ${names([cut.workload])}. It is left as it is: without it, ${nameOf(cut.policy.object)} would cut those pods off.`,
            `Give them a policy of their own, or name this one's owner in ${TARGETS}.`,
          ),
        );
      }
    }
  }
  return {
    held,
    findings,
    left: new Map(departures.flatMap(({ intents: alike, left }) => alike.map(({ selector }) => [selector, left]))),
  };
}

export function unisolated(selector: Selector, left: readonly Workload[]): Finding {
  const everyName = left.map(({ object }) => nameOf(object)).join(', ');
  return finding(
    'wide-selector',
    'warning',
    selector,
    `Once narrowed, this policy no longer isolates ${everyName}.`,
    'Give each a policy of its own if it needs one.',
  );
}
