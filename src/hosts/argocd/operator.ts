import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { configSchema, type Config } from '../../config/schema.ts';
import type { Declared, ReadsLock } from '../../config/settings.ts';
import { globs } from '../../globs.ts';
import { DECLARATIONS } from '../../kubernetes/declarations.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import type { Source } from '../../manifests/documents.ts';
import { IN_CLUSTER } from '../../repository/argocd/clusters.ts';
import { grantsFile, parseOperatorConfig, readOperatorFiles, type OperatorsView } from '../operator.ts';
import { chosenSchema, isChosen } from './chosen.ts';
import { gateOptionsSchema } from './gate-options.ts';
import { identityOf, type AppName } from './identity.ts';
import { liveOptionsSchema, USUAL_NAMESPACE } from './live-options.ts';
import { sourceOptionsSchema } from './source-options.ts';

/** Beside plugin.yaml. Argo CD prefixes every variable that a committer can set, so they cannot move it. */
const DEFAULT_PATH = '/home/argocd/cmp-server/config/syncguard.yaml';

export const sidecarSchema = sourceOptionsSchema.extend({
  audit: chosenSchema.optional().describe('In audit mode, whatever else is set.'),
  enforce: chosenSchema.optional().describe('Not in audit mode, whatever "mode" says.'),
  live: liveOptionsSchema.optional().describe('Read the baseline from each destination cluster, in place of locks.'),
  grantsFile,
  liveGate: gateOptionsSchema
    .optional()
    .describe('Emit a PreSync Job that checks the output against the destination cluster.'),
});

export const operatorSchema = configSchema
  .extend({ argocd: sidecarSchema.optional() })
  .meta({ title: "syncguard.yaml in Argo CD's sidecar" });

export type SidecarOptions = z.infer<typeof sidecarSchema>;

interface OperatorConfig {
  config: Config;
  sidecar: SidecarOptions;
  /** What the grants file holds. */
  trusted: KubeObject[];
}

/** Argo CD's own namespace. */
const homeOf = ({ live }: SidecarOptions): string => live?.namespace ?? USUAL_NAMESPACE;

function modeChosenFor(app: AppName, sidecar: SidecarOptions): Config['mode'] {
  return (['audit', 'enforce'] as const).find((each) => isChosen(app, homeOf(sidecar), sidecar[each]));
}

/** `live.except` may hold names or addresses, and a repository may know only one of the two. */
function lockReaders({ live }: SidecarOptions): ReadsLock {
  const isAddress = (text: string): boolean => text.includes('://');
  return (application, cluster) => {
    if (!live) return true;
    const written = ['name', 'server'].map((key) => fieldsOf(application).at(`spec.destination.${key}`).string());
    const known = [...written, ...(cluster ? [cluster] : Object.values(IN_CLUSTER))].flatMap((each) => each || []);
    if (known.some(globs(live.except))) return true;
    return live.except.every((glob) => known.some((each) => isAddress(each) === isAddress(glob))) ? false : undefined;
  };
}

export function parseForRepository(source: Source): OperatorsView {
  const { config, options } = parseOperatorConfig(source, 'argocd', sidecarSchema);
  const modeOf = ({ object, namespace }: Declared): Config['mode'] => {
    if (object.type !== DECLARATIONS.application) return undefined;
    const project = fieldsOf(object).at('spec.project').string() || 'default';
    const app = { name: object.name, namespace: namespace === homeOf(options) ? undefined : namespace, project };
    return modeChosenFor(app, options);
  };
  return { config, modeOf: (options.audit ?? options.enforce) && modeOf, readsLock: lockReaders(options) };
}

/** The operator's config as it holds for this Application. */
export async function readOperatorConfig(env: NodeJS.ProcessEnv): Promise<OperatorConfig> {
  const path = env.SYNCGUARD_OPERATOR_CONFIG || (existsSync(DEFAULT_PATH) ? DEFAULT_PATH : undefined);
  const { config, options: sidecar, trusted } = await readOperatorFiles(path, 'argocd', sidecarSchema);
  const live = sidecar.live && { ...sidecar.live, kubeconfig: resolve(dirname(path ?? ''), sidecar.live.kubeconfig) };
  const app = identityOf(env);
  const liveGate = isChosen(app, homeOf(sidecar), sidecar.liveGate?.except) ? undefined : sidecar.liveGate;
  return {
    config: { ...config, mode: modeChosenFor(app, sidecar) ?? config.mode },
    sidecar: { ...sidecar, live, liveGate },
    trusted,
  };
}
