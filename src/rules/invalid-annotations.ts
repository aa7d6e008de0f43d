import { flatMap } from '../collections.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import {
  ALLOW_RESTART,
  annotationAt,
  chosenName,
  IGNORE,
  ignoredRules,
  NAME,
  POST_RENDER,
  POST_RENDERED,
  SOURCE,
  TARGETS,
  WARNINGS,
} from './annotations.ts';
import { RULE_IDS } from './catalogue.ts';
import type { Context } from './context.ts';
import { finding, type Finding } from './rule.ts';

const flagProblem =
  (key: string) =>
  (object: KubeObject): string | undefined =>
    ['true', 'false'].includes(object.annotations.get(key) ?? '')
      ? undefined
      : 'must be "true" or "false", and is taken as "false".';

const PROBLEMS: Readonly<Record<string, (object: KubeObject) => string | undefined>> = {
  [IGNORE]: (object) => {
    const unknown = ignoredRules(object).find((word) => !['true', 'false', ...RULE_IDS].includes(word));
    return unknown && `holds "${unknown}", which is neither "true" nor a rule id, so it waives nothing.`;
  },
  [ALLOW_RESTART]: flagProblem(ALLOW_RESTART),
  [POST_RENDER]: flagProblem(POST_RENDER),
  [NAME]: (object) =>
    workloadOf(object)?.kind.takesIdentity
      ? undefined
      : 'has no effect here: only a workload with a pod template and a selector is named.',
  [SOURCE]: ({ type }) =>
    type === DECLARATIONS.kustomization ? undefined : 'has no effect here: only a Flux Kustomization has a source.',
  [TARGETS]: () => undefined,
};

function checkAnnotation(object: KubeObject, key: string): Finding[] {
  if (!key.startsWith('syncguard.dev/') || key === WARNINGS || key === POST_RENDERED) return [];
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

/** A function, so that it is defined whether this file or the catalogue, which lists it, loads first. */
export function checkAnnotations({ inventory }: Context): Finding[] {
  return flatMap(inventory.objects, (object) =>
    flatMap(object.annotations.keys(), (key) => checkAnnotation(object, key)),
  );
}
