import { memoize } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { parseValue } from '../manifests/parse.ts';
import { hasPlaceholder, withDefaults } from '../manifests/placeholders.ts';
import { isMapping, leavesOf, mapValues, type Value } from '../manifests/value.ts';

/** References are matched as they are written. */
const NAMING_KEYS = ['name', 'class', 'names', 'clusterName'];

function filled(value: Value | undefined): Value | undefined {
  if (Array.isArray(value)) return value.map((item) => filled(item) ?? null);
  if (isMapping(value)) return mapValues(value, (item, key) => (NAMING_KEYS.includes(key) ? item : filled(item)));
  if (typeof value !== 'string' || !hasPlaceholder(value)) return value;
  const text = withDefaults(value);
  // A default is YAML, and may be a whole list.
  return text !== value && /^\$\{.*\}$/.test(value) ? (parseValue(text) ?? text) : text;
}

/** The object if no variable that has a default is set. It is the very same one where that changes nothing. */
export const withPlaceholderDefaults = memoize((object: KubeObject): KubeObject => {
  const { spec } = object.body;
  const changes = leavesOf(spec).some(([, text]) => withDefaults(text) !== text);
  return changes ? { ...object, body: { ...object.body, spec: filled(spec) } } : object;
});
