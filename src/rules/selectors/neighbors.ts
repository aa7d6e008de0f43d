import { append, memoize } from '../../collections.ts';
import { formatSelector } from '../../kubernetes/selectors.ts';
import { describeSite, type Site } from '../../kubernetes/sites.ts';
import type { Workload } from '../../kubernetes/workloads.ts';
import { some } from '../phrases.ts';
import { finding, type Context, type Finding } from '../rule.ts';
import { consequenceOf } from './consequences.ts';
import type { FollowerJudge } from './followers.ts';

/** Selectors of other applications that take in our pods. No label of ours gets the pods out of them. */
export function warnOfNeighbors(judge: FollowerJudge, { inventory }: Context): Finding[] {
  const firstOwn = memoize((reach: readonly Workload[]) => reach.find(({ object }) => inventory.owns(object)));
  const intruders = new Map<Workload, Site[]>();
  for (const site of inventory.sites) {
    const victim = inventory.owns(site.object) ? undefined : firstOwn(inventory.reach(site));
    if (!victim) continue;
    const runner = site.location.role === 'controller' ? inventory.workloadRunBy(site.object) : undefined;
    const verdict = runner ? undefined : judge.judge(site);
    const isForeign = runner
      ? runner.group !== victim.group
      : verdict && ('owners' in verdict ? !verdict.owners.includes(victim) : verdict.severity !== 'note');
    if (isForeign) append(intruders, victim, site);
  }
  return [...intruders].map(([{ object, labelsPath }, sites]) => {
    const worst = sites.reduce((first, site) =>
      first.location.role !== 'service' && site.location.role === 'service' ? site : first,
    );
    return finding(
      'uneditable-selector',
      'warning',
      { object, path: labelsPath },
      `Its pods are also selected by ${some(sites, describeSite)} of another application (${formatSelector(worst.selector)}): ${consequenceOf(worst, inventory)}.`,
      'Run syncguard on that application too.',
    );
  });
}
