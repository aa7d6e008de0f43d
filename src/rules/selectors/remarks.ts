import { append, flatMap, memoize, unique } from '../../collections.ts';
import { inScope, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets, targetKey } from '../annotations.ts';
import type { Context } from '../context.ts';
import type { Attributor } from './attribute.ts';
import type { Remark } from './decisions.ts';
import type { Identities } from './identity.ts';

/** Entries of a `targets` annotation that none of the object's selectors reaches. */
function missedTargets({ inventory }: Context, attributor: Attributor): Remark[] {
  return flatMap(inventory.objects, (object): Remark[] => {
    const entries = declaredTargets(object);
    if (!entries) return [];
    const selectors = inventory.selectorsIn(object).filter(({ location }) => location.role !== 'controller');
    const selections = selectors.map((selector) => attributor.selectionOf(selector));
    const hooks = selectors.flatMap((each) => attributor.targetedHooks(each)).map((each) => targetKey(each.object));
    const target = entries.find((entry) => !hooks.includes(entry) && !selections.some(({ named }) => named(entry)));
    const reached = selections.find(({ targets }) => targets.length > 0)?.targets;
    return target === undefined || selectors.length === 0 ? [] : [{ type: 'target-missed', object, target, reached }];
  });
}

/** Selectors of other applications that take in our pods. No label of ours gets the pods out of them. */
function neighborsSelecting({ inventory }: Context, attributor: Attributor): Remark[] {
  const firstOwn = memoize((reach: readonly Workload[]) => reach.find(({ object }) => inventory.owns(object)));
  const isUnmeant = (selector: Selector, workload: Workload): boolean => {
    const runner = selector.location.role === 'controller' && inventory.workloadRunBy(selector.object);
    if (runner) return runner.group !== workload.group;
    const found = attributor.attribute(selector);
    if (found?.type === 'over-programs') return found.strangers.includes(workload);
    return found?.type === 'owned'
      ? !found.owners.includes(workload)
      : found !== undefined && found.type !== 'over-variants';
  };
  const byWorkload = new Map<Workload, Selector[]>();
  for (const selector of inventory.selectors) {
    const workload = !inventory.owns(selector.object) && firstOwn(inventory.reach(selector));
    if (workload && isUnmeant(selector, workload)) append(byWorkload, workload, selector);
  }
  const type = 'selected-by-neighbors';
  return [...byWorkload].map(([workload, selectors]) => ({ type, object: workload.object, workload, selectors }));
}

function unreadExpressions({ inventory }: Context, identities: Identities): Remark[] {
  const namespaces = unique([...identities.labels.keys()].map(({ object }) => object.namespace));
  return inventory.selectors
    .filter(
      ({ opaque, object, scope }) =>
        opaque !== undefined && inventory.owns(object) && namespaces.some((each) => inScope(scope, each)),
    )
    .map((selector) => ({ type: 'expression-unread', object: selector.object, selector }));
}

/** What the user should know, and no edit of ours could mend. */
export function remark(context: Context, identities: Identities, attributor: Attributor): Remark[] {
  const missed = missedTargets(context, attributor);
  return [...missed, ...neighborsSelecting(context, attributor), ...unreadExpressions(context, identities)];
}
