import { FIRST_INSTALL } from '../baseline/baseline.ts';
import { readBaselineFile } from '../baseline/file.ts';
import { parseSpan } from '../cluster-api/addresses.ts';
import type { Resources } from '../cluster/resources.ts';
import type { Config } from '../config/schema.ts';
import { CONFIG_FILE, readConfig, readConfigIfPresent, toSettings, type Settings } from '../config/settings.ts';
import { CannotRun } from '../errors.ts';
import { nameOf, readObjects, type KubeObject } from '../kubernetes/objects.ts';
import type { Source } from '../manifests/documents.ts';
import { readSource } from '../manifests/sources.ts';
import { readInput, type Input } from '../pipeline/input.ts';
import type { Request } from '../pipeline/run.ts';
import type { ClusterOptions, PipelineOptions } from './options.ts';

/** The client is large, and is loaded only here. */
export async function connect(options: ClusterOptions): Promise<Resources> {
  const [{ Client }, { Resources }] = await Promise.all([
    import('../cluster/client.ts'),
    import('../cluster/resources.ts'),
  ]);
  return new Resources(new Client(options));
}

export async function connectIfLive(options: PipelineOptions): Promise<Resources | undefined> {
  if (options.live) return connect(options);
  if ((options.kubeconfig ?? options.context ?? options.readSecrets) !== undefined)
    throw new CannotRun('--kubeconfig, --context and --read-secrets go with --live');
  return undefined;
}

export async function loadSettings(
  options: PipelineOptions,
  cluster?: Resources,
  hostConfig: Config = {},
): Promise<Settings> {
  const { config, all, keepSelectors, propagate, nodeCidr: nodeCidrs, grants } = options;
  const namespace = options.namespace ?? cluster?.client.namespace ?? 'default';
  const malformed = nodeCidrs?.find((text) => !parseSpan(text, 'any'));
  if (malformed !== undefined)
    throw new CannotRun(`--node-cidr ${malformed}: expected a CIDR, a first-last range or an address`);
  if (propagate?.some((glob) => glob.includes(',')))
    throw new CannotRun('no key holds a comma: repeat --propagate for each glob');
  const file = await (config === undefined ? readConfigIfPresent(CONFIG_FILE) : readConfig(config));
  const trusted = grants === undefined ? [] : readObjects(await readSource(grants), namespace);
  return { ...toSettings(namespace, file, hostConfig, { all, keepSelectors, propagate, nodeCidrs }), trusted };
}

/** `-` stands for stdin, which is not waited for at a terminal. */
export function inputPaths(paths: readonly string[]): readonly string[] {
  if (paths.length === 0 && process.stdin.isTTY) throw new CannotRun('no input. Pipe manifests in, or name a file');
  return paths.length > 0 ? paths : ['-'];
}

export async function readSources(files: readonly string[]): Promise<Source[]> {
  const sources = [];
  for (const file of inputPaths(files)) sources.push(await readSource(file));
  return sources;
}

/** Adds the baseline and the neighbours that the options name. */
export async function completeRequest(
  input: Input,
  settings: Settings,
  options: PipelineOptions,
  cluster?: Resources,
): Promise<Request> {
  const { baseline, firstInstall, readSecrets } = options;
  const neighbors = (
    await Promise.all(
      (options.neighbors ?? []).map(async (file) => readObjects(await readSource(file), settings.namespace)),
    )
  ).flat();
  if (cluster) {
    const live = await (await import('../cluster/live.ts')).readLive(cluster, input.objects, settings, readSecrets);
    return { input, settings, deployed: live.snapshot, neighbors: [...live.neighbors, ...neighbors] };
  }
  const deployed =
    baseline === undefined
      ? firstInstall
        ? FIRST_INSTALL
        : undefined
      : await readBaselineFile(baseline, settings.namespace);
  return { input, settings, deployed, neighbors };
}

export async function loadRequest(files: readonly string[], options: PipelineOptions): Promise<Request> {
  const cluster = await connectIfLive(options);
  const settings = await loadSettings(options, cluster);
  return completeRequest(readInput(await readSources(files), settings.namespace), settings, options, cluster);
}

/** The one object for each `Kind/name` or `namespace/Kind/name`. */
export function findNamed(objects: readonly KubeObject[], names: readonly string[] = []): KubeObject[] {
  return names.map((name) => {
    const found = objects.filter((object) =>
      [nameOf(object), `${object.namespace}/${nameOf(object)}`].some(
        (each) => each.toLowerCase() === name.toLowerCase(),
      ),
    );
    const last = found.at(-1);
    if (!last) throw new CannotRun(`${name} is not in the input. Write Kind/name, as the output names it`);
    if (found.some(({ id }) => id !== last.id))
      throw new CannotRun(`${name} is in more than one namespace. Write ${last.namespace}/${nameOf(last)}`);
    return last;
  });
}
