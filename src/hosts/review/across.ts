import { memoize } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { formatSelector } from '../../kubernetes/selectors.ts';
import type { Workload } from '../../kubernetes/workloads.ts';
import type { Result } from '../../pipeline/run.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import { isScaffold } from '../../rules/selectors/collisions.ts';
import type { Application } from './applications.ts';

/** Collisions that only show with the applications side by side. Each one's own sync cannot see them, so it will not fix them. */
export function collisionsAcross(
  applications: readonly Application[],
  { plan: { before }, request }: Result,
): Finding[] {
  const bySource = new Map(applications.flatMap(({ name, sources }) => sources.map((source) => [source.name, name])));
  const homeOf = ({ origin: { document } }: KubeObject): string | undefined =>
    bySource.get(typeof document === 'string' ? document : document.file);
  const oneOfEachHome = memoize((reach: readonly Workload[]) => [
    ...new Map(
      reach.filter(({ object }) => before.owns(object)).map(({ object }) => [homeOf(object), object]),
    ).values(),
  ]);
  return before.sites
    .filter(
      (site) =>
        site.location.role === 'controller' && before.owns(site.object) && !isScaffold(site.selector, request.settings),
    )
    .flatMap((site) => {
      const rival = oneOfEachHome(before.reach(site)).find((object) => homeOf(object) !== homeOf(site.object));
      if (!rival) return [];
      const message = `The selector ${formatSelector(site.selector)} also matches the pods of ${nameOf(rival)}, of ${homeOf(rival)}. A sync of ${homeOf(site.object)} alone cannot see that, and will not fix it.`;
      return finding(
        'selector-collision',
        'warning',
        site,
        message,
        'Have that sync use --live, --neighbors or --all, or give the workload a label of its own.',
      );
    });
}
