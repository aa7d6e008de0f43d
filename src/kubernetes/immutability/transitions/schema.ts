// A CRD's OpenAPI schema. It comes from manifests, so any part of it may have any shape.
import { memoize, unique } from '../../../collections.ts';
import { child, isMapping, listOf, mapValues, toJson, type Mapping, type Value } from '../../../manifests/value.ts';
import { isNothing } from '../differences.ts';
import { type Maybe } from '../fields/row.ts';
import type { Budget } from './budget.ts';

export type Schema = Maybe;

/** An entry of `x-kubernetes-validations` that mentions `oldSelf`. */
export interface TransitionRule {
  rule: string;
  message?: string;
  messageExpression?: string;
  optionalOldSelf: boolean;
}

const RESOURCE_KEYS = ['apiVersion', 'kind', 'metadata'];

export const textOf = (value: Maybe): string | undefined => (typeof value === 'string' && value) || undefined;

export const rulesOn = memoize((schema: Mapping): TransitionRule[] =>
  listOf(schema['x-kubernetes-validations'])
    .map((each) => ({
      rule: textOf(child(each, 'rule')) ?? '',
      message: textOf(child(each, 'message')),
      messageExpression: textOf(child(each, 'messageExpression')),
      optionalOldSelf: child(each, 'optionalOldSelf') === true,
    }))
    .filter(({ rule }) => /\boldSelf\b/.test(rule)),
);

const hasRules = memoize((schema: Mapping): boolean => {
  const properties = isMapping(schema.properties) ? Object.values(schema.properties) : [];
  const inner = [...properties, schema.items, schema.additionalProperties, ...listOf(schema.allOf)];
  return rulesOn(schema).length > 0 || inner.some(hasTransitionRules);
});

/** On it, or anywhere below it. */
export function hasTransitionRules(schema: Schema): boolean {
  return isMapping(schema) && hasRules(schema);
}

/** `undefined` for a field that the schema does not declare. */
export function schemaOfField(schema: Schema, key: string): Mapping | undefined {
  return [child(child(schema, 'properties'), key), child(schema, 'additionalProperties')].find(isMapping);
}

export function listTypeOf(schema: Schema): 'map' | 'set' | 'atomic' {
  const type = child(schema, 'x-kubernetes-list-type');
  return type === 'map' || type === 'set' ? type : 'atomic';
}

/** The fields that tell the items of a map list apart, with their defaults. */
export function keysOfItem(item: Maybe, list: Schema): Mapping {
  const names = listOf(child(list, 'x-kubernetes-list-map-keys')).map(String).sort();
  const defaultOf = (name: string): Maybe => child(schemaOfField(child(list, 'items'), name), 'default');
  return Object.fromEntries(names.map((name) => [name, child(item, name) ?? defaultOf(name)]));
}

/** Two items of a map list or a set that have the same are one item. */
export function identityOfItem(item: Maybe, list: Schema): string {
  return toJson(listTypeOf(list) === 'map' ? keysOfItem(item, list) : item);
}

interface Reading {
  budget: Budget;
  /** The server drops the empty fields of an embedded object's metadata, except in a server-side apply. */
  tidiesMetadata: boolean;
}

function asObjectMeta(metadata: Maybe): Maybe {
  return isMapping(metadata)
    ? mapValues(metadata, (item) => (item === '' || isNothing(item) ? undefined : item))
    : metadata;
}

/** As the server stores it: unknown fields and stray nulls dropped, and defaults filled in. */
export function asStored(value: Maybe, schema: Schema, reading: Reading, isResource = false): Maybe {
  if (!isMapping(schema)) return value;
  // Defaults within defaults can multiply without end.
  reading.budget.spend(value === undefined && schema.default !== undefined ? 2 : 0.1);
  if (value === undefined || (value === null && schema.nullable !== true))
    return (schema.default ?? undefined) === undefined ? undefined : asStored(schema.default, schema, reading);
  if (Array.isArray(value)) return value.map((item): Value => asStored(item, schema.items, reading) ?? null);
  if (!isMapping(value)) return value;
  const isEmbedded = isResource || schema['x-kubernetes-embedded-resource'] === true;
  const keepsUnknown = schema['x-kubernetes-preserve-unknown-fields'] === true || schema.additionalProperties === true;
  const declared = isMapping(schema.properties) ? Object.keys(schema.properties) : [];
  const entries = unique([...Object.keys(value), ...declared]).map((key): [string, Maybe] => {
    const [item, inner] = [child(value, key), schemaOfField(schema, key)];
    if (isEmbedded && RESOURCE_KEYS.includes(key))
      return [key, key === 'metadata' && reading.tidiesMetadata ? asObjectMeta(item) : item];
    return [key, inner || keepsUnknown ? asStored(item, inner, reading) : undefined];
  });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}
