import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { describeSelector, selectorKey, type Selector } from '../kubernetes/selectors/selector.ts';
import { ALLOW_RESTART, TARGETS } from '../rules/annotations.ts';
import type { Context } from '../rules/context.ts';
import { describeWait, type Wait } from './waiting.ts';

/** What an edit would break that the input alone would not. */
export type Harm = {
  /** The object whose edit does it. */
  object: KubeObject;
} & (
  | { reason: 'unknown' }
  /** The edit is of this hook, or rests on its labels. */
  | { reason: 'hook'; hook: KubeObject }
  | { reason: 'no-consent'; advice: string }
  /** It does no harm, but is new, and the config says only to report. */
  | { reason: 'audit'; restarts: boolean }
  | { reason: 'downtime'; downtime: string }
  /** The edited selector is deployed, and immutable. */
  | { reason: 'immutable'; selector: Selector }
  /** The edited selector would miss running pods until they are replaced. */
  | { reason: 'too-early'; selector: Selector; wait: Wait }
  | { reason: 'no-endpoints'; selector: Selector }
  /** The edited pods would leave, or come under, a selector that is not edited. */
  | { reason: 'loses-pods' | 'gains-pods'; selector: Selector }
);

/** By the id of the object whose edit does them. */
export type Harms = ReadonlyMap<string, readonly Harm[]>;

/** Whether its edits wait until something says if it is deployed. With no baseline, the pipe takes it for new. */
export function isUnknown(object: KubeObject, { baseline, host }: Context): boolean {
  return baseline ? baseline.isUnknown(object) : host.baselineAdvice !== undefined;
}

export function harmKey(harm: Harm): string {
  return `${harm.object.id} ${harm.reason} ${'selector' in harm ? selectorKey(harm.selector) : ''}`;
}

/** What the replay has found against changing this key of the object's template. */
export function harmOfSetting(object: KubeObject, key: string, harms: Harms | undefined): Harm | undefined {
  return harms?.get(object.id)?.find((harm) => {
    if (harm.reason !== 'loses-pods' && harm.reason !== 'gains-pods') return !('selector' in harm);
    const { query, opaque } = harm.selector;
    return opaque?.includes(key) ?? query.requirements.some((each) => each.key === key);
  });
}

/** What it has found against editing this selector. */
export function harmOfEditing(selector: Selector, harms: Harms | undefined): Harm | undefined {
  return harms
    ?.get(selector.object.id)
    ?.find((harm) => !('selector' in harm) || selectorKey(harm.selector) === selectorKey(selector));
}

/** Whether it lies in changing the deployed object, so that an edit which leaves that as it is does none. */
export function isOfChange({ reason }: Harm): boolean {
  return reason === 'downtime' || reason === 'no-consent' || reason === 'audit';
}

export const ALLOW_RESTART_REMEDY = `Annotate it with ${ALLOW_RESTART}: "true" when a restart is acceptable.`;

/** The reason reads on from a colon. */
export function describeHarm(harm: Harm): [reason: string, remedy?: string] {
  switch (harm.reason) {
    case 'unknown':
      return [`nothing says whether ${nameOf(harm.object)} is deployed`];
    case 'hook':
      return [
        `${nameOf(harm.hook)} is a Helm hook, which a post-renderer may not reach`,
        'Make that change in the chart.',
      ];
    case 'no-consent':
      return [`that changes the deployed ${nameOf(harm.object)}`, harm.advice];
    case 'audit':
      return [
        'audit mode makes no new edit',
        `Switch audit mode off, and syncguard makes this edit${harm.restarts ? ', which restarts the pods' : ''}.`,
      ];
    case 'downtime':
      return [`that restarts its pods, and ${harm.downtime}`, ALLOW_RESTART_REMEDY];
    case 'immutable':
      return [`the deployed selector of ${describeSelector(harm.selector)} is immutable`];
    case 'too-early':
      return [`${describeSelector(harm.selector)} would ask for a new label while ${describeWait(harm.wait)}`];
    case 'no-endpoints':
      return [
        'it would have no endpoints, since the workload that it would select has no replicas running',
        `If that is meant, name the workload in ${TARGETS}.`,
      ];
    case 'loses-pods':
      return [`the deployed ${describeSelector(harm.selector)} would no longer select its pods`];
    case 'gains-pods':
      return [`its pods would come under the deployed ${describeSelector(harm.selector)}`];
  }
}
