import { groupBy } from '../../collections.ts';
import {
  COMPONENT_KEY,
  formatLabels,
  hasLabel,
  NAME_KEY,
  withLabels,
  WORKLOAD_KEY,
  type Label,
} from '../../kubernetes/labels.ts';
import { LabelIndex, type Labelled } from '../../kubernetes/reach.ts';
import { formatSelector, narrowed, pins } from '../../kubernetes/selectors.ts';
import { isEditable, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { skipReason } from '../../kubernetes/sync-markers.ts';
import type { Workload } from '../../kubernetes/workloads.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { chosenName, isWaived, NAME } from '../annotations.ts';
import { otherNames, waysToMove } from '../phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from '../restarts.ts';
import { finding, setLabel, type Context, type Outcome } from '../rule.ts';
import { IdentityCandidates } from './candidates.ts';
import { collidingSite, hasRival, isScaffold, membersOf } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import { labelPods, type EarlierLabel } from './earlier.ts';

export interface Identities {
  labels: ReadonlyMap<Workload, Label>;
  /** Workloads that need a label and cannot have one. Each has had its warning, or waived it. */
  unlabelled: ReadonlySet<Workload>;
  /** The workloads that have an identity label, with the labels that their pods will have. */
  planned: LabelIndex<Labelled & { workload: Workload }>;
}

interface Need {
  site: Site;
  /** A sentence, less its subject "The selector …". */
  reason: string;
  collides: boolean;
}

function isNamed({ labels }: Workload, { selector }: Site): boolean {
  const keys = selector.requirements.map(({ key }) => key);
  return (
    keys.includes(NAME_KEY) || keys.includes(WORKLOAD_KEY) || (keys.includes(COMPONENT_KEY) && labels.has(NAME_KEY))
  );
}

function needOf(workload: Workload, { inventory, settings }: Context): Need | undefined {
  const sites = inventory.controllersOf(workload);
  const colliding = collidingSite(inventory, workload);
  if (colliding) {
    const reach = inventory.reach(colliding);
    const rivals = otherNames(reach, membersOf(reach).has(workload) ? [workload] : []);
    return {
      site: colliding,
      collides: true,
      reason: `also matches the pods of ${rivals}: ${consequenceOf(colliding, inventory)}`,
    };
  }
  const scaffold = sites.find(({ selector }) => isScaffold(selector, settings));
  if (scaffold)
    return {
      site: scaffold,
      collides: false,
      reason: 'holds only scaffold labels, so it matches any other scaffolded operator in the namespace',
    };
  const isChosen = chosenName(workload.object) !== undefined;
  const unnamed = (settings.all || isChosen) && sites.find((site) => isEditable(site) && !isNamed(workload, site));
  return unnamed
    ? { site: unnamed, collides: false, reason: `has no name label, and ${isChosen ? NAME : '--all'} asks for one` }
    : undefined;
}

/** A Rollout's waiver covers the Deployment whose template it runs. */
export function isLeftAlone(workload: Workload, { inventory, settings }: Context): boolean {
  return [workload, ...inventory.controllersOf(workload)].some(({ object }) =>
    isWaived(object, 'selector-collision', settings),
  );
}

function isOpen(workload: Workload, site: Site): boolean {
  return (
    workload.kind.role === 'server' &&
    isEditable(site) &&
    !workload.object.encrypted &&
    !isOpaque(valueAt(workload.object.body, workload.labelsPath))
  );
}

function give(workload: Workload, label: Label, need: Need, context: Context, outcome: Outcome): void {
  const { inventory, baseline } = context;
  const text = formatLabels([label]);
  const problem = `The selector ${formatSelector(need.site.selector)} ${need.reason}.`;
  const isNew = !workload.labels.has(label.key);
  if (isNew) outcome.edits.push(...labelPods(workload, label));
  for (const site of inventory.controllersOf(workload)) {
    if (
      baseline?.deployed(site.object) ||
      !inventory.owns(site.object) ||
      !isEditable(site) ||
      pins(site.selector, label)
    )
      continue;
    outcome.edits.push(setLabel(site.object, labelsPath(site), label));
    // A selector that its template contradicts, or meets only through a placeholder, does not reach its own pods.
    const own = membersOf(inventory.reach(site)).has(workload) ? [workload] : [];
    outcome.aims.push({ site, reach: isNew ? own : inventory.reach(site, narrowed(site.selector, [label])) });
    outcome.findings.push(
      finding(
        'selector-collision',
        'fixed',
        site,
        `${problem} Added ${text} to the selector${isNew ? ', the pods and the workload' : ''}.`,
      ),
    );
  }
  if (!baseline?.deployed(need.site.object)) return;
  const running = baseline.deployedWorkload(workload);
  if (isNew && !(running && hasLabel(running.labels, label))) {
    outcome.findings.push(
      finding(
        'selector-collision',
        'fixed',
        need.site,
        `${problem} It is deployed, so it stays. Step 1 of 2: the pods get ${text}, which restarts them.`,
      ),
    );
  } else {
    outcome.findings.push(
      finding(
        'selector-collision',
        need.collides ? 'warning' : 'note',
        need.site,
        `${problem} It is deployed, so it stays. Its pods carry ${text} for other selectors to use.`,
        `To finish the job, ${waysToMove(workload.object)}.`,
      ),
    );
  }
}

/** Chooses each workload's identity label, and plans it onto the workload, its pods and a selector that is not deployed. */
export function planIdentities(context: Context, earlier: readonly EarlierLabel[], outcome: Outcome): Identities {
  const { inventory, baseline } = context;
  const labels = new Map<Workload, Label>();
  const unlabelled = new Set<Workload>();
  const earlierByWorkload = groupBy(earlier, ({ workload }) => workload);
  let candidates: IdentityCandidates | undefined;
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object))) {
    const given = earlierByWorkload.get(workload) ?? [];
    const inOwnSelector = given.find(({ site }) => site.location.role === 'controller');
    if (
      inOwnSelector &&
      !hasRival(
        inventory.reach(inOwnSelector.site, narrowed(inOwnSelector.site.selector, [inOwnSelector.label])),
        workload,
      )
    ) {
      labels.set(workload, inOwnSelector.label);
      continue;
    }
    const need = needOf(workload, context);
    if (!need) continue;
    unlabelled.add(workload);
    if (isLeftAlone(workload, context)) continue;
    const problem = `The selector ${formatSelector(need.site.selector)} ${need.reason}.`;
    if (!isOpen(workload, need.site)) {
      outcome.findings.push(
        finding(
          'uneditable-selector',
          'warning',
          need.site,
          `${problem} syncguard does not edit this object.`,
          'Give it a label of its own at its source.',
        ),
      );
      continue;
    }
    candidates ??= new IdentityCandidates(context, earlier);
    const downtime = restartObstacle(workload, context);
    const running = baseline?.deployedWorkload(workload);
    const options = candidates.for(
      workload,
      given.map(({ label }) => label),
    );
    const skipped = running && skipReason(workload.object, running.object);
    const label = options.find(
      (each) => !(downtime ?? skipped) || workload.labels.has(each.key) || (running && hasLabel(running.labels, each)),
    );
    if (label) {
      candidates.take(workload, label);
      labels.set(workload, label);
      unlabelled.delete(workload);
      give(workload, label, need, context, outcome);
    } else if (options.length > 0) {
      outcome.findings.push(
        finding(
          'selector-collision',
          'warning',
          need.site,
          `${problem} It is not labelled: ${skipped ?? `that restarts its pods, and ${downtime}`}.`,
          skipped ? 'Remove that marker for the fix to go ahead.' : ALLOW_RESTART_REMEDY,
        ),
      );
    } else {
      outcome.findings.push(
        finding(
          'selector-collision',
          'warning',
          need.site,
          `${problem} No identity label sets it apart without changing what another selector reaches.`,
          'Give it a label of its own at its source.',
        ),
      );
    }
  }
  const planned = [...labels].map(([workload, label]) => ({
    workload,
    object: workload.object,
    labels: withLabels(workload.labels, [label]),
  }));
  return { labels, unlabelled, planned: new LabelIndex(planned) };
}
