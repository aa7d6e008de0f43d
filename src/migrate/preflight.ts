import { randomUUID } from 'node:crypto';
import { MIGRATION_KEY } from '../baseline/migrations.ts';
import { hasStatus } from '../cluster/api-error.ts';
import { MERGE_PATCH } from '../cluster/host-writes.ts';
import { pathOf, type Resource, type Resources } from '../cluster/resources.ts';
import { CannotRun, messageOf, reworded } from '../errors.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import { valueAt, without, withValue, type Mapping } from '../manifests/value.ts';
import { CLAIM, CONFIG_MAP, migratedKind, POD, REPLICA_SET, REVISION, SERVICE } from './kinds.ts';
import type { Migration } from './plan.ts';
import { successorObject } from './rehearse.ts';
import { asOwner, swapOwner } from './task.ts';
import { ownerUids, uidOf } from './workspace.ts';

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

async function checkAccess({ client }: Resources, migrations: readonly Migration[]): Promise<void> {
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
  if (missing.length > 0) throw new CannotRun(`you may not ${missing.join(', ')}`);
}

/** A quota refuses one more such object, and would not with one fewer. Only its message has the figures. */
export function fitsOnceOneIsGone(error: unknown, { apiVersion, plural }: Resource): boolean {
  const count = `count/${plural}\\.${groupOf(apiVersion)}=(\\d+)`;
  const [, used, limit] = new RegExp(`exceeded quota.*used: ${count}, limited: ${count}$`).exec(messageOf(error)) ?? [];
  return hasStatus(error, 403) && used !== undefined && used === limit;
}

async function tryCreating({ client }: Resources, migration: Migration): Promise<void> {
  const { workload } = migration;
  const kind = migratedKind(workload);
  const successor = successorObject(migration).body;
  for (const body of [successor, kind.idle(successor)]) {
    // Under another name, since its own is taken.
    const generateName = `${workload.name.slice(0, 40)}-`;
    const trial = withValue(without(body, 'metadata.name'), ['metadata', 'generateName'], generateName);
    await client
      .request('POST', `${pathOf(kind.resource, workload.namespace)}?dryRun=All`, trial)
      .catch((error: unknown) => {
        if (!fitsOnceOneIsGone(error, kind.resource)) throw error;
      });
  }
}

/** One write of each sort. Admission may refuse what RBAC allows, as it does a change of owner on OpenShift. */
async function tryChanging(cluster: Resources, { workload, state }: Migration): Promise<void> {
  const { namespace, name } = workload;
  const kind = migratedKind(workload);
  const send = async (method: string, resource: Resource, of: string, body: Mapping): Promise<void> => {
    const type = method === 'PATCH' ? MERGE_PATCH : undefined;
    await cluster.client
      .request(method, `${pathOf(resource, namespace, of)}?dryRun=All`, body, type)
      .catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      });
  };
  const oldUid = uidOf({ body: state.old });
  const owner = asOwner({ workload, kind }, randomUUID());
  for (const resource of [kind.children, CLAIM]) {
    const child = (await cluster.list(resource, namespace)).find((each) => ownerUids(each).includes(oldUid));
    const ownerReferences = child && swapOwner(child, oldUid, resource === CLAIM ? undefined : owner);
    if (child) await send('PATCH', resource, child.name, { metadata: { ownerReferences } });
  }
  for (const move of state.services)
    await send('PATCH', SERVICE, move.name, { spec: { selector: { ...move.interim, ...move.final } } });
  await send('PATCH', kind.resource, name, { metadata: { finalizers: [MIGRATION_KEY] } });
  // A DELETE with a body takes its options from that alone.
  await send('DELETE', kind.resource, name, { dryRun: ['All'], propagationPolicy: 'Background' });
}

/** Before the first write: that every later one is allowed, and that the server would take it. */
export async function preflight(cluster: Resources, migrations: readonly Migration[]): Promise<void> {
  try {
    await checkAccess(cluster, migrations);
    for (const migration of migrations) {
      await tryCreating(cluster, migration);
      if (!migration.resumed) await tryChanging(cluster, migration);
    }
  } catch (error) {
    throw reworded(error, (message) => `nothing was changed, because ${message}`);
  }
}
