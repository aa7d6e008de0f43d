// Which line of a change brought a finding about.
import { memoize } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Place } from '../manifests/field.ts';
import { leavesOf, valueAt, type Path } from '../manifests/value.ts';

/** A file that an application reads, and that the change added or altered. */
export interface Touched {
  name: string;
  before: string;
  after: string;
}

export const wordsOf = (text: string): string[] => text.match(/[\w.-]+(\/[\w.-]+)*/g) ?? [];

const addedLines = memoize(({ before, after }: Touched): { line: number; words: string[] }[] => {
  const left = new Map<string, number>();
  for (const text of before.split(/\r?\n/)) left.set(text, (left.get(text) ?? 0) + 1);
  return after.split(/\r?\n/).flatMap((text, index) => {
    const count = left.get(text) ?? 0;
    left.set(text, count - 1);
    return count > 0 ? [] : { line: index + 1, words: wordsOf(text) };
  });
});

/** The keys and values in which the two differ at this path, or if they do not there, anywhere. */
export function cluesBetween(was: KubeObject | undefined, is: KubeObject, path: Path): string[] {
  const [before, after] = [was, is].map(
    (object) => new Set(leavesOf(valueAt(object?.body, path)).map(([steps, leaf]) => `${steps.at(-1) ?? ''} ${leaf}`)),
  ) as [Set<string>, Set<string>];
  const differing = [...before, ...after].filter((each) => before.has(each) !== after.has(each));
  return differing.length > 0 || path.length === 0 ? differing.flatMap(wordsOf) : cluesBetween(was, is, []);
}

/** The changed line that has the most of the clues, a repeated one counting twice. `own` is where the field itself is written, or with no line, the likeliest file. */
export function blame(
  touched: readonly Touched[],
  clues: readonly string[],
  own: Place | undefined,
  needsClue = false,
): Place | undefined {
  let best: { place: Place; score: number } | undefined;
  for (const file of touched) {
    const isOwn = file.name === own?.file;
    const lines = addedLines(file);
    for (const { line, words } of lines.length > 0 ? lines : [{ line: 1, words: [] }]) {
      const score = clues.filter((clue) => words.includes(clue)).length + (isOwn ? 0.5 : 0);
      const place = isOwn && own.line !== undefined && own.line > 1 ? own : { file: file.name, line };
      if (score > (best?.score ?? (needsClue ? 0 : -1))) best = { place, score };
    }
  }
  return best?.place;
}
