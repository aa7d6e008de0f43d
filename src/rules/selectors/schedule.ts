import { queryOf, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { isEditable, selectsServices } from '../../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { harmOfEditing, isOfChange } from '../../replay/harm.ts';
import { reasonToWait } from '../../replay/waiting.ts';
import type { Context } from '../context.ts';
import type { Addition, Narrowing, Obstacle, Ownership } from './decisions.ts';
import type { Identities } from './identity.ts';
import { doesHarm } from './least-edit.ts';

function obstacleTo(ownership: Ownership, context: Context): Obstacle | undefined {
  // A term in a pod spec is part of a template, and changing that has a cost of its own.
  const holder = workloadOf(ownership.object);
  if (holder?.kind.immutableTemplate) return { reason: 'immutable-template' };
  const restarts = holder && !holder.kind.runsToCompletion && context.baseline?.deployed(holder.object);
  return restarts && !doesHarm(ownership, context) ? { reason: 'harmless' } : undefined;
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
  if (!addition) {
    const isHarmless =
      isOwnerUnlabelled &&
      baseline?.deployed(selector.object) &&
      !selectsServices(selector) &&
      !doesHarm(ownership, context);
    return {
      ...ownership,
      type: 'declined',
      ...(isHarmless ? { reason: 'harmless' } : { reason: 'no-label', isOwnerUnlabelled }),
    };
  }
  const deployed = baseline?.deployedSelector(selector)?.query;
  const isDeployed = deployed && requirementsBeyond(queryOf(addition.requirements), deployed).length === 0;
  const harm = harmOfEditing(selector, context.harms);
  if (harm && (!isOfChange(harm) || !isDeployed)) return { ...ownership, type: 'declined', reason: 'harm', harm };
  if (isDeployed) return { ...ownership, ...addition, type: 'narrowed', isSecondStep: false };
  const obstacle = obstacleTo(ownership, context);
  if (obstacle) return { ...ownership, ...obstacle, type: 'declined' };
  const wait = reasonToWait(selector, owners, addition.awaits, baseline);
  if (wait) return { ...ownership, ...addition, type: 'waiting', wait };
  const isSecondStep = baseline?.deployed(selector.object) !== undefined;
  return { ...ownership, ...addition, type: 'narrowed', isSecondStep };
}
