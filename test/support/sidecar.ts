import { chmodSync, copyFileSync, cpSync, linkSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { folderWith, ROOT, run, writeFiles } from './cli.ts';
import { fromYaml, toYaml } from './manifests.ts';
import { findTool } from './tools.ts';

const SIDECAR_USER = 999;
export const [PLUGIN] = fromYaml(readFileSync(join(ROOT, 'plugin.yaml'), 'utf8'));

export function readableFolder() {
  const folder = folderWith();
  for (const each of [folder, dirname(folder)]) chmodSync(each, 0o755);
  return folder;
}

/** A hard link where one can be made, since the programs are large. */
function place(from, to) {
  try {
    linkSync(realpathSync(from), to);
  } catch {
    copyFileSync(from, to);
  }
}

let image;

/** A folder for PATH that holds what the image does, and that any user can read. */
export function imageBin() {
  if (image) return image;
  image = readableFolder();
  cpSync(join(ROOT, 'dist'), join(image, 'dist'), { recursive: true });
  symlinkSync(join(image, 'dist/syncguard.js'), join(image, 'syncguard'));
  place(process.execPath, join(image, 'node'));
  for (const tool of ['kustomize', 'helm', 'git']) place(findTool(tool), join(image, tool));
  return image;
}

/** The files of an application at apps/shop. */
export function application(manifests, more = {}) {
  return {
    'apps/shop/kustomization.yaml': 'resources: [all.yaml]\n',
    'apps/shop/all.yaml': toYaml(manifests),
    ...more,
  };
}

/** Runs plugin.yaml's command as the sidecar does: no stdin, Argo CD's environment, a copy of the repository, and not as root. */
export function generate(files, { namespace = 'shop', parameters, operator, prepare, env, path = 'apps/shop' } = {}) {
  const work = readableFolder();
  const repository = join(work, '_cmp_server/copy');
  mkdirSync(repository, { recursive: true });
  writeFiles(repository, files);
  prepare?.(repository);
  if (operator) writeFiles(work, { 'operator.yaml': JSON.stringify(operator) });
  const list = Object.entries(parameters ?? {}).map(([name, value]) => ({
    name,
    [Array.isArray(value) ? 'array' : 'string']: value,
  }));
  const [command, ...args] = PLUGIN.spec.generate.command;
  return run(command, args, {
    cwd: join(repository, path),
    stdio: ['ignore', 'pipe', 'pipe'],
    ...(process.getuid() === 0 && { uid: SIDECAR_USER, gid: SIDECAR_USER }),
    env: {
      PATH: imageBin(),
      HOME: '/nonexistent',
      ARGOCD_APP_NAME: 'shop',
      ARGOCD_APP_NAMESPACE: namespace,
      ARGOCD_APP_SOURCE_PATH: path,
      ARGOCD_APP_PARAMETERS: parameters ? JSON.stringify(list) : 'null',
      ...(operator && { SYNCGUARD_OPERATOR_CONFIG: join(work, 'operator.yaml') }),
      ...env,
    },
  });
}

export async function lockOf(manifests, ...flags) {
  const cwd = folderWith();
  const { status, stderr } = await run(join(imageBin(), 'syncguard'), ['lock', ...flags], {
    cwd,
    input: toYaml(manifests),
  });
  if (status !== 0) throw new Error(stderr);
  return readFileSync(join(cwd, 'syncguard.lock'), 'utf8');
}
