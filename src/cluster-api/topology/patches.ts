// A class's patches, applied as Cluster API's topology controller does. What cannot be worked out becomes UNEVALUATED.
import type { KubeObject } from '../../kubernetes/objects.ts';
import { LIMITS } from '../../manifests/limits.ts';
import { parseValue } from '../../manifests/parse.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { child, parsePointer, valueAt, withValue, type Value } from '../../manifests/value.ts';
import { below, hidesItems, itemsOf, rootOf, textOf, valueOf, type Spot } from './spots.ts';
import { renderTemplate, UNEVALUATED } from './template.ts';
import { dataOf, type GroupKind, type Variables } from './variables.ts';

/** One use of a template. */
export interface Target {
  /** The class's reference to it. */
  reference: Spot;
  holder: 'infrastructureCluster' | GroupKind;
  /** Of a group of workers. */
  className?: string;
  variables: Variables;
}

/** One operation that was, or may have been, carried out. */
export interface Write {
  steps: readonly string[];
  /** The variables that it reads. */
  sources: readonly Spot[];
  operation: Spot;
  /** Of its patch, among the class's. */
  position: number;
}

/** `undefined` where that cannot be told. */
type Answer = boolean | undefined;

const same = (a = '', b = ''): Answer => a === b || (mayEqual(a, b) ? undefined : false);
const all = (answers: readonly Answer[]): Answer =>
  !answers.includes(false) && (answers.includes(undefined) ? undefined : true);

function namesClass(pattern = '', name = ''): Answer {
  if (pattern.startsWith('*') && name.endsWith(pattern.slice(1))) return true;
  if (pattern.endsWith('*') && name.startsWith(pattern.slice(0, -1))) return true;
  return pattern.includes('*') && isOpaque(name) ? undefined : same(pattern, name);
}

function selectsHolder(resources: Spot, { holder, className }: Target): Answer {
  if (className === undefined)
    return isOpaque(valueOf(resources, holder)) ? undefined : valueOf(resources, holder) === true;
  if (hidesItems(resources, `${holder}Class.names`)) return undefined;
  const answers = itemsOf(resources, `${holder}Class.names`).map((each) => namesClass(textOf(each), className));
  return answers.includes(true) || (answers.includes(undefined) ? undefined : false);
}

function selects(selector: Spot, target: Target): Answer {
  const types = ['apiVersion', 'kind'].map((key) => same(textOf(selector, key), textOf(target.reference, key)));
  return all([...types, selectsHolder(below(selector, 'matchResources'), target)]);
}

function evaluate(template: string, variables: Variables): Value {
  const text = renderTemplate(template, dataOf(variables));
  const value = text === undefined ? undefined : parseValue(text);
  return value === undefined ? UNEVALUATED : value;
}

function isEnabled(patch: Spot, variables: Variables): Answer {
  const condition = valueOf(patch, 'enabledIf') ?? '';
  if (typeof condition !== 'string') return undefined;
  const value = condition === '' || evaluate(condition, variables);
  return isOpaque(value) ? undefined : value === true;
}

