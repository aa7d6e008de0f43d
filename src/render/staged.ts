import { lstatSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ChartStore } from '../charts/store.ts';
import { CannotRun } from '../errors.ts';
import { attempt } from '../files.ts';
import { parseSource, type Source } from '../manifests/documents.ts';
import { renderDocuments } from '../manifests/render.ts';
import type { Mapping } from '../manifests/value.ts';
import { kustomizationIn } from './kustomization-file.ts';
import { kustomizeInputs, type KustomizeInputs } from './kustomize-inputs.ts';
import { runProgram } from './program.ts';
import type { Rendering } from './renderers.ts';
import { inCopyOf, inFolder, Tree, TreeFile, type TreeView } from './tree.ts';

const SMALL_BYTES = 256 * 1024;

/** A kustomize build that is given a copy of just the files that it names. */
export interface StagedSpec {
  files: Tree;
  folder: string;
  flags: readonly string[];
  /** Arguments for each `kustomize edit` that comes first. */
  edits?: readonly (readonly string[])[];
  /** Links to folders of the copy, since kustomize resolves `..` from where a folder really is. */
  links?: readonly (readonly [path: string, target: string])[];
  /** The folder that the files came from. The rest of it is linked into the copy, for plugins that may read any of it. */
  original?: string;
  /** It may have Helm render charts. */
  usesHelm?: boolean;
  /** For those that only the running build names. */
  store?: ChartStore;
  /** What messages call the build. */
  name?: string;
  timeoutSeconds?: number;
}

/** `top` is the folder's kustomization file as its host leaves it. */
export function stageBuild(
  tree: TreeView,
  start: string,
  top?: Mapping,
): { spec: StagedSpec; inputs: KustomizeInputs } {
  const inputs = kustomizeInputs(tree, start, top);
  const folder = tree.follow(start);
  if (inputs.faults[0] !== undefined) throw new CannotRun(inputs.faults[0]);
  const path = kustomizationIn(tree, folder) ?? inFolder(folder, 'kustomization.yaml');
  const edited = top ? [[path, TreeFile.of(renderDocuments([top]), tree.files.get(path)?.name)] as const] : [];
  // Every path was seen to stay in the tree. Where one could not be seen, kustomize keeps it in its own folder.
  const flags = inputs.plugins === 'built' ? [] : ['--load-restrictor=LoadRestrictionsNone'];
  return {
    spec: { files: tree.pick(inputs.paths).with(new Tree(edited)), folder, flags, links: [...inputs.links] },
    inputs,
  };
}

function linkRest(original: string, copy: string): void {
  for (const entry of readdirSync(original, { withFileTypes: true })) {
    const [from, to] = [join(original, entry.name), join(copy, entry.name)];
    const stats = lstatSync(to, { throwIfNoEntry: false });
    if (!stats) symlinkSync(from, to);
    else if (stats.isDirectory() && entry.isDirectory()) linkRest(from, to);
  }
}

function addLinks({ links = [], original }: StagedSpec, root: string): void {
  for (const [path, target] of links) {
    for (const folder of [dirname(join(root, path)), join(root, target)]) mkdirSync(folder, { recursive: true });
    // A chart's own files are copied whole, with what their links lead to.
    if (!lstatSync(join(root, path), { throwIfNoEntry: false }))
      symlinkSync(join(root, target), join(root, path), 'junction');
  }
  if (original !== undefined) linkRest(original, root);
}

/** A small build spends a fifth of its time on collecting garbage, to save a few MiB. */
function tuningFor({ files, usesHelm }: StagedSpec): NodeJS.ProcessEnv {
  return usesHelm || files.size > SMALL_BYTES ? {} : { GOGC: process.env.GOGC ?? '400' };
}

export function buildStaged(spec: StagedSpec): Promise<Source> {
  const { files, folder, flags, edits = [], name = 'kustomize build', timeoutSeconds } = spec;
  return inCopyOf(files, async (root) => {
    await attempt('cannot copy the files to build', () => Promise.resolve(addLinks(spec, root)));
    // A remote base may name others, and none may be a repository on this machine.
    const env = { GIT_ALLOW_PROTOCOL: 'https:http:ssh', GIT_TERMINAL_PROMPT: '0', ...tuningFor(spec) };
    const options = { name, cwd: join(root, folder), copy: root, env, timeoutSeconds };
    for (const edit of edits) await runProgram('kustomize', ['edit', ...edit], options);
    if (spec.usesHelm) return (await import('./helm-relay.ts')).buildWithHelm(spec, options);
    return runProgram('kustomize', ['build', ...flags, '.'], options);
  });
}

export async function renderStaged(spec: StagedSpec): Promise<Rendering> {
  return { sources: [parseSource(await buildStaged(spec))] };
}
