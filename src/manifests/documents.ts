import { AliasBudget, parseChunk, type Chunk, type Parsed } from './parse.ts';

export interface Source {
  /** A file name, or `stdin`. */
  name: string;
  text: string;
}

export interface Document extends Chunk, Parsed {
  /** Byte order marks before the text. */
  lead: string;
}

// YAML forbids both markers at the start of a line inside any scalar, so a line match is exact.
// The last branch is the gap between two objects of a JSON stream.
const BOUNDARY = /(?<=^|[\n\r])(?:\uFEFF?---(?=\s|$)|\.\.\.(?=\s|$)[^\n]*\n?)|\}\s*\n(?=\{)/g;

function split(text: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (const { 0: marker, index } of text.matchAll(BOUNDARY)) {
    const end = marker.endsWith('---') ? index : index + marker.length;
    const piece = text.slice(start, end);
    if (marker.startsWith('}') && !/^\s*(---\s*)?\{/.test(piece)) continue;
    // Directives belong to the document that the marker starts.
    if (piece.length < 4096 && /^\uFEFF?%/m.test(piece) && !/^\uFEFF?[^\s#%]/m.test(piece)) continue;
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
    // Joining files that were saved on Windows leaves a mark after each separator too.
    const lead = /^(\uFEFF?---[ \t]*\r?\n)?\uFEFF+/.exec(piece)?.[0] ?? '';
    const chunk = { file: source.name, line: line + countLines(lead), text: piece.slice(lead.length) };
    const parsed = parseChunk(chunk);
    budget.charge(chunk, parsed.value);
    line += countLines(piece);
    return { ...chunk, ...parsed, lead };
  });
}

/** Joins the texts of several sources into one YAML stream. */
export function joinSources(texts: readonly string[]): string {
  return texts.reduce((joined, text) => {
    const newline = joined.includes('\r\n') ? '\r\n' : '\n';
    const next = text.replace(/^\uFEFF/, '');
    const separator = /^---\s/.test(next) ? '' : `---${newline}`;
    return `${joined}${joined.endsWith('\n') ? '' : newline}${separator}${next}`;
  });
}
