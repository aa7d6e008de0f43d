/** Other text for a part of one line. */
interface Respelling {
  start: number;
  end: number;
  text: string;
}

interface Deviation {
  /** Match the text from the place where the parser gave up, and the last line before it that is not blank. */
  ahead: RegExp;
  behind: RegExp;
  /** The part to replace, counted from that place. */
  change: Respelling;
}

const BLANK = { start: 0, end: 0, text: ' ' };

/** What kubectl, Helm and kustomize read although YAML forbids it, and YAML that means the same. */
const DEVIATIONS: readonly Deviation[] = [
  // |# comment
  { ahead: /^#/, behind: /[|>][-+\d]{0,2}$/, change: BLANK },
  // "it\'s"
  { ahead: /^'/, behind: /\\$/, change: { start: 0, end: 1, text: 'x27' } },
  // [cat, -]
  { ahead: /^-[,\]}]/, behind: /[[{,:]\s*$/, change: { start: 0, end: 1, text: '"-"' } },
  // *alias: value
  { ahead: /^\s/, behind: /\*[\w-]+:$/, change: { start: -1, end: -1, text: ' ' } },
  // A | or > on a line of its own, in the column of its key or dash. That key may be an item's first.
  { ahead: /^[|>]/, behind: /^( *)(-|(?!- )[^\s#].*:)\s*\n\1$|^( *)- \S.*:\s*\n\3 {2}$/, change: BLANK },
];

/** The change that lets a YAML parser go on as kubectl's does, where it gave up at `offset`. */
export function respellingAt(text: string, offset: number): Respelling | undefined {
  const before = text.slice(text.lastIndexOf('\n', text.slice(0, offset).trimEnd().length - 1) + 1, offset);
  const { change } =
    DEVIATIONS.find(({ ahead, behind }) => ahead.test(text.slice(offset)) && behind.test(before)) ?? {};
  return change && { start: offset + change.start, end: offset + change.end, text: change.text };
}

/** A text as the parsers are given it. It has the same lines and the same meaning as the one that was written. */
export class Respelled {
  constructor(
    readonly text: string,
    readonly changes: readonly Respelling[] = [],
  ) {}

  /** The changes are in the order of the text, and their offsets are all in the text as it is now. */
  with(changes: readonly Respelling[]): Respelled {
    const pieces = changes.map(({ start, text }, index) => this.text.slice(changes[index - 1]?.end ?? 0, start) + text);
    const text = pieces.join('') + this.text.slice(changes.at(-1)?.end ?? 0);
    return new Respelled(text, [...this.changes, ...changes.toReversed()]);
  }

  /** Where this offset is in the text that was written. */
  written(offset: number): number {
    return this.changes.reduceRight(
      (at, { start, end, text }) => (at <= start ? at : Math.max(start, at - text.length + end - start)),
      offset,
    );
  }
}
