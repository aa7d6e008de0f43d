import pLimit, { type LimitFunction } from 'p-limit';
import { cached } from '../collections.ts';

/** A run that took longer sends the next one to the slow lane. */
const SLOW_SECONDS = 10;
/** Between the starts of two runs for one key, so that a busy object cannot keep it running. */
const MIN_GAP_SECONDS = 1;

/** When a key runs again, unless it is added before. `backoff` doubles from one second up to `seconds`. */
export type Next = { seconds: number; backoff?: true } | 'never';

interface Entry {
  /** When it was last asked for. Its next run must not rest on anything read before. */
  askedAt: number;
  startedAt: number;
  state: 'idle' | 'queued' | 'running' | 'stale';
  failures: number;
  isSlow: boolean;
  timer?: NodeJS.Timeout;
}

/** Runs work for keys, one run for each at a time. Slow keys have a lane of their own, so they hold up no others. */
export class Queue {
  private readonly entries = new Map<string, Entry>();
  private readonly lanes: readonly [usual: LimitFunction, slow: LimitFunction];
  private isStopped = false;

  /** `work` must not throw. */
  constructor(
    private readonly work: (key: string, askedAt: number) => Promise<Next>,
    concurrency: number,
  ) {
    this.lanes = [pLimit(concurrency), pLimit(Math.ceil(concurrency / 2))];
  }

  get waiting(): number {
    return [...this.entries.values()].filter(({ state }) => state === 'queued').length;
  }

  get running(): number {
    return this.lanes[0].activeCount + this.lanes[1].activeCount;
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  add(key: string): void {
    const entry = cached(this.entries, key, (): Entry => ({
      askedAt: 0,
      startedAt: -Infinity,
      state: 'idle',
      failures: 0,
      isSlow: false,
    }));
    entry.askedAt = performance.now();
    if (entry.state === 'running') entry.state = 'stale';
    if (entry.state !== 'idle') return;
    entry.state = 'queued';
    clearTimeout(entry.timer);
    const gap = Math.max(0, entry.startedAt + MIN_GAP_SECONDS * 1000 - entry.askedAt);
    entry.timer = setTimeout(() => void this.lanes[entry.isSlow ? 1 : 0](() => this.run(key, entry)), gap);
  }

  stop(): void {
    this.isStopped = true;
    for (const { timer } of this.entries.values()) clearTimeout(timer);
  }

  private async run(key: string, entry: Entry): Promise<void> {
    if (this.isStopped) return;
    Object.assign(entry, { state: 'running', startedAt: performance.now() });
    const next = await this.work(key, entry.askedAt);
    const isStale = entry.state === 'stale';
    entry.state = 'idle';
    entry.isSlow = performance.now() - entry.startedAt > SLOW_SECONDS * 1000;
    entry.failures = next !== 'never' && next.backoff ? entry.failures + 1 : 0;
    if (this.isStopped) return;
    if (isStale) this.add(key);
    else if (next === 'never') this.entries.delete(key);
    else {
      const seconds = next.backoff ? Math.min(2 ** (entry.failures - 1), next.seconds) : next.seconds;
      entry.timer = setTimeout(() => this.add(key), seconds * 1000);
    }
  }
}
