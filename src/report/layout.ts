// Text for a terminal: a sentence to a line, and small diffs.
import { groupBy } from '../collections.ts';
import { formatPath } from '../manifests/value.ts';
import { sentences, type FieldChange } from '../rules/told.ts';
import { plain } from './plain.ts';

/** A short quotation is not broken, since it may be a command to copy. */
const WORD = /(?:"[^"]{0,80}"|"(?:flux|argocd|kubectl|syncguard) [^"]{0,400}"|\S)+/g;
export const MIN_COLUMNS = 40;
const MAX_CHANGES = 6;
const MAX_HEADING_WIDTH = 80;

export function wrapped(words: readonly string[], width: number): string[] {
  const lines: string[] = [];
  for (const word of words) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Later lines start under the first word after `lead`. Every line is made plain, since a CI log acts on how it starts. */
export function hanging(lead: string, text: string, width = Infinity): string[] {
  const room = Math.max(width, MIN_COLUMNS) - lead.length;
  const lines = text.length <= room ? [text] : wrapped(plain(text).match(WORD) ?? [], room);
  return lines.map((line, index) => plain((index === 0 ? lead : ' '.repeat(lead.length)) + line));
}

/** Each sentence starts a line. */
export function linesOf(text: string, width: number): string[] {
  const all: string[][] = [[]];
  for (const word of text.match(WORD) ?? []) {
    all.at(-1)?.push(word);
    if (/[^.]\.$/.test(word)) all.push([]);
  }
  return all.flatMap((sentence) => wrapped(sentence, width));
}

function sidesOf({ path, before, after }: FieldChange): string[] {
  const step = path.at(-1);
  const key = typeof step === 'number' ? `[${step}]` : step;
  return [
    before === undefined ? [] : `-   ${key}: ${before}`,
    after === undefined ? [] : `+   ${key}: ${after}`,
  ].flat();
}

/** Each line starts with a blank, `+` or `-`. Places that change alike share their lines. */
export function diffOf(changes: readonly FieldChange[], width: number): string[] {
  const byPlace = groupBy(changes.slice(0, MAX_CHANGES), ({ of, path }) =>
    sentences(of, formatPath(path.slice(0, -1))),
  );
  const places = [...byPlace].map(([place, fields]) => ({ place, lines: fields.flatMap(sidesOf) }));
  const hunks = [...groupBy(places, ({ lines }) => lines.join()).values()].flatMap((alike) => {
    const names = alike.flatMap(({ place }) => place || []).sort();
    const heading = names.map((name, index) => `${name}${index < names.length - 1 ? ',' : ':'}`);
    return [
      ...wrapped(heading, Math.min(width, MAX_HEADING_WIDTH)).map((line) => `  ${line}`),
      ...(alike[0]?.lines ?? []),
    ];
  });
  return changes.length > MAX_CHANGES ? [...hunks, `  … and ${changes.length - MAX_CHANGES} more`] : hunks;
}
