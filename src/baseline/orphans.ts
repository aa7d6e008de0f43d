// "kubectl delete --cascade=orphan" is how a StatefulSet's claim template is changed. The next sync must adopt the pods.
import { groupBy } from '../collections.ts';
import { IDENTITY_KEYS, NAME_KEY, WORKLOAD_KEY } from '../kubernetes/labels.ts';
import { fieldsOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { matches, pins } from '../kubernetes/selectors/query.ts';
import { labelsPath, selectorReader, type Selector } from '../kubernetes/selectors/selector.ts';
import { hasOwner, podSpecOf, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt, withValues } from '../manifests/value.ts';
import { migrationOf } from './migrations.ts';

/** A deleted workload, as far as what it has left running shows it. */
interface Remains {
  standIn: KubeObject;
  orphans: readonly KubeObject[];
}

/** The name of the workload that made this Pod or ReplicaSet, by how controllers name them. */
function makerOf(object: KubeObject): string | undefined {
  if (object.type === 'Pod') return fieldsOf(object).at('metadata.generateName').string()?.replace(/-$/, '');
  const [, name, hash] = /^(.+)-(\w+)$/.exec(object.name) ?? [];
  return object.type === 'ReplicaSet.apps' && [...object.labels.values()].includes(hash ?? '-') ? name : undefined;
}

/** The parts of a pod spec that hold selectors. */
const PLACEMENT = [['affinity', 'podAffinity'], ['affinity', 'podAntiAffinity'], ['topologySpreadConstraints']];

/** The input's workload, with the labels and the placement terms of its running orphans, and the selector that they had. */
function standInFor(workload: Workload, selector: Selector, orphans: readonly KubeObject[]): KubeObject {
  const { object, kind, labels: written } = workload;
  const running = orphans.filter((each) => fieldsOf(each).at('spec.replicas').value !== 0);
  const pods = (running.length > 0 ? running : orphans).flatMap((each) => workloadOf(each) ?? []);
  const first = pods[0] as Workload;
  const shared = [...first.labels].filter(
    ([key, value]) => kind.runtimeLabels?.[key] === undefined && pods.every(({ labels }) => labels.get(key) === value),
  );
  // A ReplicaSet shows what its Deployment selected. For pods, the narrower selector is the one that takes no other's.
  const wasSelected = (key: string): boolean =>
    first.object.type === 'Pod'
      ? [NAME_KEY, WORKLOAD_KEY].includes(key) && !written.has(key)
      : IDENTITY_KEYS.includes(key) && fieldsOf(first.object).at('spec.selector.matchLabels').stringMap().has(key);
  const given = shared.find(([key, value]) => wasSelected(key) && !pins(selector.query, { key, value }));
  const body = withValues(object.body, [
    { path: workload.labelsPath, value: Object.fromEntries(shared) },
    ...(given ? [{ path: [...labelsPath(selector), given[0]], value: given[1] }] : []),
    ...PLACEMENT.filter((path) => valueAt(podSpecOf(workload).value, path)).map((path) => ({
      path: [...podSpecOf(workload).path, ...path],
      value: valueAt(podSpecOf(first).value, path),
    })),
  ]);
  return toObject(body, first.object.origin, object.namespace);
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
    return selector && orphans.length > 0 ? { standIn: standInFor(workload, selector, orphans), orphans } : [];
  });
}
