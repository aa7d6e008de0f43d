import type { Application } from '../apps/application.ts';
import { fileBaseline, firstInstall, liveBaseline } from '../apps/baselines.ts';
import { Resources } from '../cluster/resources.ts';
import type { Config } from '../config/schema.ts';
import { CannotRun } from '../errors.ts';
import { nameOf, readObjects, type KubeObject } from '../kubernetes/objects.ts';
import { readSource } from '../manifests/sources.ts';
import type { RenderSpec } from '../render/renderers.ts';
import type { Host } from '../rules/context.ts';
import { loadSettings } from './configuration.ts';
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
