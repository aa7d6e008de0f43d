// What the gate's Job needs to run the transition rules of CRDs. It reads their schemas from the destination itself.
import { STORED_AS } from '../../cluster/rbac.ts';
import { unique } from '../../collections.ts';
import { isCustom } from '../../kubernetes/immutability/transitions/definitions.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { child, isMapping, itemsAt, mapValues, valueAt, type Value } from '../../manifests/value.ts';
import type { Context } from '../../rules/context.ts';
import { definitionsOf, hasRules } from '../../rules/gate/definitions.ts';
import { placeOfRole, type GateListing } from './gate-listings.ts';

/**
 * The custom resources that may have rules, each with the list that it needs. Only those whose role goes where the gate
 * has objects anyway: a namespace may not exist before the sync, and a project may forbid a ClusterRole.
 */
export function customListings(
  objects: readonly KubeObject[],
  context: Context,
  { listings, scoped, home }: { listings: readonly GateListing[]; scoped: ReadonlySet<string>; home: string },
): Map<KubeObject, GateListing> {
  const places = unique([home, ...listings.map(placeOfRole)]);
  const mayHaveRules = (object: KubeObject): boolean => {
    const definitions = definitionsOf(object, context);
    // Where they are only possible, they are no reason for a gate. Calico serves its policies with no CRD.
    return definitions.length > 0 ? hasRules(definitions) : listings.length > 0 && !STORED_AS.has(object.type);
  };
  const entries = objects
    .filter((object) => isCustom(object) && mayHaveRules(object))
    .map((object) => {
      const { type, namespace } = object;
      return [object, { type, namespace, isClusterWide: namespace === '' || scoped.has(type) }] as const;
    });
  return new Map(entries.filter(([, listing]) => places.includes(placeOfRole(listing))));
}

function withoutDescriptions(schema: Value | undefined): Value | undefined {
  if (!isMapping(schema)) return schema;
  const { properties, items, additionalProperties } = schema;
  return {
    ...schema,
    description: undefined,
    properties: isMapping(properties) ? mapValues(properties, withoutDescriptions) : undefined,
    items: withoutDescriptions(items),
    additionalProperties: withoutDescriptions(additionalProperties),
  };
}

/** A CRD's versions, with all that its rules need. */
export function versionsWithRules({ body }: KubeObject): Value[] {
  return itemsAt(body, ['spec', 'versions']).map((version) => ({
    name: child(version, 'name'),
    storage: child(version, 'storage'),
    subresources: child(version, 'subresources'),
    schema: { openAPIV3Schema: withoutDescriptions(valueAt(version, ['schema', 'openAPIV3Schema'])) },
  }));
}
