import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { CannotRun } from '../errors.ts';
import type { Files } from '../files.ts';
import { inFolder, type Tree } from './tree.ts';

/** Says that a folder is ours to replace. It has no YAML extension, so Flux never takes it for a manifest. */
export const MARKER_FILE = '.syncguard-generated';

const markerSchema = z.object({
  /** Of an overlay: the folder that it wraps, relative to it. */
  wraps: z.string().optional(),
  files: z.array(z.string()),
});

export function withMarker(files: Files, wraps?: string): Files {
  return { ...files, [MARKER_FILE]: `${JSON.stringify({ wraps, files: Object.keys(files) })}\n` };
}

type Marker = z.infer<typeof markerSchema>;

function parseMarker(path: string, text: string): Marker {
  try {
    return markerSchema.parse(JSON.parse(text));
  } catch {
    throw new CannotRun(`${path} is damaged. Restore it, or delete the folder and generate it again`);
  }
}

export async function readMarker(folder: string): Promise<Marker | undefined> {
  const path = join(folder, MARKER_FILE);
  return existsSync(path) ? parseMarker(path, await readFile(path, 'utf8').catch(() => '')) : undefined;
}

export function markerIn(tree: Tree, folder: string): Marker | undefined {
  const file = tree.files.get(inFolder(folder, MARKER_FILE));
  return file && parseMarker(file.name ?? MARKER_FILE, file.bytes.toString());
}
