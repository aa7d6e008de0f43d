import { cached, groupBy, memoize, only } from '../../collections.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { toJson, valueAt } from '../../manifests/value.ts';
import { declaredTargets } from '../annotations.ts';
import type { Context } from '../context.ts';
import type { Ownership } from './decisions.ts';
import { findOwner, targetedIn } from './owners.ts';
import { roleOf } from './roles.ts';
import { isHeadless } from './traffic.ts';

type Workloads = readonly Workload[];

/** Selectors of one kind and role that reach the same pods, such as one Service for each of two variants. */
export class AlikeSelectors {
  private byReach?: ReadonlyMap<Workloads, Selector[]>;
  private readonly answers = new Map<Workloads, Map<string, (workloads: Workloads) => boolean>>();

  constructor(private readonly context: Context) {}

  /** Those that have an owner, whether or not they are to be narrowed. */
  owned(selector: Selector): Pick<Ownership, 'selector' | 'owners'>[] {
    const { inventory } = this.context;
    const reach = inventory.reach(selector);
    return this.sameReach(reach).flatMap((each) => {
      if (each.object.type !== selector.object.type || each.location.role !== selector.location.role) return [];
      const owner = declaredTargets(each.object)?.length
        ? only(targetedIn(each.object, reach, inventory))
        : findOwner(each, reach, this.context, roleOf(each).evidence)?.workload;
      return owner ? [{ selector: each, owners: [owner] }] : [];
    });
  }

  /** Whether another Service gives the same pods in the same way, which is pointless unless each is meant for some of them. */
  hasTwin(selector: Selector): boolean {
    const { object } = selector;
    const shape = (service: KubeObject): string =>
      toJson([
        valueAt(service.body, ['spec', 'ports']) ?? null,
        valueAt(service.body, ['spec', 'type']) ?? 'ClusterIP',
        isHeadless(service),
      ]);
    return this.sameReach(this.context.inventory.reach(selector)).some(
      (each) => each.object !== object && each.object.type === object.type && shape(each.object) === shape(object),
    );
  }

  shareAService(selector: Selector, workloads: Workloads): boolean {
    const service = this.sameReach(this.context.inventory.reach(selector)).find(
      ({ location }) => location.role === 'service',
    );
    return service !== undefined && !declaredTargets(service.object) && !this.eachHasItsOwn(service, workloads);
  }

  private sameReach(reach: Workloads): readonly Selector[] {
    const { inventory } = this.context;
    this.byReach ??= groupBy(inventory.selectors, (each) => inventory.reach(each));
    return this.byReach.get(reach) ?? [];
  }

  eachHasItsOwn(selector: Selector, workloads: Workloads): boolean {
    const reach = this.context.inventory.reach(selector);
    const byKind = cached(this.answers, reach, () => new Map<string, (workloads: Workloads) => boolean>());
    return cached(byKind, selector.object.type, () => {
      const owners = new Set(this.owned(selector).flatMap((each) => each.owners));
      return memoize((some: Workloads) => some.every((workload) => owners.has(workload)));
    })(workloads);
  }
}
