import { Baseline, withObjects } from '../baseline/baseline.ts';
import { MIGRATION_KEY, migrationId, migrationOf, stateName } from '../baseline/migrations.ts';
import type { Resources } from '../cluster/resources.ts';
import { unique } from '../collections.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import { withValue, type Value } from '../manifests/value.ts';
import type { Finding } from '../rules/rule.ts';
import { canMigrate, CLAIM, CONFIG_MAP } from './kinds.ts';
import { planMigration, planRest, type Migration } from './plan.ts';
import { activeReconcilers } from './reconcilers.ts';
import { podsOf, rehearse } from './rehearse.ts';
import { blockersIn, downtimeIn, lostPorts, unfinishedManifest } from './safety.ts';
import { readState, type State } from './state.ts';
import { findTargets, type LiveRequest } from './targets.ts';

interface Choices {
  /** Absent for every workload. */
  only?: readonly KubeObject[];
  /** The user's word that a GitOps controller which cannot be seen from here is suspended. */
  suspended?: boolean;
  /** Finish a migration that has begun with the pod spec that it started from. */
  revert?: boolean;
}

export interface Preparation {
  migrations: Migration[];
  /** Of other objects: what would still refuse the next sync. */
  refusals: Finding[];
}

async function readBegun(cluster: Resources, workloads: readonly KubeObject[]): Promise<Map<string, State>> {
  const begun = new Map<string, State>();
  for (const namespace of unique(workloads.map((each) => each.namespace))) {
    for (const { name, body } of await cluster.list(
      CONFIG_MAP,
      namespace,
      undefined,
      `?labelSelector=${encodeURIComponent(MIGRATION_KEY)}`,
    )) {
      const workload = workloads.find((each) => each.namespace === namespace && stateName(each) === name);
      if (workload) begun.set(workload.id, readState(body));
    }
  }
  return begun;
}

/** The cluster as it was before the migrations that have begun. The pods that those hold would pass for rivals. */
function beforeMigrations(request: LiveRequest, begun: ReadonlyMap<string, State>): LiveRequest {
  const workloads = request.objects.filter(({ id }) => begun.has(id));
  const byMigration = new Map<string | undefined, KubeObject>(workloads.map((each) => [migrationId(each), each]));
  const holderOf = (object: KubeObject): KubeObject | undefined =>
    object.type === 'Service' ? undefined : byMigration.get(migrationOf(object));
  const objects = request.deployed.objects.map((object) => {
    const { apiVersion, kind, name } = holderOf(object) ?? {};
    const owners = [{ apiVersion, kind, name, controller: true }];
    return name === undefined
      ? object
      : toObject(
          withValue(object.body, ['metadata', 'ownerReferences'], owners) as Value,
          object.origin,
          object.namespace,
        );
  });
  const old = workloads.map(({ id, origin, namespace }) => toObject((begun.get(id) as State).old, origin, namespace));
  const neighbors = request.neighbors?.filter((each) => !holderOf(each));
  return { ...request, deployed: withObjects({ ...request.deployed, objects }, old), neighbors };
}

async function reconcilerBlockers(cluster: Resources, old: KubeObject, suspended = false): Promise<string[]> {
  return (await activeReconcilers(cluster, old)).flatMap(({ name, seen, suspend }) => {
    if (seen) return `${name} would undo the work half-way. Suspend it first: ${suspend}`;
    return suspended
      ? []
      : `${name} manages it, and cannot be read from here. Suspend it (${suspend}), then pass --suspended.`;
  });
}

/** Reads what a plan needs beyond the baseline, and plans. It writes nothing. */
export async function prepare(
  cluster: Resources,
  found: LiveRequest,
  { only, suspended, revert }: Choices,
): Promise<Preparation> {
  const isChosen = ({ id }: KubeObject): boolean => only?.some((each) => each.id === id) ?? true;
  const begun = await readBegun(
    cluster,
    found.objects.filter((each) => canMigrate(each) && isChosen(each)),
  );
  const request = beforeMigrations(found, begun);
  const { ids, next } = findTargets(request, isChosen, begun);
  const live = new Baseline(request.deployed, request.objects, request.settings.locations);
  const errors = next.findings.filter(({ severity }) => severity === 'error');
  // What has begun comes first, as its pods are waiting. A shared Service moves with the first, so that has the most pods.
  const rank = (id: string): number =>
    begun.has(id) ? Number.MAX_SAFE_INTEGER : podsOf(live.deployed(next.inventory.get(id) as KubeObject) as KubeObject);
  const migrations: Migration[] = [];
  for (const id of ids.toSorted((a, b) => rank(b) - rank(a))) {
    const [workload, state] = [next.inventory.get(id) as KubeObject, begun.get(id)];
    migrations.push(
      state
        ? planRest(workload, state, live, next.inventory, revert)
        : planMigration(workload, live, next.inventory, migrations),
    );
  }
  rehearse(migrations, live, next.inventory, request.settings);
  for (const migration of migrations) {
    const { workload, state, blockers, risks } = migration;
    const [earlier, old] = [begun.get(workload.id), live.deployed(workload) as KubeObject];
    if (!earlier) {
      blockers.push(
        ...errors.filter(({ object }) => object?.id === workload.id).map(({ message }) => message),
        ...blockersIn(old, migration),
      );
      if (revert) blockers.push('--revert is for a migration that has begun, and this one has not.');
    } else if (state.manifest !== earlier.manifest) blockers.push(...unfinishedManifest(old, workload));
    const claims = await cluster.list(CLAIM, workload.namespace);
    const risksOf = (planned: State): string[] => [
      ...downtimeIn({ workload, state: planned }, live, claims),
      ...lostPorts(workloadOf(old) as Workload, planned, live),
    ];
    // Consent to a migration that has begun does not cover what a mended manifest adds.
    const accepted = earlier ? risksOf(earlier) : [];
    risks.push(...risksOf(state).filter((risk) => !accepted.includes(risk)));
    blockers.push(...(await reconcilerBlockers(cluster, old, suspended)));
  }
  return { migrations, refusals: errors.filter(({ object }) => !object || !ids.includes(object.id)) };
}
