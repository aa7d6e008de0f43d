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
  formatSelector,
  holds,
  matches,
  pinnedLabel,
  pins,
  requireLabel,
  selectorOf,
  type Requirement,
} from '../../kubernetes/selectors.ts';
import { isEditable, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads.ts';
import { valueAt, type Value } from '../../manifests/value.ts';
import { TARGETS } from '../annotations.ts';
import { names, otherNames } from '../phrases.ts';
import { ALLOW_RESTART_REMEDY, restartObstacle } from '../restarts.ts';
import { finding, setLabel, type Context, type Edit, type Finding, type Outcome } from '../rule.ts';
import { isScaffold, isScaffoldLabel, membersOf } from './collisions.ts';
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
  { site, owners }: Intent,
  identities: Identities,
  { inventory, settings }: Context,
): Requirement[][] {
  const first = owners[0] as Workload;
  const labels = plannedLabels(first, identities);
  const isUseful = (label: Label | undefined): label is Label =>
    label !== undefined && !pins(site.selector, label) && !isScaffoldLabel(label, settings);
  const ownKeys = inventory.controllersOf(first).flatMap(({ selector }) => selector.requirements.map(({ key }) => key));
  const pick = (keys: readonly string[]): Requirement[] =>
    unique(keys)
      .map((key) => labelOf(labels, key))
      .filter(isUseful)
      .map(requireLabel);
  const identityKey = identities.labels.get(first)?.key ?? [];
  const singles = pick([identityKey, NAME_KEY, COMPONENT_KEY, ownKeys].flat());
  const canList = site.location.syntax !== 'map' && owners.length > 1;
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
  const { site, owners } = intent;
  const wanted = membersOf(owners);
  return additionsFor(intent, identities, context).find((addition) => {
    const selector = selectorOf([...site.selector.requirements, ...addition]);
    // A new identity label is unique in its namespace only.
    const newcomers =
      site.scope !== 'any' && site.scope.length === 1 ? [] : identities.planned.reach(selector, site.scope);
    return (
      context.inventory.reach(site, selector).every((each) => wanted.has(each)) &&
      newcomers.every(({ workload }) => wanted.has(workload)) &&
      owners.every((owner) => matches(selector, plannedLabels(owner, identities)))
    );
  });
}

/** Why the selector would miss pods of this workload if it asked for more now, if it would. */
export function reasonToWait(
  site: Site,
  owner: Workload,
  addition: readonly Requirement[],
  { baseline }: Context,
): string | undefined {
  const running = baseline?.deployedWorkload(owner);
  if (!baseline || !running)
    return baseline?.deployed(site.object) && site.object !== owner.object
      ? `${nameOf(owner.object)} is not deployed yet`
      : undefined;
  const { labels, selected, doubt } = baseline.runningPods(running);
  const haveIt = (podLabels: Labels): boolean => addition.every((each) => holds(each, podLabels));
  // A follower that is new has no pods to lose, so it is enough that any pod will have the label.
  if (haveIt(labels) || (haveIt(selected) && !baseline.deployed(site.object))) return undefined;
  return `the pods of ${nameOf(owner.object)} ${haveIt(running.labels) ? `may not all have it: ${doubt}` : 'do not have it yet'}`;
}

function isDeployedWith(site: Site, addition: readonly Requirement[], { baseline }: Context): boolean {
  const deployed = baseline?.deployedSite(site)?.selector;
  return deployed !== undefined && selectorOf([...deployed.requirements, ...addition]).key === deployed.key;
}

function edit(site: Site, requirement: Requirement): Edit {
  const label = pinnedLabel(requirement);
  if (label) return setLabel(site.object, labelsPath(site), label);
  const path = [...site.path, 'matchExpressions'];
  const present = (valueAt(site.object.body, path) ?? []) as Value[];
  return { object: site.object, path, value: [...present, { ...requirement, values: [...requirement.values] }] };
}

