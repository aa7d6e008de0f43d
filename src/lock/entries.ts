import { networkToLock } from '../cluster-api/rules/cluster-networks.ts';
import { unique } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { child, isMapping, mapValues, valueAt, withValue, type Mapping, type Value } from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { withFindings, type Result } from '../pipeline/findings.ts';
import { lockCommand } from '../pipeline/unknown.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { lockKey, lockOf, printEntry, type Lock, type LockEntry } from './format.ts';
import { project, relevanceOf } from './project.ts';
import type { LockResult } from './update.ts';

/** The output's compared fields, and the rollouts that the baseline shows. */
export function toLock(analysis: Analysis): Map<string, LockEntry> {
  const { inventory, baseline, networks, host } = analysis;
  const relevance = relevanceOf(analysis);
  const networkOf = new Map(networks.map((each) => [each.cluster, networkToLock(each, inventory)]));
  // With no pods running, a rollout shows nothing about the pods that a Service would have.
  const awaited = analysis.decisions.flatMap((each) =>
    each.type === 'declined' && each.reason === 'harm' && each.harm.reason === 'no-endpoints' ? each.owners : [],
  );
  const idle = new Set(awaited.map(({ object }) => object.id));
  const lock = new Map<string, LockEntry>();
  for (const object of inventory.objects) {
    const fields = object.generated || isHook(object, host) ? undefined : project(object, relevance);
    if (!fields) continue;
    const workload = workloadOf(object);
    const deployed = workload?.kind.takesIdentity && baseline?.deployedWorkload(workload);
    const running = deployed && !idle.has(object.id) && baseline?.runningPods(deployed).labels;
    const labels = Object.entries(valueAt(fields, workload?.labelsPath ?? []) ?? {}) as [string, string][];
    const rolledOut = labels.filter(
      ([key, value]) => running && relevance.isSelected(key) && running.get(key) === value,
    );
    lock.set(lockKey(object), {
      ...networkOf.get(object),
      apiVersion: object.apiVersion,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
      rolledOut: rolledOut.length > 0 ? Object.fromEntries(rolledOut) : undefined,
    });
  }
  return lock;
}

/** The fields, with an empty value wherever the others have one: that stands for a propagated value which is not recorded. */
function asVagueAs(fields: Value | undefined, other: Value | undefined): Value | undefined {
  if (isMapping(fields)) return mapValues(fields, (value, key) => asVagueAs(value, child(other, key)));
  return typeof fields === 'string' && other === '' ? '' : fields;
}

function isCurrent(held: LockEntry | undefined, due: LockEntry | undefined, object: KubeObject | undefined): boolean {
  // An entry from before `networks` could not record them, nor every overlap.
  if (held && !held.networks && due?.networks) {
    const overlaps = held.overlaps?.filter((each) => due.overlaps?.includes(each));
    return isCurrent(held, { ...due, networks: undefined, overlaps }, object);
  }
  const metadata = object && workloadOf(object)?.labelsPath.slice(0, -1);
  const blurred = (entry: LockEntry | undefined, other: LockEntry | undefined): LockEntry | undefined => {
    if (!metadata || !entry?.fields) return entry;
    const vague = asVagueAs(valueAt(entry.fields, metadata), valueAt(other?.fields, metadata));
    // A rollout that the lock holds and need not is no reason to write it again.
    return {
      ...entry,
      fields: withValue(entry.fields, metadata, vague) as Mapping,
      rolledOut: due?.rolledOut && entry.rolledOut,
    };
  };
  return printEntry(blurred(held, due)) === printEntry(blurred(due, held));
}

export function staleEntries(existing: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const objects = new Map(result.inventory.objects.map((object) => [lockKey(object), object]));
  const withoutKeys = { ...relevanceOf(result), givenKeysOf: () => [] };
  const isStale = (key: string): boolean => {
    const [held, due, object] = [existing.get(key), lock.get(key), objects.get(key)];
    // Whether a lock holds a hook depends on the host that it was written for, which the pipe does not know.
    const dependsOnHost = object && isHook(object) && !(held && due);
    // An entry that holds only propagated keys is one that earlier releases did not write.
    const isOptional = !held && object && !project(object, withoutKeys);
    return !dependsOnHost && !isOptional && !isCurrent(held, due, object);
  };
  const stale = unique([...lock.keys(), ...existing.keys()]).filter(isStale);
  return stale.map((key) => {
    const changed = existing.has(key) ? `Its entry in ${name} is out of date.` : `It is not in ${name}.`;
    const message = lock.has(key) ? changed : `${name} holds ${key}, which is gone from the input.`;
    const remedy = 'Run "syncguard lock" on these manifests, and commit the result.';
    return finding('stale-lock', 'error', { object: objects.get(key) }, message, remedy);
  });
}

/** For a host that rendered from a lock. They are warnings, unless the config makes `stale-lock` an error. */
export function staleFindings(result: Result): Finding[] {
  const snapshot = result.request.deployed;
  const existing = snapshot && lockOf(snapshot);
  if (!existing) return [];
  const lock = new Map(
    [...toLock(result)].map(([key, entry]) => [key, { ...entry, accepted: existing.get(key)?.accepted }]),
  );
  const stale = staleEntries(existing, { result, lock }, snapshot.name);
  const isArgos = result.host.appliedBy === 'argocd';
  const forArgo = `Run ${lockCommand(result.request, '--live')}, with a copy of the operator's config, and commit the result.`;
  return stale.map((each) => ({ ...each, severity: 'warning', remedy: isArgos ? forArgo : each.remedy }));
}

/** A host shows a warning only on an object. */
export function withStaleness(result: Result): Result {
  const lock = result.request.deployed && lockOf(result.request.deployed);
  const first = lock && result.inventory.objects.find((object) => lock.has(lockKey(object)));
  return withFindings(
    result,
    staleFindings(result).map((each) => ({ ...each, object: each.object ?? first ?? result.objects[0] })),
  );
}
