// js-yaml stays at version 4: 5 rejects a closing bracket in its key's column, which kubectl accepts and real manifests have.
import { load, Schema, Type, YAMLException, type EventType, type LoadOptions, type State } from 'js-yaml';
import { CannotRun, ifLegible } from '../errors.ts';
import { LIMITS } from './limits.ts';
import { hasPlaceholder } from './placeholders.ts';
import { Respelled, respellingAt } from './respell.ts';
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

/** As in kubectl, any other tag makes a scalar a string, and means nothing on a map or a list. */
const OTHER_TAGS = (['scalar', 'mapping', 'sequence'] as const).map(
  (kind) => new Type('', { kind, multi: true, construct: (value: Value) => value ?? '' }),
);

const schema = new Schema({
  implicit: [scalar('int', isTyped, typePlainScalar), scalar('merge', (text) => text === '<<', String)],
  explicit: [
    ...['null', 'bool', 'float'].map((tag) => scalar(tag, isTyped, typePlainScalar)),
    scalar('timestamp', () => true, String),
    scalar('binary', () => true, fromBase64),
    ...OTHER_TAGS,
  ],
});

const OPTIONS = {
  schema,
  maxDepth: LIMITS.depth,
  maxTotalMergeKeys: LIMITS.aliasExpansion / 10,
} satisfies LoadOptions & { maxDepth: number; maxTotalMergeKeys: number };

/** Runs a parser, and runs it again on other text each time that it gives up at something which kubectl reads. */
function leniently<Result>(text: string, parse: (spelling: Respelled) => Result): Result {
  for (let spelling = new Respelled(text); ;) {
    try {
      return parse(spelling);
    } catch (error) {
      const mark = error instanceof YAMLException ? error.mark : undefined;
      if (!mark) throw error;
      const change = spelling.changes.length < LIMITS.respellings && respellingAt(spelling.text, mark.position);
      if (!change) {
        mark.column = spelling.written(mark.position) - spelling.written(mark.position - mark.column);
        throw error;
      }
      spelling = spelling.with([change]);
    }
  }
}

/**
 * The text as a strict parser needs it. That includes more indentation for lines inside brackets or quotes, where kubectl
 * asks for none. Not part of `parseChunk`, because the parser scans the whole text again for each such line.
 */
export function strictSpelling(text: string): Respelled {
  return leniently(text, (spelling) => {
    const shallow = new Set<number>();
    load(spelling.text, {
      ...OPTIONS,
      json: true,
      onWarning: ({ reason, mark }) =>
        void (reason === 'deficient indentation' && shallow.add(mark.position - mark.column)),
    });
    const padding = ' '.repeat(LIMITS.depth);
    return spelling.with([...shallow].sort((a, b) => a - b).map((start) => ({ start, end: start, text: padding })));
  });
}

function parseList(spelling: Respelled, options: LoadOptions): Parsed {
  const open: Span[] = [];
  const spans = new Map<unknown, Span>();
  let hasAnchor = false;
  const listener = (event: EventType, { position, line, result, anchor }: State & { anchor?: unknown }): void => {
    const at = spelling.written(position);
    if (event === 'open') return void open.push({ start: at, end: at, line });
    const span = open.pop() as Span;
    hasAnchor ||= anchor !== null;
    // A map in brackets is tried as a key first, and then reported again with what follows it.
    if (open.length <= 3 && isMapping(result) && !spans.has(result)) spans.set(result, { ...span, end: at });
  };
  const value = (load(spelling.text, { ...options, listener }) ?? null) as Value;
  const items = child(value, 'items');
  return { value, itemSpans: Array.isArray(items) && !hasAnchor ? items.map((item) => spans.get(item)) : undefined };
}

export function parseChunk(chunk: Chunk, allowRepeats = false): Parsed {
  const options = allowRepeats ? { ...OPTIONS, json: true } : OPTIONS;
  try {
    const isList = /\bkind["']?\s*:\s*["']?\w*List\b/.test(chunk.text);
    return leniently(chunk.text, (spelling) =>
      isList ? parseList(spelling, options) : { value: (load(spelling.text, options) ?? null) as Value },
    );
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = chunk.line + (error.mark?.line ?? 0);
    if (error.reason !== 'duplicated mapping key')
      throw new CannotRun(`${chunk.file}:${line}: ${explain(error, chunk.text)}`);
    if ([/^kind:/gm, /^apiVersion:/gm].every((key) => (chunk.text.match(key)?.length ?? 0) > 1)) {
      throw new CannotRun(`${chunk.file}:${line}: a second object starts here with no "---" line before it`);
    }
    return { ...parseChunk(chunk, true), repeatedKeyLine: line };
  }
}

/** For text that a template makes. `undefined` unless it is one YAML value, within the limits. */
export function parseValue(text: string): Value | undefined {
  const chunk = { file: '', line: 1, text };
  return ifLegible(() => {
    const { value } = parseChunk(chunk);
    new AliasBudget().charge(chunk, value);
    return value;
  });
}

/** In brackets, or on a line of its own, a placeholder is no YAML until it is filled in. */
function isAtPlaceholder({ reason, mark }: YAMLException, text: string): boolean {
  const lines = text.split('\n', (mark?.line ?? -1) + 1);
  if (reason.includes('flow collection') && lines.at(-1)?.startsWith('${', mark.column - 1)) return true;
  // The parser may give up only at the next line.
  return lines.slice(-2).some((line) => hasPlaceholder(line) && line.trimStart().startsWith('${'));
}

function explain(error: YAMLException, text: string): string {
  const { reason, mark } = error;
  if (reason.startsWith('nesting exceeded')) return `nesting is deeper than the limit of ${LIMITS.depth} levels`;
  if (reason.startsWith('merge keys exceeded')) return 'merge keys expand beyond the alias limit';
  if (reason.startsWith('null byte')) return 'the text holds a NUL byte: save it as UTF-8';
  if (isAtPlaceholder(error, text))
    return 'a ${…} placeholder here is not YAML until it is filled in. Substitute the variables first, as "clusterctl generate" or "envsubst" does, or put it in quotes';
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
