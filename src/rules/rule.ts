import type { Baseline } from '../baseline/baseline.ts';
import type { Settings } from '../config/settings.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import type { Label } from '../kubernetes/labels.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Labelled } from '../kubernetes/selectors/indexes.ts';
import type { Selector } from '../kubernetes/selectors/selector.ts';
import type { Path, Value } from '../manifests/value.ts';
import type { RuleId } from './catalogue.ts';

export interface Context {
  /** The input as the earlier rules left it, with the neighbours. */
  inventory: Inventory;
  /** Absent when nothing says what is deployed. */
  baseline?: Baseline;
  settings: Settings;
}

/** Checks see the output in `inventory`. */
export interface CheckContext extends Context {
  /** The input as it was written. */
  input: Inventory;
}

/** An error refuses the sync. `fixed` reports an edit. */
export type Severity = 'error' | 'warning' | 'fixed' | 'note';

export interface Finding {
  rule: RuleId;
  severity: Severity;
  /** Absent for a finding about the whole run. */
  object?: KubeObject;
  path?: Path;
  /** What is so, and what comes of it. It reads on from the object's name. */
  message: string;
  remedy?: string;
}

export interface Edit {
  object: KubeObject;
  path: Path;
  value: Value;
}

/** What an edited selector is meant to reach. Verification holds the output to it. */
export interface Aim {
  selector: Selector;
  reach: readonly Labelled[];
}

/** Whose a selector was found to be, and how. */
export interface Attribution {
  selector: Selector;
  owners: readonly Labelled[];
  evidence: string;
}

export interface Outcome {
  findings: Finding[];
  edits: Edit[];
  aims: Aim[];
  attributions: Attribution[];
}

export type Rewrite = (context: Context) => Outcome;
export type Check = (context: CheckContext) => Finding[];

export function emptyOutcome(): Outcome {
  return { findings: [], edits: [], aims: [], attributions: [] };
}

export function finding(
  rule: RuleId,
  severity: Severity,
  { object, path }: { object: KubeObject; path?: Path },
  message: string,
  remedy?: string,
): Finding {
  return { rule, severity, object, path, message, remedy };
}

export function setLabel(object: KubeObject, mapPath: Path, { key, value }: Label): Edit {
  return { object, path: [...mapPath, key], value };
}

export const METADATA_LABELS: Path = ['metadata', 'labels'];
