import { flatMap } from '../collections.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { lateMergeLine } from '../manifests/merges.ts';
import { finding, type Finding } from '../rules/rule.ts';
import type { Input } from './input.ts';

const LAST_COUNTS = 'As in kubectl, the last one counts. kustomize and Flux refuse this.';

/** What reading passed over: all but one of a repeated key or object. */
export function findDuplicates({ objects }: Input, inventory: Inventory): Finding[] {
  const told = new Set<unknown>();
  return flatMap(objects, (object) => {
    const { document } = object.origin;
    const findings: Finding[] = [];
    const warn = (message: string, remedy = 'Remove one of the two.'): void =>
      void findings.push(finding('duplicate', 'warning', { object }, message, remedy));
    if (typeof document !== 'string' && !told.has(document)) {
      told.add(document);
      if (document.repeatedKeyLine) warn(`Line ${document.repeatedKeyLine} repeats a key. ${LAST_COUNTS}`);
      const mergeLine = lateMergeLine(document);
      if (mergeLine) {
        warn(
          `The << on line ${mergeLine} brings a key that is set above it. syncguard and kustomize keep the value above, but kubectl takes the merged one.`,
          'Make << the first key of its map.',
        );
      }
    }
    if (!object.generated && inventory.get(object.id) !== object)
      warn(`It is in the input again further down. ${LAST_COUNTS}`);
    return findings;
  });
}
