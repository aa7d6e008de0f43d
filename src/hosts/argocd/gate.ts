import { requestFor } from '../../apps/application.ts';
import { liveBaseline } from '../../apps/baselines.ts';
import { HOSTS } from '../../apps/hosts.ts';
import type { Resources } from '../../cluster/resources.ts';
import { toSettings } from '../../config/settings.ts';
import { formatRequirements, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { parseSource } from '../../manifests/documents.ts';
import { analyse, type Analysis } from '../../pipeline/analyse.ts';
import { conclude, withFindings, type Result } from '../../pipeline/findings.ts';
import { describeWait, reasonToWait } from '../../replay/waiting.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import type { GateRequest } from './gate-payload.ts';

/** The lock let these selectors narrow, and the lock may be wrong about this cluster. */
function narrowedTooEarly({ inventory, baseline }: Analysis, narrowed: GateRequest['narrowed']): Finding[] {
  return narrowed.flatMap(({ id, path }) => {
    const selector = inventory.selectorAt(id, path);
    const deployed = selector && baseline?.deployedSelector(selector);
    if (!selector || !deployed) return [];
    const added = requirementsBeyond(selector.query, deployed.query);
    const owners = added.length > 0 ? inventory.reach(selector).filter((each) => inventory.owns(each.object)) : [];
    const wait = reasonToWait(selector, owners, added, baseline);
    if (!wait) return [];
    const message = `The lock lets its selector ask for ${formatRequirements(added)}, but in this cluster ${describeWait(wait)}.`;
    const remedy = 'Let the rollout finish, or give this cluster a lock of its own with "syncguard lock --live".';
    return finding('stale-lock', 'error', selector, message, remedy);
  });
}

/** Judges the sidecar's output, with no rewrite, by the cluster that it is about to be applied to. */
export async function runLiveGate(cluster: Resources, payload: GateRequest): Promise<Result> {
  const { namespace, layers, enforced, narrowed, manifests } = payload;
  const name = 'manifests';
  const settings = { ...toSettings(namespace, ...layers), enforced };
  const application = { name, settings, host: HOSTS.argocd, baseline: liveBaseline(cluster) };
  const analysis = analyse(await requestFor(application, { sources: [parseSource({ name, text: manifests })] }), []);
  return withFindings(conclude(analysis), narrowedTooEarly(analysis, narrowed));
}
