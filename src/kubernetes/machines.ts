import { append, memoize } from '../collections.ts';
import type { Path } from '../manifests/value.ts';
import type { Inventory } from './inventory.ts';
import { isLabelValue, withLabels, type Label, type Labels } from './labels.ts';
import { fieldsOf, type KubeObject } from './objects.ts';
import { holds, narrowed, readLabelSelector, selectorOf, type Selector } from './selectors.ts';
import { MACHINE_SELECTORS } from './tables/templates.ts';

export const CLUSTER_NAME_KEY = 'cluster.x-k8s.io/cluster-name';

/** The label that Cluster API's webhook puts into an empty selector, and whether it always adds the cluster's name. */
const DEFAULTING: Readonly<Record<string, { ownKey: string; addsCluster: boolean }>> = {
  'MachineDeployment.cluster.x-k8s.io': { ownKey: 'cluster.x-k8s.io/deployment-name', addsCluster: true },
  'MachineSet.cluster.x-k8s.io': { ownKey: 'cluster.x-k8s.io/set-name', addsCluster: false },
};

export interface MachineTemplate {
  object: KubeObject;
  selector: Selector;
  labels: Labels;
  labelsPath: Path;
}

/** Cluster API's stand-in for a name that is no legal label value: its FNV-1a hash. */
export function clusterApiLabelValue(name: string): string {
  if (isLabelValue(name)) return name;
  const hash = Buffer.alloc(4);
  hash.writeInt32BE(Buffer.from(name).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5 | 0));
  return `hash_${hash.toString('base64url')}_z`;
}

/** The selector and template labels of a MachineDeployment or MachineSet, after defaulting. */
export const machineTemplateOf = memoize((object: KubeObject): MachineTemplate | undefined => {
  const defaulting = DEFAULTING[object.type];
  const spec = defaulting && fieldsOf(object).key('spec');
  if (!defaulting || !spec?.key('template').mapping()) return undefined;
  const written = readLabelSelector(spec.key('selector'));
  const added: Label[] = [];
  if (written.requirements.length === 0)
    added.push({ key: defaulting.ownKey, value: clusterApiLabelValue(object.name) });
  if (defaulting.addsCluster) added.push({ key: CLUSTER_NAME_KEY, value: spec.key('clusterName').string() ?? '' });
  const kept = selectorOf(written.requirements.filter(({ key }) => !added.some((label) => label.key === key)));
  const labels = spec.at('template.metadata.labels');
  return {
    object,
    selector: narrowed(kept, added),
    labels: withLabels(labels.stringMap(), added),
    labelsPath: labels.path,
  };
});

interface MachineSelector {
  object: KubeObject;
  selector: Selector;
}

const clusterOf = (object: KubeObject): string | undefined =>
  object.type === 'Cluster.cluster.x-k8s.io'
    ? object.name
    : (fieldsOf(object).at('spec.clusterName').string() ?? object.labels.get(CLUSTER_NAME_KEY));

/** By namespace and by each key that they ask about. */
const machineSelectorsIn = memoize((inventory: Inventory): ReadonlyMap<string, MachineSelector[]> => {
  const byKey = new Map<string, MachineSelector[]>();
  for (const [type, path] of Object.entries(MACHINE_SELECTORS)) {
    for (const object of inventory.ofType(type)) {
      for (const selector of fieldsOf(object).each(path).map(readLabelSelector)) {
        for (const { key } of selector.requirements) append(byKey, `${object.namespace} ${key}`, { object, selector });
      }
    }
  }
  return byKey;
});

/** The objects that would gain or lose the Machines of a template of `owner`, if it had this label too. */
export function machineSelectorsAffected(
  inventory: Inventory,
  owner: KubeObject,
  templateLabels: Labels,
  label: Label,
): KubeObject[] {
  const cluster = clusterOf(owner);
  const ownKey = DEFAULTING[owner.type]?.ownKey;
  const before = withLabels(templateLabels, [
    ...(cluster === undefined ? [] : [{ key: CLUSTER_NAME_KEY, value: cluster }]),
    ...(ownKey === undefined ? [] : [{ key: ownKey, value: clusterApiLabelValue(owner.name) }]),
  ]);
  // Controllers add more labels under cluster.x-k8s.io, so a requirement on one of those may hold.
  const mayMatch = ({ requirements }: Selector, labels: Labels): boolean =>
    requirements.every(
      (each) => holds(each, labels) || (!labels.has(each.key) && each.key.includes('cluster.x-k8s.io/')),
    );
  return (machineSelectorsIn(inventory).get(`${owner.namespace} ${label.key}`) ?? [])
    .filter(({ object }) => cluster === undefined || (clusterOf(object) ?? cluster) === cluster)
    .filter(({ selector }) => mayMatch(selector, before) !== mayMatch(selector, withLabels(before, [label])))
    .map(({ object }) => object);
}
