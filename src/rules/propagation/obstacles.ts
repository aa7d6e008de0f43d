import { machineSelectorsAffected, machineSourcesOf } from '../../cluster-api/machine-labels.ts';
import { only } from '../../collections.ts';
import { digestOf } from '../../kubernetes/immutability/differences.ts';
import { IDENTITY_KEYS, withLabels, type Label } from '../../kubernetes/labels.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { narrowed } from '../../kubernetes/selectors/query.ts';
import { admitsAccountOf, binds, describeSelector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import { isDeployedValue } from '../../replay/downtime.ts';
import { harmOfSetting, isOfChange } from '../../replay/harm.ts';
import { allowsRestart } from '../annotations.ts';
import type { Context } from '../context.ts';
import { factsOf } from '../kinds.ts';
import type { Destination, Obstacle } from './decisions.ts';
import { illegalPart } from './keys.ts';

function isDeployed(
  { deployed, guard }: Destination,
  key: string,
  value: string | undefined,
  { baseline }: Context,
): boolean {
  const was = deployed?.get(key);
  // Where a change would disrupt, a lock holds the value, so an empty one is empty.
  if (guard?.effect === 'immutable') return value === was || (value !== undefined && was === digestOf(value));
  return baseline !== undefined && isDeployedValue(value, was, baseline.snapshot);
}

function guardInTheWay({ object, guard, deployed }: Destination, key: string): Obstacle | undefined {
  const mayChange =
    !guard ||
    (guard.takesConsent && allowsRestart(object)) ||
    (deployed?.has(key) && !guard.isDisruptive && !guard.doubt);
  return mayChange ? undefined : { reason: 'guard', guard };
}

function harmInTheWay({ object, section }: Destination, key: string, { harms }: Context): Obstacle | undefined {
  const harm = harmOfSetting(object, key, harms);
  return !harm || (section === 'annotations' && 'selector' in harm) ? undefined : { reason: 'harm', harm };
}

/** A deployed selector is not narrowed, so no reach shows that a label is all that tells its workload's pods apart. */
function identityInTheWay({ object, labels }: Workload, label: Label, { inventory }: Context): Obstacle | undefined {
  if (!IDENTITY_KEYS.includes(label.key)) return undefined;
  for (const [selector] of inventory.selectorsOver('pods', 'controller').selecting(labels, object.namespace)) {
    const holder = only(inventory.reach(selector, narrowed(selector.query, [label])));
    if (holder && inventory.controllersOf(holder).some(({ query }) => query.key === selector.query.key))
      return { reason: 'identity', of: holder };
  }
  return undefined;
}

function reachInTheWay(to: Destination, added: Label[], label: Label, context: Context): Obstacle | undefined {
  const { inventory, baseline } = context;
  const { object, target, makes, workload } = to;
  const made =
    workload ?? machineSourcesOf(object, inventory).find(({ labelsPath }) => labelsPath.join() === target.path.join());
  const before = withLabels(made?.labels ?? target.stringMap(), added);
  const after = withLabels(before, [label]);
  // Pods that have the label, or may have it, must not lose it to a selector that an upgrade brought into view.
  const isNew = baseline !== undefined && !isDeployed(to, label.key, label.value, context);
  const selectedBy = {
    jobs: () => [],
    pods: () =>
      (to.labelsServices ? (['pods', 'services'] as const) : (['pods'] as const))
        .flatMap((over) => inventory.selectorsOver(over).allAffected(before, after, object.namespace))
        .filter((selector) => isNew || binds(selector, object.namespace))
        .filter((selector) => !workload || admitsAccountOf(selector, workload))
        .map(describeSelector),
    machines: () => machineSelectorsAffected(inventory, object.namespace, before, after).map(nameOf),
  }[makes]();
  return selectedBy.length > 0 ? { reason: 'reselects', selectedBy } : undefined;
}

/** What is against giving the template this entry, beside those that were `added`. */
export function obstacleTo(to: Destination, added: Label[], entry: Label, context: Context): Obstacle | undefined {
  const { object, section, target, guard, workload } = to;
  if (target.key(entry.key).value !== undefined) return { reason: 'own-value' };
  const part = section === 'labels' && illegalPart(entry);
  if (part) return { reason: 'illegal', part };
  const text = factsOf(object)?.evaluates;
  if (text !== undefined && entry.value.includes(text)) return { reason: 'evaluated', text };
  const isSame = isDeployed(to, entry.key, entry.value, context);
  if (isSame && guard) return undefined;
  const held = isSame ? undefined : (guardInTheWay(to, entry.key) ?? harmInTheWay(to, entry.key, context));
  if (held || section === 'annotations') return held;
  return reachInTheWay(to, added, entry, context) ?? (workload && identityInTheWay(workload, entry, context));
}

/** What is against taking a deployed key off the template. */
export function obstacleToDropping(to: Destination, key: string, context: Context): Obstacle | undefined {
  const obstacle = guardInTheWay(to, key) ?? harmInTheWay(to, key, context);
  return obstacle?.reason !== 'harm' || isOfChange(obstacle.harm) ? obstacle : undefined;
}
