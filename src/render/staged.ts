import { join } from 'node:path';
import { CannotRun } from '../errors.ts';
import { attempt, inScratch } from '../files.ts';
import { parseSource, type Source } from '../manifests/documents.ts';
import { renderDocuments } from '../manifests/render.ts';
import type { Mapping } from '../manifests/value.ts';
import { kustomizationIn } from './kustomization-file.ts';
import { kustomizeInputs, type KustomizeInputs } from './kustomize-inputs.ts';
import { runProgram } from './program.ts';
import type { Rendering } from './renderers.ts';
import { inFolder, Tree, TreeFile } from './tree.ts';

/** A kustomize build that is given a copy of just the files that it names. */
export interface StagedSpec {
  files: Tree;
  folder: string;
  flags: readonly string[];
  /** Arguments for each `kustomize edit` that comes first. */
  edits?: readonly (readonly string[])[];
  /** What messages call the build. */
  name?: string;
  timeoutSeconds?: number;
}

/** `top` is the folder's kustomization file as its host leaves it. */
export function stageBuild(tree: Tree, folder: string, top?: Mapping): { spec: StagedSpec; inputs: KustomizeInputs } {
  const inputs = kustomizeInputs(tree, folder, top);
  if (inputs.faults[0] !== undefined) throw new CannotRun(inputs.faults[0]);
  const path = kustomizationIn(tree, folder) ?? inFolder(folder, 'kustomization.yaml');
  const edited = top ? [[path, TreeFile.of(renderDocuments([top]), tree.files.get(path)?.name)] as const] : [];
  // Every path was seen to stay in the tree. Where one could not be seen, kustomize keeps it in its own folder.
  const flags = inputs.plugins === 'built' ? [] : ['--load-restrictor=LoadRestrictionsNone'];
  return { spec: { files: tree.pick(inputs.paths).with(new Tree(edited)), folder, flags }, inputs };
}

export function inCopyOf<Result>(files: Tree, work: (root: string) => Promise<Result>): Promise<Result> {
  return inScratch(async (root) => {
    await attempt('cannot copy the files to build', () => Promise.resolve(files.writeTo(root)));
    return work(root);
  });
}

export function buildStaged(spec: StagedSpec): Promise<Source> {
  const { files, folder, flags, edits = [], name = 'kustomize build', timeoutSeconds } = spec;
  return inCopyOf(files, async (root) => {
    // A remote base may name others, and none may be a repository on this machine.
    const env = { GIT_ALLOW_PROTOCOL: 'https:http:ssh', GIT_TERMINAL_PROMPT: '0' };
    const options = { name, cwd: join(root, folder), copy: root, env, timeoutSeconds };
    for (const edit of edits) await runProgram('kustomize', ['edit', ...edit], options);
    return runProgram('kustomize', ['build', ...flags, '.'], options);
  });
}

export async function renderStaged(spec: StagedSpec): Promise<Rendering> {
  return { sources: [parseSource(await buildStaged(spec))] };
}
