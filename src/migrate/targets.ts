import { FIRST_INSTALL, type Snapshot } from '../baseline/baseline.ts';
import { selectorDifferences } from '../kubernetes/immutability/changes.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { valueAt, withValue, type Mapping, type Value } from '../manifests/value.ts';
import { readInput } from '../pipeline/input.ts';
import { runPipeline, type Request, type Result } from '../pipeline/run.ts';
import { canMigrate } from './kinds.ts';
import type { State } from './state.ts';

export interface Targets {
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
  const moved = IDENTITY.reduce<Value | undefined>(
    (body, path) => withValue(body, path, valueAt(wanted, path)),
    deployed,
  );
  const settled = [['status'], ['metadata', 'generation'], ['spec', 'updateStrategy']].reduce(
    (body, path) => withValue(body, path, undefined),
    moved,
  );
  return toObject(settled as Value, like.origin, like.namespace);
}

/** Works out which selectors move, and to what, with the pipeline that the next sync will run. */
export function findTargets(
  request: Request & { deployed: Snapshot },
  isChosen: (object: KubeObject) => boolean,
  begun: ReadonlyMap<string, State>,
): Targets {
  const settings = { ...request.settings, keepSelectors: false };
  const now = runPipeline({ ...request, settings });
  // The output has the labels that earlier syncs gave the pods, so as a first install it puts the same ones into the selectors.
  const fresh = runPipeline({
    ...request,
    settings,
    deployed: FIRST_INSTALL,
    input: readInput([{ name: 'output', text: now.output }], settings.namespace),
  });
  const troubled = new Set(
    now.findings
      .filter(({ rule, severity }) => rule === 'selector-collision' || severity === 'error')
      .map(({ object }) => object?.id),
  );
  const migrated = new Map<string, KubeObject>();
  for (const object of fresh.after.objects.filter((each) => canMigrate(each) && isChosen(each))) {
    const [state, deployed] = [begun.get(object.id), now.baseline?.inventory.get(object.id)];
    if (state) migrated.set(object.id, asMigrated(state.old, state.manifest, object));
    else if (deployed && troubled.has(object.id) && selectorDifferences(deployed, object).length > 0)
      migrated.set(object.id, asMigrated(deployed.body, object.body, deployed));
  }
  const objects = [...request.deployed.objects.filter(({ id }) => !migrated.has(id)), ...migrated.values()];
  return {
    ids: [...migrated.keys()],
    next: runPipeline({ ...request, settings, deployed: { ...request.deployed, objects } }),
  };
}
