// Reads what the transition rules of CRDs need. Roles that predate that check allow little of it, so nothing here fails a run.
import pLimit from 'p-limit';
import type { Unchecked } from '../baseline/baseline.ts';
import { cachedUnlessFailed, groupBy, memoize } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { CRD, groupOf } from '../kubernetes/api-types.ts';
import {
  definitionFor,
  definitionsIn,
  isCustom,
  type Definition,
} from '../kubernetes/immutability/transitions/definitions.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { hasPlaceholder } from '../manifests/placeholders.ts';
import { child, isMapping, itemsAt, valueAt, type Mapping } from '../manifests/value.ts';
import type { Settings } from '../rules/context.ts';
import { hasRules, isOfUnknownProvider } from '../rules/gate/definitions.ts';
import { hasStatus } from './api-error.ts';
import type { Listing } from './listing.ts';
import type { Resource, Resources } from './resources.ts';

const PARALLEL_KINDS = 8;
const CRDS: Resource = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

/** Any account may read the OpenAPI document, which has each CRD's schema with its rules. */
async function published(resources: Resources, type: string, resource: Resource): Promise<Definition[]> {
  const { apiVersion, kind, plural } = resource;
  const document = await resources.openApi(apiVersion);
  const isOfKind = (schema: Mapping): boolean =>
    itemsAt(schema, ['x-kubernetes-group-version-kind']).some(
      (each) => child(each, 'kind') === kind && child(each, 'group') === groupOf(apiVersion),
    );
  const schemas = Object.values(valueAt(document, ['components', 'schemas']) ?? {}).filter(isMapping);
  const hasStatusSubresource = Object.keys(document.paths ?? {}).some((path) =>
    path.endsWith(`/${plural}/{name}/status`),
  );
  return schemas
    .filter(isOfKind)
    .map((schema) => ({ type, apiVersion, schema, hasStatusSubresource, mayConvert: true }));
}

const definitionsRead = memoize<Resources, Map<string, Promise<Definition[]>>>(() => new Map());

function readDefinitions(resources: Resources, type: string, resource: Resource): Promise<Definition[]> {
  return cachedUnlessFailed(definitionsRead(resources), `${type} ${resource.apiVersion}`, async () => {
    const query = `?fieldSelector=${encodeURIComponent(`metadata.name=${resource.plural}.${groupOf(resource.apiVersion)}`)}`;
    try {
      return (await resources.list(CRDS, '', undefined, query)).flatMap(definitionsIn);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return published(resources, type, resource).catch((other: unknown) => {
        throw hasStatus(other, 404) ? error : other;
      });
    }
  });
}

interface CustomState {
  definitions: Definition[];
  objects: KubeObject[];
  unchecked: Unchecked[];
}

interface Reader {
  /** What has been listed already, or has been refused. */
  covered: readonly Listing[];
  /** `undefined` if it may not be read. */
  list: (listing: Listing) => Promise<KubeObject[] | undefined>;
}

/** The definitions of the input's custom kinds, and the deployed objects of those that have rules. */
export async function readCustomResources(
  resources: Resources,
  input: readonly KubeObject[],
  settings: Settings,
  { covered, list }: Reader,
): Promise<CustomState> {
  const written = input.filter(({ type }) => type === CRD).flatMap(definitionsIn);
  const readKind = async (own: KubeObject[], state: CustomState): Promise<void> => {
    const [first] = own as [KubeObject];
    const { type, apiVersion } = first;
    const resource = await resources.find(type, apiVersion);
    if (!resource) return;
    const deployed = await readDefinitions(resources, type, resource);
    const definitions = [definitionFor(first, written), definitionFor(first, deployed)];
    if (!hasRules(definitions) && !isOfUnknownProvider(first, settings)) return;
    state.definitions.push(...deployed);
    for (const [namespace, objects] of groupBy(own, (object) => object.namespace)) {
      if (covered.some((each) => each.type === type && [namespace, ''].includes(each.namespace))) continue;
      const isOpen = hasPlaceholder(namespace);
      const listing = { type, apiVersion, namespace, names: objects.map(({ name }) => name) };
      const found = isOpen ? undefined : await list({ ...listing, isClusterScoped: !resource.namespaced });
      if (found) state.objects.push(...found);
      else state.unchecked.push({ type, cause: isOpen ? 'placeholder' : 'forbidden' });
    }
  };
  const kinds = groupBy(
    input.filter((object) => isCustom(object) && !object.generated),
    ({ type, apiVersion }) => `${type} ${apiVersion}`,
  );
  const limit = pLimit(PARALLEL_KINDS);
  const states = await Promise.all(
    [...kinds.values()].map((own) =>
      limit(async () => {
        const state: CustomState = { definitions: [], objects: [], unchecked: [] };
        await readKind(own, state).catch((error: unknown) => {
          if (!(error instanceof CannotRun)) throw error;
          const { type } = own[0] as KubeObject;
          state.unchecked.push(
            hasStatus(error, 403) ? { type, cause: 'forbidden' } : { type, cause: 'failed', failure: error.message },
          );
        });
        return state;
      }),
    ),
  );
  return {
    definitions: states.flatMap((each) => each.definitions),
    objects: states.flatMap((each) => each.objects),
    unchecked: states.flatMap((each) => each.unchecked),
  };
}
