// What a result waits for in the cluster.
import type { KubeObject } from '../kubernetes/objects.ts';
import { isHook } from '../kubernetes/sync-markers.ts';
import { WORKLOAD_KINDS } from '../kubernetes/workloads/kinds.ts';
import type { Result } from '../pipeline/findings.ts';
import type { Host } from '../rules/context.ts';
import { isStopped } from '../rules/gate/gate.ts';
import { isCarriedOut } from '../rules/rule.ts';

export const HOST = {
  baselineAdvice: "Let the Kustomization's service account list it.",
  keepSelectors: 'keepSelectors in syncguard.yaml',
  nextStep: 'Step 2 narrows this selector, and follows by itself after the rollout.',
  openVariables: [],
} satisfies Host;

export function hasNewWorkload({ request, baseline, host }: Result): boolean {
  return request.objects.some(
    (object) =>
      WORKLOAD_KINDS.get(object.type)?.selector &&
      !object.generated &&
      !isHook(object, host) &&
      !baseline?.deployed(object),
  );
}

/** The workloads whose rollout a second step waits for. */
export function rolloutsAwaitedBy({ decisions, settings }: Result): KubeObject[] {
  return (settings.isAudit ? [] : decisions.filter(isCarriedOut)).flatMap((each) => {
    if (each.type === 'waiting') return each.wait.workload.object;
    return each.type === 'selector-held-back' ? each.awaited.object : [];
  });
}

/** Deleting or migrating one of these ends the refusal. */
export function workloadsRefusedBy({ gate, refused }: Result): KubeObject[] {
  return gate
    .filter((each) => refused && isStopped(each) && WORKLOAD_KINDS.has(each.object.type))
    .map(({ object }) => object);
}

/** Workloads outside the input that a wide selector is meant for. After a rename, it is narrowed once they are gone. */
export function departuresAwaitedBy({ decisions }: Result): KubeObject[] {
  return decisions.flatMap((each) => (each.type === 'owner-elsewhere' ? each.owner.object : []));
}

/** The objects of other applications whose selectors take in this one's pods. Only a review of those can mend that. */
export function rivalsOf({ decisions }: Result): KubeObject[] {
  return decisions.flatMap((each) =>
    each.type === 'selected-by-neighbors' ? each.selectors.map(({ object }) => object) : [],
  );
}
