import { setTimeout as sleep } from 'node:timers/promises';
import { migrationId } from '../baseline/migrations.ts';
import { CannotRun } from '../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import type { Mapping, Value } from '../manifests/value.ts';
import type { Journal } from './journal.ts';
import type { MigratedKind } from './kinds.ts';
import { isMarked } from './successor.ts';
import type { Workspace } from './workspace.ts';

/** What each step works with. A step may run twice, so it looks at the cluster before it writes. */
export interface Task {
  workload: KubeObject;
  kind: MigratedKind;
  journal: Journal;
  space: Workspace;
}

type LabelChanges = Readonly<Record<string, string | null>>;

/** Controllers watch pods and Services apart, and must have seen one change before the next is made. */
export function letWatchersCatchUp(): Promise<void> {
  return sleep(1000);
}

export const count = (object: KubeObject, path: string): number => fieldsOf(object).at(path).number() ?? 0;

export const isBeingDeleted = (object: KubeObject): boolean =>
  fieldsOf(object).at('metadata.deletionTimestamp').present;

export function isReady(pod: KubeObject): boolean {
  const isTrue = (each: Field): boolean =>
    each.key('type').string() === 'Ready' && each.key('status').string() === 'True';
  return !isBeingDeleted(pod) && fieldsOf(pod).each('status.conditions[]').some(isTrue);
}

/** A merge patch for those of the changes that the object lacks. */
export function labelPatch({ labels }: Pick<KubeObject, 'labels'>, changes: LabelChanges): Mapping | undefined {
  return Object.entries(changes).every(([key, value]) => (labels.get(key) ?? null) === value)
    ? undefined
    : { metadata: { labels: { ...changes } } };
}

/** The reference by which the workload with this uid controls a child. */
export function asOwner({ workload, kind }: Pick<Task, 'workload' | 'kind'>, uid: string): Mapping {
  const { apiVersion } = kind.resource;
  return { apiVersion, kind: workload.kind, name: workload.name, uid, controller: true, blockOwnerDeletion: true };
}

/** Its owners with one swapped for another in a single write, so that it is never an orphan for a neighbour to adopt. */
export function swapOwner(object: KubeObject, from: Value | undefined, to?: Mapping): Value[] {
  const others = fieldsOf(object)
    .each('metadata.ownerReferences[]')
    .filter((owner) => owner.key('uid').value !== from);
  return [...others.map(({ value }) => value ?? null), ...(to ? [to] : [])];
}

export function foreignWorkload({ workload }: Task): CannotRun {
  return new CannotRun(
    `something else has created or replaced ${nameOf(workload)} in the meantime, most likely a sync. Suspend that, and delete nothing: the next run takes it over`,
  );
}

/** The workload that this migration created. */
export async function getSuccessor(task: Task): Promise<KubeObject> {
  const { workload, kind, space } = task;
  const found = await space.get(kind.resource, workload.name);
  if (!found)
    throw new CannotRun(`${nameOf(workload)} was deleted during its migration. The next run creates it again`);
  if (!isMarked(found.body, migrationId(workload))) throw foreignWorkload(task);
  return found;
}
