import { child, isMapping, without } from '../../../manifests/value.ts';
import { isNothing } from '../differences.ts';
import { get, type Maybe } from './row.ts';

/** The server keeps the account under two names, and restores the one that an apply removes from the other. */
export function withAccountOf(spec: Maybe, old: Maybe): Maybe {
  if (!isMapping(spec) || spec.serviceAccountName || spec.serviceAccount) return spec;
  return { ...spec, serviceAccountName: child(old, 'serviceAccountName') || child(old, 'serviceAccount') };
}

/** Less the choice of nodes, which stays open until the pod may be scheduled. */
export function withoutScheduling(spec: Maybe): Maybe {
  const rest = without(spec, 'nodeSelector', 'affinity.nodeAffinity');
  return isNothing(get(rest, 'affinity')) ? without(rest, 'affinity') : rest;
}
