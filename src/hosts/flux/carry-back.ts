import { child, isMapping, withValue, type Value } from '../../manifests/value.ts';
import type { Input } from '../../pipeline/input.ts';
import type { Result } from '../../pipeline/run.ts';
import { changesBetween } from '../overlay/changes.ts';
import { withBodies } from './post-build.ts';

/** How each string that still has a `$` after substitution was written before it. */
function spellings(before: Value | undefined, after: Value | undefined): [string, string][] {
  if (typeof after === 'string') return typeof before === 'string' && after.includes('$') ? [[after, before]] : [];
  const steps = Array.isArray(after) ? [...after.keys()] : isMapping(after) ? Object.keys(after) : [];
  return steps.flatMap((step) => spellings(child(before, step), child(after, step)));
}

function respell(value: Value | undefined, spelling: ReadonlyMap<string, string>): Value | undefined {
  if (typeof value === 'string') return spelling.get(value) ?? value;
  if (Array.isArray(value)) return value.map((item) => respell(item, spelling) ?? null);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, respell(item, spelling)]));
}

/**
 * The build as it was before substitution, with the result's edits. The cluster substitutes once,
 * so a value that an edit copies goes back with its escapes.
 */
export function carryBack(built: Input, { request, plan }: Result): string {
  return withBodies(built, ({ body }, index) => {
    const analysed = request.input.objects[index]?.body;
    const changes = changesBetween(analysed, plan.objects[index]?.body);
    if (changes.length === 0) return body;
    const spelling = new Map(spellings(body, analysed));
    return changes.reduce<Value | undefined>(
      (edited, { path, value }) => withValue(edited, path, respell(value, spelling)),
      body,
    );
  });
}
