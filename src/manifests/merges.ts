import { isAlias, isMap, isScalar, isSeq, visit, type Node, type Pair } from 'yaml';
import { unique } from '../collections.ts';
import { countLines, type Document } from './documents.ts';
import { LIMITS } from './limits.ts';
import { isMerge, syntaxOf } from './positions.ts';
import type { Path } from './value.ts';

interface LateMerge {
  line: number;
  /** Of the key that is set twice. */
  path: Path;
}

/**
 * Each `<<` that brings a key which its map has set already. Readers disagree there:
 * YAML and kustomize keep the earlier value, and kubectl takes the merged one.
 */
export function lateMerges(document: Document): LateMerge[] {
  const { text } = document;
  if (!text.includes('<<:') || text.length > LIMITS.editedDocumentBytes) return [];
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
      known.set(node, unique(keys));
    }
    return known.get(node) ?? [];
  };

  const found: LateMerge[] = [];
  const walk = (node: unknown, path: Path): void => {
    if (isSeq(node)) node.items.forEach((item, index) => walk(item, [...path, index]));
    const earlier = new Set<string>();
    for (const pair of isMap(node) ? node.items : []) {
      const keys = keysOf(pair);
      for (const key of isMerge(pair) ? keys.filter((each) => earlier.has(each)) : [])
        found.push({ line: document.line + countLines(text, span(pair.key as Node)[0]), path: [...path, key] });
      for (const key of keys) earlier.add(key);
      walk(pair.value, isMerge(pair) ? path : [...path, ...keys]);
    }
  };
  walk(tree.contents, []);
  return found;
}
