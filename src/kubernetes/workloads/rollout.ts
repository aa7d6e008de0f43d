import { fieldsOf, type KubeObject } from '../objects.ts';
import { WORKLOAD_KINDS } from './kinds.ts';

/** Why replacing this workload's pods leaves none of them serving, if it does. */
export function restartDowntime(object: KubeObject, deployed?: KubeObject): string | undefined {
  const status = deployed && fieldsOf(deployed).key('status');
  return WORKLOAD_KINDS.get(object.type)?.restartDowntime?.(fieldsOf(object).key('spec'), status);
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
