import { readLive } from '../../cluster/live.ts';
import type { Resources } from '../../cluster/resources.ts';
import { toSettings } from '../../config/settings.ts';
import { formatQuery, queryOf } from '../../kubernetes/selectors/query.ts';
import { readInput } from '../../pipeline/input.ts';
import { runPipeline, withFindings, type Result } from '../../pipeline/run.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import { reasonToWait } from '../../rules/selectors/narrowing.ts';
import type { GateRequest } from './gate-payload.ts';

/** The lock let these followers narrow, and the lock may be wrong about this cluster. */
function narrowedTooEarly(
  { after: inventory, baseline, request: { settings } }: Result,
  narrowed: GateRequest['narrowed'],
): Finding[] {
  return narrowed.flatMap(({ id, path }) => {
    const selector = inventory.selectorAt(id, path);
    const deployed = selector && baseline?.deployedSelector(selector)?.query;
    if (!selector || !deployed) return [];
    const added = selector.query.requirements.filter(
      (each) => queryOf([...deployed.requirements, each]).key !== deployed.key,
    );
    const owners = added.length > 0 ? inventory.reach(selector).filter((each) => inventory.owns(each.object)) : [];
    const wait = owners
      .map((owner) => reasonToWait(selector, owner, added, { inventory, baseline, settings }))
      .find(Boolean);
    if (wait === undefined) return [];
    const message = `The lock lets its selector ask for ${formatQuery({ requirements: added })}, but in this cluster ${wait}.`;
    return finding(
      'stale-lock',
      'error',
      selector,
      message,
      'Let the rollout finish, or give this cluster a lock of its own with "syncguard lock --live".',
    );
  });
}

/** Judges the sidecar's output, exactly as it is, by the cluster that it is about to be applied to. */
export async function runLiveGate(
  cluster: Resources,
  { namespace, layers, enforced, narrowed, manifests }: GateRequest,
): Promise<Result> {
  const settings = { ...toSettings(namespace, ...layers), enforced };
  const input = readInput([{ name: 'manifests', text: manifests }], namespace);
  const { snapshot, neighbors } = await readLive(cluster, input.objects, settings);
  const result = runPipeline({ input, settings, deployed: snapshot, neighbors, asWritten: true });
  return withFindings(result, narrowedTooEarly(result, narrowed));
}
