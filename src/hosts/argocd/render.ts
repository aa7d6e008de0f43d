import { requestFor } from '../../apps/application.ts';
import { firstInstall, LOCK_FILE, type BaselineReader } from '../../apps/baselines.ts';
import { HOSTS } from '../../apps/hosts.ts';
import type { Config } from '../../config/schema.ts';
import { CONFIG_FILE, readConfig, toSettings } from '../../config/settings.ts';
import { CannotRun } from '../../errors.ts';
import { withStaleness } from '../../lock/entries.ts';
import { lockSnapshot, parseLock } from '../../lock/format.ts';
import { joinSources } from '../../manifests/documents.ts';
import { printManifests } from '../../manifests/print.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { readSource } from '../../manifests/sources.ts';
import { judge, type Result } from '../../pipeline/findings.ts';
import { gateHooks } from './gate-hooks.ts';
import { withWarnings } from './messages.ts';
import { checkSelectorPolicy, enforcedRules, readOperatorConfig, underOperator } from './operator.ts';
import { readParameters, type PluginParameters } from './parameters.ts';
import { Repository } from './repository.ts';
import { renderSource } from './source.ts';

function baselineOf(
  repository: Repository,
  parameters: PluginParameters,
  operator: Config,
): BaselineReader | undefined {
  const name = parameters.lock ?? LOCK_FILE;
  const path = repository.find(name);
  if (path !== undefined)
    return async (_, { namespace }) => ({
      snapshot: lockSnapshot(parseLock(await readSource(path, name)), name, namespace),
    });
  if (parameters.lock !== undefined) throw new CannotRun(`${name}: the lock parameter names no file in the repository`);
  // The parameter is easily left on, and would then stand in for a lock that was deleted.
  return parameters.firstInstall && operator.rules?.['no-baseline'] !== 'error' ? firstInstall : undefined;
}

/** What the sidecar does for one application. `manifests` is absent on a refusal. */
export async function renderApplication(
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<{ result: Result; manifests?: string }> {
  const operator = await readOperatorConfig(env);
  const { liveGate } = operator.sidecar;
  const parameters = readParameters(env.ARGOCD_APP_PARAMETERS);
  const repository = new Repository(folder, env.ARGOCD_APP_SOURCE_PATH);
  const configPath = repository.find(CONFIG_FILE);
  const committed = configPath === undefined ? {} : await readConfig(configPath, CONFIG_FILE);
  const layers = underOperator(operator.config, committed, parameters.config);
  const [enforced, trusted] = [enforcedRules(operator.config), operator.trusted];
  const settings = { ...toSettings(env.ARGOCD_APP_NAMESPACE || 'default', ...layers), enforced, trusted };
  checkSelectorPolicy(settings, operator);
  const name = env.ARGOCD_APP_NAME ?? '';
  const baseline = baselineOf(repository, parameters, operator.config);
  const rendering = await renderSource({ repository, parameters, options: operator.sidecar, env });
  const request = await requestFor({ name, host: HOSTS.argocd, settings, baseline }, rendering);
  const result = withStaleness(judge(request));
  if (result.refused) return { result };
  const hooks = liveGate ? gateHooks(result, layers, liveGate) : [];
  const added = hooks.length > 0 ? [renderDocuments(hooks)] : [];
  return { result, manifests: joinSources([printManifests(rendering.sources, withWarnings(result)), ...added]) };
}
