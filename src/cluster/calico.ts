// Calico's API server lists policies only for those who may also get their tiers, which no Role can grant.
import { messageOf } from '../errors.ts';
import { valueAt, withValue, type Mapping, type Value } from '../manifests/value.ts';
import { hasStatus } from './api-error.ts';

/** As opposed to RBAC's own refusal, which may come from a cluster where the stored kind is out of use. */
export function isRefusedForTiers(error: unknown): boolean {
  return hasStatus(error, 403) && messageOf(error).includes('Calico tiered policy');
}

/** A stored policy under the name that it was given, which may lack the tier's prefix. */
export function withGivenName(stored: Mapping): Mapping {
  const given = valueAt(stored, ['metadata', 'annotations', 'projectcalico.org/metadata']);
  let name: Value | undefined;
  try {
    name = valueAt(JSON.parse(typeof given === 'string' ? given : '{}') as Value, ['name']);
  } catch {
    return stored;
  }
  return typeof name === 'string' && name !== '' ? (withValue(stored, ['metadata', 'name'], name) as Mapping) : stored;
}
