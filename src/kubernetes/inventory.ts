import { append, cached, flatMap, groupBy, sortBy } from '../collections.ts';
import type { Path } from '../manifests/value.ts';
import type { KubeObject } from './objects.ts';
import { LabelIndex, SelectorIndex, type Labelled } from './selectors/indexes.ts';
import type { SelectorLocation } from './selectors/locations.ts';
import type { LabelQuery } from './selectors/query.ts';
import { admitsAccountOf, selectorReader, selectsServices, type Selector } from './selectors/selector.ts';
import { isNeverSynced, type Applier } from './sync-markers.ts';
import { WORKLOAD_KINDS } from './workloads/kinds.ts';
import { podCount } from './workloads/rollout.ts';
import { borrowedTemplateId, isMadeByWorkload, workloadOf, type Workload } from './workloads/workload.ts';

/**
 * Objects with their pods and selectors indexed. Everything is sorted by id, so that no decision
 * depends on the order of the documents.
 */
export class Inventory {
  /** The input's objects. */
  readonly objects: readonly KubeObject[];
  /** With the neighbours, as are the selectors and the indexes. */
  readonly workloads: readonly Workload[];
  readonly selectors: readonly Selector[];
  /** Without test Pods and delete hooks, which are not there to be selected. */
  readonly pods: LabelIndex<Workload>;
  readonly selectorsIn: (object: KubeObject) => Selector[];
  private readonly hookPods: LabelIndex<Workload>;
  private readonly own: ReadonlySet<KubeObject>;
  private readonly byId: ReadonlyMap<string | KubeObject, KubeObject>;
  private readonly byType: ReadonlyMap<string, KubeObject[]>;
  private readonly controllers = new Map<Workload, Selector[]>();
  private readonly selectorIndexes = new Map<string, SelectorIndex>();
  private serviceIndex?: LabelIndex<Labelled>;

  constructor(
    objects: readonly KubeObject[],
    neighbors: readonly KubeObject[],
    locations: readonly SelectorLocation[],
    applier: Applier = {},
  ) {
    // Of two copies of an object the last one counts, since it is applied last.
    const latest = new Map<string | KubeObject, KubeObject>();
    for (const object of neighbors.concat(objects)) latest.set(object.generated ? object : object.id, object);
    const all = sortBy(latest.values(), ({ id }) => id);
    const standing = all.filter((object) => !WORKLOAD_KINDS.has(object.type) || !isMadeByWorkload(object));
    this.own = new Set(objects);
    this.objects = neighbors.length === 0 ? all : all.filter((object) => this.own.has(object));
    this.byId = latest;
    this.byType = groupBy(all, ({ type }) => type);
    this.selectorsIn = selectorReader(locations);
    this.workloads = standing.map(workloadOf).filter((workload) => workload !== undefined);
    this.selectors = flatMap(standing, this.selectorsIn);
    const isAbsent = ({ object }: Workload): boolean => isNeverSynced(object, this.own.has(object) ? applier : {});
    this.pods = new LabelIndex(this.workloads.filter((workload) => !isAbsent(workload)));
    this.hookPods = new LabelIndex(this.workloads.filter(isAbsent));
    for (const selector of this.selectors) {
      const workload = selector.location.role === 'controller' && this.workloadRunBy(selector.object);
      if (workload) append(this.controllers, workload, selector);
    }
  }

  get services(): LabelIndex<Labelled> {
    return (this.serviceIndex ??= new LabelIndex(
      this.ofType('Service').map((object) => ({ object, labels: object.labels })),
    ));
  }

  /** Whether the object is in the input, and not a neighbour's. */
  owns(object: KubeObject): boolean {
    return this.own.has(object);
  }

  get(id: string): KubeObject | undefined {
    return this.byId.get(id);
  }

  /** The selector at this path of the object with this id. */
  selectorAt(id: string, path: Path): Selector | undefined {
    const object = this.get(id);
    return object && this.selectorsIn(object).find((selector) => selector.path.join() === path.join());
  }

  ofType(type: string): readonly KubeObject[] {
    return this.byType.get(type) ?? [];
  }

  /** Without the neighbours'. */
  ownOfType(type: string): KubeObject[] {
    return this.ofType(type).filter((object) => this.owns(object));
  }

  /** The object's own pods, or for a Rollout with a `workloadRef` those of the workload that it names. */
  workloadRunBy(object: KubeObject): Workload | undefined {
    const lenderId = borrowedTemplateId(object);
    return workloadOf((lenderId && this.byId.get(lenderId)) || object);
  }

  /** The selectors by which controllers claim the workload's pods. */
  controllersOf(workload: Workload): readonly Selector[] {
    return this.controllers.get(workload) ?? [];
  }

  /** Whether it, and any Rollout that runs it, asks for no pods. */
  isScaledToZero(workload: Workload): boolean {
    return [workload, ...this.controllersOf(workload)].every(({ object }) => podCount(object) === 0);
  }

  /** The workloads whose pods the selector selects, or would select with another selector. */
  reach(selector: Selector, query: LabelQuery = selector.query): readonly Workload[] {
    if (selector.opaque !== undefined || selectsServices(selector)) return [];
    const reach = this.pods.reach(query, selector.scope);
    return selector.serviceAccounts ? reach.filter((workload) => admitsAccountOf(selector, workload)) : reach;
  }

  /** The test Pods and delete hooks that it would select while they run. */
  hooksUnder(selector: Selector, query: LabelQuery = selector.query): readonly Workload[] {
    return selectsServices(selector) ? [] : this.hookPods.reach(query, selector.scope);
  }

  /** As `reach`, whether the selector selects pods or Services. */
  selectedBy(selector: Selector, query: LabelQuery = selector.query): readonly Labelled[] {
    return selectsServices(selector) ? this.services.reach(query, selector.scope) : this.reach(selector, query);
  }

  selectorsOver(target: 'pods' | 'services', role?: SelectorLocation['role']): SelectorIndex {
    const fits = ({ location }: Selector): boolean =>
      (location.target ?? 'pods') === target && (role ?? location.role) === location.role;
    return cached(this.selectorIndexes, `${target} ${role}`, () => new SelectorIndex(this.selectors.filter(fits)));
  }
}
