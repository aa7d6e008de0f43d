import { child, isMapping, type Mapping, type Path, type Value } from '../../../manifests/value.ts';
import { listOf, type Maybe } from '../fields/row.ts';
import {
  hasTransitionRules,
  identityOfItem,
  listTypeOf,
  rulesOn,
  schemaOfField,
  type Schema,
  type TransitionRule,
} from './schema.ts';

/** One rule, and the value that the server runs it on. */
export interface Site {
  rule: TransitionRule;
  path: Path;
  schema: Schema;
  self: Value;
  oldSelf?: Value;
}

/** `rules` is the schema itself, or the same place in a branch of an `allOf` above it. */
function visit(rules: Schema, schema: Schema, self: Maybe, oldSelf: Maybe, path: Path): Site[] {
  // No rule runs on a field that is gone: only one on its parent can forbid that.
  if (self === undefined || self === null || !hasTransitionRules(rules)) return [];
  const own = rulesOn(rules as Mapping)
    .filter(({ optionalOldSelf }) => optionalOldSelf || (oldSelf ?? undefined) !== undefined)
    .map((rule): Site => ({ rule, path, schema, self, oldSelf: oldSelf ?? undefined }));
  const branches = listOf(child(rules, 'allOf')).flatMap((branch) => visit(branch, schema, self, oldSelf, path));
  // Only the items of a map list have an earlier self.
  const earlier = new Map(
    (listTypeOf(schema) === 'map' ? listOf(oldSelf) : []).map((item) => [identityOfItem(item, schema), item]),
  );
  const items = listOf(self).flatMap((item, index) => {
    const before = earlier.get(identityOfItem(item, schema));
    return visit(child(rules, 'items'), child(schema, 'items'), item, before, [...path, index]);
  });
  const fields = Object.entries(isMapping(self) ? self : {}).flatMap(([key, item]) =>
    visit(schemaOfField(rules, key), schemaOfField(schema, key), item, child(oldSelf, key), [...path, key]),
  );
  return [...own, ...branches, ...items, ...fields];
}

export function sitesIn(schema: Schema, updated: Value, stored: Value): Site[] {
  return visit(schema, schema, updated, stored, []);
}
