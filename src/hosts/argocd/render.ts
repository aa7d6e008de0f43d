import { requestFor } from '../../apps/application.ts';
import { firstInstall, LOCK_FILE, type BaselineReader } from '../../apps/baselines.ts';
import { HOSTS } from '../../apps/hosts.ts';
import type { Config } from '../../config/schema.ts';
import { CONFIG_FILE, readConfig, toSettings } from '../../config/settings.ts';
import { CannotRun, resultOrFailure, successes } from '../../errors.ts';
import type { ApplicationSync } from '../../kubernetes/argocd-sync.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { withStaleness } from '../../lock/entries.ts';
import { lockSnapshot, parseLock } from '../../lock/format.ts';
import { joinSources } from '../../manifests/documents.ts';
import { printManifests } from '../../manifests/print.ts';
import { renderDocuments } from '../../manifests/render.ts';
import { readSource } from '../../manifests/sources.ts';
import type { Mapping } from '../../manifests/value.ts';
import { judge, withFindings, type Result } from '../../pipeline/findings.ts';
import { editsOf } from '../../report/model.ts';
import type { Host } from '../../rules/context.ts';
import { shellWord } from '../../shell.ts';
import { checkSelectorPolicy, operatorsRules, underOperator } from '../operator.ts';
import type { Destination } from './destinations.ts';
import { gateHooks } from './gate-hooks.ts';
import { identityOf, qualifiedName, type AppIdentity } from './identity.ts';
import { withWarnings } from './warnings.ts';
import { noticeOf } from './notice.ts';
import { readOperatorConfig } from './operator.ts';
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

/** Argo CD cuts off a plugin's last line break. After an empty line, that may be part of a `|+` string. */
const untrimmed = (text: string): string => (text.endsWith('\n\n') ? `${text}\n` : text);

interface Outcome {
  result: Result;
  /** Absent on a refusal. */
  manifests?: string;
}

type Judge = (destination: Destination, more?: Partial<Host>) => Promise<Result>;

function liveHost(app: AppIdentity, sync?: ApplicationSync): Partial<Host> {
  const name = shellWord(qualifiedName(app));
  return {
    sync,
    nextStep: `Step 2 narrows this selector, with the first new commit after the rollout. To have it at once, run "argocd app get ${name} --hard-refresh" (Hard Refresh in the UI) after the rollout, and sync.`,
  };
}

/** The destination is not known, and this result will be used for it. So it must be right for any. */
async function beforeCreation(candidates: readonly Destination[], judgeBy: Judge): Promise<Result> {
  const results = await Promise.all(candidates.map((each) => resultOrFailure(() => judgeBy(each))));
  const passed = successes(results).filter((each) => !each.refused && editsOf(each).length === 0);
  if (passed[0] && passed.length === results.length) return passed[0];
  const unread = candidates.filter((_, index) => results[index] instanceof CannotRun).flatMap(({ name }) => name ?? []);
  const cause =
    unread.length > 0 ? `it may be ${unread.join(' or ')}, which could not be read` : 'the result depends on that';
  throw new CannotRun(
    `this Application does not exist yet, so its destination is not known, and ${cause}. Name the destination in the plugin parameter "cluster", or create the Application with kubectl or "argocd app create --validate=false"`,
  );
}

/** What the sidecar does for one source of an Application. */
export async function renderApplication(folder: string, env: NodeJS.ProcessEnv): Promise<Outcome> {
  const app = identityOf(env);
  const operator = await readOperatorConfig(env);
  const { live, liveGate } = operator.sidecar;
  const parameters = readParameters(env.ARGOCD_APP_PARAMETERS);
  const repository = new Repository(folder, env.ARGOCD_APP_SOURCE_PATH);
  const configPath = repository.find(CONFIG_FILE);
  const committed = configPath === undefined ? {} : await readConfig(configPath, CONFIG_FILE);
  const layers = underOperator(operator.config, committed, parameters.config);
  const settings = {
    ...toSettings(app.destinationNamespace || 'default', ...layers),
    ...operatorsRules(operator.config),
    trusted: operator.trusted,
  };
  checkSelectorPolicy(settings, 'argocd', operator.sidecar.grantsFile);
  const rendering = await renderSource({ repository, parameters, options: operator.sidecar, env });
  const judgeBy: Judge = async (destination, more) => {
    const baseline = destination.baseline ?? baselineOf(repository, parameters, operator.config);
    const application = { name: env.ARGOCD_APP_NAME ?? '', host: { ...HOSTS.argocd, ...more }, settings, baseline };
    const request = await requestFor(application, rendering);
    // Argo CD tells a plugin the destination's version, which a lock does not know.
    const kubeVersion = request.deployed?.kubeVersion ?? (env.KUBE_VERSION || undefined);
    const result = judge({ ...request, deployed: request.deployed && { ...request.deployed, kubeVersion } });
    // Argo CD shows a warning only on an object.
    const remarks = rendering.remarks.map((each) => ({ ...each, object: result.objects[0] }));
    return withFindings(withStaleness(result), remarks);
  };
  const print = async (result: Result, objects: readonly KubeObject[], notices: Mapping[] = []): Promise<Outcome> => {
    if (result.refused) return { result };
    const added = [...notices, ...(liveGate ? await gateHooks(result, layers, liveGate, { repository, env }) : [])];
    const texts = added.length > 0 ? [renderDocuments(added)] : [];
    return { result, manifests: untrimmed(joinSources([printManifests(rendering.sources, objects), ...texts])) };
  };
  const where = live && (await (await import('./destinations.ts')).findWhereabouts(app, live, parameters.cluster));
  if (where?.type === 'not-created') {
    const result = await beforeCreation(where.candidates, judgeBy);
    // Its warnings are about one cluster, which may not be the destination.
    return print(result, result.objects);
  }
  if (where?.destination.baseline) {
    const result = await judgeBy(where.destination, liveHost(app, where.sync));
    // These warnings change with other Applications. As annotations they can put this one out of sync.
    return live?.warnings === 'resource'
      ? print(result, result.objects, noticeOf(result))
      : print(result, withWarnings(result));
  }
  const result = await judgeBy({}, { sync: where?.sync });
  return print(result, withWarnings(result));
}
