import { joinSources, type Document, type ParsedSource } from './documents.ts';
import { editDocument } from './edit.ts';
import type { Origin } from './field.ts';
import { valueAt, withValue, type Value } from './value.ts';

/** The sources' text, with each of these values at the place that it was read from. */
export function printManifests(
  sources: readonly ParsedSource[],
  values: readonly { origin: Origin; body: Value }[] = [],
): string {
  const wanted = new Map<Origin['document'], Value | undefined>();
  for (const {
    origin: { document, path },
    body,
  } of values) {
    if (typeof document === 'string' || valueAt(document.value, path) === body) continue;
    wanted.set(document, withValue(wanted.get(document) ?? document.value, path, body));
  }
  const print = (each: Document): string =>
    each.lead + (wanted.has(each) ? editDocument(each, wanted.get(each) as Value) : each.text);
  return joinSources(sources.map(({ documents }) => documents.map(print).join('')));
}
