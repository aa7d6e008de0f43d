import { existsSync, realpathSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import * as z from 'zod';
import { unique } from '../../collections.ts';
import { CannotRun } from '../../errors.ts';
import { describeFileError } from '../../manifests/sources.ts';

/** Content by relative path. */
export type Files = Readonly<Record<string, string>>;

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

export async function readMarker(folder: string): Promise<z.infer<typeof markerSchema> | undefined> {
  const path = join(folder, MARKER_FILE);
  if (!existsSync(path)) return undefined;
  try {
    return markerSchema.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch {
    throw new CannotRun(`${path} is damaged. Restore it, or delete the folder and generate it again`);
  }
}

/** With links followed, as kustomize does, as far as the path exists. */
export function realPath(path: string): string {
  const full = resolve(path);
  return existsSync(full) ? realpathSync(full) : join(realPath(dirname(full)), basename(full));
}

export function relativePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, '/') || '.';
}

export function isWithin(folder: string, path: string): boolean {
  const way = relativePath(folder, path);
  return way.split('/')[0] !== '..' && !isAbsolute(way);
}

/** Gives a failure of the file system a plain message. */
export async function attempt<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
    throw new CannotRun(`${what}: ${describeFileError(error)}`);
  }
}

export async function inScratch<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = realPath(await attempt('cannot make a temporary folder', () => mkdtemp(join(tmpdir(), 'syncguard-'))));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
}

async function filesIn(folder: string): Promise<string[]> {
  if (!existsSync(folder)) return [];
  const found: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!entry.isDirectory()) found.push(entry.name);
    else found.push(...(await filesIn(join(folder, entry.name))).map((name) => `${entry.name}/${name}`));
  }
  return found;
}

/** Throws unless replacing the folder loses nothing but files that we wrote. */
export function requireOurs(folder: string): Promise<void> {
  return attempt(`${folder}: cannot use it`, async () => {
    const marker = await readMarker(folder);
    const foreign = marker
      ? (await filesIn(folder)).find((name) => name !== MARKER_FILE && !marker.files.includes(name))
      : existsSync(folder) && (await readdir(folder))[0];
    if (foreign)
      throw new CannotRun(`${folder} holds ${foreign}, which syncguard did not write. Move it, or name another folder`);
  });
}

/** A reader finds the old folder, the new one or, between two renames, none: never a part. */
export async function replaceFolder(folder: string, files: Files): Promise<void> {
  await requireOurs(folder);
  await attempt(`${folder}: cannot write it`, async () => {
    const path = realPath(folder);
    await mkdir(dirname(path), { recursive: true });
    const stage = await mkdtemp(join(dirname(path), '.syncguard-'));
    const [fresh, old] = [join(stage, 'new'), join(stage, 'old')];
    try {
      await writeFiles(fresh, files);
      if (existsSync(path)) await rename(path, old);
      await rename(fresh, path);
    } finally {
      if (existsSync(old) && !existsSync(path)) await rename(old, path);
      await rm(stage, { recursive: true, force: true });
    }
  });
}

/** The files that are missing, left over or different. Git may have changed the line ends. */
export function staleFiles(folder: string, files: Files): Promise<string[]> {
  return attempt(`${folder}: cannot read it`, async () => {
    const present = await filesIn(folder);
    const stale: string[] = [];
    for (const name of unique([...Object.keys(files), ...present])) {
      const content = present.includes(name) ? await readFile(join(folder, name), 'utf8') : undefined;
      if (content?.replaceAll('\r\n', '\n') !== files[name]) stale.push(name);
    }
    return stale;
  });
}
