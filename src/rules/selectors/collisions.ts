import { cached, groupBy, memoize } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { formatLabels, type Label } from '../../kubernetes/labels.ts';
import { pinnedLabel, type LabelQuery } from '../../kubernetes/selectors/query.ts';
import { programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import type { Settings } from '../context.ts';

type Reach = readonly Workload[];

const NOBODY: ReadonlySet<Workload> = new Set();

export function isScaffoldLabel(label: Label | undefined, settings: Settings): boolean {
  return label !== undefined && settings.scaffoldLabels.has(formatLabels([label]));
}

export function isScaffold({ requirements }: LabelQuery, settings: Settings): boolean {
  return requirements.length > 0 && requirements.every((each) => isScaffoldLabel(pinnedLabel(each), settings));
}

export const setOf = memoize((reach: Reach): ReadonlySet<Workload> => new Set(reach));

export function includesAnotherWorkload(reach: Reach, workload: Workload): boolean {
  return reach.some(({ group }) => group !== workload.group);
}

/** Those of the workloads that collide with another of them, as the one that hits or the one that is hit. */
export const collisionsAmong = memoize((inventory: Inventory): ((reach: Reach) => ReadonlySet<Workload>) => {
  const amongSeveral = memoize((reach: Reach) => {
    const parties = new Set<Workload>();
    const overlaps = new Map<Reach, Reach>();
    const counted = new Set<Reach>();
    for (const workload of reach) {
      for (const claimed of inventory.controllersOf(workload).map((selector) => inventory.reach(selector))) {
        const overlap = cached(overlaps, claimed, () => {
          const [smaller, larger] = claimed.length < reach.length ? [claimed, reach] : [reach, claimed];
          return smaller.filter((each) => setOf(larger).has(each));
        });
        if (!includesAnotherWorkload(overlap, workload)) continue;
        parties.add(workload);
        if (!counted.has(overlap)) for (const each of overlap) parties.add(each);
        counted.add(overlap);
      }
    }
    return parties;
  });
  return (reach) => (reach.length > 1 ? amongSeveral(reach) : NOBODY);
});

export const byProgram = memoize((reach: Reach) => groupBy(reach, programOf));
export const jobsIn = memoize((reach: Reach) => reach.filter(({ kind }) => kind.runsToCompletion));
