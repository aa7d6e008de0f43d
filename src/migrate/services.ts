import { hasLabel, listLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { POD, SERVICE } from './kinds.ts';
import { successorObject } from './rehearse.ts';
import { isDone, type State } from './state.ts';
import { hasFieldsOfOurs } from './successor.ts';
import { isReady, type Task } from './task.ts';

export type ServiceMove = State['services'][number];

export const selectorMap = (service: KubeObject): Labels => fieldsOf(service).at('spec.selector').stringMap();

export async function moveServices(
  { space, journal }: Task,
  selectorFor: (move: ServiceMove) => Record<string, string> | undefined,
): Promise<void> {
  for (const move of journal.state.services) {
    const wanted = selectorFor(move);
    const service = wanted && (await space.get(SERVICE, move.name));
    if (!wanted || !service) continue;
    await space.patch(SERVICE, service, (current) => {
      const selector = selectorMap(current);
      const surplus = [...selector.keys()].filter((key) => !Object.hasOwn(wanted, key));
      if (surplus.length === 0 && Object.entries(wanted).every(([key, value]) => selector.get(key) === value))
        return undefined;
      return { spec: { selector: { ...Object.fromEntries(surplus.map((key) => [key, null])), ...wanted } } };
    });
  }
}

/** Puts each Service where the steps so far have left it, since a stray apply may have moved it. */
export function restoreServices(task: Task): Promise<void> {
  const { state } = task.journal;
  const isRelabelled = task.kind.children === POD && isDone(state, 'relabel');
  return moveServices(task, ({ interim, final }) => {
    if (isDone(state, 'narrow') || (isRelabelled && interim)) return final;
    return isDone(state, 'bridge') ? interim : undefined;
  });
}

/** A Service that was not bridged in time, and misses the new pods, moves as soon as one of them is ready. */
export async function followPods(task: Task): Promise<void> {
  const { space, journal } = task;
  const labels = workloadOf(successorObject({ ...task, state: journal.state }))?.labels as Labels;
  for (const move of journal.state.services.filter(({ interim }) => !interim)) {
    const service = await space.get(SERVICE, move.name);
    const current = service ? listLabels(selectorMap(service)) : [];
    if (current.every((each) => hasLabel(labels, each) || move.final[each.key] === each.value)) continue;
    const ready = (await space.list(POD)).filter(isReady);
    const hasPods = (selector: readonly Label[]): boolean =>
      ready.some((pod) => selector.every((each) => hasLabel(pod.labels, each)));
    if (hasPods(listLabels(new Map(Object.entries(move.final)))) || !hasPods(current))
      await moveServices(task, (each) => (each === move ? move.final : undefined));
  }
}

/** Moving a selector made syncguard its manager, which a later server-side apply would conflict with. */
export async function restoreServiceManagers({ space, journal }: Task): Promise<void> {
  for (const { name, managedFields } of journal.state.services) {
    const service = await space.get(SERVICE, name);
    if (!service) continue;
    await space.patch(SERVICE, service, ({ body }) =>
      // A list with one empty entry is how the API server is told to clear it.
      hasFieldsOfOurs(body)
        ? { metadata: { managedFields: managedFields.length > 0 ? managedFields : [{}] } }
        : undefined,
    );
  }
}
