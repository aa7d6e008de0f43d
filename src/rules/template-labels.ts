import { machineTemplateOf } from '../cluster-api/defaulting.ts';
import { flatMap } from '../collections.ts';
import { formatLabels, withLabels, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { formatQuery, holds, matches, mayHold, pinnedLabel, type LabelQuery } from '../kubernetes/selectors/query.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { valueAt, type Path } from '../manifests/value.ts';
import { isWaived } from './annotations.ts';
import { emptyOutcome, finding, setLabel, type Context, type Outcome, type Rewrite } from './rule.ts';

interface Pairing {
  object: KubeObject;
  query: LabelQuery;
  labels: Labels;
  labelsPath: Path;
}

function pairings({ inventory }: Context): Pairing[] {
  return flatMap(inventory.objects, (object): Pairing[] => {
    const workload = inventory.workloadRunBy(object);
    if (workload?.object !== object) {
      const machines = machineTemplateOf(object);
      return machines ? [machines] : [];
    }
    const own = inventory.controllersOf(workload).filter((selector) => selector.object === object);
    return own.map(({ query }) => ({ object, query, labels: workload.labels, labelsPath: workload.labelsPath }));
  });
}

function complete({ object, query, labels, labelsPath }: Pairing, outcome: Outcome): void {
  const at = { object, path: labelsPath };
  const missing = query.requirements.flatMap((each) => (labels.has(each.key) ? [] : (pinnedLabel(each) ?? [])));
  const completed = withLabels(labels, missing);
  const unmet = query.requirements.filter((each) => !holds(each, completed));
  // A controller's own label is there, but its value is not known.
  const contradicted = unmet.filter((each) => !mayHold(each, completed) && completed.get(each.key) !== '*');
  if (contradicted.length > 0) {
    const actual = contradicted.map(({ key }) => (labels.has(key) ? `${key}=${labels.get(key)}` : `no ${key}`));
    outcome.findings.push(
      finding(
        'template-mismatch',
        'error',
        at,
        `The selector asks for ${formatQuery({ requirements: contradicted })} but the template has ${actual.join(', ')}, so the API server would reject it.`,
        'Make the template and the selector agree.',
      ),
    );
    return;
  }
  const open = unmet.filter(({ key }) => completed.get(key) !== '*');
  if (open.length > 0) {
    outcome.findings.push(
      finding(
        'not-compared',
        'warning',
        at,
        `A placeholder hides whether the template meets ${formatQuery({ requirements: open })} in the selector.`,
      ),
    );
  }
  if (missing.length > 0) {
    outcome.edits.push(...missing.map((label) => setLabel(object, labelsPath, label)));
    outcome.findings.push(
      finding(
        'template-mismatch',
        'fixed',
        at,
        `Added ${formatLabels(missing)} to the template. The selector asks for it, so the API server would have rejected the object.`,
      ),
    );
  }
}

/** A selector's labels are on its template. */
export const completeTemplates: Rewrite = (context) => {
  const outcome = emptyOutcome();
  for (const pairing of pairings(context)) {
    const { object, query, labels, labelsPath } = pairing;
    if (matches(query, labels)) continue;
    const isClosed = object.encrypted || isOpaque(valueAt(object.body, labelsPath));
    if (!isClosed && !isWaived(object, 'template-mismatch', context.settings)) complete(pairing, outcome);
  }
  return outcome;
};
