import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CannotRun } from '../../errors.ts';
import { readInput, type Input } from '../../pipeline/input.ts';
import type { Result } from '../../pipeline/run.ts';
import { firstDifference } from '../overlay/changes.ts';
import { wrapperFiles } from '../overlay/files.ts';
import { attempt, isWithin, readMarker, realPath, relativePath, writeFiles, type Files } from '../overlay/folder.ts';
import { findKustomizationFile, isFolder, readKustomizationFile } from '../overlay/kustomization-file.ts';
import type { Patch } from '../overlay/patches.ts';
import { buildAsFlux, pathIn, requireFolder, scanResources } from './build.ts';
import { carryBack } from './carry-back.ts';
import type { Kustomization, Spec } from './kustomization.ts';
import { afterBuild, type PostBuild } from './post-build.ts';
import { copySource } from './source.ts';

const NAME = 'flux-build';

export interface Application extends Kustomization, PostBuild {
  /** The source in the work tree, which is only read. */
  source: string;
  /** A temporary folder, and the copy of the source in it. */
  scratch: string;
  root: string;
  /** The user's own folder, in the copy. */
  base: string;
  /** The generated overlay that `spec.path` leads to, if it does. */
  overlay?: string;
  /** Before substitution. */
  built: Input;
  /** What the controller would apply without syncguard. */
  input: Input;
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

export async function buildInput(root: string, spec: Spec, namespace: string): Promise<Input> {
  return readInput([{ ...(await buildAsFlux(root, spec)), name: NAME }], namespace);
}

export async function loadApplication(
  kustomization: Kustomization,
  options: { source: string; scratch: string; namespace: string; strict: boolean },
): Promise<Application> {
  const { spec } = kustomization;
  const { scratch, namespace, strict } = options;
  if (!isFolder(options.source)) throw new CannotRun(`--source: ${options.source} is not a folder`);
  const source = realPath(options.source);
  const root = join(scratch, 'source');
  await attempt(`${options.source}: cannot copy it`, () => copySource(source, root, kustomization.ignore));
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
  const input = afterBuild(built, NAME, { spec, namespace, strict });
  const overlay = wraps === undefined ? undefined : folder;
  return { ...kustomization, source, scratch, root, base, overlay, namespace, strict, built, input };
}

/** What to hand to the controller so that its own substitution gives the result. */
export function deliverable(application: Application, result: Result): { text: string; input: Input } {
  const text = carryBack(application.built, result);
  const input = readInput([{ name: NAME, text }], application.namespace);
  const difference = firstDifference(afterBuild(input, NAME, application).objects, result.plan.objects);
  if (difference !== undefined)
    throw new CannotRun(`an edit does not survive substitution: ${difference}. Write that field without a variable`);
  return { text, input };
}
