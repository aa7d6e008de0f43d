import type { Snapshot } from '../baseline/baseline.ts';
import { MIGRATION_KEY, stateName } from '../baseline/migrations.ts';
import type { Resources } from '../cluster/resources.ts';
import { unique } from '../collections.ts';
import { differences } from '../kubernetes/immutability/differences.ts';
import { Inventory } from '../kubernetes/inventory.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { toJson, valueAt, withValue, type Mapping } from '../manifests/value.ts';
import type { Request } from '../pipeline/analyse.ts';
import { allowsRestart } from '../rules/annotations.ts';
import type { Finding } from '../rules/rule.ts';
import { canMigrate, CLAIM, CONFIG_MAP } from './kinds.ts';
import { planMigration, type Migration } from './plan.ts';
import { activeReconcilers } from './reconcilers.ts';
import { blockersIn, downtimeIn, lostPorts, unfinishedManifest } from './safety.ts';
import { readState, type State } from './state.ts';
import { findTargets, IDENTITY } from './targets.ts';

export interface Choices {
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

const POD_SPEC = ['spec', 'template', 'spec'];

/** A migration that has begun keeps its selector and labels. The rest of the manifest may be mended. */
function resume(workload: KubeObject, state: State, revert = false): Migration {
  const isSameMove = IDENTITY.every(
    (path) => differences(valueAt(state.manifest, path), valueAt(workload.body, path), path).length === 0,
  );
  const wanted = isSameMove ? workload.body : state.manifest;
  const manifest = revert ? (withValue(wanted, POD_SPEC, valueAt(state.old, POD_SPEC)) as Mapping) : wanted;
  const notes = isSameMove
    ? []
    : [
        'The input now has another selector or other pod labels. The move that has begun is finished first: run migrate again after it.',
      ];
  const isMended = toJson(manifest) !== toJson(state.manifest);
  return { workload, state: isMended ? { ...state, manifest } : state, resumed: true, blockers: [], risks: [], notes };
}

/** Reads what a plan needs beyond the baseline, and plans. It writes nothing. */
export async function prepare(
  cluster: Resources,
  request: Request & { deployed: Snapshot },
  { only, suspended, revert }: Choices,
): Promise<Preparation> {
  const isChosen = ({ id }: KubeObject): boolean => only?.some((each) => each.id === id) ?? true;
  const begun = await readBegun(
    cluster,
    request.objects.filter((each) => canMigrate(each) && isChosen(each)),
  );
  const { ids, next } = findTargets(request, isChosen, begun);
  const live = new Inventory(request.deployed.objects, [], request.settings.locations);
  const errors = next.findings.filter(({ severity }) => severity === 'error');
  const migrations: Migration[] = [];
  for (const id of ids) {
    const [state, deployed] = [begun.get(id), live.get(id)];
    const migration = state
      ? resume(next.inventory.get(id) as KubeObject, state, revert)
      : planMigration(id, live, next.inventory);
    const { workload, blockers, risks } = migration;
    const old = cluster.toObject(migration.state.old, workload.namespace);
    if (!state && deployed) {
      blockers.push(
        ...errors.filter(({ object }) => object?.id === id).map(({ message }) => message),
        ...blockersIn(deployed, migration),
      );
      if (revert) blockers.push('--revert is for a migration that has begun, and this one has not.');
    }
    if (state && migration.state !== state) blockers.push(...unfinishedManifest(old, workload));
    const claims = await cluster.list(CLAIM, workload.namespace);
    const risksOf = (planned: State): string[] => [
      ...(allowsRestart(workload) ? [] : downtimeIn(deployed ?? old, { workload, state: planned }, claims)),
      ...lostPorts(old, planned, request.deployed.objects),
    ];
    // Consent to a migration that has begun does not cover what a mended manifest adds.
    const accepted = state ? risksOf(state) : [];
    risks.push(...risksOf(migration.state).filter((risk) => !accepted.includes(risk)));
    for (const { name, seen, suspend } of await activeReconcilers(cluster, old)) {
      if (seen) blockers.push(`${name} would undo the work half-way. Suspend it first: ${suspend}`);
      else if (!suspended)
        blockers.push(
          `${name} manages it, and cannot be read from here. Suspend it (${suspend}), then pass --suspended.`,
        );
    }
    migrations.push(migration);
  }
  // What has begun comes first: its pods are waiting.
  return {
    migrations: migrations.sort((a, b) => Number(b.resumed) - Number(a.resumed)),
    refusals: errors.filter(({ object }) => !object || !ids.includes(object.id)),
  };
}
