import { groupBy } from '../collections.ts';
import { LabelIndex } from '../kubernetes/selectors/indexes.ts';
import type { Context } from '../rules/context.ts';
import type { Finding } from '../rules/rule.ts';
import { checkDeadSelectors } from '../rules/wiring/dead-selectors.ts';
import { checkPorts } from '../rules/wiring/ports.ts';
import type { Sight } from '../rules/wiring/sight.ts';
import { managerOf } from './managers.ts';
import type { RunningInventory } from './running.ts';

/** An operator keeps Services ready for pods that it has not made, such as those of replicas. */
export function wiringIn({ running, pending }: RunningInventory, context: Context): Finding[] {
  const pods = pending.length > 0 ? new LabelIndex([...running.items, ...pending]) : running;
  const byWorkload = groupBy(pods.items, ({ workload }) => workload);
  const sight: Sight = {
    ...context,
    running: {
      matching: ({ scope }, query) => pods.reach(query, scope),
      of: (workload) => byWorkload.get(workload) ?? [],
      isAll: true,
    },
  };
  return [checkDeadSelectors, checkPorts]
    .flatMap((check) => check(sight))
    .filter(({ object }) => object && managerOf(object)?.tool !== 'operator');
}
