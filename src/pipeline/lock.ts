import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import { lockedObject, lockKey, lockSnapshot, printEntry, type Lock, type LockEntry } from '../baseline/lock/format.ts';
import { project, type Relevance } from '../baseline/lock/project.ts';
import { unique } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { IDENTITY_KEYS, shortHash } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { restartDowntime } from '../kubernetes/rollout.ts';
import type { Site } from '../kubernetes/sites.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads.ts';
import { valueAt } from '../manifests/value.ts';
import { breachesOf, tableFor } from '../rules/gate/changes.ts';
import { globs } from '../rules/propagation.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { runPipeline, withFindings, type Request, type Result } from './run.ts';

/** Enough for one branch to accept several changes of an object before it is merged. */
const MAX_ACCEPTED = 5;

export interface LockRequest {
  /** Its `deployed` is the cluster or a file, where one was named. */
  request: Request;
  name: string;
  existing?: Lock;
  /** Objects whose immutable fields may change. */
  accepted: readonly KubeObject[];
  /** Workloads whose pods the user states to be as the existing lock has their templates. */
  rolledOut: readonly KubeObject[];
}

export interface LockResult {
  result: Result;
  lock: Lock;
}

export function relevanceOf({ after, plan, request: { settings } }: Result, compact: boolean): Relevance {
  const selected = new Set([
    ...IDENTITY_KEYS,
    ...after.sites
      .filter(({ object }) => after.owns(object))
      .flatMap(({ selector }) => selector.requirements.map(({ key }) => key)),
  ]);
  const isListed = globs(settings.propagate);
  const isEdited = ({ object, path }: Site): boolean =>
    valueAt(object.body, path) !== valueAt(plan.before.get(object.id)?.body, path);
  return {
    immutableFields: settings.immutableFields,
    isSelected: (key) => selected.has(key),
    isTracked: (object, key) => isListed(key) && restartDowntime(object) !== undefined,
    // Terms and peers are many, and matter only where they were narrowed.
    sitesOf: (object) =>
      after
        .sitesOf(object)
        .filter(
          (site) =>
            !site.location.readOnly &&
            ((site.location.role !== 'placement' && site.location.role !== 'peer') || isEdited(site)),
        ),
    compact,
  };
}

/** Names one state of an entry, so that an acceptance holds for one change and not for later ones. */
function fingerprint({ fields }: LockEntry): string {
  return shortHash(printEntry({ apiVersion: '', fields }));
}

function entriesById(
  lock: Lock | undefined,
  name: string,
  namespace: string,
): Map<string, { key: string; entry: LockEntry; object: KubeObject }> {
  const all = [...(lock ?? [])].map(([key, entry]) => ({
    key,
    entry,
    object: lockedObject(key, entry, name, namespace),
  }));
  return new Map(all.map((each) => [each.object.id, each]));
}

function withStatements(snapshot: Snapshot, { accepted, rolledOut, existing, name, request }: LockRequest): Snapshot {
  const locked = entriesById(existing, name, request.settings.namespace);
  const seen = new Map(snapshot.rolledOut);
  for (const object of rolledOut) {
    const before = locked.get(object.id)?.object;
    const labels = before && workloadOf(before)?.labels;
    if (!labels)
      throw new CannotRun(
        `${nameOf(object)} is no workload in ${name}, so it cannot have rolled out from it. Lock it and sync first`,
      );
    seen.set(object.id, labels);
  }
  const stated = { ...snapshot, rolledOut: seen };
  if (accepted.length === 0) return stated;
  // An accepted object that the gate would refuse counts as deployed the way the input has it, with its pods unknown.
  const refused = new Set(
    runPipeline({ ...request, deployed: stated })
      .findings.filter(({ severity }) => severity === 'error')
      .map(({ object }) => object?.id),
  );
  const replaced = new Map(accepted.filter(({ id }) => refused.has(id)).map((object) => [object.id, object]));
  for (const id of replaced.keys()) seen.delete(id);
  return {
    ...stated,
    objects: snapshot.objects.map((object) => replaced.get(object.id) ?? object),
    unseen: new Set(replaced.keys()),
  };
}

function toLock(result: Result): Map<string, LockEntry> {
  const relevance = relevanceOf(result, true);
  const lock = new Map<string, LockEntry>();
  for (const object of result.after.objects) {
    const fields = object.generated || isHook(object) ? undefined : project(object, relevance);
    if (!fields) continue;
    const workload = workloadOf(object);
    const deployed = workload?.kind.role === 'server' ? result.baseline?.deployedWorkload(workload) : undefined;
    const running = deployed && result.baseline?.runningPods(deployed).labels;
    const labels = Object.entries(valueAt(fields, workload?.labelsPath ?? []) ?? {}) as [string, string][];
    const rolledOut = labels.filter(([key, value]) => running?.get(key) === value);
    lock.set(lockKey(object), {
      apiVersion: object.apiVersion,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
      rolledOut: rolledOut.length > 0 ? Object.fromEntries(rolledOut) : undefined,
    });
  }
  return lock;
}

