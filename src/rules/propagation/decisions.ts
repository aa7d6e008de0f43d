import type { ChangeEffect, Section, TemplateLocation } from '../../kubernetes/kind-facts.ts';
import type { Label, Labels } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import type { Workload } from '../../kubernetes/workloads/workload.ts';
import type { Field } from '../../manifests/field.ts';
import type { Harm } from '../../replay/harm.ts';
import type { Decided } from '../rule.ts';

/** Where keys are carried to: the labels or the annotations of one template. */
export interface Destination {
  object: KubeObject;
  section: Section;
  target: Field;
  makes: TemplateLocation['makes'];
  labelsServices?: true;
  /** Present if it is the template of a workload. */
  workload?: Workload;
  /** What the deployed template has there, if that is known. */
  deployed?: Labels;
  /** Present where a change needs consent, or cannot be made. */
  guard?: Guard;
}

/** For an operator's template or a Job's, that is deployed or may be. */
export interface Guard {
  effect: ChangeEffect;
  /** Whether a key that it has may not follow the object's without consent. */
  isDisruptive: boolean;
  /** Why it is not known whether it is deployed. */
  doubt?: 'no-baseline' | 'not-locked' | 'not-read' | 'not-dumped' | 'hook';
  /** Whether `allow-restart` lifts it. */
  takesConsent: boolean;
}

export type Obstacle =
  | { reason: 'own-value' }
  | { reason: 'illegal'; part: 'key' | 'value' }
  | { reason: 'evaluated'; text: string }
  | { reason: 'guard'; guard: Guard }
  | { reason: 'harm'; harm: Harm }
  | { reason: 'reselects'; selectedBy: readonly string[] }
  | { reason: 'identity'; of: Workload };

/** Why listed keys of an object reach no template at all. */
export type DeadEnd =
  | { reason: 'stays' }
  /** SOPS or a placeholder hides its template. */
  | { reason: 'hidden' }
  | { reason: 'no-template'; advice?: readonly [reason: string, remedy: string] }
  | { reason: 'overridden'; by: readonly KubeObject[] }
  | { reason: 'borrows'; lender?: KubeObject }
  | { reason: 'unknown-kind'; makesPods: boolean };

export type DeadEndDecision = Decided<'goes-nowhere'> & {
  section: Section;
  keys: readonly string[];
  deadEnd: DeadEnd;
  /** The list names one of the keys outright, and not only by a glob. */
  isNamed: boolean;
};

type TemplateKeyDecision = Destination &
  (
    | (Decided<'copied'> & { entries: Label[] })
    | (Decided<'not-copied'> & { keys: readonly string[]; obstacle: Obstacle })
    /** The object could not be read. These workloads of it have the key, and nothing says from which of its templates. */
    | (Decided<'key-at-risk'> & { key: string; holders: readonly Workload[]; guard: Guard })
    /** The object no longer has a key that its deployed template has. */
    | Decided<'key-dropped'>
    /** The template stays with its deployed value. */
    | (Decided<'value-kept'> & { key: string; obstacle: Obstacle })
    /** It should, but the lock does not hold that value. If the sync goes on, the template loses the key. */
    | (Decided<'value-lost'> & { key: string; obstacle: Obstacle })
  );

export type PropagationDecision = TemplateKeyDecision | DeadEndDecision;
