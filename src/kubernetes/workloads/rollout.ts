import { valueAt } from '../../manifests/value.ts';
import { fieldsOf, type KubeObject } from '../objects.ts';
import { WORKLOAD_KINDS } from './kinds.ts';

/** How many pods it asks for. `undefined` where an autoscaler, the nodes or a placeholder decide, and no status tells. */
export function podCount({ body }: KubeObject): number | undefined {
  const count = valueAt(body, ['spec', 'replicas']) ?? valueAt(body, ['status', 'desiredNumberScheduled']);
  return typeof count === 'number' ? count : undefined;
}

/** Why replacing this workload's pods leaves none of them serving, if it does. An unknown count is taken to be one. */
export function restartDowntime(object: KubeObject, deployed?: KubeObject): string | undefined {
  const running = deployed && podCount(deployed);
  const pods = podCount(object) ?? running;
  if (pods === 0 || running === 0) return undefined;
  const downtime = (count: number): string | undefined =>
    WORKLOAD_KINDS.get(object.type)?.restartDowntime?.(fieldsOf(object).key('spec'), count);
  const reason = downtime(pods ?? 1);
  const restsOnCount = pods === undefined && reason !== undefined && reason !== downtime(Number.MAX_SAFE_INTEGER);
  return restsOnCount ? `nothing says how many it has. If it has one, ${reason}` : reason;
}

/** Why a changed template does not reach this workload's pods by itself, if it does not. */
export function rolloutHold(object: KubeObject): string | undefined {
  const spec = fieldsOf(object).key('spec');
  if (WORKLOAD_KINDS.get(object.type)?.keepsRunningPods) return `a ${object.kind} does not replace running pods`;
  if (spec.key('paused').boolean()) return 'it is paused';
  if (spec.at('updateStrategy.type').string() === 'OnDelete') return 'its update strategy is OnDelete';
  return (spec.at('updateStrategy.rollingUpdate.partition').numberOrString() ?? 0) !== 0
    ? 'its update is partitioned'
    : undefined;
}

/** Whether every pod runs the current template and is available. `undefined` if the object has no status. */
export function isRolledOut(object: KubeObject): boolean | undefined {
  const fields = fieldsOf(object);
  const status = fields.key('status');
  const generation = fields.at('metadata.generation').number();
  const isComplete = WORKLOAD_KINDS.get(object.type)?.isRolledOut;
  if (!isComplete || (generation === undefined && !status.key('observedGeneration').present)) return undefined;
  // A Rollout writes its observed generation as a string.
  if (!(Number(status.key('observedGeneration').numberOrString()) >= (generation ?? 0))) return false;
  return isComplete((name) => status.key(name).number() ?? 0, fields.at('spec.replicas').number() ?? 1, status);
}
