// The syntax of Go's text/template, less `define`, `template`, `block`, `break` and `continue`.
import { LIMITS } from '../../manifests/limits.ts';

/** The template is outside the subset, would fail in Go, or rests on a value that is not known. */
export class Unevaluable extends Error {}

export function giveUp(): never {
  throw new Unevaluable();
}

export type Operand =
  | { type: 'literal'; value: string | number | boolean }
  | { type: 'function'; name: string }
  /** `of` is `.`, a variable such as `$item`, or what is in parentheses. */
  | { type: 'fields'; of: string | Pipeline; keys: string[] };

export interface Pipeline {
  /** The variables before `:=`. */
  declares: string[];
  commands: Operand[][];
}

export type Node =
  | { type: 'text'; text: string }
  | { type: 'action'; pipeline: Pipeline }
  | { type: 'if' | 'with' | 'range'; pipeline: Pipeline; body: Node[]; otherwise: Node[] };

type Piece = string | string[];

const SPACE = ' \t\r\n';
const OPENING = /\{\{(-[ \t\r\n])?(\/\*.*?\*\/)?/sy;
const CLOSING = /[ \t\r\n]+(-)\}\}|[ \t\r\n]*\}\}/y;
const TOKEN = /[ \t\r\n]*("(?:[^"\\\n]|\\.)*"|`[^`]*`|:=|[(|,]|\)(?:\.\w+)*|-?[\w$.]+)/y;

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

/** Texts, and between them the tokens of each action. */
function scan(source: string): Piece[] {
  const pieces: Piece[] = [];
  let position = 0;
  for (let start; (start = source.indexOf('{{', position)) !== -1;) {
    const [opening, trimsBefore, comment] = matchAt(OPENING, source, start) as RegExpExecArray;
    let end = start;
    while (trimsBefore && end > position && SPACE.includes(source.charAt(end - 1))) end--;
    pieces.push(source.slice(position, end));
    position = start + opening.length;
    const tokens: string[] = [];
    let closing;
    while (!(closing = matchAt(CLOSING, source, position))) {
      const [whole, token = ''] = (!comment && matchAt(TOKEN, source, position)) || giveUp();
      tokens.push(token);
      position += whole.length;
    }
    position += closing[0].length;
    while (closing[1] && position < source.length && SPACE.includes(source.charAt(position))) position++;
    if (!comment) pieces.push(tokens);
  }
  return [...pieces, source.slice(position)];
}

function readOperand(token: string): Operand {
  if (token.startsWith('`')) return { type: 'literal', value: token.slice(1, -1) };
  // These are the escapes that Go and JSON share.
  if (/^"([^\\\p{Cc}]|\\["\\nrt])*"$/u.test(token) || /^(true|false|-?(0|[1-9]\d{0,8}))$/.test(token))
    return { type: 'literal', value: JSON.parse(token) as string | number | boolean };
  if (/^[a-z]\w*$/.test(token)) return { type: 'function', name: token };
  if (!/^(\.|(\$\w*)?(\.[A-Za-z_]\w*)*)$/.test(token)) giveUp();
  const [of, ...keys] = token.split('.');
  return { type: 'fields', of: of || '.', keys: keys.filter(Boolean) };
}

/** Takes tokens off the end of `rest`, up to a closing parenthesis. */
function readCommands(rest: string[], depth: number): Operand[][] {
  if (depth > LIMITS.depth) giveUp();
  const commands: Operand[][] = [[]];
  while (rest.length > 0 && !rest.at(-1)?.startsWith(')')) {
    const token = rest.pop() as string;
    if (token === '|') commands.push([]);
    else if (token !== '(') commands.at(-1)?.push(readOperand(token));
    else {
      const of = { declares: [], commands: readCommands(rest, depth + 1) };
      commands.at(-1)?.push({ type: 'fields', of, keys: (rest.pop() ?? giveUp()).split('.').slice(1) });
    }
  }
  return commands.some((command) => command.length === 0) ? giveUp() : commands;
}

function readPipeline(tokens: readonly string[]): Pipeline {
  const start = tokens.indexOf(':=') + 1;
  if (!/^(\$\w+ (, \$\w+ )?:=)?$/.test(tokens.slice(0, start).join(' '))) giveUp();
  const rest = tokens.slice(start).reverse();
  const commands = readCommands(rest, 0);
  const declares = tokens.slice(0, start).filter((token) => token.startsWith('$'));
  return rest.length > 0 ? giveUp() : { declares, commands };
}

function readBlock([keyword, ...tokens]: readonly string[], rest: Piece[], depth: number): Node {
  if (keyword !== 'if' && keyword !== 'with' && keyword !== 'range') giveUp();
  const [body, [ending, ...chained] = []] = readNodes(rest, depth + 1);
  const block = { type: keyword, pipeline: readPipeline(tokens), body } as const;
  if (ending === 'else' && chained[0] === keyword && keyword !== 'range')
    return { ...block, otherwise: [readBlock(chained, rest, depth + 1)] };
  const [otherwise, last] = ending === 'else' ? readNodes(rest, depth + 1) : [[], [ending]];
  return chained.length === 0 && last?.join() === 'end' ? { ...block, otherwise } : giveUp();
}

/** Up to the next `else` or `end`, whose tokens come with them. */
function readNodes(rest: Piece[], depth: number): [Node[], string[]?] {
  if (depth > LIMITS.depth) giveUp();
  const nodes: Node[] = [];
  for (let piece; (piece = rest.pop()) !== undefined;) {
    if (typeof piece === 'string') nodes.push({ type: 'text', text: piece });
    else if (piece[0] === 'else' || piece[0] === 'end') return [nodes, piece];
    else if (['if', 'with', 'range'].includes(piece[0] ?? '')) nodes.push(readBlock(piece, rest, depth));
    else nodes.push({ type: 'action', pipeline: readPipeline(piece) });
  }
  return [nodes];
}

export function parseTemplate(source: string): Node[] {
  const [nodes, stray] = readNodes(scan(source).reverse(), 0);
  return stray ? giveUp() : nodes;
}
