import { groupBy, memoize } from '../../collections.ts';
import { fieldsOf, nameOf } from '../../kubernetes/objects.ts';
import { formatSelector } from '../../kubernetes/selectors.ts';
import type { Site } from '../../kubernetes/sites.ts';
import type { Workload } from '../../kubernetes/workloads.ts';
import { TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import type { FollowerJudge, Intent } from './followers.ts';

interface Effect {
  /** Directions in which it shuts out whatever no policy allows. */
  isolates: string[];
  allows: string[];
}

const effectOf = memoize(({ object, location }: Site): Effect => {
  if (location.family !== 'network') return { isolates: ['any'], allows: ['any'] };
  if (object.type !== 'NetworkPolicy.networking.k8s.io')
    return { isolates: ['Ingress', 'Egress'], allows: ['Ingress', 'Egress'] };
  const spec = fieldsOf(object).key('spec');
  const withRules = ['Ingress', 'Egress'].filter((direction) => spec.key(direction.toLowerCase()).items().length > 0);
  const listed = spec.key('policyTypes').strings();
  const isolates = listed.length > 0 ? listed : ['Ingress', ...withRules];
  return { isolates, allows: withRules.filter((direction) => isolates.includes(direction)) };
});

const familyOf = ({ location }: Site): string => location.family ?? location.type;

/** Policies of one kind, reach and direction, and the workloads that they would all leave. */
interface Departure {
  intents: Intent[];
  left: Workload[];
}

/** A workload's own policy stands in for another's only in the directions that it allows. */
function departuresOf(alike: readonly Intent[], reach: readonly Workload[], judge: FollowerJudge): Departure[] {
  const owned = [...alike, ...judge.ownedAlike((alike[0] as Intent).site, reach)];
  const ownersOf = (policies: typeof owned): Set<Workload> => new Set(policies.flatMap(({ owners }) => owners));
  return [...groupBy(alike, ({ site }) => effectOf(site).allows.join()).values()].map((intents) => {
    const allowed = effectOf((intents[0] as Intent).site).allows.map((direction) =>
      owned.filter(({ site }) => effectOf(site).allows.includes(direction)),
    );
    const covers = [owned, ...allowed].map(ownersOf);
    return { intents, left: reach.filter((workload) => !covers.every((owners) => owners.has(workload))) };
  });
}

function cutOffBy(
  { intents, left }: Departure,
  leaving: ReadonlySet<Site>,
  { inventory }: Context,
): { workload: Workload; policy: Site } | undefined {
  const allowed = new Set(intents.flatMap(({ site }) => effectOf(site).allows));
  const family = familyOf((intents[0] as Intent).site);
  const stays = memoize((group: readonly Site[]) =>
    group.find(
      (site) =>
        !leaving.has(site) &&
        familyOf(site) === family &&
        effectOf(site).isolates.some((direction) => allowed.has(direction)),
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
): { held: Set<Site>; findings: Finding[]; left: Map<Site, Workload[]> } {
  const { inventory } = context;
  const subjects = intents.filter(({ site }) => site.location.role === 'subject');
  const departures = [...groupBy(subjects, ({ site }) => inventory.reach(site))].flatMap(([reach, sameReach]) =>
    [...groupBy(sameReach, ({ site }) => site.object.type).values()].flatMap((alike) =>
      departuresOf(alike, reach, judge),
    ),
  );
  const leaving = new Set(subjects.map(({ site }) => site));
  const held = new Set<Site>();
  const findings: Finding[] = [];
  // A policy that stays can in turn cut off what another would leave.
  for (let before = -1; before < held.size;) {
    before = held.size;
    for (const departure of departures) {
      const guessed = departure.intents.filter(({ site, evidence }) => evidence === 'name' && !held.has(site));
      const cut = guessed.length > 0 && cutOffBy(departure, leaving, context);
      if (!cut) continue;
      for (const { site } of guessed) {
        held.add(site);
        leaving.delete(site);
        findings.push(
          finding(
            'wide-selector',
            'warning',
            site,
            `The selector ${formatSelector(site.selector)} also applies this policy to ${names([cut.workload])}. It is left as it is: without it, ${nameOf(cut.policy.object)} would cut those pods off.`,
            `Give them a policy of their own, or name this one's owner in ${TARGETS}.`,
          ),
        );
      }
    }
  }
  return {
    held,
    findings,
    left: new Map(departures.flatMap(({ intents: alike, left }) => alike.map(({ site }) => [site, left]))),
  };
}

export function unisolated(site: Site, left: readonly Workload[]): Finding {
  const everyName = left.map(({ object }) => nameOf(object)).join(', ');
  return finding(
    'wide-selector',
    'warning',
    site,
    `Once narrowed, this policy no longer isolates ${everyName}.`,
    'Give each a policy of its own if it needs one.',
  );
}
