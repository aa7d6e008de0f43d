import type { Field } from '../manifests/field.ts';
import { fieldsOf, type KubeObject } from './objects.ts';

function amount(field: Field, replicas: number): number {
  const value = field.numberOrString() ?? 0;
  return typeof value === 'number' ? value : Math.floor((parseFloat(value) * replicas) / 100) || 0;
}

/** Why replacing this workload's pods leaves none of them serving, if it does. */
export function restartDowntime(object: KubeObject): string | undefined {
  const spec = fieldsOf(object).key('spec');
  const replicas = spec.key('replicas').number() ?? 1;
  if (replicas === 0) return undefined;
  if (object.kind === 'StatefulSet') return replicas === 1 ? 'it is a StatefulSet of one' : undefined;
  if (spec.at('strategy.type').string() === 'Recreate') return 'its strategy is Recreate';
  // Without `replicas` an autoscaler owns the count, and it is not known here.
  const allAtOnce =
    spec.key('replicas').present && amount(spec.at('strategy.rollingUpdate.maxUnavailable'), replicas) >= replicas;
  return allAtOnce ? 'its maxUnavailable lets every pod go at once' : undefined;
}

/** Why a changed template does not reach this workload's pods by itself, if it does not. */
export function rolloutHold(object: KubeObject): string | undefined {
  const spec = fieldsOf(object).key('spec');
  if (object.kind === 'ReplicaSet' || object.kind === 'ReplicationController')
    return `a ${object.kind} does not replace running pods`;
  if (spec.key('paused').boolean()) return 'it is paused';
  if (spec.at('updateStrategy.type').string() === 'OnDelete') return 'its update strategy is OnDelete';
  return (spec.at('updateStrategy.rollingUpdate.partition').numberOrString() ?? 0) !== 0
    ? 'its update is partitioned'
    : undefined;
}

type Count = (name: string) => number;

const COMPLETE: Readonly<Record<string, (count: Count, wanted: number, status: Field) => boolean>> = {
  'Deployment.apps': (count, wanted) =>
    [count('updatedReplicas'), count('replicas'), count('availableReplicas')].every((each) => each === wanted),
  'StatefulSet.apps': (count, wanted) =>
    [count('updatedReplicas'), count('replicas'), count('readyReplicas')].every((each) => each === wanted),
  'DaemonSet.apps': (count) =>
    [count('updatedNumberScheduled'), count('numberAvailable')].every(
      (each) => each >= count('desiredNumberScheduled'),
    ),
  'ReplicaSet.apps': (count, wanted) =>
    count('fullyLabeledReplicas') === count('replicas') && count('availableReplicas') >= wanted,
  'Rollout.argoproj.io': (count, wanted, status) =>
    status.key('phase').string() === 'Healthy' &&
    count('updatedReplicas') === count('replicas') &&
    count('availableReplicas') >= wanted,
};

/** Whether every pod runs the current template and is available. `undefined` if the object has no status. */
export function isRolledOut(object: KubeObject): boolean | undefined {
  const fields = fieldsOf(object);
  const status = fields.key('status');
  const generation = fields.at('metadata.generation').number();
  const complete = COMPLETE[object.type];
  if (!complete || (generation === undefined && !status.key('observedGeneration').present)) return undefined;
  // A Rollout writes its observed generation as a string.
  if (!(Number(status.key('observedGeneration').numberOrString()) >= (generation ?? 0))) return false;
  return complete((name) => status.key(name).number() ?? 0, fields.at('spec.replicas').number() ?? 1, status);
}
