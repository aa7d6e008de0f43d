import { nameOf, namesNamespace } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import { formatRequirements, hasOpaqueValue, matches, mayHold, needsLabel } from '../../kubernetes/selectors/query.ts';
import { selectsServices, type Selector } from '../../kubernetes/selectors/selector.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { valueAt } from '../../manifests/value.ts';
import { gapOf } from '../../replay/gaps.ts';
import { declaredTargets } from '../annotations.ts';
import { describeMiss } from '../phrases.ts';
import { finding, METADATA_LABELS, type Finding } from '../rule.ts';
import { isForOthersLabels, mayBeSetByOperator } from './custom-pods.ts';
import { candidatesFor, hasItsOwn, namesakesOf, type Candidate } from './intended.ts';
import { mayComeLater } from './late-labels.ts';
import { eachOwn, isUnseen, type Sight, type WiringCheck } from './sight.ts';

/** The roles that are checked, and what it costs that one selects nothing. */
const COSTS: Readonly<Partial<Record<Selector['location']['role'], string>>> = {
  service: 'It has no endpoints.',
  budget: 'A drain may evict all the pods at once.',
  subject: 'The policy has no effect.',
  peer: 'The policy cuts off what it should allow.',
  monitor: 'Nothing is scraped.',
};

function selectsNothing(selector: Selector, { inventory, baseline, running, settings }: Sight): boolean {
  const { query, opaque, object } = selector;
  if (inventory.selectedBy(selector).length > 0 || inventory.hooksUnder(selector).length > 0) return false;
  if (opaque !== undefined || !query.requirements.some(needsLabel) || query.requirements.some(hasOpaqueValue))
    return false;
  // These have findings of their own. But whoever refuses dead selectors wants the sync stopped that makes one.
  const isCovered = selector.location.role !== 'peer' && settings.severities['dead-selector'] !== 'error';
  const deployed = isCovered && baseline?.deployedSelector(selector);
  if (declaredTargets(object) || (baseline && deployed && gapOf(deployed, selector, inventory, baseline))) return false;
  const remaining = baseline?.inventory.selectedBy(selector).filter((each) => !inventory.get(each.object.id)) ?? [];
  return remaining.length === 0 && (selectsServices(selector) || !running?.matching(selector, query).length);
}

/** A placeholder, or what happens at run time, may yet make it match. */
function mayMatch({ target, off }: Candidate, sight: Sight): boolean {
  const [{ object, labels }, workload] = [target, 'labelsPath' in target ? target : undefined];
  if (workload && isUnseen(workload, sight)) return true;
  return (
    isOpaque(valueAt(object.body, workload?.labelsPath ?? METADATA_LABELS)) ||
    off.every((each) => mayHold(each, labels) || (workload && needsLabel(each) && mayComeLater(each, workload, sight)))
  );
}

/** One of its name that it would select, but that it does not look at. */
function outOfScope(selector: Selector, { inventory }: Sight): Labelled | undefined {
  const isExplicit = ({ object }: Labelled | Selector): boolean =>
    namesNamespace(object) && !isOpaque(object.namespace);
  const isFixed = selector.scope === 'any' || !selector.scope.some(isOpaque);
  const elsewhere = isExplicit(selector) && isFixed ? inventory.selectedBy({ ...selector, scope: 'any' }) : [];
  return namesakesOf(selector, elsewhere).find(
    (each) =>
      isExplicit(each) &&
      inventory.owns(each.object) &&
      selector.location.role !== 'subject' &&
      !hasItsOwn(selector, each, inventory),
  );
}

function describe(selector: Selector, sight: Sight): Finding[] {
  const { object, query, location } = selector;
  const candidates = candidatesFor(selector, sight.inventory);
  if (candidates.some((each) => mayMatch(each, sight))) return [];
  const [meant] = candidates;
  const isOperators =
    (meant?.off ?? query.requirements).some((each) => mayBeSetByOperator(each, sight.inventory)) ||
    (meant &&
      isForOthersLabels(query.requirements, meant.target.labels) &&
      !matches(query, meant.target.object.labels));
  if (isOperators && meant?.evidence !== 'serviceName') return [];
  const start = `It selects no ${selectsServices(selector) ? 'Service' : 'pod'}.`;
  const say = (message: string, remedy: string): Finding[] => [
    finding(
      'dead-selector',
      'warning',
      selector,
      { problem: `${start} ${message}`, cost: COSTS[location.role] },
      remedy,
    ),
  ];
  if (meant)
    return say(
      `It seems meant for ${nameOf(meant.target.object)} (by ${meant.evidence}), but asks for ${formatRequirements(meant.off)}, and ${describeMiss(query, meant.target)}.`,
      location.role === 'peer'
        ? 'Correct the label.'
        : `Make the selector and the labels agree, or remove the ${object.kind} if it is not needed.`,
    );
  const far = location.role === 'peer' ? undefined : outOfScope(selector, sight)?.object;
  if (!far) return [];
  return say(
    `It would select ${nameOf(far)} in ${far.namespace}, but looks only in ${String(selector.scope)}.`,
    `Move it to ${far.namespace}${location.scope === 'monitor' ? ', or name that in its namespaceSelector' : ''}.`,
  );
}

export const checkDeadSelectors: WiringCheck = (sight) =>
  eachOwn(sight.inventory.selectors, sight, (selector) =>
    COSTS[selector.location.role] && selectsNothing(selector, sight) ? describe(selector, sight) : [],
  );
