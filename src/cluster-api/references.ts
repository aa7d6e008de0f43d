import { groupBy, memoize } from '../collections.ts';
import { groupOf, isClusterScoped, typeFor } from '../kubernetes/api-types.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, objectId, type KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import { METAL3_POOL, NETWORK_REFERENCES } from './network-fields.ts';

const core = (kind: string): string => `${kind}.cluster.x-k8s.io`;
export const CLUSTER = core('Cluster');
export const CLUSTER_CLASS = core('ClusterClass');
export const MACHINE = core('Machine');
export const MACHINE_DEPLOYMENT = core('MachineDeployment');
export const MACHINE_GROUPS = [MACHINE_DEPLOYMENT, core('MachineSet'), core('MachinePool')];
export const HEALTH_CHECK = core('MachineHealthCheck');
export const RESOURCE_SET = 'ClusterResourceSet.addons.cluster.x-k8s.io';

type ClusterRef = 'infrastructureRef' | 'controlPlaneRef';

export interface Reference {
  type: string;
  id: string;
}

/** v1beta1 references have an `apiVersion`, and v1beta2 ones an `apiGroup`. */
export function readReference(field: Field, from: KubeObject, impliedType?: string): Reference | undefined {
  const isBareName = typeof field.value === 'string';
  const name = isBareName ? field.string() : field.key('name').string();
  const kind = isBareName ? undefined : field.key('kind').string();
  const group = kind && (field.key('apiGroup').string() ?? groupOf(field.key('apiVersion').string() ?? ''));
  const type = kind && group ? typeFor(group, kind) : impliedType;
  return name && type ? { type, id: objectId(type, isClusterScoped(type) ? '' : from.namespace, name) } : undefined;
}

export function clusterReference(cluster: KubeObject, key: ClusterRef): Reference | undefined {
  return readReference(fieldsOf(cluster).key('spec').key(key), cluster);
}

/** A machine template is read as the machine that it makes. */
export function specOf(object: KubeObject): { type: string; spec: Field } {
  const type = object.type.replace(/^(\w+Machine)Template\./, '$1.');
  return { type, spec: fieldsOf(object).at(type === object.type ? 'spec' : 'spec.template.spec') };
}

function clusterIdOf(object: KubeObject): string {
  return objectId(CLUSTER, object.namespace, fieldsOf(object).at('spec.clusterName').string() ?? '');
}

const byCluster = memoize((inventory: Inventory) => {
  const members = [...MACHINE_GROUPS, MACHINE, METAL3_POOL].flatMap((type) => inventory.ofType(type));
  return groupBy(members, clusterIdOf);
});

/** The objects that name the Cluster in `spec.clusterName`. */
export function membersOf(cluster: KubeObject, inventory: Inventory): readonly KubeObject[] {
  return byCluster(inventory).get(cluster.id) ?? [];
}

export function referencesFrom(object: KubeObject): Reference[] {
  const { type, spec } = specOf(object);
  const paths: readonly { path: string; type?: string }[] =
    type === CLUSTER
      ? [{ path: 'infrastructureRef' }, { path: 'controlPlaneRef' }]
      : (NETWORK_REFERENCES[type] ??
        (MACHINE_GROUPS.includes(type)
          ? [{ path: 'template.spec.infrastructureRef' }]
          : type === MACHINE
            ? [{ path: 'infrastructureRef' }]
            : []));
  return paths.flatMap((row) => spec.each(row.path).flatMap((field) => readReference(field, object, row.type) ?? []));
}

/** From the first inventory that has it. */
export function findIn(inventories: readonly Inventory[], id: string): KubeObject | undefined {
  return inventories.map((inventory) => inventory.get(id)).find(Boolean);
}

/** A topology's controller fills in the references, so only the deployed Cluster shows them. */
export function filledReference(
  cluster: KubeObject,
  key: ClusterRef,
  inventories: readonly Inventory[],
): Reference | undefined {
  const versions = fieldsOf(cluster).at('spec.topology').present
    ? inventories.flatMap((inventory) => inventory.get(cluster.id) ?? [])
    : [];
  return [cluster, ...versions].map((each) => clusterReference(each, key)).find(Boolean);
}

/** The Cluster, its members and all that they lead to. Each object is taken from the first inventory that has it. */
export function partsOf(
  cluster: KubeObject,
  inventories: readonly [Inventory, ...Inventory[]],
  members = membersOf(cluster, inventories[0]),
): KubeObject[] {
  const filled = (['infrastructureRef', 'controlPlaneRef'] as const)
    .flatMap((key) => filledReference(cluster, key, inventories) ?? [])
    .flatMap(({ id }) => findIn(inventories, id) ?? []);
  const parts = new Set([cluster, ...filled, ...members]);
  for (const object of parts) {
    for (const { id } of referencesFrom(object)) {
      const found = findIn(inventories, id);
      if (found) parts.add(found);
    }
  }
  return [...parts];
}
