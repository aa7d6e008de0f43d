import type { Inventory } from '../../kubernetes/inventory.ts';
import { formatLabels } from '../../kubernetes/labels.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { autoscalersIn, webhooksIn } from '../../kubernetes/references.ts';
import { formatQuery, formatRequirements, holds, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { describeSelector, selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { syncWaveOf } from '../../kubernetes/sync-markers.ts';
import { describeHarm } from '../../replay/harm.ts';
import { ANY_DIRECTION } from '../../replay/policies.ts';
import { describeWait } from '../../replay/waiting.ts';
import { annotationAt, NAME, spellingOf, TARGETS } from '../annotations.ts';
import type { RuleId } from '../catalogue.ts';
import type { Context } from '../context.ts';
import { names, otherNames, some, verbToAdd, waysToMove } from '../phrases.ts';
import { finding, podLabelsOf, type Finding, type Severity } from '../rule.ts';
import { asSentence, sentences, type Cause, type Told } from '../told.ts';
import { isScaffold, setOf } from './collisions.ts';
import type {
  Addition,
  Identity,
  Narrowing,
  Need,
  Obstacle,
  Ownership,
  PolicyReport,
  Remark,
  SelectorDecision,
  Unowned,
} from './decisions.ts';
import { isStray } from './least-edit.ts';
import { roleOf } from './roles.ts';

const STAYS = 'A deployed selector cannot change, so this one stays.';
const AT_SOURCE = 'Narrow it at its source.';
const LIST_TARGETS = `List whom it is meant for in ${TARGETS}.`;
const NEXT_STEP =
  'Sync again after the rollout, with a baseline that shows it (for a lock: "syncguard lock --live"). Step 2 then narrows this selector.';

const NEXT_STEP_BY_HAND =
  'Label the pods first. Once they have rolled out, add the label to this selector in a change of its own.';

/** What goes wrong while the selector reaches pods that are not its own. */
function harmOf(selector: Selector, inventory: Inventory): string {
  const { object, location } = selector;
  const [webhook] = webhooksIn(inventory).get(object.id) ?? [];
  if (webhook) return `webhook calls for ${nameOf(webhook)} reach the wrong pod`;
  const [autoscaler] = (location.role === 'controller' && autoscalersIn(inventory).get(object.id)) || [];
  return autoscaler ? `${nameOf(autoscaler)} stops, or scales on foreign pods` : roleOf(selector).harm;
}

const costOf = (selector: Selector, inventory: Inventory): string => asSentence(harmOf(selector, inventory));

const onlyScaffold = ({ query }: Selector): string =>
  `The selector ${formatQuery(query)} holds only scaffold labels, which a generator gives to every operator.`;

/** What all selectors have in common that ask for the same labels. */
function causeOf(selector: Selector, inventory: Inventory, share?: string): Cause | undefined {
  if (selectsServices(selector)) return undefined;
  const reach = inventory.reach(selector);
  const wide = `The selector ${formatQuery(selector.query)} matches the pods of ${names(reach)}.`;
  const [webhook] = webhooksIn(inventory).get(selector.object.id) ?? [];
  if (reach.length <= 1) return { problem: onlyScaffold(selector), share };
  if (!webhook) return { problem: wide, share };
  return {
    problem: wide,
    cost: 'Webhook calls reach the wrong pod.',
    share: sentences(share, `It serves ${nameOf(webhook)}.`),
  };
}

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

function describeIdentity(decision: Identity, { inventory, baseline, host }: Context): Finding[] {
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
        const stays = `${STAYS} Its pods are not restarted for a label, since that would mend no other selector.`;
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
  return [...added, say(severity, stays, `To finish the job, ${waysToMove(workload.object, host)}.`)];
}

function describeUnowned(decision: Exclude<Unowned, { type: 'over-programs' }>, { inventory, host }: Context): Finding {
  const { selector, workloads } = decision;
  const wide: Told = {
    problem: `The selector ${formatQuery(selector.query)} reaches ${names(workloads)}.`,
    cost: costOf(selector, inventory),
    cause: workloads.length > 1 ? causeOf(selector, inventory) : undefined,
  };
  if (decision.type === 'owner-unknown') {
    const message = { ...wide, outcome: 'Nothing says whose it is, and a guess could cut off its owner.' };
    const remedy = `Name its ${selectsServices(selector) ? 'Service or workload' : 'owner'}, as in ${TARGETS}: ${names(inventory.selectedBy(selector).slice(0, 1))}, or list all that it is meant for.`;
    return finding(
      'unknown-owner',
      decision.isBlocking && !host.appliesInput ? 'error' : 'warning',
      selector,
      message,
      remedy,
    );
  }
  if (decision.type === 'owner-elsewhere') {
    const message = {
      ...wide,
      outcome: `It seems to be meant for ${names([decision.owner])}, which is not in the input, so it is left as it is.`,
    };
    return finding(
      'wide-selector',
      'warning',
      selector,
      message,
      `Sync the two together, or name its owner in ${TARGETS}.`,
    );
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

function describeStrangers(decision: Extract<Unowned, { type: 'over-programs' }>, context: Context): Finding[] {
  const [{ selector }, { workload: owner, evidence }] = [decision, decision.owner];
  const strangers = decision.strangers.filter(
    (each) => !isStray(each, context) && !context.inventory.isScaledToZero(each),
  );
  const problem = `The selector ${formatQuery(selector.query)} is meant for ${names([owner])} (by ${evidence}), but also reaches ${names(strangers)}.`;
  const message = { problem, cost: costOf(selector, context.inventory) };
  const remedy = `Add a label that only its own pods have, or have syncguard do that with ${TARGETS}: ${names([owner])}. If it is meant for all, list all there.`;
  return strangers.length > 0 ? [finding('wide-selector', 'warning', selector, message, remedy)] : [];
}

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

function describeObstacle(decision: Ownership & Obstacle, context: Context): Finding[] {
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
          ? 'Their pods share no label that the others lack.'
          : 'No name or component label of its pods sets them apart, and nor does their own selector.';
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
  const undo = `Do not "kubectl rollout undo" ${names(owners)} to a revision without that label: the Service would have no endpoints.`;
  const isLater = owners.some((owner) => syncWaveOf(owner.object, host) < syncWaveOf(object, host));
  return isLater
    ? `${undo} It is in a later sync wave, so to go back, revert and sync this step before the first.`
    : undo;
}

function describeStep(decision: Extract<Narrowing, Addition>, context: Context): Finding[] {
  const { selector, owners, requirements, awaits } = decision;
  const [ownership, added] = [describeOwnership(decision, context), formatRequirements(requirements)];
  if (decision.type === 'waiting') {
    const asker = selectsServices(selector) ? 'it is narrowed with its Services, which' : 'it';
    const step = decision.sibling
      ? `it is narrowed together with ${names([decision.sibling])}, or pods under both would lose traffic. That waits`
      : `${asker} cannot ask for ${awaits.length > 0 ? formatRequirements(awaits) : added}`;
    const message = { ...ownership, outcome: `Step 1 of 2: ${step} while ${describeWait(decision.wait)}.` };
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

function describePolicy({ policy, workloads, outcome, directions, when }: PolicyReport): Finding {
  const start = { later: 'Once narrowed, this policy', now: 'Narrowed, this policy', earlier: 'Narrowed, this policy' }[
    when
  ];
  const way = directions[0] === ANY_DIRECTION ? '' : ` for ${directions.join(' and ')}`;
  const listed = outcome === 'own-policy' ? names(workloads) : workloads.map(({ object }) => nameOf(object)).join(', ');
  const message = {
    open: `${start} no longer ${way ? 'isolates' : 'applies to'} ${listed}${way}, and no other does.`,
    'cut-off': `${start} no longer allows anything to ${listed}${way}. Another policy isolates those pods, so they lose that traffic unless another allows it.`,
    'own-policy': `${start} no longer allows anything to ${listed}${way}. Those pods keep what their own policies allow.`,
  }[outcome];
  if (outcome === 'own-policy') return finding('wide-selector', 'note', policy, message);
  return finding(
    'wide-selector',
    when === 'earlier' ? 'note' : 'warning',
    policy,
    message,
    'Give each a policy of its own if it needs one.',
  );
}

function describeKept(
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
  const message = leftOut
    ? `It stays narrowed to ${names(owners)}, so ${names([leftOut])}, a new variant of that program, gets no traffic from it.`
    : `It stays narrowed to ${names(owners)}, which has no replicas, so it has no endpoints.`;
  const remedy = leftOut
    ? `If that is a canary, list both in ${TARGETS}.`
    : `If another workload is to take over, name it in ${TARGETS}.`;
  return [kept, finding('wide-selector', 'warning', selector, message, remedy)];
}

function describeRemark(remark: Remark, { inventory }: Context): Finding {
  if (remark.type === 'target-missed') {
    const { object, target, reached } = remark;
    const message = `${TARGETS} names ${spellingOf(object, target)}, which its selector does not reach. It reaches ${reached ? names(reached) : 'nothing in the input'}.`;
    const remedy = 'Write Kind/name, with any prefix or suffix that kustomize adds.';
    return finding('invalid-annotation', reached ? 'error' : 'warning', annotationAt(object, TARGETS), message, remedy);
  }
  if (remark.type === 'expression-unread') {
    const message =
      'This selector does more than join conditions with "and", so syncguard neither checks nor edits it.';
    const remedy = 'Check that it reaches only the pods that it is meant for.';
    return finding('not-compared', 'warning', remark.selector, message, remedy);
  }
  const { workload, selectors } = remark;
  const [first] = selectors as [Selector];
  const worst = selectors.find(({ location }) => location.role === 'service') ?? first;
  const problem = `Its pods are also selected by ${some(selectors, describeSelector)} of another application (${formatQuery(worst.query)}).`;
  const message = { problem, cost: costOf(worst, inventory) };
  const remedy = selectors.every(({ location }) => location.role === 'controller')
    ? 'Run syncguard on that application too. Where that workload is deployed, its selector takes "syncguard migrate".'
    : 'Run syncguard on that application too.';
  return finding('uneditable-selector', 'warning', podLabelsOf(workload), message, remedy);
}

export function describeDecision(decision: SelectorDecision, context: Context): Finding[] {
  switch (decision.type) {
    case 'labelled':
    case 'not-labelled':
      return describeIdentity(decision, context);
    case 'owned':
      return [];
    case 'owner-unknown':
    case 'over-variants':
    case 'owner-elsewhere':
    case 'left-wide':
      return [describeUnowned(decision, context)];
    case 'over-programs':
      return describeStrangers(decision, context);
    case 'narrowed':
    case 'waiting':
      return describeStep(decision, context);
    case 'declined':
      return describeObstacle(decision, context);
    case 'label-kept':
      return describeKept(decision, context);
    case 'policy-effect':
      return [describePolicy(decision)];
    default:
      return [describeRemark(decision, context)];
  }
}
