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
import { LabelIndex, type Labelled } from '../../kubernetes/selectors/indexes.ts';
import { formatQuery, narrowed, pins } from '../../kubernetes/selectors/query.ts';
import { isEditable, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { skipReason } from '../../kubernetes/sync-markers.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { chosenName, isWaived, NAME } from '../annotations.ts';
import { otherNames, waysToMove } from '../phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from '../restarts.ts';
import { finding, setLabel, type Context, type Outcome } from '../rule.ts';
import { IdentityCandidates } from './candidates.ts';
import { collidingSelector, includesAnotherWorkload, isScaffold, setOf } from './collisions.ts';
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
  selector: Selector;
  /** A sentence, less its subject "The selector …". */
  reason: string;
  collides: boolean;
}

function isNamed({ labels }: Workload, { query }: Selector): boolean {
  const keys = query.requirements.map(({ key }) => key);
  return (
    keys.includes(NAME_KEY) || keys.includes(WORKLOAD_KEY) || (keys.includes(COMPONENT_KEY) && labels.has(NAME_KEY))
  );
}

function needOf(workload: Workload, { inventory, settings }: Context): Need | undefined {
  const selectors = inventory.controllersOf(workload);
  const colliding = collidingSelector(inventory, workload);
  if (colliding) {
    const reach = inventory.reach(colliding);
    const rivals = otherNames(reach, setOf(reach).has(workload) ? [workload] : []);
    return {
      selector: colliding,
      collides: true,
      reason: `also matches the pods of ${rivals}: ${consequenceOf(colliding, inventory)}`,
    };
  }
  const scaffold = selectors.find(({ query }) => isScaffold(query, settings));
  if (scaffold)
    return {
      selector: scaffold,
      collides: false,
      reason: 'holds only scaffold labels, so it matches any other scaffolded operator in the namespace',
    };
  const isChosen = chosenName(workload.object) !== undefined;
  const unnamed =
    (settings.all || isChosen) && selectors.find((selector) => isEditable(selector) && !isNamed(workload, selector));
  return unnamed
    ? { selector: unnamed, collides: false, reason: `has no name label, and ${isChosen ? NAME : '--all'} asks for one` }
    : undefined;
}

/** A Rollout's waiver covers the Deployment whose template it runs. */
export function isLeftAlone(workload: Workload, { inventory, settings }: Context): boolean {
  return [workload, ...inventory.controllersOf(workload)].some(({ object }) =>
    isWaived(object, 'selector-collision', settings),
  );
}

function isOpen(workload: Workload, selector: Selector): boolean {
  return (
    workload.kind.takesIdentity === true &&
    isEditable(selector) &&
    !workload.object.encrypted &&
    !isOpaque(valueAt(workload.object.body, workload.labelsPath))
  );
}

function give(workload: Workload, label: Label, need: Need, context: Context, outcome: Outcome): void {
  const { inventory, baseline } = context;
  const text = formatLabels([label]);
  const problem = `The selector ${formatQuery(need.selector.query)} ${need.reason}.`;
  const isNew = !workload.labels.has(label.key);
  if (isNew) outcome.edits.push(...labelPods(workload, label));
  for (const selector of inventory.controllersOf(workload)) {
    if (
      baseline?.deployed(selector.object) ||
      !inventory.owns(selector.object) ||
      !isEditable(selector) ||
      pins(selector.query, label)
    )
      continue;
    outcome.edits.push(setLabel(selector.object, labelsPath(selector), label));
    // A selector that its template contradicts, or meets only through a placeholder, does not reach its own pods.
    const own = setOf(inventory.reach(selector)).has(workload) ? [workload] : [];
    outcome.aims.push({ selector, reach: isNew ? own : inventory.reach(selector, narrowed(selector.query, [label])) });
    outcome.findings.push(
      finding(
        'selector-collision',
        'fixed',
        selector,
        `${problem} Added ${text} to the selector${isNew ? ', the pods and the workload' : ''}.`,
      ),
    );
  }
  if (!baseline?.deployed(need.selector.object)) return;
  const running = baseline.deployedWorkload(workload);
  if (isNew && !(running && hasLabel(running.labels, label))) {
    outcome.findings.push(
      finding(
        'selector-collision',
        'fixed',
        need.selector,
        `${problem} It is deployed, so it stays. Step 1 of 2: the pods get ${text}, which restarts them.`,
      ),
    );
  } else {
    outcome.findings.push(
      finding(
        'selector-collision',
        need.collides ? 'warning' : 'note',
        need.selector,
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
    const inOwnSelector = given.find(({ selector }) => selector.location.role === 'controller');
    if (
      inOwnSelector &&
      !includesAnotherWorkload(
        inventory.reach(inOwnSelector.selector, narrowed(inOwnSelector.selector.query, [inOwnSelector.label])),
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
    const problem = `The selector ${formatQuery(need.selector.query)} ${need.reason}.`;
    if (!isOpen(workload, need.selector)) {
      outcome.findings.push(
        finding(
          'uneditable-selector',
          'warning',
          need.selector,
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
          need.selector,
          `${problem} It is not labelled: ${skipped ?? `that restarts its pods, and ${downtime}`}.`,
          skipped ? 'Remove that marker for the fix to go ahead.' : ALLOW_RESTART_REMEDY,
        ),
      );
    } else {
      outcome.findings.push(
        finding(
          'selector-collision',
          'warning',
          need.selector,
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
