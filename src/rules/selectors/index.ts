import { memoize, only } from '../../collections.ts';
import { formatLabels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { narrowed } from '../../kubernetes/selectors/query.ts';
import { inScope, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { programOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { mayEqual } from '../../manifests/placeholders.ts';
import { asWritten, declaredTargets, invalidAnnotation, isWaived, TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { emptyOutcome, finding, setLabel, type Context, type Finding, type Outcome, type Rewrite } from '../rule.ts';
import { isScaffold } from './collisions.ts';
import { earlierLabels, type EarlierLabel } from './earlier.ts';
import { byProgram, FollowerJudge, type Intent } from './followers.ts';
import { isLeftAlone, planIdentities, type Identities } from './identity.ts';
import { MonitorPlanner } from './monitors.ts';
import { narrow } from './narrowing.ts';
import { warnOfNeighbors } from './neighbors.ts';
import { byTargetKey } from './owners.ts';
import { unisolated, weighPolicies } from './policies.ts';

function keepEarlier({ selector, workload, label }: EarlierLabel, { inventory }: Context, outcome: Outcome): void {
  // Where the pods write the value as a placeholder, the selector must too.
  const own = { key: label.key, value: workload.labels.get(label.key) as string };
  const reach = inventory.reach(selector, narrowed(selector.query, [own]));
  outcome.edits.push(setLabel(selector.object, labelsPath(selector), own));
  outcome.aims.push({ selector, reach });
  if (selector.location.role !== 'controller')
    outcome.attributions.push({ selector, owners: [workload], evidence: 'its deployed selector' });
  outcome.findings.push(
    finding('deployed-identity', 'fixed', selector, `Kept ${formatLabels([own])}, which its deployed selector holds.`),
  );
}

/** A Service stays narrowed, so a canary that is added later gets no traffic from it. */
function newVariantsLeftOut(earlier: readonly EarlierLabel[], { inventory, baseline, settings }: Context): Finding[] {
  const undeployed = memoize((variants: readonly Workload[]) =>
    variants.filter(({ object }) => inventory.owns(object) && !baseline?.deployed(object)),
  );
  return earlier.flatMap(({ selector, workload, label }) => {
    if (selector.location.role !== 'service' || isScaffold(selector.query, settings)) return [];
    const left = undeployed(byProgram(inventory.reach(selector)).get(programOf(workload)) ?? []).find(
      ({ labels }) => labels.get(label.key) !== label.value,
    );
    if (!left) return [];
    const message = `It stays narrowed to ${names([workload])}, so ${names([left])}, a new variant of that program, gets no traffic from it.`;
    return finding('wide-selector', 'warning', selector, message, `If that is a canary, list both in ${TARGETS}.`);
  });
}

function findIntents(
  selectors: readonly Selector[],
  judge: FollowerJudge,
  context: Context,
  outcome: Outcome,
): Intent[] {
  const { inventory, settings } = context;
  const areOurs = memoize((owners: readonly Workload[]) =>
    owners.every((owner) => inventory.owns(owner.object) && !isLeftAlone(owner, context)),
  );
  return selectors.flatMap((selector) => {
    if (isWaived(selector.object, 'wide-selector', settings)) return [];
    const verdict = judge.judge(selector);
    if (verdict && 'rule' in verdict) outcome.findings.push(verdict);
    if (!verdict || 'rule' in verdict) return [];
    outcome.attributions.push(verdict);
    const isAsked = verdict.evidence === 'targets annotation';
    return isAsked || areOurs(verdict.owners) ? [verdict] : [];
  });
}

function checkTargets(monitors: MonitorPlanner, { inventory }: Context): Finding[] {
  return inventory.objects.flatMap((object) => {
    const targets = declaredTargets(object);
    const selectors = targets
      ? inventory.selectorsIn(object).filter(({ location }) => location.role !== 'controller')
      : [];
    const reaches = (selector: Selector, target: string): boolean =>
      selector.location.target === 'services'
        ? monitors.knows(selector, target)
        : byTargetKey(inventory)(inventory.reach(selector)).has(target);
    const missed = targets?.find((target) => !selectors.some((selector) => reaches(selector, target)));
    const reached = selectors.map((selector) => inventory.selectedBy(selector)).find((reach) => reach.length > 0);
    if (missed === undefined || selectors.length === 0) return [];
    const problem = invalidAnnotation(
      object,
      TARGETS,
      `names ${asWritten(object, missed)}, which its selector does not reach. It reaches ${reached ? names(reached) : 'nothing in the input'}.`,
      'Write Kind/name, with any prefix or suffix that kustomize adds.',
    );
    return [reached ? problem : { ...problem, severity: 'warning' as const }];
  });
}

function noteExpressions(identities: Identities, { inventory }: Context): Finding[] {
  const namespaces = [...new Set([...identities.labels.keys()].map(({ object }) => object.namespace))];
  return inventory.selectors
    .filter(
      (selector) =>
        selector.opaque !== undefined &&
        inventory.owns(selector.object) &&
        namespaces.some((namespace) => inScope(selector.scope, namespace)),
    )
    .map((selector) =>
      finding(
        'not-compared',
        'warning',
        selector,
        'This expression is more than a conjunction, so what it reaches was not worked out, and it is not edited.',
        'Check that it reaches only the pods that it is meant for.',
      ),
    );
}

/** Gives colliding workloads an identity label, and narrows the selectors that follow them. */
export const separateSelectors: Rewrite = (context) => {
  const { inventory } = context;
  const outcome = emptyOutcome();
  const earlier = earlierLabels(context).filter(({ workload, label }) =>
    mayEqual(workload.labels.get(label.key) ?? '', label.value),
  );
  for (const each of earlier) keepEarlier(each, context, outcome);
  const identities = planIdentities(context, earlier, outcome);

  const settled = new Set(earlier.map(({ selector }) => selector));
  const followers = inventory.selectors.filter(
    (selector) => selector.location.role !== 'controller' && inventory.owns(selector.object) && !settled.has(selector),
  );
  const judge = new FollowerJudge(context, identities);
  const intents = findIntents(
    followers.filter(({ location }) => location.target !== 'services'),
    judge,
    context,
    outcome,
  );
  const policies = weighPolicies(intents, judge, context);
  const serviceOwners = new Map<KubeObject, Workload>(
    earlier.map(({ selector, workload }) => [selector.object, workload]),
  );
  const told = new Set<readonly Workload[]>();
  for (const intent of intents.filter(({ selector }) => !policies.held.has(selector))) {
    const { selector, owners } = intent;
    const left = policies.left.get(selector) ?? [];
    if (narrow(intent, identities, context, outcome) && left.length > 0 && !told.has(left)) {
      told.add(left);
      outcome.findings.push(unisolated(selector, left));
    }
    if (only(owners)) serviceOwners.set(selector.object, owners[0] as Workload);
  }

  const monitors = new MonitorPlanner(context, identities, judge, serviceOwners, outcome);
  for (const selector of followers.filter(({ location }) => location.target === 'services')) monitors.plan(selector);
  const remarks = [
    policies.findings,
    newVariantsLeftOut(earlier, context),
    checkTargets(monitors, context),
    warnOfNeighbors(judge, context),
    noteExpressions(identities, context),
  ];
  return { ...outcome, findings: [outcome.findings, ...remarks].flat() };
};
