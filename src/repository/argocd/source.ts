// An Application's source: its fields, and the files that it stands for.
import * as z from 'zod';
import { isMapping, type Mapping } from '../../manifests/value.ts';
import { flag, patches, text, textMap } from '../../render/flux/kustomization.ts';
import type { Tree } from '../../render/tree.ts';
import type { Repository } from '../repository.ts';

const texts = z.array(z.string()).optional();
const capabilities = { kubeVersion: text, apiVersions: texts };

export const sourceSchema = z.object({
  repoURL: z.string(),
  path: text,
  targetRevision: z.union([z.string(), z.number().transform(String)]).optional(),
  chart: text,
  ref: text,
  helm: z
    .object({
      releaseName: text,
      namespace: text,
      valueFiles: texts,
      ignoreMissingValueFiles: flag,
      values: text,
      valuesObject: z.custom<Mapping>(isMapping, 'expected a mapping').nullish(),
      parameters: z.array(z.object({ name: z.string(), value: text, forceString: flag })).optional(),
      fileParameters: z.array(z.object({ name: z.string(), path: z.string() })).optional(),
      skipCrds: flag,
      skipTests: flag,
      skipSchemaValidation: flag,
      ...capabilities,
    })
    .optional(),
  kustomize: z
    .object({
      namePrefix: text,
      nameSuffix: text,
      namespace: text,
      images: texts,
      replicas: z.array(z.object({ name: z.string(), count: z.union([z.string(), z.number()]) })).optional(),
      commonLabels: textMap,
      forceCommonLabels: flag,
      labelWithoutSelector: flag,
      labelIncludeTemplates: flag,
      commonAnnotations: textMap,
      forceCommonAnnotations: flag,
      commonAnnotationsEnvsubst: flag,
      patches,
      components: texts,
      ignoreMissingComponents: flag,
    })
    .optional(),
  directory: z.object({ recurse: flag, include: text, exclude: text, disableExtensionFilter: flag }).optional(),
  plugin: z.object({ name: text, parameters: z.array(z.unknown()).optional() }).optional(),
});

export type Source = z.infer<typeof sourceSchema>;

export function treeOfSource(repository: Repository, url: string, revision?: string): Promise<Tree> {
  repository.requireHere(url);
  // The tags of a registry are not the repository's.
  return repository.treeAt(url.startsWith('oci://') ? undefined : revision);
}

/** Fills in Argo CD's build variables. The commit is not known, and stays a placeholder. */
export type Expand = (text: string) => string;

export function expanderOf(variables: Readonly<Record<string, string | undefined>>): Expand {
  const known = new Map(Object.entries(variables).map(([name, value]) => [`ARGOCD_APP_${name}`, value]));
  return (text) =>
    text.replace(/\$(?:\$|\{(\w*)\}|(\w+))/g, (_, braced?: string, bare?: string) => {
      const name = braced ?? bare;
      if (name === undefined) return '$';
      return name.startsWith('ARGOCD_APP_REVISION') ? `\${${name}}` : (known.get(name) ?? '');
    });
}
