import type { Baseline } from '../baseline/baseline.ts';
import { selectorDifferences } from '../kubernetes/immutables.ts';
import { formatLabels, NAME_KEY, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { formatSelector, matches, mayHold, pinnedLabels, pins, type Selector } from '../kubernetes/selectors.ts';
import { isEditable, type Site } from '../kubernetes/sites.ts';
import type { Workload } from '../kubernetes/workloads.ts';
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

function restore(site: Site, deployed: Site): Edit {
  return { object: site.object, path: site.path, value: valueAt(deployed.object.body, deployed.path) ?? null };
}

/** Puts the selector's labels on the template, or refuses if the template contradicts it. */
function keepOnTemplate(kept: Kept, selector: Selector, holder: Site, outcome: Outcome): Label[] | undefined {
  const { object, labelsPath } = kept.workload;
  const missing = pinnedLabels(selector).filter(({ key }) => !kept.labels.has(key));
  const labels = withLabels(kept.labels, missing);
  const contradicted = selector.requirements.filter((each) => !mayHold(each, labels));
  if (contradicted.length > 0) {
    outcome.findings.push(
      finding(
        'template-mismatch',
        'error',
        { object, path: labelsPath },
        `The deployed selector of ${nameOf(holder.object)} cannot be kept: it asks for ${formatSelector({ requirements: contradicted })}, and the template now has ${contradicted.map(({ key }) => `${key}=${labels.get(key) ?? '(none)'}`).join(', ')}.`,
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
function awaitsRename({ object, labels }: Workload, deployed: Site): boolean {
  const value = chosenName(object);
  return (
    value !== undefined &&
    (labels.get(NAME_KEY) ?? value) !== value &&
    pins(deployed.selector, { key: NAME_KEY, value })
  );
}

function keepOwnSelectors({ inventory }: Context, baseline: Baseline, outcome: Outcome): Map<Workload, Kept> {
  const keptByWorkload = new Map<Workload, Kept>();
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object) && !object.encrypted)) {
    const kept = { workload, labels: workload.labels };
    for (const site of inventory.controllersOf(workload).filter(isEditable)) {
      const deployed = baseline.counterpart(site.object)?.certain && baseline.deployedSite(site);
      if (
        !deployed ||
        lostIdentity(site, deployed) ||
        awaitsRename(workload, deployed) ||
        !selectorDifferences(deployed.object, site.object).some(({ certain }) => certain)
      )
        continue;
      const missing = keepOnTemplate(kept, deployed.selector, site, outcome);
      if (!missing) continue;
      keptByWorkload.set(workload, kept);
      outcome.edits.push(restore(site, deployed));
      const stays = missing.length > 0 ? ` ${formatLabels(missing)} stays on the template.` : '';
      outcome.findings.push(
        finding(
          'immutable-selector',
          'fixed',
          site,
          `Kept the deployed selector ${formatSelector(deployed.selector)} instead of ${formatSelector(site.selector)}.${stays}`,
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
  for (const site of keptByWorkload.size > 0 ? inventory.sites : []) {
    // A term in a pod spec moves with the pods that hold it.
    if (
      site.location.role === 'controller' ||
      site.location.role === 'placement' ||
      !inventory.owns(site.object) ||
      !isEditable(site)
    )
      continue;
    const deployed = baseline.deployedSite(site);
    if (!deployed || deployed.selector.key === site.selector.key) continue;
    const served = inventory.reach(site).flatMap((workload) => {
      const [kept, running] = [keptByWorkload.get(workload), baseline.deployedWorkload(workload)];
      return kept && running && matches(deployed.selector, running.labels) ? [{ kept, running }] : [];
    });
    const awaited = served.find(({ running }) => !matches(site.selector, baseline.runningPods(running).labels));
    if (!awaited || !served.every(({ kept }) => keepOnTemplate(kept, deployed.selector, site, outcome))) continue;
    outcome.edits.push(restore(site, deployed));
    outcome.findings.push(
      finding(
        'unfinished-fix',
        'warning',
        site,
        `Step 1 of 2: it keeps its deployed selector, because the running pods of ${nameOf(awaited.running.object)} are not known to match ${formatSelector(site.selector)} yet.`,
        'Sync again after the rollout, with a baseline that shows it. The selector then moves.',
      ),
    );
  }
  return outcome;
};
