// A finding's message in parts, so that a report can lay it out.
import type { Path } from '../manifests/value.ts';

/** One field of a diff. The values are ready to be shown, and a side that lacks the field has none. */
export interface FieldChange {
  /** The name of the object, if it is not the finding's own. */
  of?: string;
  path: Path;
  before?: string;
  after?: string;
}

/** What several findings come from. */
export interface Cause {
  /** Said once for all the findings of a namespace that have this text. */
  problem: string;
  /** In place of the finding's own, where that names what only this one has. */
  cost?: string;
  /** What is left of this finding's own problem. */
  share?: string;
}

/** Each text is whole sentences. */
export interface Told {
  /** What is wrong. It reads on from the object's name. */
  problem?: string;
  cost?: string;
  /** What syncguard did about it, or why it did not. */
  outcome?: string;
  changes?: readonly FieldChange[];
  /** The change, for a report that shows no diff. */
  inWords?: string;
  cause?: Cause;
  /** A finding of this rule on one of these objects says it all, so a report for people only counts this one. */
  partOf?: { rule: string; ids: readonly string[] };
  /** The remedy in parts, where it ends in a command to copy. */
  todo?: Todo;
}

export interface Todo {
  lead: string;
  command: string;
}

/** Stands in for a value that may come from a Secret. */
export const notShown = (age: string): string => `(${age} value, not shown)`;

export const sentences = (...parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

export const asSentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

/** The input's change is part of what is wrong. Any other is syncguard's answer to it. */
export function inOneText({ problem, cost, outcome, inWords }: Told, isEdit: boolean): string {
  return isEdit ? sentences(problem, cost, inWords, outcome) : sentences(problem, inWords, cost, outcome);
}
