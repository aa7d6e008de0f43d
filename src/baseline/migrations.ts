// The marks that `migrate` leaves in a cluster until it has finished.
import { shortHash } from '../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { isMadeByWorkload } from '../kubernetes/workloads/workload.ts';
import { child } from '../manifests/value.ts';

/** A migration's finalizer, and its label: on its ConfigMap, on the new workload, and on pods as a bridge. */
export const MIGRATION_KEY = 'syncguard.dev/migration';

const STATE_PREFIX = 'syncguard-migration-';

export function migrationId({ id }: KubeObject): string {
  return shortHash(id);
}

export function stateName(workload: KubeObject): string {
  return STATE_PREFIX + migrationId(workload);
}

/** The id of the migration that has marked this workload, child or Service, if one has. It takes no access to ConfigMaps. */
export function migrationOf(object: KubeObject): string | undefined {
  const { type, labels, body } = object;
  if (type === 'Service') return fieldsOf(object).at('spec.selector').stringMap().get(MIGRATION_KEY);
  if (!WORKLOAD_KINDS.has(type)) return undefined;
  const metadata = fieldsOf(object).key('metadata');
  if (metadata.key('finalizers').strings().includes(MIGRATION_KEY)) return migrationId(object);
  const owners = child(body.metadata, 'ownerReferences') ? metadata.each('ownerReferences[].name') : [];
  const holder = owners.map((name) => name.string()).find((name) => name?.startsWith(STATE_PREFIX));
  // Pods and emptied ReplicaSets keep the bridge label for a moment after the end.
  return holder?.slice(STATE_PREFIX.length) ?? (isMadeByWorkload(object) ? undefined : labels.get(MIGRATION_KEY));
}
