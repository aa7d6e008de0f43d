import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type * as client from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { CannotRun, describeFileError, messageOf } from '../errors.ts';
import { parseSource, type ParsedSource } from '../manifests/documents.ts';
import { Field } from '../manifests/field.ts';
import { printManifests } from '../manifests/print.ts';
import { child, merged, toJson, withValue, type Mapping, type Value } from '../manifests/value.ts';
import type { Plugin } from './plugin.ts';

// The client library drops these fields.
export interface Cluster extends client.Cluster {
  /** What the cluster's entry holds for its users' credential plugins. */
  pluginConfig?: Value;
}
export interface User extends client.User {
  kubeconfig?: string;
  tokenFile?: string;
  impersonateUid?: string;
  impersonateGroups?: string[];
  impersonateExtra?: [key: string, values: string[]][];
}

export interface ClusterChoice {
  kubeconfig?: string;
  context?: string;
  /** In place of the variable KUBECONFIG. */
  searchPath?: string;
}

/** Laid over a context's entries. An `undefined` value takes the entry's away. */
export interface Overrides {
  cluster: Partial<Cluster>;
  user: Partial<User>;
}

const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';

function parseFile(path: string): { source: ParsedSource; root: Field; encoding: BufferEncoding } {
  const bytes = readFileSync(path);
  // As Windows PowerShell's > saves it.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8';
  const source = parseSource({ name: path, text: bytes.toString(encoding) });
  const document = source.documents.find(({ value }) => value !== null);
  return { source, encoding, root: new Field(document?.value, [], { document: document ?? path, path: [] }, '') };
}

/** The entry of this name in a list such as `users`, which holds it under `user`. */
function entryOf(parent: Field, kind: string, name: string): Field | undefined {
  const item = parent.each(`${kind}s[]`).find(({ value }) => child(value, 'name') === name);
  return item?.key(kind);
}

/** To kubectl, an address with no scheme is plain HTTP. */
export const withScheme = (address: string): string => (address.includes('://') ? address : `http://${address}`);

function wholeCluster(cluster: Cluster, root: Field): Cluster {
  const entry = entryOf(root, 'cluster', cluster.name);
  const pluginConfig = entry && entryOf(entry, 'extension', PLUGIN_EXTENSION)?.value;
  return { ...cluster, server: withScheme(cluster.server), pluginConfig };
}

function wholeUser(user: User, root: Field, kubeconfig: string): User {
  const entry = entryOf(root, 'user', user.name) as Field;
  const [tokenFile, extra] = [entry.key('tokenFile').string(), entry.key('as-user-extra')];
  const exec = user.exec as Plugin | undefined;
  const folder = dirname(kubeconfig);
  return {
    ...user,
    kubeconfig,
    tokenFile: tokenFile && resolve(folder, tokenFile),
    exec: exec && /[/\\]/.test(exec.command) ? { ...exec, command: resolve(folder, exec.command) } : exec,
    impersonateUid: entry.key('as-uid').string(),
    impersonateGroups: entry.key('as-groups').strings(),
    impersonateExtra: Object.keys(extra.mapping() ?? {}).map((key) => [key, extra.key(key).strings()]),
  };
}

export function readKubeconfig(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const { root } = parseFile(path);
    // An empty file is fine, and so is an unfinished entry that the context does not use.
    config.loadFromString(toJson(root.mapping() ?? {}), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(path));
    config.clusters = config.clusters.map((cluster) => wholeCluster(cluster, root));
    config.users = config.users.map((user) => wholeUser(user, root, path));
  } catch (error) {
    // The further lines of the library's parser quote the file, which holds credentials.
    const cause = error instanceof CannotRun ? messageOf(error) : `${path}: ${describeFileError(error).split('\n')[0]}`;
    throw new CannotRun(`cannot read this kubeconfig: ${cause}`);
  }
  return config;
}

/** Changes nothing else in the file. Like kubectl it writes in place, which keeps the owner, links and mounts. */
export function updateUser(path: string, name: string, change: Mapping): void {
  const { source, root, encoding } = parseFile(path);
  const entry = entryOf(root, 'user', name);
  const document = source.documents.find(({ value }) => value === root.value);
  if (!entry || !document) return;
  const body = withValue(root.value, entry.path, merged(entry.value, change)) as Value;
  writeFileSync(path, printManifests([source], [{ origin: { document, path: [] }, body }]), encoding);
}

function podKubeconfig(): KubeConfig | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST) return undefined;
  const pod = new KubeConfig();
  pod.loadFromCluster();
  pod.users = pod.users.map(({ name, authProvider }) => ({ name, ...(authProvider as { config: object }).config }));
  pod.contexts = pod.contexts.map(({ namespace, ...context }) => ({
    ...context,
    namespace: namespace && (process.env.POD_NAMESPACE || namespace.trim()),
  }));
  return pod;
}

/** Where kubectl would put an object that names no namespace. In a pod, the pod's own comes before `default`. */
export function namespaceOf(config: KubeConfig): string {
  return (
    config.getContextObject(config.currentContext)?.namespace || podKubeconfig()?.contexts[0]?.namespace || 'default'
  );
}

/** With a server among the overrides, no kubeconfig is needed. */
function override(config: KubeConfig, { cluster, user }: Overrides): void {
  const [own, context] = [config.getCurrentCluster(), config.getContextObject(config.currentContext)];
  const server = cluster.server ?? own?.server;
  if (server === undefined || (config.currentContext && !context)) return;
  const name = context?.name ?? 'without a context';
  const whole = { name, ...config.getCurrentUser(), ...user };
  config.loadFromOptions({
    clusters: [{ ...own, ...cluster, name, server: withScheme(server) }],
    users: [whole],
    contexts: [{ ...context, name, cluster: name, user: whole.name }],
    currentContext: name,
  });
}

/** The client's own merge lets the last file pick the context, and falls back to localhost. kubectl lets the first win. */
export function loadKubeconfig(
  { kubeconfig, context, searchPath = process.env.KUBECONFIG }: ClusterChoice,
  overrides?: Overrides,
): KubeConfig {
  const searched = (searchPath || join(homedir(), '.kube', 'config')).split(delimiter);
  const paths = kubeconfig === undefined ? searched.filter((path) => existsSync(path)) : [kubeconfig];
  const pod = paths.length === 0 && !overrides?.cluster.server && podKubeconfig();
  const files = pod ? [pod] : paths.map(readKubeconfig);
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: context ?? files.map(({ currentContext }) => currentContext).find(Boolean),
  });
  if (overrides) override(config, overrides);
  if (config.getCurrentCluster()) return config;
  if (files.length === 0)
    throw new CannotRun(`no kubeconfig at ${searched.join(', ')}, and this is not a pod. Name one with --kubeconfig`);
  throw new CannotRun(
    config.currentContext
      ? `the kubeconfig has no context "${config.currentContext}" with a cluster`
      : 'the kubeconfig has no current context. Name one with --context',
  );
}
