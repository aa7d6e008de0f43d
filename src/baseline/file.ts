import { readObjects } from '../kubernetes/objects.ts';
import { readSource } from '../manifests/sources.ts';
import type { Snapshot } from './baseline.ts';

export const LOCK_FILE = 'syncguard.lock';

/** Earlier output, a dump or a lock. */
export async function readBaselineFile(path: string, namespace: string, name = path): Promise<Snapshot> {
  const source = await readSource(path, name);
  if (!/^\uFEFF?lockVersion:|^\uFEFF?\{\s*"lockVersion"/m.test(source.text))
    return { source: 'file', name, objects: readObjects(source, namespace) };
  const { lockSnapshot, parseLock } = await import('../lock/format.ts');
  return lockSnapshot(parseLock(source), name, namespace);
}
