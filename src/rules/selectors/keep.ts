import { memoize, unique } from '../../collections.ts';
import { narrowed } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { declaredTargets } from '../annotations.ts';
import type { Context } from '../context.ts';
import type { Attributor } from './attribute.ts';
import { isScaffold } from './collisions.ts';
import type { Narrowing } from './decisions.ts';
import { lostIdentity, type EarlierLabel } from './earlier.ts';
import type { ServiceLabels } from './service-labels.ts';
import { possibleVariants } from './variants.ts';

const evidence = 'its deployed selector';

/** Selectors of pods keep the identity label that their deployed versions hold. */
export function keepLabels({ inventory, baseline, settings }: Context, earlier: readonly EarlierLabel[]): Narrowing[] {
  const served = new Set(
    earlier.flatMap(({ selector, workload }) => (selector.location.role === 'service' ? workload : [])),
  );
  const undeployed = memoize((variants: readonly Workload[]) =>
    variants.filter((each) => inventory.owns(each.object) && baseline?.mayBeNew(each.object) && !served.has(each)),
  );
  return earlier.map(({ selector, workload, label: { key, value } }) => {
    const isShareable = selector.location.role === 'service' && !isScaffold(selector.query, settings);
    const variants = isShareable ? possibleVariants(selector.object, workload, inventory.reach(selector)) : [];
    const leftOut = undeployed(variants).find(({ labels }) => labels.get(key) !== value);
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
