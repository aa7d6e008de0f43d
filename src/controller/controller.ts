// Wires the watches, the queue and the lease together, and does the housekeeping.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../cluster/client.ts';
import { Lease, RENEW_SECONDS } from '../cluster/lease.ts';
import { cached } from '../collections.ts';
import { messageOf } from '../errors.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt } from '../manifests/value.ts';
import { SOURCE } from '../rules/annotations.ts';
import { readControllerConfig, type ControllerConfig } from './config.ts';
import { Downloads } from './downloads.ts';
import { artifactOf, EXTERNAL_ARTIFACT } from './flux-objects.ts';
import { fluxSetupOf } from './flux-setup.ts';
import { Launcher } from './launcher.ts';
import { log } from './log.ts';
import { Looks } from './look.ts';
import { Metrics } from './metrics.ts';
import { isOurs, Publisher } from './publisher.ts';
import { Queue, type Next } from './queue.ts';
import { Reconciler, type Services } from './reconciler.ts';
import type { Storage } from './storage.ts';
import { DEPLOYMENT, Watches } from './watches.ts';

const STOP_SECONDS = 10;

interface ControllerOptions {
  /** Its own, which is Flux's too. */
  namespace: string;
  config?: string;
  /** Where Flux reaches the artifacts. */
  address: string;
  concurrency: number;
  buildSeconds: number;
  intervalSeconds: number;
}

const keyOf = ({ namespace, name }: KubeObject): string => `${namespace}/${name}`;

export class Controller {
  readonly metrics = new Metrics();
  private readonly reconcilers = new Map<string, Reconciler>();
  private readonly lease: Lease;
  private readonly queue: Queue;
  private readonly looks: Looks;
  private readonly watches: Watches;
  private readonly services: Services;
  /** What all verdicts rest on: the lease, the config and Flux's flags. */
  private basis = '';
  private storedBytes = 0;
  private lost: ReadonlySet<string> = new Set();
  private readonly troubles = new Map<string, string>();

  constructor(
    client: Client,
    private readonly storage: Storage,
    private operator: ControllerConfig,
    private readonly options: ControllerOptions,
  ) {
    const { namespace, address, concurrency, buildSeconds, intervalSeconds } = options;
    this.lease = new Lease(client, namespace, 'syncguard');
    this.looks = new Looks(client);
    this.queue = new Queue((key, askedAt) => this.work(key, askedAt), concurrency);
    this.watches = new Watches(client, namespace, {
      onStale: (key) => this.queue.add(key),
      onChange: (object, isDeleted) => this.changed(object, isDeleted),
      onError: (kind) => this.metrics.lostWatches.inc({ kind }),
    });
    this.services = {
      ...{ storage, buildSeconds, intervalSeconds, watches: this.watches, metrics: this.metrics },
      publisher: new Publisher(client, address, () => this.lease.isHeld),
      downloads: new Downloads(buildSeconds),
      launch: new Launcher().launch,
      operator: () => this.operator,
      setup: () => fluxSetupOf(this.watches.list(DEPLOYMENT), this.operator.options.controllerArgs),
      wakeOwnersOf: (ids) => {
        for (const [key, { selecting }] of ids.size > 0 ? this.reconcilers : [])
          if ([...ids].some((id) => selecting.has(id))) this.queue.add(key);
      },
    };
    this.addGauges();
  }

  /** A lost watch or lease is no reason: Flux must still get the artifacts that are there. */
  whyNotReady(): string | undefined {
    if (!this.watches.haveListed) return "Flux's objects have not been listed yet";
    const [missing] =
      this.watches.states.find(
        ([type, state]) => state === 'absent' && [DECLARATIONS.kustomization, EXTERNAL_ARTIFACT].includes(type),
      ) ?? [];
    if (missing !== undefined) return `the cluster does not serve ${missing}`;
    return this.lease.isTaken || this.basis === '' ? 'it does not hold the lease' : undefined;
  }

