import type { Field } from '../../manifests/field.ts';
import type { SelectorLocation } from './locations.ts';
import {
  allowedValues,
  holds,
  needsLabel,
  queryOf,
  readLabelMap,
  readLabelSelector,
  type LabelQuery,
  type Requirement,
} from './query.ts';

interface Reading {
  query: LabelQuery;
  /** Namespaces that the selector itself names, or `any` where it asks about their labels. */
  namespaces?: readonly string[] | 'any';
  /** Of the namespaces that it looks in, it asks for just these. */
  within?: readonly string[];
  serviceAccounts?: readonly string[];
  /** It also asks for something that is not a pod's label. */
  asksMore?: boolean;
  /** An expression that is more than a conjunction: its text, since its reach is not worked out. */
  opaque?: string;
}

const CILIUM_NAMESPACE_KEYS = ['io.kubernetes.pod.namespace', 'io.kubernetes.service.namespace'];

/** Sets apart the labels that a network plugin makes up for each pod. */
function lessMadeUp(
  all: readonly Requirement[],
  isMadeUp: (each: Requirement) => boolean,
  accountKey: string,
): Reading {
  return {
    query: queryOf(all.filter((each) => !isMadeUp(each))),
    serviceAccounts: allowedValues(all, accountKey),
    asksMore: all.some((each) => isMadeUp(each) && needsLabel(each)),
  };
}

function readCilium(field: Field): Reading {
  const all = readLabelSelector(field).requirements.map((each) => ({
    ...each,
    key: each.key.replace(/^(k8s|any):/, ''),
  }));
  const isAboutNamespace = ({ key }: Requirement): boolean =>
    CILIUM_NAMESPACE_KEYS.includes(key) || key.startsWith('io.cilium.k8s.namespace.labels');
  const named = all.find(({ key, operator }) => CILIUM_NAMESPACE_KEYS.includes(key) && operator === 'In');
  return {
    ...lessMadeUp(
      all.filter((each) => !isAboutNamespace(each)),
      ({ key }) => key.startsWith('io.cilium.k8s.policy.'),
      'io.cilium.k8s.policy.serviceaccount',
    ),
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

/** A pod inherits its namespace's labels under `pcns.`, and its service account's under `pcsa.`. */
function isCalicos(term: Requirement): boolean {
  const ORCHESTRATOR = 'projectcalico.org/orchestrator';
  if (term.key === ORCHESTRATOR) return holds(term, new Map([[ORCHESTRATOR, 'k8s']]));
  return /^(projectcalico\.org\/(namespace|serviceaccount)$|pcns\.|pcsa\.)/.test(term.key);
}

function readCalico(field: Field): Reading {
  const text = field.string() ?? '';
  const written = text.split('&&').map((term) => term.trim());
  const terms = written.filter((term) => term !== '' && term !== 'all()').map(readCalicoTerm);
  if (!terms.every((term) => term !== undefined)) return { query: queryOf([]), opaque: text };
  return {
    ...lessMadeUp(terms, isCalicos, 'projectcalico.org/serviceaccount'),
    within: allowedValues(terms, 'projectcalico.org/namespace'),
  };
}

function readStringTerm(term: string): Requirement | undefined {
  const [, negated, subject] = /^(!?)\s*([\w./-]+)$/.exec(term) ?? [];
  if (subject) return { key: subject, operator: negated ? 'DoesNotExist' : 'Exists', values: [] };
  const [, key, operator, operand = ''] =
    /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/.exec(term) ?? /^([\w./-]+)\s+(in|notin)\s*\(([\w\s.,-]*)\)$/.exec(term) ?? [];
  if (!key) return undefined;
  const values = operand.split(',').map((value) => value.trim());
  return { key, operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In', values };
}

/** As `kubectl get -l` takes it. */
function readString(field: Field): Reading {
  const text = field.string() ?? '';
  const written = (text.match(/(?:\([^()]*\)|[^,])+/g) ?? []).map((term) => term.trim());
  const terms = written.filter(Boolean).map(readStringTerm);
  return terms.every((term) => term !== undefined) ? { query: queryOf(terms) } : { query: queryOf([]), opaque: text };
}

export const DIALECTS: Readonly<Record<NonNullable<SelectorLocation['syntax']>, (field: Field) => Reading>> = {
  labelSelector: (field) => ({ query: readLabelSelector(field) }),
  map: (field) => ({ query: readLabelMap(field) }),
  cilium: readCilium,
  calico: readCalico,
  string: readString,
};
