import { append, groupBy, memoize, unique } from '../../collections.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { NAME_KEY, withLabels, type Labels } from '../../kubernetes/labels.ts';
import { matches, queryOf } from '../../kubernetes/selectors/query.ts';
import { runTimeMatch } from '../../kubernetes/selectors/run-time.ts';
import { binds, describeSelector, isEditable, labelsPath, type Selector } from '../../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../../kubernetes/workloads/workload.ts';
import { valueAt, type Mapping } from '../../manifests/value.ts';
import { describeHarm, harmOfEditing, harmOfSetting, type Harm } from '../../replay/harm.ts';
import { annotationAt, chosenName, declaredTargets, NAME, TARGETS } from '../annotations.ts';
import type { Context } from '../context.ts';
import { names, some } from '../phrases.ts';
import {
  finding,
  METADATA_LABELS,
  podLabelsOf,
  setLabel,
  type Decided,
  type Edit,
  type Finding,
  type Rewrite,
} from '../rule.ts';
import { setOf } from './collisions.ts';
import { mayLabel } from './exemptions.ts';
import { findOwner, targetedIn } from './owners.ts';

type Reach = readonly Workload[];
type Expression = { key: string; operator: string; values?: string[] };

/** The labels of each workload's pods once it is renamed. */
type Renames = ReadonlyMap<Workload, Labels>;

type RenameObstacle =
  | { reason: 'loses-pods' | 'uneditable' | 'immutable' | 'shared' | 'gains-requests'; selector: Selector }
  | { reason: 'harm'; harm: Harm };

export type RenameDecision = { workload: Workload; name: string } & (
  (Decided<'renamed'> & { policies: Selector[] }) | (Decided<'not-renamed'> & { obstacles: RenameObstacle[] })
);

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
function intendedBy(selector: Selector, context: Context): Reach {
  const { inventory } = context;
  const reach = runTimeMatch(selector, inventory)?.workloads ?? inventory.reach(selector);
  const { role } = selector.location;
  if (role === 'controller') {
    const own = inventory.workloadRunBy(selector.object);
    return own && setOf(reach).has(own) ? [own] : [];
  }
  if (declaredTargets(selector.object)) return targetedIn(selector.object, reach, inventory);
  const owner = role === 'subject' || role === 'peer' ? undefined : findOwner(selector, reach, context);
  return owner ? [owner.workload] : reach;
}

/** Why the selector cannot follow the workload to its new name, if it cannot. */
function obstacleTo(selector: Selector, workload: Workload, context: Context): RenameObstacle | undefined {
  const { inventory, baseline, harms } = context;
  if (!workload.labels.has(NAME_KEY)) return { reason: 'loses-pods', selector };
  if (!inventory.owns(selector.object) || !isEditable(selector)) return { reason: 'uneditable', selector };
  const harm = harmOfEditing(selector, harms);
  if (harm) return { reason: 'harm', harm };
  const isFixed =
    workloadOf(selector.object)?.kind.immutableTemplate &&
    baseline?.deployedSelector(selector)?.query.key === selector.query.key;
  return isFixed ? { reason: 'immutable', selector } : undefined;
}

function findRenames(context: Context): Renames {
  const renames = new Map<Workload, Labels>();
  for (const workload of context.inventory.workloads) {
    const { object, labels, kind } = workload;
    const name = chosenName(object);
    if (name === undefined || name === labels.get(NAME_KEY) || !kind.takesIdentity) continue;
    if (context.inventory.owns(object) && !object.encrypted && mayLabel(workload, context))
      renames.set(workload, withLabels(labels, [{ key: NAME_KEY, value: name }]));
  }
  return renames;
}

/** Edits for the selectors that name a renamed workload, and for each workload what stands in the way. */
function followRenames(renames: Renames, context: Context): [Edit[], Map<Workload, RenameObstacle[]>] {
  const { inventory } = context;
  const edits: Edit[] = [];
  const obstacles = new Map<Workload, RenameObstacle[]>();
  const renamedIn = memoize((reach: Reach) => reach.filter((workload) => renames.has(workload)));
  const isNotYetRenamed = (workload: Workload): boolean =>
    context.baseline !== undefined &&
    context.baseline.deployedWorkload(workload)?.labels.get(NAME_KEY) !== chosenName(workload.object);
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
    const { fixed = selector.query } = runTimeMatch(selector, inventory) ?? {};
    const moved = renamedIn(concerned).filter(
      (workload) =>
        matches(fixed, workload.labels) !== matches(fixed, renames.get(workload) as Labels) &&
        (binds(selector, workload.object.namespace) || isNotYetRenamed(workload)),
    );
    if (moved.length === 0) continue;
    const replaced = replaceNames(selector, (name) => newNames(byOldName(concerned).get(name)) ?? [name]);
    edits.push(...replaced);
    for (const workload of moved) {
      const obstacle: RenameObstacle | undefined =
        excludes && matches(selector.query, workload.labels)
          ? { reason: 'loses-pods', selector }
          : obstacleTo(selector, workload, context);
      if (obstacle || replaced.length === 0) append(obstacles, workload, obstacle ?? { reason: 'shared', selector });
    }
  }
  return [edits, obstacles];
}

