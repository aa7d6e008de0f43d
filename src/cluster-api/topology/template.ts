import { sortBy } from '../../collections.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, type Mapping } from '../../manifests/value.ts';
import { FUNCTIONS, isTrue, known, MAX_TEXT_LENGTH, print, VARIADIC, type Datum } from './template-functions.ts';
import { giveUp, parseTemplate, Unevaluable, type Node, type Operand, type Pipeline } from './template-syntax.ts';

/** Stands for a value that only Cluster API can work out. It has the form of a placeholder, and is as opaque as one. */
export const UNEVALUATED = '${unevaluated}';

const MAX_STEPS = 20_000;

/** Variables by name, and `.`. */
type Scope = Map<string, Datum>;

function fieldOf(holder: Datum, key: string): Datum {
  if (isOpaque(holder)) return UNEVALUATED;
  return holder === undefined || isMapping(holder) ? child(holder, key) : giveUp();
}

function entriesOf(value: Datum): [key: string | number, item: Datum][] {
  if (Array.isArray(value)) return [...value.entries()];
  if (isMapping(value)) return sortBy(Object.entries(value), ([key]) => key);
  return known(value) === undefined ? [] : giveUp();
}

class Evaluation {
  output = '';
  private steps = 0;

  run(nodes: readonly Node[], outer: Scope): void {
    const scope = new Map(outer);
    this.spend(scope.size);
    for (const node of nodes) {
      if (node.type === 'text') {
        this.write(node.text);
        continue;
      }
      const value = this.pipeline(node.pipeline, scope);
      const [name, second] = node.pipeline.declares;
      if (node.type === 'range') {
        const entries = entriesOf(value);
        if (entries.length === 0) this.run(node.otherwise, scope);
        for (const [key, item] of entries) {
          const inner = new Map(scope).set('.', item);
          if (name) inner.set(name, key).set(second ?? name, item);
          this.run(node.body, inner);
        }
      } else if (second) giveUp();
      else if (node.type !== 'action') {
        const inner = name ? new Map(scope).set(name, value) : new Map(scope);
        if (!isTrue(value)) this.run(node.otherwise, inner);
        else this.run(node.body, node.type === 'with' ? inner.set('.', value) : inner);
      } else if (name) scope.set(name, value);
      else this.write(value === undefined ? '<no value>' : print(value));
    }
  }

  private spend(steps: number): void {
    if ((this.steps += steps) > MAX_STEPS) giveUp();
  }

  private write(text: string): void {
    if ((this.output += text).length > MAX_TEXT_LENGTH) giveUp();
  }

  private pipeline({ commands }: Pipeline, scope: Scope): Datum {
    return commands.reduce<Datum[]>((piped, command) => [this.command(command, piped, scope)], [])[0];
  }

  private command([head, ...operands]: readonly Operand[], piped: readonly Datum[], scope: Scope): Datum {
    this.spend(1);
    const values = [
      ...operands.map((each) => () => this.command([each], [], scope)),
      ...piped.map((each) => () => each),
    ];
    if (head?.type === 'function') return this.call(head.name, values);
    if (!head || values.length > 0) giveUp();
    if (head.type === 'literal') return head.value;
    const { of, keys } = head;
    const start = typeof of !== 'string' ? this.pipeline(of, scope) : scope.has(of) ? scope.get(of) : giveUp();
    return keys.reduce(fieldOf, start);
  }

  private call(name: string, lazy: readonly (() => Datum)[]): Datum {
    if (name === 'and' || name === 'or') {
      for (const each of lazy.slice(0, -1)) {
        const value = each();
        if (isTrue(value) === (name === 'or')) return value;
      }
      return (lazy.at(-1) ?? giveUp())();
    }
    const values = lazy.map((each) => each());
    const fixed = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
    const variadic = Object.hasOwn(VARIADIC, name) ? VARIADIC[name] : undefined;
    const result =
      fixed?.length === values.length ? fixed(values[0], values[1], values[2]) : (variadic ?? giveUp())(...values);
    if (typeof result === 'string') this.spend(result.length > MAX_TEXT_LENGTH ? Infinity : result.length >> 8);
    return result;
  }
}

/** What Go makes of the template. `undefined` if that cannot be told. */
export function renderTemplate(source: string, data: Mapping): string | undefined {
  const evaluation = new Evaluation();
  try {
    evaluation.run(parseTemplate(source), new Map<string, Datum>().set('.', data).set('$', data));
    return evaluation.output;
  } catch (error) {
    if (error instanceof Unevaluable) return undefined;
    throw error;
  }
}
