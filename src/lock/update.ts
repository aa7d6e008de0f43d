import { isDeepStrictEqual } from 'node:util';
import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import { CannotRun } from '../errors.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { runPipeline, withFindings, type Request, type Result } from '../pipeline/run.ts';
import { breachesOf, tableFor } from '../rules/gate/changes.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { recordAcceptances } from './acceptance.ts';
import { entriesById, toLock, type Locked } from './entries.ts';
import { lockSnapshot, type Lock } from './format.ts';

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

/** The input, taken to be deployed as it is. */
export function asDeployed({ input }: Request): Snapshot {
  return { source: 'file', name: 'the input as deployed', objects: input.objects };
}

/** A first lock with no source: fine, as long as the output is the same whether or not the input is deployed. */
function firstSource(request: Request): Snapshot {
  const outputFor = (deployed: Snapshot): string => runPipeline({ ...request, deployed }).output;
  if (outputFor(FIRST_INSTALL) === outputFor(asDeployed(request))) return FIRST_INSTALL;
  throw new CannotRun(
    'the input needs a rewrite, and how depends on what is deployed. Say which it is: --live (read the cluster), --deployed (these manifests are deployed as they are) or --first-install (nothing is)',
  );
}

function withRollouts(
  snapshot: Snapshot,
  { rolledOut, name }: LockRequest,
  locked: ReadonlyMap<string, Locked>,
): Snapshot {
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
  return { ...snapshot, rolledOut: seen };
}

/** An accepted object that the gate would refuse counts as deployed the way the input has it, with its pods unknown. */
function withAcceptances(snapshot: Snapshot, request: Request, accepted: readonly KubeObject[]): Snapshot {
  if (accepted.length === 0) return snapshot;
  const { findings, after, baseline } = runPipeline({ ...request, deployed: snapshot });
  const isRefused = ({ id }: KubeObject): boolean => {
    const [deployed, output] = [baseline?.inventory.get(id), after.get(id)];
    return (
      findings.some(({ severity, object }) => severity === 'error' && object?.id === id) &&
      Boolean(deployed && output && breachesOf(tableFor(request.settings, snapshot.source), deployed, output).length)
    );
  };
  const replaced = new Map(accepted.filter(isRefused).map((object) => [object.id, object]));
  return {
    ...snapshot,
    objects: snapshot.objects.map((object) => replaced.get(object.id) ?? object),
    rolledOut: new Map([...(snapshot.rolledOut ?? [])].filter(([id]) => !replaced.has(id))),
    unseen: new Set(replaced.keys()),
  };
}

/** A render from the lock does not see the cluster's other applications, so the lock must not rest on them. */
function withoutLiveNeighbors(request: Request): Request {
  const live = new Set(request.deployed?.source === 'cluster' ? request.deployed.objects : []);
  return { ...request, neighbors: request.neighbors?.filter((object) => !live.has(object)) };
}

function missedByLock(result: Result, neighbors: readonly KubeObject[] = []): Finding[] {
  if (neighbors.length === (result.request.neighbors?.length ?? 0)) return [];
  const { after } = runPipeline({ ...result.request, neighbors });
  return result.after.objects
    .filter(({ id, body, generated }) => !generated && !isDeepStrictEqual(body, after.get(id)?.body))
    .map((object) =>
      finding(
        'not-compared',
        'warning',
        { object },
        'Other applications in the cluster change what it needs, and a render from the lock does not see them.',
        'Give their manifests with --neighbors, both here and where you render.',
      ),
    );
}

/** The lock for this input: the output's compared fields, and only the rollouts that were seen or stated. */
export function updateLock(lockRequest: LockRequest): LockResult {
  const { name, existing, accepted } = lockRequest;
  const request = withoutLiveNeighbors(lockRequest.request);
  const { namespace } = request.settings;
  const locked = entriesById(existing, name, namespace);
  const fromLock = existing && lockSnapshot(existing, name, namespace);
  const source =
    request.deployed?.source === 'cluster' ? request.deployed : (fromLock ?? request.deployed ?? firstSource(request));
  // What the lock has recorded stays true while a later rollout is under way.
  const stated = withRollouts({ ...source, rolledOut: fromLock?.rolledOut ?? source.rolledOut }, lockRequest, locked);
  const result = runPipeline({ ...request, deployed: withAcceptances(stated, request, accepted) });
  const lock = toLock(result);
  const refusals = recordAcceptances(result, lock, locked, accepted, name);
  return { result: withFindings(result, [...refusals, ...missedByLock(result, lockRequest.request.neighbors)]), lock };
}
