import { stringify } from 'yaml';
import type { Files } from '../files.ts';
import type { Value } from '../manifests/value.ts';

export interface Patch {
  /** Without one, a merge patch names its own, and fails if that is missing. */
  target?: { group?: string; kind: string; name: string; namespace?: string };
  /** JSON patch operations, or a strategic merge patch. */
  patch: string;
}

interface Wrapper {
  resources: readonly string[];
  /** kustomize reads it from the top file only. */
  buildMetadata?: Value;
  patches: readonly Patch[];
  /** Patch after whatever a host adds to this file: transformers run last, and `patches` early. */
  last?: boolean;
}

const HEADER =
  '# Written by syncguard, which replaces this folder. It is plain kustomize and builds without syncguard.\n';
const TRANSFORMERS_FILE = 'patches.yaml';

export function printYaml(value: object): string {
  return stringify(value, { version: '1.1', lineWidth: 0, singleQuote: true });
}

/** The text of a kustomize transformer for each. Those of one kustomization must differ in `name`. */
export function transformersOf(patches: readonly Patch[], name = 'syncguard'): string[] {
  return patches.map((patch, index) =>
    printYaml({
      apiVersion: 'builtin',
      kind: 'PatchTransformer',
      metadata: { name: `${name}-${index + 1}` },
      ...patch,
    }),
  );
}

export function wrapperFiles({ resources, buildMetadata, patches, last }: Wrapper): Files {
  const kustomization = (rest: object): string =>
    HEADER +
    printYaml({
      apiVersion: 'kustomize.config.k8s.io/v1beta1',
      kind: 'Kustomization',
      resources,
      buildMetadata,
      ...rest,
    });
  if (patches.length === 0) return { 'kustomization.yaml': kustomization({}) };
  if (!last) return { 'kustomization.yaml': kustomization({ patches }) };
  return {
    'kustomization.yaml': kustomization({ transformers: [TRANSFORMERS_FILE] }),
    [TRANSFORMERS_FILE]: HEADER + transformersOf(patches).join('---\n'),
  };
}
