// Which unchanged applications a change can meet.
import { isOfClusterApi } from '../apps/across.ts';
import { flatMap, unique } from '../collections.ts';
import { escapeRegExp } from '../globs.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { selectorReader } from '../kubernetes/selectors/selector.ts';
import { podCount } from '../kubernetes/workloads/rollout.ts';
import { declaredPorts, programOf, workloadOf } from '../kubernetes/workloads/workload.ts';
import { toJson } from '../manifests/value.ts';
import type { Settings } from '../rules/context.ts';
import { mentioning, type Plan } from './plan.ts';

/** Whether an application may have objects near those whose labels, selectors or networks differ between the two lists. */
export function mayMeet(
  earlier: readonly KubeObject[],
  later: readonly KubeObject[],
  { locations }: Settings,
): (plan: Plan) => boolean {
  const selectorsIn = selectorReader(locations);
  const faceOf = (object: KubeObject): string => {
    const workload = workloadOf(object);
    const pods = workload && [
      [...workload.labels],
      [...declaredPorts(workload)],
      programOf(workload),
      podCount(object) === 0,
    ];
    const selectors = selectorsIn(object).map(({ query, scope }) => [query.key, scope]);
    const labels = object.type === 'Service' && [...object.labels];
    return JSON.stringify([object.id, pods, selectors, labels, isOfClusterApi(object) && toJson(object.body)]);
  };
  const before = new Set(earlier.map(faceOf));
  const changed = later.filter((object) => !before.has(faceOf(object)));
  const scopes = flatMap(changed, selectorsIn).map(({ scope }) => scope);
  if (scopes.includes('any') || changed.some(isOfClusterApi)) return () => true;
  const namespaces = unique([...changed.map(({ namespace }) => namespace), ...scopes.flat()]).filter(Boolean);
  if (namespaces.length === 0) return () => false;
  const namesOne = mentioning(new RegExp(`(?<![\\w.-])(${namespaces.map(escapeRegExp).join('|')})(?![\\w.-])`));
  return (plan) => namespaces.includes(plan.namespace) || namesOne(plan);
}
