import { isAlias, isCollection, isMap, isNode, isPair, isScalar, isSeq, visit, type Node, type YAMLMap } from 'yaml';
import { flatMap } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { appendKeys } from './append.ts';
import { countLines, type Document } from './documents.ts';
import { LIMITS, MIB } from './limits.ts';
import { isMerge, pairOf, syntaxAlong, type Syntax } from './positions.ts';
import { renderBlock, renderFlow, renderJson } from './render.ts';
import { child, isMapping, type Mapping, type Path, type Value } from './value.ts';

interface Splice {
  start: number;
  end: number;
  text: string;
}

/**
 * The document's text, changed just enough to mean `wanted`. A branch of `wanted` that is the very
 * object that was read is not looked into.
 */
export function spliceDocument(document: Document, wanted: Value): string {
  if (document.text.length > LIMITS.editedDocumentBytes) {
    throw new CannotRun(
      `${document.file}:${document.line}: this document needs an edit but is over the limit of ${LIMITS.editedDocumentBytes / MIB} MiB for that. If it is a List, write it without anchors`,
    );
  }
  const loneReturn = document.text.search(/\r(?!\n|$)/);
  if (loneReturn !== -1) {
    throw new CannotRun(
      `${document.file}:${document.line + countLines(document.text, loneReturn)}: this document needs an edit but has a line that ends in CR alone. Save it with LF or CRLF line ends`,
    );
  }
  return (
    appendKeys(document.text, document.value, wanted) ??
    new Splicer(document, syntaxAlong(document, changedPaths(document.value, wanted))).rewrite(wanted)
  );
}

/** The nodes that an edit needs whole: values that differ, and maps that gain or lose keys. */
function changedPaths(before: Value | undefined, after: Value | undefined, path: Path = []): Path[] {
  if (!isMapping(before) || !isMapping(after)) return [path];
  const keys = Object.keys(before);
  if (keys.length !== Object.keys(after).length || !keys.every((key) => Object.hasOwn(after, key))) return [path];
  const changed = keys.filter((key) => !Object.is(before[key], after[key]));
  // A mere copy is walked too, and would be added again if it were missing from the tree.
  return changed.length === 0
    ? [path]
    : flatMap(changed, (key) => changedPaths(before[key], after[key], [...path, key]));
}

class Splicer {
  private readonly splices: Splice[] = [];
  /** Anchored nodes that no longer mean what their aliases need. */
  private readonly changedAnchors = new Set<Node>();
  private readonly replaced = new Set<Node>();
  private readonly text: string;
  private readonly newline: string;
  private readonly inline: (value: Value | undefined) => string;

  constructor(
    private readonly document: Document,
    private readonly syntax: Syntax,
  ) {
    this.text = document.text;
    this.newline = document.text.includes('\r\n') ? '\r\n' : '\n';
    const root = this.syntax.tree.contents;
    this.inline = isMap(root) && root.flow ? renderJson : renderFlow;
  }

  rewrite(wanted: Value): string {
    this.reconcile(this.syntax.tree.contents, this.document.value, wanted);
    if (this.changedAnchors.size > 0) this.unshareAliases();
    let at = 0;
    // The sort is stable, so at one offset an inner map's new keys stay ahead of its parent's.
    const pieces = this.splices
      .sort((a, b) => a.start - b.start)
      .map(({ start, end, text }) => {
        // An empty value's span lies right at its comment, which needs a blank before it.
        const piece = this.text.slice(at, start) + text + (this.text[end] === '#' ? ' ' : '');
        at = end;
        return piece;
      });
    return pieces.join('') + this.text.slice(at);
  }

  private reconcile(node: unknown, before: Value | undefined, after: Value | undefined): void {
    if (Object.is(before, after) || !isNode(node)) return;
    if (!isAlias(node) && node.anchor) this.changedAnchors.add(node);
    if (
      isMap(node) &&
      isMapping(before) &&
      isMapping(after) &&
      Object.keys(before).every((key) => Object.hasOwn(after, key))
    ) {
      const added: [string, Value | undefined][] = [];
      for (const key of Object.keys(after)) {
        if (Object.is(child(before, key), after[key])) continue;
        const pair = pairOf(node, key);
        // A key that came through `<<` is overridden in place, which leaves the shared map alone.
        if (isNode(pair?.value)) this.reconcile(pair.value, before[key], after[key]);
        else added.push([key, after[key]]);
      }
      if (added.length > 0) this.addKeys(node, Object.fromEntries(added));
    } else if (isSeq(node) && Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
      node.items.forEach((item, index) => this.reconcile(item, before[index], after[index]));
    } else {
      this.replace(node, after);
    }
  }

