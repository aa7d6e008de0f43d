// Pods that an operator makes for a custom resource are in no manifest.
import { memoize, words } from '../../collections.ts';
import { globs } from '../../globs.ts';
import { groupOf } from '../../kubernetes/api-types.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Requirement } from '../../kubernetes/selectors/query.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';

/** Custom kinds that often share an application's name, and make no pods. */
const isPodless = globs(
  words(`
    *Route.* *Policy.* *Rule.* *Monitor.* *Scrape.* *Secret.* *Config.* *Monitoring.* *Autoscaler.* *Dashboard.*
    *.cert-manager.io *.istio.io *.traefik.io *.traefik.containo.us *.external-secrets.io *.keda.sh *.openshift.io
    *.secrets-store.csi.x-k8s.io`),
);

function mayMakePods({ type, apiVersion }: KubeObject): boolean {
  const group = groupOf(apiVersion);
  const isBuiltIn = !group.includes('.') || (group.endsWith('.k8s.io') && !group.startsWith('gateway.'));
  return !isBuiltIn && !WORKLOAD_KINDS.has(type) && !isPodless(type);
}

/** The names and kinds of such resources, which operators put into their pods' labels. */
const marksIn = memoize(
  (inventory: Inventory): ReadonlySet<string> =>
    new Set(inventory.objects.filter(mayMakePods).flatMap(({ name, kind }) => [name, kind.toLowerCase()])),
);

/** Each run of whole words in it. */
function phrasesOf(text: string): string[] {
  const parts = text.slice(0, 63).split('-');
  return parts.flatMap((_, start) =>
    parts.slice(start).map((__, length) => parts.slice(start, start + length + 1).join('-')),
  );
}

export function mayBeOperators({ values }: Requirement, inventory: Inventory): boolean {
  const marks = marksIn(inventory);
  return marks.size > 0 && values.flatMap(phrasesOf).some((each) => marks.has(each));
}
