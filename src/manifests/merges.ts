import { isAlias, isMap, isNode, isScalar, isSeq, visit, type Node, type Pair } from 'yaml';
import { countLines, type Document } from './documents.ts';
import { LIMITS } from './limits.ts';
import { isMerge, syntaxOf } from './positions.ts';

/**
 * The line of the first `<<` that brings a key which its map has set already. Readers disagree there:
 * YAML and kustomize keep the earlier value, and kubectl takes the merged one.
 */
export function lateMergeLine(document: Document): number | undefined {
  const { text } = document;
  if (!text.includes('<<:') || text.length > LIMITS.editedDocumentBytes) return undefined;
  const { tree, span } = syntaxOf(document);
  const anchors = new Map<string, Node>();
  const targets = new Map<Node, Node | undefined>();
  visit(tree, {
    Alias: (_, alias) => void targets.set(alias, anchors.get(alias.source)),
    Value: (_, node) => void (node.anchor && anchors.set(node.anchor, node)),
  });

  const known = new Map<unknown, string[]>();
  const keysOf = (pair: Pair): string[] =>
    isMerge(pair) ? mergedKeys(pair.value) : isScalar(pair.key) ? [String(pair.key.value)] : [];
  const mergedKeys = (node: unknown): string[] => {
    if (isAlias(node)) return mergedKeys(targets.get(node));
    if (!known.has(node)) {
      known.set(node, []);
      const keys = isSeq(node) ? node.items.flatMap(mergedKeys) : isMap(node) ? node.items.flatMap(keysOf) : [];
      known.set(node, [...new Set(keys)]);
    }
    return known.get(node) ?? [];
  };

  let line: number | undefined;
  visit(tree, {
    Map: (_, map) => {
      const earlier = new Set<string>();
      for (const pair of map.items) {
        const keys = keysOf(pair);
        if (isMerge(pair) && isNode(pair.key) && keys.some((key) => earlier.has(key))) {
          line = document.line + countLines(text, span(pair.key)[0]);
          return visit.BREAK;
        }
        for (const key of keys) earlier.add(key);
      }
      return undefined;
    },
  });
  return line;
}
