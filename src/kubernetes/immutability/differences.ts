import { createHash } from 'node:crypto';
import { unique } from '../../collections.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { child, isMapping, type Path, type Value } from '../../manifests/value.ts';
import { EMPTY_MAP_IS_A_VALUE } from './defaults.ts';

export interface Difference {
  path: Path;
  before: Value | undefined;
  after: Value | undefined;
  /** False where a placeholder or ciphertext may stand for the same value. */
  certain: boolean;
}

export const DIGEST_PREFIX = 'digest:';

/** How a lock stands in for a long text. */
export function digestOf(text: string): string {
  return DIGEST_PREFIX + createHash('sha256').update(text).digest('hex').slice(0, 32);
}

const MAX_LITERAL_LENGTH = 100;

export function literalOrDigest(text: string): string {
  return text.length > MAX_LITERAL_LENGTH && !isOpaque(text) ? digestOf(text) : text;
}

/** For most fields the server does not tell null, an empty list, an empty map and absence apart. */
export function isNothing(value: Value | undefined): boolean {
  if (typeof value !== 'object') return value === undefined;
  return Object.values(value ?? {}).every((each) => each === undefined);
}

function keepsEmptyMap(path: Path): boolean {
  const keys = path.filter((step) => typeof step === 'string');
  return EMPTY_MAP_IS_A_VALUE.has(keys.slice(-2).join('.'));
}

export function differences(before: Value | undefined, after: Value | undefined, path: Path): Difference[] {
  if (Object.is(before, after)) return [];
  if (isNothing(before) && isNothing(after))
    return isMapping(before) !== isMapping(after) && keepsEmptyMap(path)
      ? [{ path, before, after, certain: true }]
      : [];
  if ([before, after].every((side) => isMapping(side) || isNothing(side))) {
    const keys = unique([before, after].flatMap((side) => Object.keys(side ?? {}))).sort();
    return keys.flatMap((key) => differences(child(before, key), child(after, key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => differences(item, after[index], [...path, index]));
  }
  // A cluster's JSON is read with doubles.
  if (typeof before === 'number' && typeof after === 'bigint' && before === Number(after)) return [];
  if (typeof before !== 'string' || typeof after !== 'string')
    return [{ path, before, after, certain: !isOpaque(before) && !isOpaque(after) }];
  if (!before.startsWith(DIGEST_PREFIX)) return [{ path, before, after, certain: !mayEqual(before, after) }];
  return before === digestOf(after) ? [] : [{ path, before, after, certain: !isOpaque(after) }];
}
