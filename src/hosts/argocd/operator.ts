import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { selectsNamespaces } from '../../cluster-api/classes.ts';
import { configSchema, type Config } from '../../config/schema.ts';
import { toSettings } from '../../config/settings.ts';
import { toConfig, validate } from '../../config/validate.ts';
import { CannotRun } from '../../errors.ts';
import { readObjects, type KubeObject } from '../../kubernetes/objects.ts';
import { soleDocument, type Source } from '../../manifests/documents.ts';
import { readSource } from '../../manifests/sources.ts';
import { child, withValue } from '../../manifests/value.ts';
import type { RuleId } from '../../rules/catalogue.ts';
import type { Settings } from '../../rules/context.ts';
import { chosenSchema, isChosen } from './chosen.ts';
import { gateOptionsSchema } from './gate-options.ts';
import { identityOf } from './identity.ts';
import { liveOptionsSchema, USUAL_NAMESPACE } from './live-options.ts';
import { sourceOptionsSchema } from './source-options.ts';

/** Beside plugin.yaml. Argo CD prefixes every variable that a committer can set, so they cannot move it. */
const DEFAULT_PATH = '/home/argocd/cmp-server/config/syncguard.yaml';

const sidecarSchema = sourceOptionsSchema.extend({
  audit: chosenSchema.optional().describe('In audit mode, whatever else is set.'),
  enforce: chosenSchema.optional().describe('Not in audit mode, whatever "mode" says.'),
  live: liveOptionsSchema.optional().describe('Read the baseline from each destination cluster, in place of locks.'),
  grantsFile: z
    .string()
    .optional()
    .describe('A file of ReferenceGrants and Namespaces, relative to this one. Only these count for clusterClasses.'),
  liveGate: gateOptionsSchema
    .optional()
    .describe('Emit a PreSync Job that checks the output against the destination cluster.'),
});

export const operatorSchema = configSchema
  .extend({ argocd: sidecarSchema.optional() })
  .meta({ title: "syncguard.yaml in Argo CD's sidecar" });

export type SidecarOptions = z.infer<typeof sidecarSchema>;

export interface OperatorConfig {
  config: Config;
  sidecar: SidecarOptions;
  /** What the grants file holds. */
  trusted: KubeObject[];
}

export function parseOperatorConfig(source: Source): Omit<OperatorConfig, 'trusted'> {
  const document = soleDocument(source);
  if (!document) return { config: {}, sidecar: sidecarSchema.parse({}) };
  const config = toConfig(withValue(document.value, ['argocd'], undefined), { document, path: [] });
  const sidecar = validate(sidecarSchema, child(document.value, 'argocd') ?? {}, { document, path: ['argocd'] });
  // A policy that a repository could turn off would be none.
  const rules = config.clusterClasses ? { 'cluster-class-denied': 'error' as const, ...config.rules } : config.rules;
  return { config: { ...config, rules }, sidecar };
}

/** The operator's config as it holds for this Application. */
export async function readOperatorConfig(env: NodeJS.ProcessEnv): Promise<OperatorConfig> {
  const path = env.SYNCGUARD_OPERATOR_CONFIG || (existsSync(DEFAULT_PATH) ? DEFAULT_PATH : undefined);
  const { config, sidecar } = parseOperatorConfig(path === undefined ? { name: '', text: '' } : await readSource(path));
  const beside = (name: string): string => resolve(dirname(path ?? ''), name);
  const grants = sidecar.grantsFile !== undefined && (await readSource(beside(sidecar.grantsFile)));
  const live = sidecar.live && { ...sidecar.live, kubeconfig: beside(sidecar.live.kubeconfig) };
  const isAmong = isChosen.bind(undefined, identityOf(env), live?.namespace ?? USUAL_NAMESPACE);
  const mode = (['audit', 'enforce'] as const).find((each) => isAmong(sidecar[each])) ?? config.mode;
  return {
    config: { ...config, mode },
    sidecar: { ...sidecar, live, liveGate: isAmong(sidecar.liveGate?.except) ? undefined : sidecar.liveGate },
    trusted: grants ? readObjects(grants, 'default') : [],
  };
}

/** Nothing in a tenant's repository may say what labels a Namespace has. */
export function checkSelectorPolicy({ clusterClasses }: Settings, { sidecar }: OperatorConfig): void {
  if (sidecar.grantsFile !== undefined || !selectsNamespaces(clusterClasses)) return;
  throw new CannotRun(
    "clusterClasses has a selector, so the operator's config must name a file of Namespaces in argocd.grantsFile",
  );
}

const STRICTNESS = ['off', 'note', 'warning', 'error'];

/** The layers of config in the order that they apply. A committer's may add and tighten, and the operator's has the last word. */
export function underOperator(operator: Config, ...committed: readonly Config[]): Config[] {
  const isOperators = (row: { group: string; kind: string; path: string }): boolean =>
    operator.selectorLocations?.some(
      ({ group, kind, path }) => group === row.group && kind === row.kind && path === row.path,
    ) ?? false;
  // A policy replaces the finding about foreign classes, so a committer's would lift the operator's ban on them.
  const ownsClasses = operator.clusterClasses !== undefined || operator.rules?.['foreign-cluster-class'] !== undefined;
  const layers = committed.map((layer) => ({
    ...layer,
    clusterClasses: ownsClasses ? undefined : layer.clusterClasses,
    selectorLocations: layer.selectorLocations?.filter((row) => !isOperators(row)),
  }));
  const asked = toSettings('', ...committed).severities;
  const rules = Object.entries(operator.rules ?? {}).map(([id, floor]) => {
    const severity = asked[id as RuleId];
    return [id, severity && STRICTNESS.indexOf(severity) > STRICTNESS.indexOf(floor) ? severity : floor] as const;
  });
  return [...layers, { ...operator, rules: Object.fromEntries(rules) }];
}

/** Neither a committer's annotation nor a committer's audit mode lifts a rule that the operator has set. */
export function operatorsRules({ rules = {}, mode }: Config): Pick<Settings, 'enforced' | 'beyondAudit'> {
  const enforced = Object.keys(rules) as RuleId[];
  return { enforced, beyondAudit: mode === 'audit' ? [] : enforced };
}