/** `path` is such as `network.subnets[0].cidr`. */
function lookUp(path: string, variables: Variables): Value {
  const steps = path.split(/\.|(?=\[)/).map((step) => (/^\[\d+\]$/.test(step) ? Number(step.slice(1, -1)) : step));
  return valueAt(dataOf(variables), steps) ?? UNEVALUATED;
}

function valueFor(operation: Spot, variables: Variables): { value: Value; sources: Spot[] } {
  const [variable, template] = [textOf(operation, 'valueFrom.variable'), textOf(operation, 'valueFrom.template')];
  const words = new Set(variable?.split(/[.[]/, 1) ?? template?.match(/[\w-]+/g) ?? []);
  const sources = [...variables].flatMap(([name, { spots }]) => (words.has(name) ? spots : []));
  if (variable) return { value: lookUp(variable, variables), sources };
  if (template) return { value: evaluate(template, variables), sources };
  return { value: valueOf(operation, 'value') ?? (valueOf(operation, 'valueFrom') ? UNEVALUATED : null), sources };
}

interface Change {
  op: string | undefined;
  value: Value;
  /** False if it may be skipped. */
  isSure: boolean;
}

function changeList(list: Value[], step: string, { op, value, isSure }: Change): Value {
  const index = step === '-' ? list.length : /^\d+$/.test(step) ? Number(step) : Infinity;
  if (op === 'add' && index === list.length) return [...list, value];
  // Where items may or may not have moved, none of them is known by its index.
  if (index >= list.length || (!isSure && op !== 'replace')) return UNEVALUATED;
  return op === 'remove' ? list.toSpliced(index, 1) : list.toSpliced(index, op === 'add' ? 0 : 1, value);
}

/** A missing parent is made: either the API server's defaults supply it, or the patch fails and nothing is built. */
function changed(root: Value | undefined, [step, ...rest]: readonly string[], change: Change): Value | undefined {
  if (step === undefined) return change.op === 'remove' && change.isSure ? undefined : change.value;
  if (root !== undefined && root !== null && typeof root !== 'object') return UNEVALUATED;
  const holder = root ?? (/^(-|\d+)$/.test(step) ? [] : {});
  if (!Array.isArray(holder)) return withValue(holder, [step], changed(child(holder, step), rest, change));
  if (rest.length === 0) return changeList(holder, step, change);
  const index = /^\d+$/.test(step) ? Number(step) : Infinity;
  return index < holder.length ? holder.with(index, changed(holder[index], rest, change) ?? null) : UNEVALUATED;
}

/** A path that cannot be read may lead anywhere. */
function stepsOf(pointer = ''): string[] | undefined {
  const steps = parsePointer(pointer);
  return !pointer.startsWith('/') || isOpaque(pointer) || steps.length > LIMITS.depth ? undefined : steps;
}

export function applyPatches(
  template: KubeObject,
  clusterClass: KubeObject,
  target: Target,
): { body?: Value; writes: Write[] } {
  let body: Value | undefined = template.body;
  const writes: Write[] = [];
  for (const [position, patch] of itemsOf(rootOf(clusterClass), 'spec.patches').entries()) {
    for (const definition of itemsOf(patch, 'definitions')) {
      const isSelected = selects(below(definition, 'selector'), target);
      const applies = isSelected !== false && all([isSelected, isEnabled(patch, target.variables)]);
      if (applies === false) continue;
      const operations = hidesItems(definition, 'jsonPatches') ? [definition] : itemsOf(definition, 'jsonPatches');
      for (const operation of operations) {
        const [op, steps] = [textOf(operation, 'op'), stepsOf(textOf(operation, 'path'))];
        const isSure = applies === true && steps !== undefined && ['add', 'replace', 'remove'].includes(op ?? '');
        const { value, sources } = isSure ? valueFor(operation, target.variables) : { value: UNEVALUATED, sources: [] };
        body = changed(body, steps ?? [], { op, value, isSure });
        writes.push({ steps: steps ?? [], sources, operation, position });
      }
    }
  }
  return { body, writes };
}

/** The last patch that may change anything in any template, and its position. One that only validates does not. */
export function lastExternalPatch(clusterClass: KubeObject): { spot: Spot; position: number } | undefined {
  const root = rootOf(clusterClass);
  if (hidesItems(root, 'spec.patches')) return { spot: below(root, 'spec.patches'), position: 0 };
  const patches = itemsOf(root, 'spec.patches');
  const position = patches.findLastIndex(
    (patch) =>
      hidesItems(patch, 'definitions') ||
      ['', '.generateExtension', '.generatePatchesExtension'].some((key) => textOf(patch, `external${key}`)),
  );
  const spot = patches[position];
  return spot && { spot, position };
}
