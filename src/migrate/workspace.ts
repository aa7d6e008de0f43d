import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../cluster/api-error.ts';
import { MERGE_PATCH } from '../cluster/host-writes.ts';
import { pathOf, type Resource, type Resources } from '../cluster/resources.ts';
import { CannotRun } from '../errors.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { valueAt, withFieldsOf, type Mapping } from '../manifests/value.ts';
import { FIELD_MANAGER } from './successor.ts';

const POLL_MILLISECONDS = 250;
const MAX_CONFLICTS = 20;

export class TimedOut extends CannotRun {}

export const uidOf = ({ body }: Pick<KubeObject, 'body'>): string => valueAt(body, ['metadata', 'uid']) as string;

export function ownerUids(object: KubeObject): (string | undefined)[] {
  return fieldsOf(object)
    .each('metadata.ownerReferences[].uid')
    .map((uid) => uid.string());
}

type Revise = (current: KubeObject) => Mapping | undefined;

export interface Hooks {
  /** Throws unless this run may still write. */
  confirmLease: () => Promise<void>;
  progress: (text: string) => void;
  /** For each wait. */
  timeoutSeconds: number;
}

/** One namespace of the cluster. Every write is conditional on the very object that was read. */
export class Workspace {
  constructor(
    private readonly cluster: Resources,
    readonly namespace: string,
    private readonly hooks: Hooks,
  ) {}

  async get(resource: Resource, name: string): Promise<KubeObject | undefined> {
    const body = await this.cluster.client.find(pathOf(resource, this.namespace, name));
    return body && this.cluster.toObject(body, this.namespace);
  }

  list(resource: Resource): Promise<KubeObject[]> {
    return this.cluster.list(resource, this.namespace);
  }

  async ownedBy(resource: Resource, ...owners: string[]): Promise<KubeObject[]> {
    return (await this.list(resource)).filter((object) => ownerUids(object).some((uid) => owners.includes(uid ?? '')));
  }

  async create(resource: Resource, body: Mapping): Promise<KubeObject> {
    return this.write('POST', pathOf(resource, this.namespace), body);
  }

  /** `change` gives a merge patch, or nothing if none is needed. It is asked again if the object changes meanwhile. */
  patch(resource: Resource, object: KubeObject, change: Revise): Promise<void> {
    return this.update('PATCH', resource, object, change);
  }

  replace(resource: Resource, object: KubeObject, change: Revise): Promise<void> {
    return this.update('PUT', resource, object, change);
  }

  /** In the background: what it owns stays until it is gone. */
  async delete(resource: Resource, object: KubeObject): Promise<void> {
    await this.hooks.confirmLease();
    try {
      await this.cluster.client.request('DELETE', pathOf(resource, this.namespace, object.name), {
        propagationPolicy: 'Background',
        preconditions: { uid: uidOf(object) },
      });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  /** `probe` says what is still awaited, or nothing when the wait is over. */
  async wait(probe: () => Promise<string | undefined>): Promise<void> {
    const deadline = Date.now() + this.hooks.timeoutSeconds * 1000;
    for (let shown; ; await sleep(POLL_MILLISECONDS)) {
      const awaited = await probe();
      if (awaited === undefined) return;
      await this.hooks.confirmLease();
      if (Date.now() > deadline)
        throw new TimedOut(`gave up after ${this.hooks.timeoutSeconds} s waiting for ${awaited}`, { retryable: true });
      if (awaited !== shown) this.hooks.progress(`waiting for ${(shown = awaited)}`);
    }
  }

  private async update(method: string, resource: Resource, object: KubeObject, change: Revise): Promise<void> {
    let current: KubeObject | undefined = object;
    for (let attempt = 1; current && uidOf(current) === uidOf(object); attempt++) {
      const body = change(current);
      if (!body) return;
      const version = ['metadata', 'resourceVersion'];
      try {
        await this.write(
          method,
          pathOf(resource, this.namespace, object.name),
          withFieldsOf(current.body, body, [version]),
        );
        return;
      } catch (error) {
        if (!hasStatus(error, 404) && !(hasStatus(error, 409) && attempt < MAX_CONFLICTS)) throw error;
      }
      current = await this.get(resource, object.name);
    }
  }

  private async write(method: string, path: string, body: Mapping): Promise<KubeObject> {
    await this.hooks.confirmLease();
    const type = method === 'PATCH' ? MERGE_PATCH : undefined;
    return this.cluster.toObject(
      await this.cluster.client.request(method, `${path}?fieldManager=${FIELD_MANAGER}`, body, type),
      this.namespace,
    );
  }
}
