import { memoize, unique } from '../../collections.ts';
import { narrowed } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets } from '../annotations.ts';
import type { Context } from '../context.ts';
import type { Attributor } from './attribute.ts';
import { collisionsAmong, isScaffold } from './collisions.ts';
import type { LeftOut, Narrowing } from './decisions.ts';
import { lostIdentity, type EarlierLabel } from './earlier.ts';
import { namesake } from './owners.ts';
import type { ServiceLabels } from './service-labels.ts';
import { possibleVariants } from './variants.ts';

const evidence = 'its deployed selector';

/** Selectors of pods keep the identity label that their deployed versions hold. */
export function keepLabels(context: Context, earlier: readonly EarlierLabel[]): Narrowing[] {
  const { inventory, input, baseline, settings } = context;
  const served = new Set(
    earlier.flatMap(({ selector, workload }) => (selector.location.role === 'service' ? workload : [])),
  );
  const isNew = (each: Workload): boolean =>
    inventory.owns(each.object) && baseline?.mayBeNew(each.object) === true && !served.has(each);
  const undeployed = memoize((variants: readonly Workload[]) => variants.filter(isNew));
  const leftOutBy = ({ selector, workload, label: { key, value } }: EarlierLabel): LeftOut | undefined => {
    const { object, location, query } = selector;
    if (location.role === 'controller' || declaredTargets(object)) return undefined;
    const [reach, lacksIt] = [inventory.reach(selector), ({ labels }: Workload): boolean => labels.get(key) !== value];
    const named = namesake(object, reach);
    if (named && isNew(named) && lacksIt(named)) return { workloads: [named], as: 'new-namesake' };
    if (isScaffold(query, settings)) return undefined;
    const variant = location.role === 'service' && undeployed(possibleVariants(object, workload, reach)).find(lacksIt);
    if (variant) return { workloads: [variant], as: 'new-variant' };
    // With the label written on its pods and no collision, the label may never have been syncguard's.
    const written = input.workloadRunBy(input.get(workload.object.id) ?? workload.object);
    if (!written?.labels.has(key) || collisionsAmong(inventory)(reach).size > 0) return undefined;
    const others = reach.filter((each) => inventory.owns(each.object) && lacksIt(each));
    return others.length > 0 ? { workloads: others, as: 'no-rival' } : undefined;
  };
  return earlier.map((each) => {
    const { selector, workload } = each;
    const [{ key }, leftOut] = [each.label, leftOutBy(each)];
    // Where the pods write the value as a placeholder, the selector must too.
    const label = { key, value: workload.labels.get(key) as string };
    const targets = inventory.reach(selector, narrowed(selector.query, [label]));
    const { object } = selector;
    return { type: 'label-kept', object, selector, owners: [workload], targets, evidence, label, leftOut };
  });
}

/** The same for a selector of Services, if those that it watched have one owner and can carry the label. */
export function keepServiceLabel(
  selector: Selector,
  { inventory, baseline }: Context,
  attributor: Attributor,
  services: ServiceLabels,
): Narrowing | undefined {
  const { object } = selector;
  const deployed = declaredTargets(object) ? undefined : baseline?.deployedSelector(selector);
  const label = deployed && lostIdentity(selector, deployed);
  if (!baseline || !deployed || !label) return undefined;
  const watched = baseline.inventory.selectedBy(deployed).flatMap((service) => inventory.get(service.object.id) ?? []);
  const owners = unique(watched.flatMap((service) => attributor.ownerOfService(service) ?? []));
  const targets = owners.length === 1 ? attributor.selectionOf(selector).targetsOf(owners) : [];
  if (targets.length === 0 || !services.setsApart(selector, targets, label)) return undefined;
  const edits = services.give(selector, targets, label);
  return { type: 'label-kept', object, selector, owners, targets, evidence, label, edits };
}
