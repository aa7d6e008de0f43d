import type { KubeObject } from '../kubernetes/objects.ts';
import { withValue, type Mapping, type Path, type Value } from '../manifests/value.ts';
import { applyPlan, printDocuments } from './apply.ts';
import type { Result } from './run.ts';

/** The output with one more field on some objects, for what a host has to say in band. */
export function amendObjects(
  { request: { input }, plan }: Result,
  path: Path,
  valueFor: (object: KubeObject) => Value | undefined,
): string {
  const amended = plan.objects.map((object) => {
    const value = valueFor(object);
    return value === undefined ? object : { ...object, body: withValue(object.body, path, value) as Mapping };
  });
  const edited = applyPlan(input, amended);
  return printDocuments(input, edited);
}
