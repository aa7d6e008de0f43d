import { CannotRun } from '../../errors.ts';
import { fieldsOf, nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import type { Kustomization } from '../../render/flux/kustomization.ts';
import type { Repository } from '../../repository/repository.ts';

const urlOf = (source: KubeObject): string => fieldsOf(source).at('spec.url').string() ?? '';

/** The addresses that the Kustomization's GitRepository is written with, beside it or anywhere in the source. */
export function sourceUrls(
  { object, spec: { sourceRef }, repository: beside }: Kustomization,
  repository: Repository,
): string[] {
  if (sourceRef?.kind !== 'GitRepository') return [];
  const namespaces = ['', sourceRef.namespace ?? object.namespace];
  const written = repository
    .writtenOfType('GitRepository.source.toolkit.fluxcd.io')
    .filter(({ name, namespace }) => name === sourceRef.name && namespaces.includes(namespace));
  return (beside ? [beside] : written).map(urlOf).filter((url) => !url.includes('${'));
}

/** Flux's own source is this repository by the way that it is installed, whatever copy of it this is. */
export function requireOwnSource(kustomization: Kustomization, repository: Repository, folder: string): void {
  const [urls, { sourceRef }] = [sourceUrls(kustomization, repository), kustomization.spec];
  if (!sourceRef || sourceRef.name === 'flux-system' || urls.length === 0 || urls.some((url) => repository.isHere(url)))
    return;
  throw new CannotRun(
    `its source, ${nameOf(sourceRef)}, is another repository than the one in ${folder}. Check that out and name it with --source, or list its address under repository.urls in the config`,
  );
}
