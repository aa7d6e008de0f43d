import { groupBy, memoize } from '../../collections.ts';
import { ifLegible } from '../../errors.ts';
import type { Field } from '../../manifests/field.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { child, formatPath, parsePath, valueAt, type Path, type Value } from '../../manifests/value.ts';
import { NAMESPACE_NAME_KEY } from '../labels.ts';
import { fieldsOf, nameOf, type KubeObject } from '../objects.ts';
import { podSpecOf, type Workload } from '../workloads/workload.ts';
import { DIALECTS } from './dialects.ts';
import type { SelectorLocation } from './locations.ts';
import { allowedValues, readLabelSelector, type LabelQuery } from './query.ts';

/** Namespaces by name, or `any` where the manifests cannot tell which. */
export type Scope = readonly string[] | 'any';

/** One selector in one object. */
export interface Selector {
  object: KubeObject;
  path: Path;
  location: SelectorLocation;
  query: LabelQuery;
  scope: Scope;
  /** The text of an expression whose reach is not worked out. */
  opaque?: string;
  /** It selects only pods that run as one of these. */
  serviceAccounts?: readonly string[];
  /** Present if it is never edited, and bears on the edits of just these namespaces. Elsewhere it is only reported. */
  binding?: readonly string[];
}

export function inScope(scope: Scope, namespace: string): boolean {
  return scope === 'any' || scope.includes(namespace);
}

export function selectsServices({ location }: Selector): boolean {
  return location.target === 'services';
}

export function isEditable(selector: Selector): boolean {
  return !selector.location.readOnly && !selector.object.encrypted && !selector.binding;
}

/** Whether an edit of pods in this namespace must leave its reach as it is. */
export function binds({ binding }: Selector, namespace: string): boolean {
  return binding?.includes(namespace) ?? true;
}

/** Whether the workload's pods may run as a service account that the selector asks for. */
export function admitsAccountOf({ serviceAccounts }: Selector, workload: Workload): boolean {
  if (!serviceAccounts) return true;
  const { value: spec } = podSpecOf(workload);
  const account = child(spec, 'serviceAccountName') || child(spec, 'serviceAccount') || 'default';
  // A lock holds no pod spec.
  return (
    !child(spec, 'containers') || typeof account !== 'string' || serviceAccounts.some((each) => mayEqual(each, account))
  );
}

/** The path of the selector's plain `key: value` labels. */
export function labelsPath(selector: Selector): Path {
  return selector.location.syntax === 'map' ? selector.path : [...selector.path, 'matchLabels'];
}

/** The object's name, and the path too where an object can hold several selectors. */
export function describeSelector(selector: Selector): string {
  const isOneOfMany = selector.path.some((step) => typeof step === 'number');
  return isOneOfMany ? `${nameOf(selector.object)} (${formatPath(selector.path)})` : nameOf(selector.object);
}

function namespacesSelectedBy(field: Field): Scope {
  return allowedValues(readLabelSelector(field).requirements, NAMESPACE_NAME_KEY) ?? 'any';
}

function scopeOf(object: KubeObject, location: SelectorLocation, parent: () => Field): Scope {
  const own: Scope = object.namespace === '' ? 'any' : [object.namespace];
  const named = location.namespaceAt && parent().key(location.namespaceAt).string();
  if (named) return named === '*' ? 'any' : [named];
  if (location.scope === undefined || location.scope === 'own') return own;
  if (location.scope === 'cluster') return 'any';
  const beside = parent().key('namespaceSelector');
  if (location.scope === 'monitor') {
    const names = beside.key('matchNames').strings();
    return beside.key('any').boolean() ? 'any' : names.length > 0 ? names : own;
  }
  const listed = location.scope === 'affinity' ? parent().key('namespaces').strings() : [];
  if (!beside.present) return listed.length > 0 ? listed : own;
  const selected = namespacesSelectedBy(beside);
  return selected === 'any' ? selected : [...listed, ...selected];
}

function isMeshWide({ namespace, body }: KubeObject, { meshWide }: SelectorLocation, query: LabelQuery): boolean {
  if (meshWide?.from !== namespace || child(body.spec, 'targetRef') || child(body.spec, 'targetRefs')) return false;
  return meshWide.always ?? query.requirements.length === 0;
}

function readSelector(object: KubeObject, location: SelectorLocation, field: Field): Selector | undefined {
  if (!field.present && location.absent !== 'all') return undefined;
  const isUnknown = isOpaque(field.value) || isOpaque(child(field.value, 'matchLabels'));
  const { query, namespaces, within, serviceAccounts, asksMore, opaque } =
    DIALECTS[location.syntax ?? 'labelSelector'](field);
  const emptyIsNone = location.empty === 'none' || object.apiVersion === 'policy/v1beta1';
  if (isUnknown || (query.requirements.length === 0 && emptyIsNone && opaque === undefined && !asksMore))
    return undefined;
  const into = (at: Field, step: Path[number]): Field =>
    typeof step === 'number' ? (at.items()[step] as Field) : at.key(step);
  const { path } = field;
  // Narrowing it would take it off pods that are not in sight.
  if (isMeshWide(object, location, query))
    return { object, path, location, query, scope: 'any', binding: [object.namespace] };
  const looksIn = namespaces ?? scopeOf(object, location, () => path.slice(0, -1).reduce(into, fieldsOf(object)));
  const scope = within?.filter((each) => inScope(looksIn, each)) ?? looksIn;
  const selector = { object, path, location, query, scope, opaque };
  return location.advisory || asksMore ? { ...selector, serviceAccounts, binding: [] } : selector;
}

const stepsOf = memoize(({ path }: SelectorLocation) => parsePath(path));

/** Most objects lack most locations, and a walk without a Field for each step is much cheaper. */
function isPlainlyAbsent(object: KubeObject, location: SelectorLocation): boolean {
  let value: Value | undefined = object.body;
  for (const step of stepsOf(location)) {
    if (typeof value !== 'object' || Array.isArray(value)) return false;
    value = child(value, step);
    if (value === undefined) return location.absent !== 'all';
  }
  return false;
}

/** Reads the selectors that a table of locations finds in an object. */
export const selectorReader = memoize(
  (locations: readonly SelectorLocation[]): ((object: KubeObject) => Selector[]) => {
    const byType = groupBy(locations, ({ type }) => type);
    return memoize((object: KubeObject): Selector[] => {
      if (object.type === 'Service' && valueAt(object.body, ['spec', 'type']) === 'ExternalName') return [];
      const selectors: Selector[] = [];
      for (const location of byType.get(object.type) ?? []) {
        if (isPlainlyAbsent(object, location)) continue;
        const read = (): void => {
          for (const field of fieldsOf(object).each(location.path)) {
            const selector = readSelector(object, location, field);
            if (selector) selectors.push(selector);
          }
        };
        if (location.advisory) ifLegible(read);
        else read();
      }
      return selectors;
    });
  },
);

/** Names a selector across versions of its object. */
export function selectorKey({ object, path }: Selector): string {
  return `${object.id} ${path.join()}`;
}