/** A first lock with no source: fine, as long as it is the same whether or not the input is deployed. */
function firstSource(request: Request): Snapshot {
  if (runPipeline({ ...request, deployed: FIRST_INSTALL }).plan.edits.length === 0) return FIRST_INSTALL;
  throw new CannotRun(
    'the input needs a rewrite, and how depends on what is deployed. Say which it is: --live (read the cluster), --deployed (these manifests are deployed as they are) or --first-install (nothing is)',
  );
}

/** The lock for this input: the output's compared fields, and only the rollouts that were seen or stated. */
export function updateLock(lockRequest: LockRequest): LockResult {
  const { request, name, existing, accepted } = lockRequest;
  const { namespace } = request.settings;
  const fromLock = existing && lockSnapshot(existing, name, namespace);
  const source =
    request.deployed?.source === 'cluster' ? request.deployed : (fromLock ?? request.deployed ?? firstSource(request));
  // What the lock has recorded stays true while a later rollout is under way.
  const deployed = withStatements({ ...source, rolledOut: fromLock?.rolledOut ?? source.rolledOut }, lockRequest);
  const result = runPipeline({ ...request, deployed });
  const lock = toLock(result);
  const refusals: Finding[] = [];
  const locked = entriesById(existing, name, namespace);
  for (const object of result.after.objects) {
    const [before, entry] = [locked.get(object.id), lock.get(lockKey(object))];
    if (!before || !entry) continue;
    const [breach] = breachesOf(tableFor(request.settings, 'lock'), before.object, object).filter(
      ({ certain }) => certain,
    );
    const isAccepted = accepted.some(({ id }) => id === object.id);
    entry.accepted =
      isAccepted && breach
        ? unique([...(before.entry.accepted ?? []), fingerprint(before.entry)]).slice(-MAX_ACCEPTED)
        : before.entry.accepted;
    if (!breach || isAccepted) continue;
    const remedy = `If the object was recreated, or will be, add --accept ${nameOf(object)}.`;
    refusals.push(
      finding(
        'stale-lock',
        'error',
        { object, path: breach.path },
        `${name} holds another ${breach.field}, which is immutable.`,
        remedy,
      ),
    );
  }
  return { result: withFindings(result, refusals), lock };
}

export function staleEntries(existing: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const objects = new Map(result.after.objects.map((object) => [lockKey(object), object]));
  return unique([...lock.keys(), ...existing.keys()])
    .filter((key) => printEntry(lock.get(key)) !== printEntry(existing.get(key)))
    .map((key): Finding => {
      const message = !lock.has(key)
        ? `${name} holds ${key}, which is gone from the input.`
        : existing.has(key)
          ? `Its entry in ${name} is out of date.`
          : `It is not in ${name}.`;
      return {
        rule: 'stale-lock',
        severity: 'error',
        object: objects.get(key),
        message,
        remedy: 'Run "syncguard lock" on these manifests, and commit the result.',
      };
    });
}

/** Judges the input by the base branch's lock, taking from this one only what `syncguard lock` could have put there. */
export function editedEntries(existing: Lock, base: Lock, { result }: LockResult, name: string): Finding[] {
  const { request } = result;
  const { namespace } = request.settings;
  const current = entriesById(existing, name, namespace);
  const trusted = new Map(existing);
  for (const [id, { entry, object }] of entriesById(base, name, namespace)) {
    const now = current.get(id);
    if (!now || now.entry.accepted?.includes(fingerprint(entry))) continue;
    // Pods cannot have rolled out with a label that the base branch never gave them.
    const claims = Object.entries(now.entry.rolledOut ?? {}).filter(
      ([key, value]) => workloadOf(object)?.labels.get(key) === value || !IDENTITY_KEYS.includes(key),
    );
    trusted.set(now.key, { ...entry, rolledOut: claims.length > 0 ? Object.fromEntries(claims) : undefined });
  }
  const honest = runPipeline({ ...request, deployed: lockSnapshot(trusted, "the base branch's lock", namespace) });
  const remedy = `Restore ${name} from the base branch and run "syncguard lock". It asks for --accept or --rolled-out where they are needed.`;
  const refused = honest.findings.filter(({ severity }) => severity === 'error');
  const selectorsOf = ({ after }: Result, id: string): string =>
    after
      .sitesOf(after.get(id) as KubeObject)
      .map(({ selector }) => selector.key)
      .join('\n');
  const moved = result.after.objects.filter(
    ({ id }) => !refused.some(({ object }) => object?.id === id) && selectorsOf(result, id) !== selectorsOf(honest, id),
  );
  return [
    ...refused.map((each): Finding => ({
      ...each,
      rule: 'stale-lock',
      message: `${name} was changed to get past the gate. By the base branch's lock: ${each.message}`,
      remedy,
    })),
    ...moved.map((object) =>
      finding(
        'stale-lock',
        'error',
        { object },
        `${name} moves its selector, and the base branch's lock does not bear that out.`,
        remedy,
      ),
    ),
  ];
}
