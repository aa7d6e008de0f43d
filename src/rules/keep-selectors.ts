import type { Baseline } from '../baseline/baseline.ts';
import { selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { formatLabels, NAME_KEY, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatQuery, matches, mayHold, pinnedLabels, pins, type LabelQuery } from '../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt } from '../manifests/value.ts';
import { chosenName } from './annotations.ts';
import { waysToMove } from './phrases.ts';
import { emptyOutcome, finding, setLabel, type Context, type Edit, type Outcome, type Rewrite } from './rule.ts';
import { lostIdentity } from './selectors/earlier.ts';

interface Kept {
  workload: Workload;
  /** Of its pods, once the deployed selectors' labels are back on them. */
  labels: Labels;
}

function restore(selector: Selector, deployed: Selector): Edit {
  return { object: selector.object, path: selector.path, value: valueAt(deployed.object.body, deployed.path) ?? null };
}

/** Puts the selector's labels on the template, or refuses if the template contradicts it. */
function keepOnTemplate(kept: Kept, query: LabelQuery, holder: Selector, outcome: Outcome): Label[] | undefined {
  const { object, labelsPath } = kept.workload;
  const missing = pinnedLabels(query).filter(({ key }) => !kept.labels.has(key));
  const labels = withLabels(kept.labels, missing);
  const contradicted = query.requirements.filter((each) => !mayHold(each, labels));
  if (contradicted.length > 0) {
    outcome.findings.push(
      finding(
        'template-mismatch',
        'error',
        { object, path: labelsPath },
        `The deployed selector of ${nameOf(holder.object)} cannot be kept: it asks for ${formatQuery({ requirements: contradicted })}, and the template now has ${contradicted.map(({ key }) => `${key}=${labels.get(key) ?? '(none)'}`).join(', ')}.`,
        `Give the template the deployed value, or ${waysToMove(object)}.`,
      ),
    );
    return undefined;
  }
  kept.labels = labels;
  outcome.edits.push(...missing.map((label) => setLabel(object, labelsPath, label)));
  return missing;
}

/** The deployed selector holds the name that the workload's annotation is about to give it again. */
function awaitsRename({ object, labels }: Workload, deployed: Selector): boolean {
  const value = chosenName(object);
  return (
    value !== undefined && (labels.get(NAME_KEY) ?? value) !== value && pins(deployed.query, { key: NAME_KEY, value })
  );
}

function keepOwnSelectors({ inventory }: Context, baseline: Baseline, outcome: Outcome): Map<Workload, Kept> {
  const keptByWorkload = new Map<Workload, Kept>();
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object) && !object.encrypted)) {
    const kept = { workload, labels: workload.labels };
    for (const selector of inventory.controllersOf(workload).filter(isEditable)) {
      const deployed = baseline.counterpart(selector.object)?.certain && baseline.deployedSelector(selector);
      if (
        !deployed ||
        lostIdentity(selector, deployed) ||
        awaitsRename(workload, deployed) ||
        !selectorDifferences(deployed.object, selector.object).some(({ certain }) => certain)
      )
        continue;
      const missing = keepOnTemplate(kept, deployed.query, selector, outcome);
      if (!missing) continue;
      keptByWorkload.set(workload, kept);
      outcome.edits.push(restore(selector, deployed));
      const stays = missing.length > 0 ? ` ${formatLabels(missing)} stays on the template.` : '';
      outcome.findings.push(
        finding(
          'immutable-selector',
          'fixed',
          selector,
          `Kept the deployed selector ${formatQuery(deployed.query)} instead of ${formatQuery(selector.query)}.${stays}`,
        ),
      );
    }
  }
  return keptByWorkload;
}

/** With `--keep-selectors`: deployed selectors stay, and a follower that the input moved waits for its pods. */
export const keepSelectors: Rewrite = (context) => {
  const { inventory, baseline, settings } = context;
  const outcome = emptyOutcome();
  if (!settings.keepSelectors || !baseline) return outcome;
  const keptByWorkload = keepOwnSelectors(context, baseline, outcome);
  for (const selector of keptByWorkload.size > 0 ? inventory.selectors : []) {
    // A term in a pod spec moves with the pods that hold it.
    if (
      selector.location.role === 'controller' ||
      selector.location.role === 'placement' ||
      !inventory.owns(selector.object) ||
      !isEditable(selector)
    )
      continue;
    const deployed = baseline.deployedSelector(selector);
    if (!deployed || deployed.query.key === selector.query.key) continue;
    const served = inventory.reach(selector).flatMap((workload) => {
      const [kept, running] = [keptByWorkload.get(workload), baseline.deployedWorkload(workload)];
      return kept && running && matches(deployed.query, running.labels) ? [{ kept, running }] : [];
    });
    const awaited = served.find(({ running }) => !matches(selector.query, baseline.runningPods(running).labels));
    if (!awaited || !served.every(({ kept }) => keepOnTemplate(kept, deployed.query, selector, outcome))) continue;
    outcome.edits.push(restore(selector, deployed));
    outcome.findings.push(
      finding(
        'unfinished-fix',
        'warning',
        selector,
        `Step 1 of 2: it keeps its deployed selector, because the running pods of ${nameOf(awaited.running.object)} are not known to match ${formatQuery(selector.query)} yet.`,
        'Sync again after the rollout, with a baseline that shows it. The selector then moves.',
      ),
    );
  }
  return outcome;
};
