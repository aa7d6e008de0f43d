import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { Cluster, User } from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { CannotRun } from '../errors.ts';
import { runPlugin, type Plugin } from './plugin.ts';

async function resolveUser(user: User, cluster: Cluster, seconds: number): Promise<User> {
  const tokenFile = (user.authProvider as { config?: { tokenFile?: string } } | undefined)?.config?.tokenFile;
  if (tokenFile)
    return { ...user, exec: undefined, authProvider: undefined, token: (await readFile(tokenFile, 'utf8')).trim() };
  const plugin = user.exec as Plugin | undefined;
  if (!plugin) return user;
  return { ...user, exec: undefined, ...(!user.token && (await runPlugin(plugin, cluster, seconds))) };
}

/** The current context's TLS settings and credentials. Each call reads the token file or runs the plugin anew. */
export async function requestOptions(config: KubeConfig, seconds: number): Promise<RequestOptions> {
  const cluster = config.getCurrentCluster() as Cluster;
  // As behind "kubectl proxy". Credentials never go over plain HTTP unless the kubeconfig waives TLS.
  const isPlain = cluster.server.startsWith('http:') && !cluster.skipTLSVerify;
  // Without a user the client would leave out the certificate authority too.
  const user = (!isPlain && config.getCurrentUser()) || { name: 'anonymous' };
  const resolved = new KubeConfig();
  resolved.loadFromClusterAndUser(
    isPlain ? { ...cluster, skipTLSVerify: true } : cluster,
    await resolveUser(user, cluster, seconds),
  );
  const options: RequestOptions = { headers: {} };
  let timer: NodeJS.Timeout | undefined;
  // An auth provider may go to the network for a new token.
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new CannotRun(`timed out after ${seconds} s`, { retryable: true })),
      seconds * 1000,
    );
  });
  await Promise.race([resolved.applyToHTTPSOptions(options), expiry]).finally(() => clearTimeout(timer));
  Object.assign(options.agent as object, { keepAlive: true });
  return options;
}
