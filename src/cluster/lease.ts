import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { valueAt, withValues, type Mapping } from '../manifests/value.ts';
import { hasStatus } from './api-error.ts';
import type { Client } from './client.ts';
import { pathOf } from './resources.ts';

const LEASES = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases', namespaced: true };
const DURATION_SECONDS = 15;
/** A holder stops well before another may take over. */
const TRUSTED_SECONDS = 10;
export const RENEW_SECONDS = 3;

/** Lets one process at a time write. It goes by this process's own clock alone. */
export class Lease {
  /** Another process holds it. */
  isTaken = false;
  private readonly identity = `${hostname()}_${randomUUID()}`;
  private renewedAt = -Infinity;
  private seen = { version: '', at: 0 };

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    private readonly name: string,
  ) {}

  get isHeld(): boolean {
    return performance.now() - this.renewedAt < TRUSTED_SECONDS * 1000;
  }

  private get path(): string {
    return pathOf(LEASES, this.namespace, this.name);
  }

  /** Takes it or renews it, if it may. */
  async claim(): Promise<void> {
    const at = performance.now();
    const lease = await this.client.find(this.path);
    const [holder, version] = [
      valueAt(lease, ['spec', 'holderIdentity']),
      valueAt(lease, ['metadata', 'resourceVersion']),
    ];
    if (version !== this.seen.version) this.seen = { version: version as string, at: performance.now() };
    this.isTaken = Boolean(holder) && holder !== this.identity && at - this.seen.at < DURATION_SECONDS * 1000;
    if (this.isTaken) this.renewedAt = -Infinity;
    else if (await this.write(lease, this.identity)) this.renewedAt = at;
  }

  /** So that the next process need not wait. */
  async release(): Promise<void> {
    this.renewedAt = -Infinity;
    const lease = await this.client.find(this.path);
    if (valueAt(lease, ['spec', 'holderIdentity']) === this.identity) await this.write(lease, '');
  }

  /** False if another was quicker. */
  private async write(lease: Mapping | undefined, holderIdentity: string): Promise<boolean> {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const body = withValues(lease ?? { metadata: { name: this.name } }, [
      { path: ['spec'], value: { holderIdentity, leaseDurationSeconds: DURATION_SECONDS, renewTime } },
    ]);
    try {
      await (lease
        ? this.client.request('PUT', this.path, body)
        : this.client.request('POST', pathOf(LEASES, this.namespace), body));
      return true;
    } catch (error) {
      if (hasStatus(error, 409)) return false;
      throw error;
    }
  }
}
