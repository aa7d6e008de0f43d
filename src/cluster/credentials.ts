import { readFile } from 'node:fs/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Cluster, User } from './kubeconfig.ts';
import { oidcToken } from './oidc.ts';
import { runPlugin, type Plugin } from './plugin.ts';
import { routeTo, type Route } from './transport.ts';

/** What the client library would fetch otherwise than kubectl, or not at all. */
async function fetchCredentials(user: User, cluster: Cluster, seconds: number): Promise<Partial<User>> {
  if (user.tokenFile) return { authProvider: undefined, token: (await readFile(user.tokenFile, 'utf8')).trim() };
  if (user.token) return { authProvider: undefined };
  if ((user.authProvider as { name?: string } | undefined)?.name === 'oidc')
    return { authProvider: undefined, token: await oidcToken(user, seconds) };
  return user.exec ? runPlugin(user.exec as Plugin, cluster, seconds) : {};
}

/** The client library sends only the user's name. */
function impersonationOf({ impersonateUid, impersonateGroups = [], impersonateExtra = [] }: User): object {
  const asked: [string, string[]][] = [
    ['Uid', impersonateUid ? [impersonateUid] : []],
    ['Group', impersonateGroups],
    ...impersonateExtra.map(([key, values]): [string, string[]] => [`Extra-${encodeURIComponent(key)}`, values]),
  ];
  // Node writes a header as Latin-1, and the server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(asked.map(([name, values]) => [`Impersonate-${name}`, values.map(asBytes)]));
}

/** The current context's TLS settings and credentials. Each call reads the token file or runs the plugin anew. */
export async function requestOptions(config: KubeConfig, seconds: number): Promise<Route> {
  const cluster = config.getCurrentCluster() as Cluster;
  const user: User | null = config.getCurrentUser();
  // As behind "kubectl proxy". Credentials never go over plain HTTP unless the kubeconfig waives TLS.
  if (!user || (cluster.server.startsWith('http:') && !cluster.skipTLSVerify)) return routeTo(cluster, seconds);
  const fetched = await fetchCredentials(user, cluster, seconds);
  const route = await routeTo(cluster, seconds, { ...user, exec: undefined, ...fetched });
  return { ...route, headers: { ...(route.headers as object), ...impersonationOf(user) } };
}
