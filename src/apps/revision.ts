import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa, type Options } from 'execa';
import { withObjects, type Snapshot } from '../baseline/baseline.ts';
import { CannotRun, reworded } from '../errors.ts';
import { inScratch, isWithin, realPath } from '../files.ts';
import { outsideRepository } from '../git-environment.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { fingerprint } from '../lock/acceptance.ts';
import { analyse } from '../pipeline/analyse.ts';
import type { Settings } from '../rules/context.ts';
import { load } from './application.ts';
import { LOCK_FILE, readBaselineFile, type BaselineReader } from './baselines.ts';
import { HOSTS } from './hosts.ts';
import { ownFile, specOfPaths, type Locate, type NamedPaths } from './paths.ts';

/** Under a hook's GIT_DIR, Git would take any folder that it starts in for the top of the work tree. */
async function git(args: readonly string[], problem: string, own?: Pick<Options, 'cwd' | 'env'>): Promise<string> {
  const options = { ...own, env: { ...outsideRepository(), ...own?.env }, extendEnv: false, reject: false };
  const { failed, stdout, stderr, code } = await execa('git', args, { ...options, stdin: 'ignore' });
  if (failed)
    throw new CannotRun(
      code === 'ENOENT' ? 'git is not on PATH' : [problem, stderr.split('\n')[0]].filter(Boolean).join(': '),
    );
  return stdout;
}

/** The files of a Git revision, in a temporary folder. */
export interface Checkout {
  revision: string;
  locate: Locate;
}

/** The work tree and its index are left alone. */
export async function withCheckout<Done>(
  revision: string,
  paths: readonly string[],
  work: (checkout: Checkout) => Promise<Done>,
): Promise<Done> {
  if (paths.includes('-')) throw new CannotRun('--baseline-ref needs files or folders, to look for at that revision');
  const top = await git(['rev-parse', '--show-toplevel'], '--baseline-ref needs a Git repository');
  const commit = await git(
    ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`],
    `${revision} is no revision here. A shallow clone may need to fetch it`,
  );
  const outside = paths.find((path) => !isWithin(top, realPath(path)));
  if (outside !== undefined) throw new CannotRun(`${outside} is outside the repository, so it is at no revision`);
  return inScratch(async (scratch) => {
    const options = { cwd: top, env: { GIT_INDEX_FILE: join(scratch, 'index') } };
    await git(['read-tree', commit], `cannot read ${revision}`, options);
    await git(['checkout-index', '--all', `--prefix=${scratch}/tree/`], `cannot read ${revision}`, options);
    return work({ revision, locate: (path) => join(scratch, 'tree', relative(top, realPath(path))) });
  });
}

function readLock(named: NamedPaths, namespace: string, locate?: Locate): Promise<Snapshot> | undefined {
  const path = ownFile(named, LOCK_FILE, locate);
  return path === undefined ? undefined : readBaselineFile(path, namespace, join(named.name, LOCK_FILE));
}

/** What the same paths deploy at the revision. One that is not there is new. */
async function deployedAt(
  { revision, locate }: Checkout,
  named: NamedPaths,
  flags: string[],
  settings: Settings,
  current?: Snapshot,
): Promise<Snapshot> {
  const paths = named.paths.filter((path) => existsSync(locate(path)));
  const snapshot: Snapshot = { source: 'file', name: revision, objects: [] };
  if (paths.length === 0) return snapshot;
  const spec = specOfPaths({ ...named, paths }, flags, locate);
  const { request } = await load({ name: named.name, spec, settings, host: HOSTS.pipe, mayBeEmpty: true });
  const lock = await readLock(named, settings.namespace, locate);
  if (!lock) return { ...snapshot, objects: request.objects };
  // With a lock, what was deployed is syncguard's output, and only the lock says what has rolled out.
  const { objects } = analyse({ ...request, deployed: lock });
  const isAccepted = (locked: KubeObject): boolean =>
    current?.records?.get(locked.id)?.accepted?.includes(fingerprint(locked, settings)) ?? false;
  const ids = new Set(lock.objects.filter(isAccepted).map(({ id }) => id));
  const accepted = current?.objects.filter(({ id }) => ids.has(id)) ?? [];
  return withObjects({ ...snapshot, objects, records: lock.records }, accepted);
}

export function revisionBaseline(checkout: Checkout, named: NamedPaths, flags: string[]): BaselineReader {
  return async (_, settings) => {
    const current = await readLock(named, settings.namespace);
    try {
      return { snapshot: await deployedAt(checkout, named, flags, settings, current) };
    } catch (error) {
      throw reworded(error, (message) => `at ${checkout.revision}: ${message}`);
    }
  };
}
