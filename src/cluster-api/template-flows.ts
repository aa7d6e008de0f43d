import { memoize } from '../collections.ts';
import { rowsFor } from '../kubernetes/immutability/changes.ts';
import type { ImmutableTable } from '../kubernetes/immutability/fields/row.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import { fromTemplate, OWN_METADATA, type Flow } from '../kubernetes/kind-facts.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import { isMapping, type Value } from '../manifests/value.ts';
import { CLUSTER_CLASS } from './types.ts';

/** What providers' templates make, by the pattern of their type. */
const MAKES: readonly [type: RegExp, makes: string][] = [
  [/MachineTemplate\.infrastructure\.cluster\.x-k8s\.io$/, 'infrastructure machine'],
  [/Template\.bootstrap\.cluster\.x-k8s\.io$/, 'bootstrap config'],
];

function referencesIn(value: Value | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(referencesIn);
  if (!isMapping(value)) return [];
  const { kind, name } = value;
  return typeof kind === 'string' && typeof name === 'string'
    ? [nameOf({ kind, name })]
    : Object.values(value).flatMap(referencesIn);
}

const classTemplates = memoize((inventory: Inventory) => {
  const classes = inventory.ofType(CLUSTER_CLASS);
  return new Set(
    classes.flatMap(({ namespace, body }) => referencesIn(body.spec).map((name) => `${namespace} ${name}`)),
  );
});

/** For a provider's template. Under a ClusterClass a change makes a new copy of it, and so new machines. */
export function templateFlows(object: KubeObject, inventory: Inventory, table: ImmutableTable): Flow[] {
  const makes = MAKES.find(([type]) => type.test(object.type))?.[1];
  if (makes === undefined) return [];
  const isImmutable = rowsFor(table, object.type).some(({ path }) => path === 'spec');
  const isInClass = classTemplates(inventory).has(`${object.namespace} ${nameOf(object)}`);
  const effect = isInClass ? 'replaces machines' : 'only new machines';
  return [OWN_METADATA, fromTemplate([makes], isImmutable ? 'immutable' : effect)];
}
