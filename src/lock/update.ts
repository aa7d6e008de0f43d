import { isDeepStrictEqual } from 'node:util';
import { Baseline, FIRST_INSTALL, withObjects, withRecords, type Snapshot } from '../baseline/baseline.ts';
import { CannotRun } from '../errors.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { analyse, type Analysis, type Request } from '../pipeline/analyse.ts';
import { judge, withFindings, type Result } from '../pipeline/findings.ts';
import { isStopped } from '../rules/gate/gate.ts';
import { restsOnDeployedKeys } from '../rules/kinds.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { shellWord } from '../shell.ts';
import { recordAcceptances } from './acceptance.ts';
import { toLock } from './entries.ts';
import { entriesById, lockSnapshot, type Lock, type LockedById, type LockEntry } from './format.ts';

interface LockRequest {
  /** Its `deployed` is the cluster or a file, where one was named. */
  request: Request;
  name: string;
  existing?: Lock;
  /** Objects whose immutable fields may change. */
  accepted: readonly KubeObject[];
  /** Workloads whose pods the user states to be as the existing lock has their templates. */
  rolledOut: readonly KubeObject[];
  /** Objects that the user states are not deployed yet. */
  added?: readonly KubeObject[];
}

export interface LockResult {
  result: Result;
  lock: Lock;
}

/** In audit mode too, a lock must not record what the API server would reject. */
const KEEP_A_LOCK_TRUE = ['immutable-selector', 'immutable-field', 'recreated', 'stale-lock'] as const;

/** The input, taken to be deployed as it is. */
export function asDeployed({ objects }: Request): Snapshot {
  return { source: 'file', name: 'the input as deployed', objects };
}

/** The objects of one output that another, from the same input, has otherwise. */
export function differing(one: Analysis, other: Analysis): KubeObject[] {
  return one.objects.filter(({ body }, index) => !isDeepStrictEqual(body, other.objects[index]?.body));
}

/** A first lock with no source: fine, as long as the output is the same whether or not the input is deployed. */
function firstSource(request: Request): Snapshot {
  const against = (deployed: Snapshot): Analysis => analyse({ ...request, deployed });
  if (differing(against(FIRST_INSTALL), against(asDeployed(request))).length === 0) return FIRST_INSTALL;
  throw new CannotRun(
    'the input needs a rewrite, and how depends on what is deployed. Say which it is: --live (read the cluster), --deployed (these manifests are deployed as they are) or --first-install (nothing is)',
  );
}

/** A lock may have been forgotten, so what it lacks counts as deployed the way the input has it, with its pods unknown. */
function withAssumptions(snapshot: Snapshot, { request, added = [] }: LockRequest): Snapshot {
  const baseline = new Baseline(snapshot, request.objects, request.settings.locations);
  const isUnknown = (object: KubeObject): boolean =>
    baseline.isUnknown(object) || (restsOnDeployedKeys(object, request.settings) && !baseline.deployed(object));
  const assumed = request.objects.filter((object) => isUnknown(object) && !added.some(({ id }) => id === object.id));
  const records = assumed.map(({ id }) => [id, { isUnconfirmed: true, isAssumed: true }] as const);
  return { ...withRecords(withObjects(snapshot, assumed), records), isPartial: false };
}

/** Names the assumptions that make a difference. */
function assumptionsMade(result: Result, name: string): Finding[] {
  const { deployed } = result.request;
  const isAssumed = ({ id }: KubeObject): boolean => deployed?.records?.get(id)?.isAssumed === true;
  if (!deployed?.objects.some(isAssumed)) return [];
  const asNew = analyse({
    ...result.request,
    deployed: { ...deployed, objects: deployed.objects.filter((each) => !isAssumed(each)) },
  });
  return differing(result, asNew)
    .filter(isAssumed)
    .map((object) => {
      const message = `It was not in ${name}, and is recorded as deployed, since it may have been synced without an update of the lock. A new object would get its fix at once.`;
      const remedy = `If it is not deployed yet, restore the lock and run this again with --new ${shellWord(nameOf(object))}.`;
      return finding('not-compared', 'warning', { object }, message, remedy);
    });
}

/** A render sees only the lock, and not what else this run knew. The lock is written as that render will find it. */
function settle(result: Result, name: string): { lock: Map<string, LockEntry>; errors: Finding[] } {
  const lock = toLock(result);
  if (result.refused) return { lock, errors: [] };
  const rendered = judge({ ...result.request, deployed: lockSnapshot(lock, name, result.settings.namespace) });
  const errors = rendered.findings.filter(({ severity }) => severity === 'error');
  return { lock: differing(result, rendered).length > 0 ? toLock(rendered) : lock, errors };
}

