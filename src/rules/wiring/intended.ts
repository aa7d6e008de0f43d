// Whom a selector that selects nothing was meant for.
import { diffChars } from 'diff';
import { groupBy, memoize, unique, words } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { holds, queryOf, type Requirement } from '../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { NAMING_KEYS } from '../../kubernetes/naming-keys.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { governedBy } from '../selectors/owners.ts';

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
    pdb budget poddisruptionbudget netpol networkpolicy network policy np allow deny to from ingress egress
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
function hasItsOwn(
  { object: { type }, location }: Selector,
  { object, labels }: Labelled,
  inventory: Inventory,
): boolean {
  return inventory
    .selectorsOver(location.target ?? 'pods', location.role)
    .selecting(labels, object.namespace)
    .some(([each]) => each.object.type === type && each.query.requirements.length > 0);
}

/** Letters apart, as a slip leaves them. Another number or last letter is another shard. */
function isMisspelt(wanted: string, actual: string | undefined): boolean {
  const countOf = (text: string): string => text.match(/\d+|-\w$/g)?.join() ?? '';
  if (actual === undefined || actual.length < 4 || countOf(wanted) !== countOf(actual)) return false;
  return diffChars(wanted, actual, { ignoreCase: true, maxEditLength: 2 }) !== undefined;
}

/** All that is off is a slip, or else its name starts with the target's and it asks for no other application. */
function byLikeness(selector: Selector, targets: readonly Labelled[], inventory: Inventory): Labelled[] {
  const { object, query } = selector;
  return (targets.length > MAX_CANDIDATES ? [] : targets).filter((target) => {
    const off = query.requirements.filter((each) => !holds(each, target.labels));
    const isPrefix = object.name.startsWith(`${stemOf(target.object.name)}-`);
    if (off.every(({ key, values }) => values.some((value) => isMisspelt(value, target.labels.get(key)))))
      return isPrefix || !hasItsOwn(selector, target, inventory);
    const isOurs = off.length < query.requirements.length && !off.some(({ key }) => WHOSE_KEYS.includes(key));
    return isPrefix && isOurs && !isSibling(selector, target, inventory);
  });
}

/** Charts leave the budget or monitor of a part that is switched off. The other parts are not what that is for. */
function isSibling(selector: Selector, target: Labelled, inventory: Inventory): boolean {
  const { object, labels } = target;
  const off = selector.query.requirements.filter((each) => each.operator === 'In' && !holds(each, labels));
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

/** The strongest evidence first, and then the nearest miss. */
export function candidatesFor(selector: Selector, inventory: Inventory): Candidate[] {
  const inScope = inventory.selectedBy(selector, EVERYTHING);
  const rank = (evidence: Candidate['evidence'], targets: readonly Labelled[]): Candidate[] =>
    targets
      .map((target) => ({
        target,
        evidence,
        off: selector.query.requirements.filter((each) => !holds(each, target.labels)),
      }))
      .sort((a, b) => a.off.length - b.off.length);
  return [
    ...rank('serviceName', selectsServices(selector) ? [] : governedBy(selector, inScope as readonly Workload[])),
    ...rank('name', namesakesOf(selector, inScope).slice(0, MAX_CANDIDATES)),
    ...rank('label', [...byLabel(selector, inventory), ...byLikeness(selector, inScope, inventory)]),
  ];
}
