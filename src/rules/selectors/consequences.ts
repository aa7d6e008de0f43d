import type { Inventory } from '../../kubernetes/inventory.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { autoscalersIn, webhooksIn } from '../../kubernetes/references.ts';
import type { SelectorLocation } from '../../kubernetes/selectors/locations.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';

const BY_ROLE: Readonly<Record<SelectorLocation['role'], string>> = {
  controller: 'logs and exec pick the wrong pod, and an orphan of one is adopted by the other',
  service: 'requests reach the wrong pod',
  budget: 'the budget counts foreign pods, so drains block or evict too many',
  monitor: 'the wrong pods are scraped under its name',
  placement: 'the scheduler counts foreign pods',
  subject: 'the policy applies to foreign pods',
  peer: 'foreign pods are let through',
  other: 'it acts on foreign pods',
};

/** What goes wrong while the selector reaches pods that are not its own. */
export function consequenceOf({ object, location }: Selector, inventory: Inventory): string {
  const [webhook] = webhooksIn(inventory).get(object.id) ?? [];
  if (webhook) return `webhook calls for ${nameOf(webhook)} reach the wrong pod`;
  const [autoscaler] = (location.role === 'controller' && autoscalersIn(inventory).get(object.id)) || [];
  if (autoscaler) return `${nameOf(autoscaler)} stops, or scales on foreign pods`;
  return BY_ROLE[location.role];
}
