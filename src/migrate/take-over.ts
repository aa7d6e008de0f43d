// The steps that take the children from the old workload and remove it.
import { MIGRATION_KEY } from '../baseline/migrations.ts';
import { CannotRun } from '../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt, withValue, type Mapping } from '../manifests/value.ts';
import { CLAIM, POD, REPLICA_SET } from './kinds.ts';
import { moveServices } from './services.ts';
import { count, isBeingDeleted, labelPatch, letWatchersCatchUp, swapOwner, type Task } from './task.ts';
import { ownerUids, uidOf } from './workspace.ts';

/** The workload changed between the plan and the first write, so nothing has been done. */
export class PlanOutdated extends CannotRun {}

const finalizersOf = (object: KubeObject): string[] => fieldsOf(object).at('metadata.finalizers').strings();
const oldUid = ({ journal }: Task): string => uidOf({ body: journal.state.old });

async function getOld(task: Task): Promise<KubeObject | undefined> {
  const found = await task.space.get(task.kind.resource, task.workload.name);
  return found && uidOf(found) === oldUid(task) ? found : undefined;
}

/** A workload that is being deleted stops acting, and keeps its children for as long as a finalizer keeps it. */
export async function stop(
  { space, kind }: Task,
  workload: KubeObject,
  check?: (current: KubeObject) => void,
): Promise<void> {
  await space.patch(kind.resource, workload, (current) => {
    if (finalizersOf(current).includes(MIGRATION_KEY)) return undefined;
    check?.(current);
    return { metadata: { finalizers: [...finalizersOf(current), MIGRATION_KEY] } };
  });
  if (!isBeingDeleted(workload)) await space.delete(kind.resource, workload);
}

export async function freeze(task: Task): Promise<void> {
  const { workload, journal } = task;
  const outdated = new PlanOutdated(
    `${nameOf(workload)} has changed since the plan was made. Nothing was done: run this again`,
    { retryable: true },
  );
  const old = await getOld(task);
  if (!old) throw outdated;
  await stop(task, old, (current) => {
    const isSame = (path: string[]): boolean =>
      toJson(valueAt(current.body, path)) === toJson(valueAt(journal.state.old, path));
    if (!isSame(['spec', 'template']) || !isSame(['metadata', 'deletionTimestamp'])) throw outdated;
  });
}

/** An empty ReplicaSet is history with the old labels, and goes with the old Deployment. */
function isInUse(child: KubeObject): boolean {
  return child.kind === 'Pod' || ['spec.replicas', 'status.replicas'].some((path) => count(child, path) > 0);
}

/** Moves whatever the old workload still owns to the journal. Claims are left with no owner, which nothing collects. */
async function takeChildren(task: Task): Promise<void> {
  const { space, kind, journal } = task;
  const { marks } = journal.state;
  for (const child of (await space.ownedBy(kind.children, oldUid(task))).filter(isInUse)) {
    await space.patch(kind.children, child, (current) => {
      if (!ownerUids(current).includes(oldUid(task))) return undefined;
      const ownerReferences = swapOwner(current, oldUid(task), journal.owner);
      return kind.children === POD
        ? { metadata: { ownerReferences, labels: marks } }
        : { metadata: { ownerReferences }, spec: { template: { metadata: { labels: marks } } } };
    });
  }
  for (const claim of await space.ownedBy(CLAIM, oldUid(task))) {
    await space.patch(CLAIM, claim, (current) => ({ metadata: { ownerReferences: swapOwner(current, oldUid(task)) } }));
  }
}

export async function hold(task: Task): Promise<void> {
  const { space, kind, journal } = task;
  const { marks } = journal.state;
  await takeChildren(task);
  const held = await space.ownedBy(kind.children, journal.owner.uid as string);
  for (const set of kind.children === REPLICA_SET ? held : []) {
    await space.patch(REPLICA_SET, set, (current) => {
      const template = labelPatch({ labels: fieldsOf(current).at('spec.template.metadata.labels').stringMap() }, marks);
      return template && { spec: { template } };
    });
  }
  for (const pod of kind.children === REPLICA_SET ? await space.ownedBy(POD, ...held.map(uidOf)) : held)
    await space.patch(POD, pod, (current) => labelPatch(current, marks));
}

export async function bridge(task: Task): Promise<void> {
  await letWatchersCatchUp();
  // A ReplicaSet may have made a pod from its template as it was a moment before.
  await hold(task);
  await moveServices(task, ({ interim }) => interim);
}

/** Pods that are owned directly take on the new labels in place, so their Services can move before the new workload exists. */
export async function relabel(task: Task): Promise<void> {
  const { space, kind, journal } = task;
  const { relabel: changes, marks } = journal.state;
  const isBridged = MIGRATION_KEY in marks;
  if (isBridged) await letWatchersCatchUp();
  const stale = Object.fromEntries(kind.staleLabels?.map((key) => [key, null]) ?? []);
  for (const child of await space.ownedBy(kind.children, journal.owner.uid as string)) {
    await space.patch(kind.children, child, (current) => labelPatch(current, { ...changes, ...stale }));
  }
  if (!isBridged || kind.children !== POD) return;
  await letWatchersCatchUp();
  await moveServices(task, ({ interim, final }) => interim && final);
}

export async function remove(task: Task): Promise<void> {
  const { space, kind, journal, workload } = task;
  const old = await getOld(task);
  if (!old) return;
  const replicas = ['spec', 'replicas'];
  // An autoscaler may have moved the count since the plan was made.
  if (valueAt(old.body, replicas) !== valueAt(journal.state.old, replicas)) {
    await journal.record({ old: withValue(journal.state.old, replicas, valueAt(old.body, replicas)) as Mapping });
  }
  await takeChildren(task);
  await space.patch(kind.resource, old, (current) => ({
    metadata: { finalizers: finalizersOf(current).filter((each) => each !== MIGRATION_KEY) },
  }));
  await space.wait(async () => ((await getOld(task)) ? `the old ${nameOf(workload)} to go` : undefined));
}
