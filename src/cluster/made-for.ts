// Where a resource may not be read, the workloads that its operator made for it still show which keys it was given.
import type { DeploymentRecord } from '../baseline/baseline.ts';
import { cached } from '../collections.ts';
import { makersOf, operatorOf } from '../kubernetes/lineage.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { builtInFacts } from '../rules/kinds.ts';
import type { Listing } from './listing.ts';

const MADE_TYPES = ['StatefulSet.apps', 'Deployment.apps', 'DaemonSet.apps', 'Job.batch', 'Pod'];

function isMadeFor(object: KubeObject, { object: made, labels }: Workload): boolean {
  const { name, kind } = builtInFacts(object.type)?.marksPods ?? {};
  const isMarked =
    name !== undefined && labels.get(name) === object.name && (kind === undefined || labels.get(kind) === object.kind);
  return makersOf(made).some(
    (maker) => maker.id === object.id || (isMarked && operatorOf(maker) === operatorOf(object)),
  );
}

/** Where the operator keeps the workloads of earlier templates, those of the last one. */
function latestOf({ type }: KubeObject, made: readonly Workload[]): readonly Workload[] {
  const key = builtInFacts(type)?.marksPods?.generation ?? '';
  const generationOf = ({ labels }: Workload): number => Number(labels.get(key)) || 0;
  const last = made.reduce((most, each) => Math.max(most, generationOf(each)), 0);
  return made.filter((each) => generationOf(each) === last);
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
      .flatMap((each) => workloadOf(each) ?? [])
      .filter((each) => isMadeFor(object, each));
    records.set(object.id, { made: latestOf(object, made) });
  }
  return records;
}
