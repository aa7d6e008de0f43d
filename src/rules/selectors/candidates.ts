import {
  COMPONENT_KEY,
  isReliable,
  labelOf,
  NAME_KEY,
  shortHash,
  toLabelValue,
  withLabels,
  WORKLOAD_KEY,
  type Label,
  type Labels,
} from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { SelectorIndex } from '../../kubernetes/selectors/indexes.ts';
import { narrowed } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import { stemOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import type { Context } from '../context.ts';
import { includesAnotherWorkload } from './collisions.ts';
import type { EarlierLabel } from './earlier.ts';

/** The keys that syncguard adds to pods. */
export const ADDED_KEYS = [NAME_KEY, WORKLOAD_KEY];

/** The values that it may give them, best first. */
export function* madeUpValues({ name, kind, id }: KubeObject): Generator<string> {
  const stem = stemOf(name);
  for (const text of [stem, name, `${stem}-${kind.toLowerCase()}`]) yield toLabelValue(text);
  yield toLabelValue(`${stem}-${shortHash(id)}`);
}

/** Finds identity labels, and hands out each new value once in a namespace. */
export class IdentityCandidates {
  /** By namespace, key and value: the id of the workload that has the label, or will. */
  private readonly holders = new Map<string, string>();
  /** Selectors that keep an earlier label. One that spans namespaces could meet that label again. */
  private readonly kept: SelectorIndex;

  constructor(
    private readonly context: Context,
    earlier: readonly EarlierLabel[],
  ) {
    const { inventory, baseline } = context;
    this.kept = new SelectorIndex(
      earlier.map(({ selector, label }) => ({ ...selector, query: narrowed(selector.query, [label]) })),
    );
    const reserve = (workload: Workload, labels: Labels | undefined): void => {
      for (const key of ADDED_KEYS) {
        const label = labels && labelOf(labels, key);
        if (label) this.take(workload, label);
      }
    };
    for (const workload of inventory.workloads) reserve(workload, workload.labels);
    for (const workload of inventory.workloads) reserve(workload, baseline?.deployedWorkload(workload)?.labels);
    // A neighbour that runs syncguard too will pick its own stem.
    for (const workload of inventory.workloads) {
      const { object, kind } = workload;
      if (inventory.owns(object) || !kind.takesIdentity) continue;
      for (const key of ADDED_KEYS) this.take(workload, { key, value: toLabelValue(stemOf(object.name)) });
    }
  }

  /** The labels that would set the workload apart and change no other selector's reach, best first. */
  for(workload: Workload, earlier: readonly EarlierLabel[]): Label[] {
    const { labels } = workload;
    const running = this.context.baseline?.deployedWorkload(workload)?.labels ?? new Map<string, string>();
    const candidates = [
      ...earlier.map(({ label }) => label),
      // Its pods got this in the first step of a fix. Another choice would restart them again.
      ...ADDED_KEYS.map((key) => (labels.has(key) ? undefined : labelOf(running, key))),
      // Pods that have syncguard's own label get no name on top of it in a second pass.
      labelOf(labels, NAME_KEY) ?? labelOf(labels, WORKLOAD_KEY) ?? this.fresh(workload, NAME_KEY),
      labelOf(labels, COMPONENT_KEY),
      labelOf(labels, WORKLOAD_KEY) ?? this.fresh(workload, WORKLOAD_KEY),
    ];
    return candidates.filter(
      (label): label is Label => label !== undefined && isReliable(label) && this.works(workload, label),
    );
  }

  take({ object }: Workload, { key, value }: Label): void {
    const slot = `${object.namespace} ${key} ${value}`;
    if (!this.holders.has(slot)) this.holders.set(slot, object.id);
  }

  private isFree({ object }: Workload, { key, value }: Label): boolean {
    return (this.holders.get(`${object.namespace} ${key} ${value}`) ?? object.id) === object.id;
  }

  private fresh(workload: Workload, key: string): Label {
    const { object } = workload;
    for (const value of madeUpValues(object)) if (this.isFree(workload, { key, value })) return { key, value };
    return { key, value: [...madeUpValues(object)].at(-1) as string };
  }

  private works(workload: Workload, label: Label): boolean {
    const { inventory } = this.context;
    const { labels, object } = workload;
    if (labels.has(label.key)) {
      const isShared = (each: Selector): boolean => {
        const query = narrowed(each.query, [label]);
        return [inventory.reach(each, query), inventory.hooksUnder(each, query)].some((reach) =>
          includesAnotherWorkload(reach, workload),
        );
      };
      return labels.get(label.key) === label.value && !inventory.controllersOf(workload).some(isShared);
    }
    return (
      this.isFree(workload, label) &&
      [inventory.selectorsOver('pods'), this.kept].every(
        (selectors) => selectors.affected(labels, withLabels(labels, [label]), object.namespace).length === 0,
      )
    );
  }
}
