import { existsSync } from 'node:fs';
import { CLUSTER_API_FIELDS } from '../cluster-api/immutable-fields.ts';
import { typeFor } from '../kubernetes/api-types.ts';
import { IMMUTABLE_FIELDS } from '../kubernetes/immutability/fields/index.ts';
import type { ImmutableField } from '../kubernetes/immutability/fields/row.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { SELECTOR_LOCATIONS, type SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { SCAFFOLD_LABELS } from '../kubernetes/well-known-labels.ts';
import { readSource } from '../manifests/sources.ts';
import type { RuleId } from '../rules/catalogue.ts';
import type { ClassPolicy, Config } from './schema.ts';

export const CONFIG_FILE = 'syncguard.yaml';

/** Config, options and the built-in tables, combined. */
export interface Settings {
  /** Of objects that name none. */
  namespace: string;
  all: boolean;
  keepSelectors: boolean;
  propagate: readonly string[];
  nodeCidrs: readonly string[];
  /** Absent when there is no policy, which is not the same as one that allows nothing. */
  clusterClasses?: readonly ClassPolicy[];
  /** ReferenceGrants and Namespaces that count beside the baseline's. */
  trusted: readonly KubeObject[];
  severities: NonNullable<Config['rules']>;
  /** Rules that no annotation waives. */
  enforced?: readonly RuleId[];
  scaffoldLabels: ReadonlySet<string>;
  locations: readonly SelectorLocation[];
  immutableFields: readonly ImmutableField[];
  /** What tells the host to recreate any object whose update is rejected, if anything does. */
  forcedBy?: string;
}

/** Lists add up, except the class policy. For anything else, a later layer wins. */
export function toSettings(namespace: string, ...layers: readonly Config[]): Settings {
  const list = <Item>(pick: (layer: Config) => readonly Item[] | undefined): Item[] =>
    layers.flatMap((layer) => pick(layer) ?? []);
  const flag = (key: 'all' | 'keepSelectors'): boolean =>
    layers.findLast((layer) => layer[key] !== undefined)?.[key] ?? false;
  const typed = <Row extends { group: string; kind: string }>(row: Row): Row & { type: string } => ({
    ...row,
    type: typeFor(row.group, row.kind),
  });
  const added = list((layer) => layer.selectorLocations).map(typed);
  const builtIn = SELECTOR_LOCATIONS.filter(
    (row) => row.role === 'controller' || !added.some(({ type, path }) => type === row.type && path === row.path),
  );
  return {
    namespace,
    all: flag('all'),
    keepSelectors: flag('keepSelectors'),
    propagate: list((layer) => layer.propagate),
    nodeCidrs: list((layer) => layer.nodeCidrs),
    clusterClasses: layers.findLast((layer) => layer.clusterClasses)?.clusterClasses,
    trusted: [],
    severities: layers.reduce<Settings['severities']>((all, { rules }) => ({ ...all, ...rules }), {}),
    scaffoldLabels: new Set([...SCAFFOLD_LABELS, ...list((layer) => layer.scaffoldLabels)]),
    locations: [...builtIn, ...added],
    immutableFields: [
      ...IMMUTABLE_FIELDS,
      ...CLUSTER_API_FIELDS,
      ...list((layer) => layer.immutableFields).map((row) => ({ ...typed(row), custom: true })),
    ],
  };
}

export async function readConfig(path: string, name = path): Promise<Config> {
  const { parseConfig } = await import('./validate.ts');
  return parseConfig(await readSource(path, name));
}

export async function readConfigIfPresent(path: string): Promise<Config> {
  return existsSync(path) ? readConfig(path) : {};
}
