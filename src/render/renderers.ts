import type { KubeObject } from '../kubernetes/objects.ts';
import type { ParsedSource } from '../manifests/documents.ts';
import { renderDirectory } from './argocd/directory.ts';
import { renderFiles } from './files.ts';
import { renderFolder } from './folder.ts';
import { findKustomizationFile } from './kustomization-file.ts';
import { renderTexts } from './texts.ts';

export interface Rendering {
  sources: readonly ParsedSource[];
  /** Finds the user's own file that each object came from. It may take another build, so only a report asks. */
  traceFiles?: (namespace: string) => Promise<(object: KubeObject) => string | undefined>;
}

/** Those that run a program are loaded on first use. */
const RENDERERS = {
  files: () => Promise.resolve(renderFiles),
  folder: () => Promise.resolve(renderFolder),
  texts: () => Promise.resolve(renderTexts),
  directory: () => Promise.resolve(renderDirectory),
  kustomize: async () => (await import('./kustomize.ts')).renderKustomization,
  staged: async () => (await import('./staged.ts')).renderStaged,
  chart: async () => (await import('./helm.ts')).renderChart,
  flux: async () => (await import('./flux/index.ts')).renderFlux,
} satisfies Record<string, () => Promise<(spec: never) => Promise<Rendering>>>;

type RendererName = keyof typeof RENDERERS;
type Renderer<Name extends RendererName> = Awaited<ReturnType<(typeof RENDERERS)[Name]>>;

/** A renderer's name, and what it takes. */
export type RenderSpec = { [Name in RendererName]: { renderer: Name } & Parameters<Renderer<Name>>[0] }[RendererName];
/** The renderers that read nothing but the files that they are given. */
export type SealedSpec = Extract<RenderSpec, { renderer: 'staged' | 'chart' | 'texts' | 'directory' }>;
export type RenderingOf<Spec extends RenderSpec> = Awaited<ReturnType<Renderer<Spec['renderer']>>> & Rendering;

export async function renderSpec<Spec extends RenderSpec>(spec: Spec): Promise<RenderingOf<Spec>> {
  const render = await RENDERERS[spec.renderer]();
  return (await render(spec as never)) as RenderingOf<Spec>;
}

/** How a folder that the user names is rendered. `folder` is where it really is. */
export function specOfFolder(name: string, folder: string, flags: readonly string[]): RenderSpec {
  return findKustomizationFile(folder)
    ? { renderer: 'kustomize', name, folder, flags }
    : { renderer: 'folder', name, folder };
}
