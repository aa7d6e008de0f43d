import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { CONFIG_FILE } from '../config/settings.ts';
import { CannotRun } from '../errors.ts';
import { attempt, isFolder } from '../files.ts';
import { renderFiles } from './files.ts';
import type { Rendering } from './renderers.ts';

/** The YAML and JSON files at the top of a folder. */
export async function renderFolder({ name, folder }: { name: string; folder: string }): Promise<Rendering> {
  const entries = await attempt(`${name}: cannot read it`, () => readdir(folder));
  const shown = entries.filter((file) => !file.startsWith('.') && file !== CONFIG_FILE).sort();
  const files = shown.filter((file) => /\.(ya?ml|json)$/.test(file));
  if (files.includes('Chart.yaml') && isFolder(join(folder, 'templates')))
    throw new CannotRun(`${name}: is a Helm chart. Check it with --recursive`);
  // That is no empty application, but a path one level too high.
  if (files.length === 0 && shown.some((file) => isFolder(join(folder, file))))
    throw new CannotRun(`${name}: holds no kustomization and no manifests, only folders. Name those instead`);
  return renderFiles({ files: files.map((file) => ({ path: join(folder, file), name: join(name, file) })) });
}
