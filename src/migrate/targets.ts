import { FIRST_INSTALL, withObjects, type Snapshot } from '../baseline/baseline.ts';
import { selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { withFieldsOf, without, type Mapping, type Value } from '../manifests/value.ts';
import { analyse, type Request } from '../pipeline/analyse.ts';
import { judge, type Result } from '../pipeline/findings.ts';
import { canMigrate } from './kinds.ts';
import type { State } from './state.ts';

export type LiveRequest = Request & { deployed: Snapshot };

interface Targets {
  /** The ids of the workloads whose selector moves. */
  ids: string[];
  /** The sync that follows the migration. Its output is what the migration must leave. */
  next: Result;
}

/** What a migration moves, and what cannot change once it has begun. */
export const IDENTITY = [
  ['spec', 'selector'],
  ['spec', 'template', 'metadata', 'labels'],
];

/** The deployed workload with another's selector and pod labels, and nothing left to roll out. */
function asMigrated(deployed: Mapping, wanted: Mapping, like: KubeObject): KubeObject {
  const settled = without(
    withFieldsOf(wanted, deployed, IDENTITY),
    'status',
    'metadata.generation',
    'spec.updateStrategy',
  );
  return toObject(settled as Value, like.origin, like.namespace);
}

/** Works out which selectors move, and to what, with the pipeline that the next sync will run. */
export function findTargets(
  request: LiveRequest,
  isChosen: (object: KubeObject) => boolean,
  begun: ReadonlyMap<string, State>,
): Targets {
  const settings = { ...request.settings, keepSelectors: false };
  const now = analyse({ ...request, settings });
  // The output has the labels that earlier syncs gave the pods, so as a first install it puts the same ones into the selectors.
  const fresh = analyse({ ...request, settings, deployed: FIRST_INSTALL, objects: now.objects });
  const needsLabel = now.decisions.filter(({ type }) =>
    ['labelled', 'not-labelled', 'renamed', 'not-renamed'].includes(type),
  );
  const breached = now.gate.filter(({ breaches }) => breaches.some(({ certain }) => certain));
  const troubled = new Set([...needsLabel, ...breached].map(({ object }) => object.id));
  const migrated = fresh.inventory.objects.flatMap((object) => {
    if (!canMigrate(object) || !isChosen(object)) return [];
    const [state, deployed] = [begun.get(object.id), now.baseline?.inventory.get(object.id)];
    if (state) return asMigrated(state.old, state.manifest, object);
    const moves = deployed && troubled.has(object.id) && selectorDifferences(deployed, object).length > 0;
    return moves ? asMigrated(deployed.body, object.body, deployed) : [];
  });
  const next = judge({ ...request, settings, deployed: withObjects(request.deployed, migrated) });
  return { ids: migrated.map(({ id }) => id), next };
}
