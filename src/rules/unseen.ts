import { isHook } from '../kubernetes/sync-markers.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { finding, type Check } from './rule.ts';

/** Objects that the baseline leaves out for a reason of its own, so that their absence shows nothing. */
export const checkUnseen: Check = ({ inventory, baseline, host }) =>
  (baseline?.snapshot.unseen?.length || baseline?.snapshot.isAbridged ? inventory.objects : []).flatMap((object) => {
    if (baseline?.isUnseen(object)) {
      const where = object.namespace === '' ? '' : ` in ${object.namespace}`;
      const message = `It was not compared, since objects of its kind${where} may not be read for this application.`;
      return finding('not-compared', 'warning', { object }, message);
    }
    const isTakenForHook = baseline?.snapshot.isAbridged && isHook(object) && !isHook(object, host);
    if (!isTakenForHook || !workloadOf(object) || object.generated || baseline.counterpart(object)) return [];
    const message =
      'It was not compared: the lock leaves it out as a hook, but this host applies it like any other object.';
    const remedy = 'Write the lock with "syncguard lock --app", which knows the host, or remove the hook annotation.';
    return finding('not-compared', 'warning', { object }, message, remedy);
  });
