import type { Baseline } from '../../baseline/baseline.ts';
import { flatMap } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { formatLabels, IDENTITY_KEYS, labelOf, withLabels, WORKLOAD_KEY, type Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { pins } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { IGNORE } from '../annotations.ts';
import type { Context } from '../context.ts';
import { finding, podLabelsOf, type Decided, type Finding, type Rewrite } from '../rule.ts';
import { ADDED_KEYS, madeUpValues } from './candidates.ts';
import { labelPods } from './emit.ts';

export type GivenLabelDecision = Decided<'label-stays'> & { workload: Workload; label: Label };

/** A deployed selector that this sync leaves alone has no pods but by this label. */
function isNeededOutside(
  { object, labels }: Workload,
  label: Label,
  baseline: Baseline,
  inventory: Inventory,
): boolean {
  const isOutside = ({ object: { id } }: Selector): boolean => !inventory.owns(inventory.get(id) as KubeObject);
  return baseline.inventory
    .selectorsOver('pods')
    .affected(labels, withLabels(labels, [label]), object.namespace)
    .some((selector) => pins(selector.query, label) && isOutside(selector) && inventory.reach(selector).length === 0);
}

function labelsToKeep(workload: Workload, { inventory, baseline }: Context): Label[] {
  const { object, labels, kind } = workload;
  const running =
    kind.takesIdentity && inventory.owns(object) && !object.encrypted && baseline?.deployedWorkload(workload);
  if (!baseline || !running || isOpaque(valueAt(object.body, workload.labelsPath))) return [];
  const dropped = IDENTITY_KEYS.flatMap((key) => (labels.has(key) ? [] : (labelOf(running.labels, key) ?? [])));
  const isOurs = ({ key, value }: Label): boolean =>
    ADDED_KEYS.includes(key) && (key === WORKLOAD_KEY || [...madeUpValues(object)].includes(value));
  // The input's own selectors may count on the label being gone.
  const isInTheWay = (label: Label): boolean =>
    inventory
      .selectorsOver('pods')
      .affected(labels, withLabels(labels, [label]), object.namespace)
      .some((each) => inventory.owns(each.object) && inventory.reach(each).length > 0);
  return dropped.filter(
    (label) => (isOurs(label) || isNeededOutside(workload, label, baseline, inventory)) && !isInTheWay(label),
  );
}

function describe({ workload, label }: GivenLabelDecision): Finding[] {
  const message = `Kept ${formatLabels([label])}, which its deployed pods have. Taking it off would restart them, and other selectors may rest on it.`;
  const remedy = `To let it go, annotate the workload, and each Service or other object whose selector holds it, with ${IGNORE}: deployed-identity for one sync.`;
  return [finding('deployed-identity', 'fixed', podLabelsOf(workload), message, remedy)];
}

/** An identity label stays on deployed pods when the reason for it has gone, or is not in this input. */
export const keepGivenLabels: Rewrite<GivenLabelDecision> = {
  waivedBy: 'deployed-identity',
  isRequested: true,
  decide: (context) =>
    flatMap(
      context.baseline?.snapshot.objects.length && !context.host.appliesInput ? context.inventory.workloads : [],
      (workload) =>
        labelsToKeep(workload, context).map((label) => {
          return { type: 'label-stays', object: workload.object, workload, label, edits: labelPods(workload, label) };
        }),
    ),
  describe,
};
