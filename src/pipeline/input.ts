import { CannotRun } from '../errors.ts';
import { objectsIn, type KubeObject } from '../kubernetes/objects.ts';
import { readDocuments, type Document, type Source } from '../manifests/documents.ts';

export interface Input {
  /** The documents of each source. */
  sources: readonly (readonly Document[])[];
  objects: readonly KubeObject[];
}

export function readInput(sources: readonly Source[], namespace: string): Input {
  const documents = sources.map(readDocuments);
  const objects = documents.flatMap((each, index) => {
    const found = objectsIn(each, namespace);
    if (found.length > 0) return found;
    throw new CannotRun(
      `${sources[index]?.name}: holds no objects. If a command feeds it, that command may have failed`,
    );
  });
  return { sources: documents, objects };
}
