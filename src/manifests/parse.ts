import { FAILSAFE_SCHEMA, load, Type, YAMLException, type EventType, type LoadOptions, type State } from 'js-yaml';
import { CannotRun } from '../errors.ts';
import { LIMITS } from './limits.ts';
import { typePlainScalar } from './scalars.ts';
import { child, isMapping, type Value } from './value.ts';

/** The text of one YAML document, and where it is. */
export interface Chunk {
  file: string;
  /** Of the first character, from 1. */
  line: number;
  text: string;
}

export interface Parsed {
  value: Value;
  /** The first line that repeats a key. As in kubectl, the last value wins. */
  repeatedKeyLine?: number;
  /** Where each of a List's `items` is written. Absent if an anchor ties them to each other. */
  itemSpans?: readonly (Span | undefined)[];
}

/** From a value's first character to where the parser stopped reading it. `line` is the first one, from 0. */
export interface Span {
  start: number;
  end: number;
  line: number;
}

const scalar = (tag: string, resolve: (text: string) => boolean, construct: (text: string) => Value): Type =>
  new Type(`tag:yaml.org,2002:${tag}`, {
    kind: 'scalar',
    resolve: (text: string | null) => resolve(text ?? ''),
    construct: (text: string | null) => construct(text ?? ''),
  });
const fromBase64 = (text: string): string => Buffer.from(text, 'base64').toString();
const isTyped = (text: string): boolean => typeof typePlainScalar(text) !== 'string';

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [scalar('int', isTyped, typePlainScalar), scalar('merge', (text) => text === '<<', String)],
  explicit: [
    ...['null', 'bool', 'float'].map((tag) => scalar(tag, isTyped, typePlainScalar)),
    scalar('timestamp', () => true, String),
    scalar('binary', () => true, fromBase64),
  ],
});

const OPTIONS = {
  schema,
  maxDepth: LIMITS.depth,
  maxTotalMergeKeys: LIMITS.aliasExpansion / 10,
} satisfies LoadOptions & { maxDepth: number; maxTotalMergeKeys: number };

/**
 * Lines inside brackets or quotes, from 0, that are indented less than YAML asks. kubectl takes them.
 * Not part of `parseChunk`, because the parser scans the whole text again for each warning.
 */
export function findShallowLines(text: string): Set<number> {
  const lines = new Set<number>();
  load(text, {
    ...OPTIONS,
    json: true,
    onWarning: ({ reason, mark }) => void (reason === 'deficient indentation' && lines.add(mark.line)),
  });
  return lines;
}

function parseList(text: string, options: LoadOptions): Parsed {
  const open: Span[] = [];
  const spans = new Map<unknown, Span>();
  let hasAnchor = false;
  const listener = (event: EventType, { position, line, result, anchor }: State & { anchor?: unknown }): void => {
    if (event === 'open') return void open.push({ start: position, end: position, line });
    const span = open.pop() as Span;
    hasAnchor ||= anchor !== null;
    // A map in brackets is tried as a key first, and then reported again with what follows it.
    if (open.length <= 3 && isMapping(result) && !spans.has(result)) spans.set(result, { ...span, end: position });
  };
  const value = (load(text, { ...options, listener }) ?? null) as Value;
  const items = child(value, 'items');
  return { value, itemSpans: Array.isArray(items) && !hasAnchor ? items.map((item) => spans.get(item)) : undefined };
}

export function parseChunk(chunk: Chunk, allowRepeats = false): Parsed {
  const options = allowRepeats ? { ...OPTIONS, json: true } : OPTIONS;
  try {
    return /\bkind["']?\s*:\s*["']?\w*List\b/.test(chunk.text)
      ? parseList(chunk.text, options)
      : { value: (load(chunk.text, options) ?? null) as Value };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = chunk.line + (error.mark?.line ?? 0);
    if (error.reason !== 'duplicated mapping key') throw new CannotRun(`${chunk.file}:${line}: ${explain(error)}`);
    if ([/^kind:/gm, /^apiVersion:/gm].every((key) => (chunk.text.match(key)?.length ?? 0) > 1)) {
      throw new CannotRun(`${chunk.file}:${line}: a second object starts here with no "---" line before it`);
    }
    return { ...parseChunk(chunk, true), repeatedKeyLine: line };
  }
}

function explain({ reason, mark }: YAMLException): string {
  if (reason.startsWith('nesting exceeded')) return `nesting is deeper than the limit of ${LIMITS.depth} levels`;
  if (reason.startsWith('merge keys exceeded')) return 'merge keys expand beyond the alias limit';
  if (reason.startsWith('null byte')) return 'the text holds a NUL byte: save it as UTF-8';
  // The parser quotes alias and tag names, and an unquoted password that starts with * or ! is one.
  const cause = /alias|tag/.test(reason)
    ? `${reason.replace(/\s*(!<|"|: ).*/s, '')} (quote a value that starts with * or !)`
    : reason;
  return `broken YAML${mark ? ` at column ${mark.column + 1}` : ''}: ${cause}`;
}

/** Counts what aliases add to one input, without expanding them. */
export class AliasBudget {
  private left: number = LIMITS.aliasExpansion;

  charge(chunk: Chunk, root: Value): void {
    if (!chunk.text.includes('*') || !chunk.text.includes('&')) return;
    const refuse = (problem: string): never => {
      throw new CannotRun(`${chunk.file}:${chunk.line}: ${problem}`);
    };
    const seen = new Map<object, { size: number; height: number } | 'open'>();
    const measure = (value: Value | undefined, depth: number): { size: number; height: number } => {
      if (typeof value !== 'object' || value === null)
        return { size: typeof value === 'string' ? value.length : 1, height: 0 };
      let total = seen.get(value);
      if (total === 'open') return refuse('an alias refers to the value that holds it');
      if (depth + (total?.height ?? 0) > LIMITS.depth)
        refuse(`aliases nest deeper than the limit of ${LIMITS.depth} levels`);
      if (total) return total;
      seen.set(value, 'open');
      total = { size: 1, height: 1 };
      for (const item of Object.values(value)) {
        const { size, height } = measure(item, depth + 1);
        total = { size: total.size + size, height: Math.max(total.height, height + 1) };
      }
      seen.set(value, total);
      return total;
    };
    this.left -= Math.max(0, measure(root, 0).size - chunk.text.length);
    if (this.left < 0) refuse(`aliases expand beyond the limit of ${LIMITS.aliasExpansion} values and characters`);
  }
}
