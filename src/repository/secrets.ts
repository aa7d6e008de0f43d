import { sortBy, unique } from '../collections.ts';
import { escapeRegExp } from '../globs.ts';

const HIDDEN = '***';
/** A shorter value is hidden only as a whole word, and a longer one even where a chart has reshaped it. */
const LONG = 8;
const PIECE = 12;

/** Letters and digits mixed, as in a token. No piece of that is a common word. */
const TOKEN = new RegExp(`(?=[a-z0-9]*\\d)[a-z0-9]{${PIECE},}`, 'gi');

/** As Go's YAML errors quote a long value. */
const CUT_SHORT = /(?<=[`'"])[^`'"]{3,15}(?=\.\.\.|…)/g;

const piecesOf = (text: string): string[] =>
  Array.from({ length: text.length - LONG + 1 }, (_, index) => text.slice(index, index + LONG).toLowerCase());

/** With any punctuation in place of its own. */
function loosely(text: string): string {
  const parts = text.split(/[^a-z0-9]+/i).filter(Boolean);
  const isLong = parts.join('').length >= LONG;
  return isLong ? `${escapeRegExp(text)}|${parts.join('[^a-z0-9\\s]{0,3}')}` : escapeRegExp(text);
}

function patternOf(form: string): string {
  if (form.length < LONG) return `(?<=^|[^a-z0-9]|\\\\n)${escapeRegExp(form)}(?![a-z0-9])`;
  return form.length > 2 * LONG ? `${loosely(form)}|(?:${loosely(form.slice(0, 2 * LONG))})[^\\s",]*` : loosely(form);
}

/** Gives what takes these values out of a text: in any case, cut short, with other punctuation, and as base64. */
export function hiderOf(values: readonly string[]): (text: string) => string {
  const lines = values.flatMap((value) => value.split('\n')).map((line) => line.trim());
  const secrets = unique(lines).filter((each) => each.length > 2 && !/^(true|false)$/.test(each));
  if (secrets.length === 0) return String;
  const forms = secrets.flatMap((each) => [
    each,
    JSON.stringify(each).slice(1, -1),
    Buffer.from(each).toString('base64'),
  ]);
  const whole = new RegExp(sortBy(unique(forms), String).reverse().map(patternOf).join('|'), 'gi');
  const pieces = new Set(secrets.flatMap((each) => each.match(TOKEN) ?? []).flatMap(piecesOf));
  return (text) =>
    text
      .replace(whole, HIDDEN)
      .replace(CUT_SHORT, (start) => (secrets.some((each) => each.startsWith(start)) ? HIDDEN : start))
      .replace(/[a-z0-9]+/gi, (word) => (piecesOf(word).some((each) => pieces.has(each)) ? HIDDEN : word));
}
