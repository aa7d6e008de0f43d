// The config of whoever runs a host for others. Repositories cannot loosen it.
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { selectsNamespaces } from '../cluster-api/classes.ts';
import type { Config } from '../config/schema.ts';
import { toSettings, type Declared, type ReadsLock } from '../config/settings.ts';
import { toConfig, validate } from '../config/validate.ts';
import { CannotRun } from '../errors.ts';
import { readObjects, type KubeObject } from '../kubernetes/objects.ts';
import { soleDocument, type Source } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { child, withValue } from '../manifests/value.ts';
import type { RuleId } from '../rules/catalogue.ts';
import type { Settings } from '../rules/context.ts';

/** The key under which each host has its own settings. */
type Section = 'argocd' | 'flux';

/** An operator's config, for a command that works on a repository. */
export interface OperatorsView {
  config: Config;
  /** What its lists `audit` and `enforce` say. Absent if it has none. */
  modeOf?: (declared: Declared) => Config['mode'];
  readsLock?: ReadsLock;
}

export const grantsFile = z
  .string()
  .optional()
  .describe('A file of ReferenceGrants and Namespaces, relative to this one. Only these count for clusterClasses.');

export function parseOperatorConfig<Schema extends z.ZodType>(
  source: Source,
  section: Section,
  schema: Schema,
): { config: Config; options: z.infer<Schema> } {
  const document = soleDocument(source);
  if (!document) return { config: {}, options: schema.parse({}) };
  const config = toConfig(withValue(document.value, [section], undefined), { document, path: [] });
  const options = validate(schema, child(document.value, section) ?? {}, { document, path: [section] });
  // A policy that a repository could turn off would be none.
  const rules = config.clusterClasses ? { 'cluster-class-denied': 'error' as const, ...config.rules } : config.rules;
  return { config: { ...config, rules }, options };
}

/** With no path, the defaults. `grants` is the file that the section names, and `trusted` what that holds. */
export async function readOperatorFiles<Schema extends z.ZodType<{ grantsFile?: string }>>(
  path: string | undefined,
  section: Section,
  schema: Schema,
): Promise<{ config: Config; options: z.infer<Schema>; trusted: KubeObject[]; source: Source; grants?: Source }> {
  const source = path === undefined ? { name: '', text: '' } : await readSource(path);
  const { config, options } = parseOperatorConfig(source, section, schema);
  const { grantsFile: name } = options;
  const grants = name === undefined ? undefined : await readSource(resolve(dirname(path ?? ''), name));
  return { config, options, trusted: grants ? readObjects(grants, 'default') : [], source, grants };
}

/** Nothing in a tenant's repository may say what labels a Namespace has. */
export function checkSelectorPolicy({ clusterClasses }: Settings, section: Section, grants: string | undefined): void {
  if (grants !== undefined || !selectsNamespaces(clusterClasses)) return;
  throw new CannotRun(
    `clusterClasses has a selector, so the operator's config must name a file of Namespaces in ${section}.grantsFile`,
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
