import { groupBy } from '../../collections.ts';
import { COMPONENT_KEY, hasLabel, NAME_KEY, WORKLOAD_KEY, type Label } from '../../kubernetes/labels.ts';
import { narrowed, pins } from '../../kubernetes/selectors/query.ts';
import { isEditable, type Selector } from '../../kubernetes/selectors/selector.ts';
import { skipReason } from '../../kubernetes/sync-markers.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { harmOfSetting, isOfChange } from '../../replay/harm.ts';
import { chosenName } from '../annotations.ts';
import type { Context } from '../context.ts';
import { IdentityCandidates } from './candidates.ts';
import { includesAnotherWorkload, isScaffold } from './collisions.ts';
import type { Identity, Need, Unlabelled } from './decisions.ts';
import type { EarlierLabel } from './earlier.ts';
import { mayLabel } from './exemptions.ts';

export interface Identities {
  decisions: readonly Identity[];
  /** With those that the workloads' own deployed selectors hold. */
  labels: ReadonlyMap<Workload, Label>;
  /** Workloads that need a label and get none. */
  unlabelled: ReadonlySet<Workload>;
  /** Deployed workloads whose pods the label would restart. */
  restarted: ReadonlySet<Workload>;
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

function chooseLabel(need: Need, candidates: () => Label[], isNeedless: boolean, context: Context): Identity {
  const { inventory, baseline, settings, harms } = context;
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
  const isOnPods = (label: Label): boolean =>
    labels.has(label.key) || (running !== undefined && hasLabel(running.labels, label));
  const marker = running && skipReason(object, running.object, context.host);
  const obstacleTo = (label: Label): Unlabelled | undefined => {
    const harm = harmOfSetting(object, label.key, harms);
    if (harm && (!isOfChange(harm) || !isOnPods(label))) return { reason: 'harm', harm };
    if (isOnPods(label)) return undefined;
    return marker ? { reason: 'skipped', marker } : isNeedless ? { reason: 'needless' } : undefined;
  };
  const options = candidates();
  const open = options.filter((each) => !obstacleTo(each));
  // The operators of other applications have the same component label, too.
  const mayUseAny = running && need.cause === 'collision' && !isScaffold(need.selector.query, settings);
  const label = (mayUseAny && open.find(isOnPods)) || open[0];
  if (!label)
    return {
      ...need,
      object,
      type: 'not-labelled',
      ...((options[0] && obstacleTo(options[0])) ?? { reason: 'no-label' }),
    };
  const narrows = inventory
    .controllersOf(workload)
    .filter(
      (each) =>
        !baseline?.deployed(each.object) && inventory.owns(each.object) && isEditable(each) && !pins(each.query, label),
    );
  return { ...need, object, type: 'labelled', label, narrows, restarts: running !== undefined && !isOnPods(label) };
}

/** Chooses an identity label for each workload that needs one. */
export function chooseIdentities(
  context: Context,
  earlier: readonly EarlierLabel[],
  needless: ReadonlySet<Workload>,
): Identities {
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
      ? chooseLabel(need, () => pool().for(workload, given), needless.has(workload), context)
      : undefined;
    if (decision) decisions.push(decision);
    if (decision?.type === 'labelled') {
      pool().take(workload, decision.label);
      labels.set(workload, decision.label);
    } else unlabelled.add(workload);
  }
  const restarting = decisions.filter((each) => each.type === 'labelled' && each.restarts);
  return { decisions, labels, unlabelled, restarted: new Set(restarting.map(({ workload }) => workload)) };
}
