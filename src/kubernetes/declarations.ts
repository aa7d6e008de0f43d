/** The kinds that have a GitOps controller apply more objects. */
export const DECLARATIONS = {
  kustomization: 'Kustomization.kustomize.toolkit.fluxcd.io',
  helmRelease: 'HelmRelease.helm.toolkit.fluxcd.io',
  fluxInstance: 'FluxInstance.fluxcd.controlplane.io',
  resourceSet: 'ResourceSet.fluxcd.controlplane.io',
  application: 'Application.argoproj.io',
  applicationSet: 'ApplicationSet.argoproj.io',
} as const;

const TYPES: ReadonlySet<string> = new Set(Object.values(DECLARATIONS));

export function isDeclaration({ type }: { type: string }): boolean {
  return TYPES.has(type);
}

/** Outside its own namespace, Argo CD writes an Application as namespace_name. Commands take namespace/name. */
export function appArgumentOf(instance: string): string {
  return instance.replace('_', '/');
}
