import { child, isMapping, listOf, toJson, type Mapping, type Path, type Value } from '../../../manifests/value.ts';
import { type Maybe } from '../fields/row.ts';
import type { Budget } from './budget.ts';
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
function visit(rules: Schema, schema: Schema, self: Maybe, oldSelf: Maybe, path: Path, budget: Budget): Site[] {
  // No rule runs on a field that is gone: only one on its parent can forbid that.
  if (self === undefined || self === null || !hasTransitionRules(rules)) return [];
  const own = rulesOn(rules as Mapping)
    .filter(({ optionalOldSelf }) => optionalOldSelf || (oldSelf ?? undefined) !== undefined)
    .map((rule): Site => ({ rule, path, schema, self, oldSelf: oldSelf ?? undefined }));
  // Each rule has its subject compared and converted.
  budget.spend(1 + (own.length && own.length * (1 + toJson([self, oldSelf ?? null]).length / 100)));
  const branches = listOf(child(rules, 'allOf')).flatMap((branch) =>
    visit(branch, schema, self, oldSelf, path, budget),
  );
  // Only the items of a map list have an earlier self.
  const earlier = new Map(
    (listTypeOf(schema) === 'map' ? listOf(oldSelf) : []).map((item) => [identityOfItem(item, schema), item]),
  );
  const items = listOf(self).flatMap((item, index) => {
    const before = earlier.get(identityOfItem(item, schema));
    return visit(child(rules, 'items'), child(schema, 'items'), item, before, [...path, index], budget);
  });
  const fields = Object.entries(isMapping(self) ? self : {}).flatMap(([key, item]) =>
    visit(schemaOfField(rules, key), schemaOfField(schema, key), item, child(oldSelf, key), [...path, key], budget),
  );
  return [...own, ...branches, ...items, ...fields];
}

export function sitesIn(schema: Schema, updated: Value, stored: Value, budget: Budget): Site[] {
  budget.startTask();
  return visit(schema, schema, updated, stored, [], budget);
}
