import type { Client } from '../cluster/client.ts';
import { Informer } from '../cluster/informer.ts';
import { cached } from '../collections.ts';
import { CannotRun, messageOf } from '../errors.ts';
import { objectId, type KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt } from '../manifests/value.ts';
import { fingerprintOf, FLUX_TYPES, type Fingerprint } from './flux-objects.ts';
import { log } from './log.ts';

export const DEPLOYMENT = 'Deployment.apps';

/** One of Flux's objects, as the watches have it. */
export type Lookup = (type: string, namespace: string, name: string) => KubeObject | undefined;

interface Interest {
  /** By id, the objects of Flux's that the last run looked up, found or not. */
  read: Map<string, Fingerprint>;
  /** By id, the workloads whose next change may change the verdict. */
  awaited: Map<string, { informer: Informer; progress: string }>;
}

interface Listeners {
  /** Something that this Kustomization's verdict rests on has changed. */
  onStale: (key: string) => void;
  onChange: (object: KubeObject, isDeleted: boolean) => void;
  onError: (type: string) => void;
}

const progressOf = (workload: KubeObject | undefined): string =>
  toJson([valueAt(workload?.body, ['metadata', 'generation']) ?? null, workload?.body.status ?? null]);

/** Follows the cluster, and knows which Kustomization's verdict rests on which object. */
export class Watches {
  private readonly informers: ReadonlyMap<string, Informer>;
  private readonly interests = new Map<string, Interest>();

  constructor(
    private readonly client: Client,
    fluxNamespace: string,
    private readonly listeners: Listeners,
  ) {
    const watched = [...FLUX_TYPES.map((type) => ({ type })), { type: DEPLOYMENT, namespace: fluxNamespace }];
    const onChange = (object: KubeObject, isDeleted: boolean): void => this.changed(object, isDeleted);
    this.informers = new Map(
      watched.map((each) => [each.type, new Informer(client, each, { onChange, onError: this.reporter(each.type) })]),
    );
  }

  get states(): (readonly [type: string, state: Informer['state']])[] {
    return [...this.informers].map(([type, { state }]) => [type, state]);
  }

  get haveListed(): boolean {
    return [...this.informers.values()].every(({ hasListed }) => hasListed);
  }

  list(type: string): KubeObject[] {
    return this.informers.get(type)?.list() ?? [];
  }

  readonly peek: Lookup = (type, namespace, name) => this.informers.get(type)?.get(namespace, name);

  /** Starts a run. A change to anything that it then looks up makes it stale. */
  lookupFor(key: string): Lookup {
    const { read } = this.interestOf(key);
    read.clear();
    return (type, namespace, name) => {
      const informer = this.informers.get(type);
      if (!informer) throw new CannotRun(`${type} is no kind of source`);
      const object = informer.get(namespace, name);
      cached(read, objectId(type, namespace, name), () => fingerprintOf(object));
      return object;
    };
  }

  /** Watches these workloads, and no others, for the key. `deployed` is what the run saw of each. */
  awaitRollouts(key: string, workloads: readonly { object: KubeObject; deployed?: KubeObject }[]): void {
    const { awaited } = this.interestOf(key);
    for (const [id, { informer }] of awaited) {
      if (workloads.some(({ object }) => object.id === id)) continue;
      informer.stop();
      awaited.delete(id);
    }
    for (const { object, deployed } of workloads) {
      const { id, type, namespace, name } = object;
      const onChange = (): void => {
        const entry = awaited.get(id);
        if (entry && progressOf(entry.informer.get(namespace, name)) !== entry.progress) this.listeners.onStale(key);
      };
      const informer =
        awaited.get(id)?.informer ??
        new Informer(this.client, { type, namespace, name }, { onChange, onError: this.reporter(type) });
      awaited.set(id, { informer, progress: progressOf(deployed) });
    }
  }

  forget(key: string): void {
    this.awaitRollouts(key, []);
    this.interests.delete(key);
  }

  stop(): void {
    for (const key of [...this.interests.keys()]) this.forget(key);
    for (const informer of this.informers.values()) informer.stop();
  }

  private interestOf(key: string): Interest {
    return cached(this.interests, key, () => ({ read: new Map(), awaited: new Map() }));
  }

  private reporter(kind: string): (error: unknown) => void {
    return (error) => {
      log('warn', 'a watch was lost, and is started again', { kind, error: messageOf(error) });
      this.listeners.onError(kind);
    };
  }

  private changed(object: KubeObject, isDeleted: boolean): void {
    const now = fingerprintOf(isDeleted ? undefined : object);
    for (const [key, { read }] of this.interests) {
      const seen = read.get(object.id);
      if (seen && (seen.spec !== now.spec || (now.status ?? seen.status) !== seen.status)) this.listeners.onStale(key);
    }
    this.listeners.onChange(object, isDeleted);
  }
}
