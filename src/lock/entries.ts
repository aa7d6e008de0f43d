import { overlapsToLock } from '../cluster-api/rules/cluster-networks.ts';
import { unique } from '../collections.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { finding, type Finding } from '../rules/rule.ts';
import { lockKey, printEntry, type Lock, type LockEntry } from './format.ts';
import { project, relevanceOf } from './project.ts';
import type { LockResult } from './update.ts';

/** The output's compared fields, and the rollouts that the baseline shows. */
export function toLock(analysis: Analysis): Map<string, LockEntry> {
  const { inventory, baseline, networks } = analysis;
  const relevance = relevanceOf(analysis);
  const overlapsOf = new Map(networks.map((each) => [each.cluster, overlapsToLock(each, inventory)]));
  const lock = new Map<string, LockEntry>();
  for (const object of inventory.objects) {
    const fields = object.generated || isHook(object) ? undefined : project(object, relevance);
    if (!fields) continue;
    const workload = workloadOf(object);
    const deployed = workload?.kind.takesIdentity && baseline?.deployedWorkload(workload);
    const running = deployed && baseline?.runningPods(deployed).labels;
    const labels = Object.entries(valueAt(fields, workload?.labelsPath ?? []) ?? {}) as [string, string][];
    const rolledOut = labels.filter(([key, value]) => relevance.isSelected(key) && running?.get(key) === value);
    lock.set(lockKey(object), {
      overlaps: overlapsOf.get(object)?.length ? overlapsOf.get(object) : undefined,
      apiVersion: object.apiVersion,
      fields: Object.keys(fields).length > 0 ? fields : undefined,
      rolledOut: rolledOut.length > 0 ? Object.fromEntries(rolledOut) : undefined,
    });
  }
  return lock;
}

export function staleEntries(existing: Lock, { result, lock }: LockResult, name: string): Finding[] {
  const objects = new Map(result.inventory.objects.map((object) => [lockKey(object), object]));
  const stale = unique([...lock.keys(), ...existing.keys()]).filter(
    (key) => printEntry(lock.get(key)) !== printEntry(existing.get(key)),
  );
  return stale.map((key) => {
    const changed = existing.has(key) ? `Its entry in ${name} is out of date.` : `It is not in ${name}.`;
    const message = lock.has(key) ? changed : `${name} holds ${key}, which is gone from the input.`;
    const remedy = 'Run "syncguard lock" on these manifests, and commit the result.';
    return finding('stale-lock', 'error', { object: objects.get(key) }, message, remedy);
  });
}
