import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { cached } from '../collections.ts';
import { orNothing } from '../errors.ts';
import { isWithin } from '../files.ts';
import { readObjects, type KubeObject } from '../kubernetes/objects.ts';
import { sourceFileOf } from '../kubernetes/provenance.ts';
import { placeOf, type Place } from '../manifests/field.ts';
import { LIMITS } from '../manifests/limits.ts';
import { valueAt, type Path } from '../manifests/value.ts';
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

/** Where one of the objects as they are written has this field of the rendered one. */
export function placeAmong(written: readonly KubeObject[], object: KubeObject, path: Path): Place | undefined {
  const rank = ({ name, body }: KubeObject): number => 2 * name.length + (valueAt(body, path) === undefined ? 0 : 1);
  // kustomize may have put a prefix and a suffix around the name.
  const [best] = written
    .filter(({ type, name }) => type === object.type && object.name.includes(name))
    .sort((a, b) => rank(b) - rank(a));
  return best && placeOf(best.origin, path);
}

/** Finds the file, and where it can the line, that a field of a rendered object is written in. */
export async function sourceFinder({ traceFiles }: Rendering, namespace: string): Promise<SourceFinder> {
  const traced = (await traceFiles?.(namespace)) ?? sourceFileOf;
  const files = new Map<string, KubeObject[]>();
  return ({ object, path = [] }) => {
    const file = object && traced(object);
    if (!object || file === undefined) return undefined;
    return placeAmong(cached(files, file, objectsInFile), object, path) ?? { file };
  };
}
