import { words } from '../collections.ts';
import { CRD } from './api-types.ts';
import type { ApplicationSync } from './argocd-sync.ts';
import { entriesOf, isServerSide } from './managed-fields.ts';
import type { KubeObject } from './objects.ts';

/** What applies the manifests. Each tool reads only its own markers. Where the tool is not known, all count. */
export interface Applier {
  appliedBy?: 'argocd' | 'flux' | 'helm';
  /** What Argo CD's Application says of all its objects, where that can be seen. */
  sync?: ApplicationSync;
  /** What the command line of the Helm that installs or upgrades says, where that can be seen. */
  helm?: HelmRun;
  /** What it adds to each object after the build. */
  ownerLabels?: Readonly<Record<string, string>>;
}

/** `replace` sends the whole object, as an update. */
export type ApplyWay = 'server-side' | 'client-side' | 'replace';

export interface HelmRun {
  /** Absent where it goes on as the release was applied before. */
  way?: ApplyWay;
  forcesConflicts: boolean;
  createsNamespace: boolean;
}

const FLUX = 'kustomize.toolkit.fluxcd.io';
const [ARGO_HOOK, HELM_HOOK] = ['argocd.argoproj.io/hook', 'helm.sh/hook'];
const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
const HOOK_KEYS = { argocd: [ARGO_HOOK, HELM_HOOK], helm: [HELM_HOOK], flux: [] };

/** Argo CD updates these in place even under Replace=true, since deleting one deletes much else. */
const NEVER_REPLACED = ['Namespace', CRD];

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

const DELETE_POLICIES = ['argocd.argoproj.io/hook-delete-policy', 'helm.sh/hook-delete-policy'];

/** Whether it is a hook whose host is known to delete the last one first. kubectl and Flux update it like any object. */
export function isMadeAnew(object: KubeObject, applier: Applier): boolean {
  const policies = DELETE_POLICIES.flatMap((key) => listIn(object, key));
  const deletesFirst = policies.length === 0 || policies.some((each) => /^before-?hook-?creation$/i.test(each));
  return applier.appliedBy !== undefined && isHook(object, applier) && deletesFirst;
}

const OUTSIDE_SYNCS = words('test test-success test-failure pre-delete post-delete PreDelete PostDelete');

/** A Helm test or a delete hook, which no sync creates. */
export function isNeverSynced(object: KubeObject, applier: Applier = {}): boolean {
  const phases = hookPhases(object, applier);
  return phases.length > 0 && phases.every((phase) => OUTSIDE_SYNCS.includes(phase));
}

/** Whether a hook runs in this sync. Argo CD takes an install hook for one of each sync, and has no rollback hooks. */
export function hookRuns(object: KubeObject, applier: Applier, isFirstInstall?: boolean): boolean | 'unknown' {
  const phases = hookPhases(object, applier).filter(
    (phase) => !OUTSIDE_SYNCS.includes(phase) && !phase.endsWith('-rollback'),
  );
  const has = (end: string): boolean => phases.some((phase) => phase.endsWith(end));
  if (phases.every((phase) => phase === 'SyncFail')) return false;
  if (applier.appliedBy === 'argocd' || has('Sync') || (has('-install') && has('-upgrade'))) return true;
  return has('-install') === isFirstInstall || 'unknown';
}

/** Argo CD lets the workloads of one wave roll out before it applies the next. */
export function syncWaveOf({ annotations }: KubeObject, applier: Applier): number {
  return (mayBe('argocd', applier) && Number(annotations.get('argocd.argoproj.io/sync-wave'))) || 0;
}

/** Why a sync would leave the deployed object as it is, or with none deployed make none. */
export function skipReason(object: KubeObject, deployed: KubeObject | undefined, applier: Applier): string | undefined {
  if (mayBe('argocd', applier) && listIn(object, ARGO_HOOK).includes('Skip')) return 'Argo CD is told to skip it';
  if (!mayBe('flux', applier)) return undefined;
  if (
    [object, deployed ?? object].some(
      (each) => fluxMarks(each, 'reconcile', 'disabled') || fluxMarks(each, 'ssa', 'ignore'),
    )
  )
    return 'Flux is told to ignore it';
  return deployed && fluxMarks(object, 'ssa', 'ifnotpresent') ? 'Flux is told only to create it' : undefined;
}

interface Recreation {
  /** What says so. Absent where the host does it unasked. */
  marker?: string;
  /** On every sync of the object, and not only when an update is rejected. */
  always: boolean;
}

function syncOptions(objects: readonly KubeObject[], applier: Applier): string[] {
  return mayBe('argocd', applier) ? objects.flatMap((each) => listIn(each, SYNC_OPTIONS)) : [];
}

/** Whether one of the objects, or their Application, has this option of Argo CD's. */
export function hasSyncOption(option: string, objects: readonly KubeObject[], applier: Applier): boolean {
  return [...syncOptions(objects, applier), ...(applier.sync?.options ?? [])].includes(option);
}

/** Argo CD then sends the whole object, but still as an update. */
export function isReplaced(object: KubeObject, deployed: KubeObject, applier: Applier): boolean {
  return hasSyncOption('Replace=true', [object, deployed], applier);
}

function isAppliedOnServer(object: KubeObject, applier: Applier): boolean {
  return (
    !syncOptions([object], applier).includes('ServerSideApply=false') &&
    hasSyncOption('ServerSideApply=true', [object], applier)
  );
}

/** How the object is updated. `undefined` where nothing tells. */
export function applyWayOf(object: KubeObject, deployed: KubeObject, applier: Applier): ApplyWay | undefined {
  const { appliedBy, sync, helm } = applier;
  if (appliedBy === 'flux') return 'server-side';
  if (appliedBy === 'helm') {
    const entries = entriesOf('helm', deployed);
    return helm?.way ?? (entries.length === 0 ? undefined : entries.some(isServerSide) ? 'server-side' : 'client-side');
  }
  if (isReplaced(object, deployed, applier)) return 'replace';
  if (appliedBy === undefined) return undefined;
  return isAppliedOnServer(object, applier) ? 'server-side' : sync && 'client-side';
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
