import { HOSTS } from '../../apps/hosts.ts';
import { CannotRun } from '../../errors.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { folderOfSpec, stageAsFlux } from '../../render/flux/build.ts';
import { requireKnownPath } from '../../render/flux/index.ts';
import { forceOf, kustomizationSpec } from '../../render/flux/kustomization.ts';
import { guardedSourceOf } from '../../render/flux/opt-in.ts';
import { obstacleIn } from '../../render/kustomize-plan.ts';
import type { Declarer } from '../plan.ts';
import { sourceTree } from './sources.ts';
import { openVariablesOf, variablesOf } from './variables.ts';

/** The cluster of a Kustomization or a HelmRelease that has a kubeconfig of its own. */
export function remoteClusterOf(declaration: KubeObject): string | undefined {
  const config = fieldsOf(declaration).at('spec.kubeConfig');
  const name = config.at('secretRef.name').string() ?? config.at('configMapRef.name').string();
  return name && `${declaration.namespace}/${name}`;
}

/** Who edits what this Kustomization applies. The controller edits nothing in another cluster. */
export function editorOf(kustomization: KubeObject | undefined): string | undefined {
  return kustomization && guardedSourceOf(kustomization) && !remoteClusterOf(kustomization)
    ? "syncguard's Flux controller"
    : undefined;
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
    const { variables, secrets } = variablesOf(spec, declaration.namespace, staged.spec.files, scope);
    const openVariables = openVariablesOf(variables, scope);
    return {
      ...{ variables, secrets },
      obstacle: obstacleIn(staged.inputs, repository.supplies),
      specs: [{ renderer: 'staged', ...staged.spec }],
      namespace: spec.targetNamespace || repository.namespace,
      commonMetadata: spec.commonMetadata,
      host: {
        ...HOSTS.unguarded,
        dryRunsFirst: true,
        forcedBy: forceOf(spec),
        openVariables,
        laterEditor: editorOf(declaration),
      },
      applier: { appliedBy: 'flux' },
      folder: spec.sourceRef.kind === 'ExternalArtifact' ? undefined : folder,
      isOpenEnded: staged.inputs.remote.length > 0,
    };
  },
};