/** A term in a pod spec is part of a template, and changing that has a cost of its own. */
function obstacleInTemplate(site: Site, problem: string, context: Context): Finding | undefined {
  const holder = workloadOf(site.object);
  if (holder?.kind.frozen)
    return finding(
      'uneditable-selector',
      'warning',
      site,
      `${problem} The pod spec of a ${site.object.kind} is immutable.`,
      'Narrow it at its source.',
    );
  const downtime = holder && restartObstacle(holder, context);
  return downtime
    ? finding(
        'wide-selector',
        'warning',
        site,
        `${problem} Narrowing it restarts the pods, and ${downtime}.`,
        ALLOW_RESTART_REMEDY,
      )
    : undefined;
}

/** A Service that is meant for a workload with no replicas is served by the others, and may rely on that. */
function wouldIdle({ site, owners, evidence }: Intent, { inventory, baseline, settings }: Context): boolean {
  const isIdle = (workload: Workload): boolean =>
    [workload, ...inventory.controllersOf(workload)].every(
      ({ object }) => valueAt(object.body, ['spec', 'replicas']) === 0,
    );
  return (
    site.location.role === 'service' &&
    evidence !== 'targets annotation' &&
    !isScaffold(site.selector, settings) &&
    baseline?.deployed(site.object) !== undefined &&
    owners.every(isIdle)
  );
}

function describeProblem({ site, owners, evidence }: Intent, { inventory, settings }: Context): string {
  const reach = inventory.reach(site);
  const start = `The selector ${formatSelector(site.selector)} is meant for ${names(owners)} (by ${evidence})`;
  if (reach.length > owners.length)
    return `${start} but also reaches ${otherNames(reach, owners)}: ${consequenceOf(site, inventory)}.`;
  return isScaffold(site.selector, settings)
    ? `${start}, but next to any other scaffolded operator ${consequenceOf(site, inventory)}.`
    : `${start} and follows its selector.`;
}

/** Narrows a follower to its owners, or says why not yet. Returns whether it is, or will be, narrowed. */
export function narrow(intent: Intent, identities: Identities, context: Context, outcome: Outcome): boolean {
  const { site, owners } = intent;
  const { inventory } = context;
  const problem = describeProblem(intent, context);
  const decline = (remark: Finding | undefined): false => {
    if (remark) outcome.findings.push(remark);
    return false;
  };
  const isWide = inventory.reach(site).length > owners.length;
  if (!isEditable(site))
    return decline(
      finding(
        'uneditable-selector',
        'warning',
        site,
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
            site,
            `${problem} ${cause}`,
            identities.unlabelled.has(owners[0] as Workload)
              ? `See the finding on ${names(owners.slice(0, 1))}.`
              : 'Give those pods a label, and add it to this selector.',
          ),
    );
  }
  const added = formatSelector({ requirements: addition });
  const isDeployed = isDeployedWith(site, addition, context);
  if (!isDeployed) {
    const obstacle = obstacleInTemplate(site, problem, context);
    if (obstacle) return decline(obstacle);
    if (isWide && wouldIdle(intent, context)) {
      const message = `${problem} It is left as it is: ${names(owners)} has no replicas, so it would have no endpoints.`;
      return decline(finding('wide-selector', 'warning', site, message, `List whom it is meant for in ${TARGETS}.`));
    }
    const wait = owners.map((owner) => reasonToWait(site, owner, addition, context)).find(Boolean);
    if (wait) {
      outcome.findings.push(
        finding(
          'unfinished-fix',
          'warning',
          site,
          `${problem} Step 1 of 2: it cannot ask for ${added} while ${wait}.`,
          NEXT_STEP,
        ),
      );
      return true;
    }
  }
  const step = !isDeployed && context.baseline?.deployed(site.object) ? 'Step 2 of 2: added' : 'Added';
  outcome.edits.push(...addition.map((requirement) => edit(site, requirement)));
  outcome.aims.push({ site, reach: owners });
  outcome.findings.push(
    finding(
      'wide-selector',
      'fixed',
      site,
      `${problem} ${step} ${added}${step !== 'Added' && site.location.role === 'placement' ? ', which restarts the pods' : ''}.`,
    ),
  );
  return true;
}
