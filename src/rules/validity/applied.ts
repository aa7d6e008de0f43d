import { isLeftAlone } from '../../kubernetes/argocd-sync.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { hookRuns, isHook, skipReason } from '../../kubernetes/sync-markers.ts';
import type { Path } from '../../manifests/value.ts';
import type { Context, Host } from '../context.ts';

/** Whether this sync sends the object, or this field of it, to the API server. */
export function isSent(object: KubeObject, { baseline, host }: Context, path?: Path): boolean | 'unknown' {
  const { object: deployed, certain } = baseline?.counterpart(object) ?? {};
  if (skipReason(object, certain ? deployed : undefined, host)) return false;
  if (isHook(object, host)) return hookRuns(object, host, baseline?.snapshot.source === 'first-install');
  if (deployed && certain) {
    const isKept = path ? isLeftAlone(deployed, path, host.sync) : false;
    return isKept === 'unknown' ? isKept : !isKept;
  }
  // What is only created is sent only if it is not there, and few baselines hold every kind.
  return skipReason(object, object, host) === undefined || baseline?.snapshot.source === 'first-install' || 'unknown';
}

/** When in a sync a rejection comes. */
export function whenRejected({ dryRunsFirst }: Host): string {
  return dryRunsFirst ? "in Flux's dry run, which holds back the rest of the sync too" : 'half-way through the sync';
}
