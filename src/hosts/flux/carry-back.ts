import { isDeepStrictEqual } from 'node:util';
import { CannotRun } from '../../errors.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { child, isMapping, valueAt, withStringsReplaced, withValues, type Value } from '../../manifests/value.ts';
import type { Analysis } from '../../pipeline/analyse.ts';
import { afterBuild, withBodies, type Build, type PostBuild } from '../../render/flux/post-build.ts';
import { changesBetween, firstDifference } from '../overlay/changes.ts';

/** How each string that still has a `$` after substitution was written before it. */
function spellings(before: Value | undefined, after: Value | undefined): [string, string][] {
  if (typeof after === 'string') return typeof before === 'string' && after.includes('$') ? [[after, before]] : [];
  const steps = Array.isArray(after) ? [...after.keys()] : isMapping(after) ? Object.keys(after) : [];
  return steps.flatMap((step) => spellings(child(before, step), child(after, step)));
}

/** Of a list that only grows, the earlier items keep their variables, which may stand for a Secret's values. */
function withItemsAsWritten(...[respelled, edited, analysed, written]: (Value | undefined)[]): Value | undefined {
  if (!Array.isArray(respelled) || !Array.isArray(written) || !Array.isArray(edited)) return respelled;
  const hasGrown = isDeepStrictEqual(edited.slice(0, written.length), analysed);
  return hasGrown ? [...written, ...respelled.slice(written.length)] : respelled;
}

/**
 * The build as it was before substitution, with the result's edits. The cluster substitutes once,
 * so a value that an edit copies goes back with its escapes.
 */
export function carryBack(
  rendering: PostBuild & { built: Build },
  { request, objects }: Analysis,
  asAnalysed = (all: readonly KubeObject[]): readonly KubeObject[] => all,
): Build {
  const build = withBodies(rendering.built, rendering.namespace, ({ body }, index) => {
    const analysed = request.objects[index]?.body;
    const changes = changesBetween(analysed, objects[index]?.body);
    const spelling = new Map(changes.length > 0 ? spellings(body, analysed) : []);
    const respelled = changes.map(({ path, value }) => ({
      path,
      value: withItemsAsWritten(
        withStringsReplaced(value, spelling),
        value,
        valueAt(analysed, path),
        valueAt(body, path),
      ),
    }));
    return withValues(body, respelled);
  });
  const difference = firstDifference(asAnalysed(afterBuild(build, rendering).objects), objects);
  if (difference === undefined) return build;
  throw new CannotRun(`an edit does not survive substitution: ${difference}. Write that field without a variable`);
}
