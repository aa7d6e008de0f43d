// The steps that create the new workload and give it the children.
import { MIGRATION_KEY, migrationId } from '../baseline/migrations.ts';
import { hasStatus } from '../cluster/api-error.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { NO_SCHEDULER } from '../kubernetes/workloads/kinds.ts';
import { isRolledOut, rolloutHold } from '../kubernetes/workloads/rollout.ts';
import { Field } from '../manifests/field.ts';
import { isMapping, valueAt, withFieldsOf, withValue, type Mapping } from '../manifests/value.ts';
import { POD, REPLICA_SET, REVISION } from './kinds.ts';
import { restartsPods } from './plan.ts';
import { fitsOnceOneIsGone } from './preflight.ts';
import { followPods, moveServices, restoreServiceManagers } from './services.ts';
import { handedBack, hasFieldsOfOurs, isMarked, marked, successorOf } from './successor.ts';
import {
  asOwner,
  count,
  foreignWorkload,
  getSuccessor,
  isBeingDeleted,
  isReady,
  labelPatch,
  letWatchersCatchUp,
  swapOwner,
  type Task,
} from './task.ts';
import { ownerUids, uidOf } from './workspace.ts';

const REVISION_HASH = 'controller-revision-hash';

const createdAt = (object: KubeObject): string => fieldsOf(object).at('metadata.creationTimestamp').string() ?? '';
const hasObserved = (object: KubeObject): boolean =>
  count(object, 'status.observedGeneration') >= count(object, 'metadata.generation');
const isUnschedulable = (pod: KubeObject): boolean => fieldsOf(pod).at('spec.schedulerName').string() === NO_SCHEDULER;

function wanted({ workload, journal: { state } }: Task, isBridged: boolean): Mapping {
  const id = migrationId(workload);
  const body = marked(successorOf(state.old, state.manifest, workload.namespace), id);
  return isBridged ? (withValue(body, ['spec', 'template', 'metadata', 'labels', MIGRATION_KEY], id) as Mapping) : body;
}

export async function create(task: Task): Promise<void> {
  const { space, kind, workload, journal } = task;
  const found = await space.get(kind.resource, workload.name);
  if (found && !isMarked(found.body, migrationId(workload))) throw foreignWorkload(task);
  if (found) return;
  await space.wait(async () => {
    try {
      return void (await space.create(kind.resource, kind.idle(wanted(task, journal.state.bridged))));
    } catch (error) {
      if (hasStatus(error, 409)) throw foreignWorkload(task);
      if (fitsOnceOneIsGone(error, kind.resource))
        return `the quota to notice that the old ${nameOf(workload)} is gone`;
      throw error;
    }
  });
}

export async function adopt(task: Task): Promise<void> {
  const { space, kind, workload, journal } = task;
  const uid = uidOf(await getSuccessor(task));
  const holder = journal.owner.uid as string;
  for (const child of await space.ownedBy(kind.children, holder)) {
    await space.patch(kind.children, child, (current) =>
      ownerUids(current).includes(holder)
        ? {
            metadata: {
              ownerReferences: swapOwner(current, holder, asOwner(task, uid)),
              labels: { ...journal.state.relabel, [MIGRATION_KEY]: null },
            },
          }
        : undefined,
    );
  }
  // Let loose before its controller has seen them, it would start a full second set of pods.
  await space.wait(async () => {
    const [current, children] = [await getSuccessor(task), await space.ownedBy(kind.children, uid)];
    const running = children
      .filter((child) => !isUnschedulable(child))
      .reduce((sum, child) => sum + (kind.children === REPLICA_SET ? count(child, 'status.replicas') : 1), 0);
    const hasSeen = kind.makesPendingPods
      ? children.filter(isUnschedulable).length <= Math.max(0, count(current, kind.counts[0]) - running)
      : count(current, 'status.replicas') >= Math.min(running, count(current, 'spec.replicas'));
    return hasSeen && count(current, 'status.observedGeneration') > 0
      ? undefined
      : `the new ${nameOf(workload)} to see its pods`;
  });
}

async function put(task: Task, next: Mapping): Promise<void> {
  await task.space.replace(task.kind.resource, await getSuccessor(task), ({ body }) => {
    // Its controller's annotations and an autoscaler's count are newer than the journal's.
    const annotations = [body, next]
      .map((each) => valueAt(each, ['metadata', 'annotations']))
      .filter(isMapping)
      .reduce((all, each) => ({ ...all, ...each }), {});
    return withFieldsOf(body, withValue(next, ['metadata', 'annotations'], annotations), [['spec', 'replicas']]);
  });
}

/**
 * A pod counts as up to date by a hash of its template, and that differs between Kubernetes releases. Where the template
 * is the same, the pods are given the new controller's hash before it may replace any.
 */
