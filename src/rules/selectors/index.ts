import { flatMap, memoize } from '../../collections.ts';
import { pinnedLabel } from '../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { mayEqual } from '../../manifests/placeholders.ts';
import { harmOfEditing } from '../../replay/harm.ts';
import type { Context } from '../context.ts';
import type { Rewrite } from '../rule.ts';
import { additionForPods, additionForServices } from './additions.ts';
import { AlikeSelectors } from './alike.ts';
import { Attributor } from './attribute.ts';
import type { Narrowing, Ownership, SelectorDecision } from './decisions.ts';
import { earlierLabels } from './earlier.ts';
import { emit } from './emit.ts';
import { mayKeepLabel, mayLabel, mayNarrow } from './exemptions.ts';
import { chooseIdentities, type Identities } from './identity.ts';
import { keepLabels, keepServiceLabel } from './keep.ts';
import { needlessRestarts } from './least-edit.ts';
import { describeDecision } from './messages/index.ts';
import { heldPolicies, inStep, reportPolicies } from './policies.ts';
import { remark } from './remarks.ts';
import { schedule } from './schedule.ts';
import { ServiceLabels } from './service-labels.ts';

/** What the stages for selectors share. */
interface Stages {
  context: Context;
  identities: Identities;
  alike: AlikeSelectors;
  attributor: Attributor;
}

function narrowOverPods(selectors: readonly Selector[], stages: Stages): SelectorDecision[] {
  const { context, identities, alike, attributor } = stages;
  const { inventory } = context;
  const areOurs = memoize((owners: readonly Workload[]) =>
    owners.every((owner) => inventory.owns(owner.object) && mayLabel(owner, context)),
  );
  const decisions: SelectorDecision[] = [];
  const owned: Ownership[] = [];
  for (const found of flatMap(selectors, (selector) => [attributor.attribute(selector) ?? []].flat())) {
    const isWaived = !mayNarrow(found.object, context);
    const isOpen = found.type === 'owned' && (found.evidence === 'targets annotation' || areOurs(found.owners));
    const { object, selector } = found;
    const workloads = inventory.reach(selector);
    const owner =
      found.type === 'owned' &&
      !isOpen &&
      found.owners.length < workloads.length &&
      found.owners.find((each) => !inventory.owns(each.object));
    if (isOpen && !isWaived) owned.push(found);
    else
      decisions.push(
        owner ? { type: 'owner-elsewhere', object, selector, workloads, owner, isWaived } : { ...found, isWaived },
      );
  }
  const held = heldPolicies(owned, alike, context);
  const scheduled = owned.map((ownership): Narrowing => {
    const { object, selector, owners } = ownership;
    if (owners.length === 1) attributor.serviceOwners.set(object, owners[0] as Workload);
    const obstacle = held.get(selector);
    return obstacle
      ? { ...ownership, ...obstacle, type: 'declined' }
      : schedule(ownership, additionForPods(ownership, identities, context), identities, context);
  });
  return [...decisions, ...inStep(scheduled, alike, context)];
}

function narrowOverServices(selectors: readonly Selector[], stages: Stages): SelectorDecision[] {
  const { context, identities, attributor } = stages;
  const services = new ServiceLabels(context);
  return selectors.flatMap((selector): SelectorDecision | [] => {
    const isWaived = !mayNarrow(selector.object, context);
    const kept =
      !isWaived && mayKeepLabel(selector, context) && keepServiceLabel(selector, context, attributor, services);
    if (kept) return kept;
    const found = attributor.attribute(selector);
    if (!found) return [];
    if (found.type !== 'owned' || isWaived || !found.owners.every((owner) => mayLabel(owner, context)))
      return { ...found, isWaived };
    const decision = schedule(found, additionForServices(found, identities, attributor, services), identities, context);
    if (decision.type !== 'narrowed') return decision;
    const labels = decision.requirements.flatMap((each) => pinnedLabel(each) ?? []);
    return { ...decision, edits: labels.flatMap((label) => services.give(selector, found.targets, label)) };
  });
}

/**
 * 1. Keep the identity labels that deployed selectors hold.
 * 2. Choose one for each other workload that needs it.
 * 3. Attribute each other selector to its owner, choose what to add to it, and schedule that. Selectors of
 *    Services come after those of pods, which say whose each Service is.
 * 4. If that restarts pods for nothing, do 2 and 3 again without their labels.
 * 5. Emit the edits.
 */
function decide(context: Context, needless: ReadonlySet<Workload> = new Set()): SelectorDecision[] {
  const { inventory } = context;
  const earlier = earlierLabels(context).filter(
    ({ selector, workload, label }) =>
      mayEqual(workload.labels.get(label.key) ?? '', label.value) &&
      harmOfEditing(selector, context.harms)?.reason !== 'no-endpoints',
  );
  const kept = keepLabels(context, earlier);
  const identities = chooseIdentities(context, earlier, needless);

  const alike = new AlikeSelectors(context);
  const attributor = new Attributor(context, identities, alike);
  const stages = { context, identities, alike, attributor };
  for (const { selector, workload } of earlier) attributor.serviceOwners.set(selector.object, workload);
  const settled = new Set(earlier.map(({ selector }) => selector));
  const open = inventory.selectors.filter(
    (each) => each.location.role !== 'controller' && inventory.owns(each.object) && !settled.has(each),
  );
  const overPods = narrowOverPods(
    open.filter((each) => !selectsServices(each)),
    stages,
  );
  const more = needlessRestarts(identities, overPods, context);
  if (more.length > 0) return decide(context, new Set([...needless, ...more]));

  const narrowings = [...overPods, ...narrowOverServices(open.filter(selectsServices), stages)];
  const remarks = [...reportPolicies([...kept, ...overPods], context), ...remark(context, identities, attributor)];
  return [...kept, ...identities.decisions, ...narrowings, ...remarks].map((decision) => emit(decision, inventory));
}

/** Gives colliding workloads an identity label, and narrows the other selectors to their owners. */
export const separateSelectors: Rewrite<SelectorDecision> = { waivedBy: null, decide, describe: describeDecision };
