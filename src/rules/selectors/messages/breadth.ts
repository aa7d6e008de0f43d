// Why a selector is too wide, and what that costs.
import type { Inventory } from '../../../kubernetes/inventory.ts';
import { nameOf } from '../../../kubernetes/objects.ts';
import { autoscalersIn, webhooksIn } from '../../../kubernetes/references.ts';
import { formatQuery } from '../../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../../kubernetes/selectors/selector.ts';
import { names } from '../../phrases.ts';
import { asSentence, sentences, type Cause } from '../../told.ts';
import { roleOf } from '../roles.ts';

/** What goes wrong while the selector reaches pods that are not its own. */
export function harmOf(selector: Selector, inventory: Inventory): string {
  const { object, location } = selector;
  const [webhook] = webhooksIn(inventory).get(object.id) ?? [];
  if (webhook) return `webhook calls for ${nameOf(webhook)} reach the wrong pod`;
  const [autoscaler] = (location.role === 'controller' && autoscalersIn(inventory).get(object.id)) || [];
  return autoscaler ? `${nameOf(autoscaler)} stops, or scales on foreign pods` : roleOf(selector).harm;
}

export const costOf = (selector: Selector, inventory: Inventory): string => asSentence(harmOf(selector, inventory));

export const onlyScaffold = ({ query }: Selector): string =>
  `The selector ${formatQuery(query)} holds only scaffold labels, which a generator gives to every operator.`;

/** What all selectors have in common that ask for the same labels. */
export function causeOf(selector: Selector, inventory: Inventory, share?: string): Cause | undefined {
  if (selectsServices(selector)) return undefined;
  const reach = inventory.reach(selector);
  const wide = `The selector ${formatQuery(selector.query)} matches the pods of ${names(reach)}.`;
  const [webhook] = webhooksIn(inventory).get(selector.object.id) ?? [];
  if (reach.length <= 1) return { problem: onlyScaffold(selector), share };
  if (!webhook) return { problem: wide, share };
  return {
    problem: wide,
    cost: 'Webhook calls reach the wrong pod.',
    share: sentences(share, `It serves ${nameOf(webhook)}.`),
  };
}
