import type { Baseline } from '../baseline/baseline.ts';
import { MIGRATION_KEY, migrationId } from '../baseline/migrations.ts';
import { differences } from '../kubernetes/immutability/differences.ts';
import { normalize } from '../kubernetes/immutability/normalize.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { hasLabel, listLabels, type Label } from '../kubernetes/labels.ts';
import { fieldsOf, objectId, type KubeObject } from '../kubernetes/objects.ts';
import { matches, pinnedLabels, queryOf, type LabelQuery } from '../kubernetes/selectors/query.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { toJson, valueAt, withValue, type Mapping } from '../manifests/value.ts';
import { deployedRunTimeMatch } from '../replay/gaps.ts';
import { migratedKind, POD } from './kinds.ts';
import { selectorsOverPods } from './rehearse.ts';
import { selectorMap, type ServiceMove } from './services.ts';
import { isDone, newState, type State } from './state.ts';
import { allManagedFields, successorOf } from './successor.ts';
import { IDENTITY } from './targets.ts';

export interface Migration {
  /** As the next sync will have it. */
  workload: KubeObject;
  state: State;
  /** Whether the state was found in the cluster. */
  resumed: boolean;
  /** It began with another selector or other pod labels than the input has now. */
  isSuperseded?: boolean;
  /** Reasons that it cannot go ahead. */
  blockers: string[];
  /** Reasons that it goes ahead only with consent. */
  risks: string[];
  notes: string[];
}

export function restartsPods({ old, manifest, bridged }: State): boolean {
  const template = (body: Mapping): ReturnType<typeof normalize> =>
    normalize(
      withValue(valueAt(body, ['spec', 'template']), ['metadata', 'creationTimestamp'], undefined),
      'template',
      'spec',
    );
  return bridged || differences(template(old), template(successorOf(old, manifest, '')), []).length > 0;
}

interface Sides {
  /** What is deployed, and what the next sync will apply. */
  live: Baseline;
  next: Inventory;
  before: Workload;
  after: Workload;
  /** The ids of Services that an earlier migration of this run moves. By then they no longer rest on these pods. */
  moved?: ReadonlySet<string>;
}

type Moves = Pick<State, 'services' | 'marks' | 'bridged' | 'relabel'>;

const byKey = (labels: readonly Label[]): Record<string, string> =>
  Object.fromEntries(labels.map(({ key, value }) => [key, value]));

/** What a selector asks of templates, as against labels that pods get at run time. */
function askedOfTemplates({ query }: Selector, runTimeKeys: readonly string[]): LabelQuery {
  return queryOf(query.requirements.filter(({ key }) => !runTimeKeys.includes(key)));
}

/** How one deployed Service gets from the old pods to the new ones. `undefined` if it stays as it is. */
function planService(
  selector: Selector,
  { live, next, before, after }: Sides,
): [ServiceMove, marks: Label[]] | undefined {
  const wanted = next.get(selector.object.id);
  const [target] = wanted && next.owns(wanted) ? next.selectorsIn(wanted) : [];
  const runTimeKeys = (deployedRunTimeMatch(selector, live)?.runTime ?? []).map(({ key }) => key);
  const [from, to] = [selector, target ?? selector].map((each) => askedOfTemplates(each, runTimeKeys)) as [
    LabelQuery,
    LabelQuery,
  ];
  if (!target || !matches(to, after.labels)) return undefined;
  const stillReaches = matches(from, after.labels);
  if (stillReaches && (next.reach(target).length > 1 || to.key === from.key)) return undefined;
  const final = selectorMap(target.object);
  const labels = pinnedLabels(to);
  // A running pod can gain a label. It cannot have two values for one key, and a bridge label covers that.
  const isAddable = labels.every((label) => !before.labels.has(label.key) || hasLabel(before.labels, label));
  const marks = stillReaches ? [] : isAddable ? labels : [{ key: MIGRATION_KEY, value: migrationId(after.object) }];
  const perPod = listLabels(final).filter(({ key }) => runTimeKeys.includes(key));
  const interim = stillReaches ? undefined : byKey([...marks, ...perPod]);
  const { name, body } = selector.object;
  return [{ name, interim, final: Object.fromEntries(final), managedFields: allManagedFields(body) }, marks];
}

