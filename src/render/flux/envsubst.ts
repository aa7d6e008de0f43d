import { escapeRegExp } from '../../globs.ts';

export interface Variables {
  /** One with no value is set, to something that only the cluster knows. */
  values: ReadonlyMap<string, string | undefined>;
  /** What becomes of any other: it stays for the cluster to fill in, stays unless it has a default, is an error, or is empty. */
  others: 'open' | 'default' | 'error' | 'empty';
}

export class BadSubstitution extends Error {
  constructor(readonly unset?: string) {
    super(unset === undefined ? 'malformed expression' : 'unset variable');
  }
}

/** `undefined` stands for text that only the cluster knows. */
type Text = string | undefined;

const HEAD = /\$\{(#?)([\p{L}\p{Nd}_]+)(:[-=?+]|[=:]|,,?|\^\^?|##?|%%?|\/[/#%]?)?/uy;
// Flux gives all of these the meaning of `:-`.
const DEFAULTS = ['=', ':=', ':-', ':?', ':+'];

function trim(value: string, glob: string, operator: string): string {
  const pattern = glob.replace(/\\(.)|\[[^\]]+\]|./gs, (token, escaped?: string) => {
    if (token === '*' || token === '?') return token === '*' ? '.*' : '.';
    return token.length > 2 ? token : escapeRegExp(escaped ?? token);
  });
  let whole: RegExp;
  try {
    whole = new RegExp(`^${pattern}$`, 's');
  } catch {
    return value;
  }
  const fromStart = operator.startsWith('#');
  const lengths = Array.from({ length: value.length }, (_, index) => index + 1).filter((length) =>
    whole.test(fromStart ? value.slice(0, length) : value.slice(-length)),
  );
  const cut = lengths.at(operator.length === 1 ? 0 : -1) ?? 0;
  return fromStart ? value.slice(cut) : value.slice(0, value.length - cut);
}

function substring(value: string, args: readonly string[]): string {
  if (!args.every((each) => /^[-+]?\d+$/.test(each))) return value;
  const [offset = 0, length = value.length] = args.map(Number);
  return value.slice(offset).slice(0, length);
}

function evaluate(operator: string, value: string, args: readonly string[]): string {
  const [first = '', second] = args;
  if (DEFAULTS.includes(operator)) return value || first;
  if (/^[#%]/.test(operator)) return trim(value, first, operator);
  switch (operator) {
    case ',':
      return value.charAt(0).toLowerCase() + value.slice(1);
    case ',,':
      return value.toLowerCase();
    case '^':
      return value.charAt(0).toUpperCase() + value.slice(1);
    case '^^':
      return value.toUpperCase();
    case ':':
      return substring(value, args);
    case '/':
      return value.replace(first, () => second ?? '');
    case '//':
      return value.replaceAll(first, () => second ?? '');
    case '/#':
      return second && value.startsWith(first) ? second + value.slice(first.length) : value;
    case '/%':
      return second && value.endsWith(first) ? value.slice(0, value.length - first.length) + second : value;
    default:
      return value;
  }
}

class Expander {
  private at = 0;

  constructor(
    private readonly text: string,
    private readonly variables: Variables,
    private readonly onExpand?: (name: string, result: string) => void,
  ) {}

  all(): string {
    let output = '';
    for (const { 0: token, index } of this.text.matchAll(/\$[${]/g)) {
      if (index < this.at) continue;
      output += this.text.slice(this.at, index);
      this.at = token === '$$' ? index + 2 : index;
      output += token === '$$' ? '$' : (this.expression() ?? this.text.slice(index, this.at));
    }
    return output + this.text.slice(this.at);
  }

  private expression(): Text {
    HEAD.lastIndex = this.at;
    const [head, length, name = '', operator = ''] = HEAD.exec(this.text) ?? [];
    if (head === undefined || (length && operator)) throw new BadSubstitution();
    this.at += head.length;
    const args = this.argumentsOf(operator);
    if (!this.take('}')) throw new BadSubstitution();
    const { values, others } = this.variables;
    const value = values.get(name);
    const isDefault = DEFAULTS.includes(operator);
    const isOpen = others === 'open' || values.has(name) || (others === 'default' && !isDefault);
    if (value === undefined && isOpen) return undefined;
    if (value === undefined && others === 'error' && !isDefault) throw new BadSubstitution(name);
    if (isDefault && value) return value;
    if (!args.every((each) => each !== undefined)) return undefined;
    if (length) return String(Buffer.byteLength(value ?? ''));
    const result = evaluate(operator, value ?? '', args);
    this.onExpand?.(name, result);
    return result;
  }

  private argumentsOf(operator: string): Text[] {
    if (operator === ':') return [this.argument(':}'), ...(this.take(':') ? [this.argument('}')] : [])];
    if (!operator.startsWith('/')) return /^[:=#%]/.test(operator) ? [this.argument('}')] : [];
    const search = this.argument('/', true);
    while (this.take('/'));
    return [search, this.argument('}', true)];
  }

  private argument(stops: string, hasEscapes = false): Text {
    const parts: Text[] = [];
    while (!stops.includes(this.text.charAt(this.at))) {
      const pair = this.text.slice(this.at, this.at + 2);
      if (hasEscapes && ['$$', '\\/', '\\\\'].includes(pair)) this.at++;
      parts.push(pair === '${' ? this.expression() : this.text[this.at++]);
    }
    return parts.includes(undefined) ? undefined : parts.join('');
  }

  private take(character: string): boolean {
    if (this.text[this.at] !== character) return false;
    this.at++;
    return true;
  }
}

/** Flux's dialect of shell expansion: `$$` is one `$`, and `$NAME` is left alone. */
export function substitute(text: string, variables: Variables): string {
  return new Expander(text, variables).all();
}

/** What the text's expressions make of these variables. A line that Flux cannot read hides no other. */
export function madeFrom(text: string, variables: Variables, names: readonly string[]): string[] {
  const results: string[] = [];
  for (const line of text.match(/\$\{.*/g) ?? []) {
    try {
      new Expander(line, variables, (name, result) => names.includes(name) && results.push(result)).all();
    } catch (error) {
      if (!(error instanceof BadSubstitution)) throw error;
    }
  }
  return results;
}
