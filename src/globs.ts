import wildcardMatch from 'wildcard-match';

/** `*` matches any text, `/` included. */
export function globs(patterns: readonly string[]): (text: string) => boolean {
  // The library takes no patterns for one that matches the empty text.
  if (patterns.length === 0) return () => false;
  return wildcardMatch([...patterns], { separator: false });
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
