import type { Baseline } from '../../baseline/baseline.ts';
import { only } from '../../collections.ts';
import { formatLabels, IDENTITY_KEYS, type Label } from '../../kubernetes/labels.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { mayHold, pinnedLabel, type Requirement } from '../../kubernetes/selectors/query.ts';
import { describeSelector, isEditable, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { mayEqual } from '../../manifests/placeholders.ts';
import { declaredTargets, IGNORE, isWaived } from '../annotations.ts';
import { waysToMove } from '../phrases.ts';
import {
  emptyOutcome,
  finding,
  METADATA_LABELS,
  setLabel,
  type Context,
  type Edit,
  type Finding,
  type Rewrite,
} from '../rule.ts';
import { namesake, targetKeysOf } from './owners.ts';

/** A deployed selector holds an identity label of this workload's, and the input's same selector lacks only that. */
export interface EarlierLabel {
  selector: Selector;
  workload: Workload;
  label: Label;
}

function sameRequirement(a: Requirement, b: Requirement): boolean {
  return (
    a.key === b.key &&
    a.operator === b.operator &&
    a.values.length === b.values.length &&
    a.values.every((value) => b.values.some((other) => mayEqual(value, other)))
  );
}

export function lostIdentity({ query: { requirements } }: Selector, deployed: Selector): Label | undefined {
  if (requirements.length === 0 || deployed.query.requirements.length !== requirements.length + 1) return undefined;
  const lost = only(
    deployed.query.requirements.filter((each) => !requirements.some((other) => sameRequirement(each, other))),
  );
  const label = lost && pinnedLabel(lost);
  return label && IDENTITY_KEYS.includes(label.key) && !requirements.some(({ key }) => key === label.key)
    ? label
    : undefined;
}

/** Only a selector that syncguard could have narrowed is held to that. Others were widened on purpose. */
function couldHaveNarrowed(selector: Selector, workload: Workload, { inventory, settings }: Context): boolean {
  if (isWaived(selector.object, 'wide-selector', settings)) return false;
  const targets = declaredTargets(selector.object);
  if (targets?.length) return targets.every((target) => targetKeysOf(workload, inventory).includes(target));
  return selector.location.role === 'subject'
    ? namesake(selector.object, [workload]) !== undefined
    : selector.location.role !== 'peer';
}

function holderOf(
  selector: Selector,
  deployed: Selector,
  context: Context,
  baseline: Baseline,
  current: ReadonlyMap<Workload, Workload>,
): Workload | undefined {
  if (selector.location.role === 'controller') return context.inventory.workloadRunBy(selector.object);
  const running = only(baseline.inventory.reach(deployed));
  const workload = running && current.get(running);
  const isStillItsOwn = workload && selector.query.requirements.every((each) => mayHold(each, workload.labels));
  return isStillItsOwn && couldHaveNarrowed(selector, workload, context) ? workload : undefined;
}

export function earlierLabels(context: Context): EarlierLabel[] {
  const { inventory, baseline, settings } = context;
  if (!baseline?.snapshot.objects.length) return [];
  const current = new Map<Workload, Workload>();
  for (const workload of inventory.workloads) {
    const running = inventory.owns(workload.object) && baseline.deployedWorkload(workload);
    if (running) current.set(running, workload);
  }
  return inventory.selectors.flatMap((selector) => {
    if (
      !inventory.owns(selector.object) ||
      !isEditable(selector) ||
      isWaived(selector.object, 'deployed-identity', settings)
    )
      return [];
    const deployed = baseline.deployedSelector(selector);
    const label = deployed && lostIdentity(selector, deployed);
    const workload = deployed && label && holderOf(selector, deployed, context, baseline, current);
    if (!label || !workload || !inventory.owns(workload.object)) return [];
    const canCarry = workload.labels.has(label.key) || (workload.kind.takesIdentity && !workload.object.encrypted);
    return canCarry ? [{ selector, workload, label }] : [];
  });
}

/** A new identity label goes on the template, and on the workload unless it has that key. */
export function labelPods({ object, labelsPath }: Workload, label: Label): Edit[] {
  return [
    setLabel(object, labelsPath, label),
    ...(object.labels.has(label.key) ? [] : [setLabel(object, METADATA_LABELS, label)]),
  ];
}

function contradiction({ selector, workload, label }: EarlierLabel, value: string): Finding {
  const isOwn = selector.location.role === 'controller';
  return finding(
    'deployed-identity',
    'error',
    { object: workload.object, path: [...workload.labelsPath, label.key] },
    `Its pods now get ${label.key}=${value}, but the deployed selector of ${describeSelector(selector)} holds ${formatLabels([label])}${isOwn ? ' and is immutable' : ', and would lose them'}.`,
    `Set the label back to ${label.value}, or ${isOwn ? waysToMove(workload.object) : `${waysToMove(workload.object)}, or annotate ${nameOf(selector.object)} with ${IGNORE}: deployed-identity for one sync, which widens it`}.`,
  );
}

/** Puts each label that was given earlier back on its pods. Its selectors get it with the other rewrites. */
export const restoreIdentities: Rewrite = (context) => {
  const outcome = emptyOutcome();
  const done = new Set<string>();
  for (const earlier of earlierLabels(context)) {
    const { workload, label } = earlier;
    const value = workload.labels.get(label.key);
    const key = `${workload.object.id} ${label.key}`;
    if (done.has(key)) continue;
    done.add(key);
    if (value === undefined) outcome.edits.push(...labelPods(workload, label));
    else if (!mayEqual(value, label.value)) outcome.findings.push(contradiction(earlier, value));
  }
  return outcome;
};