  private replace(node: Node, value: Value | undefined): void {
    this.replaced.add(node);
    visit(node, { Value: (_, inner) => void (inner.anchor && this.changedAnchors.add(inner)) });
    const [start] = this.syntax.span(node);
    const end = this.endOf(node);
    if (node.tag) this.dropTag(start);
    const isBlock = isCollection(node) && !node.flow;
    // A block list may start in its key's column, where nothing but a list can stand.
    const indent = isBlock && isSeq(node) && !(Array.isArray(value) && value.length > 0) ? '  ' : '';
    const text = isBlock ? indent + renderBlock(value).join(this.breakTo(start) + indent) : this.inline(value);
    const gap = start === end && this.text[start - 1] !== ' ' ? ' ' : '';
    this.splices.push({ start, end, text: gap + text });
  }

  /** A tag stands before its node's span, and would give the new value the old one's type. */
  private dropTag(nodeStart: number): void {
    const start = this.text.lastIndexOf(' !', nodeStart - 1);
    const tag = /^ !\S*/.exec(this.text.slice(start, nodeStart));
    if (tag) this.splices.push({ start, end: start + tag[0].length, text: '' });
  }

  private addKeys(map: YAMLMap, added: Mapping): void {
    const insert = (at: number, text: string): void => void this.splices.push({ start: at, end: at, text });
    const [start] = this.syntax.span(map);
    if (map.flow) {
      const entries = Object.entries(added).map(([key, value]) => `${this.inline(key)}: ${this.inline(value)}`);
      const last = map.items.at(-1);
      if (!isNode(last?.key)) return insert(start + 1, entries.join(', '));
      const [keyStart] = this.syntax.span(last.key);
      // Minified JSON is one long line, so only the blanks before the key are looked at.
      const blanks = this.text.slice(this.text.slice(0, keyStart).trimEnd().length, keyStart);
      const gap = blanks.includes('\n') ? this.newline + this.marginOf(keyStart) : ' ';
      return insert(
        this.endOf(isNode(last.value) ? last.value : last.key),
        entries.map((entry) => `,${gap}${entry}`).join(''),
      );
    }
    const lineBreak = this.breakTo(start);
    const lines = renderBlock(added).join(lineBreak);
    const leaf = lastLeaf(map);
    // A line after a block scalar could change where it ends, so the new keys go first: but never
    // ahead of a `<<`, which kubectl lets override the keys before it.
    if (isScalar(leaf) && leaf.type?.startsWith('BLOCK')) {
      const next = map.items[map.items.findLastIndex(isMerge) + 1]?.key;
      const [at] = isNode(next) ? this.syntax.span(next) : [start];
      return insert(at - this.marginOf(at).replace(/^[\s-]*/, '').length, lines + lineBreak);
    }
    const end = this.endOf(map);
    insert(end + this.text.slice(end).search(/[\r\n]|$/), lineBreak + lines);
  }

  private unshareAliases(): void {
    const { tree } = this.syntax;
    const anchors = new Map<string, Node>();
    visit(tree, {
      Node: (_, node, parents) => {
        if (!isAlias(node)) return void (node.anchor && anchors.set(node.anchor, node));
        const target = anchors.get(node.source);
        const isGone = [node, ...parents].some((each) => this.replaced.has(each as Node));
        if (target && this.changedAnchors.has(target) && !isGone) {
          this.replace(node, target.toJS(tree, { maxAliasCount: -1 }) as Value);
        }
      },
    });
  }

  /** Where the node's last value ends, before any comment or line break. */
  private endOf(node: Node): number {
    const [start, end] = this.syntax.span(lastLeaf(node));
    return start + this.text.slice(start, end).trimEnd().length;
  }

  private marginOf(offset: number): string {
    return this.text.slice(this.text.lastIndexOf('\n', offset - 1) + 1, offset);
  }

  /** A line break, and the indentation of the collection that starts at `offset`. */
  private breakTo(offset: number): string {
    return this.newline + ' '.repeat(/^[ -]*/.exec(this.marginOf(offset))?.[0].length ?? 0);
  }
}

function lastLeaf(node: Node): Node {
  if (!isCollection(node) || node.flow) return node;
  const last: unknown = node.items.at(-1);
  const inner = isPair(last) ? (last.value ?? last.key) : last;
  return isNode(inner) ? lastLeaf(inner) : node;
}
