// Lists that a role from an earlier release may not allow. A run goes on without them.
import { groupBy, unique } from '../collections.ts';
import { isClusterScoped } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Settings } from '../rules/context.ts';
import { restsOnDeployedKeys } from '../rules/kinds.ts';
import { listingKey, type Listing } from './listing.ts';

/** The namespaced kinds whose selectors are only reported. */
export function advisoryTypes({ locations }: Settings): string[] {
  return unique(locations.flatMap(({ type, advisory }) => (advisory && !isClusterScoped(type) ? type : [])));
}

/** Beside the `required` ones: the input's own objects that may have been given keys, and more neighbours of pods. */
export function optionalListings(
  input: readonly KubeObject[],
  settings: Settings,
  required: readonly Listing[],
): Listing[] {
  const own = groupBy(
    input.filter((object) => !object.generated && restsOnDeployedKeys(object, settings)),
    listingKey,
  );
  const named = [...own.values()].flatMap((objects) =>
    objects.slice(0, 1).map(({ type, namespace, apiVersion }) => ({
      type,
      namespace,
      apiVersion,
      names: objects.map(({ name }) => name),
    })),
  );
  const neighbors = required
    .filter(({ type }) => type === 'Pod')
    .flatMap(({ namespace }) => advisoryTypes(settings).map((type) => ({ type, namespace })));
  const taken = new Set(required.map(listingKey));
  return [...named, ...neighbors]
    .filter((listing) => !taken.has(listingKey(listing)))
    .map((listing) => ({ ...listing, isOptional: true }));
}
