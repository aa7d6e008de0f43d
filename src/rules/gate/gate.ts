import type { Baseline } from '../../baseline/baseline.ts';
import { flatMap } from '../../collections.ts';
import { hasLabel, listLabels, type Labels } from '../../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { isHook, recreationOf, skipReason } from '../../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { workloadOf } from '../../kubernetes/workloads/workload.ts';
import { allowsRestart } from '../annotations.ts';
import type { Context } from '../context.ts';
import { recreationCostOf } from '../kinds.ts';
import { breachesOf, withoutSecrets, type Breach } from './breaches.ts';

/** What applying one object does to the deployed one. */
export type GateDecision = { object: KubeObject; deployed: KubeObject; breaches: readonly Breach[] } & (
  | { outcome: 'updated' }
  /** A placeholder hides whether the two are one object. */
  | { outcome: 'unknown' }
  | { outcome: 'rejected'; mayBeGone?: 'hook' | 'ttl' }
  /** Its host is told to delete and create it. `isOurDoing` if only syncguard's edit sets that off. */
  | { outcome: 'recreated'; marker: string; loses?: string; isOurDoing: boolean }
);

/** Whether the sync would fail or do harm, whatever severity the config gives that. */
export function isStopped(decision: GateDecision): boolean {
  if (decision.outcome === 'rejected') return decision.mayBeGone === undefined;
  return decision.outcome === 'recreated' && (decision.loses !== undefined || decision.isOurDoing);
}

/** Why a deployed object may be gone by now, which only the cluster could tell. */
function whyGone(deployed: KubeObject): 'hook' | 'ttl' | undefined {
  const ttl = WORKLOAD_KINDS.get(deployed.type)?.ttl;
  if (isHook(deployed)) return 'hook';
  return ttl !== undefined && fieldsOf(deployed).at(ttl).present ? 'ttl' : undefined;
}

/** Whether the output gives the pods a label that neither the input nor the deployed object has. */
function relabels(output: KubeObject, ...others: KubeObject[]): boolean {
  const labelsOf = (object: KubeObject): Labels => workloadOf(object)?.labels ?? new Map();
  return listLabels(labelsOf(output)).some((label) => !others.some((each) => hasLabel(labelsOf(each), label)));
}

function decide(
  object: KubeObject,
  written: KubeObject,
  baseline: Baseline,
  { settings, host }: Context,
): GateDecision[] {
  const { object: deployed, certain } = baseline.counterpart(object) ?? {};
  if (!deployed || isHook(object) || skipReason(object, deployed)) return [];
  const { isAbridged, isLive } = baseline.snapshot;
  const table = isAbridged ? withoutSecrets(settings.immutableFields) : settings.immutableFields;
  const update = { object, deployed, breaches: breachesOf(table, deployed, object, host.openVariables) };
  if (!certain) return [{ ...update, outcome: 'unknown' }];
  const isRejected = update.breaches.some((breach) => breach.certain);
  const { marker = host.forcedBy, always } = recreationOf(object, deployed) ?? {};
  if (marker !== undefined && (isRejected || always)) {
    const isOurDoing = isRejected
      ? !breachesOf(table, deployed, written, host.openVariables).some((breach) => breach.certain)
      : !allowsRestart(object) && relabels(object, written, deployed);
    const loses = recreationCostOf(object).data?.(deployed.body);
    return [{ ...update, outcome: 'recreated', marker, loses, isOurDoing }];
  }
  if (!isRejected) return [{ ...update, outcome: 'updated' }];
  return [{ ...update, outcome: 'rejected', mayBeGone: isLive ? undefined : whyGone(deployed) }];
}

/** Compares each object of the output with the deployed one. */
export function gate(context: Context): GateDecision[] {
  const { inventory, input, baseline } = context;
  if (!baseline) return [];
  return flatMap(inventory.objects, (object) => decide(object, input.get(object.id) ?? object, baseline, context));
}
