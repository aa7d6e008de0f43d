import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cached } from '../../collections.ts';
import { CannotRun } from '../../errors.ts';
import { readObjects, type KubeObject } from '../../kubernetes/objects.ts';
import { sourceFileOf } from '../../kubernetes/provenance.ts';
import { placeOf, type Place } from '../../manifests/field.ts';
import { LIMITS } from '../../manifests/limits.ts';
import type { Path } from '../../manifests/value.ts';
import { kustomizeBuild } from '../kustomize.ts';
import { inScratch, isWithin, relativePath, writeFiles } from '../overlay/folder.ts';
import type { Application } from './applications.ts';

/** A source file is a convenience. Where it cannot be found or read, the finding keeps the place that it has. */
function unlessUnreadable(error: unknown): [] {
  if (error instanceof CannotRun) return [];
  throw error;
}

/** By a second build, since origin annotations in the real one would count as evidence that a sync does not have. */
async function originsOf(folder: string, flags: readonly string[], namespace: string): Promise<[string, string][]> {
  return inScratch(async (scratch) => {
    const wrapper = { resources: [relativePath(scratch, realpathSync(folder))], buildMetadata: ['originAnnotations'] };
    await writeFiles(scratch, { 'kustomization.yaml': JSON.stringify(wrapper) });
    return readObjects(await kustomizeBuild(scratch, { flags }), namespace).flatMap((object): [string, string][] => {
      const file = sourceFileOf(object);
      return file?.startsWith('..') ? [[object.id, relativePath(process.cwd(), resolve(scratch, file))]] : [];
    });
  });
}

function objectsInFile(file: string): KubeObject[] {
  const stats =
    isWithin(process.cwd(), resolve(file)) && !file.includes('\0')
      ? statSync(file, { throwIfNoEntry: false })
      : undefined;
  try {
    return stats?.isFile() && stats.size <= LIMITS.editedDocumentBytes
      ? readObjects({ name: file, text: readFileSync(file, 'utf8') }, '')
      : [];
  } catch (error) {
    return unlessUnreadable(error);
  }
}

/** Finds the file, and where it can the line, that a field of a rendered object is written in. */
export async function sourceFinder(
  applications: readonly Application[],
  flags: readonly string[],
  namespace: string,
): Promise<(object: KubeObject, path: Path) => Place | undefined> {
  const origins = new Map<string, string>();
  const kustomizations = new Map<string | undefined, string>();
  for (const { name, folder, kustomization, sources } of applications) {
    if (folder === undefined || kustomization === undefined) continue;
    kustomizations.set(sources[0]?.name, join(name, kustomization));
    for (const [id, file] of await originsOf(folder, flags, namespace).catch(unlessUnreadable)) origins.set(id, file);
  }
  const files = new Map<string, KubeObject[]>();
  return (object, path) => {
    const { document } = object.origin;
    const file =
      origins.get(object.id) ??
      kustomizations.get(typeof document === 'string' ? document : document.file) ??
      sourceFileOf(object);
    if (file === undefined) return undefined;
    // kustomize may have put a prefix and a suffix around the name.
    const [written] = cached(files, file, () => objectsInFile(file))
      .filter(({ type, name }) => type === object.type && object.name.includes(name))
      .sort((a, b) => b.name.length - a.name.length);
    return written ? placeOf(written.origin, path) : { file };
  };
}
