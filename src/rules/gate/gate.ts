import type { Baseline } from '../../baseline/baseline.ts';
import { flatMap } from '../../collections.ts';
import { isLeftAlone } from '../../kubernetes/argocd-sync.ts';
import { hasLabel, listLabels, type Labels } from '../../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { isHook, recreationOf, skipReason } from '../../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { workloadOf } from '../../kubernetes/workloads/workload.ts';
import { allowsRestart } from '../annotations.ts';
import type { Context, Host } from '../context.ts';
import { recreationCostOf } from '../kinds.ts';
import { breachesOf, lockedRows, type Breach } from './breaches.ts';
import { transitionBreaches } from './transitions.ts';

/** What applying one object does to the deployed one. */
export type GateDecision = { object: KubeObject; deployed: KubeObject; breaches: readonly Breach[] } & (
  | { outcome: 'updated' }
  /** A placeholder hides whether the two are one object. */
  | { outcome: 'unknown' }
  | { outcome: 'rejected'; mayBeGone?: 'hook' | 'ttl' }
  /** Its host deletes and creates it, as `marker` says or unasked. `isOurDoing` if only syncguard's edit sets that off. */
  | { outcome: 'recreated'; marker?: string; loses?: string; isOurDoing: boolean }
);

/** Whether the sync would fail or do harm, whatever severity the config gives that. */
export function isStopped(decision: GateDecision): boolean {
  if (decision.outcome === 'rejected') return decision.mayBeGone === undefined;
  return decision.outcome === 'recreated' && (decision.loses !== undefined || decision.isOurDoing);
}

/** Why a deployed object may be gone by now, which only the cluster could tell. */
function whyGone(deployed: KubeObject, host: Host): 'hook' | 'ttl' | undefined {
  const ttl = WORKLOAD_KINDS.get(deployed.type)?.ttl;
  if (isHook(deployed, host)) return 'hook';
  return ttl !== undefined && fieldsOf(deployed).at(ttl).present ? 'ttl' : undefined;
}

/** Whether the output gives the pods a label that neither the input nor the deployed object has. */
function relabels(output: KubeObject, ...others: KubeObject[]): boolean {
  const labelsOf = (object: KubeObject): Labels => workloadOf(object)?.labels ?? new Map();
  return listLabels(labelsOf(output)).some((label) => !others.some((each) => hasLabel(labelsOf(each), label)));
}

/** What is left of a breach where the host keeps some of the deployed fields. */
function asApplied(breach: Breach, deployed: KubeObject, { sync }: Host): Breach[] {
  const applied = breach.differences.filter(({ path }) => isLeftAlone(deployed, path, sync) === false);
  const doubtful = breach.differences.filter(({ path }) => isLeftAlone(deployed, path, sync) === 'unknown');
  if (applied.length > 0) return [{ ...breach, differences: applied }];
  return doubtful.length > 0 ? [{ ...breach, differences: doubtful, certain: false }] : [];
}

function decide(
  object: KubeObject,
  written: KubeObject,
  baseline: Baseline,
  { settings, host }: Context,
  transitions: ReturnType<typeof transitionBreaches>,
): GateDecision[] {
  const { object: deployed, certain } = baseline.counterpart(object) ?? {};
  if (!deployed || isHook(object, host) || skipReason(object, deployed, host)) return [];
  const { isAbridged, isLive, kubeVersion } = baseline.snapshot;
  const table = isAbridged ? lockedRows(settings.immutableFields) : settings.immutableFields;
  const breachesBy = (each: KubeObject): Breach[] => [
    ...breachesOf(table, deployed, each, { open: host.openVariables, kubeVersion }).flatMap((breach) =>
      asApplied(breach, deployed, host),
    ),
    ...transitions(deployed, each),
  ];
  const update = { object, deployed, breaches: breachesBy(object) };
  if (!certain) return [{ ...update, outcome: 'unknown' }];
  const isRejected = update.breaches.some((breach) => breach.certain);
  const recreation = recreationOf(object, deployed, host);
  const { marker = host.forcedBy, always } = recreation ?? {};
  if ((recreation || marker !== undefined) && (isRejected || always)) {
    const isOurDoing = isRejected
      ? !breachesBy(written).some((breach) => breach.certain)
      : !allowsRestart(object) && relabels(object, written, deployed);
    const loses = recreationCostOf(object).data?.(deployed.body);
    return [{ ...update, outcome: 'recreated', marker, loses, isOurDoing }];
  }
  if (!isRejected) return [{ ...update, outcome: 'updated' }];
  return [{ ...update, outcome: 'rejected', mayBeGone: isLive ? undefined : whyGone(deployed, host) }];
}

/** Compares each object of the output with the deployed one. */
export function gate(context: Context): GateDecision[] {
  const { inventory, input, baseline } = context;
  if (!baseline) return [];
  const transitions = transitionBreaches(context);
  return flatMap(inventory.objects, (object) =>
    decide(object, input.get(object.id) ?? object, baseline, context, transitions),
  );
}
