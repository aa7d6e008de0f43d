import { cached, groupBy, only } from '../collections.ts';
import type { Definition } from '../kubernetes/immutability/transitions/definitions.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { hasLabel, listLabels, withLabels, type Labels } from '../kubernetes/labels.ts';
import { namesNamespace, type KubeObject } from '../kubernetes/objects.ts';
import { LabelIndex, type Labelled } from '../kubernetes/selectors/indexes.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { pinnedLabels } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { isHook, skipReason, type Applier } from '../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { isRolledOut, rolloutHold } from '../kubernetes/workloads/rollout.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { hasPlaceholder, mayEqual } from '../manifests/placeholders.ts';

/** What is deployed, as it was read from a file, a lock or a cluster, and how much that can tell. */
export interface Snapshot {
  /** For reports, as is `name`: a file name, or the context. */
  source: 'file' | 'lock' | 'cluster' | 'first-install';
  name: string;
  objects: readonly KubeObject[];
  /** It shows what is there now, but only in the kinds and namespaces that the input needs. */
  isLive?: true;
  /** Those of other applications are the request's neighbours, so no rival is out of sight. */
  showsNeighbors?: boolean;
  /** Each object is in the namespace that its host gives it, so one of the same name elsewhere is another. */
  hasRealNamespaces?: boolean;
  /** It is the input itself, for want of anything else, so nothing is compared. */
  isStandIn?: boolean;
  /** It may lack objects that are deployed, as a lock does that somebody forgot to update. */
  isPartial?: boolean;
  /** Its objects hold only the compared fields, as the input had them: no Secret data, grants or machine labels. */
  isAbridged?: true;
  /** By id, what is known beside the objects. */
  records?: ReadonlyMap<string, DeploymentRecord>;
  /** Kinds that were not read, and so are not known to be absent. */
  unread?: readonly string[];
  /** Lists that were needed and not read, so their objects are not known to be absent. An empty namespace means all. */
  unseen?: readonly { type: string; namespace: string }[];
  /** What the cluster's CRDs say of the input's kinds, where that is compared. */
  definitions?: readonly Definition[];
  unchecked?: readonly Unchecked[];
  /** The API server's, such as `v1.34.3`. */
  kubeVersion?: string;
}

/** A custom kind whose CRD or objects were not read. Only the CRD's rules need them. */
export interface Unchecked {
  type: string;
  cause: 'forbidden' | 'placeholder' | 'failed';
  failure?: string;
}

export interface DeploymentRecord {
  /** The object stands for what is about to be deployed, so only `rolledOut` tells of its pods. */
  isUnconfirmed?: true;
  /** It is taken to be deployed only because nothing says that it is new. */
  isAssumed?: true;
  /** Labels that were seen on all its pods. */
  rolledOut?: Labels;
  /** The network overlaps that a Cluster is deployed with. */
  overlaps?: readonly string[];
  /** A Cluster's ranges. Absent from a lock that could record neither them nor a class's overlaps. */
  networks?: readonly string[];
  /** Fingerprints of earlier states whose change was accepted. */
  accepted?: readonly string[];
  /** For a resource that could not be read, the workloads that its operator made for it. */
  made?: readonly Workload[];
}

/** A copy with these changes to the objects' records. */
export function withRecords(snapshot: Snapshot, changes: Iterable<readonly [id: string, DeploymentRecord]>): Snapshot {
  const records = new Map(snapshot.records);
  for (const [id, change] of changes) records.set(id, { ...records.get(id), ...change });
  return { ...snapshot, records };
}

/** A copy that holds these objects, in place of any with their ids. */
export function withObjects(snapshot: Snapshot, objects: readonly KubeObject[]): Snapshot {
  const byId = new Map(objects.map((object) => [object.id, object]));
  return { ...snapshot, objects: [...snapshot.objects.filter(({ id }) => !byId.has(id)), ...objects] };
}

export const FIRST_INSTALL: Snapshot = { source: 'first-install', name: 'a first install', objects: [] };

interface Counterpart {
  object: KubeObject;
  /** False when a placeholder in a name or namespace leaves the match a possibility. */
  certain: boolean;
}

