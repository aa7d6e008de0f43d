import { isMapping, type Mapping, type Value } from '../../manifests/value.ts';
import {
  DEFAULTS,
  EMPTY_IS_A_VALUE,
  EMPTY_MAP_IS_A_VALUE,
  FREE_FORM_MAPS,
  QUANTITY_FIELDS,
  QUANTITY_MAPS,
  ZERO_IS_UNSET,
} from './defaults.ts';
import { canonicalQuantity } from './quantities.ts';

export function defaultPullPolicy(image: Value | undefined): string {
  const [name = '', digest] = (typeof image === 'string' ? image : '').split('@');
  const tag = /:([^/:]+)$/.exec(name)?.[1];
  return tag === 'latest' || (tag === undefined && digest === undefined) ? 'Always' : 'IfNotPresent';
}

function isDefault(map: Mapping, parent: string, key: string, value: Value | undefined): boolean {
  if (FREE_FORM_MAPS.has(parent)) return false;
  if (key === 'imagePullPolicy' || key === 'pullPolicy')
    return value === defaultPullPolicy(map.image ?? map.reference) || value === '';
  if (value === 0 && ZERO_IS_UNSET.has(key)) return true;
  return (value === '' && !EMPTY_IS_A_VALUE.has(key)) || value === DEFAULTS.get(`${parent}.${key}`);
}

/** The deprecated `serviceAccount` is an alias that the server fills in both ways. */
function withoutAlias({ serviceAccount, ...spec }: Mapping): Mapping {
  return { ...spec, serviceAccountName: spec.serviceAccountName || serviceAccount };
}

/**
 * A built-in kind's field as the API server compares it: defaults and empty values left out, and
 * quantities in one spelling. `name` is the field's own name, and `parent` that of the map it is in.
 */
export function normalize(value: Value | undefined, name: string, parent = ''): Value | undefined {
  if (Array.isArray(value))
    return value.length === 0
      ? undefined
      : value.map((item) => normalize(item, name, parent) ?? (isMapping(item) ? {} : item));
  if (!isMapping(value))
    return QUANTITY_MAPS.has(parent) || QUANTITY_FIELDS.has(name) ? canonicalQuantity(value) : (value ?? undefined);
  const entries = Object.entries(name === 'spec' && 'containers' in value ? withoutAlias(value) : value)
    .map(
      ([key, item]) => [key, normalize(item, key, name === 'requests' && parent !== 'resources' ? '' : name)] as const,
    )
    .filter(([key, item]) => item !== undefined && !isDefault(value, name, key, item));
  return entries.length === 0 && !EMPTY_MAP_IS_A_VALUE.has(`${parent}.${name}`)
    ? undefined
    : Object.fromEntries(entries);
}
