import { createHash } from 'node:crypto';
import { hasPlaceholder } from '../manifests/placeholders.ts';

export type Labels = ReadonlyMap<string, string>;

export interface Label {
  key: string;
  value: string;
}

export const NAME_KEY = 'app.kubernetes.io/name';
export const COMPONENT_KEY = 'app.kubernetes.io/component';
export const WORKLOAD_KEY = 'syncguard.dev/workload';
/** The keys that syncguard may put into a selector to set a workload apart. */
export const IDENTITY_KEYS: readonly string[] = [NAME_KEY, COMPONENT_KEY, WORKLOAD_KEY];

const MAX_VALUE_LENGTH = 63;

export function withLabels(labels: Labels, added: readonly Label[]): Labels {
  return new Map([...labels, ...added.map(({ key, value }) => [key, value] as const)]);
}

export function labelOf(labels: Labels, key: string): Label | undefined {
  const value = labels.get(key);
  return value === undefined ? undefined : { key, value };
}

export function hasLabel(labels: Labels, { key, value }: Label): boolean {
  return labels.get(key) === value;
}

/** An empty value may be a null, which `kubectl apply` drops and other clients keep, so no selector is made to rest on it. */
export function isReliable({ value }: Label): boolean {
  return value !== '';
}

export function listLabels(labels: Labels): Label[] {
  return [...labels].map(([key, value]) => ({ key, value }));
}

export function formatLabels(labels: readonly Label[]): string {
  return labels.map(({ key, value }) => `${key}=${value}`).join(',');
}

export function isLabelValue(text: string): boolean {
  return hasPlaceholder(text) || (text.length <= MAX_VALUE_LENGTH && /^([a-z\d]([\w.-]*[a-z\d])?)?$/i.test(text));
}

export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

/** A legal label value for a name. One that had to be cut ends in a hash of the whole. */
export function toLabelValue(name: string): string {
  if (name !== '' && isLabelValue(name)) return name;
  const start = name
    .replace(/[^\w.-]/g, '-')
    .slice(0, MAX_VALUE_LENGTH - 9)
    .replace(/^[_.-]+|[_.-]+$/g, '');
  return start === '' ? shortHash(name) : `${start}-${shortHash(name)}`;
}
