import { splitType } from '../../kubernetes/api-types.ts';
import { objectId } from '../../kubernetes/objects.ts';
import { AUTOSCALERS, scaleTargetOf } from '../../kubernetes/references.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { finding, type Check } from '../rule.ts';
import { eachOwn, subjectsOfType } from './sight.ts';

const KINDS = [...WORKLOAD_KINDS.keys()].map((type) => splitType(type).kind);
const SCALABLE = [...WORKLOAD_KINDS]
  .filter(([, kind]) => kind.selector && !kind.runsToCompletion)
  .map(([type]) => type);

/** An autoscaler whose target is not there, while a workload of that name and another kind is. */
export const checkAutoscalers: Check = (context) => {
  const { inventory, baseline } = context;
  return eachOwn(subjectsOfType(inventory, Object.keys(AUTOSCALERS)), context, ({ object }) => {
    const { type, name, path } = scaleTargetOf(object);
    const [{ kind, group }, id] = [splitType(type), objectId(type, object.namespace, name)];
    // A custom resource may be in another application, and make the workload of its name.
    if (!KINDS.includes(kind) || isOpaque(type) || inventory.get(id)) return [];
    const other = SCALABLE.map((each) => inventory.get(objectId(each, object.namespace, name))).find(Boolean);
    if (!other) return [];
    const left = baseline?.inventory.get(id) ? 'this sync leaves out' : 'is not there';
    const [asked, actual] =
      kind === other.kind
        ? [`in ${group ? `the group ${group}` : 'the core group'}`, `has apiVersion: ${other.apiVersion}`]
        : [`named ${name}`, `is a ${other.kind}`];
    const message = {
      problem: `Its target is a ${kind} ${asked}, which ${left}. The workload ${name} ${actual}.`,
      cost: 'That workload is never scaled.',
    };
    const isPerNode = other.kind === 'DaemonSet' && object.kind !== 'VerticalPodAutoscaler';
    const remedy = isPerNode
      ? 'Remove it: a DaemonSet has no replicas.'
      : `Set apiVersion: ${other.apiVersion} and kind: ${other.kind} in the target.`;
    return [finding('wrong-scale-target', 'warning', { object, path }, message, remedy)];
  });
};
