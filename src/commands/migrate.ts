import { existsSync } from 'node:fs';
import { onExit } from 'signal-exit';
import { objectsOf, requestFor } from '../apps/application.ts';
import { liveBaseline, LOCK_FILE } from '../apps/baselines.ts';
import { HOSTS } from '../apps/hosts.ts';
import { CannotRun } from '../errors.ts';
import { writeWhole } from '../files.ts';
import { hasImmutableSelector, selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { lockSnapshot, parseLock, printLock } from '../lock/format.ts';
import { updateLock } from '../lock/update.ts';
import { readSource } from '../manifests/sources.ts';
import { describePlan } from '../migrate/describe.ts';
import { canMigrate } from '../migrate/kinds.ts';
import type { Migration } from '../migrate/plan.ts';
import { preflight } from '../migrate/preflight.ts';
import { prepare } from '../migrate/prepare.ts';
import { runMigration } from '../migrate/run.ts';
import type { LiveRequest } from '../migrate/targets.ts';
import { analyse, type Request } from '../pipeline/analyse.ts';
import { renderSpec } from '../render/renderers.ts';
import { isStopped } from '../rules/gate/gate.ts';
import { MIGRATE_TIMEOUT_SECONDS, type PipelineOptions } from './options.ts';
import { EXIT, tell, terminalOf, type ExitStatus } from './output.ts';
import { applicationOf, connect, findNamed, specOfFiles } from './setup.ts';

interface MigrateOptions extends PipelineOptions {
  apply?: boolean;
  only?: string[];
  timeout?: number;
  allowDowntime?: boolean;
  suspended?: boolean;
  revert?: boolean;
  lock?: string;
}

const INTERRUPTED =
  'stopped half-way. Keep syncing suspended, do not delete the ConfigMap syncguard-migration-…, and run this again';

/** Accepts each selector that the cluster has and the lock does not, so a run that was killed just before this catches up. */
async function updateLockFile(name: string, request: Request, chosen?: readonly KubeObject[]): Promise<void> {
  const existing = parseLock(await readSource(name));
  const live = new Map(request.deployed?.objects.map((object) => [object.id, object]));
  const hasMoved = (locked: KubeObject): boolean =>
    selectorDifferences(locked, live.get(locked.id) ?? locked).length > 0;
  const { objects } = lockSnapshot(existing, name, request.settings.namespace);
  const moved = new Set(objects.filter((each) => hasImmutableSelector(each) && hasMoved(each)).map(({ id }) => id));
  const stopped = new Set(
    analyse(request)
      .gate.filter(isStopped)
      .map(({ object }) => object.id),
  );
  const accepted = (chosen ?? request.objects).filter(({ id }) => moved.has(id) && !stopped.has(id));
  const { result, lock } = updateLock({ request, name, existing, accepted, rolledOut: [] });
  if (result.refused)
    return tell(
      `${name} is not updated, because the input is still refused. Mend that, and run this again before syncing resumes`,
    );
  if (printLock(lock) === printLock(existing)) return;
  await writeWhole(name, printLock(lock));
  tell(`wrote ${name}. Commit it, with the manifests, before syncing resumes`);
}

export async function migrate(files: string[], options: MigrateOptions): Promise<ExitStatus> {
  const cluster = await connect(options);
  const application = await applicationOf(options, HOSTS.pipe, {}, cluster);
  const rendering = await renderSpec(specOfFiles(files));
  const only = options.only && findNamed(objectsOf(application, rendering), options.only);
  const unsupported = only?.find((object) => !canMigrate(object));
  if (unsupported)
    throw new CannotRun(`${nameOf(unsupported)}: only Deployments, StatefulSets and DaemonSets can be migrated`);
  const lock = options.lock ?? (existsSync(LOCK_FILE) ? LOCK_FILE : undefined);
  if (lock !== undefined) parseLock(await readSource(lock));
  const read = async (): Promise<LiveRequest> =>
    (await requestFor({ ...application, baseline: liveBaseline(cluster) }, rendering)) as LiveRequest;

  tell(
    `${options.apply ? 'about to write to' : 'reading'} context ${cluster.client.context} (${cluster.client.server})`,
  );
  // Audit mode is for syncs. This edit is asked for outright, and once it is deployed that mode keeps it.
  const settings = { ...application.settings, isAudit: false };
  const { migrations, refusals } = await prepare(cluster, { ...(await read()), settings }, { ...options, only });
  process.stdout.write(
    describePlan({ migrations, refusals }, options.allowDowntime ?? false, terminalOf(process.stdout).columns),
  );
  const isHeld = ({ blockers, risks }: Migration): boolean =>
    blockers.length > 0 || (risks.length > 0 && !options.allowDowntime);
  const [begun, fresh] = [migrations.filter(({ resumed }) => resumed), migrations.filter(({ resumed }) => !resumed)];
  const isRefused =
    migrations.some(isHeld) || (!only && refusals.length > 0 && (fresh.length > 0 || begun.length === 0));
  const carryOut = async (some: readonly Migration[]): Promise<void> => {
    await preflight(cluster, some);
    for (const migration of some) {
      const stopWarning = onExit((_, signal) => void (signal && tell(INTERRUPTED)));
      await runMigration(cluster, migration, {
        progress: tell,
        timeoutSeconds: options.timeout ?? MIGRATE_TIMEOUT_SECONDS,
      }).finally(stopWarning);
      tell(`${nameOf(migration.workload)} has its new selector`);
    }
  };
  // One that has begun is finished whatever stands in the way of the others.
  const finished = options.apply && !begun.some(isHeld) ? begun : [];
  await carryOut(finished);
  if (finished.some(({ isSuperseded }) => isSuperseded)) {
    tell(
      'the move that had begun is finished, but the input has another selector or other pod labels. Keep syncing suspended, and run this again',
    );
    return EXIT.refused;
  }
  if (isRefused) {
    tell(`refused, and nothing ${finished.length > 0 ? 'else ' : ''}was changed. The plan says why`);
    return EXIT.refused;
  }
  if (!options.apply && migrations.length > 0) tell('nothing was changed. Add --apply to carry this out');
  if (!options.apply) return EXIT.passed;

  await carryOut(fresh);
  if (options.revert && migrations.length > 0)
    tell(
      'the earlier pod spec is back. Put it into the manifests too, or the next sync rolls out the one that stalled',
    );
  if (lock !== undefined) await updateLockFile(lock, await read(), only);
  else if (migrations.length > 0)
    tell('commit these manifests before syncing resumes. If a lock serves this cluster, run this again with --lock');
  return EXIT.passed;
}
