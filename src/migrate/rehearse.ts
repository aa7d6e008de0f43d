// A migration's way through the replay.
import type { Baseline } from '../baseline/baseline.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import { nameOf, toObject, type KubeObject } from '../kubernetes/objects.ts';
import { formatQuery, matches } from '../kubernetes/selectors/query.ts';
import { describeSelector, type Selector } from '../kubernetes/selectors/selector.ts';
import { podCount } from '../kubernetes/workloads/rollout.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { withValue, type Value } from '../manifests/value.ts';
import { deployedRunTimeMatch, deployedSelectors, gapOf } from '../replay/gaps.ts';
import type { Settings } from '../rules/context.ts';
import { names } from '../rules/phrases.ts';
import type { Migration } from './plan.ts';
import { successorOf } from './successor.ts';

/** The deployed selectors, other than controllers' and its own, that reach the workload's pods. */
export function selectorsOverPods(workload: Workload, live: Baseline): Selector[] {
  const { inventory } = live;
  const reaches = (selector: Selector): boolean =>
    (deployedRunTimeMatch(selector, live)?.workloads ?? inventory.reach(selector)).includes(workload);
  return inventory.selectors.filter(
    (selector) => selector.location.role !== 'controller' && selector.object !== workload.object && reaches(selector),
  );
}

export function successorObject({ workload, state }: Pick<Migration, 'workload' | 'state'>): KubeObject {
  const { origin, namespace } = workload;
  return toObject(successorOf(state.old, state.manifest, namespace), origin, namespace);
}

/** The objects as one migration leaves them. */
function after(migration: Migration, objects: readonly KubeObject[]): KubeObject[] {
  const { workload, state } = migration;
  return objects.map((object) => {
    if (object.id === workload.id) return successorObject(migration);
    const isNear = object.type === 'Service' && object.namespace === workload.namespace;
    const move = isNear && state.services.find(({ name }) => name === object.name);
    return move
      ? toObject(withValue(object.body, ['spec', 'selector'], move.final) as Value, object.origin, object.namespace)
      : object;
  });
}

export const podsOf = (deployed: KubeObject): number => podCount(deployed) ?? 1;

/** A shared Service moves with one workload, and misses the pods of the others until they have moved too. */
function weighSharing(migration: Migration, service: Selector, live: Baseline, next: Inventory): void {
  const { workload, state, risks, notes } = migration;
  const interim = state.services.find(({ name }) => name === service.object.name)?.interim;
  const wanted = next.selectorAt(service.object.id, service.path);
  if (!interim || !wanted) return;
  const stays = new Set(next.reach(wanted).map(({ object }) => object.id));
  const sharers = live.inventory.reach(service).filter(({ object }) => stays.has(object.id));
  const isLeft = ({ object, labels }: Workload): boolean =>
    object.id !== workload.id &&
    podsOf(object) > 0 &&
    Object.entries(interim).some(([key, value]) => labels.get(key) !== value);
  const left = sharers.filter(isLeft);
  if (left.length === 0) return;
  const [all, lost] = [sharers, left].map((some) => some.reduce((sum, { object }) => sum + podsOf(object), 0)) as [
    number,
    number,
  ];
  (lost * 2 > all ? risks : notes).push(
    `${nameOf(service.object)} is shared, and has only ${all - lost} of its ${all} pods until those of ${names(left)} have the new labels too.`,
  );
}

/** What the workload's pods leave and come under while policies and the like are as they are deployed. */
function weighLabels(migration: Migration, live: Baseline, next: Inventory): void {
  const { risks, notes } = migration;
  const workload = workloadOf(successorObject(migration)) as Workload;
  const running = live.deployedWorkload(workload) as Workload;
  const changed = deployedSelectors(live).flatMap((each) =>
    each.affected(running.labels, workload.labels, workload.object.namespace),
  );
  for (const selector of changed.filter(({ object }) => object.id !== workload.object.id)) {
    const { object, location, query, path } = selector;
    const isPolicy = location.role === 'subject' || location.role === 'peer';
    if (matches(query, workload.labels)) {
      const wanted = next.selectorAt(object.id, path);
      const isMeant = wanted !== undefined && next.owns(wanted.object) && matches(wanted.query, workload.labels);
      if (!isMeant && (location.role === 'subject' || location.role === 'service'))
        risks.push(`${describeSelector(selector)} selects the new labels, and the input does not say that it should.`);
    } else if (object.type !== 'Service' && location.role !== 'controller') {
      const problem = `${describeSelector(selector)} selects the old labels, and misses the new pods until a sync moves it.`;
      if (isPolicy)
        risks.push(`${problem} Their traffic may be cut off or left open. First sync a policy that selects both.`);
      else notes.push(problem);
    }
  }
}

/** Follows each deployed Service through the migrations, in the order in which they run, and adds what would break to them. */
export function rehearse(
  migrations: readonly Migration[],
  live: Baseline,
  next: Inventory,
  { locations }: Settings,
): void {
  let { objects } = live.inventory;
  const emptied = new Set<Selector>();
  for (const migration of migrations) {
    objects = after(migration, objects);
    const end = new Inventory(objects, [], locations);
    const running = live.deployedWorkload(workloadOf(migration.workload) as Workload) as Workload;
    for (const service of selectorsOverPods(running, live).filter(({ object }) => object.type === 'Service')) {
      if (!migration.resumed) weighSharing(migration, service, live, next);
      const moved = end.selectorAt(service.object.id, service.path) as Selector;
      // The migration itself sees to the time in between.
      const gap = gapOf(service, moved, end, live);
      if (emptied.has(service) || (gap?.lasts !== 'for-good' && gap?.lasts !== 'scaled-to-zero')) continue;
      emptied.add(service);
      // One that has begun must be able to end.
      (migration.resumed ? migration.risks : migration.blockers).push(
        `${nameOf(service.object)} would be left without pods: ${formatQuery(moved.query)} matches none that would run, and the input does not move it to them.`,
      );
    }
    // Consent to these was given when it began.
    if (!migration.resumed) weighLabels(migration, live, next);
  }
}
