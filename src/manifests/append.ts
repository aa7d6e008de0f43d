// Without this shortcut around the slow `yaml` parser, and that of abridge.ts, 10,000 objects take about 40% longer.
import { entriesOf, KEY_LINE } from './abridge.ts';
import { renderBlock } from './render.ts';
import { isMapping, type Mapping, type Value } from './value.ts';

const ANCHOR = /(^|[\s[{,])&[^\s&]/;
/** After these, where an entry ends is not plain to see: a comment, a block scalar, a blank line. */
const UNCLEAR_END = /[#|>]|\n\s*\n/;

function append(text: string, newline: string, before?: Value, after?: Value): string | undefined {
  if (!isMapping(before) || !isMapping(after)) return undefined;
  const entries = entriesOf(before, text);
  const last = entries.at(-1);
  if (!last) return undefined;
  let result = text.slice(0, entries[0]?.start);
  for (const { key, start, end } of entries) {
    const entry = text.slice(start, end);
    if (Object.is(before[key], after[key])) {
      result += entry;
      continue;
    }
    const keyLine = KEY_LINE.exec(entry)?.[0];
    const below = keyLine && append(entry.slice(keyLine.length), newline, before[key], after[key]);
    if (!below) return undefined;
    result += keyLine + below;
  }
  const added: Mapping = Object.fromEntries(Object.entries(after).filter(([key]) => !Object.hasOwn(before, key)));
  if (Object.keys(added).length === 0) return result;
  const tail = text.slice(last.start);
  if (UNCLEAR_END.test(tail) || !tail.endsWith('\n')) return undefined;
  const margin = ' '.repeat(tail.search(/\S/));
  return renderBlock(added).reduce((all, line) => all + margin + line + newline, result);
}

/**
 * The commonest edit, new keys at the end of plainly laid out block maps, made without a syntax tree, which
 * would take a quarter of a large run's time. `undefined` for any other edit or layout.
 */
export function appendKeys(text: string, before: Value, after: Value): string | undefined {
  return ANCHOR.test(text) ? undefined : append(text, text.includes('\r\n') ? '\r\n' : '\n', before, after);
}
