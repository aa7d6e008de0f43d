import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT, run } from './cli.ts';

/** `SYNCGUARD_TOOLS`, then what `npm run tools` installed, then PATH. */
export function toolPath() {
  return [process.env.SYNCGUARD_TOOLS, join(ROOT, '.tools/main/bin'), process.env.PATH].filter(Boolean).join(delimiter);
}

export function findTool(name) {
  const found = toolPath()
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!found) throw new Error(`${name} was not found. Run "npm run tools", or name its folder in SYNCGUARD_TOOLS`);
  return found;
}

export async function kustomizeBuild(folder, ...flags) {
  const { status, stdout, stderr } = await run(findTool('kustomize'), ['build', ...flags, folder], { cwd: ROOT });
  if (status !== 0) throw new Error(stderr);
  return stdout;
}
