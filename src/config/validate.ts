import type * as z from 'zod';
import { CannotRun } from '../errors.ts';
import { soleDocument, type Source } from '../manifests/documents.ts';
import { formatPlace, placeOf, type Origin } from '../manifests/field.ts';
import { child, formatPath, isMapping, mapValues, type Path, type Value } from '../manifests/value.ts';
import { configSchema, type Config } from './schema.ts';

/** Checks a value against a schema. The error names the first fault and its line. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, origin: Origin): z.infer<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const path = issue.path as Path;
  const place = placeOf(origin, issue.code === 'unrecognized_keys' ? [...path, ...issue.keys.slice(0, 1)] : path);
  throw new CannotRun([formatPlace(place), formatPath(path), issue.message].filter(Boolean).join(': '));
}

export function toConfig(value: Value | undefined, origin: Origin): Config {
  // A key with nothing under it is what commenting out a list's items leaves.
  const config = isMapping(value)
    ? Object.fromEntries(Object.entries(value).filter(([key, item]) => item !== null || !(key in configSchema.shape)))
    : (value ?? {});
  // But a policy whose entries are all commented out is still a policy.
  if (isMapping(config) && child(value, 'clusterClasses') === null) config.clusterClasses = [];
  // Manifests read a bare `off` as false.
  if (isMapping(config) && isMapping(config.rules))
    config.rules = mapValues(config.rules, (severity) => (severity === false ? 'off' : severity));
  return validate(configSchema, config, origin);
}

export function parseConfig(source: Source): Config {
  const document = soleDocument(source);
  if (document?.repeatedKeyLine)
    throw new CannotRun(`${source.name}:${document.repeatedKeyLine}: this key is set twice`);
  return document ? toConfig(document.value, { document, path: [] }) : {};
}
