import { memoize } from '../collections.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { webhooksIn } from '../kubernetes/references.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import { formatQuery } from '../kubernetes/selectors/query.ts';
import { describeSelector, selectorKey } from '../kubernetes/selectors/selector.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import type { Ownership } from '../rules/selectors/decisions.ts';

/** For one selector. A longer list helps nobody, and everything may reach everything. */
const MAX_TARGETS = 12;

export interface Target {
  object: KubeObject;
  /** `kept` is reached before and after. */
  change: 'kept' | 'dropped' | 'gained';
  /** `unclear` where the selector is too wide and nothing says whose it is. */
  verdict: 'right' | 'wrong' | 'unclear';
}

/** Where one selector leads. */
export interface Route {
  object: KubeObject;
  name: string;
  isController: boolean;
  /** The webhook configurations, CRDs and APIServices that call it. */
  callers: readonly KubeObject[];
  before: string;
  after: string;
  /** Why it is taken to be its owner's. */
  evidence?: string;
  targets: Target[];
  /** How many more it reaches. */
  omitted: number;
}

const idsOf = memoize((reach: readonly Labelled[]) => new Set(reach.map(({ object }) => object.id)));

export function routesOf({ input: before, inventory: after, decisions }: Analysis): Route[] {
  const [owned, ownerless] = [new Map<string, Ownership>(), new Set<string>()];
  for (const decision of decisions) {
    if ('evidence' in decision) owned.set(selectorKey(decision.selector), decision);
    else if (decision.type === 'owner-unknown' || decision.type === 'owner-elsewhere')
      ownerless.add(selectorKey(decision.selector));
  }
  const later = new Map(after.selectors.map((selector) => [selectorKey(selector), selector]));
  return before.selectors
    .filter((selector) => before.owns(selector.object))
    .map((selector): Route => {
      const next = later.get(selectorKey(selector));
      const [was, is] = [before.selectedBy(selector), next ? after.selectedBy(next) : []];
      const runner = selector.location.role === 'controller' ? before.workloadRunBy(selector.object) : undefined;
      const attribution = runner ? undefined : owned.get(selectorKey(selector));
      const verdictOn = (object: KubeObject): Target['verdict'] => {
        if (runner) return workloadOf(object)?.group === runner.group ? 'right' : 'wrong';
        if (attribution) return idsOf(attribution.targets).has(object.id) ? 'right' : 'wrong';
        return ownerless.has(selectorKey(selector)) ? 'unclear' : 'right';
      };
      // Its own come first, so that they are never among those left out.
      const own = runner ? [runner] : (attribution?.targets ?? []);
      const candidates = [...own, ...is.slice(0, MAX_TARGETS), ...was.slice(0, MAX_TARGETS)];
      const shown = [...new Map(candidates.map(({ object }) => [object.id, object])).values()]
        .filter(({ id }) => idsOf(was).has(id) || idsOf(is).has(id))
        .slice(0, MAX_TARGETS);
      return {
        object: selector.object,
        name: describeSelector(selector),
        isController: runner !== undefined,
        callers: webhooksIn(before).get(selector.object.id) ?? [],
        before: selector.opaque ?? formatQuery(selector.query),
        after: selector.opaque ?? formatQuery((next ?? selector).query),
        evidence: attribution?.evidence,
        targets: shown.map((object) => ({
          object,
          verdict: verdictOn(object),
          change: !idsOf(is).has(object.id) ? 'dropped' : idsOf(was).has(object.id) ? 'kept' : 'gained',
        })),
        omitted: Math.max(0, Math.max(was.length, is.length) - shown.length),
      };
    });
}

export function describeTarget({ object }: Target): string {
  return object.type === 'Service' || object.type === 'Pod' ? nameOf(object) : `pods of ${nameOf(object)}`;
}

export function describeOutcome({ change, verdict }: Target): string {
  if (verdict === 'wrong') return change === 'dropped' ? 'wrong, removed' : 'wrong, still reached';
  return { kept: verdict === 'unclear' ? 'owner unknown' : '', dropped: 'no longer reached', gained: 'newly reached' }[
    change
  ];
}
