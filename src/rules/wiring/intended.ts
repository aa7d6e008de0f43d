// Whom a selector that selects nothing was meant for.
import { groupBy, memoize, unique, words } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { NAMING_KEYS } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { holds, matches, needsLabel, queryOf, type Requirement } from '../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { governedBy } from '../selectors/owners.ts';
import { isMisspelt, isPartOf } from './spelling.ts';

export interface Candidate {
  /** A workload or, for a selector of Services, a Service. */
  target: Workload | Labelled;
  evidence: 'serviceName' | 'name' | 'label';
  /** What the selector asks for and the target lacks. */
  off: readonly Requirement[];
}

/** A label that many workloads share says little of any. */
const MAX_CANDIDATES = 20;
/** As much as "migrate" and "migration" share. */
const STEM_LENGTH = 6;
const EVERYTHING = queryOf([]);
/** Another value for one of these is another application, or another installation of this one. */
const WHOSE_KEYS = [...NAMING_KEYS, ...words('app.kubernetes.io/instance release instance')];
/** Words in a name that tell what the object is, and not whose. */
const KIND_WORDS = new Set(
  words(`
    svc service headless hl internal external public private lb nodeport http https grpc tcp udp metrics peers discovery
    pdb budget poddisruptionbudget netpol networkpolicy network policy np allow deny to ingress egress
    monitor servicemonitor podmonitor scrape monitoring deployment deploy statefulset sts daemonset ds`),
);

const coreOf = ({ name }: KubeObject): string =>
  stemOf(name)
    .split(/[-.]/)
    .filter((word) => !KIND_WORDS.has(word))
    .join('-');

const byCore = memoize((targets: readonly Labelled[]) => groupBy(targets, ({ object }) => coreOf(object)));

/** Those that have its name, but for such words. */
export function namesakesOf({ object }: Selector, targets: readonly Labelled[]): readonly Labelled[] {
  return (coreOf(object) !== '' && byCore(targets).get(coreOf(object))) || [];
}

/** Whether another object of the selector's kind selects it. */
export function hasItsOwn(
  { object: { type }, location }: Selector,
  { object, labels }: Labelled,
  inventory: Inventory,
): boolean {
  return inventory
    .selectorsOver(location.target ?? 'pods', location.role)
    .selecting(labels, object.namespace)
    .some(([each]) => each.object.type === type && each.query.requirements.length > 0);
}

const offIn = ({ query }: Selector, { labels }: Labelled): Requirement[] =>
  query.requirements.filter((each) => !holds(each, labels));

const differsOnlyBy = (isSlip: typeof isMisspelt, selector: Selector, target: Labelled): boolean =>
  offIn(selector, target).every(({ key, values }) => values.some((value) => isSlip(value, target.labels.get(key))));

function isAlike(selector: Selector, target: Labelled, inventory: Inventory): boolean {
  const { object, query, location } = selector;
  const off = offIn(selector, target);
  const met = query.requirements.filter((each) => needsLabel(each) && !off.includes(each));
  const isPrefix = object.name.startsWith(`${stemOf(target.object.name)}-`);
  const isFree = (): boolean => isPrefix || !hasItsOwn(selector, target, inventory);
  if (differsOnlyBy(isMisspelt, selector, target)) return isFree();
  if (met.some(({ key }) => !WHOSE_KEYS.includes(key)) && differsOnlyBy(isPartOf, selector, target)) return isFree();
  // A peer is mostly for other applications.
  if (location.role === 'peer') return false;
  // It repeats the workload's own labels, and not its pods'.
  if (matches(query, target.object.labels)) return true;
  const isOurs = met.length > 0 && !off.some(({ key }) => WHOSE_KEYS.includes(key));
  return isPrefix && isOurs && !isSibling(selector, target, inventory);
}

/** Charts leave the budget or monitor of a part that is switched off. The other parts are not what that is for. */
function isSibling(selector: Selector, target: Labelled, inventory: Inventory): boolean {
  const { object, labels } = target;
  const off = offIn(selector, target).filter(({ operator }) => operator === 'In');
  const isNamedFor = (value: string): boolean =>
    selector.object.name.includes(value.replace(/.*-/, '').slice(0, STEM_LENGTH)) && !object.name.includes(value);
  const parts = off.filter(({ key }) => !NAMING_KEYS.includes(key));
  return parts.some(
    ({ key, values }) => values.some(isNamedFor) || (labels.has(key) && hasItsOwn(selector, target, inventory)),
  );
}

/** Those that have the application's name that it asks for, under any key for that. */
function byLabel(selector: Selector, inventory: Inventory): Labelled[] {
  const { requirements } = selector.query;
  const names = requirements.filter(({ key, operator }) => operator === 'In' && NAMING_KEYS.includes(key));
  const found = names.flatMap((name) =>
    NAMING_KEYS.flatMap((key) => inventory.selectedBy(selector, queryOf([{ ...name, key }])).slice(0, MAX_CANDIDATES)),
  );
  // A monitor that repeats the pods' labels, which their Service lacks.
  const pods = selectsServices(selector) ? inventory.pods.reach(selector.query, selector.scope) : [];
  const fronts = pods.slice(0, MAX_CANDIDATES).flatMap(({ labels, object }) =>
    inventory
      .selectorsOver('pods', 'service')
      .selecting(labels, object.namespace)
      .flatMap((group) => group.filter((each) => each.object.type === 'Service').slice(0, MAX_CANDIDATES))
      .map((each) => ({ object: each.object, labels: each.object.labels })),
  );
  const isAnothers = ({ labels }: Labelled): boolean =>
    requirements.some((each) => WHOSE_KEYS.includes(each.key) && labels.has(each.key) && !holds(each, labels));
  return [...unique(found).filter((each) => !isAnothers(each) && !isSibling(selector, each, inventory)), ...fronts];
}

/** A policy is often named for the client that it lets in. */
function peersOf({ object, location }: Selector, inventory: Inventory): Set<Labelled> {
  const peers = inventory
    .selectorsIn(object)
    .filter(
      (each) =>
        location.role === 'subject' && each.location.role === 'peer' && each.query.requirements.some(needsLabel),
    );
  return new Set(peers.flatMap((each) => inventory.selectedBy(each).slice(0, MAX_CANDIDATES)));
}

/** The strongest evidence first, and then the nearest miss. */
export function candidatesFor(selector: Selector, inventory: Inventory): Candidate[] {
  const [inScope, peers] = [inventory.selectedBy(selector, EVERYTHING), peersOf(selector, inventory)];
  const rank = (evidence: Candidate['evidence'], targets: readonly Labelled[]): Candidate[] =>
    targets
      .filter((target) => !peers.has(target))
      .map((target) => ({ target, evidence, off: offIn(selector, target) }))
      .sort((a, b) => a.off.length - b.off.length);
  const alike = inScope.length > MAX_CANDIDATES ? [] : inScope.filter((each) => isAlike(selector, each, inventory));
  if (selector.location.role === 'peer') return rank('label', alike);
  return [
    ...rank('serviceName', selectsServices(selector) ? [] : governedBy(selector, inScope as readonly Workload[])),
    ...rank('name', namesakesOf(selector, inScope).slice(0, MAX_CANDIDATES)),
    ...rank('label', [...byLabel(selector, inventory), ...alike]),
  ];
}
