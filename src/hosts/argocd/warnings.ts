import { groupBy } from '../../collections.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { recreationOf } from '../../kubernetes/sync-markers.ts';
import { withValue, type Mapping } from '../../manifests/value.ts';
import type { Result } from '../../pipeline/findings.ts';
import { WARNINGS } from '../../rules/annotations.ts';
import { warningLines } from '../brief.ts';

const MAX_WARNINGS = 5;

/** The output with each object's warnings in an annotation. They hold no line numbers, which would change with every commit. */
export function withWarnings(result: Result): KubeObject[] {
  const warnings = groupBy(
    result.findings.filter(({ severity }) => severity === 'warning'),
    ({ object }) => object?.origin,
  );
  return result.objects.map((object) => {
    const own = warnings.get(object.origin);
    // Any change would break the first one's MAC, and would have the second one recreated.
    if (!own || object.encrypted || recreationOf(object, object, result.host)?.always) return object;
    const lines = warningLines(own.slice(0, MAX_WARNINGS));
    if (own.length > MAX_WARNINGS) lines.push(`and ${own.length - MAX_WARNINGS} more`);
    return {
      ...object,
      body: withValue(object.body, ['metadata', 'annotations', WARNINGS], lines.join('\n')) as Mapping,
    };
  });
}
