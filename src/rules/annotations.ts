import type { Settings } from '../config/settings.ts';
import { isLabelValue } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { RULE_IDS, ruleInfo, type RuleId } from './catalogue.ts';
import { finding, type Check, type Finding } from './rule.ts';

export const IGNORE = 'syncguard.dev/ignore';
export const TARGETS = 'syncguard.dev/targets';
export const NAME = 'syncguard.dev/name';
export const ALLOW_RESTART = 'syncguard.dev/allow-restart';
/** Written by syncguard, where a host has no other channel. */
export const WARNINGS = 'syncguard.dev/warnings';

function listIn(object: KubeObject, key: string): string[] | undefined {
  return object.annotations
    .get(key)
    ?.split(/[\s,]+/)
    .filter(Boolean);
}

export function isWaived(object: KubeObject | undefined, rule: RuleId, settings: Settings): boolean {
  if (settings.severities[rule] === 'off') return true;
  if (settings.enforced?.includes(rule)) return false;
  const ignored = object && listIn(object, IGNORE);
  if (!ignored) return false;
  const { waiver } = ruleInfo(rule);
  return waiver !== 'never' && (ignored.includes(rule) || (waiver === undefined && ignored.includes('true')));
}

export function allowsRestart(object: KubeObject): boolean {
  return object.annotations.get(ALLOW_RESTART) === 'true';
}

export function chosenName(object: KubeObject): string | undefined {
  const name = object.annotations.get(NAME);
  return name && isLabelValue(name) ? name : undefined;
}

/** `Kind/name` entries, in lower case, as `targetKey` gives them. */
export function declaredTargets(object: KubeObject): string[] | undefined {
  return listIn(object, TARGETS)?.map((target) => target.toLowerCase());
}

/** One of `declaredTargets`, as its author wrote it. */
export function asWritten(object: KubeObject, target: string): string {
  return listIn(object, TARGETS)?.find((each) => each.toLowerCase() === target) ?? target;
}

export function targetKey(object: KubeObject): string {
  return nameOf(object).toLowerCase();
}

export function invalidAnnotation(object: KubeObject, key: string, problem: string, remedy?: string): Finding {
  return finding(
    'invalid-annotation',
    'error',
    { object, path: ['metadata', 'annotations', key] },
    `${key} ${problem}`,
    remedy,
  );
}

const PROBLEMS: Readonly<Record<string, (object: KubeObject) => string | undefined>> = {
  [IGNORE]: (object) => {
    const unknown = listIn(object, IGNORE)?.find((word) => !['true', 'false', ...RULE_IDS].includes(word));
    return unknown && `holds "${unknown}", which is neither "true" nor a rule id, so it waives nothing.`;
  },
  [ALLOW_RESTART]: (object) =>
    ['true', 'false'].includes(object.annotations.get(ALLOW_RESTART) ?? '')
      ? undefined
      : 'must be "true" or "false", and is taken as "false".',
  [NAME]: (object) =>
    workloadOf(object)?.kind.takesIdentity
      ? undefined
      : 'has no effect here: only a workload with a pod template and a selector is named.',
  [TARGETS]: () => undefined,
};

export const checkAnnotations: Check = ({ inventory }) =>
  inventory.objects
    .filter(({ annotations }) => annotations.size > 0)
    .flatMap((object) =>
      [...object.annotations.keys()]
        .filter((key) => key.startsWith('syncguard.dev/') && key !== WARNINGS)
        .flatMap((key): Finding[] => {
          if (key === NAME && chosenName(object) === undefined) {
            return [
              invalidAnnotation(
                object,
                key,
                'is not a legal label value.',
                'Use 1 to 63 letters, digits, "-", "_" or ".", with a letter or digit at each end.',
              ),
            ];
          }
          const problem = PROBLEMS[key]
            ? PROBLEMS[key](object)
            : `is not an annotation of syncguard's. Those are ${Object.keys(PROBLEMS).join(', ')}.`;
          // A warning, since kustomize's commonAnnotations puts one annotation on every object.
          return problem ? [{ ...invalidAnnotation(object, key, problem), severity: 'warning' }] : [];
        }),
    );
