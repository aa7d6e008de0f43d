import { controlPlane, until } from './control-plane.ts';
import { object } from './manifests.ts';

export function crd(kind, plural, group, scope) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  });
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

/**
 * For each served version of each definition, whether each form of discovery has it. Separate controllers fill them:
 * syncguard reads the list of groups and then a version's document, and kubectl reads the aggregated one.
 */
async function discovered({ api }, definitions) {
  const [{ groups }, { items }] = await Promise.all([api.get('/apis'), api.get('/apis', AGGREGATED)]);
  const formsOf = async ({ group, names: { plural } }, version) => {
    const { resources } = await api
      .get(`/apis/${group}/${version}`)
      .catch((error) => (error.status === 404 ? { resources: [] } : Promise.reject(error)));
    const aggregated = items
      .find(({ metadata }) => metadata.name === group)
      ?.versions.find((each) => each.version === version);
    return [
      groups.some(({ name, versions }) => name === group && versions.some((each) => each.version === version)),
      resources.some(({ name }) => name === plural),
      aggregated?.resources?.some(({ resource }) => resource === plural) ?? false,
    ];
  };
  const served = definitions.flatMap(({ spec }) =>
    spec.versions.filter((each) => each.served).map(({ name }) => formsOf(spec, name)),
  );
  return (await Promise.all(served)).flat();
}

/** Applies the definitions, and waits until any client finds their kinds. */
export async function addCrds(cluster, definitions) {
  await cluster.apply('', definitions);
  await until('the kinds to be served', async () => (await discovered(cluster, definitions)).every(Boolean));
}

/** Deletes the definitions, which must be all of their groups', and waits until no client finds them. */
export async function removeCrds(cluster, definitions) {
  await cluster.kubectl(['delete', '-f', '-'], definitions);
  await until('the kinds to go', async () => !(await discovered(cluster, definitions)).some(Boolean));
}

/** The control plane is shared, so the kinds go again afterwards. */
export async function withCrds(definitions, work) {
  const cluster = await controlPlane();
  try {
    await addCrds(cluster, definitions);
    await work();
  } finally {
    await removeCrds(cluster, definitions);
  }
}
