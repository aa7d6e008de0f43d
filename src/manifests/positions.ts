import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, Schema } from 'yaml';
import type { Document as SyntaxDocument, Node, Pair, ScalarTag, YAMLMap } from 'yaml';
import { memoize } from '../collections.ts';
import { abridge, plainOffsetOf } from './abridge.ts';
import { itemOf, type Document } from './documents.ts';
import { LIMITS } from './limits.ts';
import { strictSpelling } from './parse.ts';
import { Respelled } from './respell.ts';
import { typePlainScalar } from './scalars.ts';
import type { Path } from './value.ts';

export interface Syntax {
  tree: SyntaxDocument;
  /** The node's first offset in the document's text, and the one after its value. */
  span: (node: Node) => [start: number, end: number];
}

const plainScalars: ScalarTag = { tag: '!plain', default: true, test: /^(?!<<$)/, resolve: typePlainScalar };
const schema = new Schema({ schema: 'failsafe', customTags: [plainScalars], merge: true, resolveKnownTags: true });

/** As `syntaxOf`, but the tree may hold no more than the fields at `paths`. */
export function syntaxAlong(document: Document, paths: readonly Path[]): Syntax {
  const text = abridge(document.text, document.value, paths);
  const tree = text === document.text ? undefined : parseTree(text);
  return tree?.errors.length === 0
    ? { tree, span: ({ range }) => [range?.[0] ?? 0, range?.[1] ?? 0] }
    : syntaxOf(document);
}

function parseTree(text: string): SyntaxDocument {
  return parseDocument(text, { schema, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'silent' });
}

export function syntaxOf({ text }: Document): Syntax {
  const direct = parseTree(text);
  const spelling = direct.errors.length === 0 ? new Respelled(text) : strictSpelling(text);
  return {
    tree: spelling.changes.length === 0 ? direct : parseTree(spelling.text),
    span: ({ range }) => [spelling.written(range?.[0] ?? 0), spelling.written(range?.[1] ?? 0)],
  };
}

export function isMerge({ key }: Pair): boolean {
  return isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
}

/** The pair that gives the key its value: the last one. */
export function pairOf(map: YAMLMap, key: string): Pair | undefined {
  return map.items.findLast((pair) => isScalar(pair.key) && String(pair.key.value) === key);
}

/** Any other document is read anew for each finding. A List whose items do not stand alone may have thousands. */
const syntaxOfList = memoize(syntaxOf);

const linesOf = memoize(({ text }: Document): LineCounter => {
  const lines = new LineCounter();
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return lines;
});

/** The line of the field at `path`, or of its nearest parent that is written out. */
export function lineOf(document: Document, path: Path): number {
  const [first, index, ...rest] = path;
  const isInList = first === 'items' && typeof index === 'number';
  const item = isInList && itemOf(document, index);
  if (item) return lineOf(item, rest);
  if (document.text.length > LIMITS.editedDocumentBytes) return document.line;
  const offset = isInList ? undefined : plainOffsetOf(document.text, document.value, path);
  if (offset !== undefined) return document.line + linesOf(document).linePos(offset).line;
  const { tree, span } = isInList ? syntaxOfList(document) : syntaxAlong(document, [path]);
  let node: unknown = tree.contents;
  let nearest = node;
  for (const step of path) {
    if (isAlias(node)) break;
    const pair: Pair | undefined = isMap(node) ? pairOf(node, String(step)) : undefined;
    node = pair ? pair.value : isSeq(node) ? node.items[Number(step)] : undefined;
    nearest = pair?.key ?? node ?? nearest;
  }
  return document.line + (isNode(nearest) ? linesOf(document).linePos(span(nearest)[0]).line : 0);
}
