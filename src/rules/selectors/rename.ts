import { append, groupBy, memoize, unique } from '../../collections.ts';
import { NAME_KEY, withLabels, type Labels } from '../../kubernetes/labels.ts';
import { holds, matches, queryOf } from '../../kubernetes/selectors/query.ts';
import { describeSelector, isEditable, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { valueAt, type Mapping } from '../../manifests/value.ts';
import { chosenName, declaredTargets, invalidAnnotation, isWaived, NAME, TARGETS } from '../annotations.ts';
import { some } from '../phrases.ts';
import { restartObstacle } from '../restarts.ts';
import { emptyOutcome, finding, METADATA_LABELS, setLabel, type Context, type Edit, type Rewrite } from '../rule.ts';
import { setOf } from './collisions.ts';
import { findOwner, targetedIn } from './owners.ts';

type Reach = readonly Workload[];
type Expression = { key: string; operator: string; values?: string[] };

/** The labels of each workload's pods once it is renamed. */
type Renames = ReadonlyMap<Workload, Labels>;

const isNameKey = (key: string): boolean => key.replace(/^(k8s|any):/, '') === NAME_KEY;

/** Edits that put `valuesFor(name)` wherever the selector lists a name. None if its syntax cannot say that. */
function replaceNames(selector: Selector, valuesFor: (name: string) => string[]): Edit[] {
  const { object, location } = selector;
  const path = [...selector.path, 'matchExpressions'];
  const written = location.syntax === 'map' ? [] : ((valueAt(object.body, path) ?? []) as Expression[]);
  const expressions = written.map((each) =>
    isNameKey(each.key) && each.values ? { ...each, values: unique(each.values.flatMap(valuesFor)) } : each,
  );
  const edits: Edit[] = expressions.length > 0 ? [{ object, path, value: expressions }] : [];
  const labels = Object.entries((valueAt(object.body, labelsPath(selector)) ?? {}) as Mapping);
  const [key, old] = labels.find(([each]) => isNameKey(each)) ?? [];
  if (key === undefined) return edits;
  const values = valuesFor(old as string);
  if (values.length === 1)
    return [...edits, setLabel(object, labelsPath(selector), { key, value: values[0] as string })];
  if (location.syntax === 'map') return [];
  return [
    { object, path: labelsPath(selector), value: Object.fromEntries(labels.filter(([each]) => each !== key)) },
    { object, path, value: [...expressions, { key, operator: 'In', values }] },
  ];
}

/** Whom the selector is to keep reaching. Where nothing says, everyone that it reaches now. */
function intendedBy(selector: Selector, { inventory }: Context): Reach {
  const reach = inventory.reach(selector);
  const { role } = selector.location;
  if (role === 'controller') {
    const own = inventory.workloadRunBy(selector.object);
    return own && setOf(reach).has(own) ? [own] : [];
  }
  if (declaredTargets(selector.object)) return targetedIn(selector.object, reach, inventory);
  const owner = role === 'subject' || role === 'peer' ? undefined : findOwner(selector, reach, inventory);
  return owner ? [owner.workload] : reach;
}

/** Why the selector cannot follow the workload to its new name, if it cannot. */
function obstacleTo(selector: Selector, workload: Workload, renamed: Labels, context: Context): string | undefined {
  const { inventory, baseline } = context;
  const old = workload.labels.get(NAME_KEY);
  const { role } = selector.location;
  if (old === undefined) return `${describeSelector(selector)} would no longer select its pods`;
  if (!inventory.owns(selector.object) || !isEditable(selector))
    return `${describeSelector(selector)} selects on ${old} and cannot be edited from here`;
  const deployed = baseline?.deployedSelector(selector)?.query;
  // The deployed selector may also hold an identity label that the pods have yet to get back.
  const takesNewName = deployed?.requirements.every((each) => each.key !== NAME_KEY || holds(each, renamed));
  if (!deployed || takesNewName === matches(selector.query, workload.labels)) return undefined;
  const holder = workloadOf(selector.object);
  if (holder?.kind.immutableTemplate) return `${describeSelector(selector)} is immutable`;
  if (role === 'placement') {
    const downtime = holder && restartObstacle(holder, context);
    return downtime && `changing ${describeSelector(selector)} would restart its pods, and ${downtime}`;
  }
  const running = baseline?.deployedWorkload(workload);
  return running && matches(deployed, running.labels)
    ? `the deployed selector of ${describeSelector(selector)} holds ${old}, and ${role === 'controller' ? 'is immutable' : 'would be without pods during the rollout'}`
    : undefined;
}

function findRenames({ inventory, settings }: Context): Renames {
  const renames = new Map<Workload, Labels>();
  for (const workload of inventory.workloads) {
    const { object, labels, kind } = workload;
    const name = chosenName(object);
    if (name === undefined || name === labels.get(NAME_KEY) || !kind.takesIdentity) continue;
    if (inventory.owns(object) && !object.encrypted && !isWaived(object, 'selector-collision', settings))
      renames.set(workload, withLabels(labels, [{ key: NAME_KEY, value: name }]));
  }
  return renames;
}

/** Edits for the selectors that name a renamed workload, and for each workload what stands in the way. */
function followRenames(renames: Renames, context: Context): { edits: Edit[]; obstacles: Map<Workload, string[]> } {
  const { inventory } = context;
  const edits: Edit[] = [];
  const obstacles = new Map<Workload, string[]>();
  const renamedIn = memoize((reach: Reach) => reach.filter((workload) => renames.has(workload)));
  const byOldName = memoize((reach: Reach) => groupBy(reach, ({ labels }) => labels.get(NAME_KEY)));
  const newNames = (workloads: Reach | undefined): string[] | undefined =>
    workloads && unique(workloads.map((each) => (renames.get(each) ?? each.labels).get(NAME_KEY) as string)).sort();
  for (const selector of inventory.selectors) {
    const { requirements } = selector.query;
    const onName = requirements.filter(({ key }) => key === NAME_KEY);
    if (onName.length === 0) continue;
    // A selector that shuts a name out is about the pods that it would reach otherwise.
    const excludes = onName.every(({ operator }) => operator === 'NotIn');
    const concerned = excludes
      ? inventory.reach(selector, queryOf(requirements.filter(({ key }) => key !== NAME_KEY)))
      : intendedBy(selector, context);
    const moved = renamedIn(concerned).filter(
      (workload) =>
        matches(selector.query, workload.labels) !== matches(selector.query, renames.get(workload) as Labels),
    );
    if (moved.length === 0) continue;
    const replaced = replaceNames(selector, (name) => newNames(byOldName(concerned).get(name)) ?? [name]);
    edits.push(...replaced);
    for (const workload of moved) {
      const obstacle =
        excludes && matches(selector.query, workload.labels)
          ? `${describeSelector(selector)} would no longer select its pods`
          : obstacleTo(selector, workload, renames.get(workload) as Labels, context);
      if (obstacle) append(obstacles, workload, obstacle);
      else if (replaced.length === 0)
        append(
          obstacles,
          workload,
          `${describeSelector(selector)} selects several workloads by name, and has no ${TARGETS}`,
        );
    }
  }
  return { edits, obstacles };
}

/** A Service of other pods that the new name would bring the workload under. */
function serviceGained(
  { object, labels }: Workload,
  renamed: Labels,
  renames: Renames,
  { inventory }: Context,
): Selector | undefined {
  return inventory
    .selectorsOver('pods', 'service')
    .selecting(renamed, object.namespace)
    .map(([selector]) => selector)
    .find(
      (selector) => !matches(selector.query, labels) && inventory.reach(selector).some((each) => !renames.has(each)),
    );
}

/** `syncguard.dev/name` replaces the name label everywhere in the input that selects on it. */
export const renameWorkloads: Rewrite = (context) => {
  const outcome = emptyOutcome();
  const renames = findRenames(context);
  if (renames.size === 0) return outcome;
  const { edits, obstacles } = followRenames(renames, context);
  for (const [workload, renamed] of renames) {
    const { object } = workload;
    const [old, name] = [workload.labels.get(NAME_KEY), renamed.get(NAME_KEY) as string];
    const isRunning = context.baseline?.deployedWorkload(workload)?.labels.get(NAME_KEY) === name;
    const downtime = !isRunning && restartObstacle(workload, context);
    if (downtime) append(obstacles, workload, `it would restart the pods, and ${downtime}`);
    const gained = serviceGained(workload, renamed, renames, context);
    if (gained) append(obstacles, workload, `${describeSelector(gained)} would send it the requests of other pods`);
    const label = { key: NAME_KEY, value: name };
    edits.push(setLabel(object, workload.labelsPath, label), setLabel(object, METADATA_LABELS, label));
    const inPlace = old === undefined ? '' : `, in place of ${old} here and in the selectors that follow it`;
    const message = `Set ${NAME_KEY}=${name}, as ${NAME} asks${inPlace}.`;
    outcome.findings.push(finding('selector-collision', 'fixed', { object, path: workload.labelsPath }, message));
  }
  if (obstacles.size === 0) return { ...outcome, edits };
  // A shared selector was rewritten for all of the new names, so one refusal withdraws every rename.
  const refusals = [...obstacles].map(([{ object }, reasons]) =>
    invalidAnnotation(
      object,
      NAME,
      `cannot name it ${chosenName(object)}: ${some(reasons, String)}.`,
      'Remove the annotation, or change what is in the way first. "syncguard migrate" renames a deployed workload.',
    ),
  );
  return { ...outcome, findings: refusals };
};