function selectorsGained(
  workload: Workload,
  labels: Labels,
  inventory: Inventory,
  role: 'service' | 'subject',
): Selector[] {
  const groups = inventory.selectorsOver('pods', role).selecting(labels, workload.object.namespace);
  return groups.filter(([{ query }]) => !matches(query, workload.labels)).flat();
}

/** A Service of other pods, in the input or only deployed, that the new name would bring the workload under. */
function serviceGained(workload: Workload, renames: Renames, { inventory, baseline }: Context): Selector | undefined {
  const renamed = new Set([...renames.keys()].map(({ object }) => object.id));
  const gainedIn = (each: Inventory): Selector[] =>
    selectorsGained(workload, renames.get(workload) as Labels, each, 'service').filter((selector) =>
      each.reach(selector).some(({ object }) => !renamed.has(object.id)),
    );
  return (
    gainedIn(inventory)[0] ?? (baseline && gainedIn(baseline.inventory).find(({ object }) => !inventory.get(object.id)))
  );
}

function decide(context: Context): RenameDecision[] {
  const renames = findRenames(context);
  if (renames.size === 0) return [];
  const [selectorEdits, obstacles] = followRenames(renames, context);
  const renamed = [...renames].map(([workload, labels]): RenameDecision => {
    const { object, labelsPath } = workload;
    const name = labels.get(NAME_KEY) as string;
    const harm = harmOfSetting(object, NAME_KEY, context.harms);
    if (harm) append(obstacles, workload, { reason: 'harm', harm });
    const gained = serviceGained(workload, renames, context);
    if (gained) append(obstacles, workload, { reason: 'gains-requests', selector: gained });
    const own = [labelsPath, METADATA_LABELS].map((path) => setLabel(object, path, { key: NAME_KEY, value: name }));
    // A shared selector is rewritten once for all of the new names, so the renames stand or fall together.
    return {
      type: 'renamed',
      object,
      workload,
      name,
      policies: selectorsGained(workload, labels, context.inventory, 'subject'),
      edits: [...selectorEdits.splice(0), ...own],
    };
  });
  if (obstacles.size === 0) return renamed;
  return renamed.flatMap(({ object, workload, name }) =>
    obstacles.has(workload)
      ? { type: 'not-renamed', object, workload, name, obstacles: obstacles.get(workload) ?? [] }
      : [],
  );
}

function describeObstacle(obstacle: RenameObstacle, old: string | undefined): string {
  if (obstacle.reason === 'harm') {
    const { harm } = obstacle;
    return harm.reason === 'downtime'
      ? `that restarts the pods of ${names([harm])}, and ${harm.downtime}`
      : describeHarm(harm)[0];
  }
  const selector = describeSelector(obstacle.selector);
  return {
    'loses-pods': `${selector} would no longer select its pods`,
    uneditable: `${selector} selects on ${old} and cannot be edited from here`,
    immutable: `${selector} is immutable`,
    shared: `${selector} selects several workloads by name, and has no ${TARGETS}`,
    'gains-requests': `${selector} would send it the requests of other pods`,
  }[obstacle.reason];
}

function describe(decision: RenameDecision): Finding[] {
  const { object, workload, name } = decision;
  const old = workload.labels.get(NAME_KEY);
  if (decision.type === 'renamed') {
    const inPlace = old === undefined ? '' : `, in place of ${old} here and in the selectors that follow it`;
    const message = `Set ${NAME_KEY}=${name}, as ${NAME} asks${inPlace}.`;
    const gains = `By the name ${name}, its pods come under ${names(decision.policies)}, and may lose traffic that is not allowed there.`;
    const warnings =
      decision.policies.length > 0 ? [finding('wide-selector', 'warning', podLabelsOf(workload), gains)] : [];
    return [finding('selector-collision', 'fixed', podLabelsOf(workload), message), ...warnings];
  }
  const message = `${NAME} cannot name it ${name}: ${some(unique(decision.obstacles.map((each) => describeObstacle(each, old))), String)}.`;
  // For an object that is not known, no-baseline says whether the run is refused.
  const isUnknown = decision.obstacles.every((each) => each.reason === 'harm' && each.harm.reason === 'unknown');
  const remedy =
    'Remove the annotation, or change what is in the way first. "syncguard migrate" renames a deployed workload.';
  return [finding('invalid-annotation', isUnknown ? 'warning' : 'error', annotationAt(object, NAME), message, remedy)];
}

/** `syncguard.dev/name` replaces the name label everywhere in the input that selects on it. */
export const renameWorkloads: Rewrite<RenameDecision> = { waivedBy: null, isRequested: true, decide, describe };
