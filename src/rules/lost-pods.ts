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
    const { role } = selector.location;
    if (role === 'controller' || role === 'peer' || !inventory.owns(selector.object)) return [];
    const deployed = baseline.deployedSelector(selector);
    const served = deployed ? servers(baseline.inventory.reach(deployed)) : [];
    if (!deployed || served.length === 0) return [];
    const [query, next] = [formatQuery(selector.query), inventory.reach(selector)];
    if (next.length === 0) {
      const message = `It selected ${names(served)}, and after this sync ${query} selects nothing.`;
      const remedy = "Make the selector and the pods' labels agree.";
      return stillThere(served).length > 0 ? finding('lost-pods', 'warning', selector, message, remedy) : [];
    }
    const isMoved = role === 'service' && deployed.query.key !== selector.query.key;
    if (!isMoved || servers(baseline.inventory.reach(selector)).length > 0) return [];
    const message = `No running pod is known to match ${query}, so the Service has no endpoints until new pods of ${names(next)} are ready.`;
    const remedy = 'Label the pods in one sync, and move the selector in the next.';
    return finding('lost-pods', 'warning', selector, message, remedy);
  });
};
