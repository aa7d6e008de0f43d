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
/** The API server sets it on every Namespace. */
export const NAMESPACE_NAME_KEY = 'kubernetes.io/metadata.name';

export const MAX_VALUE_LENGTH = 63;
const MAX_PREFIX_LENGTH = 253;
const NAME = /^([a-z\d]([\w.-]*[a-z\d])?)?$/i;
const DNS_NAME = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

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
  return hasPlaceholder(text) || labelValueProblem(text) === undefined;
}

/** Why the API server rejects this as a label's value, in words that do not give the value away. */
export function labelValueProblem(text: string): string | undefined {
  if (text.length <= MAX_VALUE_LENGTH && NAME.test(text)) return undefined;
  const [stray] = /[^\w.-]/u.exec(text) ?? [];
  if (stray !== undefined) return `holds ${JSON.stringify(stray)}`;
  if (text.length > MAX_VALUE_LENGTH) return `has ${text.length} characters`;
  return /^[_.-]/.test(text) ? `starts with "${text[0]}"` : `ends with "${text.at(-1)}"`;
}

/** The same for a key. */
export function labelKeyProblem(key: string): string | undefined {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  if (slash > MAX_PREFIX_LENGTH || (slash !== -1 && !DNS_NAME.test(key.slice(0, slash))))
    return 'has a prefix that is no lower-case DNS name';
  if (name === '') return 'has no name';
  const problem = labelValueProblem(name);
  return problem && slash !== -1 ? `${problem} after its prefix` : problem;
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

/** Keys under which people write an application's name. */
export const NAMING_KEYS: readonly string[] = [NAME_KEY, 'app', 'k8s-app', 'name', 'run', 'application'];
