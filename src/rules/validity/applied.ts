import { isLeftAlone } from '../../kubernetes/argocd-sync.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { hookRuns, isHook, skipReason } from '../../kubernetes/sync-markers.ts';
import type { Path } from '../../manifests/value.ts';
import type { Context } from '../context.ts';

/** `undefined` where nothing of the input is known to be deployed, and nothing says that none is. */
function isFirstInstall({ baseline, inventory }: Context): boolean | undefined {
  if (baseline?.snapshot.source === 'first-install') return true;
  return inventory.objects.some((each) => baseline?.deployed(each)) ? false : undefined;
}

/** Whether this sync sends the object, or this field of it, to the API server. */
export function isSent(object: KubeObject, context: Context, path?: Path): boolean | 'unknown' {
  const { baseline, host } = context;
  const { object: deployed, certain } = baseline?.counterpart(object) ?? {};
  if (skipReason(object, certain ? deployed : undefined, host)) return false;
  if (isHook(object, host)) return hookRuns(object, host, isFirstInstall(context));
  if (deployed && certain) {
    const isKept = path ? isLeftAlone(deployed, path, host.sync) : false;
    return isKept === 'unknown' ? isKept : !isKept;
  }
  // What is only created is sent only if it is not there, and few baselines hold every kind.
  return skipReason(object, object, host) === undefined || isFirstInstall(context) || 'unknown';
}
