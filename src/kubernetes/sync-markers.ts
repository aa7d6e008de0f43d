import { words } from '../collections.ts';
import type { KubeObject } from './objects.ts';

const FLUX = 'kustomize.toolkit.fluxcd.io';
const HOOK_KEYS = ['argocd.argoproj.io/hook', 'helm.sh/hook'];

function listIn({ annotations }: KubeObject, key: string): string[] {
  const entries = annotations.get(key)?.split(',') ?? [];
  return entries.map((entry) => entry.trim());
}

/** Flux reads its markers from labels and annotations alike, in any case. */
function fluxMarks({ labels, annotations }: KubeObject, key: string, value: string): boolean {
  return [labels, annotations].some((map) => map.get(`${FLUX}/${key}`)?.toLowerCase() === value);
}

/** The keys that the functions here read. */
export const SYNC_MARKER_KEYS = [...HOOK_KEYS, 'argocd.argoproj.io/sync-options', `${FLUX}/force`];

export function isHook(object: KubeObject): boolean {
  return HOOK_KEYS.some((key) => listIn(object, key).some((phase) => phase !== 'Skip' && phase !== 'crd-install'));
}

const OUTSIDE_SYNCS = words('test test-success test-failure pre-delete post-delete PreDelete PostDelete');

/** A Helm test or a delete hook, which no sync creates. */
export function isNeverSynced(object: KubeObject): boolean {
  if (object.annotations.size === 0) return false;
  // Argo CD reads Helm's key only where its own is absent.
  const phases = HOOK_KEYS.map((key) => listIn(object, key)).find((each) => each.length > 0);
  return phases?.every((phase) => OUTSIDE_SYNCS.includes(phase)) ?? false;
}

/** Argo CD lets the workloads of one wave roll out before it applies the next. */
export function syncWaveOf({ annotations }: KubeObject): number {
  return Number(annotations.get('argocd.argoproj.io/sync-wave')) || 0;
}

/** Why a sync would leave the deployed object as it is, if it would. */
export function skipReason(object: KubeObject, deployed: KubeObject): string | undefined {
  if (listIn(object, 'argocd.argoproj.io/hook').includes('Skip')) return 'Argo CD is told to skip it';
  if ([object, deployed].some((each) => fluxMarks(each, 'reconcile', 'disabled') || fluxMarks(each, 'ssa', 'ignore')))
    return 'Flux is told to ignore it';
  return fluxMarks(object, 'ssa', 'ifnotpresent') ? 'Flux is told only to create it' : undefined;
}

export interface Recreation {
  /** What says so. */
  marker: string;
  /** On every sync of the object, and not only when an update is rejected. */
  always: boolean;
}

function syncOptions(object: KubeObject, deployed: KubeObject): string[] {
  return [object, deployed].flatMap((each) => listIn(each, 'argocd.argoproj.io/sync-options'));
}

/** Argo CD then sends the whole object, but still as an update. */
export function isReplaced(object: KubeObject, deployed: KubeObject): boolean {
  return syncOptions(object, deployed).includes('Replace=true');
}

/** Both hosts read these from the live object too, so they act on the sync that removes them. */
export function recreationOf(object: KubeObject, deployed: KubeObject): Recreation | undefined {
  if (syncOptions(object, deployed).includes('Force=true')) {
    const always = isReplaced(object, deployed);
    return { marker: `Argo CD's Force=true${always ? ',Replace=true' : ''}`, always };
  }
  return [object, deployed].some((each) => fluxMarks(each, 'force', 'enabled'))
    ? { marker: `${FLUX}/force`, always: false }
    : undefined;
}
