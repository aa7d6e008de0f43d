import type { Resources } from '../cluster/resources.ts';
import { CannotRun, messageOf } from '../errors.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { Journal } from './journal.ts';
import { migratedKind } from './kinds.ts';
import type { Migration } from './plan.ts';
import { catchUp } from './resume.ts';
import { isDone } from './state.ts';
import { stepsOf } from './steps.ts';
import { PlanOutdated } from './take-over.ts';
import { TimedOut, Workspace, type Hooks } from './workspace.ts';

function interrupted(error: unknown, { workload }: Migration, { state }: Journal): CannotRun {
  const isStalled = error instanceof TimedOut && (state.step === 'roll' || state.step === 'unbridge');
  const ways = isStalled
    ? 'The pods that it has not replaced keep serving. To go on, mend the manifests if need be and run this again. To go back to the earlier pod spec under the new selector, add --revert'
    : 'Its pods keep serving. Run this again to go on';
  return new CannotRun(
    `${messageOf(error)}. The migration of ${nameOf(workload)} is unfinished. ${ways}. Keep syncing suspended until then`,
    { retryable: error instanceof CannotRun && error.retryable },
  );
}

/** Runs the steps that are left, recording each in the cluster. */
export async function runMigration(
  cluster: Resources,
  migration: Migration,
  { progress, timeoutSeconds }: Omit<Hooks, 'confirmLease'>,
): Promise<void> {
  const { workload } = migration;
  const journal = await Journal.open(cluster, migration, progress);
  const confirmLease = (): Promise<void> => journal.confirmLease();
  const space = new Workspace(cluster, workload.namespace, { progress, timeoutSeconds, confirmLease });
  try {
    const task = { workload, kind: migratedKind(workload), journal, space };
    if (migration.resumed) await catchUp(task, migration.state);
    const steps = stepsOf({ workload, state: journal.state });
    for (const [index, { name, run, description }] of steps.entries()) {
      if (isDone(journal.state, name)) continue;
      progress(`${nameOf(workload)} ${index + 1}/${steps.length}: ${description}`);
      await run(task);
      await journal.record({ step: steps[index + 1]?.name ?? 'done' });
    }
  } catch (error) {
    if (error instanceof PlanOutdated) {
      await journal.remove();
      throw error;
    }
    await journal.release();
    throw interrupted(error, migration, journal);
  }
  await journal.remove();
}
