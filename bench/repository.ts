import { deployment, service } from '../test/support/manifests.ts';
import { chart, fluxCluster, helmRelease, kustomization } from '../test/support/repository.ts';

export const component = (name, options?) => [deployment(name, { app: name }, options), service(name, { app: name })];

/** A Flux cluster whose applications are half kustomize overlays and half releases of a chart, each in a namespace of its own. */
export function fleetRepository(applications) {
  const names = Array.from({ length: applications / 2 }, (_, index) => `app-${index}`);
  const overlays = names.flatMap((name) => [
    [`base/${name}/kustomization.yaml`, 'resources: [all.yaml]\n'],
    [`base/${name}/all.yaml`, component(name)],
    [`apps/${name}/kustomization.yaml`, `resources: [../../base/${name}]\n`],
  ]);
  const declarations = names.flatMap((name) => [
    kustomization(name, `./apps/${name}`, { targetNamespace: name }),
    helmRelease(name, { targetNamespace: `${name}-data`, values: { label: name } }),
  ]);
  const commands = names.flatMap((name) => [
    `kustomize build apps/${name}`,
    `helm template ${name} charts/db --namespace ${name}-data --set label=${name}`,
  ]);
  return {
    ...Object.fromEntries(overlays),
    ...chart('charts/db'),
    ...fluxCluster('prod', declarations),
    // The same renders, for xargs.
    'commands.txt': `${commands.join('\n')}\n`,
  };
}
