import wildcardMatch from 'wildcard-match';

/** `*` matches any text, `/` included. */
export function globs(patterns: readonly string[]): (text: string) => boolean {
  return wildcardMatch([...patterns], { separator: false });
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
