import { memoize } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { formatQuery } from '../../kubernetes/selectors/query.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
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
  return before.selectors
    .filter(
      (selector) =>
        selector.location.role === 'controller' &&
        before.owns(selector.object) &&
        !isScaffold(selector.query, request.settings),
    )
    .flatMap((selector) => {
      const rival = oneOfEachHome(before.reach(selector)).find((object) => homeOf(object) !== homeOf(selector.object));
      if (!rival) return [];
      const message = `The selector ${formatQuery(selector.query)} also matches the pods of ${nameOf(rival)}, of ${homeOf(rival)}. A sync of ${homeOf(selector.object)} alone cannot see that, and will not fix it.`;
      return finding(
        'selector-collision',
        'warning',
        selector,
        message,
        'Have that sync use --live, --neighbors or --all, or give the workload a label of its own.',
      );
    });
}
