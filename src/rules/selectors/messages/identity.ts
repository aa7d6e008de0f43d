import type { Inventory } from '../../../kubernetes/inventory.ts';
import { formatLabels } from '../../../kubernetes/labels.ts';
import { formatQuery } from '../../../kubernetes/selectors/query.ts';
import { describeHarm } from '../../../replay/harm.ts';
import { NAME } from '../../annotations.ts';
import type { Context } from '../../context.ts';
import { otherNames, verbToAdd, waysToMove } from '../../phrases.ts';
import { finding, type Finding, type Severity } from '../../rule.ts';
import type { Told } from '../../told.ts';
import { setOf } from '../collisions.ts';
import type { Identity, Need } from '../decisions.ts';
import { causeOf, costOf, onlyScaffold } from './breadth.ts';

const STAYS = 'A deployed selector cannot change, so this one stays.';

function describeNeed({ workload, selector, cause }: Need, inventory: Inventory): Told {
  const start = `The selector ${formatQuery(selector.query)}`;
  if (cause === 'scaffold') {
    const cost = 'It would match any other such operator in the namespace.';
    return { problem: onlyScaffold(selector), cost, cause: { problem: onlyScaffold(selector) } };
  }
  if (cause !== 'collision')
    return { problem: `${start} has no name label, and ${cause === 'all' ? '--all' : NAME} asks for one.` };
  const reach = inventory.reach(selector);
  return {
    problem: `${start} also matches the pods of ${otherNames(reach, setOf(reach).has(workload) ? [workload] : [])}.`,
    cost: costOf(selector, inventory),
    cause: reach.length > 1 ? causeOf(selector, inventory) : undefined,
  };
}

export function describeIdentity(decision: Identity, { inventory, baseline, host }: Context): Finding[] {
  const { workload, selector, cause } = decision;
  const need = describeNeed(decision, inventory);
  const say = (severity: Severity, outcome: string, remedy?: string): Finding =>
    finding('selector-collision', severity, selector, { ...need, outcome }, remedy);
  const severity = cause === 'collision' ? 'warning' : 'note';
  if (decision.type === 'not-labelled') {
    const byHand = 'Give it a label of its own at its source.';
    switch (decision.reason) {
      case 'uneditable':
        return [{ ...say('warning', 'syncguard does not edit this object.', byHand), rule: 'uneditable-selector' }];
      case 'skipped':
        return [
          say('warning', `It is not labelled: ${decision.marker}.`, 'Remove that marker for the fix to go ahead.'),
        ];
      case 'no-label':
        return [
          say('warning', 'No identity label sets it apart without changing what another selector reaches.', byHand),
        ];
      case 'needless': {
        const stays = `${STAYS} Its pods are left alone, since no Service or other selector needs a new label on them.`;
        return [say(severity, stays, `To give it a selector of its own, ${waysToMove(workload.object, host)}.`)];
      }
      case 'harm': {
        const [reason, remedy] = describeHarm(decision.harm);
        return [say('warning', `It is not labelled: ${reason}.`, remedy)];
      }
    }
  }
  const label = formatLabels([decision.label]);
  const also = workload.labels.has(decision.label.key) ? '' : ', the pods and the workload';
  const inWords = `${verbToAdd(host)} ${label} to the selector${also}.`;
  const added = decision.narrows.map((each) => finding('selector-collision', 'fixed', each, { ...need, inWords }));
  if (!baseline?.deployed(selector.object)) return added;
  if (decision.restarts)
    return [...added, say('fixed', `${STAYS} Step 1 of 2: the pods get ${label}, which restarts them.`)];
  const stays = `${STAYS} Its pods carry ${label} for other selectors to use.`;
  return [...added, say(severity, stays, `To end the overlap, ${waysToMove(workload.object, host)}.`)];
}
