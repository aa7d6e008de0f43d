import { append, groupBy, memoize, unique } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { templatesOf } from '../kubernetes/kind-facts.ts';
import { listLabels, withLabels, type Labels } from '../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { holds, readLabelSelector, type LabelQuery } from '../kubernetes/selectors/query.ts';
import type { Path } from '../manifests/value.ts';
import { CLUSTER_NAME_KEY, clusterApiLabelValue } from './defaulting.ts';
import { CLUSTER_API_KINDS, CONTROL_PLANES, MACHINE_SELECTORS } from './kinds.ts';
import { clusterReference } from './references.ts';
import { CLUSTER, K0S_CONTROL_PLANE } from './types.ts';

/** Machines that are made from one template. */
interface MachineSource {
  object: KubeObject;
  labelsPath: Path;
  /** Tells a topology's workers apart when their order changes. */
  name: string;
  /** With those that Cluster API's controllers add. */
  labels: Labels;
}

const PREFIX = 'cluster.x-k8s.io';
const NAME_KEYS: Readonly<Record<string, string>> = {
  MachineDeployment: `${PREFIX}/deployment-name`,
  MachineSet: `${PREFIX}/set-name`,
  MachinePool: `${PREFIX}/pool-name`,
  KubeadmControlPlane: `${PREFIX}/control-plane-name`,
  RKE2ControlPlane: `${PREFIX}/control-plane-name`,
  K0sControlPlane: `${PREFIX}/control-plane-name`,
  TalosControlPlane: `${PREFIX}/control-plane-name`,
  machineDeployments: `topology.${PREFIX}/deployment-name`,
  machinePools: `topology.${PREFIX}/pool-name`,
};

const clustersByControlPlane = memoize((inventory: Inventory) =>
  groupBy(inventory.ofType(CLUSTER), (cluster) => clusterReference(cluster, 'controlPlaneRef')?.id),
);

function clusterNameOf(object: KubeObject, inventory: Inventory): string {
  if (object.type === CLUSTER) return object.name;
  if (!CONTROL_PLANES.includes(object.type)) return fieldsOf(object).at('spec.clusterName').string() ?? '';
  return clustersByControlPlane(inventory).get(object.id)?.[0]?.name ?? object.labels.get(CLUSTER_NAME_KEY) ?? '';
}

export function machineSourcesOf(object: KubeObject, inventory: Inventory): MachineSource[] {
  return templatesOf(object, CLUSTER_API_KINDS.get(object.type)).map(({ template }) => {
    const isTopology = object.type === CLUSTER;
    const isControlPlane = CONTROL_PLANES.includes(object.type) || template.path.at(-1) === 'controlPlane';
    const name = isTopology ? (template.key('name').string() ?? '') : object.name;
    const nameKey = NAME_KEYS[isTopology ? String(template.path.at(-2)) : object.kind];
    const added = new Map([[CLUSTER_NAME_KEY, clusterNameOf(object, inventory)]]);
    if (nameKey) added.set(nameKey, clusterApiLabelValue(name));
    if (isControlPlane) added.set(`${PREFIX}/control-plane`, object.type === K0S_CONTROL_PLANE ? 'true' : '');
    if (isTopology) added.set(`topology.${PREFIX}/owned`, '');
    const labels = template.at('metadata.labels');
    const all = withLabels(labels.stringMap(), listLabels(added));
    return { object, labelsPath: labels.path, name: `${nameKey} ${name}`, labels: all };
  });
}

/** By namespace and by each key that they ask about. */
const machineSelectorsIn = memoize((inventory: Inventory) => {
  const byKey = new Map<string, { object: KubeObject; query: LabelQuery }[]>();
  for (const [type, path] of Object.entries(MACHINE_SELECTORS)) {
    for (const object of inventory.ofType(type)) {
      for (const query of fieldsOf(object).each(path).map(readLabelSelector)) {
        for (const { key } of query.requirements) append(byKey, `${object.namespace} ${key}`, { object, query });
      }
    }
  }
  return byKey;
});

/** The objects that select Machines with just one of the two sets of labels. */
export function machineSelectorsAffected(
  inventory: Inventory,
  namespace: string,
  before: Labels,
  after: Labels,
): KubeObject[] {
  const cluster = after.get(CLUSTER_NAME_KEY);
  const changedKeys = unique([...before.keys(), ...after.keys()]).filter((key) => before.get(key) !== after.get(key));
  // Where the cluster is not known, neither is its label, and a requirement on that may hold.
  const mayMatch = ({ requirements }: LabelQuery, labels: Labels): boolean =>
    requirements.every((each) => holds(each, labels) || (each.key === CLUSTER_NAME_KEY && !cluster));
  const affected = changedKeys
    .flatMap((key) => machineSelectorsIn(inventory).get(`${namespace} ${key}`) ?? [])
    .filter(({ object }) => !cluster || (clusterNameOf(object, inventory) || cluster) === cluster)
    .filter(({ query }) => mayMatch(query, before) !== mayMatch(query, after));
  return unique(affected.map(({ object }) => object));
}
