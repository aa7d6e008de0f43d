import { formatLabels, type Label } from '../../../kubernetes/labels.ts';
import { formatQuery, formatRequirements, holds, requirementsBeyond } from '../../../kubernetes/selectors/query.ts';
import { selectsServices } from '../../../kubernetes/selectors/selector.ts';
import { syncWaveOf } from '../../../kubernetes/sync-markers.ts';
import { describeHarm } from '../../../replay/harm.ts';
import { describeWait } from '../../../replay/waiting.ts';
import { IGNORE, TARGETS } from '../../annotations.ts';
import type { RuleId } from '../../catalogue.ts';
import type { Context } from '../../context.ts';
import { names, otherNames, verbToAdd } from '../../phrases.ts';
import { finding, type Finding } from '../../rule.ts';
import { sentences, type Cause, type Told } from '../../told.ts';
import { isScaffold } from '../collisions.ts';
import type { Addition, LeftOut, Narrowing, Obstacle, Ownership } from '../decisions.ts';
import { identityLostBy } from '../earlier.ts';
import { isStray } from '../least-edit.ts';
import { causeOf, costOf, harmOf, onlyScaffold } from './breadth.ts';

const AT_SOURCE = 'Narrow it at its source.';
const NEXT_STEP =
  'Sync again after the rollout, with a baseline that shows it (for a lock: "syncguard lock --live"). Step 2 then narrows this selector.';

const NEXT_STEP_BY_HAND =
  'Label the pods first. Once they have rolled out, add the label to this selector in a change of its own.';

function describeOwnership({ selector, targets, evidence }: Ownership, { inventory, settings }: Context): Told {
  const reach = inventory.selectedBy(selector);
  const meant = `is meant for ${names(targets)} (by ${evidence})`;
  const start = `The selector ${formatQuery(selector.query)} ${meant}`;
  const cause = (): Cause | undefined => causeOf(selector, inventory, `It ${meant}.`);
  if (reach.length > targets.length)
    return {
      problem: `${start} but also reaches ${otherNames(reach, targets)}.`,
      cost: costOf(selector, inventory),
      cause: cause(),
    };
  if (selectsServices(selector)) return { problem: `${start}.` };
  if (!isScaffold(selector.query, settings)) return { problem: `${start} and follows its selector.` };
  const cost = `Next to any other such operator, ${harmOf(selector, inventory)}.`;
  return { problem: `${onlyScaffold(selector)} It ${meant}.`, cost, cause: cause() };
}

export function describeObstacle(decision: Ownership & Obstacle, context: Context): Finding[] {
  const { object, selector, owners, targets } = decision;
  const ownership = describeOwnership(decision, context);
  const say = (outcome: string, remedy?: string, rule: RuleId = 'wide-selector'): Finding[] => [
    finding(rule, 'warning', selector, { ...ownership, outcome }, remedy),
  ];
  const isWide = context.inventory.selectedBy(selector).length > targets.length;
  if (selectsServices(selector) && decision.reason !== 'harm') {
    const rule = decision.reason === 'uneditable' ? 'uneditable-selector' : 'wide-selector';
    return isWide ? say('', 'Give its Services a label of their own, and add it to this selector.', rule) : [];
  }
  switch (decision.reason) {
    case 'uneditable':
      return say('syncguard does not edit this selector.', AT_SOURCE, 'uneditable-selector');
    case 'immutable-template':
      return say(`The pod spec of a ${object.kind} is immutable.`, AT_SOURCE, 'uneditable-selector');
    case 'harm': {
      const [reason, remedy] = describeHarm(decision.harm);
      const deployed = context.baseline?.deployedSelector(selector)?.query;
      const lost = deployed ? requirementsBeyond(deployed, selector.query) : [];
      return say(
        `${lost.length > 0 ? `The deployed one loses ${formatRequirements(lost)}. With that,` : 'It is left as it is:'} ${reason}.`,
        remedy,
      );
    }
    case 'harmless': {
      const strays = context.inventory.reach(selector).filter((each) => isStray(each, context));
      if (strays.length > 0) {
        const message = `The selector ${formatQuery(selector.query)} also matches ${names(strays)}, which has no owner. No pods are restarted for that.`;
        return [finding('wide-selector', 'warning', selector, message, 'Delete that pod, or change its labels.')];
      }
      const others = otherNames(context.inventory.reach(selector), owners);
      const message = `The selector ${formatQuery(selector.query)} also matches ${others}, which does no harm while that has no replicas or lacks the named port. No pods are restarted for it.`;
      return isWide ? [finding('wide-selector', 'note', selector, message)] : [];
    }
    case 'no-label': {
      const cause =
        owners.length > 1
          ? 'It is not narrowed, since those pods share no label that the others lack.'
          : 'It is not narrowed, since those pods have no label of their own yet.';
      if (!decision.isOwnerUnlabelled) return say(cause, 'Give those pods a label, and add it to this selector.');
      return isWide ? say(cause, `See the finding on ${names(owners.slice(0, 1))}.`) : [];
    }
    case 'cuts-off': {
      const message = `The selector ${formatQuery(selector.query)} also applies this policy to ${names([decision.workload])}. It is left as it is: without it, ${names([decision.policy])} could cut those pods off.`;
      const remedy = `Give them a policy of their own, or name this one's owner in ${TARGETS}.`;
      return [finding('wide-selector', 'warning', selector, message, remedy)];
    }
  }
}

