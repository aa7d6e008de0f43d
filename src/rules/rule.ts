import type { Label } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import type { Workload } from '../kubernetes/workloads/workload.ts';
import type { Path, Value } from '../manifests/value.ts';
import type { Harm } from '../replay/harm.ts';
import type { RuleId } from './catalogue.ts';
import type { Context } from './context.ts';
import type { GateDecision } from './gate/gate.ts';
import { inOneText, sentences, type Todo, type Told } from './told.ts';

/** An error refuses the sync. `fixed` reports an edit. */
export type Severity = 'error' | 'warning' | 'fixed' | 'note';

/** Words for people. Code reads decisions, and never these. */
export interface Finding {
  rule: RuleId;
  severity: Severity;
  /** Absent for a finding about the whole application. */
  object?: KubeObject;
  path?: Path;
  /** What is so, and what comes of it. It reads on from the object's name. */
  message: string;
  /** The same in parts. Change the two together, with `amended`. */
  told?: Told;
  remedy?: string;
  /** It tells of an edit that its host will not make. */
  isProposal?: true;
  /** YAML to paste, which the remedy leads up to. */
  patch?: string;
}

export type Subject = Pick<Finding, 'object' | 'path'>;

export function podLabelsOf({ object, labelsPath }: Workload): Subject {
  return { object, path: labelsPath };
}

export function finding(rule: RuleId, severity: Severity, at: Subject, said: string | Told, remedy?: string): Finding {
  const { object, path } = at;
  return typeof said === 'string'
    ? { rule, severity, object, path, message: said, remedy }
    : { rule, severity, object, path, message: inOneText(said, severity === 'fixed'), told: said, remedy };
}

/** With a remedy that ends in a command. */
export function withTodo(each: Finding, todo: Todo): Finding {
  const told = { ...(each.told ?? { problem: each.message }), todo };
  return { ...each, told, remedy: sentences(todo.lead, todo.command) };
}

/** With sentences before or after its message. */
export function amended(each: Finding, { before, after }: { before?: string; after?: string }): Finding {
  const { message, told } = each;
  const cause = told?.cause && { ...told.cause, share: sentences(before, told.cause.share) };
  return {
    ...each,
    message: sentences(before, message, after),
    told: told && { ...told, cause, problem: sentences(before, told.problem), outcome: sentences(told.outcome, after) },
  };
}

/** Looks at the output, and edits nothing. */
export type Check = (context: Context & { gate: readonly GateDecision[] }) => Finding[];

export interface Edit {
  object: KubeObject;
  path: Path;
  /** Absent where an earlier sync set the field and this one no longer does. That changes no text, but may restart pods. */
  value?: Value;
}

export const METADATA_LABELS: Path = ['metadata', 'labels'];

export function setLabel(object: KubeObject, mapPath: Path, { key, value }: Label): Edit {
  return { object, path: [...mapPath, key], value };
}

/** What a rewrite concluded about one object. */
export interface Decided<Type extends string = string> {
  type: Type;
  object: KubeObject;
  edits?: readonly Edit[];
  /** What each selector that it edits is to reach afterwards. Verification holds the output to that. */
  expected?: readonly { selector: Selector; reach: readonly Labelled[] }[];
  /** Selectors whose reach it changes only by giving pods what they are deployed with. */
  reselects?: readonly Selector[];
  /** It stays on record, but makes no edit and no finding. */
  isWaived?: boolean;
  /** Why the replay dropped it. */
  droppedFor?: Harm;
}

export function isCarriedOut({ isWaived, droppedFor }: Decided): boolean {
  return !isWaived && !droppedFor;
}

export function makesEdits(decision: Decided): boolean {
  return isCarriedOut(decision) && Boolean(decision.edits?.length);
}

export interface Rewrite<Decision extends Decided> {
  /** An object that waives this rule is left alone. `null` if no one rule stands for all its decisions. */
  waivedBy: RuleId | null;
  /** The input or the baseline asks for it, so what selectors reach afterwards needs no verifying. */
  isRequested?: true;
  /** How grave it is that a host applies the input without its edits. Default `warning`. */
  ifNotMade?: Severity;
  /** It is asked again, with `harms`, after the replay has found some. Edits that still do harm are dropped. */
  decide(context: Context): Decision[];
  describe(decision: Decision, context: Context): Finding[];
}

export interface RuleInfo {
  /** What it looks for. */
  summary: string;
  /** What happens if that is left alone. */
  consequence: string;
  remedy: string;
  /** The severity of its gravest finding. */
  severity: 'error' | 'warning' | 'note';
  /** How `syncguard.dev/ignore` turns it off. By default `"true"` does, and so does its id. */
  waiver?: 'by-id' | 'never';
  /** The config's `error` holds for its notes too. */
  raisesNotes?: true;
  /** It reports that something is missing, which another application may bring. */
  restsOnAbsence?: true;
  /** What reports it. Absent if only decisions do: a rewrite's, the gate's or a network's. */
  checks?: readonly Check[];
}
