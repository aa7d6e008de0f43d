import type { KindFacts, TemplateLocation } from '../kubernetes/kind-facts.ts';
import { builtInFacts } from '../rules/kinds.ts';
import type { Config } from './schema.ts';

type Row = NonNullable<Config['templateLocations']>[number] & { type: string };

function toLocation({ path, requires = path.replace(/\.[\w-]+$/, ''), makes, effect }: Row): TemplateLocation {
  return { path: requires, metadata: path.slice(requires.length + 1), makes, change: { effect } };
}

const placeOf = ({ path, metadata = 'metadata' }: TemplateLocation): string =>
  metadata ? `${path}.${metadata}` : path;

/** The facts of each kind that the rows name, with their templates added. The first row for a place stands. */
export function withTemplates(rows: readonly Row[]): Map<string, KindFacts> {
  const kinds = new Map<string, KindFacts>();
  for (const row of rows) {
    const facts = kinds.get(row.type) ?? builtInFacts(row.type);
    const known = facts?.templates ?? [];
    if (!known.some((each) => placeOf(each) === row.path))
      kinds.set(row.type, { ...facts, templates: [...known, toLocation(row)] });
  }
  return kinds;
}
