import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** Values by their labels, read at each scrape. */
type Reading = () => Iterable<readonly [labels: Record<string, string>, value: number]>;

export class Metrics {
  readonly registry = new Registry();
  private readonly registers = [this.registry];

  readonly reviews = new Histogram({
    name: 'syncguard_review_duration_seconds',
    help: 'Reviews of a Kustomization, by outcome.',
    labelNames: ['outcome'],
    registers: this.registers,
  });
  readonly builds = new Counter({
    name: 'syncguard_builds_total',
    help: 'Runs of kustomize or Helm.',
    registers: this.registers,
  });
  readonly lostWatches = new Counter({
    name: 'syncguard_lost_watches_total',
    help: 'Watches that failed, and were started again.',
    labelNames: ['kind'],
    registers: this.registers,
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  gauge(name: string, help: string, labelNames: string[], read: Reading): void {
    new Gauge({
      ...{ name: `syncguard_${name}`, help, labelNames, registers: this.registers },
      collect(): void {
        this.reset();
        for (const [labels, value] of read()) this.set(labels, value);
      },
    });
  }
}
