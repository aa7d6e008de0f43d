import { cached, groupBy, memoize, sortBy, unique } from '../collections.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { fieldsOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import { LabelIndex, type Labelled } from '../kubernetes/selectors/indexes.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import type { LabelQuery } from '../kubernetes/selectors/query.ts';
import { admitsAccountOf, type Selector } from '../kubernetes/selectors/selector.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import { declaredPorts, isPending, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import { namedPortsOf } from '../rules/selectors/traffic.ts';
import { isOperatorResource, topOf, type Parent } from '../kubernetes/lineage.ts';

export interface Pod extends Labelled {
  workload: Workload;
}

export type PodsByWorkload = ReadonlyMap<Workload, readonly Pod[]>;

export const isReady = memoize(({ object }: Pod): boolean =>
  fieldsOf(object)
    .each('status.conditions[]')
    .some((each) => each.key('type').string() === 'Ready' && each.key('status').string() === 'True'),
);

/** The workload that an unread controller's pods make up. One of them stands for its template. */
function standIn(parent: Parent, pod: KubeObject): Workload {
  const { apiVersion, kind, name } = parent;
  const metadata = { name, ownerReferences: [{ apiVersion, kind, name }] };
  const object = toObject({ apiVersion, kind, metadata, spec: pod.body.spec }, pod.origin, pod.namespace);
  const ends = (valueAt(pod.body, ['spec', 'restartPolicy']) ?? 'Always') !== 'Always';
  const facts = { template: '', ...(ends && { runsToCompletion: true as const }) };
  return { object, kind: facts, labelsPath: [], labels: pod.labels, group: object.id };
}

const byWorkload = memoize((pods: readonly Pod[]) => groupBy(pods, ({ workload }) => workload));

/** An inventory in which a selector reaches a workload through its real pods, whatever the template says. */
export class RunningInventory extends Inventory {
  readonly running: LabelIndex<Pod>;
  /** They get no traffic yet, so they are nobody's wrong pods, but they show what a selector is going to reach. */
  readonly pending: readonly Pod[];
  private readonly standIns = new Map<string, Workload>();
  private readonly reaches = new Map<string, readonly Workload[]>();

  /** A workload with no pods harms nobody, but a selector may still be meant for it. */
  private readonly union = memoize((pods: readonly Pod[]) =>
    memoize((byTemplate: readonly Workload[]) => {
      const idle = byTemplate.filter(({ kind }) => kind.selector && !kind.runsToCompletion);
      const all = sortBy(unique([...byWorkload(pods).keys(), ...idle]), ({ object }) => object.id);
      return cached(this.reaches, all.map(({ object }) => object.id).join(), () => all);
    }),
  );

  /** Its pods must all be running or pending. */
  constructor(objects: readonly KubeObject[], locations: readonly SelectorLocation[]) {
    super(
      objects.filter((object) => !isPending(object)),
      [],
      locations,
    );
    const toPod = (object: KubeObject): Pod => ({
      object,
      labels: object.labels,
      workload: this.workloadBehind(object),
    });
    this.running = new LabelIndex(this.ofType('Pod').map(toPod));
    this.pending = objects.filter(isPending).map(toPod);
  }

  override reach(selector: Selector, query: LabelQuery = selector.query): readonly Workload[] {
    const byTemplate = super.reach(selector, query);
    return selector.opaque === undefined ? this.union(this.podsMatching(selector, query))(byTemplate) : [];
  }

  /** A test Pod that runs now is a pod like any other. */
  override hooksUnder(): readonly Workload[] {
    return [];
  }

  /** The pods that it acts on. One that lacks a Service's named ports is no endpoint. */
  podsUnder(selector: Selector): PodsByWorkload {
    const pods = this.podsMatching(selector, selector.query);
    const ports = namedPortsOf(selector.object);
    const hasPort = ({ object }: Pod): boolean =>
      ports?.some((port) => declaredPorts(workloadOf(object) as Workload).has(port)) ?? true;
    return byWorkload(ports ? pods.filter(hasPort) : pods);
  }

  private podsMatching(selector: Selector, query: LabelQuery): readonly Pod[] {
    const pods = this.running.reach(query, selector.scope);
    if (!selector.serviceAccounts) return pods;
    return pods.filter(({ object }) => admitsAccountOf(selector, workloadOf(object) as Workload));
  }

  private workloadBehind(pod: KubeObject): Workload {
    const { top, above } = topOf(pod, (id) => this.get(id));
    const standsFor = (parent: Parent): Workload => cached(this.standIns, parent.id, () => standIn(parent, pod));
    if (above && (WORKLOAD_KINDS.has(above.type) || (top.type === 'Pod' && isOperatorResource(above))))
      return standsFor(above);
    return this.workloadRunBy(top) ?? standsFor({ ...top, isController: true });
  }
}
