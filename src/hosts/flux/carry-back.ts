import { CannotRun } from '../../errors.ts';
import { child, isMapping, mapValues, withValues, type Value } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import type { FluxRendering } from '../../render/flux/index.ts';
import { afterBuild, withBodies, type Build } from '../../render/flux/post-build.ts';
import { changesBetween, firstDifference } from '../overlay/changes.ts';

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
  return mapValues(value, (item) => respell(item, spelling));
}

/**
 * The build as it was before substitution, with the result's edits. The cluster substitutes once,
 * so a value that an edit copies goes back with its escapes.
 */
export function carryBack(rendering: FluxRendering, { request, objects }: Analysis): Build {
  const build = withBodies(rendering.built, rendering.namespace, ({ body }, index) => {
    const analysed = request.objects[index]?.body;
    const changes = changesBetween(analysed, objects[index]?.body);
    const spelling = new Map(changes.length > 0 ? spellings(body, analysed) : []);
    const respelled = changes.map(({ path, value }) => ({ path, value: respell(value, spelling) }));
    return withValues(body, respelled);
  });
  const difference = firstDifference(afterBuild(build, rendering).objects, objects);
  if (difference === undefined) return build;
  throw new CannotRun(`an edit does not survive substitution: ${difference}. Write that field without a variable`);
}
