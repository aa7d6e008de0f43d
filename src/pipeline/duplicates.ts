import type { Inventory } from '../kubernetes/inventory.ts';
import { finding, type Finding } from '../rules/rule.ts';
import type { Input } from './input.ts';

/** What reading passed over: all but the last of a repeated key or object. */
export function findDuplicates({ objects }: Input, inventory: Inventory): Finding[] {
  const told = new Set<unknown>();
  return objects.flatMap((object) => {
    const { document } = object.origin;
    const messages = [];
    if (typeof document !== 'string' && document.repeatedKeyLine && !told.has(document))
      messages.push(`Line ${document.repeatedKeyLine} repeats a key.`);
    if (!object.generated && inventory.get(object.id) !== object)
      messages.push('It is in the input again further down.');
    told.add(document);
    return messages.map((message) =>
      finding(
        'duplicate',
        'warning',
        { object },
        `${message} As in kubectl, the last one counts. kustomize and Flux refuse this.`,
        'Remove one of the two.',
      ),
    );
  });
}
