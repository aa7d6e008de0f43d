import { groupBy, memoize } from '../../collections.ts';
import { rowsFor } from '../../kubernetes/immutability/changes.ts';
import { CRD } from '../../kubernetes/api-types.ts';
import {
  definitionFor,
  definitionsIn,
  isMachineTemplate,
  typeDefinedBy,
  type Definition,
} from '../../kubernetes/immutability/transitions/definitions.ts';
import { hasTransitionRules } from '../../kubernetes/immutability/transitions/schema.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { skipReason, syncWaveOf } from '../../kubernetes/sync-markers.ts';
import type { Context, Settings } from '../context.ts';

const crdsIn = memoize((inventory: Inventory) => groupBy(inventory.ofType(CRD), typeDefinedBy));

/** The definition of its kind that is deployed. */
export function deployedDefinition(object: KubeObject, { baseline }: Context): Definition | undefined {
  if (!baseline) return undefined;
  const crds = crdsIn(baseline.inventory).get(object.type) ?? [];
  return definitionFor(object, [...crds.flatMap(definitionsIn), ...(baseline.snapshot.definitions ?? [])]);
}

/** Those that may be in force when the object is applied. */
export function definitionsOf(object: KubeObject, context: Context): Definition[] {
  const { inventory, baseline, host } = context;
  const deployed = deployedDefinition(object, context);
  const [crd] = crdsIn(inventory).get(object.type) ?? [];
  const written = crd && definitionFor(object, definitionsIn(crd));
  if (!crd || !written || !deployed) return [written ?? deployed ?? []].flat();
  // Another application syncs when it will, and Helm does not upgrade what is in a chart's crds folder.
  if (!inventory.owns(crd)) return baseline?.snapshot.isLive ? [deployed] : [written, deployed];
  if (host.appliedBy === 'helm' && host.appliesInput) return [written, deployed];
  const isLater = syncWaveOf(crd, host) > syncWaveOf(object, host);
  return [isLater || skipReason(crd, baseline?.deployed(crd) ?? crd, host) ? deployed : written];
}

export function hasRules(definitions: readonly (Definition | undefined)[]): boolean {
  return definitions.some((each) => hasTransitionRules(each?.schema));
}

/** Their webhooks compare nothing. */
const MUTABLE_TEMPLATES = ['Metal3MachineTemplate.infrastructure.cluster.x-k8s.io'];

/** A machine template for which no row says what may change. */
export function isOfUnknownProvider(object: KubeObject, { immutableFields }: Settings): boolean {
  return (
    isMachineTemplate(object) &&
    !MUTABLE_TEMPLATES.includes(object.type) &&
    rowsFor(immutableFields, object.type).length === 0
  );
}
