// Ports that are asked for by a name which nothing declares.
import { flatMap, memoize, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { objectId, type KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { NETWORK_POLICY } from '../../kubernetes/selectors/locations.ts';
import { needsLabel } from '../../kubernetes/selectors/query.ts';
import { runTimeMatch } from '../../kubernetes/selectors/run-time.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { podAnnotationsOf, podSpecOf, workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, itemsAt, textAt, valueAt, type Path, type Value } from '../../manifests/value.ts';
import { names, some } from '../phrases.ts';
import { finding, type Finding } from '../rule.ts';
import { isHeadless } from '../selectors/traffic.ts';
import { asSentence } from '../told.ts';
import { mayBeSetByOperator } from './custom-pods.ts';
import { namesakesOf } from './intended.ts';
import { mayComeLater } from './late-labels.ts';
import { scrapesIn, type Scrape } from './monitors.ts';
import { eachOwn, MAX_REACH, subjectsOfType, type Sight, type WiringCheck } from './sight.ts';
import { isMisspelt } from './spelling.ts';

/** Ports of sidecars that a whole namespace may get, with no mark on the pod. */
const INJECTED_PORT = /^(http-envoy-prom|http-metrics-envoy|linkerd-|dapr-|envoy-|kuma-)/;
const ASKS_FOR_SIDECAR = /inject|sidecar|dapr\.io\/enabled/;
const ASKS_FOR_SCRAPE = /scrape|monitor|metrics|prometheus/;
/** Prometheus reads a monitor's port as a regular expression. */
const PLAIN_NAME = /^[\w-]+$/;

const protocolOf = (port: Value | undefined): string => textAt(port, ['protocol']) || 'TCP';
const withProtocol = (name: string, port: Value): string =>
  protocolOf(port) === 'TCP' ? name : `${name} (${protocolOf(port)})`;
export const servicePorts = ({ body }: KubeObject): Value[] => itemsAt(body, ['spec', 'ports']);

/** A placeholder that may stand for ports is among them, as its text. */
export const containerPorts = memoize((workload: Workload): Value[] => {
  const itemsOrPlaceholder = (value: Value | undefined, key: string): Value[] =>
    isOpaque(value) || isOpaque(child(value, key)) ? ['${ports}'] : itemsAt(value, [key]);
  const spec = podSpecOf(workload).value;
  // Only an init container that keeps running serves a port.
  const sidecars = itemsOrPlaceholder(spec, 'initContainers').filter((each) => !isMapping(each) || each.restartPolicy);
  return [...itemsOrPlaceholder(spec, 'containers'), ...sidecars].flatMap((each) => itemsOrPlaceholder(each, 'ports'));
});

const portsOfAll = memoize((workloads: readonly Workload[]) => flatMap(workloads, containerPorts));

/** A number is a container's port. */
type Asked = string | number;

function isNamed(port: Value, asked: Asked, protocol?: Value): boolean {
  const fits = (value: Value | undefined, wanted: Value): boolean =>
    value === wanted || isOpaque(value) || isOpaque(wanted);
  if (!isMapping(port)) return true;
  return (
    fits(typeof asked === 'number' ? port.containerPort : port.name, asked) &&
    fits(protocolOf(port), protocol ?? protocolOf(port))
  );
}

function mayGetPort(workload: Workload, asked: Asked, { inventory, running }: Sight): boolean {
  const pods = running?.of(workload) ?? [];
  if (pods.length > 0 || running?.isAll) return pods.length === 0;
  const name = String(asked);
  // A proxy's "https" is no slip for "http".
  const isSlipFor = (own: string): boolean => !name.startsWith(own) && isMisspelt(name, own);
  if (containerPorts(workload).some((port) => isSlipFor(textAt(port, ['name'])))) return false;
  const { labels = [], annotations = [] } = inventory.get(objectId('Namespace', '', workload.object.namespace)) ?? {};
  const marks = [...workload.labels, ...podAnnotationsOf(workload), ...labels, ...annotations];
  return (
    INJECTED_PORT.test(name) ||
    marks.some(([key, value]) => ASKS_FOR_SIDECAR.test(key) && !/^(false|disabled)$/.test(value))
  );
}

/** The workloads under the selector, if none of them has the port or may get it. */
function lacking(selector: Selector, name: Asked, protocol: Value | undefined, sight: Sight): readonly Workload[] {
  const { inventory, baseline, running } = sight;
  const match = runTimeMatch(selector, inventory);
  const reach = match
    ? match.workloads
        .slice(0, MAX_REACH + 1)
        .filter((workload) => match.runTime.every((each) => mayComeLater(each, workload, sight)))
    : inventory.reach(selector);
  const has = (ports: readonly Value[]): boolean => ports.some((port) => isNamed(port, name, protocol));
  if (reach.length > MAX_REACH || has(portsOfAll(reach)) || reach.every(({ kind }) => kind.runsToCompletion)) return [];
  if (selector.query.requirements.every((each) => mayBeSetByOperator(each, inventory))) return [];
  // A port that a deployed template has goes with that template. Any other was injected, or is another maker's.
  const deployed = reach.flatMap((each) => baseline?.deployedWorkload(each) ?? []);
  const pods = has(flatMap(deployed, containerPorts)) ? [] : (running?.matching(selector, selector.query) ?? []);
  if (pods.some(({ object }) => has(containerPorts(workloadOf(object) as Workload)))) return [];
  return reach.some((each) => mayGetPort(each, name, sight)) ? [] : reach;
}

/** Reads on from "It asks for the port". */
function describeLack(asked: Asked, holders: readonly Labelled[], ports: readonly Value[]): string {
  const key = typeof asked === 'number' ? 'containerPort' : 'name';
  const known = unique(ports.filter((port) => child(port, key)).map((port) => withProtocol(textAt(port, [key]), port)));
  const instead = known.length > 0 ? `only ${some(known, String)}` : key === 'name' ? 'no named port' : 'no port';
  return `${asked}, but ${names(holders)} ${holders.length > 1 ? 'declare' : 'declares'} ${instead}`;
}

/** Where only the protocol is off. */
function protocolAdvice(name: string, reach: readonly Workload[]): string | undefined {
  const namesake = portsOfAll(reach).find((port) => child(port, 'name') === name);
  return namesake === undefined ? undefined : `Set protocol: ${protocolOf(namesake)} here.`;
}

const scrapedServices = memoize(
  (inventory: Inventory) =>
    new Set(scrapesIn(inventory).flatMap(({ selector }) => inventory.selectedBy(selector).map(({ object }) => object))),
);

/** In quotes a number is a name, and a name needs a letter. */
function quotedNumber(object: KubeObject, path: Path): Finding | undefined {
  const value = valueAt(object.body, path);
  if (typeof value !== 'string' || !/^\d+$/.test(value)) return undefined;
  const message = {
    problem: `The port "${value}" is in quotes, which makes it a name.`,
    cost: 'The API server rejects a name with no letter.',
  };
  return finding('unknown-port', 'warning', { object, path }, message, 'Take the quotes off.');
}

function checkService(selector: Selector, sight: Sight): Finding[] {
  const { object } = selector;
  return servicePorts(object).flatMap((port, index) => {
    const at = { object, path: ['spec', 'ports', index, 'targetPort'] };
    const quoted = quotedNumber(object, at.path);
    if (quoted) return quoted;
    const [name, protocol] = [child(port, 'targetPort'), protocolOf(port)];
    const reach =
      typeof name === 'string' && name !== '' && !isOpaque(name) ? lacking(selector, name, protocol, sight) : [];
    if (reach.length === 0) return [];
    // Its clients get the pods' addresses, and need no port from it.
    const isDirect = isHeadless(object) && !scrapedServices(sight.inventory).has(object);
    const cost = `its port ${textAt(port, ['port'])} has no ${isDirect ? 'SRV record' : 'endpoints'}`;
    const asked = withProtocol(textAt(port, ['targetPort']), port);
    const message = {
      problem: `It asks for the port ${describeLack(asked, reach, portsOfAll(reach))}.`,
      cost: asSentence(cost),
    };
    return finding(
      'unknown-port',
      isDirect ? 'note' : 'warning',
      at,
      message,
      protocolAdvice(textAt(port, ['targetPort']), reach) ?? 'Use a name that the pods declare, or declare this one.',
    );
  });
}

/** One that looks everywhere, or at whatever asks to be scraped, may well be for others too. */
function isGeneral(selector: Selector, targets: readonly Labelled[]): boolean {
  return (
    (selector.scope === 'any' || selector.query.requirements.every(({ key }) => ASKS_FOR_SCRAPE.test(key))) &&
    namesakesOf(selector, targets).length === 0
  );
}

/** The workloads under the selectors, if the port is under none of them. */
function lackingInAll(
  selectors: readonly (Selector | undefined)[],
  name: Asked,
  protocol: Value | undefined,
  sight: Sight,
): readonly Workload[] {
  const reaches = selectors.map((each) => (each ? lacking(each, name, protocol, sight) : []));
  return reaches.every((each) => each.length > 0) ? unique(reaches.flat()) : [];
}

function checkScrape({ object, path, selector, scraper, entry }: Scrape, sight: Sight): Finding[] {
  const { inventory } = sight;
  const key = ['port', 'portNumber'].find((each) => entry[each]) ?? 'targetPort';
  const [name, targets] = [entry[key], inventory.selectedBy(selector)];
  if (targets.length > MAX_REACH) return [];
  // Prometheus finds only the ports that a container declares, even by number.
  const isAsked =
    typeof name === 'string'
      ? PLAIN_NAME.test(name)
      : typeof name === 'number' && key !== 'port' && scraper === 'prometheus';
  if (!isAsked || targets.length === 0 || isGeneral(selector, targets)) return [];
  const asked = name as Asked;
  const place = selectsServices(selector) && key === 'port' ? 'the Service' : 'the pods';
  const remedy = `Use the ${typeof name === 'number' ? 'number' : 'name'} of a port of ${place}, or add this port there.`;
  const say = (holders: readonly Labelled[], ports: readonly Value[]): Finding[] => [
    finding(
      'unknown-port',
      'warning',
      { object, path: [...path, key] },
      { problem: `It asks for the port ${describeLack(asked, holders, ports)}.`, cost: 'Nothing is scraped there.' },
      remedy,
    ),
  ];
  if (selectsServices(selector) && key === 'port') {
    const ports = flatMap(targets, (each) => servicePorts(each.object));
    const isHidden = targets.some((each) => isOpaque(valueAt(each.object.body, ['spec', 'ports'])));
    return isHidden || ports.some((port) => isNamed(port, asked)) ? [] : say(targets, ports);
  }
  const overPods = selectsServices(selector)
    ? targets.map((each) => inventory.selectorsIn(each.object)[0])
    : [selector];
  const reach = lackingInAll(overPods, asked, undefined, sight);
  return reach.length > 0 ? say(reach, portsOfAll(reach)) : [];
}

interface PolicyRule {
  object: KubeObject;
  path: Path;
  /** Of the pods that receive the traffic, on which a port's name is looked up. `undefined` for a peer that has none. */
  receivers: readonly (Selector | undefined)[];
}

/** Without `policyTypes`, every rule that it has is in force. */
function rulesOf(object: KubeObject, inventory: Inventory): PolicyRule[] {
  const types = itemsAt(object.body, ['spec', 'policyTypes']);
  const pathsOf = (type: string): Path[] =>
    types.length > 0 && !types.includes(type)
      ? []
      : itemsAt(object.body, ['spec', type.toLowerCase()]).map((_, index) => ['spec', type.toLowerCase(), index]);
  const podsAt = (...path: Path): Selector | undefined => inventory.selectorAt(object.id, [...path, 'podSelector']);
  const peersOf = (path: Path): PolicyRule['receivers'] =>
    itemsAt(object.body, [...path, 'to']).map((_, index) => podsAt(...path, 'to', index));
  return [
    ...pathsOf('Ingress').map((path) => ({ object, path, receivers: [podsAt('spec')] })),
    ...pathsOf('Egress').map((path) => ({ object, path, receivers: peersOf(path) })),
  ];
}

/** Charts allow the port of a part that is switched off. That cuts off nothing if the policy lists all that the pods have. */
function isSpare(name: string, { object, path }: PolicyRule, declared: readonly Value[]): boolean {
  const listed = itemsAt(object.body, path.slice(0, -1)).flatMap((rule) => itemsAt(rule, ['ports']));
  const isListed = (own: Value): boolean =>
    listed.some((each) => isNamed(own, (child(each, 'port') ?? '') as Asked, protocolOf(each)));
  return declared.length > 0 && declared.every((own) => isListed(own) && !isMisspelt(name, textAt(own, ['name'])));
}

function checkPolicyRule(rule: PolicyRule, sight: Sight): Finding[] {
  const { object, path, receivers } = rule;
  const isSpecific = (each: Selector | undefined): boolean =>
    each !== undefined &&
    each.query.requirements.some(needsLabel) &&
    !isGeneral(each, sight.inventory.selectedBy(each));
  const ports = itemsAt(object.body, [...path, 'ports']);
  return ports.flatMap((port, index) => {
    const [name, at] = [child(port, 'port'), { object, path: [...path, 'ports', index, 'port'] }];
    const quoted = quotedNumber(object, at.path);
    if (quoted) return quoted;
    if (typeof name !== 'string' || !PLAIN_NAME.test(name) || !receivers.every(isSpecific)) return [];
    // A rule may list a name with each protocol, for pods that have either.
    const namesakes = ports.filter((each) => child(each, 'port') === name);
    const reach = lackingInAll(receivers, name, namesakes.length > 1 ? undefined : protocolOf(port), sight);
    if (reach.length === 0 || port !== namesakes[0] || isSpare(name, rule, portsOfAll(reach))) return [];
    const message = {
      problem: `It asks for the port ${describeLack(withProtocol(name, port), reach, portsOfAll(reach))}.`,
      cost: 'The rule lets nothing through by that name.',
    };
    return finding(
      'unknown-port',
      'warning',
      at,
      message,
      protocolAdvice(name, reach) ?? 'Use a name that the pods declare, or the number.',
    );
  });
}

export const checkPorts: WiringCheck = (sight) => [
  ...eachOwn(sight.inventory.selectors, sight, (each) =>
    each.object.type === 'Service' ? checkService(each, sight) : [],
  ),
  ...eachOwn(scrapesIn(sight.inventory), sight, (each) => checkScrape(each, sight)),
  ...eachOwn(subjectsOfType(sight.inventory, [NETWORK_POLICY]), sight, ({ object }) =>
    rulesOf(object, sight.inventory).flatMap((each) => checkPolicyRule(each, sight)),
  ),
];
