import type { Inventory } from '../../kubernetes/inventory.ts';
import type { Label } from '../../kubernetes/labels.ts';
import { narrowed, pinnedLabel, requireLabel, type Requirement } from '../../kubernetes/selectors/query.ts';
import { labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { valueAt, type Value } from '../../manifests/value.ts';
import { METADATA_LABELS, setLabel, type Edit } from '../rule.ts';
import { setOf } from './collisions.ts';
import type { SelectorDecision } from './decisions.ts';

/** A new identity label goes on the template, and on the workload unless it has that key. */
export function labelPods({ object, labelsPath }: Workload, label: Label): Edit[] {
  const own = object.labels.has(label.key) ? [] : [setLabel(object, METADATA_LABELS, label)];
  return [setLabel(object, labelsPath, label), ...own];
}

function askFor(selector: Selector, requirement: Requirement): Edit {
  const { object } = selector;
  const label = pinnedLabel(requirement);
  if (label) return setLabel(object, labelsPath(selector), label);
  const path = [...selector.path, 'matchExpressions'];
  const present = (valueAt(object.body, path) ?? []) as Value[];
  return { object, path, value: [...present, { ...requirement, values: [...requirement.values] }] };
}

/** The decision with its edits, and with what each selector that they change is to reach. */
export function emit(decision: SelectorDecision, inventory: Inventory): SelectorDecision {
  if (decision.type === 'narrowed' || decision.type === 'label-kept') {
    const { selector, targets, edits = [] } = decision;
    const added = decision.type === 'narrowed' ? decision.requirements : [requireLabel(decision.label)];
    const own = added.map((each) => askFor(selector, each));
    return { ...decision, edits: [...edits, ...own], expected: [{ selector, reach: targets }] };
  }
  if (decision.type !== 'labelled') return decision;
  const { workload, label, narrows } = decision;
  const isNew = !workload.labels.has(label.key);
  const edits = [
    ...(isNew ? labelPods(workload, label) : []),
    ...narrows.map((each) => askFor(each, requireLabel(label))),
  ];
  const expected = narrows.map((selector) => {
    // A selector that its template contradicts, or meets only through a placeholder, does not reach its own pods.
    const own = setOf(inventory.reach(selector)).has(workload) ? [workload] : [];
    return { selector, reach: isNew ? own : inventory.reach(selector, narrowed(selector.query, [label])) };
  });
  return { ...decision, edits, expected };
}
