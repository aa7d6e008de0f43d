import type { KubeObject } from '../kubernetes/objects.ts';
import { ignoredRules } from './annotations.ts';
import { ruleInfo, type RuleId } from './catalogue.ts';
import type { Settings } from './context.ts';

/** Whether the config turns the rule off, or the object's `syncguard.dev/ignore` does. */
export function isWaived(object: KubeObject | undefined, rule: RuleId, settings: Settings): boolean {
  if (settings.severities[rule] === 'off') return true;
  const ignored = object && !settings.enforced?.includes(rule) ? ignoredRules(object) : [];
  const { waiver } = ruleInfo(rule);
  return waiver !== 'never' && (ignored.includes(rule) || (waiver === undefined && ignored.includes('true')));
}
