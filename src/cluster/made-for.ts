// Where a resource may not be read, the workloads that its operator made for it still show which keys it was given.
import type { DeploymentRecord } from '../baseline/baseline.ts';
import { cached } from '../collections.ts';
import { makersOf, operatorOf, type Parent } from '../kubernetes/lineage.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { builtInFacts, hasGuardedTemplates } from '../rules/kinds.ts';
import type { Listing } from './listing.ts';

const MADE_TYPES = ['StatefulSet.apps', 'Deployment.apps', 'DaemonSet.apps', 'Job.batch', 'Pod'];

/** An operator may put a resource of its own in between, as Strimzi's StrimziPodSet and Knative's Revision are. */
function standsFor(object: KubeObject, maker: Parent): boolean {
  if (maker.type === object.type || hasGuardedTemplates(builtInFacts(maker.type))) return maker.id === object.id;
  return operatorOf(maker) === operatorOf(object) && `-${maker.name}-`.includes(`-${object.name}-`);
}

/** `list` gives `undefined` for what may not be read. A part of the workloads would show nothing about the rest. */
export async function readMadeFor(
  unread: readonly KubeObject[],
  list: (listing: Listing) => Promise<KubeObject[] | undefined>,
): Promise<Map<string, DeploymentRecord>> {
  const byNamespace = new Map<string, Promise<KubeObject[]>>();
  const readOwned = async (namespace: string): Promise<KubeObject[]> => {
    const lists = await Promise.all(MADE_TYPES.map((type) => list({ type, namespace, isOptional: true })));
    return lists.includes(undefined) ? [] : lists.flatMap((each = []) => each.filter((made) => makersOf(made)[0]));
  };
  const records = new Map<string, DeploymentRecord>();
  for (const object of unread.filter(({ namespace }) => namespace !== '')) {
    const made = (await cached(byNamespace, object.namespace, readOwned))
      .filter((each) => makersOf(each).some((maker) => standsFor(object, maker)))
      .flatMap((each) => workloadOf(each) ?? []);
    records.set(object.id, { made });
  }
  return records;
}
