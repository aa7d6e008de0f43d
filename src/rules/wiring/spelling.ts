import { diffChars } from 'diff';

/** Letters apart, as a slip leaves them. Another number or last letter is another shard. */
export function isMisspelt(wanted: string, actual: string | undefined): boolean {
  const countOf = (text: string): string => text.match(/\d+|-\w$/g)?.join() ?? '';
  if (actual === undefined || actual.length < 4 || countOf(wanted) !== countOf(actual)) return false;
  return diffChars(wanted, actual, { ignoreCase: true, maxEditLength: 2 }) !== undefined;
}

/** One has words before or after the other, as a chart's full name has before its name. */
export function isPartOf(wanted: string, actual: string | undefined): boolean {
  return actual !== undefined && (`-${actual}-`.includes(`-${wanted}-`) || wanted.endsWith(`-${actual}`));
}
