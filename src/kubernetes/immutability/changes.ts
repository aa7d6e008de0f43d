import { groupBy, memoize } from '../../collections.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { parsePath, valueAt, without, type Mapping, type Value } from '../../manifests/value.ts';
import type { KubeObject } from '../objects.ts';
import { WORKLOAD_KINDS } from '../workloads/kinds.ts';
import { appliedPart, isFromServer, lastApplied } from './applied.ts';
import { EMPTY_IS_A_VALUE } from './defaults.ts';
import { differences, isNothing, type Difference } from './differences.ts';
import type { ImmutableField, ImmutableTable } from './fields/row.ts';
import { normalize } from './normalize.ts';

export const SELECTOR_PATH = ['spec', 'selector'];

export function hasImmutableSelector({ type }: KubeObject): boolean {
  return WORKLOAD_KINDS.get(type)?.selector?.immutable === true;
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

const rowsByType = memoize((table: ImmutableTable) => groupBy(table, ({ type }) => type));

export function rowsFor(table: ImmutableTable, type: string): ImmutableTable {
  return rowsByType(table).get(type) ?? [];
}

/** The field as it is compared and locked, with its default left out. */
export function comparable(row: ImmutableField, body: Mapping, old: Mapping): Value | undefined {
  const path = parsePath(row.path);
  const raw = valueAt(body, path);
  const viewed = row.view && !isOpaque(raw) ? row.view(raw, body, old) : raw;
  const value = row.custom ? viewed : normalize(viewed, path.at(-1) as string, path.at(-2));
  const isDefault =
    differences(value, row.default, path).length === 0 ||
    (value === '' && !EMPTY_IS_A_VALUE.has(path.at(-1) as string));
  return isDefault ? undefined : value;
}

interface FieldChange {
  row: ImmutableField;
  differences: Difference[];
  /** Only the server's release, which is not known, would settle it. */
  dependsOnRelease?: boolean;
}

/** The deployed object less what applying `object` would leave alone in this row. */
function atStake(row: ImmutableField, deployed: KubeObject, object: KubeObject): Mapping {
  const { body } = deployed;
  if (!isFromServer(deployed) || row.omitted === 'kept') return body;
  const path = parsePath(row.path);
  const mayBeFilled = row.omitted === 'filled' && (row.filledWith ?? valueAt(body, path)) === valueAt(body, path);
  const applied = appliedPart(deployed, object, mayBeFilled);
  if (applied) return applied as Mapping;
  // With no record of an apply it is taken literally, but for what the server is known to set.
  const filled = (row.fills ?? []).map((key) => [...path, key]);
  return without(body, ...filled.filter((each) => isNothing(valueAt(object.body, each)))) as Mapping;
}

/** Whether something that the baseline does not show could make the update a valid one. */
function isInDoubt(row: ImmutableField, deployed: KubeObject, object: KubeObject): boolean {
  // The server converts between a custom resource's versions, and how is not known here.
  if (row.custom && deployed.apiVersion !== object.apiVersion) return true;
  // The same manifest went in before, so a webhook may have rewritten it, and may do so again.
  const sent = isFromServer(deployed) && row.holdsPodSpec && lastApplied(deployed);
  if (!sent) return false;
  const [before, after] = [sent, object.body].map((body) => comparable(row, body, deployed.body));
  return differences(before, after, parsePath(row.path)).length === 0;
}

function changeIn(row: ImmutableField, deployed: KubeObject, object: KubeObject, isChanged?: boolean): Difference[] {
  const update = { old: deployed.body, new: object.body, isChanged };
  if (row.when && !row.when(update)) return [];
  const path = parsePath(row.path);
  const valueIn = (body: Mapping): Value | undefined => comparable(row, body, deployed.body) ?? row.default;
  const [stored, after] = [valueIn(deployed.body), valueIn(object.body)];
  const literal = differences(stored, after, path);
  if (literal.length === 0) return [];
  if (row.omitted === 'kept' && isNothing(comparable({ ...row, default: undefined }, object.body, deployed.body)))
    return [];
  const applied = atStake(row, deployed, object);
  const before = valueIn(applied);
  // A key that was applied under another name, as stringData is, has no owner but is there all the same.
  const isStored = ({ path: at, after: value }: Difference): boolean =>
    at.every((step) => typeof step === 'string') &&
    differences(valueAt(stored, at.slice(path.length)), value, at).length === 0;
  const found = differences(before, after, path).filter((each) => !isStored(each));
  const doubts = found.map((each) => ({ ...each, certain: false }));
  if (found.length === 0) return [];
  // A manifest does not show whether the server has set it since.
  if (row.settable && before === row.default) return row.omitted === 'filled' && !isFromServer(deployed) ? doubts : [];
  const verdict = found.every(({ certain }) => certain) && row.allows?.(before, after, { ...update, applied });
  if (verdict === true) return [];
  return verdict === 'unknown' || isInDoubt(row, deployed, object) ? doubts : found;
}

function changeOn(row: ImmutableField, deployed: KubeObject, object: KubeObject, kubeVersion = ''): FieldChange {
  if (row.changedIn === undefined) return { row, differences: changeIn(row, deployed, object) };
  const minor = /^\s*v?1\.(\d+)/.exec(kubeVersion)?.[1];
  if (minor !== undefined) return { row, differences: changeIn(row, deployed, object, Number(minor) >= row.changedIn) };
  const earlier = changeIn(row, deployed, object, false);
  // Every such change allows more.
  const later = earlier.length > 0 ? changeIn(row, deployed, object, true) : [];
  if (later.length > 0) return { row, differences: later };
  return { row, differences: earlier.map((each) => ({ ...each, certain: false })), dependsOnRelease: true };
}

/** The immutable fields, other than a workload's selector, that applying `object` would change. */
export function changedFields(
  table: ImmutableTable,
  deployed: KubeObject,
  object: KubeObject,
  kubeVersion?: string,
): FieldChange[] {
  return rowsFor(table, object.type)
    .map((row) => changeOn(row, deployed, object, kubeVersion))
    .filter((change) => change.differences.length > 0);
}
