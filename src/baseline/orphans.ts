// "kubectl delete --cascade=orphan" is how a StatefulSet's claim template is changed. The next sync must adopt the pods.
import { groupBy } from '../collections.ts';
import { fieldsOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { matches } from '../kubernetes/selectors/query.ts';
import { selectorReader } from '../kubernetes/selectors/selector.ts';
import { hasOwner, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { withValue, type Value } from '../manifests/value.ts';
import { migrationOf } from './migrations.ts';

/** A deleted workload, as far as what it has left running shows it. */
export interface Remains {
  standIn: KubeObject;
  orphans: readonly KubeObject[];
}

/** The name of the workload that made this Pod or ReplicaSet, by how controllers name them. */
function makerOf(object: KubeObject): string | undefined {
  if (object.type === 'Pod') return fieldsOf(object).at('metadata.generateName').string()?.replace(/-$/, '');
  const [, name, hash] = /^(.+)-(\w+)$/.exec(object.name) ?? [];
  return object.type === 'ReplicaSet.apps' && [...object.labels.values()].includes(hash ?? '-') ? name : undefined;
}

/** The input's workload, with the labels that all its running orphans have. */
function standInFor({ object, kind, labelsPath }: Workload, orphans: readonly KubeObject[]): KubeObject {
  const running = orphans.filter((each) => fieldsOf(each).at('spec.replicas').value !== 0);
  const pods = (running.length > 0 ? running : orphans).flatMap((each) => workloadOf(each) ?? []);
  const shared = [...(pods[0]?.labels ?? [])].filter(
    ([key, value]) => kind.runtimeLabels?.[key] === undefined && pods.every(({ labels }) => labels.get(key) === value),
  );
  const body = withValue(object.body, labelsPath, Object.fromEntries(shared)) as Value;
  return toObject(body, (orphans[0] as KubeObject).origin, object.namespace);
}

/** Of the input's workloads that the cluster lacks, those that are not new, since they would adopt what is there. */
export function remainsOf(
  input: readonly KubeObject[],
  deployed: readonly KubeObject[],
  locations: readonly SelectorLocation[],
): Remains[] {
  const ids = new Set(deployed.map(({ id }) => id));
  const inputIds = new Set(input.map(({ id }) => id));
  const ownerless = deployed.filter((each) => makerOf(each) && !hasOwner(each) && !inputIds.has(each.id));
  const byMaker = groupBy(ownerless, (each) => `${each.namespace}/${makerOf(each)}`);
  return (byMaker.size > 0 ? input : []).flatMap((object) => {
    const [workload, named] = [workloadOf(object), byMaker.get(`${object.namespace}/${object.name}`)];
    // A migration has its own record of what it has deleted.
    if (!workload || !named || ids.has(object.id) || workload.kind.runsToCompletion || named.some(migrationOf))
      return [];
    const selector = selectorReader(locations)(object).find(({ location }) => location.role === 'controller');
    const orphans = named.filter(({ labels }) => selector && matches(selector.query, labels));
    return orphans.length > 0 ? { standIn: standInFor(workload, orphans), orphans } : [];
  });
}
