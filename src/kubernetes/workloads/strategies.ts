// Why a rollout leaves no pod serving, with the controllers' own defaults and rounding.
import type { Field } from '../../manifests/field.ts';

const ALL_AT_ONCE = 'its maxUnavailable lets every pod go at once';

function amountOf(field: Field, fallback: number | string, pods: number, round: (amount: number) => number): number {
  const amount = field.numberOrString() ?? fallback;
  const resolved = typeof amount === 'number' ? amount : round((parseFloat(amount) * pods) / 100);
  // A placeholder may stand for any amount.
  return Number.isNaN(resolved) ? pods : resolved;
}

/** As in a Deployment, where new pods may start beside the old ones. */
export function downtimeWithSurge(spec: Field, pods: number): string | undefined {
  const strategy = spec.key('strategy');
  if (strategy.key('type').string() === 'Recreate') return 'its strategy is Recreate';
  const limits = ['rollingUpdate', 'canary', 'rollingParams']
    .map((key) => strategy.key(key))
    .find((each) => each.present);
  if (!limits) return undefined;
  if (amountOf(limits.key('maxUnavailable'), '25%', pods, Math.floor) >= pods) return ALL_AT_ONCE;
  // With no room either way, the controller takes one pod down.
  const hasSurge = amountOf(limits.key('maxSurge'), '25%', pods, Math.ceil) > 0;
  return pods === 1 && !hasSurge ? 'with maxSurge 0 its one pod stops before the next starts' : undefined;
}

/** As in a StatefulSet, where a pod stops before its replacement starts. */
export function downtimeInPlace(spec: Field, pods: number): string | undefined {
  if (pods === 1) return 'its one pod stops before the next starts';
  const limit = spec.at('updateStrategy.rollingUpdate.maxUnavailable');
  return amountOf(limit, 1, pods, Math.floor) >= pods ? ALL_AT_ONCE : undefined;
}

/** As in a DaemonSet. */
export function downtimeOnNodes(spec: Field, pods: number): string | undefined {
  const limits = spec.at('updateStrategy.rollingUpdate');
  if (
    spec.at('updateStrategy.type').string() === 'OnDelete' ||
    amountOf(limits.key('maxSurge'), 0, pods, Math.ceil) > 0
  )
    return undefined;
  return amountOf(limits.key('maxUnavailable'), 1, pods, Math.ceil) >= pods
    ? 'its maxUnavailable covers every node that it runs on'
    : undefined;
}
