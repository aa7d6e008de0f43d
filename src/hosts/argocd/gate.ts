import { requestFor } from '../../apps/application.ts';
import { liveBaseline } from '../../apps/baselines.ts';
import { HOSTS } from '../../apps/hosts.ts';
import type { Resources } from '../../cluster/resources.ts';
import { toSettings } from '../../config/settings.ts';
import { formatRequirements, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { parseSource } from '../../manifests/documents.ts';
import { analyse, type Analysis } from '../../pipeline/analyse.ts';
import { conclude, withFindings, type Result } from '../../pipeline/findings.ts';
import { gapOf } from '../../replay/gaps.ts';
import { describeWait, reasonToWait } from '../../replay/waiting.ts';
import { names } from '../../rules/phrases.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import { lostIdentity } from '../../rules/selectors/earlier.ts';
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

/** The output takes an identity label off pods while a Service that is applied later rests on it. */
function unlabelledTooEarly({ inventory, baseline }: Analysis): Finding[] {
  return (baseline?.inventory.selectors ?? []).flatMap((deployed) => {
    const selector = deployed.location.role === 'service' && inventory.selectorAt(deployed.object.id, deployed.path);
    const gap =
      selector && baseline && lostIdentity(selector, deployed) && gapOf(deployed, selector, inventory, baseline);
    if (!selector || !gap || gap.lasts !== 'until-applied') return [];
    const message = `In this cluster it is narrowed to a label that the lock takes off ${names(gap.next)}, in an earlier sync wave.`;
    return finding(
      'stale-lock',
      'error',
      selector,
      message,
      'Revert the second step first, and the first in a later sync.',
    );
  });
}

/** Judges the sidecar's output, with no rewrite, by the cluster that it is about to be applied to. */
export async function runLiveGate(cluster: Resources, payload: GateRequest): Promise<Result> {
  const { namespace, layers, enforced, narrowed, manifests } = payload;
  const name = 'manifests';
  const settings = { ...toSettings(namespace, ...layers), enforced };
  const application = { name, settings, host: HOSTS.argocd, baseline: liveBaseline(cluster) };
  const analysis = analyse(await requestFor(application, { sources: [parseSource({ name, text: manifests })] }), []);
  return withFindings(conclude(analysis), [...narrowedTooEarly(analysis, narrowed), ...unlabelledTooEarly(analysis)]);
}
