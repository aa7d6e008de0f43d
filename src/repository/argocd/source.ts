// An Application's source: its fields, and the files that it stands for.
import * as z from 'zod';
import { sectionShapes } from '../../render/argocd/sections.ts';
import { text } from '../../render/spec.ts';
import type { Tree } from '../../render/tree.ts';
import type { Repository } from '../repository.ts';

const variables = z.array(z.object({ name: z.string(), value: z.string() })).optional();

export const sourceSchema = z.object({
  repoURL: z.string(),
  path: text,
  targetRevision: z.union([z.string(), z.number().transform(String)]).optional(),
  chart: text,
  ref: text,
  ...z.object(sectionShapes(z.object)).partial().shape,
  plugin: z.object({ name: text, env: variables, parameters: z.array(z.unknown()).optional() }).optional(),
});

export type Source = z.infer<typeof sourceSchema>;

export function treeOfSource(repository: Repository, url: string, revision?: string): Promise<Tree> {
  repository.requireHere(url);
  // The tags of a registry are not the repository's.
  return repository.treeAt(url.startsWith('oci://') ? undefined : revision);
}
