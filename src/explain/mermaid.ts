import { cached, groupBy } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { plain } from '../report/plain.ts';
import { describeOutcome, describeTarget, type Route } from './routes.ts';

const STROKES = { right: undefined, wrong: '#d1242f', unclear: '#bf8700' };

/** Whatever could be Mermaid, Markdown or HTML syntax becomes an entity. */
function quote(text: string): string {
  return `"${plain(text).replace(/[^A-Za-z\d ,./=-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}

/** A flowchart from callers through selectors to pods. A wrong route is red, and dotted once it is removed. */
export function formatMermaid(routes: readonly Route[]): string {
  const nodes = new Map<string, { id: string; namespace: string; shape: string }>();
  const node = (namespace: string, text: string, [open, close] = ['[', ']']): string =>
    cached(nodes, `${namespace} ${text}`, () => ({
      id: `n${nodes.size}`,
      namespace,
      shape: `${open}${quote(text)}${close}`,
    })).id;
  const links = new Map<string, string | undefined>();
  for (const { object, name, isController, callers, evidence, targets, omitted } of routes) {
    // A workload that claims just its own pods would only crowd the graph.
    if (isController && targets.every(({ verdict }) => verdict === 'right')) continue;
    const from = node(object.namespace, name);
    for (const caller of callers)
      links.set(`${node(caller.namespace, nameOf(caller), ['{{', '}}'])} --> ${from}`, undefined);
    for (const target of targets) {
      const label = describeOutcome(target) || (evidence && `by ${evidence}`);
      const shape: [string, string] = target.object.type === 'Service' ? ['[', ']'] : ['([', '])'];
      const to = node(target.object.namespace, describeTarget(target), shape);
      const arrow = target.change === 'dropped' ? '-..->' : '--->';
      links.set(`${from} ${arrow}${label ? `|${quote(label)}|` : ''} ${to}`, STROKES[target.verdict]);
    }
    if (omitted > 0) links.set(`${from} --> ${node(object.namespace, `${omitted} more`)}`, undefined);
  }
  const boxes = [...groupBy(nodes.values(), ({ namespace }) => namespace)].flatMap(([namespace, group], index) => {
    const lines = group.map(({ id, shape }) => id + shape);
    return namespace === ''
      ? lines
      : [`subgraph s${index}[${quote(`namespace ${namespace}`)}]`, ...lines.map((line) => `  ${line}`), 'end'];
  });
  const styles = [...links.values()].flatMap((stroke, index) =>
    stroke ? `linkStyle ${index} stroke:${stroke},stroke-width:2px,color:${stroke}` : [],
  );
  return `flowchart LR\n${[...boxes, ...links.keys(), ...styles].map((line) => `  ${line}\n`).join('')}`;
}
