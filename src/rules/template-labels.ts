import { machineTemplateOf } from '../cluster-api/defaulting.ts';
import { flatMap } from '../collections.ts';
import { formatLabels, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import {
  formatRequirements,
  holds,
  matches,
  mayHold,
  pinnedLabel,
  type LabelQuery,
  type Requirement,
} from '../kubernetes/selectors/query.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { valueAt, type Path } from '../manifests/value.ts';
import type { Context } from './context.ts';
import { causeOfMove, verbToAdd, whenRejected } from './phrases.ts';
import { finding, setLabel, type Decided, type Finding, type Rewrite } from './rule.ts';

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

export interface TemplateDecision extends Decided<'template-mismatch'>, Pairing {
  /** Labels that the selector asks for, and that are added unless it contradicts the template. */
  missing: Label[];
  contradicted: Requirement[];
  /** Whether these are met depends on a placeholder. */
  unknown: Requirement[];
}

function complete(pairing: Pairing): TemplateDecision {
  const { object, query, labels, labelsPath } = pairing;
  const missing = query.requirements.flatMap((each) => (labels.has(each.key) ? [] : (pinnedLabel(each) ?? [])));
  const completed = withLabels(labels, missing);
  // A controller's own label is there, but its value is not known.
  const unknown = query.requirements.filter((each) => !holds(each, completed) && completed.get(each.key) !== '*');
  const contradicted = unknown.filter((each) => !mayHold(each, completed));
  const edits = contradicted.length > 0 ? [] : missing.map((label) => setLabel(object, labelsPath, label));
  return { ...pairing, type: 'template-mismatch', missing, contradicted, unknown, edits };
}

const LACKS_LABEL = 'The template lacks a label that the selector asks for.';

function describe(
  { object, labels, labelsPath, missing, contradicted, unknown }: TemplateDecision,
  context: Context,
): Finding[] {
  const { host } = context;
  const at = { object, path: labelsPath };
  if (contradicted.length > 0) {
    const actual = contradicted.map(({ key }) => (labels.has(key) ? `${key}=${labels.get(key)}` : `no ${key}`));
    const message = {
      problem: `The selector asks for ${formatRequirements(contradicted)} but the template has ${actual.join(', ')}.`,
      cost: 'The API server would reject it.',
    };
    return [finding('template-mismatch', 'error', at, message, 'Make the template and the selector agree.')];
  }
  const hidden = `A placeholder hides whether the template meets ${formatRequirements(unknown)} in the selector.`;
  const cause = missing.length > 0 ? causeOfMove(object, context, LACKS_LABEL) : undefined;
  const added = {
    problem: LACKS_LABEL,
    cause: cause && { ...cause, cost: `The API server would reject it ${whenRejected(host)}.` },
    cost: `The API server ${host.appliesInput ? 'would reject' : 'would have rejected'} the object.`,
    inWords: `${verbToAdd(host)} ${formatLabels(missing)} to the template.`,
  };
  return [
    ...(unknown.length > 0 ? [finding('not-compared', 'warning', at, hidden)] : []),
    ...(missing.length > 0 ? [finding('template-mismatch', 'fixed', at, added)] : []),
  ];
}

/** A selector's labels are on its template. */
export const completeTemplates: Rewrite<TemplateDecision> = {
  waivedBy: 'template-mismatch',
  isRequested: true,
  ifNotMade: 'error',
  decide: (context) =>
    pairings(context)
      .filter(({ query, labels }) => !matches(query, labels))
      .filter(({ object, labelsPath }) => !object.encrypted && !isOpaque(valueAt(object.body, labelsPath)))
      .map(complete),
  describe,
};
