// What source-watcher makes of an ArtifactGenerator.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { isArchive, unpack } from '../../charts/archive.ts';
import { CannotRun, outOfSight } from '../../errors.ts';
import { escapeRegExp } from '../../globs.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { renderJson } from '../../manifests/render.ts';
import { merged } from '../../manifests/value.ts';
import { sourceReference } from '../../render/flux/kustomization.ts';
import { mappingIn } from '../../render/kustomization-file.ts';
import { specOf, text } from '../../render/spec.ts';
import { inFolder, pathFrom, Tree, TreeFile } from '../../render/tree.ts';
import type { Scope } from '../plan.ts';
import type { SourceReference } from './sources.ts';

const GENERATOR = 'ArtifactGenerator.source.extensions.fluxcd.io';

const operationSchema = z.object({
  from: z.string().regex(/^@[^/]+\//),
  to: z.string().regex(/^@artifact\//),
  exclude: z.array(z.string().min(1)).default([]),
  strategy: z.enum(['Overwrite', 'Merge', 'Extract']).optional(),
});
const generatorSchema = z.object({
  sources: z.array(sourceReference.extend({ alias: z.string() })),
  pathPattern: text,
  artifacts: z.array(z.object({ name: z.string(), copy: z.array(operationSchema) })),
});

type Operation = z.infer<typeof operationSchema>;

const matches = (pattern: string | string[], path: string): boolean =>
  picomatch.isMatch(path, pattern, { dot: true, noext: true });
const afterAlias = (place: string): string => place.slice(place.indexOf('/') + 1);

/** Each file that the operation takes, and its path below the destination. Empty where that is the destination itself. */
function selected({ from, to, exclude }: Operation, source: Tree, isIntoFolder: boolean): [string, string][] {
  const pattern = afterAlias(from);
  const isGlob = /[*?[\]]/.test(pattern);
  const root = pathFrom('', isGlob ? pattern.replace(/[^/]*[*?[\]].*/, '') : pattern) ?? '..';
  const below = (path: string): string => path.slice(inFolder(root, '').length);
  const isExcluded = (path: string): boolean =>
    exclude.some((each) =>
      [path, below(path), ...(each.includes('/') ? [] : below(path).split('/'))]
        .filter(Boolean)
        .some((one) => matches(each, one)),
    );
  const paths = source.under(root).filter((path) => !isGlob || matches([pattern, `${pattern}/**`], path));
  if (paths.length === 0) throw new CannotRun(`${from} matches no file to copy to ${to}`);
  return paths
    .filter((path) => !isExcluded(path))
    .map((path) => {
      if (isGlob) return [path, pattern === `${root}/**` ? below(path) : path];
      if (path !== root) return [path, inFolder(posix.basename(root), below(path))];
      return [path, isIntoFolder ? posix.basename(path) : ''];
    });
}

function apply(artifact: Tree, operation: Operation, source: Tree): Tree {
  const { to, strategy } = operation;
  const place = pathFrom('', afterAlias(to));
  if (place === undefined) throw new CannotRun(`${to} is outside the artifact`);
  const taken = selected(operation, source, to.endsWith('/') || artifact.isFolder(place));
  if (strategy === 'Extract')
    return taken
      .filter(([path]) => isArchive(path))
      .reduce((all, [path]) => all.with(unpack(source.files.get(path) as TreeFile), place), artifact);
  const copies = taken.map(([path, below]) => {
    const [file, target] = [source.files.get(path) as TreeFile, below === '' ? place : inFolder(place, below)];
    const earlier = strategy === 'Merge' && artifact.files.get(target);
    return [
      target,
      earlier ? TreeFile.of(renderJson(merged(mappingIn(earlier), mappingIn(file))), file.name) : file,
    ] as const;
  });
  return artifact.with(new Tree(copies));
}

/** What `{name}` stands for in each folder that the pattern matches. */
function capturesOf(pattern: string, source: Tree): Record<string, string>[] {
  const parts = afterAlias(pattern)
    .replace(/\/$/, '')
    .split(/\{(\w+)\}/);
  const expression = new RegExp(
    `^${parts.map((part, index) => (index % 2 ? '([^/]+)' : escapeRegExp(part))).join('')}$`,
  );
  return [...source.folders.keys()].flatMap((folder) => {
    const values = expression.exec(folder)?.slice(1);
    return values ? [Object.fromEntries(values.map((value, index) => [parts[2 * index + 1] as string, value]))] : [];
  });
}

export async function generatedArtifact(
  name: string,
  namespace: string,
  scope: Scope,
  treeOf: (reference: SourceReference, from: KubeObject) => Promise<Tree>,
): Promise<Tree> {
  for (const generator of scope.all(GENERATOR).filter((each) => each.namespace === namespace)) {
    const { sources, pathPattern, artifacts } = specOf(generator, generatorSchema);
    const sourceOf = (place: string): Promise<Tree> => {
      const source = sources.find(({ alias }) => place.startsWith(`@${alias}/`));
      if (!source) throw new CannotRun(`${nameOf(generator)} has no source for ${place}`);
      return treeOf(source, generator);
    };
    for (const captures of pathPattern ? capturesOf(pathPattern, await sourceOf(pathPattern)) : [{}]) {
      const known = new Map<string, string>(Object.entries(captures));
      const fill = (each: string): string => each.replace(/\{(\w+)\}/g, (all, key: string) => known.get(key) ?? all);
      const copy = artifacts.find((each) => fill(each.name).toLowerCase() === name)?.copy;
      let artifact = new Tree();
      for (const each of copy ?? [])
        artifact = apply(artifact, { ...each, from: fill(each.from), to: fill(each.to) }, await sourceOf(each.from));
      if (copy) return artifact;
    }
  }
  throw outOfSight(`its source, ExternalArtifact/${name}, is made by no ArtifactGenerator in the repository`);
}
