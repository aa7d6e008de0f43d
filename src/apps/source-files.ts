import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { cached } from '../collections.ts';
import { orNothing } from '../errors.ts';
import { isWithin } from '../files.ts';
import { readObjects, type KubeObject } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { placeOf } from '../manifests/field.ts';
import { LIMITS } from '../manifests/limits.ts';
import type { Rendering } from '../render/renderers.ts';
import type { SourceFinder } from '../report/verdict.ts';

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
    return orNothing(error);
  }
}

/** Finds the file, and where it can the line, that a field of a rendered object is written in. */
export async function sourceFinder({ traceFiles }: Rendering, namespace: string): Promise<SourceFinder> {
  const traced = (await traceFiles?.(namespace)) ?? sourceFileOf;
  const files = new Map<string, KubeObject[]>();
  return (object, path) => {
    const file = traced(object);
    if (file === undefined) return undefined;
    // kustomize may have put a prefix and a suffix around the name.
    const [written] = cached(files, file, () => objectsInFile(file))
      .filter(({ type, name }) => type === object.type && object.name.includes(name))
      .sort((a, b) => b.name.length - a.name.length);
    return written ? placeOf(written.origin, path) : { file };
  };
}
