import { existsSync, realpathSync, statSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { CannotRun, describeFileError } from './errors.ts';

/** Content by relative path. */
export type Files = Readonly<Record<string, string>>;

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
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
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
}

/** A reader sees the old content or the new, never a part. */
export async function writeWhole(path: string, content: string | Buffer): Promise<void> {
  const atomically = await import('atomically');
  await attempt(`${path}: cannot write it`, () => atomically.writeFile(path, content, { timeout: 1000 }));
}
