import { requestFor } from '../../apps/application.ts';
import { liveBaseline } from '../../apps/baselines.ts';
import type { Snapshot } from '../../baseline/baseline.ts';
import { hasStatus } from '../../cluster/api-error.ts';
import type { Resources } from '../../cluster/resources.ts';
import { toSettings } from '../../config/settings.ts';
import { CannotRun, messageOf } from '../../errors.ts';
import { formatRequirements, requirementsBeyond } from '../../kubernetes/selectors/query.ts';
import { parseSource } from '../../manifests/documents.ts';
import { analyse, type Analysis } from '../../pipeline/analyse.ts';
import { conclude, withFindings, type Result } from '../../pipeline/findings.ts';
import { gapOf } from '../../replay/gaps.ts';
import { describeWait, reasonToWait } from '../../replay/waiting.ts';
import { isStopped } from '../../rules/gate/gate.ts';
import { names } from '../../rules/phrases.ts';
import { finding, type Finding } from '../../rules/rule.ts';
import { lostIdentity } from '../../rules/selectors/earlier.ts';
import { formatRefusal } from '../brief.ts';
import type { GateRequest } from './gate-payload.ts';

/** What the sidecar's output rests on, and what to do when the cluster belies it. */
interface Basis {
  name: string;
  remedy: string;
}

const LOCK: Basis = { name: 'the lock', remedy: 'give this cluster a lock of its own with "syncguard lock --live"' };
const BASES: Readonly<Record<Snapshot['source'], Basis>> = {
  lock: LOCK,
  file: LOCK,
  cluster: { name: 'a cached look at the cluster', remedy: 'use Hard Refresh on the Application and sync again' },
  'first-install': {
    name: 'the firstInstall parameter',
    remedy: 'replace that parameter with a lock, from "syncguard lock --live"',
  },
};

/** The sidecar's baseline let these selectors narrow, and it may be wrong about this cluster. */
function narrowedTooEarly({ inventory, baseline }: Analysis, { narrowed, renderedOn }: GateRequest): Finding[] {
  const basis = BASES[renderedOn ?? 'lock'];
  return narrowed.flatMap(({ id, path }) => {
    const selector = inventory.selectorAt(id, path);
    const deployed = selector && baseline?.deployedSelector(selector);
    if (!selector || !deployed) return [];
    const added = requirementsBeyond(selector.query, deployed.query);
    const owners = added.length > 0 ? inventory.reach(selector).filter((each) => inventory.owns(each.object)) : [];
    const wait = reasonToWait(selector, owners, added, baseline);
    if (!wait) return [];
    const message = `Going by ${basis.name}, its selector asks for ${formatRequirements(added)}, but in this cluster ${describeWait(wait)}.`;
    return finding('stale-lock', 'error', selector, message, `Let the rollout finish, or ${basis.remedy}.`);
  });
}

/** The output takes an identity label off pods while a Service that is applied later rests on it. */
function unlabelledTooEarly({ inventory, baseline }: Analysis): Finding[] {
  return (baseline?.inventory.selectors ?? []).flatMap((deployed) => {
    const selector = deployed.location.role === 'service' && inventory.selectorAt(deployed.object.id, deployed.path);
    const gap =
      selector && baseline && lostIdentity(selector, deployed) && gapOf(deployed, selector, inventory, baseline);
    if (!selector || !gap || gap.lasts !== 'until-applied') return [];
    const message = `In this cluster it is narrowed to a label that this sync takes off ${names(gap.next)}, in an earlier sync wave.`;
    return finding(
      'stale-lock',
      'error',
      selector,
      message,
      'Revert the second step first, and the first in a later sync.',
    );
  });
}

/** The sidecar cannot ask a cluster about a kind's scope, and a Role does not reach a cluster-scoped one. */
async function withScopeAdvice(error: unknown, cluster: Resources, { listings }: GateRequest): Promise<unknown> {
  if (!hasStatus(error, 403)) return error;
  for (const { type, apiVersion, isClusterWide } of listings) {
    if (!isClusterWide && (await cluster.find(type, apiVersion))?.namespaced === false)
      return new CannotRun(
        `${type} is cluster-scoped. Add it to argocd.liveGate.clusterScoped in the operator's config: ${messageOf(error)}`,
      );
  }
  return error;
}

/** Judges the sidecar's output, with no rewrite, by the cluster that it is about to be applied to. */
export async function runLiveGate(cluster: Resources, payload: GateRequest): Promise<Result> {
  const { namespace, host, listings, layers, enforced, beyondAudit, manifests } = payload;
  const name = 'manifests';
  const settings = { ...toSettings(namespace, ...layers), enforced, beyondAudit };
  const application = { name, settings, host, baseline: liveBaseline(cluster, false, { only: listings }) };
  const request = await requestFor(application, { sources: [parseSource({ name, text: manifests })] }).catch(
    async (error: unknown) => {
      throw await withScopeAdvice(error, cluster, payload);
    },
  );
  const analysis = analyse(request, []);
  return withFindings(conclude(analysis), [...narrowedTooEarly(analysis, payload), ...unlabelledTooEarly(analysis)]);
}

/** One line. A change that the sidecar let through may be its own doing, so the line says what that went by. */
export function describeRefusal(result: Result, { renderedOn }: GateRequest): string {
  const refusal = formatRefusal(result).trimEnd();
  if (renderedOn === undefined || !result.gate.some(isStopped)) return refusal;
  const { name, remedy } = BASES[renderedOn];
  return `${refusal} | The plugin went by ${name}. If that is out of date, ${remedy}.`;
}
