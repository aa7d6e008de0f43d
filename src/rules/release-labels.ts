import { formatLabels, listLabels, type Label } from '../kubernetes/labels.ts';
import { fieldsOf } from '../kubernetes/objects.ts';
import { pinnedLabels } from '../kubernetes/selectors/query.ts';
import { RELEASE_KEYS } from '../kubernetes/well-known-labels.ts';
import type { Field } from '../manifests/field.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { valueAt } from '../manifests/value.ts';
import { causeOfMove } from './phrases.ts';
import { finding, type Check } from './rule.ts';
import { eachOwn } from './wiring/sight.ts';

function changesWithRelease({ key, value }: Label, workloadName: string): boolean {
  if (!RELEASE_KEYS.includes(key)) return false;
  // `version: v2` on reviews-v2 tells variants apart: the next version is another workload.
  const inName = /(?:^|-)v?(\d+(?:[-.]\d+)*)$/.exec(workloadName)?.[1]?.replaceAll('-', '.');
  const isInName =
    inName !== undefined && value.replace(/^v/, '').replace(/(\.0)+$/, '') === inName.replace(/(\.0)+$/, '');
  if (isInName || workloadName.endsWith(`-${value}`) || workloadName.endsWith(`-${value.replaceAll('.', '-')}`))
    return false;
  return key.includes('/') || hasPlaceholder(value) || /\d\.\d|^[\da-f]{7,}$/.test(value);
}

export const checkReleaseLabels: Check = (context) =>
  context.inventory.selectors
    .filter(
      (selector) =>
        selector.location.role === 'controller' &&
        !selector.location.readOnly &&
        context.inventory.owns(selector.object),
    )
    .flatMap((selector) => {
      const labels = pinnedLabels(selector.query).filter((label) => changesWithRelease(label, selector.object.name));
      if (labels.length === 0) return [];
      const problem = `The selector holds ${formatLabels(labels)}, which changes with each release.`;
      const message = {
        problem,
        cause: causeOfMove(selector.object, context, problem),
        cost: 'A selector is immutable, so every later upgrade will fail.',
      };
      const remedy = 'Keep that label on the template only.';
      return finding('release-label-in-selector', 'warning', selector, message, remedy);
    });

/** Any change to a claim template is rejected, even one to its labels or annotations. */
export const checkClaimLabels: Check = (context) =>
  eachOwn(context.inventory.workloads, context, ({ object, kind }) => {
    const frozen = kind.immutableTemplate ? undefined : kind.flows?.find(({ effect }) => effect === 'immutable');
    const maps = frozen && ['labels', 'annotations'].flatMap((key) => fieldsOf(object).each(`${frozen.path}.${key}`));
    const changingIn = (map: Field): Label[] =>
      listLabels(map.stringMap()).filter((each) => /\d|\$/.test(each.value) && changesWithRelease(each, object.name));
    const map = maps?.find((each) => changingIn(each).length > 0);
    if (!map) return [];
    const deployed = context.baseline?.deployed(object);
    // Where it has changed, the gate refuses that and names the deployed value.
    if (deployed && changingIn(map).some(({ key, value }) => valueAt(deployed.body, [...map.path, key]) !== value))
      return [];
    const message = {
      problem: `A claim template holds ${formatLabels(changingIn(map))}, which changes with each release.`,
      cost: 'Claim templates are immutable, so every later upgrade will fail.',
    };
    const remedy = deployed
      ? 'Pin it to this value, since removing it is a change too.'
      : 'Remove it before the first install. Once it is deployed, pin it to that value.';
    return [finding('release-label-in-claim', 'warning', { object, path: map.path }, message, remedy)];
  });
