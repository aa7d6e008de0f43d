import { hasLabel, listLabels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isReplaced, type Recreation } from '../../kubernetes/sync-markers.ts';
import { workloadOf } from '../../kubernetes/workloads/workload.ts';
import { allowsRestart } from '../annotations.ts';
import { factsOf } from '../kinds.ts';
import { ALLOW_RESTART_REMEDY } from '../restarts.ts';
import { finding, type CheckContext, type Finding } from '../rule.ts';
import { breachesOf, type Breach } from './changes.ts';

/** Whether the output gives the pods a label that neither the input nor the deployed object has. */
function relabels(object: KubeObject, written: KubeObject, deployed: KubeObject): boolean {
  const [ours, ...theirs] = [object, written, deployed].map(
    (each) => workloadOf(each)?.labels ?? new Map<string, string>(),
  );
  return listLabels(ours ?? new Map()).some((label) => !theirs.some((labels) => hasLabel(labels, label)));
}

/** People set Replace to get past a rejection, and then add Force without knowing what it costs. */
export function explainReplace(refusal: Finding, object: KubeObject, deployed: KubeObject): Finding {
  if (!isReplaced(object, deployed)) return refusal;
  const { cost, data } = factsOf(object)?.recreation ?? { cost: 'it is missing for a moment' };
  const lost = data?.(deployed.body);
  const price = lost ? `, which loses ${lost}` : `: ${cost}`;
  return {
    ...refusal,
    message: `${refusal.message} Argo CD's Replace=true does not get past this, and adding Force=true would recreate it${price}.`,
  };
}

/** For an object that its host is told to delete and create. `breach` is what would set that off. */
export function judgeRecreation(
  object: KubeObject,
  deployed: KubeObject,
  { marker, always }: Recreation,
  breach: Breach | undefined,
  { input, settings }: CheckContext,
): Finding {
  const { cost, data, instead } = factsOf(object)?.recreation ?? { cost: 'it is missing for a moment' };
  const at = { object, path: breach?.path };
  const cause = breach
    ? `${breach.field} is immutable, and the input ${breach.change}. By ${marker} it will be recreated`
    : `By ${marker} it will be recreated whenever it is synced`;
  const lost = data?.(deployed.body);
  if (lost)
    return finding(
      'recreated',
      'error',
      at,
      `${cause}, which loses ${lost}.`,
      `Remove the marker${breach ? ' from the manifest and the live object, and restore the field' : ''}.`,
    );
  const written = input.get(object.id) ?? object;
  const isOurs = breach
    ? !breachesOf(settings.immutableFields, deployed, written).some(({ certain }) => certain)
    : always && !allowsRestart(object) && relabels(object, written, deployed);
  if (isOurs)
    return finding(
      'recreated',
      'error',
      at,
      `syncguard's own edit would have it recreated, by ${marker}: ${cost}.`,
      `Remove the marker.${breach ? '' : ` Or: ${ALLOW_RESTART_REMEDY}`}`,
    );
  const remedy = `Remove the marker if that is not wanted${instead ? `, and ${instead}` : ''}.`;
  return finding('recreated', 'warning', at, `${cause}: ${cost}.`, remedy);
}
