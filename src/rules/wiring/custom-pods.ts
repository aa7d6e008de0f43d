// Pods that an operator makes for a custom resource are in no manifest.
import { memoize, words } from '../../collections.ts';
import { globs } from '../../globs.ts';
import { groupOf } from '../../kubernetes/api-types.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { Labels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Requirement } from '../../kubernetes/selectors/query.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { leavesOf } from '../../manifests/value.ts';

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

/** The labels that a resource lists for what is made from it. */
function labelsListedIn({ body }: KubeObject): string[] {
  return leavesOf(body.spec).flatMap(([path, value]) =>
    /(?<!match)labels$/i.test(String(path.at(-2))) ? `${path.at(-1)}=${value}` : [],
  );
}

/** What operators put into their pods' labels: the names and kinds of such resources, and what those list. */
const marksIn = memoize(
  (inventory: Inventory): ReadonlySet<string> =>
    new Set(
      inventory.objects
        .filter(mayMakePods)
        .flatMap((each) => [each.name, each.kind.toLowerCase(), ...labelsListedIn(each)]),
    ),
);

/** Each run of whole words in it. */
function phrasesOf(text: string): string[] {
  const parts = text.slice(0, 63).split('-');
  return parts.flatMap((_, start) =>
    parts.slice(start).map((__, length) => parts.slice(start, start + length + 1).join('-')),
  );
}

export function mayBeSetByOperator({ key, values }: Requirement, inventory: Inventory): boolean {
  const marks = marksIn(inventory);
  return (
    marks.size > 0 &&
    values.flatMap((each) => [`${key}=${each}`, ...phrasesOf(each.toLowerCase())]).some((each) => marks.has(each))
  );
}

/** It asks only for labels under some project's own domain, as `cnpg.io/cluster` is. */
export function isForOthersLabels(requirements: readonly Requirement[], labels: Labels): boolean {
  return requirements.every(
    ({ key }) => key.includes('/') && !/^(app\.kubernetes\.io|helm\.sh)\//.test(key) && !labels.has(key),
  );
}
