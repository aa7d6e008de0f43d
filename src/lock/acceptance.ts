import { unique } from '../collections.ts';
import { comparable, hasImmutableSelector, rowsFor, SELECTOR_PATH } from '../kubernetes/immutability/changes.ts';
import { shortHash } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { valueAt } from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import type { Settings } from '../rules/context.ts';
import { breachesOf, lockedRows, type Breach } from '../rules/gate/breaches.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { shellWord } from '../shell.ts';
import { lockedObject, lockKey, printEntry, type Lock, type LockedById } from './format.ts';

/** Enough for one branch to accept several changes of an object before it is merged. */
const MAX_ACCEPTED = 5;

/** Names one state of an object's immutable fields, so that an acceptance holds for one change and not for later ones. */
export function fingerprint(locked: KubeObject, settings: Settings): string {
  const { body, type } = locked;
  const fields = Object.fromEntries(
    rowsFor(lockedRows(settings.immutableFields), type).map((row) => [row.path, comparable(row, body, body)]),
  );
  const selector = hasImmutableSelector(locked) ? valueAt(body, SELECTOR_PATH) : undefined;
  return shortHash(printEntry({ apiVersion: '', fields: { ...fields, selector } }));
}

export function lockedBreach(
  locked: KubeObject,
  object: KubeObject,
  { settings, baseline }: Analysis,
): Breach | undefined {
  const { kubeVersion } = baseline?.snapshot ?? {};
  return breachesOf(lockedRows(settings.immutableFields), locked, object, { kubeVersion }).find(
    ({ certain }) => certain,
  );
}

/** Notes each accepted change of an immutable field in the new entries, and refuses the others. */
export function recordAcceptances(
  analysis: Analysis,
  lock: Lock,
  locked: LockedById,
  accepted: readonly KubeObject[],
  name: string,
): Finding[] {
  const { inventory, settings } = analysis;
  return inventory.objects.flatMap((object) => {
    const key = lockKey(object);
    const [before, entry] = [locked.get(object.id), lock.get(key)];
    if (!before || !entry) return [];
    entry.accepted = before.entry.accepted;
    const breach = lockedBreach(before.object, object, analysis);
    if (!breach) return [];
    if (!accepted.some(({ id }) => id === object.id)) {
      const remedy = `If the object was recreated, or will be, add --accept ${shellWord(nameOf(object))}.`;
      const message = `${name} holds another ${breach.field}, which is immutable.`;
      return finding('stale-lock', 'error', { object, path: breach.path }, message, remedy);
    }
    // Back at an earlier state, leaving it again takes a new acceptance.
    const now = fingerprint(lockedObject(key, entry, name, settings.namespace), settings);
    const earlier = (entry.accepted ?? []).filter((each) => each !== now);
    entry.accepted = unique([...earlier, fingerprint(before.object, settings)]).slice(-MAX_ACCEPTED);
    return [];
  });
}
