import { flatMap } from '../collections.ts';
import { child, isMapping, type Mapping, type Path, type Value } from './value.ts';

/** A key of a block map, and the offsets of its lines. */
interface Entry {
  key: string;
  start: number;
  end: number;
}

interface Piece {
  offset: number;
  text: string;
}

/** The margin of a line that is no comment or list item, and the plain key that it starts with. */
const LINE = /^(?!--- *$)( *)(?:([\w./-]+):(?=\s)|(?!-\s)[^\s#])/gm;

/** The first line of an entry whose value is all below it. */
export const KEY_LINE = /^[^:]+: *\r?\n/;

/**
 * Where the entries of `map` lie, going by indentation alone. That is a guess, so there are none unless
 * every line in the map's column starts with the very key that was read there.
 */
export function entriesOf(map: Mapping, text: string): Entry[] {
  const keys = Object.keys(map);
  const entries: Entry[] = [];
  let column: number | undefined;
  for (const { 1: margin = '', 2: key, index } of text.matchAll(LINE)) {
    column ??= margin.length;
    if (margin.length > column) continue;
    if (margin.length < column || key === undefined || key !== keys[entries.length]) return [];
    const previous = entries.at(-1);
    if (previous) previous.end = index;
    entries.push({ key, start: index, end: text.length });
  }
  return entries.length === keys.length ? entries : [];
}

/** Pieces of the text, each with its offset: the fields at `paths`, and the lines of the keys that lead to them. */
function piecesFor(paths: readonly Path[], value: Value | undefined, text: string, offset: number): Piece[] {
  if (!isMapping(value) || !paths.every(([key]) => typeof key === 'string' && Object.hasOwn(value, key)))
    return [{ offset, text }];
  const entries = entriesOf(value, text);
  if (entries.length === 0) return [{ offset, text }];
  return flatMap(entries, ({ key, start, end }) => {
    const inner = paths.filter((path) => path[0] === key).map((path) => path.slice(1));
    if (inner.length === 0) return [];
    const entry = text.slice(start, end);
    const keyLine = KEY_LINE.exec(entry)?.[0];
    if (keyLine === undefined) return [{ offset: offset + start, text: entry }];
    const below = piecesFor(inner, value[key], entry.slice(keyLine.length), offset + start + keyLine.length);
    return [{ offset: offset + start, text: keyLine }, ...below];
  });
}

/**
 * The text with what is not on the way to `paths` turned into comments of the same length, which keeps
 * every offset. The parser that gives positions is slow, and most of a document is of no concern to it.
 */
export function abridge(text: string, value: Value, paths: readonly Path[]): string {
  let abridged = '';
  for (const piece of piecesFor(paths, value, text, 0)) {
    const gap = piece.offset - abridged.length;
    abridged += (gap > 0 ? `${'#'.repeat(gap - 1)}\n` : '') + piece.text;
  }
  // An edit under an anchor concerns its aliases too, wherever they are.
  return abridged.includes('&') ? text : abridged;
}

/** The offset of the line of the key at `path`, if plain block maps lead all the way to it. */
export function plainOffsetOf(text: string, value: Value | undefined, [step, ...rest]: Path): number | undefined {
  const entry = isMapping(value) ? entriesOf(value, text).find(({ key }) => key === step) : undefined;
  if (!entry || rest.length === 0) return entry?.start;
  const keyLine = KEY_LINE.exec(text.slice(entry.start, entry.end))?.[0];
  const start = entry.start + (keyLine?.length ?? 0);
  const below =
    keyLine === undefined ? undefined : plainOffsetOf(text.slice(start, entry.end), child(value, entry.key), rest);
  return below === undefined ? undefined : start + below;
}
