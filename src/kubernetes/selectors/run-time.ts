// Pods have more labels than their template: a controller adds some, and an operator may add others, such as a role.
import { memoize } from '../../collections.ts';
import type { Inventory } from '../inventory.ts';
import { IDENTITY_KEYS } from '../labels.ts';
import { WORKLOAD_KINDS } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import { needsLabel, queryOf, type LabelQuery, type Requirement } from './query.ts';
import type { Selector } from './selector.ts';

/** Whom a selector reaches, if their pods get the labels that no template gives them. */
export interface RunTimeMatch {
  workloads: readonly Workload[];
  /** What the templates meet. */
  fixed: LabelQuery;
  /** What they leave to labels that are added later. */
  runTime: readonly Requirement[];
}

const CONTROLLER_KEYS = new Set([...WORKLOAD_KINDS.values()].flatMap((kind) => Object.keys(kind.runtimeLabels ?? {})));

export const isControllerKey = (key: string): boolean => CONTROLLER_KEYS.has(key);

function mayMeetLater({ object, kind, labels }: Workload, { key, values }: Requirement): boolean {
  if (!isControllerKey(key)) return !labels.has(key);
  const start = kind.ordinalLabels?.[key]?.replace('$name', object.name);
  if (start === undefined) return labels.get(key) === '*';
  return values.some((value) => value.startsWith(start) && /^\d+$/.test(value.slice(start.length)));
}

function findMatch(selector: Selector, inventory: Inventory): RunTimeMatch | undefined {
  const { requirements } = selector.query;
  const open = requirements.filter((each) => needsLabel(each) && !IDENTITY_KEYS.includes(each.key));
  const isInTemplates = ({ key }: Requirement): boolean =>
    !isControllerKey(key) && inventory.reach(selector, queryOf([{ key, operator: 'Exists', values: [] }])).length > 0;
  const absent = open.filter((each) => !isInTemplates(each));
  // Some other workload may have the same key in its template.
  for (const runTime of [absent, ...open.filter(isInTemplates).map((each) => [...absent, each])]) {
    const fixed = queryOf(requirements.filter((each) => !runTime.includes(each)));
    if (!fixed.requirements.some(needsLabel) && !runTime.some(({ key }) => isControllerKey(key))) continue;
    const workloads = inventory
      .reach(selector, fixed)
      .filter((workload) => !workload.kind.runsToCompletion && runTime.every((each) => mayMeetLater(workload, each)));
    if (workloads.length > 0) return { workloads, fixed, runTime };
  }
  return undefined;
}

const matchesIn = memoize((inventory: Inventory) => memoize((selector: Selector) => findMatch(selector, inventory)));

/** `undefined` for a selector that some template meets as it is, or that none could. */
export function runTimeMatch(selector: Selector, inventory: Inventory): RunTimeMatch | undefined {
  const isSettled =
    ['controller', 'placement'].includes(selector.location.role) || inventory.reach(selector).length > 0;
  return isSettled ? undefined : matchesIn(inventory)(selector);
}
