import type { Baseline } from '../baseline/baseline.ts';
import type { Labels } from '../kubernetes/labels.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { holds, type Requirement } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';

/** Why a selector cannot ask for a label yet: it would miss pods of this workload. */
export type Wait = { workload: Workload } & (
  { reason: 'not-deployed' | 'not-labelled' } | { reason: 'not-rolled-out'; doubt?: string }
);

export function reasonToWait(
  selector: Selector,
  workloads: readonly Workload[],
  added: readonly Requirement[],
  baseline: Baseline | undefined,
): Wait | undefined {
  if (!baseline) return undefined;
  const isDeployed = baseline.deployed(selector.object) !== undefined;
  const haveIt = (labels: Labels): boolean => added.every((each) => holds(each, labels));
  for (const workload of workloads) {
    const running = baseline.deployedWorkload(workload);
    if (!running && isDeployed && selector.object !== workload.object) return { workload, reason: 'not-deployed' };
    if (!running) continue;
    const { labels, selected, doubt } = baseline.runningPods(running);
    // A selector that is new has no pods to lose, so it is enough that any pod will have the label.
    if (haveIt(labels) || (haveIt(selected) && !isDeployed)) continue;
    return haveIt(running.labels)
      ? { workload, reason: 'not-rolled-out', doubt }
      : { workload, reason: 'not-labelled' };
  }
  return undefined;
}

export function describeWait(wait: Wait): string {
  const name = nameOf(wait.workload.object);
  if (wait.reason === 'not-rolled-out') return `the pods of ${name} may not all have it: ${wait.doubt}`;
  return wait.reason === 'not-deployed' ? `${name} is not deployed yet` : `the pods of ${name} do not have it yet`;
}
