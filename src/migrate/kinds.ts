import type { Resource } from '../cluster/resources.ts';
import { splitType } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { MigrationFacts } from '../kubernetes/workloads/kind.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { parsePath, withValues, type Mapping } from '../manifests/value.ts';

function resource(apiVersion: string, kind: string): Resource {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

export const POD = resource('v1', 'Pod');
export const SERVICE = resource('v1', 'Service');
export const CONFIG_MAP = resource('v1', 'ConfigMap');
export const CLAIM = resource('v1', 'PersistentVolumeClaim');
export const REPLICA_SET = resource('apps/v1', 'ReplicaSet');
export const REVISION = resource('apps/v1', 'ControllerRevision');

export interface MigratedKind extends Omit<MigrationFacts, 'children' | 'idle'> {
  resource: Resource;
  children: Resource;
  idle: (workload: Mapping) => Mapping;
}

export function canMigrate({ type }: KubeObject): boolean {
  return WORKLOAD_KINDS.get(type)?.migration !== undefined;
}

export function migratedKind({ type, kind }: KubeObject): MigratedKind {
  const facts = WORKLOAD_KINDS.get(type)?.migration as MigrationFacts;
  const idle = Object.entries(facts.idle).map(([path, value]) => ({ path: parsePath(path), value }));
  return {
    ...facts,
    resource: resource(`${splitType(type).group}/v1`, kind),
    children: facts.children === 'Pod' ? POD : REPLICA_SET,
    idle: (workload) => withValues(workload, idle),
  };
}
