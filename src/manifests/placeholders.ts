import { append } from '../collections.ts';

// Flux and clusterctl fill in `${VAR}` after syncguard has run. `$${VAR}` is an escape.
const PLACEHOLDER = /(?<!\$)\$\{[A-Za-z_]/;

export function hasPlaceholder(text: string): boolean {
  return text.includes('${') && PLACEHOLDER.test(text);
}

/** A string that stands for a value of any type: a placeholder, or SOPS ciphertext. */
export function isOpaque(value: unknown): boolean {
  return typeof value === 'string' && (hasPlaceholder(value) || value.startsWith('ENC['));
}

/** One that holds no other. The groups are its variable, and its default if it has one. */
const INNERMOST = /(?<!\$)\$\{([A-Za-z_]\w*)(?:(?::[-=]|=)((?:[^$}]|\$(?!\{))*)|(?:[^\w$}](?:[^$}]|\$(?!\{))*)?)\}/g;
const MAX_NESTING = 8;

function replaceInnermost(text: string, replace: (whole: string, name: string, fallback?: string) => string): string {
  let result = text;
  for (let depth = 0; depth < MAX_NESTING && hasPlaceholder(result); depth++)
    result = result.replace(INNERMOST, replace);
  return result;
}

/** The variables in the text, and what is left of it if each is empty. */
export function partsOf(text: string): { variables: string[]; rest: string } {
  const variables: string[] = [];
  const rest = replaceInnermost(text, (_, name) => {
    variables.push(name);
    return '';
  });
  return { variables, rest };
}

/** The text if no variable that has a default, as in `${VAR:=default}`, is set. Other placeholders stay. */
export function withDefaults(text: string): string {
  // Those that stay are disguised meanwhile, so that one around them is innermost in its turn.
  const disguised = (whole: string): string => `\0${whole.slice(2, -1)}\x01`;
  return replaceInnermost(text, (whole, _, fallback) => fallback ?? disguised(whole))
    .replaceAll('\0', '${')
    .replaceAll('\x01', '}');
}

function literalEnds(text: string): [start: string, end: string] {
  if (text.startsWith('ENC[')) return ['', ''];
  if (!hasPlaceholder(text)) return [text, text];
  return [text.slice(0, text.indexOf('${')), text.slice(text.lastIndexOf('}') + 1)];
}

function withoutPlaceholdersOf(text: string, other: string): string {
  return text.replace(/\$\{\w+\}/g, (placeholder) =>
    other.includes(placeholder) ? `<${placeholder.slice(2, -1)}>` : placeholder,
  );
}

/** Whether some substitution could make the two equal. */
export function mayEqual(a: string, b: string): boolean {
  if (a === b) return true;
  if (!isOpaque(a) && !isOpaque(b)) return false;
  // A variable that is on both sides has one value, so it cannot make up a difference.
  const [left, right] = [withoutPlaceholdersOf(a, b), withoutPlaceholdersOf(b, a)];
  const [startA, endA] = literalEnds(left);
  const [startB, endB] = literalEnds(right);
  if (isOpaque(left) && isOpaque(right)) {
    return (startA.startsWith(startB) || startB.startsWith(startA)) && (endA.endsWith(endB) || endB.endsWith(endA));
  }
  const fits = (text: string, start: string, end: string): boolean =>
    text.startsWith(start) && text.slice(start.length).endsWith(end);
  return isOpaque(left) ? fits(right, startA, endA) : isOpaque(right) && fits(left, startB, endB);
}

/** Positions of texts, by how the texts begin. */
class PrefixIndex {
  private readonly whole = new Map<string, number[]>();
  private readonly longer = new Map<string, number[]>();

  constructor(texts: readonly string[]) {
    texts.forEach((text, position) => {
      append(this.whole, text, position);
      for (let length = 0; length < text.length; length++) append(this.longer, text.slice(0, length), position);
    });
  }

  /** Those that begin with the text, or that it begins with. */
  agreeing(text: string): number[][] {
    const shorter = Array.from({ length: text.length + 1 }, (_, length) => this.whole.get(text.slice(0, length)));
    return [...shorter, this.longer.get(text)].filter((list) => list !== undefined);
  }
}

/** No label value is longer, and the index grows with the square of this. */
const INDEXED_LENGTH = 63;

const headOf = (text: string): string => literalEnds(text)[0].slice(0, INDEXED_LENGTH);
const tailOf = (text: string): string => literalEnds(text)[1].slice(-INDEXED_LENGTH).split('').reverse().join('');

/**
 * Narrows down which of the texts `mayEqual` another, by their literal ends. Each of the two answers,
 * one for each end, is ascending lists of positions that between them hold all that may.
 */
export function indexByEnds(texts: readonly string[]): (text: string) => [heads: number[][], tails: number[][]] {
  const heads = new PrefixIndex(texts.map(headOf));
  const tails = new PrefixIndex(texts.map(tailOf));
  return (text) => [heads.agreeing(headOf(text)), tails.agreeing(tailOf(text))];
}