function withRollouts(snapshot: Snapshot, { rolledOut, name }: LockRequest, locked: LockedById): Snapshot {
  const stated = rolledOut.map((object) => {
    const before = locked.get(object.id)?.object;
    const labels = before && workloadOf(before)?.labels;
    if (labels) return [object.id, { rolledOut: labels }] as const;
    throw new CannotRun(
      `${nameOf(object)} is no workload in ${name}, so it cannot have rolled out from it. Lock it and sync first`,
    );
  });
  return withRecords(snapshot, stated);
}

/** An accepted object that the gate would stop counts as deployed the way the input has it, with its pods unknown. */
function withAcceptances(snapshot: Snapshot, request: Request, accepted: readonly KubeObject[]): Snapshot {
  if (accepted.length === 0) return snapshot;
  const { gate, decisions } = analyse({ ...request, deployed: snapshot });
  const contradicted = decisions.filter(({ type }) => type === 'label-contradicted' || type === 'selector-not-kept');
  const isContradicted = ({ id }: KubeObject): boolean => contradicted.some(({ object }) => object.id === id);
  const stopped = gate.filter((each) => each.breaches.length > 0 && (isStopped(each) || isContradicted(each.object)));
  const replaced = accepted.filter(({ id }) => stopped.some(({ deployed }) => deployed.id === id));
  const unknown = replaced.map(({ id }) => [id, { isUnconfirmed: true, rolledOut: undefined }] as const);
  return withRecords(withObjects(snapshot, replaced), unknown);
}

function missedByLock(result: Result, neighbors: readonly KubeObject[] = []): Finding[] {
  if (neighbors.length === (result.request.neighbors?.length ?? 0)) return [];
  const message =
    'Other applications in the cluster change what it needs, and a render from the lock does not see them.';
  const remedy =
    "Give their manifests with --neighbors, both here and where you render. Argo CD's sidecar has no such option: its operator turns on argocd.live, which needs no lock.";
  const missed = differing(result, analyse({ ...result.request, neighbors }));
  return missed.map((object) => finding('not-compared', 'warning', { object }, message, remedy));
}

/** Entries hold the keys that such objects were given, and a lock without them would take those off the pods. */
function requireLockedKinds({ unread = [], name: cluster }: Snapshot, locked: LockedById, name: string): void {
  const lost = [...locked.values()].find(({ object }) => object.type !== 'Secret' && unread.includes(object.type));
  if (lost)
    throw new CannotRun(
      `${name} holds ${nameOf(lost.object)}, but ${lost.object.type} may not be listed in ${cluster}. Allow that, or leave out --live`,
    );
}

/** The lock for this input: the output's compared fields, and only the rollouts that were seen or stated. */
export function updateLock(lockRequest: LockRequest): LockResult {
  const { name, existing, accepted } = lockRequest;
  const { deployed, neighbors, settings } = lockRequest.request;
  const live = deployed?.isLive && { ...deployed, showsNeighbors: false };
  // A render from the lock does not see the cluster's other applications, so the lock must not rest on them.
  const unseen = new Set(live?.objects);
  const request = {
    ...lockRequest.request,
    settings: { ...settings, beyondAudit: KEEP_A_LOCK_TRUE },
    neighbors: neighbors?.filter((object) => !unseen.has(object)),
  };
  const locked = entriesById(existing, name, settings.namespace);
  if (live) requireLockedKinds(live, locked, name);
  const fromLock = existing && lockSnapshot(existing, name, settings.namespace);
  // What the lock has recorded stays true while a later rollout is under way.
  const recorded = [...(fromLock?.records ?? [])].map(([id, { rolledOut }]) => [id, { rolledOut }] as const);
  const earlier =
    fromLock ?? (lockRequest.added?.length ? lockSnapshot(new Map(), name, settings.namespace) : undefined);
  const source = withRecords(
    live ?? (earlier && withAssumptions(earlier, lockRequest)) ?? deployed ?? firstSource(request),
    recorded,
  );
  const stated = withRollouts(source, lockRequest, locked);
  const result = judge({ ...request, deployed: withAcceptances(stated, request, accepted) });
  const { lock, errors } = settle(result, name);
  const refusals = recordAcceptances(result, lock, locked, accepted, name);
  return {
    result: withFindings(result, [
      ...errors,
      ...refusals,
      ...assumptionsMade(result, name),
      ...missedByLock(result, neighbors),
    ]),
    lock,
  };
}
