import type { Baseline } from '../baseline/baseline.ts';
import type { ClassPolicy } from '../cluster-api/policy-schema.ts';
import type { ImmutableTable } from '../kubernetes/immutability/fields/row.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import type { KindFacts } from '../kubernetes/kind-facts.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { SelectorLocation } from '../kubernetes/selectors/locations.ts';
import type { Applier } from '../kubernetes/sync-markers.ts';
import type { Harms } from '../replay/harm.ts';
import type { RuleId } from './catalogue.ts';

/** Config, options and the built-in tables, combined. */
export interface Settings {
  /** Of objects that name none. */
  namespace: string;
  /** Report only: no new edit, and no refusal. */
  isAudit: boolean;
  /** Rules whose errors refuse in audit mode too. */
  beyondAudit?: readonly RuleId[];
  all: boolean;
  keepSelectors: boolean;
  propagate: readonly string[];
  /** By type, the kinds to which the config adds templates. */
  configuredKinds: ReadonlyMap<string, KindFacts>;
  nodeCidrs: readonly string[];
  /** Absent when there is no policy, which is not the same as one that allows nothing. */
  clusterClasses?: readonly ClassPolicy[];
  /** ReferenceGrants and Namespaces that count beside the baseline's. */
  trusted: readonly KubeObject[];
  severities: Partial<Record<RuleId, 'error' | 'warning' | 'note' | 'off'>>;
  /** Rules that no annotation waives. */
  enforced?: readonly RuleId[];
  scaffoldLabels: ReadonlySet<string>;
  locations: readonly SelectorLocation[];
  immutableFields: ImmutableTable;
}

/** Where syncguard runs: the pipe, Argo CD, Flux, Helm or kustomize. */
export interface Host extends Applier {
  /** How to give a baseline there. Nobody reads a warning in such a host, so a rewrite without one is refused. */
  baselineAdvice?: string;
  /** How to bring on the second step of a fix there. */
  nextStep?: string;
  /** What its users call `--keep-selectors`. */
  keepSelectors?: string;
  /** What tells it to recreate any object whose update is rejected, if anything does. */
  forcedBy?: string;
  /** It applies the input as it is. Edits are then proposals, and the checks and the gate look at the input. */
  appliesInput?: boolean;
  /** Who judges it again before that, and may make the edits. */
  laterEditor?: string;
  /** No edit may change what is deployed, until the user consents as this says. */
  consentAdvice?: string;
  /** Its edits are post-renderers, and Flux passes hooks through those only in some versions and settings. */
  mayMissHooks?: boolean;
  /** It applies nothing until a dry run of everything has passed. */
  dryRunsFirst?: boolean;
  /** The only variables that it may still fill in. Absent if that may be any. */
  openVariables?: readonly string[];
  /** Whether it drops this object, which is then no part of the application. */
  drops?: (object: KubeObject) => boolean;
}

export interface Context {
  /** The input as the earlier rewrites left it, with the neighbours. */
  inventory: Inventory;
  /** The same before any rewrite. */
  input: Inventory;
  /** Absent when nothing says what is deployed. */
  baseline?: Baseline;
  /** What the replay found in this rewrite's earlier proposals. */
  harms?: Harms;
  settings: Settings;
  host: Host;
}
