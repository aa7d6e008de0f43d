// The library's operators cannot be replaced, and it counts no cost. So a rule is written out again, with calls to
// the functions of environment.ts where Kubernetes' CEL differs or work is done.
import type { ASTNode } from '@marcbachmann/cel-js';

const LOOPS = ['all', 'exists', 'exists_one', 'existsOne', 'map', 'filter'];
const ESCAPES: Readonly<Record<string, string>> = { underscores: '__', dot: '.', dash: '-', slash: '/' };
const RESERVED =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;

/** The property that a name in a rule stands for. */
function unescaped(name: string): string {
  return (
    RESERVED.exec(name)?.[1] ??
    name.replace(/__(underscores|dot|dash|slash)__/g, (_, key: string) => ESCAPES[key] ?? '')
  );
}

const keyOf = (name: string): string => JSON.stringify(unescaped(name));
const listed = (nodes: readonly ASTNode[]): string => nodes.map(lower).join(', ');

function lowerLoop(name: string, range: ASTNode, args: readonly ASTNode[]): string {
  const parts = args.map(lower);
  const [first, second, third] = parts;
  const macro = name === 'existsOne' ? 'exists_one' : name;
  const weight = Math.ceil(parts.join().length / 20);
  if (third === undefined || name === 'map') return `k8sLoop(${lower(range)}, ${weight}).${macro}(${parts.join(', ')})`;
  const body = `cel.bind(${first}, k8sPair[0], cel.bind(${second}, k8sPair[1], ${third}))`;
  return `k8sLoop(k8sPairs(${lower(range)}), ${weight}).${macro}(k8sPair, ${body})`;
}

function lowerMethod(name: string, receiver: ASTNode, args: readonly ASTNode[]): string {
  const namespace = receiver.op === 'id' ? receiver.args : undefined;
  if (namespace === 'cel' || namespace === 'optional') return `${namespace}.${name}(${listed(args)})`;
  if (namespace === 'sets') return `k8sSets_${name}(${listed(args)})`;
  if (LOOPS.includes(name)) return lowerLoop(name, receiver, args);
  if (name === 'lowerAscii' || name === 'upperAscii') return `k8s_${name}(k8sSpend(${lower(receiver)}))`;
  if (name === 'matches') return `matches(${listed([receiver, ...args])})`;
  if (name === 'optMap' || name === 'optFlatMap') {
    const mapped = `cel.bind(${listed(args.slice(0, 1))}, k8sOptional.value(), ${listed(args.slice(1))})`;
    const present = name === 'optMap' ? `optional.of(${mapped})` : mapped;
    return `cel.bind(k8sOptional, ${lower(receiver)}, k8sOptional.hasValue() ? ${present} : optional.none())`;
  }
  if (name === 'or' || name === 'orValue') return `${lower(receiver)}.${name}(${listed(args)})`;
  return `k8sSpend(k8sSpend(${lower(receiver)}).${name}(${listed(args)}))`;
}

function lowerCall(name: string, args: readonly ASTNode[]): string {
  const [field] = args;
  if (name === 'has' && field?.op === '.') return `k8sHas(${lower(field.args[0])}, ${keyOf(field.args[1])})`;
  return `${name}(${args.map((each) => `k8sKnown(${lower(each)})`).join(', ')})`;
}

export function lower(node: ASTNode): string {
  switch (node.op) {
    case 'value':
      return node.input.slice(node.start, node.end);
    case 'id':
      return node.args;
    case '.':
      return `${lower(node.args[0])}[${keyOf(node.args[1])}]`;
    case '.?':
      return `${lower(node.args[0])}[?${keyOf(node.args[1])}]`;
    case '[]':
    case '[?]':
      return `${lower(node.args[0])}${node.op.slice(0, -1)}k8sKnown(${lower(node.args[1])})]`;
    case 'call':
      return lowerCall(...node.args);
    case 'rcall':
      return lowerMethod(...node.args);
    case 'list':
      return `[${listed(node.args)}]`;
    case 'map':
      return `{${node.args.map(([key, value]) => `${lower(key)}: ${lower(value)}`).join(', ')}}`;
    case '?:':
      return `(${lower(node.args[0])} ? dyn(${lower(node.args[1])}) : dyn(${lower(node.args[2])}))`;
    case '!_':
    case '-_':
      return `(${node.op[0]}${lower(node.args)})`;
    case '==':
      return `k8sEquals(${listed(node.args)})`;
    case '!=':
      return `(!k8sEquals(${listed(node.args)}))`;
    case 'in':
      return `k8sIn(${listed(node.args)})`;
    case '+':
      return `k8sSpend(k8sOrdered(${lower(node.args[0])}) + ${lower(node.args[1])})`;
    default:
      return `(${lower(node.args[0])} ${node.op} ${lower(node.args[1])})`;
  }
}

/** A chain of fields that starts at `self` or `oldSelf`. */
export interface Read {
  variable: string;
  path: string[];
}

function chainOf(node: ASTNode): Read | undefined {
  if (node.op === 'id')
    return node.args === 'self' || node.args === 'oldSelf' ? { variable: node.args, path: [] } : undefined;
  if (node.op === 'rcall' && node.args[0] === 'value') return chainOf(node.args[1]);
  if (node.op !== '.' && node.op !== '.?') return undefined;
  const parent = chainOf(node.args[0]);
  return parent && { ...parent, path: [...parent.path, unescaped(node.args[1])] };
}

export function readsOf(node: ASTNode): Read[] {
  const chain = chainOf(node);
  if (chain || node.op === 'value') return chain ? [chain] : [];
  const inner = [node.args].flat(3).filter((each): each is ASTNode => typeof each === 'object');
  return inner.flatMap(readsOf);
}
