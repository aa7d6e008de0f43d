// Reading the spec of an object of Flux's or Argo CD's.
import * as z from 'zod';
import { memoize } from '../collections.ts';
import { validate } from '../config/validate.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { isMapping, type Mapping, type Value } from '../manifests/value.ts';

export const text = z.string().optional();
export const flag = z.boolean().optional();
export const textMap = z.record(z.string(), z.string()).optional();
export const mapping = z.custom<Mapping>(isMapping, 'expected a mapping');

/** Under these keys a null is the user's own. */
const FREE_FORM = ['values', 'valuesObject', 'elements'];

/** The API server drops a field with nothing under it. */
export function withoutNulls(value: Value | undefined): Value | undefined {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item) ?? null);
  if (!isMapping(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, FREE_FORM.includes(key) ? item : withoutNulls(item)]));
}

const withSpecOf = memoize((spec: z.ZodType) => z.object({ spec }));

export function specOf<Schema extends z.ZodType>({ body, origin }: KubeObject, schema: Schema): z.infer<Schema> {
  return (validate(withSpecOf(schema), { spec: withoutNulls(body.spec) }, origin) as { spec: z.infer<Schema> }).spec;
}
