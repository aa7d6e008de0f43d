import { delimiter, join } from 'node:path';
import { folderWith, ROOT, run } from './cli.ts';
import { toYaml } from './manifests.ts';
import { imageBin } from './sidecar.ts';
import { findHelm } from './tools.ts';

/** Runs Helm in a new folder that holds the manifests as `chart`. Its stderr is a pipe, as it is in CI. */
export async function runHelm(major, manifests, args, { files, env: more } = {}) {
  const helm = await findHelm(major);
  const cwd = folderWith({
    'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'chart/templates/all.yaml': toYaml(manifests),
    ...files,
  });
  const env = { PATH: imageBin() + delimiter + process.env.PATH, HOME: cwd, ...more };
  if (major === 4) {
    const { status, stderr } = await run(helm, ['plugin', 'install', join(ROOT, 'helm-plugin')], { cwd, env });
    if (status !== 0) throw new Error(stderr);
  }
  const script = 'set -o pipefail; { "$@" 2>&1 >&3 | cat >&2; } 3>&1';
  return { cwd, ...(await run('bash', ['-c', script, 'bash', helm, ...args], { cwd, env })) };
}

/** The flags that make syncguard Helm's post-renderer, with these options. */
export function postRenderer(major, options) {
  const args = [...(major === 3 ? ['helm'] : []), ...options];
  return ['--post-renderer', 'syncguard', ...args.map((arg) => `--post-renderer-args=${arg}`)];
}
