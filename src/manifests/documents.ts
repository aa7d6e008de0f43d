import { cached, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { AliasBudget, parseChunk, type Chunk, type Parsed, type Span } from './parse.ts';
import { tuneFor } from './tuning.ts';
import { valueAt, type Value } from './value.ts';

export interface Source {
  /** A file name, or `stdin`. */
  name: string;
  text: string;
}

export interface Document extends Chunk, Parsed {
  /** What comes before the text and is no YAML: byte order marks, or a separator that only kubectl and Helm know. */
  lead: string;
}

// YAML forbids both markers at the start of a line inside any scalar, so a line match is exact.
// kubectl and Helm cut a stream before they parse it, and so also at `---#`.
// Looking back for the line's start only after a marker lets the search skip ahead.
const MARKER =
  /(?:\uFEFF?---(?<=(?:^|[\n\r])\uFEFF?---)(?=[ \t\r\n#\xA0]|$)|\.\.\.(?<=(?:^|[\n\r])\.\.\.)(?=[ \t\r\n]|$)[^\n]*\n?)/g;
// Inside a JSON string, a quote that follows `{` would end it, and no letter can come next.
const JSON_GAP = /\}\s*?(?=\uFEFF?\{\s*"\w)/g;
// Joining files that were saved on Windows leaves a mark after each separator too.
const MARKS = /^(\uFEFF?---([ \t][^\n]*)?\r?\n)?\uFEFF+/;
/** A separator that YAML does not know: a comment or a no-break space comes right after it. */
const LOOSE_SEPARATOR = /^\uFEFF?---(?=#|[ \t]*\xA0)[ \t\xA0]*(#[^\r\n]*)?(\r\n?|\n|$)\uFEFF*/;

const isJson = (text: string): boolean => /^\s*\{\s*"/.test(text) && text.search(MARKER) === -1;

/** Whether only comments come before a `%` line. */
function startsWithDirective(text: string): boolean {
  return /^\uFEFF?([^\s#])/m.exec(text)?.[1] === '%';
}

function split(text: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  let directivesEnded = false;
  for (const { 0: marker, index } of text.matchAll(isJson(text) ? JSON_GAP : MARKER)) {
    const opens = /^\uFEFF?---/.test(marker);
    const end = opens ? index : index + marker.length;
    const piece = text.slice(start, end);
    // Directives belong to the document that the marker starts.
    directivesEnded = opens && !directivesEnded && startsWithDirective(piece);
    if (directivesEnded) continue;
    pieces.push(piece);
    start = end;
  }
  return [...pieces, text.slice(start)].filter((piece) => piece !== '');
}

export function countLines(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1 && at < end; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Every character of the source is in exactly one document, so joining them gives it back. */
export function readDocuments(source: Source): Document[] {
  const budget = new AliasBudget();
  let line = 1;
  return split(source.text).map((piece) => {
    const lead = (LOOSE_SEPARATOR.exec(piece) ?? MARKS.exec(piece))?.[0] ?? '';
    const chunk = { file: source.name, line: line + countLines(lead), text: piece.slice(lead.length) };
    const { value, repeatedKeyLine, itemSpans } = parseChunk(chunk);
    budget.charge(chunk, value);
    line += countLines(piece);
    return { file: chunk.file, line: chunk.line, text: chunk.text, value, repeatedKeyLine, itemSpans, lead };
  });
}

export interface ParsedSource {
  name: string;
  documents: readonly Document[];
}

export function parseSource(source: Source): ParsedSource {
  tuneFor(source.text);
  return { name: source.name, documents: readDocuments(source) };
}

export function soleDocument(source: Source): Document | undefined {
  const [document, second] = readDocuments(source).filter(({ value }) => value !== null);
  if (second) throw new CannotRun(`${source.name}:${second.line}: expected one YAML document, found a second`);
  return document;
}

/** One of a List's items as a document of its own, so that finding or editing a field costs what it does in a stream. */
interface Item extends Document {
  /** The part of the List's text that it stands for. */
  span: Span;
  /** How many blanks were put before that, to keep its first key in line with the others. */
  padding: number;
}

/** `undefined` where the item cannot be read apart from its List. */
export function itemOf(list: Document, index: number): Item | undefined {
  const isList = valueAt(list.value, ['items', index, 'items']) !== undefined;
  return isList ? cached(nestedLists(list), index, () => cutItem(list, index, true)) : cutItem(list, index, false);
}

const nestedLists = memoize<Document, Map<number, Item | undefined>>(() => new Map());

function cutItem({ file, line, text, value, itemSpans }: Document, index: number, isList: boolean): Item | undefined {
  const found = itemSpans?.[index];
  if (!found || /[!?]/.test(text.charAt(found.start))) return undefined;
  const { start } = found;
  const isBlock = text[start] !== '{';
  const padding = isBlock ? start - text.lastIndexOf('\n', start) - 1 : 0;
  // The parser leaves a block map only at the next token, past that line's indentation.
  const end = start + text.slice(start, found.end).replace(/(?<=\n) +$/, '').length;
  const item = { text: ' '.repeat(padding) + text.slice(start, end), value: valueAt(value, ['items', index]) as Value };
  const chunk = { ...item, file, line: line + found.line, lead: '', span: { ...found, end }, padding };
  return isList ? { ...chunk, itemSpans: parseChunk(chunk, true).itemSpans } : chunk;
}

/** Joins the texts of several sources into one stream: JSON if all of them are, and otherwise YAML. */
export function joinSources(texts: readonly string[]): string {
  if (texts.length === 1) return texts.join('');
  const allJson = texts.every(isJson);
  // In YAML, kubectl silently drops every JSON object but the first between two separators.
  const parts = allJson ? texts : texts.flatMap((text) => (isJson(text) ? split(text) : text));
  const newline = texts[0]?.includes('\r\n') ? '\r\n' : '\n';
  return parts
    .map((part, index) => {
      const ending = index === parts.length - 1 || part.endsWith('\n') ? '' : newline;
      if (index === 0) return part + ending;
      const text = part.replace(/^\uFEFF/, '');
      if (allJson || /^---[\s#]/.test(text)) return text + ending;
      return (startsWithDirective(text) ? '...' : '---') + newline + text + ending;
    })
    .join('');
}
