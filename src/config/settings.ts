import { existsSync } from 'node:fs';
import { CLUSTER_API_FIELDS } from '../cluster-api/immutable-fields.ts';
import { typeFor } from '../kubernetes/api-types.ts';
import { IMMUTABLE_FIELDS } from '../kubernetes/immutability/fields/index.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { SELECTOR_LOCATIONS, type SelectorLocation } from '../kubernetes/selectors/locations.ts';
import { SCAFFOLD_LABELS } from '../kubernetes/well-known-labels.ts';
import { readSource } from '../manifests/sources.ts';
import type { Settings } from '../rules/context.ts';
import type { Config } from './schema.ts';
import { withTemplates } from './templates.ts';

export const CONFIG_FILE = 'syncguard.yaml';

/** What one application brings to its settings. */
export interface Brought {
  /** The config in its folder. */
  own?: Config;
  /** What its declaration or its host sets. */
  added?: Config;
  declared?: Declared;
}

/** The Application or Kustomization by which an operator's config would name it. */
export interface Declared {
  object: KubeObject;
  /** Absent if the repository does not say. */
  namespace?: string;
}

/** Whether Argo CD's sidecar reads a lock for an Application that goes to this cluster. `undefined` if that is open. */
export type ReadsLock = (application: KubeObject, cluster: string) => boolean | undefined;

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
  const root = layers.findLast((layer) => layer.istioRootNamespace)?.istioRootNamespace;
  const inRoot = (row: SelectorLocation): SelectorLocation =>
    root && row.meshWide ? { ...row, meshWide: { ...row.meshWide, from: root } } : row;
  return {
    namespace,
    isAudit: layers.findLast(({ mode }) => mode)?.mode === 'audit',
    all: flag('all'),
    keepSelectors: flag('keepSelectors'),
    propagate: list((layer) => layer.propagate),
    configuredKinds: withTemplates(list((layer) => layer.templateLocations).map(typed)),
    nodeCidrs: list((layer) => layer.nodeCidrs),
    clusterClasses: layers.findLast((layer) => layer.clusterClasses)?.clusterClasses,
    trusted: [],
    severities: layers.reduce<Settings['severities']>((all, { rules }) => ({ ...all, ...rules }), {}),
    scaffoldLabels: new Set([...SCAFFOLD_LABELS, ...list((layer) => layer.scaffoldLabels)]),
    locations: [...builtIn.map(inRoot), ...added],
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
