import { literalOrDigest } from '../../kubernetes/immutability/differences.ts';
import { SECTIONS, templatesOf } from '../../kubernetes/kind-facts.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { valueAt, type Path, type Value } from '../../manifests/value.ts';
import { ITEM_NAMES } from '../../replay/counterparts.ts';
import type { Context } from '../context.ts';
import { factsOf } from '../kinds.ts';
import { workloadWith } from './destinations.ts';
import { changeOf, isDisruptive } from './guards.ts';
import { hasTravellingKeys, travels } from './keys.ts';

/**
 * What a lock must hold so that a later render keeps the keys that this output's guarded templates were given. Where
 * they were given none, it is only that the object is known. A value is held only where a change must wait, so that
 * releases leave the lock alone.
 */
export function givenKeysOf(object: KubeObject, { input, settings }: Context): [Path, Value | undefined][] {
  const written = input.get(object.id)?.body;
  if (settings.propagate.length === 0) return [];
  const hasKeys = hasTravellingKeys(object, settings);
  return templatesOf(object, factsOf(object, settings)).flatMap((template) => {
    const workload = workloadWith(object, template);
    const change = changeOf(template, workload);
    if (!change) return [];
    const { metadata } = template;
    const given = SECTIONS.flatMap((section) =>
      [...metadata.key(section).stringMap()].flatMap(([key, value]): [Path, Value][] => {
        const path = [...metadata.path, section, key];
        if (valueAt(written, path) !== undefined || !travels(key, object, settings)) return [];
        return [[path, !isDisruptive(object, change) ? '' : literalOrDigest(value)]];
      }),
    );
    const items = metadata.path.flatMap((step, depth) =>
      typeof step === 'number' ? [metadata.path.slice(0, depth + 1)] : [],
    );
    const names = [...items.flatMap((item) => ITEM_NAMES.map((key) => [...item, key])), [...metadata.path, 'name']];
    const copy = (path: Path): [Path, Value | undefined] => [path, valueAt(object.body, path)];
    if (given.length > 0) return [...names.map(copy), ...given];
    return hasKeys && !workload ? [copy([...metadata.path, 'name'])] : [];
  });
}
