import { formatLabels } from '../../../kubernetes/labels.ts';
import { formatQuery } from '../../../kubernetes/selectors/query.ts';
import { selectsServices } from '../../../kubernetes/selectors/selector.ts';
import { TARGETS } from '../../annotations.ts';
import type { Context } from '../../context.ts';
import { names } from '../../phrases.ts';
import { finding, type Finding } from '../../rule.ts';
import { sentences, type Told } from '../../told.ts';
import type { Unowned } from '../decisions.ts';
import { identityLostBy } from '../earlier.ts';
import { isStray } from '../least-edit.ts';
import { causeOf, costOf } from './breadth.ts';

const LIST_TARGETS = `List whom it is meant for in ${TARGETS}.`;

export function describeUnowned(
  decision: Exclude<Unowned, { type: 'over-programs' }>,
  { inventory, baseline, host }: Context,
): Finding {
  const { selector, workloads } = decision;
  const wide: Told = {
    problem: `The selector ${formatQuery(selector.query)} reaches ${names(workloads)}.`,
    cost: costOf(selector, inventory),
    cause: workloads.length > 1 ? causeOf(selector, inventory) : undefined,
  };
  if (decision.type === 'owner-unknown') {
    const message = {
      ...wide,
      outcome: 'syncguard cannot tell which of them it is for, and a guess could cut that one off.',
    };
    // A real name here would be pasted, and may be the wrong one.
    const example = `${TARGETS}: ${inventory.selectedBy(selector)[0]?.object.kind ?? 'Deployment'}/NAME`;
    const remedy = `Name its ${selectsServices(selector) ? 'Service or workload' : 'owner'}, as in "${example}", or list all that it is meant for.`;
    return finding(
      'unknown-owner',
      decision.isBlocking && !host.appliesInput ? 'error' : 'warning',
      selector,
      message,
      remedy,
    );
  }
  if (decision.type === 'owner-elsewhere') {
    const [owner, lost] = [names([decision.owner]), identityLostBy(selector, baseline)];
    const [outcome, remedy] = lost
      ? [
          `This sync takes ${formatLabels([lost])} off its deployed selector, since ${owner} has left the input and its pods may go.`,
          `If another workload takes over, name it now, as in "${TARGETS}: ${decision.owner.object.kind}/NAME". A later sync may be refused without that.`,
        ]
      : [
          `It seems to be meant for ${owner}, which is not in the input, so it is left as it is.`,
          `Sync the two together, or name its owner in ${TARGETS}.`,
        ];
    return finding('wide-selector', 'warning', selector, { ...wide, outcome }, remedy);
  }
  if (decision.type === 'over-variants') {
    const message = decision.isDoubtful
      ? `It still ${selector.location.role === 'service' ? 'sends requests to' : 'counts'} all of ${names(workloads)}. They may be versions of one program, such as a canary, so it is left as it is.`
      : `It is left over ${names(workloads)}, which have one image and command and are taken for variants of one program.`;
    const remedy = `If it is meant for only one, name that in ${TARGETS}.`;
    return finding('wide-selector', decision.isDoubtful ? 'warning' : 'note', selector, message, remedy);
  }
  const jobs = decision.jobs.length > 0 ? `That includes the short-lived pods of ${names(decision.jobs)}.` : '';
  const message = { ...wide, outcome: sentences(jobs, 'It is left as it is, since it may be meant.') };
  return finding('wide-selector', 'warning', selector, message, LIST_TARGETS);
}

export function describeStrangers(decision: Extract<Unowned, { type: 'over-programs' }>, context: Context): Finding[] {
  const [{ selector }, { workload: owner, evidence }] = [decision, decision.owner];
  const strangers = decision.strangers.filter(
    (each) => !isStray(each, context) && !context.inventory.isScaledToZero(each),
  );
  const problem = `The selector ${formatQuery(selector.query)} is meant for ${names([owner])} (by ${evidence}), but also reaches ${names(strangers)}.`;
  const message = { problem, cost: costOf(selector, context.inventory) };
  const remedy = `Add a label that only its own pods have, or have syncguard do that with ${TARGETS}: ${names([owner])}. If it is meant for all, list all there.`;
  return strangers.length > 0 ? [finding('wide-selector', 'warning', selector, message, remedy)] : [];
}
