import { isDeepStrictEqual } from 'node:util';
import { groupBy, memoize, only } from '../../collections.ts';
import { formatLabels, IDENTITY_KEYS, type Label } from '../../kubernetes/labels.ts';
import { mayHold, pinnedLabel, requirementsBeyond, type Requirement } from '../../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../../kubernetes/selectors/selector.ts';
import { launchOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { mayEqual } from '../../manifests/placeholders.ts';
import { declaredTargets, IGNORE, TARGETS } from '../annotations.ts';
import type { Context } from '../context.ts';
import { names, verbToAdd, waysToMove } from '../phrases.ts';
import { finding, podLabelsOf, type Decided, type Finding, type Rewrite } from '../rule.ts';
import { madeUpValues } from './candidates.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import { labelPods } from './emit.ts';
import { mayKeepLabel, mayNarrow } from './exemptions.ts';
import { findHeirs, newcomersUnder, type Vacancy } from './heirs.ts';
import { findOwner, isNamedAfter, targetKeysOf } from './owners.ts';
import { roleOf } from './roles.ts';

/** A deployed selector holds an identity label of this workload's, and the input's same selector lacks only that. */
export interface EarlierLabel {
  selector: Selector;
  workload: Workload;
  label: Label;
}

type Narrowed = Pick<Vacancy, 'selector' | 'label' | 'running'>;

export type RestoreDecision = EarlierLabel & Decided<'label-restored' | 'label-contradicted'>;

function sameRequirement(a: Requirement, b: Requirement): boolean {
  if (a.key !== b.key || a.operator !== b.operator || a.values.length !== b.values.length) return false;
  return a.values.every((value) => b.values.some((other) => mayEqual(value, other)));
}

export function lostIdentity({ query: { requirements } }: Selector, deployed: Selector): Label | undefined {
  if (requirements.length === 0 || deployed.query.requirements.length !== requirements.length + 1) return undefined;
  const lost = only(
    deployed.query.requirements.filter((each) => !requirements.some((other) => sameRequirement(each, other))),
  );
  const label = lost && !requirements.some(({ key }) => key === lost.key) ? pinnedLabel(lost) : undefined;
  return label && IDENTITY_KEYS.includes(label.key) ? label : undefined;
}

/** The identity label that its deployed version has, and that it lacks. */
export function identityLostBy(selector: Selector, baseline: Context['baseline']): Label | undefined {
  const deployed = baseline?.deployedSelector(selector);
  return deployed && lostIdentity(selector, deployed);
}

/** Its deployed version asks for more, by labels of any key, and so leaves out all but these. A reason not to begin a fix is none to undo it. */
export function isDeployedNarrowedTo(selector: Selector, owners: readonly Workload[], context: Context): boolean {
  const deployed = context.baseline?.deployedSelector(selector)?.query;
  if (!deployed || deployed.key === selector.query.key || requirementsBeyond(selector.query, deployed).length > 0)
    return false;
  const reach = context.inventory.reach(selector, deployed);
  return reach.length === owners.length && reach.every((each) => owners.includes(each));
}

/** The workload that it was narrowed to, if that has left the input and the selector goes back to what was written. */
export function departedOwnerOf(selector: Selector, context: Context): Workload | undefined {
  const { inventory, baseline } = context;
  const deployed = mayKeepLabel(selector, context) && baseline?.deployedSelector(selector);
  const owner = deployed && lostIdentity(selector, deployed) && only(baseline?.inventory.reach(deployed));
  const now = owner && inventory.get(owner.object.id);
  return owner && !(now && inventory.owns(now)) ? owner : undefined;
}

/** Only a selector that syncguard could have narrowed to this workload is held to that. Others were widened on purpose. */
function isStillItsOwn({ selector, label }: Narrowed, workload: Workload, context: Context): boolean {
  const { object, query } = selector;
  const { inventory, settings } = context;
  if (!mayNarrow(object, context) || !query.requirements.every((each) => mayHold(each, workload.labels))) return false;
  const targets = declaredTargets(object);
  if (targets?.length) return targets.every((target) => targetKeysOf(workload, inventory).includes(target));
  const { evidence } = roleOf(selector);
  if (evidence.includes('sole match') || findOwner(selector, [workload], context, evidence)) return true;
  // After a rename, the label is all that is left of the name.
  return (
    evidence.includes('name') &&
    isNamedAfter(object, label.value) &&
    (isScaffold(query, settings) || collisionsAmong(inventory)(inventory.reach(selector)).has(workload))
  );
}

/** A workload that was deleted and comes back gets the label again which a deployed selector still asks for. */
function returningOwner({ selector, label }: Narrowed, context: Context): Workload | undefined {
  const hadIt = ({ object }: Workload): boolean => [...madeUpValues(object)].includes(label.value);
  return only(newcomersUnder(selector, label, hadIt, context));
}

export function earlierLabels(context: Context): EarlierLabel[] {
  const { inventory, baseline } = context;
  if (!baseline?.snapshot.objects.length) return [];
  const own = inventory.workloads.filter(({ object }) => inventory.owns(object));
  const successors = new Map(own.map((workload) => [baseline.deployedWorkload(workload), workload]));
  const firstOwn = memoize((reach: readonly Workload[]) => reach.find(({ object }) => inventory.owns(object)));
  const narrowed = inventory.selectors.flatMap((selector): Narrowed[] => {
    const deployed = mayKeepLabel(selector, context) && baseline.deployedSelector(selector);
    const label = deployed && lostIdentity(selector, deployed);
    if (!deployed || !label) return [];
    const running = selector.location.role === 'controller' ? [] : baseline.inventory.reach(deployed);
    return [{ selector, label, running }];
  });
  const vacancies = narrowed.flatMap((each) => {
    const left = each.running.filter((one) => !successors.has(one));
    return left.length > 0 ? { ...each, left, staying: each.running.flatMap((one) => successors.get(one) ?? []) } : [];
  });
  const heirs = findHeirs(vacancies, (each, workload) => isStillItsOwn(each, workload, context), context);
  const holderOf = (each: Narrowed): Workload | undefined => {
    const { selector } = each;
    if (selector.location.role === 'controller') return inventory.workloadRunBy(selector.object);
    if (heirs.has(selector)) return heirs.get(selector);
    const running = only(each.running);
    // A sync of the Service without its workload must not hand it back to other pods.
    const isAlone = running && !successors.has(running) && firstOwn(inventory.reach(selector)) === undefined;
    const workload =
      each.running.length === 0
        ? returningOwner(each, context)
        : running && (isAlone ? running : successors.get(running));
    return workload && isStillItsOwn(each, workload, context) ? workload : undefined;
  };
  return narrowed.flatMap((each) => {
    const [{ selector, label }, workload] = [each, holderOf(each)];
    if (!workload) return [];
    const { object, kind, labels } = workload;
    const canCarry = labels.has(label.key) || (inventory.owns(object) && kind.takesIdentity && !object.encrypted);
    return canCarry ? [{ selector, workload, label }] : [];
  });
}

function decide(context: Context): RestoreDecision[] {
  const byLabel = groupBy(earlierLabels(context), ({ workload, label }) => `${workload.object.id} ${label.key}`);
  return [...byLabel.values()].flatMap((group): RestoreDecision[] => {
    const earlier = group[0] as EarlierLabel;
    const { workload, label } = earlier;
    const [object, value] = [workload.object, workload.labels.get(label.key)];
    if (value === undefined) return [{ ...earlier, type: 'label-restored', object, edits: labelPods(workload, label) }];
    return mayEqual(value, label.value) ? [] : [{ ...earlier, type: 'label-contradicted', object }];
  });
}

function describe(
  { type, object, selector, workload, label }: RestoreDecision,
  { baseline, host }: Context,
): Finding[] {
  if (type === 'label-restored') {
    const deployed = baseline?.deployedSelector(selector);
    const earlier = (deployed && !baseline?.deployed(object) && baseline?.inventory.reach(deployed)) || [];
    if (earlier.length === 0) return [];
    const told = {
      problem: `It is new, and is taken for ${names(earlier)} renamed, which has left the input.`,
      outcome: "So it takes over that one's label, and the selectors that ask for it stay narrowed.",
      inWords: `${verbToAdd(host)} ${formatLabels([label])} to its pods.`,
    };
    const remedy = `Delete ${names(earlier)} if your sync does not prune it.`;
    const taken = finding('deployed-identity', 'fixed', podLabelsOf(workload), told, remedy);
    const isAlike = earlier.every((old) => isDeepStrictEqual(launchOf(old), launchOf(workload)));
    if (isAlike || declaredTargets(selector.object)) return [taken];
    const doubt = {
      problem: `It takes the place of ${names(earlier)} under ${describeSelector(selector)}, but has other arguments or variables.`,
      cost: 'If this is no rename, it gets what was meant for that one.',
    };
    const advice = `In that case, delete the old one's Services and policies too, or name their owner in ${TARGETS}.`;
    return [taken, finding('wide-selector', 'warning', podLabelsOf(workload), doubt, advice)];
  }
  const isOwn = selector.location.role === 'controller';
  const message = `Its pods now get ${label.key}=${workload.labels.get(label.key)}, but the deployed selector of ${describeSelector(selector)} holds ${formatLabels([label])}${isOwn ? ' and is immutable' : ', and would lose them'}.`;
  const widen = isOwn
    ? ''
    : `, or annotate ${names([selector])} with ${IGNORE}: deployed-identity for one sync, which widens it`;
  const remedy = `Set the label back to ${label.value}, or ${waysToMove(object, host)}${widen}.`;
  return [
    finding('deployed-identity', 'error', { object, path: [...workload.labelsPath, label.key] }, message, remedy),
  ];
}

/** Puts each label that was given earlier back on its pods. Its selectors get it with the other rewrites. */
export const restoreIdentities: Rewrite<RestoreDecision> = { waivedBy: null, isRequested: true, decide, describe };
