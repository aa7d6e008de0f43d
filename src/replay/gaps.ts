import type { Baseline } from '../baseline/baseline.ts';
import { memoize } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { SelectorIndex } from '../kubernetes/selectors/indexes.ts';
import { isControllerKey, runTimeMatch, type RunTimeMatch } from '../kubernetes/selectors/run-time.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { syncWaveOf } from '../kubernetes/sync-markers.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';

/** A time in which a deployed selector that has pods now has none. */
export interface Gap {
  /**
   * `for-good`: it matches no workload after the sync. `scaled-to-zero`: it matches only workloads with no replicas.
   * `until-rollout`: it is applied before any pod matches it. `until-applied`: its pods go before it is applied.
   */
  lasts: 'for-good' | 'scaled-to-zero' | 'until-rollout' | 'until-applied';
  /** The deployed workloads that it has now, and those that it has afterwards. */
  served: readonly Workload[];
  next: readonly Workload[];
}

/** Of the workloads, those that keep pods running. */
const serving = memoize((inventory: Inventory) =>
  memoize((reach: readonly Workload[]) =>
    reach.filter((each) => !each.kind.runsToCompletion && !inventory.isScaledToZero(each)),
  ),
);

/** As `runTimeMatch`. Where the cluster's pods can be seen, one of them must bear it out. */
export function deployedRunTimeMatch(deployed: Selector, baseline: Baseline): RunTimeMatch | undefined {
  const match = runTimeMatch(deployed, baseline.inventory);
  const isOperators = match?.runTime.some(({ key }) => !isControllerKey(key));
  return isOperators && baseline.podsSelectedBy(deployed)?.length === 0 ? undefined : match;
}

/** The deployed selectors of pods. One that asks for a label which pods get at run time is there with what templates must meet. */
export const deployedSelectors = memoize((baseline: Baseline): SelectorIndex[] => {
  const { inventory } = baseline;
  const partly = inventory.selectors.flatMap((selector) => {
    const match = deployedRunTimeMatch(selector, baseline);
    return match ? { ...selector, query: match.fixed } : [];
  });
  return [inventory.selectorsOver('pods'), new SelectorIndex(partly)];
});

/** Follows one deployed selector, which the sync turns into `selector`, through the apply and the rollouts to `end`. */
export function gapOf(deployed: Selector, selector: Selector, end: Inventory, baseline: Baseline): Gap | undefined {
  const now = baseline.inventory;
  // A label that the deployed templates have is not one that pods get at run time, even if the sync drops it.
  const runTimeKeys = deployedRunTimeMatch(deployed, baseline)?.runTime.map(({ key }) => key) ?? [];
  const reachIn = (inventory: Inventory, each: Selector): readonly Workload[] => {
    const match = runTimeMatch(each, inventory);
    const isCredible = match?.runTime.every(({ key }) => isControllerKey(key) || runTimeKeys.includes(key));
    return match && isCredible ? match.workloads : inventory.reach(each);
  };
  const [served, next] = [serving(now)(reachIn(now, deployed)), reachIn(end, selector)];
  if (served.length === 0) return undefined;
  if (next.length === 0) return { lasts: 'for-good', served, next };
  if (selector.location.role !== 'service') return undefined;
  if (serving(end)(next).length === 0) return { lasts: 'scaled-to-zero', served, next };
  if (deployed.query.key === selector.query.key) return undefined;
  if (serving(now)(reachIn(now, selector)).length === 0) return { lasts: 'until-rollout', served, next };
  const isLater = next.every(
    ({ object }) => syncWaveOf(object, baseline.applier) < syncWaveOf(selector.object, baseline.applier),
  );
  return isLater && reachIn(end, deployed).length === 0 ? { lasts: 'until-applied', served, next } : undefined;
}
