import { memoize } from '../collections.ts';
import { formatQuery } from '../kubernetes/selectors/query.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { names } from './phrases.ts';
import { finding, type Check } from './rule.ts';

const servers = memoize((reach: readonly Workload[]) => reach.filter(({ kind }) => !kind.runsToCompletion));

/** The input's own label changes, where they leave a deployed selector without pods for a while or for good. */
export const checkLostPods: Check = ({ inventory, baseline }) => {
  if (!baseline) return [];
  const stillThere = memoize((reach: readonly Workload[]) => reach.filter(({ object }) => inventory.get(object.id)));
  return inventory.selectors.flatMap((selector) => {
    const { role, target } = selector.location;
    const deployed =
      role !== 'controller' &&
      role !== 'peer' &&
      target !== 'services' &&
      inventory.owns(selector.object) &&
      baseline.deployedSelector(selector);
    const served = deployed ? servers(baseline.inventory.reach(deployed)) : [];
    if (!deployed || served.length === 0) return [];
    const query = formatQuery(selector.query);
    const next = inventory.reach(selector);
    if (next.length === 0 && stillThere(served).length > 0) {
      return finding(
        'lost-pods',
        'warning',
        selector,
        `It selected ${names(served)}, and after this sync ${query} selects nothing.`,
        "Make the selector and the pods' labels agree.",
      );
    }
    if (
      role !== 'service' ||
      next.length === 0 ||
      deployed.query.key === selector.query.key ||
      servers(baseline.inventory.reach(selector)).length > 0
    )
      return [];
    return finding(
      'lost-pods',
      'warning',
      selector,
      `No running pod is known to match ${query}, so the Service has no endpoints until new pods of ${names(next)} are ready.`,
      'Label the pods in one sync, and move the selector in the next.',
    );
  });
};
