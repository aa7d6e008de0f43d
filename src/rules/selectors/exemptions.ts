import type { KubeObject } from '../../kubernetes/objects.ts';
import { isEditable, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import type { Context } from '../context.ts';
import { isWaived } from '../waivers.ts';

// What is left alone on request. No other stage asks about waivers.

/** A Rollout's waiver covers the Deployment whose template it runs. */
export function mayLabel(workload: Workload, { inventory, settings }: Context): boolean {
  const holders = [workload, ...inventory.controllersOf(workload)];
  return !holders.some(({ object }) => isWaived(object, 'selector-collision', settings));
}

export function mayNarrow(object: KubeObject, { settings }: Context): boolean {
  return !isWaived(object, 'wide-selector', settings);
}

/** Where the input is applied as it is, no deployed label is syncguard's. */
export function mayKeepLabel(selector: Selector, { inventory, settings, host }: Context): boolean {
  const { object } = selector;
  return (
    !host.appliesInput &&
    inventory.owns(object) &&
    // A mesh-wide policy gets no new label, but would reach other pods if it lost the one that it has.
    isEditable(selector.location.meshWide ? { ...selector, binding: undefined } : selector) &&
    !isWaived(object, 'deployed-identity', settings)
  );
}
