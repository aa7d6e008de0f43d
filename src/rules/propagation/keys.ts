import { NODE_DOMAIN_KEYS } from '../../cluster-api/kinds.ts';
import { memoize } from '../../collections.ts';
import { globs } from '../../globs.ts';
import { SECTIONS } from '../../kubernetes/kind-facts.ts';
import { isLabelValue, labelKeyProblem, type Label } from '../../kubernetes/labels.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { QUEUE_KEYS, STAYING_KEYS } from '../../kubernetes/well-known-labels.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { hasPlaceholder } from '../../manifests/placeholders.ts';
import type { Settings } from '../context.ts';
import { factsOf } from '../kinds.ts';

const matcherOf = memoize(globs);

export function isListed(key: string, { propagate }: Settings): boolean {
  return matcherOf(propagate)(key);
}

/** Whether it steers a controller or tracks ownership, in any object or in one of this kind. */
export function stays(key: string, object: KubeObject, settings: Settings): boolean {
  const reserved = WORKLOAD_KINDS.get(object.type)?.immutableTemplate
    ? QUEUE_KEYS
    : factsOf(object, settings)?.reserved;
  if (reserved && matcherOf(reserved)(key)) return true;
  return matcherOf(STAYING_KEYS)(key) && !matcherOf(NODE_DOMAIN_KEYS)(key);
}

export function travels(key: string, object: KubeObject, settings: Settings): boolean {
  return isListed(key, settings) && !stays(key, object, settings);
}

export function hasTravellingKeys(object: KubeObject, settings: Settings): boolean {
  return SECTIONS.some((section) => [...object[section].keys()].some((key) => travels(key, object, settings)));
}

/** The part for which the API server would reject the label. */
export function illegalPart({ key, value }: Label): 'key' | 'value' | undefined {
  if (!hasPlaceholder(key) && labelKeyProblem(key) !== undefined) return 'key';
  return isLabelValue(value) ? undefined : 'value';
}
