import { append, cached, flatMap, groupBy, memoize, unique } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { selectorKey, type Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';

interface Effect {
  /** Directions in which it shuts out whatever no policy allows. */
  isolates: string[];
  allows: string[];
}

/** The one direction of a policy that is not a network policy. */
export const ANY_DIRECTION = 'any';

export const effectOf = memoize(({ object, location }: Selector): Effect => {
  if (location.family !== 'network') return { isolates: [ANY_DIRECTION], allows: [ANY_DIRECTION] };
  if (object.type !== 'NetworkPolicy.networking.k8s.io')
    return { isolates: ['Ingress', 'Egress'], allows: ['Ingress', 'Egress'] };
  const spec = fieldsOf(object).key('spec');
  const withRules = ['Ingress', 'Egress'].filter((direction) => spec.key(direction.toLowerCase()).items().length > 0);
  const listed = spec.key('policyTypes').strings();
  const isolates = listed.length > 0 ? listed : ['Ingress', ...withRules];
  return { isolates, allows: withRules.filter((direction) => isolates.includes(direction)) };
});

export const familyOf = ({ location }: Selector): string => location.family ?? location.type;

/** What some workloads lose because a policy no longer selects them. */
export interface PolicyEffect {
  policy: Selector;
  workloads: readonly Workload[];
  /**
   * `open`: no policy isolates them any more. `cut-off`: another still does, and they lose what this one allows.
   * `own-policy`: the same, but the other allows traffic and was narrowed to them.
   */
  outcome: 'open' | 'cut-off' | 'own-policy';
  directions: readonly string[];
}

/** One direction of one family, and the policies among a group that bear on it. */
interface Lane {
  direction: string;
  /** Whether one that is not narrowed isolates it. */
  staysIsolated: boolean;
  isolating: Selector[];
  allowing: Selector[];
}

const laneKey = (policy: Selector, direction: string): string => `${familyOf(policy)} ${direction}`;

/** What each workload loses, direction by direction, when these policies select only these workloads. */
export function policyEffects(
  narrowed: ReadonlyMap<Selector, readonly Labelled[]>,
  inventory: Inventory,
): PolicyEffect[] {
  // Thousands of policies may share one selector, so each such group is summed up once.
  const lanesOf = memoize((group: readonly Selector[]) => {
    const lanes = new Map<string, Lane>();
    for (const policy of group)
      for (const direction of effectOf(policy).isolates) {
        const lane = cached(lanes, laneKey(policy, direction), (): Lane => ({
          direction,
          staysIsolated: false,
          isolating: [],
          allowing: [],
        }));
        if (!narrowed.has(policy)) lane.staysIsolated = true;
        else lane.isolating.push(policy);
        if (narrowed.has(policy) && effectOf(policy).allows.includes(direction)) lane.allowing.push(policy);
      }
    return [...lanes];
  });
  const keptBy = new Map<Labelled, Selector[]>();
  for (const [policy, targets] of narrowed) for (const target of targets) append(keptBy, target, policy);
  const losses = flatMap(
    new Set(unique([...narrowed.keys()].map((policy) => inventory.reach(policy))).flat()),
    (workload) => {
      const groups = inventory.selectorsOver('pods', 'subject').selecting(workload.labels, workload.object.namespace);
      const kept = keptBy.get(workload) ?? [];
      const byPolicy = new Map<string, PolicyEffect & { directions: string[] }>();
      for (const [key, entries] of groupBy(groups.flatMap(lanesOf), ([each]) => each)) {
        const lanes = entries.map(([, lane]) => lane);
        const { direction } = lanes[0] as Lane;
        const keeps = (how: keyof Effect): boolean =>
          kept.some((each) => laneKey(each, direction) === key && effectOf(each)[how].includes(direction));
        const isIsolated = lanes.some(({ staysIsolated }) => staysIsolated) || keeps('isolates');
        const policy = lanes
          .map((lane) => (isIsolated ? lane.allowing : lane.isolating).find((each) => !kept.includes(each)))
          .find(Boolean);
        if (!policy) continue;
        const outcome: PolicyEffect['outcome'] = !isIsolated ? 'open' : keeps('allows') ? 'own-policy' : 'cut-off';
        cached(byPolicy, `${selectorKey(policy)} ${outcome}`, () => ({
          policy,
          outcome,
          workloads: [workload],
          directions: [],
        })).directions.push(direction);
      }
      return [...byPolicy.values()];
    },
  );
  const alike = groupBy(losses, ({ policy, outcome, directions }) => [selectorKey(policy), outcome, directions].join());
  return [...alike.values()].map((group) => ({
    ...(group[0] as PolicyEffect),
    workloads: group.flatMap(({ workloads }) => workloads),
  }));
}
