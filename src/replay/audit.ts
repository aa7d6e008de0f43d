// Audit mode repeats the edits that are deployed, and makes no other.
import type { Baseline } from '../baseline/baseline.ts';
import { SECTIONS } from '../kubernetes/kind-facts.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { pins } from '../kubernetes/selectors/query.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { startsWith } from '../manifests/value.ts';
import { shownValue } from '../rules/propagation/unread.ts';
import { METADATA_LABELS, type Edit } from '../rules/rule.ts';
import { deployedValueAt } from './counterparts.ts';
import { isDeployedValue } from './downtime.ts';
import type { Harm } from './harm.ts';

/** A label for a workload that comes back or is renamed, and without which a deployed selector would have to widen. */
function isAskedFor({ object, path, value }: Edit, baseline: Baseline): boolean {
  const { inventory } = baseline;
  const map = path.slice(0, -1).join();
  const isLabel = [workloadOf(object)?.labelsPath, METADATA_LABELS].some((each) => each?.join() === map);
  if (!isLabel || typeof value !== 'string') return false;
  return inventory.selectors.some(
    (selector) =>
      selector.object.namespace === object.namespace &&
      pins(selector.query, { key: String(path.at(-1)), value }) &&
      inventory
        .reach(selector)
        .every((each) => baseline.isInInput(selector.object) && !baseline.isInInput(each.object)),
  );
}

function isShownByPods({ object, path, value }: Edit, baseline: Baseline): boolean {
  const section = SECTIONS.find((each) => each === path.at(-2));
  return section !== undefined && shownValue(object, section, String(path.at(-1)), baseline) === value;
}

function isNew({ object, path, value }: Edit, baseline: Baseline | undefined): boolean {
  if (value === undefined) return false;
  const deployed = baseline?.deployed(object);
  if (!baseline) return true;
  if (!deployed) return ![isAskedFor, isShownByPods].some((holds) => holds({ object, path, value }, baseline));
  // An identity label goes on the workload with its pods, and a lock records it only on those.
  const isOwnLabel = startsWith(path, METADATA_LABELS);
  if (isOwnLabel && workloadOf(deployed)?.labels.get(String(path.at(-1))) === value) return false;
  return !isDeployedValue(value, deployedValueAt(object, path, deployed), baseline.snapshot);
}

export function auditHarm(object: KubeObject, proposed: readonly Edit[], baseline: Baseline | undefined): Harm[] {
  const edits = proposed.filter((edit) => isNew(edit, baseline));
  const workload = baseline?.deployed(object) && workloadOf(object);
  const template = workload && !workload.kind.runsToCompletion ? workload.labelsPath.slice(0, -2) : undefined;
  const restarts = edits.some(({ path }) => template && startsWith(path, template));
  return edits.length > 0 ? [{ object, reason: 'audit', restarts }] : [];
}
