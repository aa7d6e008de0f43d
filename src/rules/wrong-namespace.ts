import { namesNamespace } from '../kubernetes/objects.ts';
import { shellWord } from '../shell.ts';
import { finding, type Check } from './rule.ts';

/** A forgotten --namespace makes everything look new, which would pass for clean. */
export const checkNamespaces: Check = ({ inventory, baseline }) =>
  (baseline?.snapshot.objects.length ? inventory.objects : []).flatMap((object) => {
    const namesake = baseline?.namesakeOf(object);
    if (!namesake) return [];
    const message = `It was not compared: the baseline has one of this name only in the namespace ${namesake.namespace}.`;
    const remedy = `If they are the same, pass --namespace ${shellWord((namesNamespace(object) ? object : namesake).namespace)}.`;
    return finding('not-compared', 'warning', { object }, message, remedy);
  });
