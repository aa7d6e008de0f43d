import { existsSync } from 'node:fs';
import { load, type Application } from '../apps/application.ts';
import { LOCK_FILE } from '../apps/baselines.ts';
import { HOSTS } from '../apps/hosts.ts';
import { withServerCheck } from '../apps/server-check.ts';
import { withRecords } from '../baseline/baseline.ts';
import { CannotRun } from '../errors.ts';
import { writeWhole } from '../files.ts';
import { nameOf, namesNamespace } from '../kubernetes/objects.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { editedEntries } from '../lock/edited.ts';
import { staleEntries } from '../lock/entries.ts';
import { lockKey, parseLock, printLock } from '../lock/format.ts';
import { asDeployed, updateLock } from '../lock/update.ts';
import { readSource } from '../manifests/sources.ts';
import type { Request } from '../pipeline/analyse.ts';
import { withFindings } from '../pipeline/findings.ts';
import type { DiscoveryOptions, PipelineOptions } from './options.ts';
import { reportResult, tell, type ExitStatus } from './output.ts';
import { applicationOf, findNamed, specOfFiles } from './setup.ts';

interface LockOptions extends PipelineOptions, DiscoveryOptions {
  lock?: string;
  deployed?: boolean;
  accept?: string[];
  rolledOut?: string[];
  new?: string[];
  check?: boolean;
  base?: string;
}

/** Otherwise a forgotten -n would lock a running application as new. */
function checkNamespace({ objects, deployed, settings, host }: Request): void {
  const ids = new Set(deployed?.objects.map(({ id }) => id));
  const workloads = objects.filter(
    (object) => workloadOf(object) && !namesNamespace(object) && !object.generated && !isHook(object, host),
  );
  if (workloads.length === 0 || workloads.some(({ id }) => ids.has(id))) return;
  throw new CannotRun(
    `the manifests name no namespace, and none of their workloads is in ${settings.namespace}. Name the namespace with -n, or say that nothing is deployed with --first-install`,
  );
}

async function loadFiles(
  files: string[],
  options: LockOptions,
): Promise<Pick<Application, 'askServer'> & { request: Request }> {
  const application = await applicationOf(options, HOSTS.pipe);
  return { ...application, ...(await load({ ...application, spec: specOfFiles(files) })) };
}

export async function lock(files: string[], options: LockOptions): Promise<ExitStatus> {
  const found =
    options.app === undefined
      ? undefined
      : await (await import('./named-application.ts')).loadApplication(files, options);
  const name = options.lock ?? (found ? found.lock : LOCK_FILE);
  if (name === undefined)
    throw new CannotRun(
      `${found?.request.name} has no folder of its own for a lock. Name a file with --lock, and give that to "syncguard check --app" as --baseline`,
    );
  if (found?.objection && options.lock === undefined && !options.check) throw new CannotRun(found.objection);
  if (options.base !== undefined && !options.check) throw new CannotRun('--base goes with --check');
  if (options.check && !existsSync(name)) throw new CannotRun(`${name} does not exist. Make it with "syncguard lock"`);
  const existing = existsSync(name) ? parseLock(await readSource(name)) : undefined;
  const base = options.base === undefined ? undefined : parseLock(await readSource(options.base));
  const { request, askServer } = found ?? (await loadFiles(files, options));
  const { objects } = request;
  if (options.live && options.namespace === undefined && !found) checkNamespace(request);
  if (options.deployed) request.deployed = asDeployed(request);
  // A rollout that the lock has yet to record does not make it stale.
  if (options.check && request.deployed)
    request.deployed = withRecords(
      request.deployed,
      objects.map(({ id }) => [id, { isUnconfirmed: true }]),
    );
  if (existing && request.deployed && !options.live)
    tell(`${name} exists, so it is what says what is deployed. Delete it to start again`);
  const [accepted, rolledOut] = [findNamed(objects, options.accept), findNamed(objects, options.rolledOut)];
  const added = findNamed(objects, options.new);
  for (const object of added.filter((each) => existing?.has(lockKey(each))))
    tell(
      `${nameOf(object)} is in ${name} already, so --new changes nothing. Restore the lock from before it was added`,
    );
  const locked = updateLock({ request, name, existing, accepted, rolledOut, added });
  const update = { ...locked, result: await withServerCheck(locked.result, askServer) };
  const said = [
    printLock(update.lock),
    ...update.result.findings.map(({ message, object }) => `${object?.id} ${message}`),
  ].join('\n');
  if (found && found.hide(said) !== said)
    throw new CannotRun(
      `${request.name} has a Secret's value in a name, a label or an immutable field, which a lock would show`,
    );
  if (update.result.refused) return reportResult(update.result, options);
  if (options.check && existing) {
    const edited = base ? editedEntries(existing, base, update, name) : [];
    return reportResult(withFindings(update.result, [...staleEntries(existing, update, name), ...edited]), options);
  }
  const status = await reportResult(update.result, options);
  const isCurrent = existing && printLock(existing) === printLock(update.lock);
  if (!isCurrent) await writeWhole(name, printLock(update.lock));
  tell(isCurrent ? `${name} is up to date` : `wrote ${name}. Commit it with the manifests`);
  return status;
}
