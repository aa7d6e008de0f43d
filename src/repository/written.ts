// What a file of the repository holds, without a build.
import { memoize } from '../collections.ts';
import { orNothing } from '../errors.ts';
import { isDeclaration } from '../kubernetes/declarations.ts';
import { objectsIn, type KubeObject } from '../kubernetes/objects.ts';
import { readDocuments } from '../manifests/documents.ts';
import type { TreeFile } from '../render/tree.ts';

/** Text that an object of Flux's or Argo CD's has, or a Secret that registers a cluster. */
export const CONTROLLER_TEXT = /argoproj\.io\/(v1alpha1|secret-type)|fluxcd(\.controlplane)?\.io\/v\d/;

export const kindsIn = (kinds: string): RegExp =>
  new RegExp(`(^[\\s-]*|[{,]\\s*)["']?kind["']?\\s*:\\s*["']?(${kinds})\\b`, 'm');
export const DECLARING = kindsIn('Kustomization|Application|ApplicationSet|FluxInstance|ResourceSet|HelmRelease');

function orNone<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch (error) {
    return orNothing(error);
  }
}

export const isManifestPath = (path: string): boolean => /\.(ya?ml|json)$/.test(path);

/** False for a file that cannot be read. */
export const hasText = (file: TreeFile, pattern: RegExp): boolean =>
  orNone(() => [file.bytes.toString('latin1')]).some((text) => pattern.test(text));
export const hasControllerText = memoize((file: TreeFile) => hasText(file, CONTROLLER_TEXT));

/** The objects as a file writes them. What is no object, such as a patch or a template, is passed over. */
export const writtenIn = memoize((file: TreeFile): KubeObject[] =>
  orNone(() => readDocuments(file.source())).flatMap((document) => orNone(() => objectsIn([document], ''))),
);

export const declarationsIn = (file: TreeFile): KubeObject[] =>
  hasControllerText(file) ? writtenIn(file).filter(isDeclaration) : [];

/** One that is no manifest as it stands, such as a template, may hold them too. */
export const mayDeclare = (file: TreeFile, kinds: RegExp): boolean =>
  hasControllerText(file) && writtenIn(file).length === 0 && hasText(file, kinds);

export const declares = (file: TreeFile): boolean => declarationsIn(file).length > 0 || mayDeclare(file, DECLARING);
