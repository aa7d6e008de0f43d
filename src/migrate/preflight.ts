import { pathOf, type Resource, type Resources } from '../cluster/resources.ts';
import { CannotRun } from '../errors.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { valueAt, without, withValue } from '../manifests/value.ts';
import { CLAIM, CONFIG_MAP, migratedKind, POD, REPLICA_SET, REVISION, SERVICE } from './kinds.ts';
import type { Migration } from './plan.ts';
import { successorOf } from './successor.ts';

function accessFor({ workload, state }: Migration): [Resource, string[]][] {
  const { resource, children, ownsClaims } = migratedKind(workload);
  return [
    [resource, ['get', 'create', 'patch', 'update', 'delete']],
    [CONFIG_MAP, ['get', 'create', 'patch', 'delete']],
    [POD, ['get', 'list', 'patch', ...(children === POD ? ['delete'] : [])]],
    children === POD ? [REVISION, ['list', 'delete']] : [REPLICA_SET, ['get', 'list', 'patch', 'delete']],
    [CLAIM, ['list', ...(ownsClaims ? ['get', 'patch'] : [])]],
    [SERVICE, state.services.length > 0 ? ['get', 'patch'] : []],
  ];
}

/** Before the first write: that every later one is allowed, and that the server would take each new workload. */
export async function preflight({ client }: Resources, migrations: readonly Migration[]): Promise<void> {
  const needed = new Map(
    migrations.flatMap((migration) =>
      accessFor(migration).flatMap(([{ apiVersion, plural: resource }, verbs]) => {
        const { namespace } = migration.workload;
        return verbs.map(
          (verb) =>
            [`${verb} ${resource} in ${namespace}`, { group: groupOf(apiVersion), resource, verb, namespace }] as const,
        );
      }),
    ),
  );
  const missing: string[] = [];
  for (const [name, resourceAttributes] of needed) {
    const review = await client.request('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', {
      spec: { resourceAttributes },
    });
    if (valueAt(review, ['status', 'allowed']) !== true) missing.push(name);
  }
  if (missing.length > 0) throw new CannotRun(`nothing was changed, because you may not ${missing.join(', ')}`);

  for (const { workload, state } of migrations) {
    const kind = migratedKind(workload);
    const successor = successorOf(state.old, state.manifest, workload.namespace);
    for (const body of [successor, kind.idle(successor)]) {
      // Under another name, since its own is taken.
      const generateName = `${workload.name.slice(0, 40)}-`;
      const trial = withValue(without(body, 'metadata.name'), ['metadata', 'generateName'], generateName);
      await client.request('POST', `${pathOf(kind.resource, workload.namespace)}?dryRun=All`, trial);
    }
  }
}
