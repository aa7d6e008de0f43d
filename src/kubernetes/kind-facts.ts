import type { Field } from '../manifests/field.ts';
import type { Mapping } from '../manifests/value.ts';
import { fieldsOf, type KubeObject } from './objects.ts';

/** What is known of a kind, beside its selectors and its immutable fields. */
export interface KindFacts {
  /** Where listed keys travel. */
  templates?: readonly TemplateLocation[];
  /** For `explain`. */
  flows?: readonly Flow[];
  recreation?: RecreationCost;
  /** Fields that the rules read from the deployed object, which a lock must therefore hold. */
  locked?: readonly string[];
}

export interface TemplateLocation {
  /** Of the object whose `metadata` is the template's. It must be in the manifest; `metadata` need not. */
  path: string;
  /** What is made from it. */
  makes: 'pods' | 'jobs' | 'machines';
  /** Absent from the manifest, it is still there by default, as long as this parent is. */
  impliedBy?: string;
}

export type ChangeEffect =
  | 'in place'
  | 'restarts pods'
  | 'only new pods'
  | 'only new Jobs'
  | 'immutable'
  | 'only new machines'
  | 'replaces machines';

/** Where the labels and annotations at one level of a kind end up. */
export interface Flow {
  /** Of the level's `metadata`. */
  path: string;
  /** The objects that get them, in order. */
  to: readonly string[];
  /** Where annotations go, if not the same way. */
  annotationsTo?: readonly string[];
  /** What a change to them does. */
  effect: ChangeEffect;
}

export const OWN_METADATA: Flow = { path: 'metadata', to: [], effect: 'in place' };

export function fromTemplate(to: string[], effect: ChangeEffect, annotationsTo?: string[]): Flow {
  return { path: 'spec.template.metadata', to, effect, annotationsTo };
}

/** What it costs to delete an object and create it again. */
export interface RecreationCost {
  cost: string;
  /** What to do in place of forcing it. */
  instead?: string;
  /** What is lost for good, if anything is. */
  data?: (deployed: Mapping) => string | undefined;
}

export function loses(what: string): RecreationCost {
  return { cost: 'what uses it fails meanwhile', data: () => what };
}

/** Built-in kinds that make no pods. */
export const OTHER_KINDS: ReadonlyMap<string, KindFacts> = new Map<string, KindFacts>([
  ['PodTemplate', { templates: [{ path: 'template', makes: 'pods' }] }],
  [
    'Service',
    { recreation: { cost: 'it gets a new address, and any load balancer is replaced' }, locked: ['spec.type'] },
  ],
  ['PersistentVolumeClaim', { recreation: loses('the data on its volume') }],
  ['PersistentVolume', { recreation: loses('its binding, and by its reclaim policy its data') }],
  ['Namespace', { recreation: loses('everything in it') }],
  ['CustomResourceDefinition.apiextensions.k8s.io', { recreation: loses('every object of its kind') }],
]);

export function templatesOf(object: KubeObject, facts?: KindFacts): { template: Field; location: TemplateLocation }[] {
  const fields = fieldsOf(object);
  return (facts?.templates ?? []).flatMap((location) =>
    fields
      .each(location.path)
      .filter(
        (template) =>
          template.mapping() ?? (location.impliedBy !== undefined && fields.at(location.impliedBy).mapping()),
      )
      .map((template) => ({ template, location })),
  );
}
