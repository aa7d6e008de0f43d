import { words } from '../collections.ts';
import type { ApplicationSync } from './argocd-sync.ts';
import type { KubeObject } from './objects.ts';

/** What applies the manifests. Each tool reads only its own markers. Where the tool is not known, all count. */
export interface Applier {
  appliedBy?: 'argocd' | 'flux' | 'helm';
  /** What Argo CD's Application says of all its objects, where that can be seen. */
  sync?: ApplicationSync;
}

const FLUX = 'kustomize.toolkit.fluxcd.io';
const [ARGO_HOOK, HELM_HOOK] = ['argocd.argoproj.io/hook', 'helm.sh/hook'];
const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
const HOOK_KEYS = { argocd: [ARGO_HOOK, HELM_HOOK], helm: [HELM_HOOK], flux: [] };

/** Argo CD updates these in place even under Replace=true, since deleting one deletes much else. */
const NEVER_REPLACED = ['Namespace', 'CustomResourceDefinition.apiextensions.k8s.io'];

const mayBe = (tool: Applier['appliedBy'], { appliedBy = tool }: Applier): boolean => appliedBy === tool;

function listIn({ annotations }: KubeObject, key: string): string[] {
  const entries = annotations.get(key)?.split(',') ?? [];
  return entries.map((entry) => entry.trim());
}

/** Flux reads its markers from labels and annotations alike, in any case. */
function fluxMarks({ labels, annotations }: KubeObject, key: string, value: string): boolean {
  return [labels, annotations].some((map) => map.get(`${FLUX}/${key}`)?.toLowerCase() === value);
}

/** The keys that the functions here read. */
export const SYNC_MARKER_KEYS = [ARGO_HOOK, HELM_HOOK, SYNC_OPTIONS, `${FLUX}/force`];

/** Argo CD reads Helm's key only where its own is absent. */
function hookPhases(object: KubeObject, { appliedBy = 'argocd' }: Applier): string[] {
  if (object.annotations.size === 0) return [];
  return HOOK_KEYS[appliedBy].map((key) => listIn(object, key)).find((each) => each.length > 0) ?? [];
}

export function isHook(object: KubeObject, applier: Applier = {}): boolean {
  const isPhase = (phase: string): boolean => phase !== 'Skip' && phase !== 'crd-install';
  if (hookPhases(object, applier).some(isPhase)) return true;
  return applier.appliedBy === undefined && listIn(object, HELM_HOOK).some(isPhase);
}

const OUTSIDE_SYNCS = words('test test-success test-failure pre-delete post-delete PreDelete PostDelete');

/** A Helm test or a delete hook, which no sync creates. */
export function isNeverSynced(object: KubeObject, applier: Applier = {}): boolean {
  const phases = hookPhases(object, applier);
  return phases.length > 0 && phases.every((phase) => OUTSIDE_SYNCS.includes(phase));
}

/** Argo CD lets the workloads of one wave roll out before it applies the next. */
export function syncWaveOf({ annotations }: KubeObject, applier: Applier): number {
  return (mayBe('argocd', applier) && Number(annotations.get('argocd.argoproj.io/sync-wave'))) || 0;
}

/** Why a sync would leave the deployed object as it is, if it would. */
export function skipReason(object: KubeObject, deployed: KubeObject, applier: Applier): string | undefined {
  if (mayBe('argocd', applier) && listIn(object, ARGO_HOOK).includes('Skip')) return 'Argo CD is told to skip it';
  if (!mayBe('flux', applier)) return undefined;
  if ([object, deployed].some((each) => fluxMarks(each, 'reconcile', 'disabled') || fluxMarks(each, 'ssa', 'ignore')))
    return 'Flux is told to ignore it';
  return fluxMarks(object, 'ssa', 'ifnotpresent') ? 'Flux is told only to create it' : undefined;
}

export interface Recreation {
  /** What says so. Absent where the host does it unasked. */
  marker?: string;
  /** On every sync of the object, and not only when an update is rejected. */
  always: boolean;
}

function syncOptions(objects: readonly KubeObject[], applier: Applier): string[] {
  return mayBe('argocd', applier) ? objects.flatMap((each) => listIn(each, SYNC_OPTIONS)) : [];
}

/** Argo CD then sends the whole object, but still as an update. */
export function isReplaced(object: KubeObject, deployed: KubeObject, applier: Applier): boolean {
  return [...syncOptions([object, deployed], applier), ...(applier.sync?.options ?? [])].includes('Replace=true');
}

function isAppliedOnServer(object: KubeObject, applier: Applier): boolean {
  const own = syncOptions([object], applier);
  return (
    !own.includes('ServerSideApply=false') &&
    [...own, ...(applier.sync?.options ?? [])].includes('ServerSideApply=true')
  );
}

function recreationByArgo(object: KubeObject, deployed: KubeObject, applier: Applier): Recreation | undefined {
  const isForced = syncOptions([object, deployed], applier).includes('Force=true');
  if (isReplaced(object, deployed, applier))
    return isForced && !NEVER_REPLACED.includes(object.type)
      ? { marker: "Argo CD's Force=true,Replace=true", always: true }
      : undefined;
  if (isAppliedOnServer(object, applier)) return undefined;
  if (isForced) return { marker: "Argo CD's Force=true", always: false };
  // It runs "kubectl auth reconcile" first, which replaces a binding whose role has changed.
  const isReconciled = applier.appliedBy === 'argocd' && object.apiVersion === 'rbac.authorization.k8s.io/v1';
  return isReconciled ? { always: false } : undefined;
}

/** Both hosts read their markers from the live object too, so those act on the sync that removes them. */
export function recreationOf(object: KubeObject, deployed: KubeObject, applier: Applier = {}): Recreation | undefined {
  const isForcedByFlux =
    mayBe('flux', applier) && [object, deployed].some((each) => fluxMarks(each, 'force', 'enabled'));
  return (
    recreationByArgo(object, deployed, applier) ??
    (isForcedByFlux ? { marker: `${FLUX}/force`, always: false } : undefined)
  );
}
