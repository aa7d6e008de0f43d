import { existsSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { LOCK_FILE } from '../baseline/file.ts';
import { CannotRun } from '../errors.ts';
import { readSource } from '../manifests/sources.ts';
import { withFindings } from '../pipeline/run.ts';
import { addExamples, addPipelineOptions, repeatable, single, type PipelineOptions } from './options.ts';
import { reportVerdict, tell } from './output.ts';
import { findNamed, loadRequest } from './request.ts';

interface LockOptions extends PipelineOptions {
  lock?: string;
  deployed?: boolean;
  accept?: string[];
  rolledOut?: string[];
  check?: boolean;
  base?: string;
}

async function lock(files: string[], options: LockOptions): Promise<void> {
  const [{ parseLock, printLock }, { asDeployed, updateLock }, { editedEntries }, { staleEntries }] = await Promise.all(
    [import('../lock/format.ts'), import('../lock/update.ts'), import('../lock/edited.ts'), import('../lock/stale.ts')],
  );
  const name = options.lock ?? LOCK_FILE;
  if (options.base !== undefined && !options.check) throw new CannotRun('--base goes with --check');
  if (options.check && !existsSync(name)) throw new CannotRun(`${name} does not exist. Make it with "syncguard lock"`);
  const existing = existsSync(name) ? parseLock(await readSource(name)) : undefined;
  const base = options.base === undefined ? undefined : parseLock(await readSource(options.base));
  const request = await loadRequest(files, options);
  const { objects } = request.input;
  if (options.deployed) request.deployed = asDeployed(request);
  // A rollout that the lock has yet to record does not make it stale.
  if (options.check && request.deployed)
    request.deployed = { ...request.deployed, unseen: new Set(objects.map(({ id }) => id)) };
  if (existing && request.deployed && !options.live)
    tell(`${name} exists, so it is what says what is deployed. Delete it to start again`);
  const update = updateLock({
    request,
    name,
    existing,
    accepted: findNamed(objects, options.accept),
    rolledOut: findNamed(objects, options.rolledOut),
  });
  if (options.check && existing) {
    const stale = update.result.refused ? [] : staleEntries(existing, update, name);
    return reportVerdict(
      withFindings(update.result, [
        ...stale,
        ...(base && !update.result.refused ? editedEntries(existing, base, update, name) : []),
      ]),
      options,
    );
  }
  await reportVerdict(update.result, options);
  if (update.result.refused) return;
  if (existing && printLock(existing) === printLock(update.lock)) return tell(`${name} is up to date`);
  await (await import('../files.ts')).writeWhole(name, printLock(update.lock));
  tell(`wrote ${name}. Commit it with the manifests`);
}

export function defineLock(program: Command): void {
  const command = program
    .command('lock')
    .description(`write or check ${LOCK_FILE}, the baseline kept in Git`)
    .argument('[file...]', 'manifests (default: stdin)');
  addPipelineOptions(command)
    .addOption(single('--lock <file>', `the lock to write or check (default: ${LOCK_FILE})`))
    .addOption(
      new Option('--deployed', 'for a first lock: the input is deployed as it is').conflicts([
        'baseline',
        'firstInstall',
        'live',
      ]),
    )
    .addOption(repeatable('--accept <Kind/name>', "let this object's locked immutable fields change"))
    .addOption(
      repeatable('--rolled-out <Kind/name>', "state that this workload's rollout is complete").conflicts('live'),
    )
    .addOption(
      new Option('--check', 'write nothing, and exit 1 if the lock is stale').conflicts([
        'accept',
        'rolledOut',
        'deployed',
        'firstInstall',
        'baseline',
      ]),
    )
    .addOption(single('--base <file>', "with --check: the base branch's lock, to catch an edited lock"))
    .action(lock);
  addExamples(
    command,
    'kustomize build . | syncguard lock --live',
    'kustomize build . | syncguard lock --first-install',
    'kustomize build . | syncguard lock --rolled-out Deployment/web',
    'kustomize build . | syncguard lock --check --base <(git show origin/main:./syncguard.lock)',
  );
}
