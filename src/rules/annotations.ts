import { isLabelValue } from '../kubernetes/labels.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Subject } from './rule.ts';

export const IGNORE = 'syncguard.dev/ignore';
export const TARGETS = 'syncguard.dev/targets';
export const NAME = 'syncguard.dev/name';
export const ALLOW_RESTART = 'syncguard.dev/allow-restart';
export const POST_RENDER = 'syncguard.dev/post-render';
export const SOURCE = 'syncguard.dev/source';
/** Written by the controller, on a HelmRelease whose last post-renderer is its own. */
export const POST_RENDERED = 'syncguard.dev/post-rendered';
/** Written by syncguard, where a host has no other channel. */
export const WARNINGS = 'syncguard.dev/warnings';

function listIn(object: KubeObject, key: string): string[] | undefined {
  return object.annotations
    .get(key)
    ?.split(/[\s,]+/)
    .filter(Boolean);
}

export function ignoredRules(object: KubeObject): string[] {
  return listIn(object, IGNORE) ?? [];
}

export function allowsRestart(object: KubeObject): boolean {
  return object.annotations.get(ALLOW_RESTART) === 'true';
}

export function chosenName(object: KubeObject): string | undefined {
  const name = object.annotations.get(NAME);
  return name && isLabelValue(name) ? name : undefined;
}

/** `Kind/name` entries, in lower case, as `targetKey` gives them. */
export function declaredTargets(object: KubeObject): string[] | undefined {
  return listIn(object, TARGETS)?.map((target) => target.toLowerCase());
}

/** One of `declaredTargets`, as its author spelled it. */
export function spellingOf(object: KubeObject, target: string): string {
  return listIn(object, TARGETS)?.find((each) => each.toLowerCase() === target) ?? target;
}

export function targetKey(object: KubeObject): string {
  return nameOf(object).toLowerCase();
}

export function annotationAt(object: KubeObject, key: string): Subject {
  return { object, path: ['metadata', 'annotations', key] };
}
