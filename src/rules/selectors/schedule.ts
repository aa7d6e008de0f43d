import { queryOf, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { isEditable } from '../../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { valueAt } from '../../manifests/value.ts';
import type { Context } from '../context.ts';
import { restartObstacle } from '../restarts.ts';
import { reasonToWait } from '../waiting.ts';
import { isScaffold } from './collisions.ts';
import type { Addition, Narrowing, Obstacle, Ownership } from './decisions.ts';
import type { Identities } from './identity.ts';

/** A Service that is meant for a workload with no replicas is served by the others, and may rely on that. */
function wouldIdle({ selector, owners, evidence }: Ownership, { inventory, baseline, settings }: Context): boolean {
  if (selector.location.role !== 'service' || !baseline?.deployed(selector.object)) return false;
  if (evidence === 'targets annotation' || isScaffold(selector.query, settings)) return false;
  const holders = owners.flatMap((owner) => [owner, ...inventory.controllersOf(owner)]);
  const isWide = inventory.reach(selector).length > owners.length;
  return isWide && holders.every(({ object }) => valueAt(object.body, ['spec', 'replicas']) === 0);
}

function obstacleTo(ownership: Ownership, context: Context): Obstacle | undefined {
  // A term in a pod spec is part of a template, and changing that has a cost of its own.
  const holder = workloadOf(ownership.object);
  if (holder?.kind.immutableTemplate) return { reason: 'immutable-template' };
  const downtime = holder && restartObstacle(holder, context);
  if (downtime) return { reason: 'downtime', downtime };
  return wouldIdle(ownership, context) ? { reason: 'no-replicas' } : undefined;
}

/** Whether a selector is narrowed in this sync, in a later one, or not at all. */
export function schedule(
  ownership: Ownership,
  addition: Addition | undefined,
  identities: Identities,
  context: Context,
): Narrowing {
  const { selector, owners } = ownership;
  const { baseline } = context;
  if (!isEditable(selector)) return { ...ownership, type: 'declined', reason: 'uneditable' };
  const isOwnerUnlabelled = identities.unlabelled.has(owners[0] as Workload);
  if (!addition) return { ...ownership, type: 'declined', reason: 'no-label', isOwnerUnlabelled };
  const deployed = baseline?.deployedSelector(selector)?.query;
  if (deployed && requirementsBeyond(queryOf(addition.requirements), deployed).length === 0)
    return { ...ownership, ...addition, type: 'narrowed', isSecondStep: false };
  const obstacle = obstacleTo(ownership, context);
  if (obstacle) return { ...ownership, ...obstacle, type: 'declined' };
  const wait = reasonToWait(selector, owners, addition.awaits, baseline);
  if (wait) return { ...ownership, ...addition, type: 'waiting', wait };
  const isSecondStep = baseline?.deployed(selector.object) !== undefined;
  return { ...ownership, ...addition, type: 'narrowed', isSecondStep };
}
