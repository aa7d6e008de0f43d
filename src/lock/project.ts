// A lock holds no images and no propagated version label's value, so such a value is taken to change with each release.
import { globs } from '../globs.ts';
import { comparable, hasImmutableSelector, rowsFor, SELECTOR_PATH } from '../kubernetes/immutability/changes.ts';
import { digestOf, literalOrDigest } from '../kubernetes/immutability/differences.ts';
import type { ImmutableField, ImmutableTable } from '../kubernetes/immutability/fields/row.ts';
import { IDENTITY_KEYS, listLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import { SYNC_MARKER_KEYS } from '../kubernetes/sync-markers.ts';
import { RELEASE_KEYS } from '../kubernetes/well-known-labels.ts';
import { podAnnotationsOf, workloadOf, type Workload } from '../kubernetes/workloads/workload.ts';
import {
  child,
  isMapping,
  mapStrings,
  parsePath,
  valueAt,
  type Mapping,
  type Path,
  type Value,
} from '../manifests/value.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { downtimeOf } from '../replay/downtime.ts';
import { lockedRows } from '../rules/gate/breaches.ts';
import { factsOf } from '../rules/kinds.ts';
import { givenKeysOf } from '../rules/propagation/locked.ts';

type Part = [Path, Value | undefined];

/** What of an output is worth locking. */
interface Relevance {
  immutableFields: ImmutableTable;
  /** Label keys that a selector asks about, or could be made to. */
  isSelected: (key: string) => boolean;
  /** Keys whose mere presence on a template matters: a later change to Recreate must not take them off the pods. */
  isPropagated: (key: string) => boolean;
  restartsWithDowntime: (workload: Workload) => boolean;
  selectorsIn: (object: KubeObject) => readonly Selector[];
  givenKeysOf: (object: KubeObject) => Part[];
}

export function relevanceOf(analysis: Analysis): Relevance {
  const { inventory, input, settings } = analysis;
  // The input's too: a selector that --keep-selectors holds back waits for its labels.
  const own = [input, inventory].flatMap((each) =>
    each.selectors.filter(({ object, location }) => each.owns(object) && !location.advisory),
  );
  const selected = new Set([...IDENTITY_KEYS, ...own.flatMap(({ query }) => query.requirements.map(({ key }) => key))]);
  // Terms and peers are many, and matter only where they were narrowed.
  const matters = ({ object, path, location: { role, readOnly } }: Selector): boolean =>
    !readOnly &&
    ((role !== 'placement' && role !== 'peer') ||
      valueAt(object.body, path) !== valueAt(input.get(object.id)?.body, path));
  return {
    immutableFields: settings.immutableFields,
    isSelected: (key) => selected.has(key),
    isPropagated: globs(settings.propagate),
    restartsWithDowntime: (workload) => settings.propagate.length > 0 && downtimeOf(workload, inventory) !== undefined,
    selectorsIn: (object) => inventory.selectorsIn(object).filter(matters),
    givenKeysOf: (object) => givenKeysOf(object, analysis),
  };
}

/** Lays `value` over what is at `path`. Lists are padded, so that each selector keeps its place. */
function graft(root: Value | undefined, path: Path, value: Value): Value {
  const [step, ...rest] = path;
  if (step === undefined) {
    if (!isMapping(root) || !isMapping(value)) return value;
    return Object.entries(value).reduce<Value>(
      (all, [key, item]) => (item === undefined ? all : graft(all, [key], item)),
      root,
    );
  }
  const inner = graft(child(root, step), rest, value);
  if (typeof step === 'string') return { ...(isMapping(root) ? root : {}), [step]: inner };
  const list = Array.isArray(root) ? root : [];
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) =>
    index === step ? inner : (list[index] ?? {}),
  );
}

const isInForce = ({ when }: ImmutableField, body: Mapping): boolean => when?.({ old: body, new: body }) ?? true;

/** Only the immutable fields, in a form that compares as the whole object does. */
function immutableParts({ type, body }: KubeObject, { immutableFields }: Relevance): Part[] {
  const rows = rowsFor(lockedRows(immutableFields), type).filter((row) => isInForce(row, body));
  return [
    ...rows.flatMap((row) => row.reads ?? []).map((path): Part => [parsePath(path), valueAt(body, parsePath(path))]),
    ...rows.map((row): Part => [parsePath(row.path), mapStrings(comparable(row, body, body), literalOrDigest)]),
  ];
}

/** The fields of an object that the rules compare. `undefined` if they compare nothing of it. */
export function project(object: KubeObject, relevance: Relevance): Mapping | undefined {
  const { body } = object;
  const copy = (path: Path): Part => [path, valueAt(body, path)];
  const selectors = relevance.selectorsIn(object);
  const workload = workloadOf(object);
  const rows = rowsFor(relevance.immutableFields, object.type);
  const locked = factsOf(object)?.locked ?? [];
  const given = relevance.givenKeysOf(object);
  const hasRows = rows.some((row) => isInForce(row, body));
  if (!hasImmutableSelector(object) && !workload && !hasRows && selectors.length + locked.length + given.length === 0)
    return undefined;
  const parts = [...given, ...immutableParts(object, relevance), ...locked.map((path) => copy(parsePath(path)))];
  if (hasImmutableSelector(object)) parts.push(copy(SELECTOR_PATH), copy(['spec', 'workloadRef']));
  if (object.type === 'Service')
    parts.push(
      ...[...object.labels.keys()].filter(relevance.isSelected).map((key) => copy(['metadata', 'labels', key])),
    );
  for (const key of SYNC_MARKER_KEYS)
    parts.push(copy(['metadata', 'annotations', key]), copy(['metadata', 'labels', key]));
  for (const { path, location } of selectors) {
    const beside = location.scope && location.scope !== 'own' ? ['namespaceSelector', 'namespaces'] : [];
    parts.push(copy(path), ...beside.map((key) => copy([...path.slice(0, -1), key])));
  }
  if (workload) {
    const { labelsPath } = workload;
    const keys = [...workload.labels.keys()].filter(relevance.isSelected);
    // A value is recorded only where a change must wait for consent. Elsewhere each release could make the lock stale.
    // A version changes with the image, which restarts the pods anyway.
    const isRisky = relevance.restartsWithDowntime(workload);
    const isGuarded = (key: string): boolean => isRisky && !(RELEASE_KEYS.includes(key) && /version$/i.test(key));
    const propagated = (labels: Labels): Label[] => listLabels(labels).filter(({ key }) => relevance.isPropagated(key));
    parts.push([labelsPath, {}]);
    // An immutable template is in the lock already, and a controller's own labels are in no template.
    const isWritten = (path: Path): boolean => valueAt(body, path) !== undefined;
    const track = (path: Path, value: string): void => {
      if (!isWritten(path)) parts.push([path, '']);
      else if (!workload.kind.immutableTemplate) parts.push([path, isGuarded(String(path.at(-1))) ? value : '']);
    };
    for (const { key, value } of propagated(workload.labels)) track([...labelsPath, key], value);
    parts.push(...keys.map((key) => copy([...labelsPath, key])));
    for (const { key, value } of propagated(podAnnotationsOf(workload)))
      track([...labelsPath.slice(0, -1), 'annotations', key], digestOf(value));
  }
  return parts.reduce<Value>(
    (fields, [path, value]) => (value === undefined || value === null ? fields : graft(fields, path, value)),
    {},
  ) as Mapping;
}