async function markPodsCurrent(task: Task): Promise<void> {
  const { space, workload, journal } = task;
  const { state } = journal;
  const strategy = new Field(state.old, [], workload.origin, '').at('spec.updateStrategy');
  if (restartsPods(state) || state.mended || strategy.key('type').string() === 'OnDelete') return;
  await put(task, withValue(wanted(task, false), ['spec', 'updateStrategy'], { type: 'OnDelete' }) as Mapping);
  await space.wait(async () =>
    hasObserved(await getSuccessor(task)) ? undefined : `${nameOf(workload)} to record its template`,
  );
  const uid = uidOf(await getSuccessor(task));
  const [newest] = (await space.ownedBy(REVISION, uid)).sort((a, b) => count(b, 'revision') - count(a, 'revision'));
  const hash = newest?.labels.get(REVISION_HASH) ?? newest?.name;
  const partition = strategy.at('rollingUpdate.partition').number() ?? 0;
  const wasCurrent = (pod: KubeObject): boolean =>
    createdAt(pod) <= journal.createdAt && (partition === 0 || Number(pod.name.split('-').at(-1)) >= partition);
  for (const pod of hash === undefined ? [] : (await space.ownedBy(POD, uid)).filter(wasCurrent))
    await space.patch(POD, pod, (current) => labelPatch(current, { [REVISION_HASH]: hash as string }));
  await letWatchersCatchUp();
}

export async function release(task: Task): Promise<void> {
  if (task.kind.children === POD) await markPodsCurrent(task);
  await put(task, wanted(task, task.journal.state.bridged));
}

/**
 * Pods that never served, and that their controller would wait on for ever: those that an idle DaemonSet made, and a
 * StatefulSet's pods of a template that was mended.
 */
async function deleteStuckPods({ space, kind, journal }: Task, successor: KubeObject): Promise<void> {
  if (kind.children !== POD || !hasObserved(successor)) return;
  const revision = fieldsOf(successor).at('status.updateRevision').string();
  const isSuperseded = (pod: KubeObject): boolean =>
    journal.state.mended === true &&
    revision !== undefined &&
    pod.labels.get(REVISION_HASH) !== revision &&
    createdAt(pod) >= createdAt(successor) &&
    !isReady(pod);
  for (const pod of await space.ownedBy(POD, uidOf(successor))) {
    if ((isUnschedulable(pod) || isSuperseded(pod)) && !isBeingDeleted(pod)) await space.delete(POD, pod);
  }
}

export async function roll(task: Task): Promise<void> {
  await task.space.wait(async () => {
    const successor = await getSuccessor(task);
    await deleteStuckPods(task, successor);
    await followPods(task);
    const [total, updated, ready] = task.kind.counts;
    // Under OnDelete or a partition the old pods stay, with the new labels.
    const isDone =
      isRolledOut(successor) ||
      (rolloutHold(successor) !== undefined && count(successor, ready) >= count(successor, total));
    return isDone
      ? undefined
      : `the rollout of ${nameOf(successor)}: ${count(successor, updated)} of ${count(successor, total)} updated, ${count(successor, ready)} ready`;
  });
}

export function narrow(task: Task): Promise<void> {
  return moveServices(task, ({ final }) => final);
}

export async function unbridge(task: Task): Promise<void> {
  await letWatchersCatchUp();
  await put(task, wanted(task, false));
  await roll(task);
}

/** History that holds the old labels or the migration's cannot be rolled back to. */
async function deleteUnusableHistory({ space, kind, journal }: Task, successor: KubeObject): Promise<void> {
  const history = kind.children === POD ? REVISION : REPLICA_SET;
  for (const entry of await space.ownedBy(history, uidOf(successor))) {
    const template = fieldsOf(entry).at(history === REVISION ? 'data.spec.template' : 'spec.template');
    const labels = template.at('metadata.labels').stringMap();
    const isUnusable =
      template.at('spec.schedulerName').string() === NO_SCHEDULER ||
      labelPatch({ labels }, { ...journal.state.relabel, [MIGRATION_KEY]: null });
    if (isUnusable && count(entry, 'spec.replicas') + count(entry, 'status.replicas') === 0)
      await space.delete(history, entry);
  }
}

export async function tidy(task: Task): Promise<void> {
  const { space, kind, workload, journal } = task;
  const successor = await space.get(kind.resource, workload.name);
  await restoreServiceManagers(task);
  if (!successor) return;
  await deleteUnusableHistory(task, successor);
  await space.patch(kind.resource, successor, (current) => labelPatch(current, { [MIGRATION_KEY]: null }));
  await space.patch(kind.resource, (await space.get(kind.resource, workload.name)) ?? successor, ({ body }) =>
    hasFieldsOfOurs(body)
      ? { metadata: { managedFields: handedBack(body, journal.state.old, journal.state.manifest) } }
      : undefined,
  );
}
