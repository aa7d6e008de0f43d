import { ifLegible } from '../errors.ts';
import type { Field } from '../manifests/field.ts';
import { parsePath, valueAt, type Mapping } from '../manifests/value.ts';
import { CRD } from './api-types.ts';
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
  /** Globs of keys that its operator reads on the object or sets on the pods. They never travel. */
  reserved?: readonly string[];
  /** Labels of the object that its operator gives to the pods by itself. */
  passesOn?: { keys: RegExp; effect: ChangeEffect };
  /** The labels that tell its pods, where a resource of the operator's own stands between it and them. */
  marksPods?: { name: string; kind?: string; generation?: string };
  /** Its operator evaluates an annotation that holds this. */
  evaluates?: string;
  /** Objects of this type that name it in this label, and have a template, do not use its own. */
  overriddenBy?: { type: string; label: string };
  /** Why it may have no template, and what to do then. */
  withoutTemplate?: readonly [reason: string, remedy: string];
}

export const SECTIONS = ['labels', 'annotations'] as const;
export type Section = (typeof SECTIONS)[number];

export interface TemplateLocation {
  /** It must be in the manifest. */
  path: string;
  /** From there to the map of `labels` and `annotations`, which is made if it is absent. Default `metadata`. */
  metadata?: string;
  /** With this field the object is to get no such template. */
  unless?: string;
  /** Present where a deployed object gets a key only with consent. So it is for every row that an upgrade brings. */
  change?: TemplateChange;
  /** What is made from it. */
  makes: 'pods' | 'jobs' | 'machines';
  /** The Services that its operator makes get these labels too. */
  labelsServices?: true;
  /** Absent from the manifest, it is still there by default, as long as this parent is. */
  impliedBy?: string;
}

export const CHANGE_EFFECTS = [
  'in place',
  'restarts pods',
  'new revision',
  'runs again',
  'only new pods',
  'only new Jobs',
  'immutable',
  'only new machines',
  'replaces machines',
] as const;
export type ChangeEffect = (typeof CHANGE_EFFECTS)[number];

/** What an operator does when a template's labels or annotations change. */
export interface TemplateChange {
  effect: ChangeEffect;
  /** Another effect, where a field is set, or has this value. */
  except?: { path: string; value?: string; effect: ChangeEffect };
  /** Path of the number of pods, where a restart takes them in turn. */
  replicas?: string;
  /** Path of the field that stops them all at once if it says `Recreate`. */
  strategy?: string;
}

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
  [CRD, { recreation: loses('every object of its kind') }],
]);

export interface Template {
  template: Field;
  /** Holds its `labels` and `annotations`. */
  metadata: Field;
  location: TemplateLocation;
}

function templatesAt(fields: Field, location: TemplateLocation): Template[] {
  const { path, impliedBy, metadata = 'metadata', unless } = location;
  if (unless !== undefined && fields.at(unless).present) return [];
  return fields
    .each(path)
    .filter((template) => template.mapping() ?? (impliedBy !== undefined && fields.at(impliedBy).mapping()))
    .map((template) => ({ template, metadata: template.at(metadata), location }));
}

function isLegible({ metadata }: Template): boolean {
  return ifLegible(() => SECTIONS.map((section) => metadata.key(section).stringMap())) !== undefined;
}

/** An operator's template that has an unexpected shape is left out. */
export function templatesOf(object: KubeObject, facts?: KindFacts): Template[] {
  return (facts?.templates ?? []).flatMap((location) => {
    const read = (): Template[] => templatesAt(fieldsOf(object), location);
    return location.change ? (ifLegible(read) ?? []).filter(isLegible) : read();
  });
}

export function changeEffectOf(object: KubeObject, { effect, except }: TemplateChange): ChangeEffect {
  const value = except && valueAt(object.body, parsePath(except.path));
  return except && value && value === (except.value ?? value) ? except.effect : effect;
}
