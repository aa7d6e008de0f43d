import { only } from '../../collections.ts';
import type { Field } from '../../manifests/field.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import type { Label, Labels } from '../labels.ts';

export const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

export interface Requirement {
  key: string;
  operator: (typeof OPERATORS)[number];
  values: readonly string[];
}

/** What a selector means, whatever its syntax. */
export interface LabelQuery {
  requirements: readonly Requirement[];
  /** Equal for selectors that mean the same. */
  key: string;
}

function keyOf({ key, operator, values }: Requirement): string {
  return [key, operator, only(values) ?? values.toSorted().join('\n')].join('\n');
}

export function queryOf(requirements: readonly Requirement[]): LabelQuery {
  const sole = only(requirements);
  if (sole) return { requirements, key: keyOf(sole) };
  const byKey = new Map<string, Requirement>();
  for (const each of requirements) byKey.set(keyOf(each), each);
  const keys = [...byKey.keys()].sort();
  return { requirements: keys.map((key) => byKey.get(key) as Requirement), key: keys.join('\0') };
}

export function requireLabel({ key, value }: Label): Requirement {
  return { key, operator: 'In', values: [value] };
}

export function narrowed(query: LabelQuery, labels: readonly Label[]): LabelQuery {
  return queryOf([...query.requirements, ...labels.map(requireLabel)]);
}

/** What the query asks for and none of the others does. */
export function requirementsBeyond(query: LabelQuery, ...others: (LabelQuery | undefined)[]): Requirement[] {
  const known = new Set(others.flatMap((each) => each?.requirements ?? []).map(keyOf));
  return query.requirements.filter((each) => !known.has(keyOf(each)));
}

export function readLabelMap(field: Field): LabelQuery {
  return queryOf(
    Object.keys(field.mapping() ?? {}).map((key) => requireLabel({ key, value: field.key(key).string() ?? '' })),
  );
}

export function readLabelSelector(field: Field): LabelQuery {
  const stray = Object.keys(field.mapping() ?? {}).find((key) => key !== 'matchLabels' && key !== 'matchExpressions');
  if (stray !== undefined) field.key(stray).fail('is not a field of a label selector: labels go under matchLabels');
  const labels = readLabelMap(field.key('matchLabels'));
  const expressions = field
    .key('matchExpressions')
    .items()
    .map((item): Requirement => {
      const operator = OPERATORS.find((known) => known === item.key('operator').string());
      return {
        key: item.key('key').string() ?? item.fail('has no key'),
        operator: operator ?? item.key('operator').fail(`must be one of ${OPERATORS.join(', ')}`),
        values: item.key('values').strings(),
      };
    });
  return expressions.length === 0 ? labels : queryOf([...labels.requirements, ...expressions]);
}

export function holds({ key, operator, values }: Requirement, labels: Labels): boolean {
  const value = labels.get(key);
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
  }
}

/** Any other requirement is met by a pod that lacks its key. */
export function needsLabel({ operator }: Requirement): boolean {
  return operator === 'In' || operator === 'Exists';
}

/** Those of the first `In` requirement on this key. */
export function allowedValues(requirements: readonly Requirement[], key: string): readonly string[] | undefined {
  return requirements.find((each) => each.key === key && each.operator === 'In')?.values;
}

export function matches(query: LabelQuery, labels: Labels): boolean {
  return query.requirements.every((requirement) => holds(requirement, labels));
}

/** Whether the requirement holds for some values of the placeholders. */
export function mayHold(requirement: Requirement, labels: Labels): boolean {
  const value = labels.get(requirement.key);
  if (requirement.operator !== 'In' || value === undefined) return holds(requirement, labels);
  return requirement.values.some((wanted) => mayEqual(wanted, value));
}

export function hasOpaqueValue(requirement: Requirement): boolean {
  return requirement.values.some(isOpaque);
}

/** The label that a requirement pins, if it allows one value only. */
export function pinnedLabel({ key, operator, values }: Requirement): Label | undefined {
  return operator === 'In' && values.length === 1 ? { key, value: values[0] as string } : undefined;
}

export function pinnedLabels(query: LabelQuery): Label[] {
  return query.requirements.map(pinnedLabel).filter((label) => label !== undefined);
}

export function pins(query: LabelQuery, label: Label): boolean {
  return pinnedLabels(query).some(({ key, value }) => key === label.key && value === label.value);
}

export function formatQuery({ requirements }: LabelQuery): string {
  return formatRequirements(requirements);
}

/** In the syntax of `kubectl get -l`. */
export function formatRequirements(requirements: readonly Requirement[]): string {
  const terms = requirements.map(({ key, operator, values }) => {
    if (operator === 'Exists') return key;
    if (operator === 'DoesNotExist') return `!${key}`;
    if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values.join()}`;
    return `${key} ${operator.toLowerCase()} (${values.join()})`;
  });
  return terms.join(',') || '(everything)';
}
