import { only, unique } from '../../collections.ts';
import {
  COMPONENT_KEY,
  IDENTITY_KEYS,
  labelOf,
  NAME_KEY,
  withLabels,
  type Label,
  type Labels,
} from '../../kubernetes/labels.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import {
  formatQuery,
  holds,
  matches,
  pinnedLabel,
  pins,
  queryOf,
  requireLabel,
  type Requirement,
} from '../../kubernetes/selectors/query.ts';
import { isEditable, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { valueAt, type Value } from '../../manifests/value.ts';
import { TARGETS } from '../annotations.ts';
import { names, otherNames } from '../phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from '../restarts.ts';
import { finding, setLabel, type Context, type Edit, type Finding, type Outcome } from '../rule.ts';
import { isScaffold, isScaffoldLabel, setOf } from './collisions.ts';
import { consequenceOf } from './consequences.ts';
import type { Intent } from './followers.ts';
import type { Identities } from './identity.ts';

export const NEXT_STEP =
  'Sync again after the rollout, with a baseline that shows it (for a lock: "syncguard lock --live"). Step 2 then narrows this selector.';

function plannedLabels(workload: Workload, identities: Identities): Labels {
  const identity = identities.labels.get(workload);
  return identity ? withLabels(workload.labels, [identity]) : workload.labels;
}

/** Additions to try, best first. A workload that needs no identity label is not given one for a follower's sake. */
function additionsFor(
  { selector, owners }: Intent,
  identities: Identities,
  { inventory, settings }: Context,
): Requirement[][] {
  const first = owners[0] as Workload;
  const labels = plannedLabels(first, identities);
  const isUseful = (label: Label | undefined): label is Label =>
    label !== undefined && !pins(selector.query, label) && !isScaffoldLabel(label, settings);
  const ownKeys = inventory.controllersOf(first).flatMap(({ query }) => query.requirements.map(({ key }) => key));
  const pick = (keys: readonly string[]): Requirement[] =>
    unique(keys)
      .map((key) => labelOf(labels, key))
      .filter(isUseful)
      .map(requireLabel);
  const identityKey = identities.labels.get(first)?.key ?? [];
  const singles = pick([identityKey, NAME_KEY, COMPONENT_KEY, ownKeys].flat());
  const canList = selector.location.syntax !== 'map' && owners.length > 1;
  const anyOf = (canList ? IDENTITY_KEYS : []).flatMap((key): Requirement[][] => {
    const values = owners.map((owner) => plannedLabels(owner, identities).get(key));
    return values.every((value) => value !== undefined)
      ? [[{ key, operator: 'In', values: unique(values).sort() }]]
      : [];
  });
  return [...singles.map((each) => [each]), pick([identityKey, ownKeys].flat()), ...anyOf].filter(
    (each) => each.length > 0,
  );
}

function chooseAddition(intent: Intent, identities: Identities, context: Context): Requirement[] | undefined {
  const { selector, owners } = intent;
  const wanted = setOf(owners);
  return additionsFor(intent, identities, context).find((addition) => {
    const query = queryOf([...selector.query.requirements, ...addition]);
    // A new identity label is unique in its namespace only.
    const newcomers =
      selector.scope !== 'any' && selector.scope.length === 1 ? [] : identities.planned.reach(query, selector.scope);
    return (
      context.inventory.reach(selector, query).every((each) => wanted.has(each)) &&
      newcomers.every(({ workload }) => wanted.has(workload)) &&
      owners.every((owner) => matches(query, plannedLabels(owner, identities)))
    );
  });
}

/** Why the selector would miss pods of this workload if it asked for more now, if it would. */
export function reasonToWait(
  selector: Selector,
  owner: Workload,
  addition: readonly Requirement[],
  { baseline }: Context,
): string | undefined {
  const running = baseline?.deployedWorkload(owner);
  if (!baseline || !running)
    return baseline?.deployed(selector.object) && selector.object !== owner.object
      ? `${nameOf(owner.object)} is not deployed yet`
      : undefined;
  const { labels, selected, doubt } = baseline.runningPods(running);
  const haveIt = (podLabels: Labels): boolean => addition.every((each) => holds(each, podLabels));
  // A follower that is new has no pods to lose, so it is enough that any pod will have the label.
  if (haveIt(labels) || (haveIt(selected) && !baseline.deployed(selector.object))) return undefined;
  return `the pods of ${nameOf(owner.object)} ${haveIt(running.labels) ? `may not all have it: ${doubt}` : 'do not have it yet'}`;
}

function isDeployedWith(selector: Selector, addition: readonly Requirement[], { baseline }: Context): boolean {
  const deployed = baseline?.deployedSelector(selector)?.query;
  return deployed !== undefined && queryOf([...deployed.requirements, ...addition]).key === deployed.key;
}

function edit(selector: Selector, requirement: Requirement): Edit {
  const label = pinnedLabel(requirement);
  if (label) return setLabel(selector.object, labelsPath(selector), label);
  const path = [...selector.path, 'matchExpressions'];
  const present = (valueAt(selector.object.body, path) ?? []) as Value[];
  return { object: selector.object, path, value: [...present, { ...requirement, values: [...requirement.values] }] };
}

/** A term in a pod spec is part of a template, and changing that has a cost of its own. */
function obstacleInTemplate(selector: Selector, problem: string, context: Context): Finding | undefined {
  const holder = workloadOf(selector.object);
  if (holder?.kind.immutableTemplate)
    return finding(
      'uneditable-selector',
      'warning',
      selector,
      `${problem} The pod spec of a ${selector.object.kind} is immutable.`,
      'Narrow it at its source.',
    );
  const downtime = holder && restartObstacle(holder, context);
  return downtime
    ? finding(
        'wide-selector',
        'warning',
        selector,
        `${problem} Narrowing it restarts the pods, and ${downtime}.`,
        ALLOW_RESTART_REMEDY,
      )
    : undefined;
}

/** A Service that is meant for a workload with no replicas is served by the others, and may rely on that. */
function wouldIdle({ selector, owners, evidence }: Intent, { inventory, baseline, settings }: Context): boolean {
  const isIdle = (workload: Workload): boolean =>
    [workload, ...inventory.controllersOf(workload)].every(
      ({ object }) => valueAt(object.body, ['spec', 'replicas']) === 0,
    );
  return (
    selector.location.role === 'service' &&
    evidence !== 'targets annotation' &&
    !isScaffold(selector.query, settings) &&
    baseline?.deployed(selector.object) !== undefined &&
    owners.every(isIdle)
  );
}

function describeProblem({ selector, owners, evidence }: Intent, { inventory, settings }: Context): string {
  const reach = inventory.reach(selector);
  const start = `The selector ${formatQuery(selector.query)} is meant for ${names(owners)} (by ${evidence})`;
  if (reach.length > owners.length)
    return `${start} but also reaches ${otherNames(reach, owners)}: ${consequenceOf(selector, inventory)}.`;
  return isScaffold(selector.query, settings)
    ? `${start}, but next to any other scaffolded operator ${consequenceOf(selector, inventory)}.`
    : `${start} and follows its selector.`;
}

/** Narrows a follower to its owners, or says why not yet. Returns whether it is, or will be, narrowed. */
export function narrow(intent: Intent, identities: Identities, context: Context, outcome: Outcome): boolean {
  const { selector, owners } = intent;
  const { inventory } = context;
  const problem = describeProblem(intent, context);
  const decline = (remark: Finding | undefined): false => {
    if (remark) outcome.findings.push(remark);
    return false;
  };
  const isWide = inventory.reach(selector).length > owners.length;
  if (!isEditable(selector))
    return decline(
      finding(
        'uneditable-selector',
        'warning',
        selector,
        `${problem} syncguard does not edit this selector.`,
        'Narrow it at its source.',
      ),
    );
  const addition = chooseAddition(intent, identities, context);
  if (!addition) {
    const isToldAlready = !isWide && identities.unlabelled.has(only(owners) as Workload);
    const cause =
      owners.length > 1
        ? 'Their pods share no label that the others lack.'
        : 'Its pods have no label that sets them apart.';
    return decline(
      isToldAlready
        ? undefined
        : finding(
            'wide-selector',
            'warning',
            selector,
            `${problem} ${cause}`,
            identities.unlabelled.has(owners[0] as Workload)
              ? `See the finding on ${names(owners.slice(0, 1))}.`
              : 'Give those pods a label, and add it to this selector.',
          ),
    );
  }
  const added = formatQuery({ requirements: addition });
  const isDeployed = isDeployedWith(selector, addition, context);
  if (!isDeployed) {
    const obstacle = obstacleInTemplate(selector, problem, context);
    if (obstacle) return decline(obstacle);
    if (isWide && wouldIdle(intent, context)) {
      const message = `${problem} It is left as it is: ${names(owners)} has no replicas, so it would have no endpoints.`;
      return decline(
        finding('wide-selector', 'warning', selector, message, `List whom it is meant for in ${TARGETS}.`),
      );
    }
    const wait = owners.map((owner) => reasonToWait(selector, owner, addition, context)).find(Boolean);
    if (wait) {
      outcome.findings.push(
        finding(
          'unfinished-fix',
          'warning',
          selector,
          `${problem} Step 1 of 2: it cannot ask for ${added} while ${wait}.`,
          NEXT_STEP,
        ),
      );
      return true;
    }
  }
  const step = !isDeployed && context.baseline?.deployed(selector.object) ? 'Step 2 of 2: added' : 'Added';
  outcome.edits.push(...addition.map((requirement) => edit(selector, requirement)));
  outcome.aims.push({ selector, reach: owners });
  outcome.findings.push(
    finding(
      'wide-selector',
      'fixed',
      selector,
      `${problem} ${step} ${added}${step !== 'Added' && selector.location.role === 'placement' ? ', which restarts the pods' : ''}.`,
    ),
  );
  return true;
}
