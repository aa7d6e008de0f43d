import { createHash } from 'node:crypto';
import { CHART_FILE } from '../../charts/chart.ts';
import { soleDocument } from '../../manifests/documents.ts';
import { readSource } from '../../manifests/sources.ts';
import { child, toJson, type Value } from '../../manifests/value.ts';
import type { Repository } from './repository.ts';

/** One source of an Application, as Argo CD hands it to a plugin. */
export interface PluginSource {
  repository: Repository;
  env: NodeJS.ProcessEnv;
}

const IDENTIFYING = [
  'ARGOCD_APP_NAME',
  'ARGOCD_APP_PROJECT_NAME',
  'ARGOCD_APP_NAMESPACE',
  'ARGOCD_APP_SOURCE_REPO_URL',
  'ARGOCD_APP_SOURCE_PATH',
  'ARGOCD_APP_SOURCE_TARGET_REVISION',
  'ARGOCD_APP_PARAMETERS',
];
/** Longest first, since each holds the next. */
const REVISIONS = ['ARGOCD_APP_REVISION', 'ARGOCD_APP_REVISION_SHORT_8', 'ARGOCD_APP_REVISION_SHORT'];

/** A chart from a Helm repository has no path, and no variable names it. */
async function chartName(repository: Repository): Promise<Value> {
  const path = repository.find(CHART_FILE);
  return (path && child(soleDocument(await readSource(path, CHART_FILE))?.value, 'name')) ?? null;
}

/** The source's `plugin.env`, less the commit that Argo CD may have filled in. */
function pluginEnv(env: NodeJS.ProcessEnv): string[] {
  const revisions = REVISIONS.flatMap((key) => env[key] || []);
  return Object.entries(env)
    .filter(([key]) => key.startsWith('ARGOCD_ENV_'))
    .map(([key, value = '']) => `${key}=${revisions.reduce((text, each) => text.replaceAll(each, ''), value)}`)
    .sort();
}

/** Of hooks with one name Argo CD keeps only the last, so all that can tell two sources apart goes in, and no commit. */
export async function gateName({ repository, env }: PluginSource): Promise<string> {
  const chart = env.ARGOCD_APP_SOURCE_PATH ? null : await chartName(repository);
  const identity = [IDENTIFYING.map((key) => env[key] ?? ''), pluginEnv(env), chart];
  return `syncguard-gate-${createHash('sha256').update(toJson(identity)).digest('hex').slice(0, 16)}`;
}
