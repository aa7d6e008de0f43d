import { groupBy, sortBy, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { child, itemsAt, textAt, toJson, type Value } from '../../manifests/value.ts';
import { names, some } from '../phrases.ts';
import { finding, type Check, type Finding } from '../rule.ts';
import { scrapesIn, type Scrape } from './monitors.ts';
import { containerPorts, servicePorts } from './ports.ts';
import { eachOwn, MAX_REACH } from './sight.ts';

/** One way in which a port of a workload's pods is scraped. */
interface Route {
  scrape: Scrape;
  service?: KubeObject;
  workload: Workload;
  port: number;
}

/** Labels that say whose a monitor is. Any other may pick the Prometheus that it is for. */
const DESCRIBING_KEYS = /^(app\.kubernetes\.io\/|helm\.sh\/|(app|name|component|chart|heritage|version)$)/;

function routesTo(selector: Selector, target: Value | undefined, inventory: Inventory): Omit<Route, 'scrape'>[] {
  return inventory
    .reach(selector)
    .slice(0, MAX_REACH)
    .flatMap((workload) => {
      const named = containerPorts(workload).find((each) => child(each, 'name') === target);
      const port = typeof target === 'string' ? child(named, 'containerPort') : target;
      // A Rollout points its stable and canary Services at different pods.
      const isSplit = inventory.controllersOf(workload).some(({ object }) => object.type === 'Rollout.argoproj.io');
      return typeof port === 'number' && !workload.kind.runsToCompletion && !isSplit ? { workload, port } : [];
    });
}

/** Such a rule may be there to drop the second copy. */
function dropsTargets({ entry }: Scrape): boolean {
  const rules = ['relabelings', 'relabelConfigs'].flatMap((key) => itemsAt(entry, [key]));
  return rules.some((rule) => /^(keep|drop)/i.test(textAt(rule, ['action'])));
}

function routesOf(scrape: Scrape, inventory: Inventory): Route[] {
  const { selector, entry } = scrape;
  const [targets, podPort] = [inventory.selectedBy(selector), entry.portNumber ?? entry.targetPort];
  if (targets.length > MAX_REACH || dropsTargets(scrape)) return [];
  if (!selectsServices(selector))
    return routesTo(selector, entry.port ?? podPort, inventory).map((each) => ({ ...each, scrape }));
  return targets.flatMap(({ object: service }) => {
    const port = entry.port && servicePorts(service).find((each) => child(each, 'name') === entry.port);
    const target = entry.port ? (child(port, 'targetPort') ?? child(port, 'port')) : podPort;
    return inventory
      .selectorsIn(service)
      .flatMap((each) => routesTo(each, target, inventory).map((route) => ({ ...route, scrape, service })));
  });
}

/** Equal where one scraper gets the same series. */
function seriesOf({ scrape: { object, scraper, entry }, workload, port }: Route): string {
  const audience = sortBy(object.labels, ([key]) => key).filter(([key]) => !DESCRIBING_KEYS.test(key));
  const filters = ['params', 'metricRelabelings', 'metricRelabelConfigs', 'metricRelabeling'].map(
    (key) => entry[key] ?? null,
  );
  return toJson([scraper, audience, workload.object.id, port, entry.path ?? '/metrics', filters]);
}

function describe(routes: readonly Route[], object: KubeObject): Finding {
  const [{ workload, port, scrape }] = routes as [Route];
  const monitors = unique(routes.map((each) => each.scrape.object));
  const services = unique(routes.flatMap(({ service }) => service ?? []));
  const [way, remedy] =
    monitors.length > 1
      ? [`by ${some(monitors, nameOf)}`, 'Keep one of them.']
      : [
          `through ${some(services, nameOf)}`,
          'Give one Service a label that the others lack, and add it to this selector.',
        ];
  const message = {
    problem: `Port ${port} of ${names([workload])} is scraped ${way}.`,
    cost: 'Each sum over its metrics is too high.',
  };
  return finding('double-scrape', 'warning', { object, path: scrape.selector.path }, message, remedy);
}

export const checkDoubleScrapes: Check = (context) => {
  const { inventory } = context;
  const routes = eachOwn(scrapesIn(inventory), context, (scrape) => routesOf(scrape, inventory));
  // Two entries of one monitor over one Service are written on purpose.
  const doubled = [...groupBy(routes, seriesOf).values()].filter(
    (each) => unique(each.map(({ scrape, service }) => `${scrape.object.id} ${service?.id}`)).length > 1,
  );
  const byMonitor = groupBy(doubled, ([first]) => (first as Route).scrape.object);
  return [...byMonitor].map(([object, [first = []]]) => describe(first, object));
};
