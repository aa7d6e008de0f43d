import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CannotRun } from '../../errors.ts';
import { attempt, isFolder, isWithin, realPath, relativePath, writeFiles, type Files } from '../../files.ts';
import { findKustomizationFile, readKustomizationFile } from '../kustomization-file.ts';
import { readMarker } from '../marker.ts';
import type { Rendering } from '../renderers.ts';
import { wrapperFiles, type Patch } from '../wrapper.ts';
import { buildAsFlux, pathIn, requireFolder, scanResources } from './build.ts';
import type { Kustomization, Spec } from './kustomization.ts';
import { afterBuild, readBuild, type Build, type PostBuild } from './post-build.ts';
import { copySource } from './source.ts';

interface FluxSpec extends Kustomization, PostBuild {
  /** The source in the work tree, which is only read. */
  source: string;
  /** A temporary folder, which must last for as long as the rendering is used. */
  scratch: string;
}

/** Its `sources` are what the controller would apply without syncguard. */
export interface FluxRendering extends Rendering, FluxSpec {
  /** The copy of the source, in `scratch`. */
  root: string;
  /** The user's own folder, in the copy. */
  base: string;
  /** The generated overlay that `spec.path` leads to, if it does. */
  overlay?: string;
  /** Before substitution. */
  built: Build;
}

/** Replaces the folder in the copy with a wrapper around `base`, and returns what it wrote. */
export async function writeWrapper(folder: string, base: string, patches: readonly Patch[]): Promise<Files> {
  await rm(folder, { recursive: true, force: true });
  const file = findKustomizationFile(base);
  const files = wrapperFiles({
    resources: (file ? [base] : scanResources(base)).map((path) => relativePath(folder, path)),
    buildMetadata: file && (await readKustomizationFile(file)).buildMetadata,
    patches,
    last: true,
  });
  await writeFiles(folder, files);
  return files;
}

export async function buildInput(root: string, spec: Spec, namespace: string): Promise<Build> {
  return readBuild((await buildAsFlux(root, spec)).text, namespace);
}

export async function renderFlux(options: FluxSpec): Promise<FluxRendering> {
  const { spec, scratch, namespace } = options;
  if (!isFolder(options.source)) throw new CannotRun(`--source: ${options.source} is not a folder`);
  const source = realPath(options.source);
  const root = join(scratch, 'source');
  await attempt(`${options.source}: cannot copy it`, () => copySource(source, root, options.ignore));
  const folder = pathIn(root, spec);
  requireFolder(root, folder);
  const wraps = (await readMarker(pathIn(source, spec)))?.wraps;
  const base = join(folder, wraps ?? '.');
  if (!isWithin(root, base))
    throw new CannotRun(`the overlay at spec.path wraps ${wraps}, which is outside the source`);
  requireFolder(root, base);
  // Earlier patches are not input: they would outlive their reason.
  if (wraps !== undefined) await writeWrapper(folder, base, []);
  const built = await buildInput(root, spec, namespace);
  const overlay = wraps === undefined ? undefined : folder;
  return { ...options, source, root, base, overlay, built, sources: afterBuild(built, options).sources };
}
