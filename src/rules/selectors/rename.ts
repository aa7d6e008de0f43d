import { NAME_KEY, withLabels } from '../../kubernetes/labels.ts';
import { matches } from '../../kubernetes/selectors.ts';
import { describeSite, isEditable, labelsPath, type Site } from '../../kubernetes/sites.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads.ts';
import { valueAt, type Value } from '../../manifests/value.ts';
import { chosenName, invalidAnnotation, isWaived, NAME, targetKey, targetsOf, TARGETS } from '../annotations.ts';
import { some } from '../phrases.ts';
import { restartObstacle } from '../restarts.ts';
import { emptyOutcome, finding, METADATA_LABELS, setLabel, type Context, type Edit, type Rewrite } from '../rule.ts';
import { findOwner } from './owners.ts';

type Renames = ReadonlyMap<Workload, string>;

/** Edits that make the site ask for one of `values`, wherever it asked for `old`. None if its syntax cannot. */
function retarget(site: Site, old: string, values: readonly string[]): Edit[] {
  const { object, path } = site;
  const labels = valueAt(object.body, labelsPath(site)) as Record<string, Value> | undefined;
  const expressions = (
    site.location.syntax === 'map' ? undefined : valueAt(object.body, [...path, 'matchExpressions'])
  ) as { key: string; operator: string; values?: string[] }[] | undefined;
  const key = Object.keys(labels ?? {}).find((each) => each.replace(/^(k8s|any):/, '') === NAME_KEY);
  if (key !== undefined && values.length === 1)
    return [setLabel(object, labelsPath(site), { key, value: values[0] as string })];
  if (site.location.syntax === 'map') return [];
  const updated = (expressions ?? []).map((each) =>
    each.key.endsWith(NAME_KEY) && each.values?.includes(old)
      ? { ...each, values: each.values.flatMap((value) => (value === old ? values : value)) }
      : each,
  );
  if (key === undefined) return [{ object, path: [...path, 'matchExpressions'], value: updated }];
  const rest = Object.fromEntries(Object.entries(labels ?? {}).filter(([each]) => each !== key));
  return [
    { object, path: labelsPath(site), value: rest },
    { object, path: [...path, 'matchExpressions'], value: [...updated, { key, operator: 'In', values: [...values] }] },
  ];
}

/** Whom the site is to keep reaching. Where nothing says, everyone that it reaches now. */
function intendedBy(site: Site, { inventory }: Context): readonly Workload[] {
  const reach = inventory.reach(site);
  const { role } = site.location;
  const targets = targetsOf(site.object);
  if (role === 'controller') return reach.filter((workload) => workload === inventory.workloadRunBy(site.object));
  if (targets) return reach.filter(({ object }) => targets.includes(targetKey(object)));
  const owner = role === 'subject' || role === 'peer' ? undefined : findOwner(site, reach, inventory);
  return owner ? [owner.workload] : reach;
}

function follow(site: Site, workload: Workload, renames: Renames, context: Context): Edit[] | string {
  const old = workload.labels.get(NAME_KEY);
  const name = renames.get(workload) as string;
  const intended = intendedBy(site, context);
  if (!intended.includes(workload)) return [];
  const asksForOld = site.selector.requirements.some(({ key, operator }) => key === NAME_KEY && operator === 'In');
  if (old === undefined || !asksForOld) return `${describeSite(site)} would no longer select its pods`;
  if (!context.inventory.owns(site.object) || !isEditable(site))
    return `${describeSite(site)} selects on ${old} and cannot be edited from here`;
  const deployed = context.baseline?.deployedSite(site);
  const running = context.baseline?.deployedWorkload(workload);
  const renamed = withLabels(workload.labels, [{ key: NAME_KEY, value: name }]);
  if (
    deployed &&
    running &&
    site.location.role !== 'placement' &&
    !matches(deployed.selector, renamed) &&
    matches(deployed.selector, running.labels)
  ) {
    return `the deployed selector of ${describeSite(site)} holds ${old}, and ${site.location.role === 'controller' ? 'is immutable' : 'would be without pods during the rollout'}`;
  }
  if (deployed && workloadOf(site.object)?.kind.frozen && !matches(deployed.selector, renamed))
    return `${describeSite(site)} is immutable`;
  const values = new Set(
    intended.filter(({ labels }) => labels.get(NAME_KEY) === old).map((each) => renames.get(each) ?? old),
  );
  const edits = retarget(site, old, [...values].sort());
  return edits.length > 0
    ? edits
    : `${describeSite(site)} selects several workloads by ${old}. Name its owner in ${TARGETS}`;
}

/** `syncguard.dev/name` replaces the name label everywhere in the input that selects on it. */
export const renameWorkloads: Rewrite = (context) => {
  const { inventory, settings, baseline } = context;
  const outcome = emptyOutcome();
  const renames = new Map<Workload, string>();
  for (const workload of inventory.workloads) {
    const { object, labels, kind } = workload;
    const name = chosenName(object);
    const canEdit =
      inventory.owns(object) &&
      kind.role === 'server' &&
      !object.encrypted &&
      !isWaived(object, 'selector-collision', settings);
    if (name !== undefined && canEdit && labels.get(NAME_KEY) !== name) renames.set(workload, name);
  }
  for (const [workload, name] of renames) {
    const { object, labels } = workload;
    const label = { key: NAME_KEY, value: name };
    const old = labels.get(NAME_KEY);
    const affected = inventory.selectorsOver('pods').affected(labels, withLabels(labels, [label]), object.namespace);
    const results = affected
      .filter(({ selector }) => matches(selector, labels))
      .map((site) => follow(site, workload, renames, context));
    const downtime =
      baseline?.deployedWorkload(workload)?.labels.get(NAME_KEY) !== name && restartObstacle(workload, context);
    const obstacles = [
      ...results.filter((result) => typeof result === 'string'),
      ...(downtime ? [`it would restart the pods, and ${downtime}`] : []),
    ];
    if (obstacles.length > 0) {
      outcome.findings.push(
        invalidAnnotation(
          object,
          NAME,
          `cannot name it ${name}: ${some(obstacles, String)}.`,
          'Remove the annotation, or change what is in the way first.',
        ),
      );
      continue;
    }
    outcome.edits.push(
      setLabel(object, workload.labelsPath, label),
      setLabel(object, METADATA_LABELS, label),
      ...results.filter((result) => typeof result !== 'string').flat(),
    );
    outcome.findings.push(
      finding(
        'selector-collision',
        'fixed',
        { object, path: workload.labelsPath },
        `Set ${NAME_KEY}=${name}, as ${NAME} asks${old === undefined ? '' : `, in place of ${old} here and in the selectors that follow it`}.`,
      ),
    );
  }
  // A shared selector was rewritten for all of the new names, so one refusal withdraws every rename.
  return outcome.findings.some(({ severity }) => severity === 'error') ? { ...outcome, edits: [] } : outcome;
};
