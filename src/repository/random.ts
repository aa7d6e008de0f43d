// What a chart makes at random differs between any two renders, and is no change.
import { groupBy } from '../collections.ts';
import { changesBetween } from '../hosts/overlay/changes.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import { withFieldsOf, type Path } from '../manifests/value.ts';
import { mentioning } from './plan.ts';

export const mayBeRandom = mentioning(
  /\{\{[^}]*\b(rand[A-Z]\w*|uuidv4|gen[A-Z]\w*|now|ago|htpasswd|bcrypt|shuffle|encryptAES)\b/,
);

/** Two renders of one input. */
type Renders = readonly [first: readonly KubeObject[], again: readonly KubeObject[]];

/** By object of the first render, the fields that the second has otherwise. */
function randomFields([first, again]: Renders): Map<KubeObject, Path[]> {
  const others = groupBy(again, ({ type }) => type);
  const ids = new Set(first.map(({ id }) => id));
  const byId = new Map(again.map((object) => [object.id, object]));
  const unnamed = new Map([...others].map(([type, objects]) => [type, objects.filter(({ id }) => !ids.has(id))]));
  return new Map(
    first.map((object) => {
      const other = byId.get(object.id) ?? unnamed.get(object.type)?.shift() ?? object;
      return [object, changesBetween(object.body, other.body).map(({ path }) => path)];
    }),
  );
}

/** The earlier objects, with each random value as the later ones have it. */
export function withRandomsOf(later: Renders, earlier: Renders): KubeObject[] {
  const [laterFields, earlierFields] = [randomFields(later), randomFields(earlier)];
  const hasRandomName = (paths: readonly Path[] = []): boolean =>
    paths.some((path) => path.join('.') === 'metadata.name');
  const byId = new Map(later[0].map((object) => [object.id, object]));
  const unnamed = groupBy(
    later[0].filter((object) => hasRandomName(laterFields.get(object))),
    ({ type }) => type,
  );
  return earlier[0].map((object) => {
    const own = earlierFields.get(object) ?? [];
    const successor = hasRandomName(own) ? unnamed.get(object.type)?.shift() : byId.get(object.id);
    const paths = successor ? [...own, ...(laterFields.get(successor) ?? [])] : [];
    if (!successor || paths.length === 0) return object;
    return toObject(withFieldsOf(successor.body, object.body, paths), object.origin, object.namespace);
  });
}
