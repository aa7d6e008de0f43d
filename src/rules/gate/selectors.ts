import type { KubeObject } from '../../kubernetes/objects.ts';
import { hasOpaqueValue } from '../../kubernetes/selectors.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/tables/workloads.ts';
import { valueAt, type Value } from '../../manifests/value.ts';
import { some } from '../phrases.ts';
import { finding, type Check, type Finding } from '../rule.ts';
import { describeDifference, differences, type Difference } from './differences.ts';

const SELECTOR = ['spec', 'selector'];
const OTHER_FIXED_SELECTORS = ['CloneSet.apps.kruise.io', 'StatefulSet.apps.kruise.io', 'DaemonSet.apps.kruise.io'];

function selectorOfWorkload({ body, apiVersion }: KubeObject): Value | undefined {
  // Before apps/v1 the selector defaulted to the template's labels.
  const defaulted = apiVersion.endsWith('/v1beta1') && /^(apps|extensions)\//.test(apiVersion);
  return (
    valueAt(body, SELECTOR) ??
    (defaulted ? { matchLabels: valueAt(body, ['spec', 'template', 'metadata', 'labels']) } : undefined)
  );
}

/** By structure, as the server compares: a reordered or an equivalent selector is a different one. */
export function selectorDifferences(deployed: KubeObject, object: KubeObject): Difference[] {
  return differences(selectorOfWorkload(deployed), selectorOfWorkload(object), SELECTOR);
}

export function hasFixedSelector({ type }: KubeObject): boolean {
  return WORKLOAD_KINDS.get(type)?.role === 'server' || OTHER_FIXED_SELECTORS.includes(type);
}

export const guardSelectors: Check = ({ inventory, baseline, settings }) =>
  inventory.objects.filter(hasFixedSelector).flatMap((object): Finding[] => {
    const counterpart = baseline?.counterpart(object);
    if (!counterpart) return [];
    const at = { object, path: SELECTOR };
    const found = selectorDifferences(counterpart.object, object);
    const list = (shown: Difference[]): string => some(shown, (each) => describeDifference(each, SELECTOR.length));
    const certain = found.filter((each) => each.certain);
    const fillIn = 'Run syncguard where the values are filled in to be sure.';
    if (!counterpart.certain) {
      const differs =
        certain.length > 0 ? ` If it is, the sync fails: the input ${list(certain)} in the selector.` : '';
      return [
        finding(
          'not-compared',
          'warning',
          at,
          `A placeholder hides whether this is the deployed ${counterpart.object.name}, so its selector is treated as deployed.${differs}`,
          fillIn,
        ),
      ];
    }
    if (certain.length > 0) {
      const ways = `Restore the selector, ${settings.keepSelectors ? '' : 'keep the deployed one with --keep-selectors, '}or deploy the workload under a new name.`;
      return [
        finding(
          'immutable-selector',
          'error',
          at,
          `spec.selector is immutable, and the input ${list(certain)}. The API server would reject it after its Services had changed.`,
          ways,
        ),
      ];
    }
    if (found.length > 0)
      return [
        finding(
          'not-compared',
          'warning',
          at,
          `A placeholder hides whether the selector changes: the input ${list(found)}.`,
          fillIn,
        ),
      ];
    const isOpen = inventory
      .sitesOf(object)
      .some(({ location, selector }) => location.role === 'controller' && selector.requirements.some(hasOpaqueValue));
    return isOpen
      ? [
          finding(
            'not-compared',
            'note',
            at,
            'The selector holds a placeholder, so only its text was compared. It changes if the variable does.',
          ),
        ]
      : [];
  });
