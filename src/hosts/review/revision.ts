import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import type { Snapshot } from '../../baseline/baseline.ts';
import type { Settings } from '../../config/settings.ts';
import { CannotRun, reworded } from '../../errors.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { fingerprint } from '../../lock/acceptance.ts';
import { readInput } from '../../pipeline/input.ts';
import { runPipeline } from '../../pipeline/run.ts';
import { inScratch, isWithin } from '../overlay/folder.ts';
import { readApplications, readLocks } from './applications.ts';

async function git(
  args: readonly string[],
  problem: string,
  options: { cwd?: string; env?: Record<string, string> } = {},
): Promise<string> {
  const { failed, stdout, stderr, code } = await execa('git', args, { ...options, stdin: 'ignore', reject: false });
  if (failed)
    throw new CannotRun(
      code === 'ENOENT' ? 'git is not on PATH' : [problem, stderr.split('\n')[0]].filter(Boolean).join(': '),
    );
  return stdout;
}

/** The objects whose change from the earlier lock the current one accepts, as the current one has them. */
function acceptedSince(earlier: Snapshot, current: Snapshot | undefined, settings: Settings): Map<string, KubeObject> {
  const ids = new Set(
    earlier.objects
      .filter((object) => current?.accepted?.get(object.id)?.includes(fingerprint(object, settings)))
      .map(({ id }) => id),
  );
  return new Map(current?.objects.filter(({ id }) => ids.has(id)).map((object) => [object.id, object]));
}

/** What the same paths deploy at a Git revision. The work tree and its index are left alone. */
export async function readRevision(
  revision: string,
  paths: readonly string[],
  flags: readonly string[],
  settings: Settings,
  current?: Snapshot,
): Promise<Snapshot> {
  if (paths.includes('-')) throw new CannotRun('--baseline-ref needs files or folders, to look for at that revision');
  const top = await git(['rev-parse', '--show-toplevel'], '--baseline-ref needs a Git repository');
  const commit = await git(
    ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`],
    `${revision} is no revision here. A shallow clone may need to fetch it`,
  );
  const outside = paths.find((path) => !isWithin(top, realpathSync(path)));
  if (outside !== undefined) throw new CannotRun(`${outside} is outside the repository, so it is at no revision`);

  return inScratch(async (scratch) => {
    const options = { cwd: top, env: { GIT_INDEX_FILE: join(scratch, 'index') } };
    await git(['read-tree', commit], `cannot read ${revision}`, options);
    await git(['checkout-index', '--all', `--prefix=${scratch}/tree/`], `cannot read ${revision}`, options);
    const locate = (path: string): string => join(scratch, 'tree', relative(top, realpathSync(path)));
    try {
      const applications = await readApplications(
        paths.filter((path) => existsSync(locate(path))),
        flags,
        locate,
      );
      const input = readInput(
        applications.flatMap(({ sources }) => sources),
        settings.namespace,
      );
      const lock = await readLocks(applications, settings.namespace);
      if (!lock) return { source: 'file', name: revision, objects: input.objects };
      // With a lock, what was deployed is syncguard's output, and only the lock says what has rolled out.
      const rendered = runPipeline({ input, settings, deployed: lock }).plan.objects;
      const accepted = acceptedSince(lock, current, settings);
      const objects = rendered.map((object) => accepted.get(object.id) ?? object);
      return {
        source: 'file',
        name: revision,
        objects,
        rolledOut: lock.rolledOut,
        unseen: new Set(lock.objects.map(({ id }) => id)),
      };
    } catch (error) {
      throw reworded(error, (message) => `at ${revision}: ${message}`);
    }
  });
}
