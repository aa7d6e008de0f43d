import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { Snapshot } from '../baseline/baseline.ts';
import { LOCK_FILE } from '../baseline/file.ts';
import { CannotRun } from '../errors.ts';
import { hasImmutableSelector, selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { readSource } from '../manifests/sources.ts';
import { readInput } from '../pipeline/input.ts';
import type { Request } from '../pipeline/run.ts';
import {
  addClusterOptions,
  addExamples,
  addRuleOptions,
  repeatable,
  seconds,
  single,
  type PipelineOptions,
} from './options.ts';
import { EXIT, tell } from './output.ts';
import { completeRequest, connect, findNamed, loadSettings, readSources } from './request.ts';

interface MigrateOptions extends PipelineOptions {
  apply?: boolean;
  only?: string[];
  timeout?: number;
  allowDowntime?: boolean;
  suspended?: boolean;
  revert?: boolean;
  lock?: string;
}

const DEFAULT_TIMEOUT_SECONDS = 600;

/** Accepts each selector that the cluster has and the lock does not, so a run that was killed just before this catches up. */
async function updateLockFile(
  name: string,
  request: Request,
  isChosen: (object: KubeObject) => boolean,
): Promise<void> {
  const [{ lockSnapshot, parseLock, printLock }, { updateLock }] = await Promise.all([
    import('../lock/format.ts'),
    import('../lock/update.ts'),
  ]);
  const existing = parseLock(await readSource(name));
  const live = new Map(request.deployed?.objects.map((object) => [object.id, object]));
  const hasMoved = (locked: KubeObject): boolean =>
    selectorDifferences(locked, live.get(locked.id) ?? locked).length > 0;
  const moved = new Set(
    lockSnapshot(existing, name, request.settings.namespace)
      .objects.filter(hasImmutableSelector)
      .filter(hasMoved)
      .map(({ id }) => id),
  );
  const accepted = request.input.objects.filter((object) => moved.has(object.id) && isChosen(object));
  const { result, lock } = updateLock({ request, name, existing, accepted, rolledOut: [] });
  if (result.refused)
    return tell(
      `${name} is not updated, because the input is still refused. Mend that, and run this again before syncing resumes`,
    );
  if (printLock(lock) === printLock(existing)) return;
  await (await import('../files.ts')).writeWhole(name, printLock(lock));
  tell(`wrote ${name}. Commit it, with the manifests, before syncing resumes`);
}

async function migrate(files: string[], options: MigrateOptions): Promise<void> {
  const [{ prepare }, { describePlan }, { preflight }, { runMigration }, { canMigrate }] = await Promise.all([
    import('../migrate/prepare.ts'),
    import('../migrate/describe.ts'),
    import('../migrate/preflight.ts'),
    import('../migrate/run.ts'),
    import('../migrate/kinds.ts'),
  ]);
  const cluster = await connect(options);
  const settings = await loadSettings(options, cluster);
  const input = readInput(await readSources(files), settings.namespace);
  const only = options.only && findNamed(input.objects, options.only);
  const unsupported = only?.find((object) => !canMigrate(object));
  if (unsupported)
    throw new CannotRun(`${nameOf(unsupported)}: only Deployments, StatefulSets and DaemonSets can be migrated`);
  const lock = options.lock ?? (existsSync(LOCK_FILE) ? LOCK_FILE : undefined);
  if (lock !== undefined) (await import('../lock/format.ts')).parseLock(await readSource(lock));
  const read = async (): Promise<Request & { deployed: Snapshot }> =>
    (await completeRequest(input, settings, options, cluster)) as Request & { deployed: Snapshot };

  tell(
    `${options.apply ? 'about to write to' : 'reading'} context ${cluster.client.context} (${cluster.client.server})`,
  );
  const { migrations, refusals } = await prepare(cluster, await read(), { ...options, only });
  process.stdout.write(describePlan({ migrations, refusals }, options.allowDowntime ?? false));
  if (
    migrations.some(({ blockers, risks }) => blockers.length > 0 || (risks.length > 0 && !options.allowDowntime)) ||
    (!only && refusals.length > 0 && !migrations[0]?.resumed)
  ) {
    process.exitCode = EXIT.refused;
    return tell('refused, and nothing was changed. The plan says why');
  }
  if (!options.apply)
    return migrations.length > 0 ? tell('nothing was changed. Add --apply to carry this out') : undefined;

  await preflight(cluster, migrations);
  for (const migration of migrations) {
    await runMigration(cluster, migration, {
      progress: tell,
      timeoutSeconds: options.timeout ?? DEFAULT_TIMEOUT_SECONDS,
    });
    tell(`${nameOf(migration.workload)} has its new selector`);
  }
  if (options.revert && migrations.length > 0)
    tell(
      'the earlier pod spec is back. Put it into the manifests too, or the next sync rolls out the one that stalled',
    );
  if (lock !== undefined)
    await updateLockFile(lock, await read(), ({ id }) => only?.some((each) => each.id === id) ?? true);
  else if (migrations.length > 0)
    tell('commit these manifests before syncing resumes. If a lock serves this cluster, run this again with --lock');
}

export function defineMigrate(program: Command): void {
  const command = program
    .command('migrate')
    .description('change deployed selectors without downtime. It prints a plan, and writes only with --apply')
    .argument('[file...]', 'manifests (default: stdin)')
    .option('--apply', 'carry the plan out, or finish one that has begun')
    .addOption(repeatable('--only <Kind/name>', 'migrate just this workload'))
    .addOption(seconds('--timeout <seconds>', `for each wait, such as a rollout (default: ${DEFAULT_TIMEOUT_SECONDS})`))
    .option('--allow-downtime', 'go on where the plan says that it is not safe')
    .option('--suspended', 'state that an Argo CD or Flux which cannot be seen from here is suspended')
    .option('--revert', 'finish a stalled migration with the pod spec that it started from')
    .addOption(single('--lock <file>', `the lock to bring up to date (default: ${LOCK_FILE}, if there is one)`));
  addRuleOptions(addClusterOptions(command)).action(migrate);
  addExamples(
    command,
    'kustomize build . | syncguard migrate',
    'kustomize build . | syncguard migrate --apply --context prod --only Deployment/web',
  );
}
