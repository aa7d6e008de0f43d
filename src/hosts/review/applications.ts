import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Snapshot } from '../../baseline/baseline.ts';
import { LOCK_FILE, readBaselineFile } from '../../baseline/file.ts';
import { CONFIG_FILE } from '../../config/settings.ts';
import { CannotRun } from '../../errors.ts';
import type { Source } from '../../manifests/documents.ts';
import { readSource } from '../../manifests/sources.ts';
import { KUSTOMIZATION_FILES, kustomizeBuild } from '../kustomize.ts';

/** A folder, or all the files that were named beside the folders. */
export interface Application {
  name: string;
  folder?: string;
  /** Its kustomization file, if it is built. */
  kustomization?: string;
  sources: Source[];
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

async function readFolder(name: string, folder: string, flags: readonly string[]): Promise<Application> {
  const kustomization = KUSTOMIZATION_FILES.find((file) => existsSync(join(folder, file)));
  if (kustomization)
    return {
      name,
      folder,
      kustomization,
      sources: [await kustomizeBuild(folder, { flags, name: `kustomize build ${name}` })],
    };
  const files = readdirSync(folder)
    .filter((file) => /\.(ya?ml|json)$/.test(file) && file !== CONFIG_FILE && !file.startsWith('.'))
    .sort();
  if (files.length === 0) throw new CannotRun(`${name}: holds no kustomization and no manifests`);
  return {
    name,
    folder,
    sources: await Promise.all(files.map((file) => readSource(join(folder, file), join(name, file)))),
  };
}

/** `locate` says where a path really is, for a copy of the repository. */
export async function readApplications(
  paths: readonly string[],
  flags: readonly string[],
  locate = (path: string): string => path,
): Promise<Application[]> {
  const applications: Application[] = [];
  const files: Source[] = [];
  for (const path of paths) {
    if (isFolder(locate(path))) applications.push(await readFolder(path, locate(path), flags));
    else files.push(await readSource(locate(path), path === '-' ? undefined : path));
  }
  return files.length > 0 ? [...applications, { name: 'the named files', sources: files }] : applications;
}

/** The locks in the applications' folders, as one baseline. */
export async function readLocks(
  applications: readonly Application[],
  namespace: string,
): Promise<Snapshot | undefined> {
  const locked = applications.filter(({ folder }) => folder !== undefined && existsSync(join(folder, LOCK_FILE)));
  const locks = await Promise.all(
    locked.map(({ name, folder = '' }) => readBaselineFile(join(folder, LOCK_FILE), namespace, join(name, LOCK_FILE))),
  );
  if (locks.length <= 1) return locks[0];
  return {
    source: 'lock',
    name: `${locks.length} locks`,
    objects: locks.flatMap(({ objects }) => objects),
    rolledOut: new Map(locks.flatMap(({ rolledOut }) => [...(rolledOut ?? [])])),
    accepted: new Map(locks.flatMap(({ accepted }) => [...(accepted ?? [])])),
    overlaps: new Map(locks.flatMap(({ overlaps }) => [...(overlaps ?? [])])),
  };
}
