import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { withObjects, type Snapshot } from '../baseline/baseline.ts';
import { cachedUnlessFailed } from '../collections.ts';
import { CannotRun, reworded } from '../errors.ts';
import { inScratch, isWithin, realPath } from '../files.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { fingerprint } from '../lock/acceptance.ts';
import { analyse, type Request } from '../pipeline/analyse.ts';
import { kustomizationIn } from '../render/kustomization-file.ts';
import { kustomizeInputs } from '../render/kustomize-inputs.ts';
import type { Settings } from '../rules/context.ts';
import { load } from './application.ts';
import { readBaselineFile, type BaselineReader } from './baselines.ts';
import type { Touched } from './blame.ts';
import { commitOf, git } from './git.ts';
import { HOSTS } from './hosts.ts';
import { ownFile, specOfPaths, type Locate, type NamedPaths } from './paths.ts';
import type { Change } from './review.ts';
import { WorkTree } from './work-tree.ts';

/** The files of a Git revision, in a temporary folder. */
export interface Checkout {
  revision: string;
  locate: Locate;
  workTree: () => Promise<WorkTree>;
}

/** The work tree and its index are left alone. */
export async function withCheckout<Done>(
  revision: string,
  paths: readonly string[],
  work: (checkout: Checkout) => Promise<Done>,
): Promise<Done> {
  if (paths.includes('-')) throw new CannotRun('--baseline-ref needs files or folders, to look for at that revision');
  const top = await git(['rev-parse', '--show-toplevel'], '--baseline-ref needs a Git repository');
  const commit = await commitOf(revision);
  const outside = paths.find((path) => !isWithin(top, realPath(path)));
  if (outside !== undefined) throw new CannotRun(`${outside} is outside the repository, so it is at no revision`);
  return inScratch(async (scratch) => {
    const options = { cwd: top, env: { GIT_INDEX_FILE: join(scratch, 'index') } };
    await git(['read-tree', commit], `cannot read ${revision}`, options);
    await git(['checkout-index', '--all', `--prefix=${scratch}/tree/`], `cannot read ${revision}`, options);
    const locate: Locate = (path) => join(scratch, 'tree', relative(top, realPath(path)));
    const listed = new Map<string, Promise<WorkTree>>();
    return work({ revision, locate, workTree: () => cachedUnlessFailed(listed, top, () => WorkTree.around(top)) });
  });
}

/** What an application deployed at a revision, from its objects and its lock there. `current` is its lock now. */
export function deployedFrom(earlier: Request, revision: string, lock?: Snapshot, current?: Snapshot): Snapshot {
  const snapshot: Snapshot = { source: 'file', name: revision, objects: earlier.objects };
  if (!lock) return snapshot;
  // With a lock, what was deployed is syncguard's output, and only the lock says what has rolled out.
  const { objects } = earlier.host.appliesInput ? earlier : analyse({ ...earlier, deployed: lock });
  const isAccepted = (locked: KubeObject): boolean =>
    current?.records?.get(locked.id)?.accepted?.includes(fingerprint(locked, earlier.settings)) ?? false;
  const ids = new Set(lock.objects.filter(isAccepted).map(({ id }) => id));
  const accepted = current?.objects.filter(({ id }) => ids.has(id)) ?? [];
  return withObjects({ ...snapshot, objects, records: lock.records }, accepted);
}

/** The files of a kustomization that differ from the revision's. Any other application's findings are in its own files. */
async function touchedIn(named: NamedPaths, { locate, workTree }: Checkout): Promise<Touched[]> {
  const work = await workTree();
  const folder = work.pathOf(named.name);
  if (!named.isFolder || folder === undefined || !kustomizationIn(work.tree, folder)) return [];
  return [...work.tree.pick(kustomizeInputs(work.tree, folder).paths).files.values()].flatMap(
    ({ name = '', bytes }) => {
      const [before, after] = [existsSync(locate(name)) ? readFileSync(locate(name), 'utf8') : '', bytes.toString()];
      return before === after ? [] : { name, before, after };
    },
  );
}

/** The same paths at the revision, as the baseline. One that is not there is new. */
export function changeSince(
  checkout: Checkout,
  named: NamedPaths,
  flags: string[],
  settings: Settings,
): Change & { baseline: BaselineReader } {
  const { revision, locate } = checkout;
  const readLock = (where?: Locate): Promise<Snapshot> | undefined => {
    const path = ownFile(named, named.lock, where);
    return path === undefined ? undefined : readBaselineFile(path, settings.namespace, join(named.name, named.lock));
  };
  const render = async (): Promise<Request> => {
    const paths = named.paths.filter((path) => existsSync(locate(path)));
    const application = { name: named.name, settings, host: HOSTS.pipe, mayBeEmpty: true };
    if (paths.length === 0) return { ...application, objects: [] };
    return (await load({ ...application, spec: specOfPaths({ ...named, paths }, flags, locate) })).request;
  };
  let rendered: Promise<Request> | undefined;
  const earlier = (): Promise<Request> => (rendered ??= render());
  return {
    async baseline() {
      const current = await readLock();
      try {
        return { snapshot: deployedFrom(await earlier(), revision, await readLock(locate), current) };
      } catch (error) {
        throw reworded(error, (message) => `at ${revision}: ${message}`);
      }
    },
    earlier: async () => (await earlier()).objects,
    touched: () => touchedIn(named, checkout),
  };
}
