import { CannotRun } from '../errors.ts';
import { parseSource, type ParsedSource } from '../manifests/documents.ts';
import { child, type Value } from '../manifests/value.ts';
import type { Rendering } from './renderers.ts';
import type { Tree, TreeFile } from './tree.ts';

const isManifest = (value: Value): boolean =>
  Boolean(child(value, 'kind') && (child(value, 'metadata') ?? child(value, 'items')));

function manifestsIn(path: string, file: TreeFile): ParsedSource[] {
  const looksLikeOne = (): boolean => ['apiVersion', 'kind', 'metadata'].every((key) => file.bytes.includes(key));
  try {
    const source = parseSource(file.source(file.name ?? path));
    return source.documents.some(({ value }) => isManifest(value)) ? [source] : [];
  } catch (error) {
    if (error instanceof CannotRun && !looksLikeOne()) return [];
    throw error;
  }
}

/** The files as they are. One that is plainly no manifest is passed over. */
export function renderTexts({ files }: { files: Tree }): Promise<Rendering> {
  return Promise.resolve({ sources: [...files.files].flatMap(([path, file]) => manifestsIn(path, file)) });
}