/** Going back to pods without the label is what the second step makes unsafe. */
function rollbackAdvice(
  { object, selector, owners, requirements }: Ownership & Addition,
  { input, host }: Context,
): string | undefined {
  const written = owners.flatMap((owner) => input.workloadRunBy(input.get(owner.object.id) ?? owner.object) ?? []);
  const isOurs = written.some(({ labels }) => requirements.some((each) => !holds(each, labels)));
  if (selector.location.role !== 'service' || !isOurs) return undefined;
  const undo = `Avoid "kubectl rollout undo" of ${names(owners)} to a revision without that label: the Service would have no endpoints.`;
  const isLater = owners.some((owner) => syncWaveOf(owner.object, host) < syncWaveOf(object, host));
  return isLater
    ? `${undo} It is in a later sync wave, so to go back, revert and sync this step before the first.`
    : undo;
}

export function describeStep(decision: Extract<Narrowing, Addition>, context: Context): Finding[] {
  const { selector, owners, requirements, awaits } = decision;
  const [ownership, added] = [describeOwnership(decision, context), formatRequirements(requirements)];
  if (decision.type === 'waiting') {
    const asker = selectsServices(selector) ? 'it is narrowed with its Services, which' : 'it';
    const step = decision.sibling
      ? `it is narrowed together with ${names([decision.sibling])}, or pods under both would lose traffic. That waits`
      : `${asker} cannot ask for ${awaits.length > 0 ? formatRequirements(awaits) : added}`;
    const lost = identityLostBy(selector, context.baseline);
    const meanwhile = lost && `Meanwhile its deployed selector loses ${formatLabels([lost])}.`;
    const outcome = sentences(`Step 1 of 2: ${step} while ${describeWait(decision.wait)}.`, meanwhile);
    const message = { ...ownership, outcome };
    const isIdle =
      selector.location.role === 'service' && owners.every((each) => context.inventory.isScaledToZero(each));
    const first = isIdle ? `It waits for as long as ${names(owners)} has no replicas. ` : '';
    return [
      finding(
        'unfinished-fix',
        'warning',
        selector,
        message,
        first + (context.host.appliesInput ? NEXT_STEP_BY_HAND : (context.host.nextStep ?? NEXT_STEP)),
      ),
    ];
  }
  const restarts = selector.location.role === 'placement' ? ', which restarts the pods' : '';
  const adding = `${verbToAdd(context.host)} ${added}`;
  const step = decision.isSecondStep
    ? `Step 2 of 2: ${verbToAdd(context.host).toLowerCase()} ${added}${restarts}`
    : adding;
  const edit = selectsServices(selector)
    ? { inWords: `${adding} to it and to its Services.` }
    : { [decision.isSecondStep ? 'outcome' : 'inWords']: `${step}.` };
  const advice = decision.isSecondStep ? rollbackAdvice(decision, context) : undefined;
  return [finding('wide-selector', 'fixed', selector, { ...ownership, ...edit }, advice)];
}

function describeLeftOut({ workloads, as }: LeftOut, label: Label): [rest: string, remedy: string] {
  const others = names(workloads);
  switch (as) {
    case 'new-variant':
      return [
        `so ${others}, a new variant of that program, gets no traffic from it`,
        `If that is a canary, list both in ${TARGETS}.`,
      ];
    case 'new-namesake':
      return [`though it is named after ${others}, which is new`, `Name the one that it is for in ${TARGETS}.`];
    case 'no-rival':
      return [
        `as it is deployed, though as written it would also reach ${others}`,
        `To widen it, annotate it with ${IGNORE}: deployed-identity for one sync. Otherwise write ${formatLabels([label])} into it.`,
      ];
  }
}

export function describeKept(
  { selector, owners, label, leftOut }: Extract<Narrowing, { type: 'label-kept' }>,
  { inventory }: Context,
): Finding[] {
  const rule = selectsServices(selector) ? 'wide-selector' : 'deployed-identity';
  const kept = finding(rule, 'fixed', selector, `Kept ${formatLabels([label])}, which its deployed selector holds.`);
  const isIdle =
    selector.location.role === 'service' &&
    inventory.reach(selector).length > 1 &&
    owners.every((owner) => inventory.isScaledToZero(owner));
  if (!leftOut && !isIdle) return [kept];
  const [rest, remedy] = leftOut
    ? describeLeftOut(leftOut, label)
    : ['which has no replicas, so it has no endpoints', `If another workload is to take over, name it in ${TARGETS}.`];
  const message = `It stays narrowed to ${names(owners)}, ${rest}.`;
  return [kept, finding('wide-selector', 'warning', selector, message, remedy)];
}
