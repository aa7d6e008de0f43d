export type OneOrMore = string | readonly string[];

/** A row for each kind and each path. */
export function cross<Row>(types: OneOrMore, paths: OneOrMore, row: Row): (Row & { type: string; path: string })[] {
  return [types].flat().flatMap((type) => [paths].flat().map((path) => ({ type, path, ...row })));
}

export function inGroup(group: string, ...kinds: string[]): string[] {
  return kinds.map((kind) => `${kind}.${group}`);
}
