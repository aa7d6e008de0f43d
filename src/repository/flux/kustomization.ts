import { HOSTS } from '../../apps/hosts.ts';
import { CannotRun } from '../../errors.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { folderOfSpec, stageAsFlux } from '../../render/flux/build.ts';
import type { Variables } from '../../render/flux/envsubst.ts';
import { requireKnownPath } from '../../render/flux/index.ts';
import { forceOf, kustomizationSpec, type Spec } from '../../render/flux/kustomization.ts';
import { checkRemoteBases } from '../kustomize.ts';
import type { Declarer, Plan, Scope } from '../plan.ts';
import { dataOf } from './data.ts';
import { sourceTree } from './sources.ts';

/** The cluster of a Kustomization or a HelmRelease that has a kubeconfig of its own. */
export function remoteClusterOf(declaration: KubeObject): string | undefined {
  const config = fieldsOf(declaration).at('spec.kubeConfig');
  const name = config.at('secretRef.name').string() ?? config.at('configMapRef.name').string();
  return name && `${declaration.namespace}/${name}`;
}

function variablesOf({ postBuild = {} }: Spec, namespace: string, scope: Scope): Pick<Plan, 'variables' | 'secrets'> {
  const { substitute = {}, substituteFrom = [], substituteStrategy } = postBuild;
  const found = substituteFrom.map(({ kind, name }) => scope.find(kind, namespace, name));
  const entries = [...found.flatMap((each) => (each ? [...dataOf(each)] : [])), ...Object.entries(substitute)];
  const values = new Map(entries.map(([name, value]) => [name, value?.replaceAll('\n', '')]));
  // Whether one that is not set fails the build or is empty depends on Flux's version.
  const others: Variables['others'] = found.includes(undefined) ? 'open' : 'default';
  const secrets = found.flatMap((each) => (each?.type === 'Secret' ? [...dataOf(each).values()] : []));
  const isOn = values.size > 0 || others === 'open' || substituteStrategy === 'Always';
  return isOn
    ? { variables: { values, others }, secrets: secrets.flatMap((each) => each?.replaceAll('\n', '') ?? []) }
    : {};
}

export const fluxKustomization: Declarer = {
  destination: remoteClusterOf,
  async plan(declaration, scope) {
    const { repository } = scope;
    const spec = kustomizationSpec(declaration);
    if (!spec.sourceRef) throw new CannotRun('it has no spec.sourceRef');
    requireKnownPath(spec);
    const [tree, folder] = [await sourceTree(spec.sourceRef, declaration, scope), folderOfSpec(spec)];
    scope.claim(tree, folder);
    const staged = stageAsFlux(tree, spec);
    checkRemoteBases(staged.inputs, repository);
    return {
      ...variablesOf(spec, declaration.namespace, scope),
      specs: [{ renderer: 'staged', ...staged.spec }],
      namespace: spec.targetNamespace || repository.namespace,
      commonMetadata: spec.commonMetadata,
      host: { ...HOSTS.unguarded, dryRunsFirst: true, forcedBy: forceOf(spec) },
      folder: spec.sourceRef.kind === 'ExternalArtifact' ? undefined : folder,
      isOpenEnded: staged.inputs.remote.length > 0,
    };
  },
};
