import { hasLabel, withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { pinnedLabels, queryOf, type Requirement } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { runPipeline, type Result } from '../pipeline/run.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { reasonToWait } from '../rules/selectors/narrowing.ts';
import { fingerprint, lockedBreach } from './acceptance.ts';
import { entriesById, type Locked } from './entries.ts';
import { lockKey, lockSnapshot, type Lock, type LockEntry } from './format.ts';
import type { LockResult } from './update.ts';

type Entries = ReadonlyMap<string, Locked>;

const podLabels = (object: KubeObject | undefined): Labels => (object && workloadOf(object)?.labels) ?? new Map();

function withClaims(entry: LockEntry, { rolledOut = {} }: LockEntry, possible: Labels): LockEntry {
  const claims = Object.entries(rolledOut).filter(([key, value]) => hasLabel(possible, { key, value }));
  return { ...entry, rolledOut: Object.fromEntries(claims) };
}

/** The base branch's lock, with those acceptances and rollouts of this one that can be true. */
function credibleLock(current: Entries, base: Entries, { plan, after, request }: Result): Lock {
  const lock = new Map([...base.values()].map(({ key, entry }) => [key, entry]));
  for (const [id, { key, entry, object }] of current) {
    const before = base.get(id);
    if (before) {
      const isAccepted = entry.accepted?.includes(fingerprint(before.object, request.settings));
      // Pods cannot have rolled out with a label that the base branch never gave them.
      lock.set(before.key, withClaims(isAccepted ? entry : before.entry, entry, podLabels(before.object)));
    } else if (entry.rolledOut) {
      // Deployed before it joined these manifests, so with its own labels and its selector's.
      const output = after.get(id) ?? object;
      const own = after.selectorsIn(output).filter(({ location }) => location.role === 'controller');
      const selected = own.flatMap(({ query }) => pinnedLabels(query));
      lock.set(key, withClaims(entry, entry, withLabels(podLabels(plan.before.get(id)), selected)));
    }
  }
  return lock;
}

/** Whether the selector now asks for labels that, by the credible lock, running pods may lack. */
function movesEarly(
  selector: Selector,
  result: Result,
  honest: Result,
  waiting: ReadonlySet<string | undefined>,
): boolean {
  if (
    selector.location.role === 'controller' ||
    honest.after.selectorAt(selector.object.id, selector.path)?.query.key === selector.query.key
  )
    return false;
  const { baseline, request } = honest;
  const keyOf = (requirement: Requirement): string => queryOf([requirement]).key;
  const [written, deployed] = [
    result.plan.before.selectorAt(selector.object.id, selector.path),
    baseline?.deployedSelector(selector),
  ];
  if (selector.query.key === deployed?.query.key) return false;
  const known = new Set([written, deployed].flatMap((each) => each?.query.requirements ?? []).map(keyOf));
  const added = selector.query.requirements.filter((each) => !known.has(keyOf(each)));
  const context = { baseline, settings: request.settings, inventory: result.after };
  return (
    waiting.has(selector.object.id) ||
    (added.length > 0 && result.after.reach(selector).some((owner) => reasonToWait(selector, owner, added, context)))
  );
}

/** Judges the output by the base branch's lock, taking from this one only what `syncguard lock` could have put there. */
export function editedEntries(existing: Lock, base: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const { request, after } = result;
  const { settings } = request;
  const byId = (each: Lock): Entries => entriesById(each, name, settings.namespace);
  const credible = credibleLock(byId(existing), byId(base), result);
  const locked = byId(credible);
  const honest = runPipeline({
    ...request,
    deployed: lockSnapshot(credible, "the base branch's lock", settings.namespace),
  });
  const waiting = new Set(
    honest.findings.filter(({ rule }) => rule === 'unfinished-fix').map(({ object }) => object?.id),
  );
  const contradictions = honest.findings.filter(
    ({ rule, severity }) => rule === 'deployed-identity' && severity === 'error',
  );
  const restore = `Restore ${name} from the base branch and run "syncguard lock".`;
  const passed = `${name} was changed to get past the gate.`;

  return after.objects.flatMap((object) => {
    const before = lock.has(lockKey(object)) ? locked.get(object.id) : undefined;
    const breach = before && lockedBreach(before.object, object, settings);
    if (breach) {
      const message = `${passed} By the base branch's lock, ${breach.field} is immutable, and the output ${breach.change}.`;
      return finding(
        'stale-lock',
        'error',
        { object, path: breach.path },
        message,
        `${restore} It asks for --accept where that is needed.`,
      );
    }
    const contradiction = contradictions.find((each) => each.object?.id === object.id);
    if (contradiction)
      return {
        ...contradiction,
        rule: 'stale-lock',
        message: `${passed} By the base branch's lock: ${contradiction.message}`,
        remedy: restore,
      };
    return after
      .selectorsIn(object)
      .filter((selector) => movesEarly(selector, result, honest, waiting))
      .map((selector) =>
        finding(
          'stale-lock',
          'error',
          selector,
          `${name} moves this selector to labels that, by the base branch's lock, running pods may lack.`,
          `${restore} Record the rollout in a later change, once this one is merged and synced.`,
        ),
      );
  });
}
