import { cached, groupBy, only } from '../collections.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { hasLabel, listLabels, withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { pinnedLabels } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { skipReason } from '../kubernetes/sync-markers.ts';
import { isRolledOut, rolloutHold } from '../kubernetes/workloads/rollout.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { hasPlaceholder, mayEqual } from '../manifests/placeholders.ts';

/** What is deployed, as it was read from a file, a lock or a cluster. */
export interface Snapshot {
  source: 'file' | 'lock' | 'cluster' | 'first-install';
  /** For messages: a file name, or the context. */
  name: string;
  objects: readonly KubeObject[];
  /** By workload id, the labels that were seen on all its pods. Only a lock records them. */
  rolledOut?: ReadonlyMap<string, Labels>;
  /** By Cluster id, the overlaps that it is deployed with. Only a lock records them. */
  overlaps?: ReadonlyMap<string, readonly string[]>;
  /** By id, the fingerprints of earlier states whose change was accepted. Only a lock records them. */
  accepted?: ReadonlyMap<string, readonly string[]>;
  /** Ids of objects that stand here for what is about to be deployed. */
  unseen?: ReadonlySet<string>;
  /** Kinds that were not read, and so are not known to be absent. */
  unread?: readonly string[];
}

export const FIRST_INSTALL: Snapshot = { source: 'first-install', name: 'a first install', objects: [] };

export interface Counterpart {
  object: KubeObject;
  /** False when a placeholder in a name or namespace leaves the match a possibility. */
  certain: boolean;
}

/** What is known of a deployed workload's running pods. */
export interface RunningPods {
  /** Every pod has these. */
  labels: Labels;
  /** Its selector's. Any pod has these too, but it may have no pod that is ready. */
  selected: Labels;
  /** Why the template may hold more than that. */
  doubt?: string;
}

export class Baseline {
  readonly inventory: Inventory;
  private readonly inputIds: ReadonlySet<string>;
  private readonly guesses = new Map<string, KubeObject | undefined>();
  private readonly openNamed: ReadonlyMap<string, KubeObject[]>;

  constructor(
    readonly snapshot: Snapshot,
    input: readonly KubeObject[],
    locations: readonly SelectorLocation[],
  ) {
    this.inventory = new Inventory(snapshot.objects, [], locations);
    this.inputIds = new Set(input.map(({ id }) => id));
    this.openNamed = groupBy(
      this.inventory.objects.filter(({ id }) => hasPlaceholder(id)),
      ({ type }) => type,
    );
  }

  /** The deployed object that applying this one would update. */
  counterpart(object: KubeObject): Counterpart | undefined {
    if (object.generated || this.snapshot.objects.length === 0) return undefined;
    const exact = this.inventory.get(object.id);
    if (exact) return { object: exact, certain: true };
    const guess = cached(this.guesses, object.id, () => {
      const candidates = hasPlaceholder(object.id)
        ? this.inventory.ofType(object.type)
        : this.openNamed.get(object.type);
      return candidates?.find(
        ({ id, name, namespace }) =>
          !this.inputIds.has(id) && mayEqual(name, object.name) && mayEqual(namespace, object.namespace),
      );
    });
    return guess && { object: guess, certain: false };
  }

  deployed(object: KubeObject): KubeObject | undefined {
    return this.counterpart(object)?.object;
  }

  deployedWorkload(workload: Workload): Workload | undefined {
    const object = this.deployed(workload.object);
    return object && workloadOf(object);
  }

  deployedSelector(selector: Selector): Selector | undefined {
    const object = this.deployed(selector.object);
    const alike = object
      ? this.inventory.selectorsIn(object).filter(({ location }) => location === selector.location)
      : [];
    return alike.find(({ path }) => path.join() === selector.path.join()) ?? only(alike);
  }

  runningPods(deployed: Workload): RunningPods {
    const controllers = this.inventory.controllersOf(deployed);
    const own = controllers.filter(({ object }) => object === deployed.object);
    const selected = withLabels(
      new Map(),
      own.flatMap(({ query }) => pinnedLabels(query)),
    );
    const doubt = this.doubtAbout([deployed.object, ...controllers.map(({ object }) => object)]);
    if (doubt === undefined) return { labels: deployed.labels, selected };
    const recorded = listLabels(this.snapshot.rolledOut?.get(deployed.object.id) ?? new Map()).filter((label) =>
      hasLabel(deployed.labels, label),
    );
    return { labels: withLabels(doubt.hasPods ? selected : new Map(), recorded), selected, doubt: doubt.reason };
  }

  private doubtAbout(objects: readonly KubeObject[]): { reason: string; hasPods?: true } | undefined {
    const { source, unseen } = this.snapshot;
    if (source === 'lock' || objects.some(({ id }) => unseen?.has(id))) {
      return { reason: 'the lock does not record that rollout ("syncguard lock --live" or "--rolled-out" does)' };
    }
    for (const object of objects) {
      const complete = isRolledOut(object);
      if (complete === true) continue;
      const hold = rolloutHold(object) ?? skipReason(object, object);
      if (complete === false) return { reason: `its rollout is not complete${hold ? ` (${hold})` : ''}` };
      if (hold)
        return { reason: `${hold}, and the baseline has no status to show that its pods were replaced`, hasPods: true };
    }
    return undefined;
  }
}
