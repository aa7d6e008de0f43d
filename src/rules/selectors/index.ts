import { memoize, only } from '../../collections.ts';
import { formatLabels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { narrowed } from '../../kubernetes/selectors.ts';
import { inScope, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { programOf, type Workload } from '../../kubernetes/workloads.ts';
import { mayEqual } from '../../manifests/placeholders.ts';
import { asWritten, invalidAnnotation, isWaived, targetsOf, TARGETS } from '../annotations.ts';
import { names } from '../phrases.ts';
import { emptyOutcome, finding, setLabel, type Context, type Finding, type Outcome, type Rewrite } from '../rule.ts';
import { earlierLabels, type EarlierLabel } from './earlier.ts';
import { isScaffold } from './collisions.ts';
import { byProgram, FollowerJudge, type Intent } from './followers.ts';
import { isLeftAlone, planIdentities, type Identities } from './identity.ts';
import { MonitorPlanner } from './monitors.ts';
import { narrow } from './narrowing.ts';
import { warnOfNeighbors } from './neighbors.ts';
import { byTargetKey } from './owners.ts';
import { unisolated, weighPolicies } from './policies.ts';

function keepEarlier({ site, workload, label }: EarlierLabel, { inventory }: Context, outcome: Outcome): void {
  // Where the pods write the value as a placeholder, the selector must too.
  const own = { key: label.key, value: workload.labels.get(label.key) as string };
  const reach = inventory.reach(site, narrowed(site.selector, [own]));
  outcome.edits.push(setLabel(site.object, labelsPath(site), own));
  outcome.aims.push({ site, reach });
  if (site.location.role !== 'controller')
    outcome.attributions.push({ site, owners: [workload], evidence: 'its deployed selector' });
  outcome.findings.push(
    finding('deployed-identity', 'fixed', site, `Kept ${formatLabels([own])}, which its deployed selector holds.`),
  );
}

/** A Service stays narrowed, so a canary that is added later gets no traffic from it. */
function newVariantsLeftOut(earlier: readonly EarlierLabel[], { inventory, baseline, settings }: Context): Finding[] {
  const undeployed = memoize((variants: readonly Workload[]) =>
    variants.filter(({ object }) => inventory.owns(object) && !baseline?.deployed(object)),
  );
  return earlier.flatMap(({ site, workload, label }) => {
    if (site.location.role !== 'service' || isScaffold(site.selector, settings)) return [];
    const left = undeployed(byProgram(inventory.reach(site)).get(programOf(workload)) ?? []).find(
      ({ labels }) => labels.get(label.key) !== label.value,
    );
    if (!left) return [];
    const message = `It stays narrowed to ${names([workload])}, so ${names([left])}, a new variant of that program, gets no traffic from it.`;
    return finding('wide-selector', 'warning', site, message, `If that is a canary, list both in ${TARGETS}.`);
  });
}

function findIntents(sites: readonly Site[], judge: FollowerJudge, context: Context, outcome: Outcome): Intent[] {
  const { inventory, settings } = context;
  const areOurs = memoize((owners: readonly Workload[]) =>
    owners.every((owner) => inventory.owns(owner.object) && !isLeftAlone(owner, context)),
  );
  return sites.flatMap((site) => {
    if (isWaived(site.object, 'wide-selector', settings)) return [];
    const verdict = judge.judge(site);
    if (verdict && 'rule' in verdict) outcome.findings.push(verdict);
    if (!verdict || 'rule' in verdict) return [];
    outcome.attributions.push(verdict);
    const isAsked = verdict.evidence === 'targets annotation';
    return isAsked || areOurs(verdict.owners) ? [verdict] : [];
  });
}

function checkTargets(monitors: MonitorPlanner, { inventory }: Context): Finding[] {
  return inventory.objects.flatMap((object) => {
    const targets = targetsOf(object);
    const sites = targets ? inventory.sitesOf(object).filter(({ location }) => location.role !== 'controller') : [];
    const reaches = (site: Site, target: string): boolean =>
      site.location.target === 'services'
        ? monitors.knows(site, target)
        : byTargetKey(inventory)(inventory.reach(site)).has(target);
    const missed = targets?.find((target) => !sites.some((site) => reaches(site, target)));
    const reached = sites.map((site) => inventory.targetsOf(site)).find((reach) => reach.length > 0);
    if (missed === undefined || sites.length === 0) return [];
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
  return inventory.sites
    .filter(
      (site) =>
        site.opaque !== undefined &&
        inventory.owns(site.object) &&
        namespaces.some((namespace) => inScope(site.scope, namespace)),
    )
    .map((site) =>
      finding(
        'not-compared',
        'warning',
        site,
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

  const settled = new Set(earlier.map(({ site }) => site));
  const followers = inventory.sites.filter(
    (site) => site.location.role !== 'controller' && inventory.owns(site.object) && !settled.has(site),
  );
  const judge = new FollowerJudge(context, identities);
  const intents = findIntents(
    followers.filter(({ location }) => location.target !== 'services'),
    judge,
    context,
    outcome,
  );
  const policies = weighPolicies(intents, judge, context);
  const serviceOwners = new Map<KubeObject, Workload>(earlier.map(({ site, workload }) => [site.object, workload]));
  const told = new Set<readonly Workload[]>();
  for (const intent of intents.filter(({ site }) => !policies.held.has(site))) {
    const { site, owners } = intent;
    const left = policies.left.get(site) ?? [];
    if (narrow(intent, identities, context, outcome) && left.length > 0 && !told.has(left)) {
      told.add(left);
      outcome.findings.push(unisolated(site, left));
    }
    if (only(owners)) serviceOwners.set(site.object, owners[0] as Workload);
  }

  const monitors = new MonitorPlanner(context, identities, judge, serviceOwners, outcome);
  for (const site of followers.filter(({ location }) => location.target === 'services')) monitors.plan(site);
  const remarks = [
    policies.findings,
    newVariantsLeftOut(earlier, context),
    checkTargets(monitors, context),
    warnOfNeighbors(judge, context),
    noteExpressions(identities, context),
  ];
  return { ...outcome, findings: [outcome.findings, ...remarks].flat() };
};
