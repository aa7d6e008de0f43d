import type { KubeObject } from '../../kubernetes/objects.ts';
import { isNeverSynced } from '../../kubernetes/sync-markers.ts';
import { valueAt } from '../../manifests/value.ts';
import type { Request } from '../../pipeline/analyse.ts';

/** Helm looks at whole documents, so the annotation of an item in a List makes no hook. */
function isHelmHook({ origin: { document }, body }: KubeObject): boolean {
  const root = typeof document === 'string' ? body : document.value;
  return valueAt(root, ['metadata', 'annotations', 'helm.sh/hook']) !== undefined;
}

/** A hook may have the name of another object. That one stands in the end, or else the last hook that an upgrade runs. */
function standing(objects: readonly KubeObject[]): readonly KubeObject[] {
  const hooks = new Set(objects.filter((object) => !object.generated && isHelmHook(object)));
  const rank = (object: KubeObject): number => (!hooks.has(object) ? 2 : isNeverSynced(object) ? 0 : 1);
  const last = new Map(objects.toSorted((a, b) => rank(a) - rank(b)).map((object) => [object.id, object]));
  return objects.filter((object) => !hooks.has(object) || last.get(object.id) === object);
}

/**
 * Helm 4 shows a post-renderer the hooks too. One that another object replaces is no copy of that object, and passes
 * as it is written. "helm template" prints hooks last, so in a baseline or among neighbours it would hide the object.
 */
export function withoutReplacedHooks(request: Request): Request {
  const { objects, deployed, neighbors } = request;
  return {
    ...request,
    objects: standing(objects),
    deployed: deployed && { ...deployed, objects: standing(deployed.objects) },
    neighbors: neighbors && standing(neighbors),
  };
}
