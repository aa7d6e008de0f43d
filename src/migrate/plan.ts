import { MIGRATION_KEY, migrationId } from '../baseline/migrations.ts';
import { unique } from '../collections.ts';
import { differences } from '../kubernetes/immutability/differences.ts';
import { normalize } from '../kubernetes/immutability/normalize.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { hasLabel, listLabels, type Labels } from '../kubernetes/labels.ts';
import { fieldsOf, nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { formatQuery, matches } from '../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../kubernetes/selectors/selector.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { valueAt, withValue, type Mapping } from '../manifests/value.ts';
import { migratedKind, POD } from './kinds.ts';
import { newState, type State } from './state.ts';
import { managedFieldsOf, successorOf } from './successor.ts';

export interface Migration {
  /** As the next sync will have it. */
  workload: KubeObject;
  state: State;
  /** Whether the state was found in the cluster. */
  resumed: boolean;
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

const selectorMap = (service: KubeObject): Labels => fieldsOf(service).at('spec.selector').stringMap();

interface Sides {
  /** What is deployed, and what the next sync will apply. */
  live: Inventory;
  next: Inventory;
  before: Workload;
  after: Workload;
}

/** The deployed selectors, other than controllers', that reach the workload's pods. */
function selectorsReaching({ live, before }: Sides): Selector[] {
  return live
    .selectorsOver('pods')
    .selecting(before.labels, before.object.namespace)
    .flat()
    .filter(({ location, object }) => location.role !== 'controller' && object.id !== before.object.id);
}

function planServices(
  sides: Sides,
  migration: Pick<Migration, 'blockers' | 'notes'>,
): Pick<State, 'services' | 'marks' | 'bridged'> {
  const { live, next, before, after } = sides;
  const bridge = { [MIGRATION_KEY]: migrationId(after.object) };
  const services = selectorsReaching(sides)
    .filter(({ object }) => object.type === 'Service')
    .flatMap((selector): State['services'] => {
      const wanted = next.get(selector.object.id);
      const [target] = wanted && next.owns(wanted) ? next.selectorsIn(wanted) : [];
      const stillReaches = matches(selector.query, after.labels);
      if (!target || !matches(target.query, after.labels)) {
        if (!stillReaches && live.reach(selector).every((each) => each === before || each.kind.runsToCompletion)) {
          migration.blockers.push(
            `${nameOf(selector.object)} would be left without pods: ${formatQuery(selector.query)} does not match the new ones, and the input does not move it to them.`,
          );
        }
        return [];
      }
      const isShared = next.reach(target).length > 1;
      if (stillReaches && (isShared || target.query.key === selector.query.key)) return [];
      if (isShared)
        migration.notes.push(
          `${nameOf(selector.object)} is shared, and may reach only this workload until the others have moved too.`,
        );
      const final = selectorMap(target.object);
      // A running pod can gain a label. It cannot have two values for one key, and a bridge label covers that.
      const isAddable = listLabels(final).every(
        (label) => !before.labels.has(label.key) || hasLabel(before.labels, label),
      );
      const interim = stillReaches ? undefined : isAddable ? Object.fromEntries(final) : bridge;
      const { name, body } = selector.object;
      return [{ name, interim, final: Object.fromEntries(final), managedFields: managedFieldsOf(body) }];
    });
  const marks = Object.fromEntries(services.flatMap(({ interim = {} }) => Object.entries(interim)));
  // A ReplicaSet's selector is immutable too, so its pods cannot take on a new value, as pods that are owned directly can.
  return { services, marks, bridged: MIGRATION_KEY in marks && migratedKind(after.object).children !== POD };
}

function weighOtherSelectors(sides: Sides, { risks, notes }: Pick<Migration, 'risks' | 'notes'>): void {
  for (const selector of selectorsReaching(sides).filter(
    ({ object, query }) => object.type !== 'Service' && !matches(query, sides.after.labels),
  )) {
    const problem = `${describeSelector(selector)} selects the old labels, and misses the new pods until a sync moves it.`;
    if (selector.location.role === 'subject' || selector.location.role === 'peer')
      risks.push(`${problem} Their traffic may be cut off or left open. First sync a policy that selects both.`);
    else notes.push(problem);
  }
}

/** Plans the move of one deployed workload to the selector that it has in `next`. */
export function planMigration(id: string, live: Inventory, next: Inventory): Migration {
  const [deployed, workload] = [live.get(id), next.get(id)] as [KubeObject, KubeObject];
  const sides = { live, next, before: workloadOf(deployed) as Workload, after: workloadOf(workload) as Workload };
  const findings = { blockers: [], risks: [], notes: [] };
  const { services, marks, bridged } = planServices(sides, findings);
  weighOtherSelectors(sides, findings);
  const ownKeys = next.controllersOf(sides.after).flatMap(({ query }) => query.requirements.map(({ key }) => key));
  const written = fieldsOf(workload).at('spec.template.metadata.labels').stringMap();
  const keys = unique([...ownKeys, ...services.flatMap(({ final }) => Object.keys(final))]).filter(
    (key) => written.has(key) || !sides.after.labels.has(key),
  );
  const relabel = Object.fromEntries(keys.map((key) => [key, written.get(key) ?? null]));
  const old = withValue(deployed.body, ['status'], undefined) as Mapping;
  const state = newState({ old, manifest: workload.body, marks, relabel, bridged, services });
  return { workload, resumed: false, ...findings, state };
}
