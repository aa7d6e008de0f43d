import { sortBy, unique } from '../collections.ts';
import { escapeRegExp } from '../globs.ts';

const HIDDEN = '***';
/** A shorter value is hidden only as a whole word, and a longer one even where a chart has cut it short. */
const LONG = 8;

/** Gives what takes these values out of a text, in any case, and as base64 too. */
export function hiderOf(values: readonly string[]): (text: string) => string {
  const lines = values.flatMap((value) => value.split('\n')).map((line) => line.trim());
  const secrets = unique(lines).filter((each) => each.length > 2 && !/^(true|false)$/.test(each));
  const forms = secrets.flatMap((each) => [
    each,
    JSON.stringify(each).slice(1, -1),
    Buffer.from(each).toString('base64'),
  ]);
  const patterns = sortBy(unique(forms), String)
    .reverse()
    .map((form) => {
      if (form.length < LONG) return `(?<![a-z0-9])${escapeRegExp(form)}(?![a-z0-9])`;
      return form.length > 2 * LONG
        ? `${escapeRegExp(form)}|${escapeRegExp(form.slice(0, 2 * LONG))}[^\\s",]*`
        : escapeRegExp(form);
    });
  if (patterns.length === 0) return String;
  const expression = new RegExp(patterns.join('|'), 'gi');
  return (text) => text.replace(expression, HIDDEN);
}
