import { selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { formatLabels, NAME_KEY, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import {
  formatQuery,
  formatRequirements,
  matches,
  mayHold,
  pinnedLabels,
  pins,
  type Requirement,
} from '../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import { chosenName } from './annotations.ts';
import type { Context } from './context.ts';
import { names, waysToMove } from './phrases.ts';
import { finding, podLabelsOf, setLabel, type Decided, type Finding, type Rewrite } from './rule.ts';
import { lostIdentity } from './selectors/earlier.ts';

export type KeepDecision = { selector: Selector; deployed: Selector } & (
  | (Decided<'selector-kept'> & { added: Label[] })
  | (Decided<'selector-held-back'> & { awaited: Workload })
  | (Decided<'selector-not-kept'> & { template: Template; contradicted: Requirement[] })
);

/** A pod template, with the labels that the kept selectors have put back on it so far. */
interface Template {
  workload: Workload;
  labels: Labels;
}

/** Puts the deployed selector back, and its labels on the templates, unless one of them contradicts it. */
function keep(selector: Selector, deployed: Selector, templates: Template[], awaited?: Workload): KeepDecision {
  const lacking = ({ labels }: Template): Label[] => pinnedLabels(deployed.query).filter(({ key }) => !labels.has(key));
  for (const each of templates) {
    const template = { ...each, labels: withLabels(each.labels, lacking(each)) };
    const contradicted = deployed.query.requirements.filter((requirement) => !mayHold(requirement, template.labels));
    if (contradicted.length > 0)
      return { type: 'selector-not-kept', object: each.workload.object, selector, deployed, template, contradicted };
  }
  const { object, path } = selector;
  const added = templates.flatMap(lacking);
  const edits = templates.flatMap((each) =>
    lacking(each).map((label) => setLabel(each.workload.object, each.workload.labelsPath, label)),
  );
  edits.push({ object, path, value: valueAt(deployed.object.body, deployed.path) ?? null });
  for (const each of templates) each.labels = withLabels(each.labels, lacking(each));
  const kept = { object, selector, deployed, edits };
  return awaited ? { ...kept, type: 'selector-held-back', awaited } : { ...kept, type: 'selector-kept', added };
}

/** The deployed selector holds the name that the workload's annotation is about to give it again. */
function awaitsRename({ object, labels }: Workload, { query }: Selector): boolean {
  const value = chosenName(object);
  return value !== undefined && (labels.get(NAME_KEY) ?? value) !== value && pins(query, { key: NAME_KEY, value });
}

function decide({ inventory, baseline, settings }: Context): KeepDecision[] {
  if (!settings.keepSelectors || !baseline) return [];
  const decisions: KeepDecision[] = [];
  const kept = new Map<Workload, Template>();
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object) && !object.encrypted)) {
    const template = { workload, labels: workload.labels };
    for (const selector of inventory.controllersOf(workload).filter(isEditable)) {
      const deployed = baseline.counterpart(selector.object)?.certain && baseline.deployedSelector(selector);
      if (!deployed || lostIdentity(selector, deployed) || awaitsRename(workload, deployed)) continue;
      if (!selectorDifferences(deployed.object, selector.object).some(({ certain }) => certain)) continue;
      const decision = keep(selector, deployed, [template]);
      if (decision.type === 'selector-kept') kept.set(workload, template);
      decisions.push(decision);
    }
  }
  for (const selector of kept.size > 0 ? inventory.selectors : []) {
    const { role } = selector.location;
    // A term in a pod spec moves with the pods that hold it.
    if (role === 'controller' || role === 'placement' || !inventory.owns(selector.object) || !isEditable(selector))
      continue;
    const deployed = baseline.deployedSelector(selector);
    if (!deployed || deployed.query.key === selector.query.key) continue;
    const served = inventory.reach(selector).flatMap((workload) => {
      const [template, running] = [kept.get(workload), baseline.deployedWorkload(workload)];
      return template && running && matches(deployed.query, running.labels) ? [{ template, running }] : [];
    });
    const awaited = served.find(({ running }) => !matches(selector.query, baseline.runningPods(running).labels));
    const templates = served.map(({ template }) => template);
    if (awaited) decisions.push(keep(selector, deployed, templates, awaited.running));
  }
  return decisions;
}

function describe(decision: KeepDecision, { host }: Context): Finding[] {
  const { object, selector, deployed } = decision;
  switch (decision.type) {
    case 'selector-kept': {
      const stays = decision.added.length > 0 ? ` ${formatLabels(decision.added)} stays on the template.` : '';
      const message = `Kept the deployed selector ${formatQuery(deployed.query)} instead of ${formatQuery(selector.query)}.${stays}`;
      return [finding('immutable-selector', 'fixed', selector, message)];
    }
    case 'selector-held-back': {
      const message = `Step 1 of 2: it keeps its deployed selector, because the running pods of ${names([decision.awaited])} are not known to match ${formatQuery(selector.query)} yet.`;
      const remedy = 'Sync again after the rollout, with a baseline that shows it. The selector then moves.';
      return [finding('unfinished-fix', 'warning', selector, message, remedy)];
    }
    case 'selector-not-kept': {
      const { template, contradicted } = decision;
      const actual = contradicted.map(({ key }) => `${key}=${template.labels.get(key) ?? '(none)'}`).join(', ');
      const message = `The deployed selector of ${names([selector])} cannot be kept: it asks for ${formatRequirements(contradicted)}, and the template now has ${actual}.`;
      const remedy = `Give the template the deployed value, or ${waysToMove(object, host)}.`;
      return [finding('template-mismatch', 'error', podLabelsOf(template.workload), message, remedy)];
    }
  }
}

/** With `--keep-selectors`: deployed selectors stay, and a Service or the like that the input moved waits for its pods. */
export const keepSelectors: Rewrite<KeepDecision> = { waivedBy: null, isRequested: true, decide, describe };
