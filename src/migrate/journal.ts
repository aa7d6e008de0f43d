import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { MIGRATION_KEY, migrationId, stateName } from '../baseline/migrations.ts';
import { hasStatus } from '../cluster/api-error.ts';
import { MERGE_PATCH } from '../cluster/host-writes.ts';
import { pathOf, type Resources } from '../cluster/resources.ts';
import { CannotRun } from '../errors.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt, type Mapping } from '../manifests/value.ts';
import { CONFIG_MAP } from './kinds.ts';
import type { Migration } from './plan.ts';
import { readState, type State } from './state.ts';

const RENEW_MILLISECONDS = 3000;
/** A holder that has not renewed for this long is taken to be dead. Only time as this run sees it counts, so clocks may differ. */
const LEASE_MILLISECONDS = 15_000;
const HOLDER = `${hostname()} ${process.pid}`;

const versionOf = (body: Mapping | undefined): unknown => valueAt(body, ['metadata', 'resourceVersion']);

function isKnownDead(holder: unknown): boolean {
  if (typeof holder !== 'string' || holder === '') return true;
  const [host, pid] = holder.split(' ');
  try {
    return host === hostname() && (holder === HOLDER || !process.kill(Number(pid), 0));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/**
 * The ConfigMap of one migration. It holds the state and a lease on it, and it owns the workload's children
 * while the workload is replaced. Its finalizer keeps a stray delete from taking them along.
 */
export class Journal {
  private renewedAt = Date.now();
  private pending: Promise<unknown> = Promise.resolve();
  private readonly heartbeat = setInterval(() => void this.save({}).catch(() => {}), RENEW_MILLISECONDS).unref();

  private constructor(
    private readonly cluster: Resources,
    private readonly workload: KubeObject,
    private body: Mapping,
    public state: State,
  ) {}

  /** Makes the journal, or takes over one whose run has ended. */
  static async open(
    cluster: Resources,
    { workload, state, resumed }: Migration,
    progress: (text: string) => void,
  ): Promise<Journal> {
    const busy = new CannotRun(`another run is migrating ${nameOf(workload)}. Wait for it to end, and run this again`, {
      retryable: true,
    });
    const path = pathOf(CONFIG_MAP, workload.namespace, stateName(workload));
    try {
      if (!resumed) {
        const labels = { [MIGRATION_KEY]: migrationId(workload) };
        const metadata = { name: stateName(workload), labels, finalizers: [MIGRATION_KEY] };
        const data = { workload: nameOf(workload), holder: HOLDER, state: toJson(state) };
        const made = await cluster.client.request('POST', pathOf(CONFIG_MAP, workload.namespace), { metadata, data });
        return new Journal(cluster, workload, made, state);
      }
      const body = await cluster.client.request('GET', path);
      if (!isKnownDead(valueAt(body, ['data', 'holder']))) {
        progress('waiting to see whether the earlier run is still at work');
        // A clock that is set forward must not cut the wait short.
        for (const end = performance.now() + LEASE_MILLISECONDS; performance.now() < end; await sleep(500)) {
          if (versionOf(await cluster.client.find(path)) !== versionOf(body)) throw busy;
        }
      }
      const journal = new Journal(cluster, workload, body, readState(body));
      await journal.save({ holder: HOLDER });
      return journal;
    } catch (error) {
      throw hasStatus(error, 409) || (resumed && hasStatus(error, 404)) ? busy : error;
    }
  }

  get owner(): Mapping {
    const uid = valueAt(this.body, ['metadata', 'uid']);
    return { apiVersion: 'v1', kind: 'ConfigMap', name: stateName(this.workload), uid, controller: true };
  }

  get createdAt(): string {
    return valueAt(this.body, ['metadata', 'creationTimestamp']) as string;
  }

  /** A run that was held up may have lost its lease, and must find that out before it writes. */
  async confirmLease(): Promise<void> {
    if (Date.now() - this.renewedAt > LEASE_MILLISECONDS / 3) await this.save({});
  }

  async record(changes: Partial<State>): Promise<void> {
    await this.save({ state: toJson({ ...this.state, ...changes }) });
    this.state = { ...this.state, ...changes };
  }

  /** Lets the next run in at once. If this fails, the lease runs out by itself. */
  async release(): Promise<void> {
    clearInterval(this.heartbeat);
    await this.save({ holder: '' }).catch(() => {});
  }

  /** The finalizer goes last, so that the state stays until nothing is left to do. */
  async remove(): Promise<void> {
    clearInterval(this.heartbeat);
    await this.pending;
    const preconditions = { uid: this.owner.uid, resourceVersion: versionOf(this.body) as string };
    await this.cluster.client.request('DELETE', this.path, { propagationPolicy: 'Background', preconditions });
    const left = await this.cluster.client.find(this.path);
    if (left) await this.patch(left, { finalizers: null }, {});
  }

  private get path(): string {
    return pathOf(CONFIG_MAP, this.workload.namespace, stateName(this.workload));
  }

  private patch(base: Mapping, metadata: Mapping, data: Mapping): Promise<Mapping> {
    const patch = { metadata: { ...metadata, resourceVersion: versionOf(base) as string }, data };
    return this.cluster.client.request('PATCH', this.path, patch, MERGE_PATCH);
  }

  /** Writes go one after another, each on the version that the last one left. */
  private save(data: Mapping): Promise<void> {
    const saving = this.pending.then(async () => {
      const startedAt = Date.now();
      try {
        this.body = await this.patch(this.body, {}, { ...data, renewed: new Date(startedAt).toISOString() });
      } catch (error) {
        throw hasStatus(error, 409)
          ? new CannotRun(`another run has taken over the migration of ${nameOf(this.workload)}`)
          : error;
      }
      this.renewedAt = startedAt;
    });
    this.pending = saving.catch(() => {});
    return saving;
  }
}
