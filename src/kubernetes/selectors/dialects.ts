import type { Field } from '../../manifests/field.ts';
import type { SelectorLocation } from './locations.ts';
import { queryOf, readLabelMap, readLabelSelector, type LabelQuery, type Requirement } from './query.ts';

export interface Reading {
  query: LabelQuery;
  /** Namespaces that the selector itself names, or `any` where it asks about their labels. */
  namespaces?: readonly string[] | 'any';
  /** An expression that is more than a conjunction: its text, since its reach is not worked out. */
  opaque?: string;
}

const CILIUM_NAMESPACE_KEYS = ['io.kubernetes.pod.namespace', 'io.kubernetes.service.namespace'];

function readCilium(field: Field): Reading {
  const all = readLabelSelector(field).requirements.map((each) => ({
    ...each,
    key: each.key.replace(/^(k8s|any):/, ''),
  }));
  const isAboutNamespace = ({ key }: Requirement): boolean =>
    CILIUM_NAMESPACE_KEYS.includes(key) || key.startsWith('io.cilium.k8s.namespace.labels');
  const named = all.find(({ key, operator }) => CILIUM_NAMESPACE_KEYS.includes(key) && operator === 'In');
  return {
    query: queryOf(all.filter((each) => !isAboutNamespace(each))),
    namespaces: named?.values ?? (all.some(isAboutNamespace) ? 'any' : undefined),
  };
}

function readCalicoTerm(term: string): Requirement | undefined {
  const [, negated, subject] = /^(!?)\s*has\(\s*([\w./-]+)\s*\)$/.exec(term) ?? [];
  if (subject) return { key: subject, operator: negated ? 'DoesNotExist' : 'Exists', values: [] };
  const [, key, operator, operand] =
    /^([\w./-]+)\s*(==|!=|\bin\b|\bnot in\b)\s*('[^']*'|"[^"]*"|\{[^{}]*\})$/.exec(term) ?? [];
  if (!key || !operand) return undefined;
  const values = [...operand.matchAll(/['"]([^'"]*)['"]/g)].map((match) => match[1] as string);
  return { key, operator: operator === '==' || operator === 'in' ? 'In' : 'NotIn', values };
}

function readCalico(field: Field): Reading {
  const text = field.string() ?? '';
  const written = text.split('&&').map((term) => term.trim());
  const terms = written.filter((term) => term !== '' && term !== 'all()').map(readCalicoTerm);
  return terms.every((term) => term !== undefined) ? { query: queryOf(terms) } : { query: queryOf([]), opaque: text };
}

export const DIALECTS: Readonly<Record<NonNullable<SelectorLocation['syntax']>, (field: Field) => Reading>> = {
  labelSelector: (field) => ({ query: readLabelSelector(field) }),
  map: (field) => ({ query: readLabelMap(field) }),
  cilium: readCilium,
  calico: readCalico,
};
