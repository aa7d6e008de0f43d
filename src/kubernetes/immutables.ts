import { groupBy, memoize } from '../collections.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { parsePath, valueAt, type Mapping, type Value } from '../manifests/value.ts';
import { differences, type Difference } from './differences.ts';
import { normalize } from './normalize.ts';
import type { KubeObject } from './objects.ts';
import { appliedPart, isFromServer } from './ownership.ts';
import type { ImmutableField } from './tables/immutable-fields.ts';
import { WORKLOAD_KINDS } from './tables/workloads.ts';

export const SELECTOR_PATH = ['spec', 'selector'];
const OTHER_FIXED_SELECTORS = ['CloneSet.apps.kruise.io', 'StatefulSet.apps.kruise.io', 'DaemonSet.apps.kruise.io'];

export function hasFixedSelector({ type }: KubeObject): boolean {
  return WORKLOAD_KINDS.get(type)?.role === 'server' || OTHER_FIXED_SELECTORS.includes(type);
}

function selectorOfWorkload({ body, apiVersion }: KubeObject): Value | undefined {
  // Before apps/v1 the selector defaulted to the template's labels.
  const defaulted = apiVersion === 'apps/v1beta1' || apiVersion === 'extensions/v1beta1';
  return (
    valueAt(body, SELECTOR_PATH) ??
    (defaulted ? { matchLabels: valueAt(body, ['spec', 'template', 'metadata', 'labels']) } : undefined)
  );
}

/** By structure, as the server compares: a reordered or an equivalent selector is a different one. */
export function selectorDifferences(deployed: KubeObject, object: KubeObject): Difference[] {
  return differences(selectorOfWorkload(deployed), selectorOfWorkload(object), SELECTOR_PATH);
}

const rowsByType = memoize((table: readonly ImmutableField[]) => groupBy(table, ({ type }) => type));

export function rowsFor(table: readonly ImmutableField[], type: string): readonly ImmutableField[] {
  return rowsByType(table).get(type) ?? [];
}

/** The field as it is compared and locked, with its default left out. */
export function comparable(row: ImmutableField, body: Mapping, old: Mapping): Value | undefined {
  const path = parsePath(row.path);
  const raw = valueAt(body, path);
  const viewed = row.view && !isOpaque(raw) ? row.view(raw, body, old) : raw;
  const value = row.custom ? viewed : normalize(viewed, path.at(-1) as string, path.at(-2));
  const isDefault =
    differences(value, row.default, path).length === 0 || (value === '' && !row.path.endsWith('storageClassName'));
  return isDefault ? undefined : value;
}

export interface Change {
  row: ImmutableField;
  differences: Difference[];
}

function changeIn(row: ImmutableField, deployed: KubeObject, object: KubeObject): Difference[] {
  const update = { old: deployed.body, new: object.body };
  if (row.when && !row.when(update)) return [];
  const isFilled = row.omitted === 'filled';
  const applied =
    isFromServer(deployed) && row.omitted !== 'kept'
      ? (appliedPart(deployed, object, isFilled) as Mapping | undefined)
      : undefined;
  const [stored, after] = [comparable(row, deployed.body, deployed.body), comparable(row, object.body, deployed.body)];
  if (differences(stored, after, []).length === 0) return [];
  const before = applied ? comparable(row, applied, deployed.body) : stored;
  if ((after === undefined && row.omitted === 'kept') || (before === undefined && row.settable)) return [];
  const found = differences(before ?? row.default, after ?? row.default, parsePath(row.path));
  const verdict =
    found.length > 0 &&
    found.every(({ certain }) => certain) &&
    row.allows?.(before ?? row.default, after ?? row.default, update);
  if (verdict === true) return [];
  // The server converts between a custom resource's versions, and how is not known here.
  const isUnknown = verdict === 'unknown' || (row.custom && deployed.apiVersion !== object.apiVersion);
  return isUnknown ? found.map((each) => ({ ...each, certain: false })) : found;
}

/** The immutable fields, other than a workload's selector, that applying `object` would change. */
export function changedFields(table: readonly ImmutableField[], deployed: KubeObject, object: KubeObject): Change[] {
  return rowsFor(table, object.type)
    .map((row) => ({ row, differences: changeIn(row, deployed, object) }))
    .filter((change) => change.differences.length > 0);
}
