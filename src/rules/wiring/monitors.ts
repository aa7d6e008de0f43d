// What a monitor scrapes.
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { isMapping, itemsAt, type Mapping, type Path } from '../../manifests/value.ts';

interface MonitorKind {
  /** The key of the list of what it scrapes, in its spec. */
  list: string;
  /** Monitors of one scraper add up. */
  scraper: string;
}

const MONITOR_KINDS: ReadonlyMap<string, MonitorKind> = new Map([
  ['ServiceMonitor.monitoring.coreos.com', { list: 'endpoints', scraper: 'prometheus' }],
  ['PodMonitor.monitoring.coreos.com', { list: 'podMetricsEndpoints', scraper: 'prometheus' }],
  ['VMServiceScrape.operator.victoriametrics.com', { list: 'endpoints', scraper: 'vmagent' }],
  ['VMPodScrape.operator.victoriametrics.com', { list: 'podMetricsEndpoints', scraper: 'vmagent' }],
  ['PodMonitoring.monitoring.googleapis.com', { list: 'endpoints', scraper: 'google' }],
  ['ClusterPodMonitoring.monitoring.googleapis.com', { list: 'endpoints', scraper: 'google' }],
]);

/** One entry of a monitor's list. */
export interface Scrape {
  object: KubeObject;
  path: Path;
  selector: Selector;
  scraper: string;
  entry: Mapping;
}

export function scrapesIn(inventory: Inventory): Scrape[] {
  return [...MONITOR_KINDS].flatMap(([type, { list, scraper }]) =>
    inventory.ofType(type).flatMap((object) => {
      const [selector] = inventory.selectorsIn(object);
      return itemsAt(object.body, ['spec', list]).flatMap((entry, index) =>
        selector && isMapping(entry) ? { object, path: ['spec', list, index], selector, scraper, entry } : [],
      );
    }),
  );
}
