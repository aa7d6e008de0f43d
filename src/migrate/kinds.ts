import type { Resource } from '../cluster/resources.ts';
import { withValue, type Mapping } from '../manifests/value.ts';

const resource = (apiVersion: string, kind: string): Resource => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

export const POD = resource('v1', 'Pod');
export const SERVICE = resource('v1', 'Service');
export const CONFIG_MAP = resource('v1', 'ConfigMap');
export const CLAIM = resource('v1', 'PersistentVolumeClaim');
export const REPLICA_SET = resource('apps/v1', 'ReplicaSet');
export const REVISION = resource('apps/v1', 'ControllerRevision');

/** No scheduler has this name, so a pod that asks for it never starts. */
export const NO_SCHEDULER = 'syncguard-migration';

export interface MigratedKind {
  resource: Resource;
  /** What it owns, and its selector must match. */
  children: Resource;
  /** The workload in a form that leaves its pods alone, and starts no others, while they are handed to it. */
  idle: (workload: Mapping) => Mapping;
}

const onDelete = (workload: Mapping): Mapping =>
  withValue(workload, ['spec', 'updateStrategy'], { type: 'OnDelete' }) as Mapping;

export const MIGRATED_KINDS: ReadonlyMap<string, MigratedKind> = new Map([
  [
    'Deployment.apps',
    {
      resource: resource('apps/v1', 'Deployment'),
      children: REPLICA_SET,
      idle: (workload) => withValue(workload, ['spec', 'paused'], true) as Mapping,
    },
  ],
  // The pods' names are taken, so it cannot start a second one.
  ['StatefulSet.apps', { resource: resource('apps/v1', 'StatefulSet'), children: POD, idle: onDelete }],
  // It cannot be paused, and makes a pod for each node at once. Those stay pending until it sees the running ones.
  [
    'DaemonSet.apps',
    {
      resource: resource('apps/v1', 'DaemonSet'),
      children: POD,
      idle: (workload) =>
        withValue(onDelete(workload), ['spec', 'template', 'spec', 'schedulerName'], NO_SCHEDULER) as Mapping,
    },
  ],
]);

export function migratedKind({ type }: { type: string }): MigratedKind {
  return MIGRATED_KINDS.get(type) as MigratedKind;
}
