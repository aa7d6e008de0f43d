import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unique } from '../../collections.ts';
import { CannotRun } from '../../errors.ts';
import { attempt, realPath, writeFiles, type Files } from '../../files.ts';
import { MARKER_FILE, readMarker } from '../../render/marker.ts';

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
