import { parseSource, type ParsedSource } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import type { Rendering } from './renderers.ts';

interface NamedFile {
  /** `-` is stdin. */
  path: string;
  /** What messages call a file that is read from a copy. */
  name?: string;
}

export async function renderFiles({ files }: { files: readonly NamedFile[] }): Promise<Rendering> {
  const sources: ParsedSource[] = [];
  for (const { path, name } of files) sources.push(parseSource(await readSource(path, name)));
  return { sources };
}
