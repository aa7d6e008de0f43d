import { append, cached, flatMap, groupBy, sortBy } from '../collections.ts';
import type { Path } from '../manifests/value.ts';
import type { KubeObject } from './objects.ts';
import { LabelIndex, SiteIndex, type Labelled } from './reach.ts';
import type { Selector } from './selectors.ts';
import { siteReader, type Site } from './sites.ts';
import type { SelectorLocation } from './tables/selector-locations.ts';
import { WORKLOAD_KINDS } from './tables/workloads.ts';
import { borrowedTemplateId, isMadeByWorkload, workloadOf, type Workload } from './workloads.ts';

/**
 * Objects with their pods and selectors indexed. Everything is sorted by id, so that no decision
 * depends on the order of the documents.
 */
export class Inventory {
  /** The input's objects. */
  readonly objects: readonly KubeObject[];
  /** With the neighbours, as are the sites and the indexes. */
  readonly workloads: readonly Workload[];
  readonly sites: readonly Site[];
  readonly pods: LabelIndex<Workload>;
  readonly sitesOf: (object: KubeObject) => Site[];
  private readonly own: ReadonlySet<KubeObject>;
  private readonly byId: ReadonlyMap<string | KubeObject, KubeObject>;
  private readonly byType: ReadonlyMap<string, KubeObject[]>;
  private readonly controllers = new Map<Workload, Site[]>();
  private readonly siteIndexes = new Map<string, SiteIndex>();
  private serviceIndex?: LabelIndex<Labelled>;

  constructor(
    objects: readonly KubeObject[],
    neighbors: readonly KubeObject[],
    locations: readonly SelectorLocation[],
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
    this.sitesOf = siteReader(locations);
    this.workloads = standing.map(workloadOf).filter((workload) => workload !== undefined);
    this.sites = flatMap(standing, this.sitesOf);
    this.pods = new LabelIndex(this.workloads);
    for (const site of this.sites) {
      const workload = site.location.role === 'controller' && this.workloadRunBy(site.object);
      if (workload) append(this.controllers, workload, site);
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
  siteAt(id: string, path: Path): Site | undefined {
    const object = this.get(id);
    return object && this.sitesOf(object).find((site) => site.path.join() === path.join());
  }

  ofType(type: string): readonly KubeObject[] {
    return this.byType.get(type) ?? [];
  }

  /** The object's own pods, or for a Rollout with a `workloadRef` those of the workload that it names. */
  workloadRunBy(object: KubeObject): Workload | undefined {
    const lenderId = borrowedTemplateId(object);
    return workloadOf((lenderId && this.byId.get(lenderId)) || object);
  }

  /** The selectors by which controllers claim the workload's pods. */
  controllersOf(workload: Workload): readonly Site[] {
    return this.controllers.get(workload) ?? [];
  }

  /** The workloads whose pods the site selects, or would select with another selector. */
  reach(site: Site, selector: Selector = site.selector): readonly Workload[] {
    return site.opaque !== undefined || site.location.target === 'services'
      ? []
      : this.pods.reach(selector, site.scope);
  }

  /** The same, whether the site selects pods or Services. */
  targetsOf(site: Site, selector: Selector = site.selector): readonly Labelled[] {
    return site.location.target === 'services' ? this.services.reach(selector, site.scope) : this.reach(site, selector);
  }

  selectorsOver(target: 'pods' | 'services', role?: SelectorLocation['role']): SiteIndex {
    const fits = ({ location }: Site): boolean =>
      (location.target ?? 'pods') === target && (role ?? location.role) === location.role;
    return cached(this.siteIndexes, `${target} ${role}`, () => new SiteIndex(this.sites.filter(fits)));
  }
}
