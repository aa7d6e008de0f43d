import type { Application } from '../apps/application.ts';
import { fileBaseline, firstInstall, liveBaseline } from '../apps/baselines.ts';
import { parseSpan } from '../cluster-api/addresses.ts';
import { Resources } from '../cluster/resources.ts';
import type { Config } from '../config/schema.ts';
import { CONFIG_FILE, readConfigIfPresent, toSettings } from '../config/settings.ts';
import { CannotRun } from '../errors.ts';
import { realPath } from '../files.ts';
import type { SidecarOptions } from '../hosts/argocd/operator.ts';
import { nameOf, readObjects, type KubeObject } from '../kubernetes/objects.ts';
import { soleDocument } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { child } from '../manifests/value.ts';
import type { RenderSpec } from '../render/renderers.ts';
import type { Host, Settings } from '../rules/context.ts';
import type { ClusterOptions, PipelineOptions } from './options.ts';

/** The client is large, and is loaded only here. */
export async function connect(options: ClusterOptions): Promise<Resources> {
  const { Client } = await import('../cluster/client.ts');
  return new Resources(new Client(options));
}

/** What the options say of the cluster that the applications go to. */
interface Destination extends Pick<Application, 'baseline' | 'neighbors' | 'askServer'> {
  namespace: string;
}

export async function destinationOf(options: PipelineOptions, connected?: Resources): Promise<Destination> {
  const cluster = connected ?? (options.live ? await connect(options) : undefined);
  if (!cluster && (options.kubeconfig ?? options.context ?? options.readSecrets) !== undefined)
    throw new CannotRun('--kubeconfig, --context and --read-secrets go with --live');
  if (!cluster && options.serverDryRun) throw new CannotRun('--server-dry-run goes with --live');
  const namespace = options.namespace ?? cluster?.client.namespace ?? 'default';
  const sources = await Promise.all((options.neighbors ?? []).map((file) => readSource(file)));
  const neighbors = sources.flatMap((source) => readObjects(source, namespace));
  if (cluster) {
    const askServer = options.serverDryRun ? (await import('./dry-run.ts')).serverCheck(cluster, options) : undefined;
    return { namespace, neighbors, askServer, baseline: liveBaseline(cluster, options.readSecrets) };
  }
  if (options.baseline !== undefined) return { namespace, neighbors, baseline: fileBaseline(options.baseline) };
  return { namespace, neighbors, baseline: options.firstInstall ? firstInstall : undefined };
}

/** Gives what lays the options over the layers of config. */
export async function settingsFrom(
  options: PipelineOptions,
  namespace: string,
): Promise<(namespace: string, ...layers: Config[]) => Settings> {
  const { all, keepSelectors, propagate, nodeCidr: nodeCidrs, grants } = options;
  const malformed = nodeCidrs?.find((text) => !parseSpan(text, 'any'));
  if (malformed !== undefined)
    throw new CannotRun(`--node-cidr ${malformed}: expected a CIDR, a first-last range or an address`);
  if (propagate?.some((glob) => glob.includes(',')))
    throw new CannotRun('no key holds a comma: repeat --propagate for each glob');
  const trusted = grants === undefined ? [] : readObjects(await readSource(grants), namespace);
  return (own, ...layers) => ({
    ...toSettings(own, ...layers, { all, keepSelectors, propagate, nodeCidrs }),
    trusted,
  });
}

interface Configs {
  layers: Config[];
  /** The section `argocd` of an operator's config. */
  sidecar?: SidecarOptions;
}

/** What `--config` names. An operator's config counts as in its host: over the working directory's. */
async function readNamedConfig(path: string): Promise<Configs> {
  const source = await readSource(path);
  const top = soleDocument(source)?.value;
  const section = (['argocd', 'flux'] as const).find((key) => child(top, key) !== undefined);
  if (!section) return { layers: [(await import('../config/validate.ts')).parseConfig(source)] };
  const { parseOperatorConfig, underOperator } = await import('../hosts/operator.ts');
  const layersWith = async (operator: Config): Promise<Config[]> =>
    underOperator(operator, realPath(path) === realPath(CONFIG_FILE) ? {} : await readConfigIfPresent(CONFIG_FILE));
  if (section === 'flux') {
    const { fluxSchema } = await import('../controller/config.ts');
    return { layers: await layersWith(parseOperatorConfig(source, section, fluxSchema).config) };
  }
  const { sidecarSchema } = await import('../hosts/argocd/operator.ts');
  const { config, options: sidecar } = parseOperatorConfig(source, section, sidecarSchema);
  return { layers: await layersWith(config), sidecar };
}

export async function configsOf({ config }: PipelineOptions): Promise<Configs> {
  return config === undefined ? { layers: [await readConfigIfPresent(CONFIG_FILE)] } : readNamedConfig(config);
}

export async function loadSettings(options: PipelineOptions, namespace: string, added: Config = {}): Promise<Settings> {
  return (await settingsFrom(options, namespace))(namespace, ...(await configsOf(options)).layers, added);
}

/** The one application of a command, less how it is rendered. */
export async function applicationOf(
  options: PipelineOptions,
  host: Host,
  hostConfig?: Config,
  cluster?: Resources,
): Promise<Omit<Application, 'spec'>> {
  const { namespace, ...destination } = await destinationOf(options, cluster);
  return { ...destination, name: 'the input', host, settings: await loadSettings(options, namespace, hostConfig) };
}

/** `-` stands for stdin, which is not waited for at a terminal. */
export function inputPaths(paths: readonly string[]): readonly string[] {
  if (paths.length === 0 && process.stdin.isTTY) throw new CannotRun('no input. Pipe manifests in, or name a file');
  return paths.length > 0 ? paths : ['-'];
}

export function specOfFiles(files: readonly string[]): RenderSpec {
  return { renderer: 'files', files: inputPaths(files).map((path) => ({ path })) };
}

/** The one object for each `Kind/name` or `namespace/Kind/name`. */
export function findNamed(objects: readonly KubeObject[], names: readonly string[] = []): KubeObject[] {
  return names.map((name) => {
    const isNamed = (text: string): boolean => text.toLowerCase() === name.toLowerCase();
    const found = objects.filter(
      (object) => isNamed(nameOf(object)) || isNamed(`${object.namespace}/${nameOf(object)}`),
    );
    const last = found.at(-1);
    if (!last) throw new CannotRun(`${name} is not in the input. Write Kind/name, as the output names it`);
    if (found.some(({ id }) => id !== last.id))
      throw new CannotRun(`${name} is in more than one namespace. Write ${last.namespace}/${nameOf(last)}`);
    return last;
  });
}
