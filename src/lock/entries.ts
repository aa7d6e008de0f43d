import { CLUSTER } from '../cluster-api/references.ts';
import { standingOverlaps } from '../cluster-api/rules/networks.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import type { Result } from '../pipeline/run.ts';
import { lockedObject, lockKey, type Lock, type LockEntry } from './format.ts';
import { project } from './project.ts';
import { relevanceOf } from './relevance.ts';

export interface Locked {
  key: string;
  entry: LockEntry;
  object: KubeObject;
}

export function entriesById(lock: Lock | undefined, name: string, namespace: string): Map<string, Locked> {
  const all = [...(lock ?? [])].map(([key, entry]) => ({
    key,
    entry,
    object: lockedObject(key, entry, name, namespace),
  }));
  return new Map(all.map((each) => [each.object.id, each]));
}

/** The output's compared fields, and the rollouts that the baseline shows. */
export function toLock(result: Result): Map<string, LockEntry> {
  const relevance = relevanceOf(result);
  const lock = new Map<string, LockEntry>();
  for (const object of result.after.objects) {
    const fields = object.generated || isHook(object) ? undefined : project(object, relevance);
    if (!fields) continue;
    const workload = workloadOf(object);
    const deployed = workload?.kind.takesIdentity ? result.baseline?.deployedWorkload(workload) : undefined;
    const running = deployed && result.baseline?.runningPods(deployed).labels;
    const labels = Object.entries(valueAt(fields, workload?.labelsPath ?? []) ?? {}) as [string, string][];
    const rolledOut = labels.filter(([key, value]) => relevance.isSelected(key) && running?.get(key) === value);
    const overlaps =
      object.type === CLUSTER
        ? standingOverlaps(object, { ...result, inventory: result.after, settings: result.request.settings })
        : [];
    lock.set(lockKey(object), {
      overlaps: overlaps.length > 0 ? overlaps : undefined,
      apiVersion: object.apiVersion,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
      rolledOut: rolledOut.length > 0 ? Object.fromEntries(rolledOut) : undefined,
    });
  }
  return lock;
}
