// Ports that are asked for by a name which nothing declares.
import { flatMap, memoize, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { runTimeMatch } from '../../kubernetes/selectors/run-time.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { podAnnotationsOf, podSpecOf, workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, itemsAt, textAt, valueAt, type Value } from '../../manifests/value.ts';
import { names, some } from '../phrases.ts';
import { finding, type Finding, type Severity, type Subject } from '../rule.ts';
import { namesakesOf } from './intended.ts';
import { scrapesIn, type Scrape } from './monitors.ts';
import { eachOwn, MAX_REACH, type Sight, type WiringCheck } from './sight.ts';

/** Ports of sidecars that a whole namespace may get, with no mark on the pod. */
const INJECTED_PORT = /^(http-envoy-prom|http-metrics-envoy|linkerd-|dapr-|envoy-|kuma-)/;
const ASKS_FOR_SIDECAR = /inject|sidecar|dapr\.io\/enabled/;
/** Prometheus reads a monitor's port as a regular expression. */
const PLAIN_NAME = /^[\w-]+$/;

const protocolOf = (port: Value | undefined): string => textAt(port, ['protocol']) || 'TCP';
const withProtocol = (name: string, port: Value): string =>
  protocolOf(port) === 'TCP' ? name : `${name} (${protocolOf(port)})`;
export const servicePorts = ({ body }: KubeObject): Value[] => itemsAt(body, ['spec', 'ports']);

/** A placeholder that may stand for ports is among them, as its text. */
export const containerPorts = memoize((workload: Workload): Value[] => {
  const listAt = (value: Value | undefined, key: string): Value[] =>
    isOpaque(value) || isOpaque(child(value, key)) ? ['${ports}'] : itemsAt(value, [key]);
  const spec = podSpecOf(workload).value;
  return [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')].flatMap((each) => listAt(each, 'ports'));
});

const portsOfAll = memoize((workloads: readonly Workload[]) => flatMap(workloads, containerPorts));

function isNamed(port: Value, name: string, protocol?: Value): boolean {
  const fits = (value: Value | undefined, wanted: Value): boolean =>
    value === wanted || isOpaque(value) || isOpaque(wanted);
  return !isMapping(port) || (fits(port.name, name) && fits(protocolOf(port), protocol ?? protocolOf(port)));
}

function mayGetPort(workload: Workload, name: string, { running }: Sight): boolean {
  const pods = running?.of(workload) ?? [];
  if (pods.length > 0 || running?.isAll) return pods.length === 0;
  const marks = [...workload.labels, ...podAnnotationsOf(workload)];
  return (
    INJECTED_PORT.test(name) ||
    marks.some(([key, value]) => ASKS_FOR_SIDECAR.test(key) && !/^(false|disabled)$/.test(value))
  );
}

/** The workloads under the selector, if none of them has the port or may get it. */
function lacking(selector: Selector, name: string, protocol: Value | undefined, sight: Sight): readonly Workload[] {
  const { inventory, baseline, running } = sight;
  const reach = runTimeMatch(selector, inventory)?.workloads ?? inventory.reach(selector);
  const has = (ports: readonly Value[]): boolean => ports.some((port) => isNamed(port, name, protocol));
  if (reach.length > MAX_REACH || has(portsOfAll(reach)) || reach.every(({ kind }) => kind.runsToCompletion)) return [];
  // A port that a deployed template has goes with that template. Any other was injected, or is another maker's.
  const deployed = reach.flatMap((each) => baseline?.deployedWorkload(each) ?? []);
  const pods = has(flatMap(deployed, containerPorts)) ? [] : (running?.matching(selector, selector.query) ?? []);
  if (pods.some(({ object }) => has(containerPorts(workloadOf(object) as Workload)))) return [];
  return reach.some((each) => mayGetPort(each, name, sight)) ? [] : reach;
}

function report(
  at: Subject,
  severity: Severity,
  asked: string,
  holders: readonly Labelled[],
  ports: readonly Value[],
  cost: string,
): Finding {
  const describe = (port: Value): string => withProtocol(textAt(port, ['name']), port);
  const known = unique(ports.filter((port) => child(port, 'name')).map(describe));
  const instead = known.length > 0 ? `only ${some(known, String)}` : 'and no other named port';
  const message = `It asks for the port ${asked}. ${names(holders)} ${holders.length > 1 ? 'have' : 'has'} none of that name, ${instead}. So ${cost}.`;
  return finding('unknown-port', severity, at, message, 'Give the port one name in both places.');
}

const scrapedServices = memoize(
  (inventory: Inventory) =>
    new Set(scrapesIn(inventory).flatMap(({ selector }) => inventory.selectedBy(selector).map(({ object }) => object))),
);

function checkService(selector: Selector, sight: Sight): Finding[] {
  const { object } = selector;
  return servicePorts(object).flatMap((port, index) => {
    const [name, protocol] = [child(port, 'targetPort'), protocolOf(port)];
    const reach =
      typeof name === 'string' && name !== '' && !isOpaque(name) ? lacking(selector, name, protocol, sight) : [];
    if (reach.length === 0) return [];
    // Its clients get the pods' addresses, and need no port from it.
    const isDirect =
      valueAt(object.body, ['spec', 'clusterIP']) === 'None' && !scrapedServices(sight.inventory).has(object);
    const cost = `its port ${textAt(port, ['port'])} has no ${isDirect ? 'SRV record' : 'endpoints'}`;
    const asked = withProtocol(textAt(port, ['targetPort']), port);
    const at = { object, path: ['spec', 'ports', index, 'targetPort'] };
    return report(at, isDirect ? 'note' : 'warning', asked, reach, portsOfAll(reach), cost);
  });
}

function checkScrape({ object, path, selector, entry }: Scrape, sight: Sight): Finding[] {
  const { inventory } = sight;
  const key = entry.port ? 'port' : 'targetPort';
  const [name, targets] = [entry[key], inventory.selectedBy(selector)];
  if (targets.length > MAX_REACH) return [];
  // One that looks everywhere may well be for others too.
  const isGeneral =
    (selector.scope === 'any' || selector.query.requirements.length === 0) &&
    namesakesOf(selector, targets).length === 0;
  if (typeof name !== 'string' || !PLAIN_NAME.test(name) || targets.length === 0 || isGeneral) return [];
  const say = (holders: readonly Labelled[], ports: readonly Value[]): Finding[] => [
    report({ object, path: [...path, key] }, 'warning', name, holders, ports, 'nothing is scraped there'),
  ];
  if (selectsServices(selector) && key === 'port') {
    const ports = flatMap(targets, (each) => servicePorts(each.object));
    const isHidden = targets.some((each) => isOpaque(valueAt(each.object.body, ['spec', 'ports'])));
    return isHidden || ports.some((port) => isNamed(port, name)) ? [] : say(targets, ports);
  }
  const overPods = selectsServices(selector)
    ? targets.map((each) => inventory.selectorsIn(each.object)[0])
    : [selector];
  const reaches = overPods.map((each) => (each ? lacking(each, name, undefined, sight) : []));
  const reach = unique(reaches.flat());
  return reaches.every((each) => each.length > 0) ? say(reach, portsOfAll(reach)) : [];
}

export const checkPorts: WiringCheck = (sight) => [
  ...eachOwn(sight.inventory.selectors, sight, (each) =>
    each.object.type === 'Service' ? checkService(each, sight) : [],
  ),
  ...eachOwn(scrapesIn(sight.inventory), sight, (each) => checkScrape(each, sight)),
];
