import { FIRST_INSTALL, type Snapshot } from '../../baseline/baseline.ts';
import { LOCK_FILE } from '../../baseline/file.ts';
import { CONFIG_FILE, readConfig, toSettings } from '../../config/settings.ts';
import { CannotRun } from '../../errors.ts';
import { lockSnapshot, parseLock } from '../../lock/format.ts';
import { joinSources } from '../../manifests/documents.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { readSource } from '../../manifests/sources.ts';
import { readInput } from '../../pipeline/input.ts';
import { runPipeline, type Result } from '../../pipeline/run.ts';
import { kustomizeBuild } from '../kustomize.ts';
import { gateHooks } from './gate-hooks.ts';
import { payloadOf } from './gate-payload.ts';
import { withWarnings } from './messages.ts';
import { checkSelectorPolicy, enforcedRules, readOperatorConfig, underOperator } from './operator.ts';
import { readParameters, type PluginParameters } from './parameters.ts';
import { Repository } from './repository.ts';

const BASELINE_ADVICE = `Commit a ${LOCK_FILE} in the application's folder: kustomize build . | syncguard lock --live -n NAMESPACE (or --first-install if nothing is deployed).`;

async function readBaseline(
  repository: Repository,
  { lock, firstInstall }: PluginParameters,
  namespace: string,
): Promise<Snapshot | undefined> {
  const name = lock ?? LOCK_FILE;
  const path = repository.find(name);
  if (path !== undefined) return lockSnapshot(parseLock(await readSource(path, name)), name, namespace);
  if (lock !== undefined) throw new CannotRun(`${lock}: the lock parameter names no file in the repository`);
  return firstInstall ? FIRST_INSTALL : undefined;
}

/** What the sidecar does for one application. `manifests` is absent on a refusal. */
export async function renderApplication(
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<{ result: Result; manifests?: string }> {
  const operator = await readOperatorConfig(env);
  const { kustomizeFlags, timeoutSeconds, liveGate } = operator.sidecar;
  const parameters = readParameters(env.ARGOCD_APP_PARAMETERS);
  const repository = new Repository(folder, env.ARGOCD_APP_SOURCE_PATH);
  const configPath = repository.find(CONFIG_FILE);
  const layers = underOperator(
    operator.config,
    configPath === undefined ? {} : await readConfig(configPath, CONFIG_FILE),
    parameters.config,
  );
  const settings = {
    ...toSettings(env.ARGOCD_APP_NAMESPACE || 'default', ...layers),
    enforced: enforcedRules(operator.config),
    trusted: operator.trusted,
  };
  checkSelectorPolicy(settings, operator);
  const deployed = await readBaseline(repository, parameters, settings.namespace);
  const input = readInput(
    [await kustomizeBuild(folder, { flags: kustomizeFlags, timeoutSeconds })],
    settings.namespace,
  );
  const result = runPipeline({ input, settings, deployed, baselineAdvice: BASELINE_ADVICE });
  if (result.refused) return { result };
  const payload = liveGate && payloadOf(result, layers);
  const hooks =
    liveGate && payload ? [renderDocuments(gateHooks(result, payload, env.ARGOCD_APP_NAME ?? '', liveGate))] : [];
  return { result, manifests: joinSources([withWarnings(result), ...hooks]) };
}
