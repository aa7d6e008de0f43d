import { memoize } from '../collections.ts';
import { formatSelector } from '../kubernetes/selectors.ts';
import type { Workload } from '../kubernetes/workloads.ts';
import { names } from './phrases.ts';
import { finding, type Check } from './rule.ts';

const servers = memoize((reach: readonly Workload[]) => reach.filter(({ kind }) => kind.role !== 'job'));

/** The input's own label changes, where they leave a deployed selector without pods for a while or for good. */
export const checkLostPods: Check = ({ inventory, baseline }) => {
  if (!baseline) return [];
  const stillThere = memoize((reach: readonly Workload[]) => reach.filter(({ object }) => inventory.get(object.id)));
  return inventory.sites.flatMap((site) => {
    const { role, target } = site.location;
    const deployed =
      role !== 'controller' &&
      role !== 'peer' &&
      target !== 'services' &&
      inventory.owns(site.object) &&
      baseline.deployedSite(site);
    const served = deployed ? servers(baseline.inventory.reach(deployed)) : [];
    if (!deployed || served.length === 0) return [];
    const selector = formatSelector(site.selector);
    const next = inventory.reach(site);
    if (next.length === 0 && stillThere(served).length > 0) {
      return finding(
        'lost-pods',
        'warning',
        site,
        `It selected ${names(served)}, and after this sync ${selector} selects nothing.`,
        "Make the selector and the pods' labels agree.",
      );
    }
    if (
      role !== 'service' ||
      next.length === 0 ||
      deployed.selector.key === site.selector.key ||
      servers(baseline.inventory.reach(site)).length > 0
    )
      return [];
    return finding(
      'lost-pods',
      'warning',
      site,
      `No running pod is known to match ${selector}, so the Service has no endpoints until new pods of ${names(next)} are ready.`,
      'Label the pods in one sync, and move the selector in the next.',
    );
  });
};
