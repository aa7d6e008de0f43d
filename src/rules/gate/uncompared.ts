import { groupBy, unique } from '../../collections.ts';
import { isCustom } from '../../kubernetes/immutability/transitions/definitions.ts';
import { nameOf } from '../../kubernetes/objects.ts';
import { isHook } from '../../kubernetes/sync-markers.ts';
import type { Context } from '../context.ts';
import { some } from '../phrases.ts';
import { finding, type Finding } from '../rule.ts';
import { definitionsOf, hasRules, isOfUnknownProvider } from './definitions.ts';

function beyondLock(context: Context): Finding[] {
  const { inventory, settings, host } = context;
  const objects = inventory.objects
    .filter((object) => isCustom(object) && !object.generated && !isHook(object, host))
    .filter((object) => hasRules(definitionsOf(object, context)) || isOfUnknownProvider(object, settings));
  if (objects.length === 0) return [];
  const message = `A lock does not hold what a CRD's rules or an unknown provider keep from changing, so that was not compared: ${some(objects, nameOf)}.`;
  const remedy =
    'Compare with the cluster or with earlier output, or list those fields under immutableFields in the config.';
  return [finding('not-compared', 'note', {}, message, remedy)];
}

/** The custom resources that the baseline does not show well enough for their CRDs' rules. */
export function describeUncompared(context: Context): Finding[] {
  const { isAbridged, unchecked = [] } = context.baseline?.snapshot ?? {};
  if (isAbridged) return beyondLock(context);
  return [...groupBy(unchecked, ({ cause }) => cause)].map(([cause, all]) => {
    const kinds = some(unique(all.map(({ type }) => type)).sort(), String);
    const lead = `Updates of ${kinds} were not checked against the rules of a CRD`;
    // A role from before this check is no fault of the sync.
    if (cause === 'forbidden')
      return finding(
        'not-compared',
        'note',
        {},
        `${lead}, since that may not be read.`,
        'Allow "list" on each such kind.',
      );
    if (cause === 'placeholder')
      return finding('not-compared', 'note', {}, `${lead}, since a namespace is a placeholder.`);
    return finding('not-compared', 'warning', {}, `${lead}: ${all[0]?.failure}`);
  });
}
