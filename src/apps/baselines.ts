import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import type { LiveOptions } from '../cluster/live.ts';
import type { Resources } from '../cluster/resources.ts';
import { cachedUnlessFailed } from '../collections.ts';
import { readObjects, type KubeObject } from '../kubernetes/objects.ts';
import type { Applier } from '../kubernetes/sync-markers.ts';
import { readSource } from '../manifests/sources.ts';
import type { Settings } from '../rules/context.ts';

export const LOCK_FILE = 'syncguard.lock';
export const LOCK_TEXT = /^\uFEFF?lockVersion:|^\uFEFF?\{\s*"lockVersion"/m;

/** Reads what is deployed of one application's objects and, where it can tell, what is deployed beside them. */
export type BaselineReader = (
  objects: readonly KubeObject[],
  settings: Settings,
  applier?: Applier,
) => Promise<{ snapshot: Snapshot; neighbors?: KubeObject[] }>;

export const firstInstall: BaselineReader = () => Promise.resolve({ snapshot: FIRST_INSTALL });

/** Earlier output, a dump or a lock. */
export async function readBaselineFile(path: string, namespace: string, name = path): Promise<Snapshot> {
  const source = await readSource(path, name);
  if (!LOCK_TEXT.test(source.text)) return { source: 'file', name, objects: readObjects(source, namespace) };
  const { lockSnapshot, parseLock } = await import('../lock/format.ts');
  return lockSnapshot(parseLock(source), name, namespace);
}

/** It is read once, however many applications it serves. */
export function fileBaseline(path: string, name = path): BaselineReader {
  const read = new Map<string, Promise<Snapshot>>();
  return async (_, { namespace }) => ({
    snapshot: await cachedUnlessFailed(read, namespace, () => readBaselineFile(path, namespace, name)),
  });
}

/** The applications that one reader serves share its lists of each namespace. A later look takes a new reader. */
export function liveBaseline(
  cluster: Resources,
  readSecrets = false,
  options: Pick<LiveOptions, 'mayRead' | 'only'> = {},
): BaselineReader {
  const lists = new Map<string, Promise<KubeObject[]>>();
  return async (objects, settings, applier) => {
    const { readLive } = await import('../cluster/live.ts');
    return readLive(cluster, objects, settings, { ...options, applier, readSecrets, lists });
  };
}
