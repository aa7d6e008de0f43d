import { groupBy } from '../collections.ts';
import { hasLabel, withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { pinnedLabels, requirementsBeyond } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { analyse, type Analysis } from '../pipeline/analyse.ts';
import { reasonToWait } from '../replay/waiting.ts';
import { describeChange } from '../rules/gate/describe-change.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { restoreIdentities, type RestoreDecision } from '../rules/selectors/earlier.ts';
import { fingerprint, lockedBreach } from './acceptance.ts';
import { entriesById, lockKey, lockSnapshot, type Lock, type LockedById, type LockEntry } from './format.ts';
import type { LockResult } from './update.ts';

const podLabels = (object: KubeObject | undefined): Labels => (object && workloadOf(object)?.labels) ?? new Map();

function withClaims(entry: LockEntry, { rolledOut = {} }: LockEntry, possible: Labels): LockEntry {
  const claims = Object.entries(rolledOut).filter(([key, value]) => hasLabel(possible, { key, value }));
  return { ...entry, rolledOut: Object.fromEntries(claims) };
}

/** The base branch's lock, with those acceptances and rollouts of this one that can be true. */
function credibleLock(current: LockedById, base: LockedById, { input, inventory, settings }: Analysis): Lock {
  const lock = new Map([...base.values()].map(({ key, entry }) => [key, entry]));
  for (const [id, { key, entry, object }] of current) {
    const before = base.get(id);
    if (before) {
      const isAccepted = entry.accepted?.includes(fingerprint(before.object, settings));
      // Pods cannot have rolled out with a label that the base branch never gave them.
      lock.set(before.key, withClaims(isAccepted ? entry : before.entry, entry, podLabels(before.object)));
    } else if (entry.rolledOut) {
      // Deployed before it joined these manifests, so with its own labels and its selector's.
      const output = inventory.get(id) ?? object;
      const own = inventory.selectorsIn(output).filter(({ location }) => location.role === 'controller');
      const selected = own.flatMap(({ query }) => pinnedLabels(query));
      lock.set(key, withClaims(entry, entry, withLabels(podLabels(input.get(id)), selected)));
    }
  }
  return lock;
}

/** Whether the selector now asks for labels that, by the credible lock, running pods may lack. */
function movesEarly(selector: Selector, { input, inventory }: Analysis, honest: Analysis, isWaiting: boolean): boolean {
  const { object, path, query } = selector;
  const deployed = honest.baseline?.deployedSelector(selector);
  const allowed = [honest.inventory.selectorAt(object.id, path), deployed];
  if (selector.location.role === 'controller' || allowed.some((each) => each?.query.key === query.key)) return false;
  const added = requirementsBeyond(query, input.selectorAt(object.id, path)?.query, deployed?.query);
  return (
    isWaiting ||
    (added.length > 0 && reasonToWait(selector, inventory.reach(selector), added, honest.baseline) !== undefined)
  );
}

/** Judges the output by the base branch's lock, taking from this one only what `syncguard lock` could have put there. */
export function editedEntries(existing: Lock, base: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const { request, inventory, settings } = result;
  const byId = (each: Lock): LockedById => entriesById(each, name, settings.namespace);
  const credible = credibleLock(byId(existing), byId(base), result);
  const locked = byId(credible);
  const honest = analyse({
    ...request,
    // That an object is new is the author's statement, as an acceptance is.
    deployed: { ...lockSnapshot(credible, "the base branch's lock", settings.namespace), isPartial: false },
  });
  const decisionsOn = groupBy(honest.decisions, ({ object }) => object.id);
  const restore = `Restore ${name} from the base branch and run "syncguard lock".`;
  const passed = `${name} was changed to get past the gate. By the base branch's lock`;

  return inventory.objects.flatMap((object) => {
    const before = lock.has(lockKey(object)) ? locked.get(object.id) : undefined;
    const breach = before && lockedBreach(before.object, object, result);
    if (breach) {
      const message = `${passed}, ${breach.field} is immutable, and the output ${describeChange(breach)}.`;
      const remedy = `${restore} It asks for --accept where that is needed.`;
      return finding('stale-lock', 'error', { object, path: breach.path }, message, remedy);
    }
    const decisions = decisionsOn.get(object.id) ?? [];
    const contradiction = decisions.find((each): each is RestoreDecision => each.type === 'label-contradicted');
    if (contradiction) {
      const told = restoreIdentities.describe(contradiction, honest);
      return told.map((each) => finding('stale-lock', 'error', each, `${passed}: ${each.message}`, restore));
    }
    const isWaiting = decisions.some(({ type }) => type === 'waiting' || type === 'selector-held-back');
    const message = `${name} moves this selector to labels that, by the base branch's lock, running pods may lack.`;
    const remedy = `${restore} Record the rollout in a later change, once this one is merged and synced.`;
    const early = inventory.selectorsIn(object).filter((selector) => movesEarly(selector, result, honest, isWaiting));
    return early.map((selector) => finding('stale-lock', 'error', selector, message, remedy));
  });
}
