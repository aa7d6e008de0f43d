import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CannotRun } from '../errors.ts';
import { isFolder } from '../files.ts';
import { soleDocument } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { isMapping, type Mapping } from '../manifests/value.ts';

const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function findKustomizationFile(folder: string): string | undefined {
  if (!isFolder(folder)) return undefined;
  return KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((path) =>
    statSync(path, { throwIfNoEntry: false })?.isFile(),
  );
}

export async function readKustomizationFile(path: string): Promise<Mapping> {
  const content = soleDocument(await readSource(path, basename(path)))?.value ?? {};
  if (!isMapping(content)) throw new CannotRun(`${basename(path)}: expected a mapping`);
  return content;
}
