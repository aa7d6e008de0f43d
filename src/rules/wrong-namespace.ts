import { groupBy } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt } from '../manifests/value.ts';
import { shellWord } from '../shell.ts';
import { finding, type Check } from './rule.ts';

const namesakeKey = ({ type, name }: KubeObject): string => `${type} ${name}`;

/** A forgotten --namespace makes everything look new, which would pass for clean. */
export const checkNamespaces: Check = ({ inventory, baseline }) => {
  if (!baseline || baseline.snapshot.isLive) return [];
  const unclaimed = groupBy(
    baseline.inventory.objects.filter(({ id }) => !inventory.get(id)),
    namesakeKey,
  );
  const isNamed = ({ body }: KubeObject): boolean => Boolean(valueAt(body, ['metadata', 'namespace']));
  return (unclaimed.size > 0 ? inventory.objects : []).flatMap((object) => {
    const namesake = unclaimed.get(namesakeKey(object))?.find((other) => !isNamed(object) || !isNamed(other));
    if (!namesake || object.generated || baseline.deployed(object)) return [];
    const message = `It is treated as new, but the baseline has one of this name in the namespace ${namesake.namespace}.`;
    const remedy = `If they are the same, pass --namespace ${shellWord(isNamed(object) ? object.namespace : namesake.namespace)}.`;
    return finding('not-compared', 'warning', { object }, message, remedy);
  });
};
