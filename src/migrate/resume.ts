// Brings the journal in line with what has happened since the last run: a mended manifest, a new Service, a stray apply.
import { MIGRATION_KEY, migrationId } from '../baseline/migrations.ts';
import { SELECTOR_PATH } from '../kubernetes/immutability/changes.ts';
import { differences } from '../kubernetes/immutability/differences.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt, withValue, type Mapping } from '../manifests/value.ts';
import type { Journal } from './journal.ts';
import { restoreServices } from './services.ts';
import { isDone, type State } from './state.ts';
import { isMarked } from './successor.ts';
import { stop } from './take-over.ts';
import { isBeingDeleted, labelPatch, type Task } from './task.ts';
import { uidOf } from './workspace.ts';

/** A manifest that was mended takes effect, if need be by rolling out again. */
async function takeManifest(journal: Journal, { manifest }: State): Promise<void> {
  const { state } = journal;
  if (toJson(manifest) === toJson(state.manifest) || isDone(state, 'unbridge')) return;
  if (!isDone(state, 'release')) return journal.record({ manifest });
  await journal.record({ manifest, mended: true, step: state.step === 'unbridge' ? 'unbridge' : 'release' });
}

/** Whatever now has the workload's name is treated as the old one was. That deletes no pod. */
async function startOver(task: Task, current: KubeObject | undefined, changes: Partial<State> = {}): Promise<void> {
  const { journal } = task;
  if (current) await stop(task, current);
  const old = current ? withValue(journal.state.old, ['metadata', 'uid'], uidOf(current)) : journal.state.old;
  await journal.record({ ...changes, old: old as Mapping, step: 'hold' });
}

/** It was replaced with the manifest, so it has the pods and the new selector, and has lost the marker and any bridge label. */
async function markAgain({ space, kind, workload, journal }: Task, current: KubeObject): Promise<void> {
  const services = journal.state.services.map((move) =>
    move.interim && MIGRATION_KEY in move.interim ? { ...move, interim: undefined } : move,
  );
  await journal.record({ services, bridged: false, step: 'release' });
  await space.patch(kind.resource, current, (each) => labelPatch(each, { [MIGRATION_KEY]: migrationId(workload) }));
}

async function takeServices(
  task: Task,
  { services, marks, bridged, relabel }: State,
  current?: KubeObject,
): Promise<void> {
  const { journal } = task;
  const { state } = journal;
  if (services.length <= state.services.length) return;
  if (isDone(state, 'release'))
    return journal.record({ services, step: isDone(state, 'narrow') ? 'release' : state.step });
  const changes = { services, marks, bridged, relabel };
  return isDone(state, 'freeze') ? startOver(task, current, changes) : journal.record(changes);
}

async function takeWorkload(task: Task, current: KubeObject | undefined): Promise<void> {
  const { workload, journal } = task;
  const { state } = journal;
  if (!isDone(state, 'freeze') || isDone(state, 'unbridge')) return;
  if (!current) return isDone(state, 'create') ? journal.record({ step: 'create' }) : undefined;
  if (uidOf(current) === uidOf({ body: state.old })) return;
  const isGoing = isBeingDeleted(current);
  if (isMarked(current.body, migrationId(workload)) && !isGoing) return;
  const isSame =
    differences(valueAt(state.manifest, SELECTOR_PATH), valueAt(current.body, SELECTOR_PATH), SELECTOR_PATH).length ===
    0;
  return isSame && !isGoing && isDone(state, 'adopt') ? markAgain(task, current) : startOver(task, current);
}

/** `planned` is the state as this run's plan has it. */
export async function catchUp(task: Task, planned: State): Promise<void> {
  const current = (): Promise<KubeObject | undefined> => task.space.get(task.kind.resource, task.workload.name);
  await takeManifest(task.journal, planned);
  await takeServices(task, planned, await current());
  await takeWorkload(task, await current());
  await restoreServices(task);
}
