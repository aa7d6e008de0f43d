import type { Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Labelled } from '../../kubernetes/selectors/indexes.ts';
import type { Requirement } from '../../kubernetes/selectors/query.ts';
import type { Selector } from '../../kubernetes/selectors/selector.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import type { Harm } from '../../replay/harm.ts';
import type { PolicyEffect } from '../../replay/policies.ts';
import type { Wait } from '../../replay/waiting.ts';
import type { Decided } from '../rule.ts';

export type Evidence =
  | 'targets annotation'
  | 'its deployed selector'
  | 'sole match'
  | 'its own pod spec'
  | 'serviceName'
  | 'name'
  | 'certificate'
  | 'origin'
  | 'target port';

/** Why a workload needs an identity label, and which of its selectors shows that. */
export interface Need {
  workload: Workload;
  selector: Selector;
  cause: 'collision' | 'scaffold' | 'annotation' | 'all';
}

export type Identity = Need &
  (
    | (Decided<'labelled'> & {
        label: Label;
        /** Its own selectors that get the label too. A deployed one never does. */
        narrows: Selector[];
        /** The pods of a deployed workload get the label in this sync. */
        restarts: boolean;
      })
    | (Decided<'not-labelled'> & Unlabelled)
  );

export type Unlabelled =
  /** `needless`: the label would restart deployed pods, and no selector that does harm would use it. */
  | { reason: 'uneditable' | 'no-label' | 'needless' }
  | { reason: 'skipped'; marker: string }
  | { reason: 'harm'; harm: Harm };

/** Whom a selector is meant for, and how that is known. */
export interface Ownership {
  object: KubeObject;
  selector: Selector;
  owners: readonly Workload[];
  /** What it is to reach: the owners' pods or, where it selects Services, their Services. */
  targets: readonly Labelled[];
  evidence: Evidence;
}

/** A selector that may be too wide, and has no owner to be narrowed to. */
export type Unowned = { selector: Selector; workloads: readonly Workload[] } & (
  | (Decided<'owner-unknown'> & { isBlocking: boolean })
  /** `isDoubtful` where something speaks against their being variants. */
  | (Decided<'over-variants'> & { isDoubtful: boolean })
  /** It is meant for a workload that is deployed or a neighbour, and so cannot be given a label from here. */
  | (Decided<'owner-elsewhere'> & { owner: Workload })
  /** Its workloads do not collide, and it is plainly not meant for all of them. */
  | (Decided<'over-programs'> & { owner: { workload: Workload; evidence: Evidence }; strangers: readonly Workload[] })
  | (Decided<'left-wide'> & { jobs: readonly Workload[] })
);

export type Attribution = (Decided<'owned'> & Ownership) | Unowned;

export interface Addition {
  requirements: readonly Requirement[];
  /** What the owners' running pods must meet first. */
  awaits: readonly Requirement[];
}

export type Obstacle =
  /** `harmless`: narrowing it takes a restart, and the pods that it would lose are none the worse for it. */
  | { reason: 'uneditable' | 'immutable-template' | 'harmless' }
  | { reason: 'no-label'; isOwnerUnlabelled: boolean }
  | { reason: 'harm'; harm: Harm }
  | { reason: 'cuts-off'; workload: Workload; policy: Selector };

/** Workloads that a kept label shuts out, and why the selector may be meant for them. */
export interface LeftOut {
  workloads: readonly Workload[];
  as: 'new-variant' | 'new-namesake' | 'no-rival';
}

export type Narrowing = Ownership &
  (
    | (Decided<'narrowed'> & Addition & { isSecondStep: boolean })
    /** With `sibling`, the wait is that policy's, which must be narrowed in the same sync. */
    | (Decided<'waiting'> & Addition & { wait: Wait; sibling?: Selector })
    | (Decided<'declined'> & Obstacle)
    /** Its deployed selector holds the label. */
    | (Decided<'label-kept'> & { label: Label; leftOut?: LeftOut })
  );

export type Remark =
  | (Decided<'target-missed'> & { target: string; reached?: readonly Labelled[] })
  | (Decided<'selected-by-neighbors'> & { workload: Workload; selectors: Selector[] })
  | (Decided<'expression-unread'> & { selector: Selector });

export type PolicyReport = Decided<'policy-effect'> &
  PolicyEffect & {
    /** `later` once a waiting policy is narrowed, `now` in this sync, and `earlier` if it is so in the cluster already. */
    when: 'later' | 'now' | 'earlier';
  };

export type SelectorDecision = Identity | Attribution | Narrowing | PolicyReport | Remark;
