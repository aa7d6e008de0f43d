import { controlPlane, until } from './control-plane.ts';
import { object, toYaml } from './manifests.ts';

export function crd(kind, plural, group, scope) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  });
}

/** The control plane is shared, so the kinds go again afterwards. */
export async function withCrds(definitions, work) {
  const cluster = await controlPlane();
  const untilServed = (isServed) =>
    until('discovery', async () => {
      const { groups } = await cluster.api.get('/apis');
      return definitions.every(({ spec }) => groups.some(({ name }) => name === spec.group) === isServed);
    });
  await cluster.apply('', definitions);
  try {
    await untilServed(true);
    await work();
  } finally {
    await cluster.kubectl(['delete', '-f', '-'], toYaml(definitions));
    await untilServed(false);
  }
}
