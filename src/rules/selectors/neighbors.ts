import { append, memoize } from '../../collections.ts';
import { formatQuery } from '../../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { some } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import { consequenceOf } from './consequences.ts';
import type { FollowerJudge } from './followers.ts';

/** Selectors of other applications that take in our pods. No label of ours gets the pods out of them. */
export function warnOfNeighbors(judge: FollowerJudge, { inventory }: Context): Finding[] {
  const firstOwn = memoize((reach: readonly Workload[]) => reach.find(({ object }) => inventory.owns(object)));
  const intruders = new Map<Workload, Selector[]>();
  for (const selector of inventory.selectors) {
    const victim = inventory.owns(selector.object) ? undefined : firstOwn(inventory.reach(selector));
    if (!victim) continue;
    const runner = selector.location.role === 'controller' ? inventory.workloadRunBy(selector.object) : undefined;
    const verdict = runner ? undefined : judge.judge(selector);
    const isForeign = runner
      ? runner.group !== victim.group
      : verdict && ('owners' in verdict ? !verdict.owners.includes(victim) : verdict.severity !== 'note');
    if (isForeign) append(intruders, victim, selector);
  }
  return [...intruders].map(([{ object, labelsPath }, selectors]) => {
    const worst = selectors.reduce((first, selector) =>
      first.location.role !== 'service' && selector.location.role === 'service' ? selector : first,
    );
    return finding(
      'uneditable-selector',
      'warning',
      { object, path: labelsPath },
      `Its pods are also selected by ${some(selectors, describeSelector)} of another application (${formatQuery(worst.query)}): ${consequenceOf(worst, inventory)}.`,
      'Run syncguard on that application too.',
    );
  });
}