/** Adds the Services that `planned` does not cover yet. */
function planMoves(sides: Sides, planned: Moves): Moves {
  const { live, next, before, after, moved } = sides;
  const moves = selectorsOverPods(before, live)
    .filter(({ object }) => !moved?.has(object.id))
    .filter(({ object }) => object.type === 'Service' && !planned.services.some(({ name }) => name === object.name))
    .map((selector) => planService(selector, sides))
    .filter((move) => move !== undefined);
  const marks = { ...planned.marks, ...byKey(moves.flatMap(([, labels]) => labels)) };
  const written = fieldsOf(after.object).at('spec.template.metadata.labels').stringMap();
  const ownKeys = next.controllersOf(after).flatMap(({ query }) => query.requirements.map(({ key }) => key));
  const keys = [
    ...ownKeys.filter((key) => written.has(key) || !after.labels.has(key)),
    ...moves.flatMap(([{ final }]) => Object.keys(final)).filter((key) => written.has(key)),
  ];
  return {
    services: [...planned.services, ...moves.map(([move]) => move)],
    marks,
    // A ReplicaSet's selector is immutable too, so its pods cannot take on a new value, as pods that are owned directly can.
    bridged: MIGRATION_KEY in marks && migratedKind(after.object).children !== POD,
    relabel: { ...planned.relabel, ...Object.fromEntries(keys.map((key) => [key, written.get(key) ?? null])) },
  };
}

function sidesOf(workload: KubeObject, live: Baseline, next: Inventory): Sides {
  const after = workloadOf(workload) as Workload;
  return { live, next, before: live.deployedWorkload(after) as Workload, after };
}

/** Plans the move of one deployed workload to the selector that it has in `next`. */
export function planMigration(
  workload: KubeObject,
  live: Baseline,
  next: Inventory,
  earlier: readonly Migration[] = [],
): Migration {
  const moved = earlier.flatMap((each) =>
    each.state.services.map(({ name }) => objectId('Service', each.workload.namespace, name)),
  );
  const sides = { ...sidesOf(workload, live, next), moved: new Set(moved) };
  const moves = planMoves(sides, { services: [], marks: {}, bridged: false, relabel: {} });
  const old = withValue(sides.before.object.body, ['status'], undefined) as Mapping;
  const state = newState({ old, manifest: workload.body, ...moves });
  return { workload, state, resumed: false, blockers: [], risks: [], notes: [] };
}

/** Once the new workload acts, it is too late to give its pods another label. */
function withLateServices(state: State, sides: Sides): State {
  const moves = planMoves(sides, state);
  const added = moves.services.slice(state.services.length);
  if (added.length === 0) return state;
  if (!isDone(state, 'release')) return { ...state, ...moves };
  return { ...state, services: [...state.services, ...added.map((move) => ({ ...move, interim: undefined }))] };
}

const POD_SPEC = ['spec', 'template', 'spec'];

/** A migration that has begun keeps its selector and labels. The rest of the manifest may be mended, and Services added. */
export function planRest(
  workload: KubeObject,
  begun: State,
  live: Baseline,
  next: Inventory,
  revert = false,
): Migration {
  const isSameMove = IDENTITY.every(
    (path) => differences(valueAt(begun.manifest, path), valueAt(workload.body, path), path).length === 0,
  );
  const wanted = isSameMove ? workload.body : begun.manifest;
  const manifest = revert ? (withValue(wanted, POD_SPEC, valueAt(begun.old, POD_SPEC)) as Mapping) : wanted;
  const mended = toJson(manifest) === toJson(begun.manifest) ? begun : { ...begun, manifest };
  const state = isSameMove ? withLateServices(mended, sidesOf(workload, live, next)) : mended;
  const other =
    'The input now has another selector or other pod labels. The move that has begun is finished first: run migrate again after it.';
  return {
    workload,
    state,
    resumed: true,
    isSuperseded: !isSameMove,
    blockers: [],
    risks: [],
    notes: isSameMove ? [] : [other],
  };
}
