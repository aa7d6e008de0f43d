import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT, run } from './cli.ts';

/** `SYNCGUARD_TOOLS`, then what `npm run tools` installed, then PATH. */
export function toolPath() {
  return [process.env.SYNCGUARD_TOOLS, join(ROOT, '.tools/main/bin'), process.env.PATH].filter(Boolean).join(delimiter);
}

export function findTools(name) {
  return toolPath()
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter(existsSync);
}

export function findTool(name) {
  const [found] = findTools(name);
  if (!found) throw new Error(`${name} was not found. Run "npm run tools", or name its folder in SYNCGUARD_TOOLS`);
  return found;
}

export async function kustomizeBuild(folder, ...flags) {
  const { status, stdout, stderr } = await run(findTool('kustomize'), ['build', ...flags, folder], { cwd: ROOT });
  if (status !== 0) throw new Error(stderr);
  return stdout;
}

/** Both major versions are called helm, so each one found is asked. */
export async function findHelm(major) {
  const folders = [...toolPath().split(delimiter), join(ROOT, '.tools/helm3/bin')];
  for (const helm of folders
    .flatMap((folder) => [join(folder, `helm${major}`), join(folder, 'helm')])
    .filter(existsSync)) {
    if ((await run(helm, ['version', '--short'])).stdout.startsWith(`v${major}.`)) return helm;
  }
  throw new Error(`Helm ${major} was not found. Run "npm run tools", or put it on PATH as helm${major}`);
}
