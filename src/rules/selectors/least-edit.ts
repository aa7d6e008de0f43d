// Deployed pods restart only for a selector that does harm now, and that will use their new label.
import { holds } from '../../kubernetes/selectors/query.ts';
import { selectsServices } from '../../kubernetes/selectors/selector.ts';
import { declaredPorts, hasOwner, type Workload } from '../../kubernetes/workloads/workload.ts';
import { chosenName } from '../annotations.ts';
import type { Context } from '../context.ts';
import { isScaffold, setOf } from './collisions.ts';
import type { Ownership, SelectorDecision } from './decisions.ts';
import type { Identities } from './identity.ts';
import { namedPortsOf } from './traffic.ts';

/** Somebody's "kubectl run" is gone in an hour, and a restart for it would narrow the selector for good. */
export function isStray({ object }: Workload, { inventory, baseline }: Context): boolean {
  return baseline?.snapshot.isLive === true && object.type === 'Pod' && !inventory.owns(object) && !hasOwner(object);
}

/** Whether the selector acts on pods that are not its owners'. */
export function doesHarm({ object, selector, owners }: Ownership, context: Context): boolean {
  const { inventory, baseline, settings } = context;
  // Any other operator in the namespace has these labels, and only the cluster can show that there is none.
  if (isScaffold(selector.query, settings) && !baseline?.snapshot.showsNeighbors) return true;
  const ports = namedPortsOf(object);
  const isReached = (workload: Workload): boolean =>
    !isStray(workload, context) &&
    !inventory.isScaledToZero(workload) &&
    (ports?.some((port) => declaredPorts(workload).has(port)) ?? true);
  return inventory.reach(selector).some((workload) => !setOf(owners).has(workload) && isReached(workload));
}

/** The workloads that would restart for a label which ends no harm. One that is asked for outright is never needless. */
export function needlessRestarts(
  identities: Identities,
  decisions: readonly SelectorDecision[],
  context: Context,
): Workload[] {
  if (identities.restarted.size === 0) return [];
  const useful = new Set<Workload>();
  for (const decision of decisions) {
    if ((decision.type !== 'waiting' && decision.type !== 'narrowed') || selectsServices(decision.selector)) continue;
    const users = decision.owners.filter((owner) => decision.requirements.some((each) => !holds(each, owner.labels)));
    if (users.length > 0 && doesHarm(decision, context)) for (const owner of users) useful.add(owner);
  }
  const isAskedFor = ({ object }: Workload): boolean => context.settings.all || chosenName(object) !== undefined;
  return [...identities.restarted].filter((workload) => !useful.has(workload) && !isAskedFor(workload));
}
