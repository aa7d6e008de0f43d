// How the flags, the file that --config names and an application's own syncguard.yaml make its settings.
import { parseSpan } from '../cluster-api/addresses.ts';
import { cached } from '../collections.ts';
import type { Config, RepositoryConfig } from '../config/schema.ts';
import { CONFIG_FILE, readConfigIfPresent, toSettings, type Brought, type ReadsLock } from '../config/settings.ts';
import { CannotRun } from '../errors.ts';
import { realPath } from '../files.ts';
import type { OperatorsView } from '../hosts/operator.ts';
import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { readObjects } from '../kubernetes/objects.ts';
import { soleDocument } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { child } from '../manifests/value.ts';
import type { Settings } from '../rules/context.ts';
import type { PipelineOptions } from './options.ts';

interface Layering {
  /** The config that is named takes the place of each application's own. */
  standsAlone?: true;
  /** What an operator's config says of this one by name. */
  modeOf?: OperatorsView['modeOf'];
  readsLock?: ReadsLock;
  stack(brought: Brought, mode?: Config['mode']): { layers: Config[]; fixed?: Partial<Settings> };
}

export interface Configuration {
  repository: RepositoryConfig;
  /** Some applications have a mode of their own, by a name that only a repository's declarations give. */
  choosesModes: boolean;
  standsAlone: boolean;
  readsLock?: ReadsLock;
  settingsFor: (namespace: string, brought?: Brought) => Settings;
}

/** The config of an application that has none of its own, and its file. */
interface Usual {
  path: string;
  read: () => Config | Promise<Config>;
}

export const usualAt = (path: string): Usual => ({ path, read: () => readConfigIfPresent(path) });

/** A config that is named stands alone, unless it is an operator's. That counts as in its host: over the others. */
async function layeringOf(path: string | undefined, usual: Usual): Promise<Layering> {
  if (path === undefined) {
    const config = await usual.read();
    return { stack: ({ own = config, added = {} }) => ({ layers: [own, added] }) };
  }
  const source = await readSource(path);
  const top = soleDocument(source)?.value;
  const section = (['argocd', 'flux'] as const).find((key) => child(top, key) !== undefined);
  if (!section) {
    const config = (await import('../config/validate.ts')).parseConfig(source);
    return { standsAlone: true, stack: ({ added = {} }) => ({ layers: [config, added] }) };
  }
  const { operatorsRules, underOperator } = await import('../hosts/operator.ts');
  const host = await (section === 'flux' ? import('../controller/config.ts') : import('../hosts/argocd/operator.ts'));
  const { config, modeOf, readsLock } = host.parseForRepository(source);
  const committed = realPath(path) === realPath(usual.path) ? {} : await usual.read();
  return {
    modeOf,
    readsLock,
    stack({ own, added = {}, declared }, mode = config.mode) {
      const operator = { ...config, mode };
      // The sidecar reads no config outside the Application's folder.
      const isSidecars = section === 'argocd' && declared?.object.type === DECLARATIONS.application;
      return {
        layers: underOperator(operator, own ?? (isSidecars ? {} : committed), added),
        fixed: operatorsRules(operator),
      };
    },
  };
}

export async function configurationOf(
  options: PipelineOptions,
  namespace: string,
  usual = usualAt(CONFIG_FILE),
): Promise<Configuration> {
  const { all, keepSelectors, propagate, nodeCidr: nodeCidrs, grants } = options;
  const malformed = nodeCidrs?.find((text) => !parseSpan(text, 'any'));
  if (malformed !== undefined)
    throw new CannotRun(`--node-cidr ${malformed}: expected a CIDR, a first-last range or an address`);
  if (propagate?.some((glob) => glob.includes(',')))
    throw new CannotRun('no key holds a comma: repeat --propagate for each glob');
  const trusted = grants === undefined ? [] : readObjects(await readSource(grants), namespace);
  const layering = await layeringOf(options.config, usual);
  const settingsOf = (brought: Brought, mode: Config['mode']): Settings => {
    const { layers, fixed } = layering.stack(brought, mode);
    return { ...toSettings(namespace, ...layers, { all, keepSelectors, propagate, nodeCidrs }), ...fixed, trusted };
  };
  // Tables that are built from the settings are then built once for each mode and kind of application.
  const shared = new Map<string, Settings>();
  return {
    repository: layering.stack({}).layers.findLast(({ repository }) => repository)?.repository ?? {},
    standsAlone: layering.standsAlone ?? false,
    readsLock: layering.readsLock,
    choosesModes: layering.modeOf !== undefined,
    settingsFor(own, brought = {}) {
      const mode = brought.declared && layering.modeOf?.(brought.declared);
      const isUsual = !brought.own && !brought.added;
      const settings = isUsual
        ? cached(shared, `${mode} ${brought.declared?.object.type}`, () => settingsOf(brought, mode))
        : settingsOf(brought, mode);
      return { ...settings, namespace: own };
    },
  };
}

export async function loadSettings(options: PipelineOptions, namespace: string, added?: Config): Promise<Settings> {
  return (await configurationOf(options, namespace)).settingsFor(namespace, { added });
}
