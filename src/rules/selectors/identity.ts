import { groupBy } from '../../collections.ts';
import { COMPONENT_KEY, hasLabel, NAME_KEY, WORKLOAD_KEY, type Label } from '../../kubernetes/labels.ts';
import { narrowed, pins } from '../../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../../kubernetes/selectors/selector.ts';
import { skipReason } from '../../kubernetes/sync-markers.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { chosenName } from '../annotations.ts';
import type { Context } from '../context.ts';
import { restartObstacle } from '../restarts.ts';
import { IdentityCandidates } from './candidates.ts';
import { includesAnotherWorkload, isScaffold } from './collisions.ts';
import type { Identity, Need } from './decisions.ts';
import type { EarlierLabel } from './earlier.ts';
import { mayLabel } from './exemptions.ts';

export interface Identities {
  decisions: readonly Identity[];
  /** With those that the workloads' own deployed selectors hold. */
  labels: ReadonlyMap<Workload, Label>;
  /** Workloads that need a label and get none. */
  unlabelled: ReadonlySet<Workload>;
}

function isNamed({ labels }: Workload, { query }: Selector): boolean {
  const keys = query.requirements.map(({ key }) => key);
  return (
    keys.includes(NAME_KEY) || keys.includes(WORKLOAD_KEY) || (keys.includes(COMPONENT_KEY) && labels.has(NAME_KEY))
  );
}

function needOf(workload: Workload, { inventory, settings }: Context): Need | undefined {
  const find = (cause: Need['cause'], shows: (selector: Selector) => boolean): Need | undefined => {
    const selector = inventory.controllersOf(workload).find(shows);
    return selector && { workload, selector, cause };
  };
  const asked = chosenName(workload.object) === undefined ? settings.all && 'all' : 'annotation';
  return (
    find('collision', (selector) => includesAnotherWorkload(inventory.reach(selector), workload)) ??
    find('scaffold', ({ query }) => isScaffold(query, settings)) ??
    (asked ? find(asked, (selector) => isEditable(selector) && !isNamed(workload, selector)) : undefined)
  );
}

function chooseLabel(need: Need, candidates: () => Label[], context: Context): Identity {
  const { inventory, baseline } = context;
  const { workload } = need;
  const { object, labels } = workload;
  if (
    !isEditable(need.selector) ||
    object.encrypted ||
    !workload.kind.takesIdentity ||
    isOpaque(valueAt(object.body, workload.labelsPath))
  )
    return { ...need, object, type: 'not-labelled', reason: 'uneditable' };
  const running = baseline?.deployedWorkload(workload);
  const skipped = running && skipReason(object, running.object);
  const detail = skipped ?? restartObstacle(workload, context);
  const isOnPods = (label: Label): boolean =>
    labels.has(label.key) || (running !== undefined && hasLabel(running.labels, label));
  const options = candidates();
  const label = options.find((each) => detail === undefined || isOnPods(each));
  const obstacle = skipped ? 'skipped' : 'downtime';
  if (!label)
    return { ...need, object, type: 'not-labelled', reason: options.length > 0 ? obstacle : 'no-label', detail };
  const narrows = inventory
    .controllersOf(workload)
    .filter(
      (each) =>
        !baseline?.deployed(each.object) && inventory.owns(each.object) && isEditable(each) && !pins(each.query, label),
    );
  return { ...need, object, type: 'labelled', label, narrows, restarts: !isOnPods(label) };
}

/** Chooses an identity label for each workload that needs one. */
export function chooseIdentities(context: Context, earlier: readonly EarlierLabel[]): Identities {
  const { inventory } = context;
  const [labels, unlabelled] = [new Map<Workload, Label>(), new Set<Workload>()];
  const decisions: Identity[] = [];
  const earlierByWorkload = groupBy(earlier, ({ workload }) => workload);
  let candidates: IdentityCandidates | undefined;
  const pool = (): IdentityCandidates => (candidates ??= new IdentityCandidates(context, earlier));
  for (const workload of inventory.workloads.filter(({ object }) => inventory.owns(object))) {
    const given = earlierByWorkload.get(workload) ?? [];
    const kept = given.find(({ selector }) => selector.location.role === 'controller');
    if (
      kept &&
      !includesAnotherWorkload(inventory.reach(kept.selector, narrowed(kept.selector.query, [kept.label])), workload)
    ) {
      labels.set(workload, kept.label);
      continue;
    }
    const need = needOf(workload, context);
    if (!need) continue;
    const decision = mayLabel(workload, context)
      ? chooseLabel(need, () => pool().for(workload, given), context)
      : undefined;
    if (decision) decisions.push(decision);
    if (decision?.type === 'labelled') {
      pool().take(workload, decision.label);
      labels.set(workload, decision.label);
    } else unlabelled.add(workload);
  }
  return { decisions, labels, unlabelled };
}
