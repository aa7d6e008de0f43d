import { groupBy, memoize } from '../collections.ts';
import { ifLegible } from '../errors.ts';
import { groupOf, isClusterScoped, typeFor } from '../kubernetes/api-types.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, objectId, type KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import {
  asMachineType,
  CLUSTER,
  controlPlane,
  infrastructure,
  KUBEADM_CONTROL_PLANE,
  LINODE_VPC,
  MACHINE,
  MACHINE_GROUPS,
  METAL3_POOL,
} from './types.ts';

interface ReferenceField {
  path: string;
  /** For a reference that names no kind. */
  type?: string;
}

type References = Readonly<Record<string, readonly ReferenceField[]>>;

/** From a kind to the objects that it takes addresses from. */
export const NETWORK_REFERENCES: References = {
  [KUBEADM_CONTROL_PLANE]: [
    { path: 'machineTemplate.infrastructureRef' },
    { path: 'machineTemplate.spec.infrastructureRef' },
  ],
  [infrastructure('VSphereMachine')]: [{ path: 'network.devices[].addressesFromPools[]' }],
  [infrastructure('ProxmoxMachine')]: [
    'default.ipv4PoolRef',
    'default.ipv6PoolRef',
    'additionalDevices[].ipv4PoolRef',
    'additionalDevices[].ipv6PoolRef',
    'networkDevices[].ipPoolRef[]',
  ].map((path) => ({ path: `network.${path}` })),
  [infrastructure('Metal3Machine')]: [{ path: 'dataTemplate', type: infrastructure('Metal3DataTemplate') }],
  [infrastructure('Metal3DataTemplate')]: ['ipv4', 'ipv6'].flatMap((family) =>
    ['ipAddressFromIPPool', 'fromPoolRef'].map((key) => ({
      path: `networkData.networks.${family}[].${key}`,
      type: METAL3_POOL,
    })),
  ),
};

const TO_MACHINES = [
  'machineTemplate.infrastructureRef',
  'machineTemplate.spec.infrastructureRef',
  'infrastructureRef',
  'infrastructureTemplate',
].map((path) => ({ path }));

/** Release 0.1 did not follow these, so what only they lead to is `isLater`. */
export const LATER_REFERENCES: References = {
  ...Object.fromEntries(
    ['RKE2', 'KThrees', 'K0s', 'Talos'].map((name) => [controlPlane(`${name}ControlPlane`), TO_MACHINES]),
  ),
  [infrastructure('LinodeCluster')]: [{ path: 'vpcRef', type: LINODE_VPC }],
  [infrastructure('LinodeMachine')]: [{ path: 'vpcRef', type: LINODE_VPC }],
};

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
  const type = asMachineType(object.type);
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
  const paths: readonly ReferenceField[] =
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

export function laterReferences(object: KubeObject): Reference[] {
  const rows = LATER_REFERENCES[asMachineType(object.type)] ?? [];
  return rows.flatMap(
    ({ path, type }) => ifLegible(() => readReference(specOf(object).spec.at(path), object, type)) ?? [],
  );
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
export function reachedFrom(
  cluster: KubeObject,
  inventories: readonly [Inventory, ...Inventory[]],
  members: readonly KubeObject[],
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