  async runUntil(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.step('the lease was not renewed', () => this.lease.claim());
      await this.step('the config was not read, so the last one stays', async () => {
        this.operator = await readControllerConfig(this.options.config);
      });
      await this.step('old artifacts were not removed', () => this.sweep());
      this.reviewAllOnNewBasis();
      await sleep(this.basis === '' ? 250 : RENEW_SECONDS * 1000, undefined, { signal }).catch(() => {});
    }
    this.queue.stop();
    for (const end = performance.now() + STOP_SECONDS * 1000; this.queue.running > 0 && performance.now() < end;)
      await sleep(50);
    this.watches.stop();
    await this.step('the lease was not released', () => this.lease.release());
  }

  /** A trouble that lasts is logged once. */
  private async step(trouble: string, work: () => unknown): Promise<void> {
    try {
      await work();
      this.troubles.delete(trouble);
    } catch (error) {
      if (this.troubles.get(trouble) !== messageOf(error)) log('error', trouble, { error: messageOf(error) });
      this.troubles.set(trouble, messageOf(error));
    }
  }

  /** A review from a cache that is behind could miss a release's edits, and drop them. */
  private get mayWork(): boolean {
    return this.lease.isHeld && this.watches.states.every(([, state]) => state === 'watching' || state === 'absent');
  }

  private reviewAllOnNewBasis(): void {
    const flags = this.watches
      .list(DEPLOYMENT)
      .map(({ name, body }) => [name, valueAt(body, ['metadata', 'generation']) ?? 0]);
    const basis = this.mayWork ? toJson([this.operator.version, flags]) : this.basis && 'paused';
    if (basis === this.basis) return;
    this.basis = basis;
    log(
      'info',
      this.mayWork
        ? 'reviewing every Kustomization that has opted in'
        : 'paused until it has its lease and its watches again',
    );
    for (const each of [DECLARATIONS.kustomization, EXTERNAL_ARTIFACT].flatMap((type) => this.watches.list(type)))
      if (this.mayWork && this.concerns(each)) this.queue.add(keyOf(each));
  }

  private concerns(object: KubeObject): boolean {
    if (object.type === EXTERNAL_ARTIFACT) return isOurs(object);
    return object.type === DECLARATIONS.kustomization && object.annotations.has(SOURCE);
  }

  /** The watches tell of changes to what a review has read. This is for a first review, and for a deleted artifact. */
  private changed(object: KubeObject, isDeleted: boolean): void {
    const key = keyOf(object);
    const isNews = isDeleted
      ? object.type === EXTERNAL_ARTIFACT && this.queue.has(key)
      : this.concerns(object) && !this.queue.has(key);
    if (isNews && this.basis !== '') this.queue.add(key);
  }

  private async work(key: string, askedAt: number): Promise<Next> {
    if (!this.mayWork) return { seconds: RENEW_SECONDS };
    const [namespace = '', name = ''] = key.split('/');
    const reconciler = cached(this.reconcilers, key, () => new Reconciler(namespace, name, this.services));
    const next = await reconciler.run(this.looks.since(askedAt, this.queue.waiting));
    if (next === 'never') {
      this.reconcilers.delete(key);
      this.watches.forget(key);
    }
    return next;
  }

  /** Also notices artifacts that are gone from the disk while it runs. */
  private sweep(): void {
    if (!this.watches.states.some(([type, state]) => type === EXTERNAL_ARTIFACT && state === 'watching')) return;
    const published = this.watches
      .list(EXTERNAL_ARTIFACT)
      .filter(isOurs)
      .flatMap((each) => {
        const digest = artifactOf(each)?.digest;
        return digest === undefined ? [] : { key: keyOf(each), digest };
      });
    this.storedBytes = this.storage.sweep(published.map(({ digest }) => digest));
    const lost = new Set(published.filter(({ digest }) => !this.storage.has(digest)).map(({ key }) => key));
    for (const key of lost) if (!this.lost.has(key) && this.reconcilers.has(key)) this.queue.add(key);
    this.lost = lost;
  }

  private addGauges(): void {
    const { metrics } = this;
    metrics.gauge(
      'kustomization_state',
      '1 for the outcome of its last review.',
      ['exported_namespace', 'name', 'state'],
      () =>
        [...this.reconcilers.values()].flatMap(({ namespace, name, state }) =>
          state ? [[{ exported_namespace: namespace, name, state }, 1] as const] : [],
        ),
    );
    metrics.gauge('watch_up', '1 while that kind is followed.', ['kind'], () =>
      this.watches.states
        .filter(([, state]) => state !== 'absent')
        .map(([kind, state]) => [{ kind }, Number(state === 'watching')]),
    );
    metrics.gauge('queue_depth', 'Reviews that wait or run.', [], () => [
      [{}, this.queue.waiting + this.queue.running],
    ]);
    metrics.gauge('leader', '1 while it holds the lease.', [], () => [[{}, Number(this.lease.isHeld)]]);
    metrics.gauge('stored_bytes', 'Of the artifacts on disk.', [], () => [[{}, this.storedBytes]]);
  }
}
