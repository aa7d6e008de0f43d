import { flatMap } from '../collections.ts';
import { isLabelValue } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import { RULE_IDS } from './catalogue.ts';
import { finding, type Check, type Finding, type Subject } from './rule.ts';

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

export function ignoredRules(object: KubeObject): string[] {
  return listIn(object, IGNORE) ?? [];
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

/** One of `declaredTargets`, as its author spelled it. */
export function spellingOf(object: KubeObject, target: string): string {
  return listIn(object, TARGETS)?.find((each) => each.toLowerCase() === target) ?? target;
}

export function targetKey(object: KubeObject): string {
  return nameOf(object).toLowerCase();
}

export function annotationAt(object: KubeObject, key: string): Subject {
  return { object, path: ['metadata', 'annotations', key] };
}

const PROBLEMS: Readonly<Record<string, (object: KubeObject) => string | undefined>> = {
  [IGNORE]: (object) => {
    const unknown = ignoredRules(object).find((word) => !['true', 'false', ...RULE_IDS].includes(word));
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

function checkAnnotation(object: KubeObject, key: string): Finding[] {
  if (!key.startsWith('syncguard.dev/') || key === WARNINGS) return [];
  const at = annotationAt(object, key);
  if (key === NAME && chosenName(object) === undefined) {
    const remedy = 'Use 1 to 63 letters, digits, "-", "_" or ".", with a letter or digit at each end.';
    return [finding('invalid-annotation', 'error', at, `${key} is not a legal label value.`, remedy)];
  }
  const unknown = `is not an annotation of syncguard's. Those are ${Object.keys(PROBLEMS).join(', ')}.`;
  const problem = PROBLEMS[key] ? PROBLEMS[key](object) : unknown;
  // A warning, since kustomize's commonAnnotations puts one annotation on every object.
  return problem ? [finding('invalid-annotation', 'warning', at, `${key} ${problem}`)] : [];
}

export const checkAnnotations: Check = ({ inventory }) =>
  flatMap(inventory.objects, (object) => flatMap(object.annotations.keys(), (key) => checkAnnotation(object, key)));
