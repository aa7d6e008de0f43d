import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesListObject, KubernetesObject, Watch } from '@kubernetes/client-node';
import { ListWatch } from '@kubernetes/client-node/dist/cache.js';
import { memoize } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt, without, type Mapping } from '../manifests/value.ts';
import { hasStatus } from './api-error.ts';
import type { Client } from './client.ts';
import { pathOf, Resources, type Resource } from './resources.ts';

/** The server ends each watch after this long. One that outlasts it by much has died in silence. */
const WATCH_SECONDS = 120;
const GRACE_SECONDS = 15;
const MAX_RETRY_SECONDS = 15;

interface Watched {
  type: string;
  /** Absent for all. */
  namespace?: string;
  name?: string;
}

interface Listeners {
  onChange: (object: KubeObject, isDeleted: boolean) => void;
  onError: (error: unknown) => void;
}

const slim = (body: unknown): Mapping => without(body as Mapping, 'metadata.managedFields') as Mapping;

/** The library's own watch would ignore our credentials and proxies, and would wait for ever on a dead connection. */
function watchThrough(client: Client, selector: string, stopped: AbortSignal): Watch {
  const watch: Watch['watch'] = (path, { resourceVersion }, onEvent, done) => {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const query = `watch=true&allowWatchBookmarks=true&timeoutSeconds=${WATCH_SECONDS}&resourceVersion=${resourceVersion}`;
    const follow = async (): Promise<unknown> => {
      stopped.throwIfAborted();
      // A proxy that ends each watch at once must not make this spin.
      const soonest = sleep(1000);
      for await (const { type, object } of client.events(`${path}?${selector}&${query}`, controller.signal)) {
        if (type !== 'ERROR') onEvent(type as string, slim(object));
        else
          return valueAt(object, ['code']) === 410
            ? { code: 410 }
            : client.problem(`the watch of ${path} failed`, true);
      }
      return soonest.then(() => null);
    };
    const deadline = setTimeout(abort, (WATCH_SECONDS + GRACE_SECONDS) * 1000);
    stopped.addEventListener('abort', abort);
    void follow()
      .catch((error: unknown) => (hasStatus(error, 410) ? { code: 410 } : error))
      .then((error) => {
        clearTimeout(deadline);
        stopped.removeEventListener('abort', abort);
        done(error);
      });
    return Promise.resolve(controller);
  };
  return { watch } as Watch;
}

/** A cache of one kind that follows the cluster. After any failure it lists again, so it misses nothing. */
export class Informer {
  /** `absent`: the cluster does not serve the kind, for now. */
  state: 'starting' | 'watching' | 'absent' | 'lost' = 'starting';
  private cache?: ListWatch<KubernetesObject>;
  private readonly stopped = new AbortController();
  private readonly objectOf = memoize((body: KubernetesObject) =>
    new Resources(this.client).toObject(body as Mapping, ''),
  );

  constructor(
    private readonly client: Client,
    readonly watched: Watched,
    private readonly listeners: Listeners,
  ) {
    void this.run();
  }

  /** Until then, an object that it lacks may well exist. */
  get hasListed(): boolean {
    return this.cache !== undefined || this.state === 'absent';
  }

  get(namespace: string, name: string): KubeObject | undefined {
    const body = this.cache?.get(name, namespace);
    return body && this.objectOf(body);
  }

  list(): KubeObject[] {
    return this.cache?.list().map(this.objectOf) ?? [];
  }

  stop(): void {
    this.stopped.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopped;
    for (let seconds = 1; !signal.aborted; seconds = Math.min(2 * seconds, MAX_RETRY_SECONDS)) {
      const started = performance.now();
      try {
        const resource = await new Resources(this.client).find(this.watched.type);
        if (resource) await this.follow(resource);
        else this.replace(undefined);
      } catch (error) {
        if (signal.aborted) return;
        this.state = 'lost';
        this.listeners.onError(error);
      }
      if (performance.now() - started > MAX_RETRY_SECONDS * 1000) seconds = 1;
      await sleep(seconds * 1000, undefined, { signal }).catch(() => {});
    }
  }

  /** Tells of all that the new cache holds, and of what went while nothing was watching. */
  private replace(cache: ListWatch<KubernetesObject> | undefined): void {
    const before = this.list();
    this.cache = cache;
    this.state = cache ? 'watching' : 'absent';
    for (const object of before) if (!this.get(object.namespace, object.name)) this.listeners.onChange(object, true);
    for (const object of this.list()) this.listeners.onChange(object, false);
  }

  /** Ends only by failing. */
  private async follow(resource: Resource): Promise<void> {
    const { namespace = '', name } = this.watched;
    const path = pathOf(resource, namespace);
    const selector = `fieldSelector=${encodeURIComponent(name === undefined ? '' : `metadata.name=${name}`)}`;
    const { apiVersion, kind } = resource;
    const list = async (): Promise<KubernetesListObject<KubernetesObject>> => {
      const { metadata, items } = await this.client.request('GET', `${path}?${selector}`);
      const objects = (items as Mapping[]).map((item) => slim({ apiVersion, kind, ...item }));
      return { metadata, items: objects } as KubernetesListObject<KubernetesObject>;
    };
    const cache = new ListWatch(path, watchThrough(this.client, selector, this.stopped.signal), list, false);
    const failed = new Promise<never>((_, reject) => cache.on('error', reject));
    await Promise.race([failed, cache.start()]);
    this.replace(cache);
    // The library tells of a deletion before its cache shows it.
    const tell = (isDeleted: boolean) => (body: KubernetesObject) =>
      queueMicrotask(() => this.listeners.onChange(this.objectOf(body), isDeleted));
    cache.on('add', tell(false));
    cache.on('update', tell(false));
    cache.on('delete', tell(true));
    await failed;
  }
}
