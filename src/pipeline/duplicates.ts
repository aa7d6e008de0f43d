import { lateMerges } from '../manifests/merges.ts';
import { finding, type Finding } from '../rules/rule.ts';
import type { Analysis } from './analyse.ts';

const LAST_COUNTS = 'As in kubectl, the last one counts. kustomize and Flux refuse this.';
const REMOVE_ONE = 'Remove one of the two.';

/** What reading passed over: all but one of a repeated key or object. */
export function findDuplicates({ request, input, steps }: Analysis): Finding[] {
  const conflicts = steps.flatMap((step) => step.conflicts);
  const findings: Finding[] = [];
  const told = new Set<unknown>();
  for (const object of request.objects) {
    const { document } = object.origin;
    const warn = (message: string, remedy = REMOVE_ONE): void =>
      void findings.push(finding('duplicate', 'warning', { object }, message, remedy));
    if (typeof document !== 'string' && !told.has(document)) {
      told.add(document);
      if (document.repeatedKeyLine) warn(`Line ${document.repeatedKeyLine} repeats a key. ${LAST_COUNTS}`);
      const line = lateMerges(document)[0]?.line;
      const merge = `The << on line ${line} brings a key that is set above it. syncguard and kustomize keep the value above, but kubectl takes the merged one.`;
      if (line) warn(merge, 'Make << the first key of its map.');
    }
    if (!object.generated && input.get(object.id) !== object)
      warn(`It is in the input again further down. ${LAST_COUNTS}`);
  }
  const message = 'It needs an edit, but is in the input twice with different content.';
  return [...findings, ...conflicts.map((object) => finding('duplicate', 'error', { object }, message, REMOVE_ONE))];
}