/** What is known of a deployed workload's running pods. */
interface RunningPods {
  /** Every pod has these. */
  labels: Labels;
  /** Its selector's. Any pod has these too, but it may have no pod that is ready. */
  selected: Labels;
  /** Why the template may hold more than that. */
  doubt?: string;
}

export class Baseline {
  readonly inventory: Inventory;
  private unclaimed?: ReadonlyMap<string, KubeObject[]>;
  private realPods?: LabelIndex<Labelled>;
  private readonly inputIds: ReadonlySet<string>;
  private readonly guesses = new Map<string, KubeObject | undefined>();
  private readonly openNamed: ReadonlyMap<string, KubeObject[]>;

  constructor(
    readonly snapshot: Snapshot,
    input: readonly KubeObject[],
    locations: readonly SelectorLocation[],
    readonly applier: Applier = {},
  ) {
    this.inventory = new Inventory(snapshot.objects, [], locations, applier);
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

  isInInput(deployed: KubeObject): boolean {
    return this.inputIds.has(deployed.id);
  }

  /** A deployed object that this one is too, if --namespace was forgotten. */
  namesakeOf(object: KubeObject): KubeObject | undefined {
    const { isLive, hasRealNamespaces } = this.snapshot;
    if (isLive || hasRealNamespaces || object.generated || this.counterpart(object)) return undefined;
    const keyOf = ({ type, name }: KubeObject): string => `${type} ${name}`;
    this.unclaimed ??= groupBy(
      this.inventory.objects.filter(({ id }) => !this.inputIds.has(id)),
      keyOf,
    );
    return this.unclaimed.get(keyOf(object))?.find((other) => !namesNamespace(object) || !namesNamespace(other));
  }

  /** Nothing shows that it is deployed, and nothing that it is new. A sync makes each hook anew, and locks omit them. */
  isUnknown(object: KubeObject): boolean {
    if (object.generated || isHook(object) || this.counterpart(object)) return false;
    const isTracked = WORKLOAD_KINDS.has(object.type) || this.inventory.selectorsIn(object).length > 0;
    return (
      (isTracked && this.snapshot.isPartial === true) || this.isUnseen(object) || this.namesakeOf(object) !== undefined
    );
  }

  isUnseen({ type, namespace }: KubeObject): boolean {
    return this.snapshot.unseen?.some((each) => each.type === type && each.namespace === namespace) ?? false;
  }

  mayBeNew(object: KubeObject): boolean {
    return !this.counterpart(object) || this.snapshot.records?.get(object.id)?.isAssumed === true;
  }

  /** The cluster's own pods that the selector matches. `undefined` where they cannot be seen. */
  podsSelectedBy({ query, scope }: Selector): readonly Labelled[] | undefined {
    if (!this.snapshot.isLive) return undefined;
    this.realPods ??= new LabelIndex(this.inventory.ofType('Pod').map((object) => ({ object, labels: object.labels })));
    return this.realPods.reach(query, scope);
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
    const recorded = listLabels(this.snapshot.records?.get(deployed.object.id)?.rolledOut ?? new Map()).filter(
      (label) => hasLabel(deployed.labels, label),
    );
    return { labels: withLabels(doubt.hasPods ? selected : new Map(), recorded), selected, doubt: doubt.reason };
  }

  private doubtAbout(objects: readonly KubeObject[]): { reason: string; hasPods?: true } | undefined {
    if (objects.some(({ id }) => this.snapshot.records?.get(id)?.isUnconfirmed)) {
      return { reason: 'the lock does not record that rollout ("syncguard lock --live" or "--rolled-out" does)' };
    }
    for (const object of objects) {
      const complete = isRolledOut(object);
      if (complete === true) continue;
      const hold = rolloutHold(object) ?? skipReason(object, object, this.applier);
      if (complete === false) return { reason: `its rollout is not complete${hold ? ` (${hold})` : ''}` };
      if (hold)
        return { reason: `${hold}, and the baseline has no status to show that its pods were replaced`, hasPods: true };
    }
    return undefined;
  }
}
