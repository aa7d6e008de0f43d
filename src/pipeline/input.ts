import { CannotRun } from '../errors.ts';
import { objectsIn, type KubeObject } from '../kubernetes/objects.ts';
import { readDocuments, type Document, type Source } from '../manifests/documents.ts';

/** The documents of each source. */
export type Sources = readonly { name: string; documents: readonly Document[] }[];

export interface Input {
  sources: readonly (readonly Document[])[];
  objects: readonly KubeObject[];
}

export function parseSources(sources: readonly Source[]): Sources {
  return sources.map((source) => ({ name: source.name, documents: readDocuments(source) }));
}

export function toInput(sources: Sources, namespace: string): Input {
  const objects = sources.flatMap(({ name, documents }) => {
    const found = objectsIn(documents, namespace);
    if (found.length > 0) return found;
    throw new CannotRun(`${name}: holds no objects. If a command feeds it, that command may have failed`);
  });
  return { sources: sources.map(({ documents }) => documents), objects };
}

export function readInput(sources: readonly Source[], namespace: string): Input {
  return toInput(parseSources(sources), namespace);
}
