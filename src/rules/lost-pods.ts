import { groupBy, memoize, unique } from '../collections.ts';
import { withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { formatQuery, holds, pinnedLabels } from '../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../kubernetes/selectors/selector.ts';
import { imageNameOf, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { isMapping, valueAt } from '../manifests/value.ts';
import { gapOf, type Gap } from '../replay/gaps.ts';
import { describeMiss, names } from './phrases.ts';
import { finding, podLabelsOf, type Check } from './rule.ts';
import { setOf } from './selectors/collisions.ts';
import { sentences, type FieldChange, type Told } from './told.ts';

const MAX_COMPARED = 20;

/** The label that is off, in the nearest of the workloads that it had. */
function missIn(workloads: readonly Workload[], { query }: Selector): string {
  const [nearest] = workloads
    .map((workload) => ({ workload, off: query.requirements.filter((each) => !holds(each, workload.labels)) }))
    .sort((a, b) => a.off.length - b.off.length);
  return nearest?.off.length
    ? `The nearest match is ${names([nearest.workload])}, but ${describeMiss(query, nearest.workload)}.`
    : '';
}

/** It is empty for a selector that does not hold its labels as a map. */
function changesBetween(deployed: Selector, selector: Selector): FieldChange[] {
  const [before, after] = [deployed, selector].map(({ query }) => withLabels(new Map(), pinnedLabels(query))) as [
    Labels,
    Labels,
  ];
  const path = [
    ...selector.path,
    ...(isMapping(valueAt(selector.object.body, [...selector.path, 'matchLabels'])) ? ['matchLabels'] : []),
  ];
  return unique([...before.keys(), ...after.keys()])
    .filter((key) => before.get(key) !== after.get(key) && isMapping(valueAt(selector.object.body, path)))
    .map((key) => ({ path: [...path, key], before: before.get(key), after: after.get(key) }));
}

function describeGap(
  selector: Selector,
  { lasts, served, next }: Gap,
  kept: readonly KubeObject[],
  deployed: Selector,
): [message: Told, remedy: string] | undefined {
  const query = formatQuery(selector.query);
  switch (lasts) {
    case 'for-good': {
      const miss = missIn(
        kept.slice(0, MAX_COMPARED).flatMap((each) => workloadOf(each) ?? []),
        selector,
      );
      const problem = sentences(`It selected ${names(served)}, and after this sync ${query} selects nothing.`, miss);
      const cost =
        selector.location.role === 'service' ? 'All its traffic fails.' : 'It no longer has any effect on those pods.';
      return [
        { problem, cost, changes: changesBetween(deployed, selector) },
        "Make the selector and the pods' labels agree.",
      ];
    }
    case 'until-rollout':
      return [
        {
          problem: `No running pod is known to match ${query}.`,
          cost: `The Service has no endpoints until new pods of ${names(next)} are ready.`,
          changes: changesBetween(deployed, selector),
          partOf: { rule: 'immutable-selector', ids: next.slice(0, MAX_COMPARED).map(({ object }) => object.id) },
        },
        "Add the label to the pod template in one sync, and to this Service's selector in the next.",
      ];
    case 'until-applied':
      return [
        {
          problem: `It is in a later sync wave than ${names(next)}, whose new pods its deployed selector misses.`,
          cost: 'It has no endpoints in between.',
        },
        'Change the selector in one sync, and the pods in the next.',
      ];
    case 'scaled-to-zero':
      return undefined;
  }
}

/** The input's own label changes, where they leave a deployed selector without pods for a while or for good. */
export const checkLostPods: Check = ({ inventory, baseline }) => {
  if (!baseline?.snapshot.objects.length) return [];
  const stillThere = memoize((reach: readonly Workload[]) =>
    reach.flatMap(({ object }) => inventory.get(object.id) ?? []),
  );
  const newcomers = inventory.workloads.filter(({ object }) => inventory.owns(object) && !baseline.deployed(object));
  const byImage = groupBy(newcomers, imageNameOf);
  /** A workload that is gone may be another application's now, unless a new one runs its image or has its pods. */
  const heirsOf = memoize((reach: readonly Workload[]) => {
    const heirs = reach
      .slice(0, MAX_COMPARED)
      .flatMap((each) => [
        ...(imageNameOf(each) === '' ? [] : (byImage.get(imageNameOf(each)) ?? [])),
        ...baseline.inventory
          .controllersOf(each)
          .flatMap((own) => inventory.reach(own).filter((one) => setOf(newcomers).has(one))),
      ]);
    return [
      ...stillThere(reach),
      ...heirs.map(({ object }) => object).filter(({ namespace }) => namespace === reach[0]?.object.namespace),
    ];
  });
  const counts = ({ location: { role } }: Selector): boolean => role !== 'controller' && role !== 'peer';
  const isOwn = (object: KubeObject | undefined): boolean => object !== undefined && inventory.owns(object);
  const inInput = inventory.selectors.flatMap((selector) => {
    const deployed = counts(selector) && isOwn(selector.object) && baseline.deployedSelector(selector);
    const gap = deployed && gapOf(deployed, selector, inventory, baseline);
    const told =
      gap &&
      heirsOf(gap.served).length + gap.next.length > 0 &&
      describeGap(selector, gap, heirsOf(gap.served), deployed);
    return told ? finding('lost-pods', 'warning', selector, ...told) : [];
  });
  const outside = baseline.inventory.selectors.flatMap((selector) => {
    const isOutside =
      counts(selector) && selector.location.role !== 'placement' && !isOwn(inventory.get(selector.object.id));
    const gap = isOutside && gapOf(selector, selector, inventory, baseline);
    const kept = gap && gap.lasts === 'for-good' ? stillThere(gap.served) : [];
    const workload = gap && kept.length === gap.served.length && kept.filter(isOwn).map(workloadOf)[0];
    if (!workload) return [];
    const message = {
      problem: `Its new pods do not match ${formatQuery(selector.query)}.`,
      cost: `The deployed ${describeSelector(selector)}, which is not in the input, is left with none.`,
    };
    const remedy = 'Unless this sync removes that too, change its selector first.';
    return finding('lost-pods', 'warning', podLabelsOf(workload), message, remedy);
  });
  return [...inInput, ...outside];
};
