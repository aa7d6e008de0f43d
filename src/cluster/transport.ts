import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import type { Cluster, User } from '@kubernetes/client-node';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { CannotRun, messageOf } from '../errors.ts';
import { plain } from '../report/plain.ts';
import { hostOf, parseProxy, proxyFromEnvironment } from './proxy.ts';

/** The way to one server, and who is asking. */
export interface Route extends https.RequestOptions {
  /** The proxy's host, for messages. */
  via?: string;
}

export interface Answer {
  status: number;
  headers: http.IncomingHttpHeaders;
  content: string;
}

const TRANSIENT_NETWORK_ERRORS = ['ECONNREFUSED', 'ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH', 'EAI_AGAIN'];

/** Whether this failure to connect may end by itself. */
export function isTransient(error: unknown): boolean {
  return TRANSIENT_NETWORK_ERRORS.includes((error as NodeJS.ErrnoException).code ?? '');
}

async function routeThrough(proxy: URL | undefined, cluster: Cluster, user: User, seconds: number): Promise<Route> {
  const url = new URL(cluster.server);
  const config = new KubeConfig();
  const skipTLSVerify = cluster.skipTLSVerify || url.protocol === 'http:';
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify, proxyUrl: proxy?.href }, user);
  // A tunnel that never opens would keep the process alive. The request's own limit comes first.
  const route: Route = { headers: {}, via: proxy?.host, timeout: proxy && (seconds + 1) * 1000 };
  await config.applyToHTTPSOptions(route);
  const agent = Object.assign(route.agent as https.Agent, { keepAlive: true });
  Object.assign(agent.options, {
    // Go takes any certificate of the bundle for an anchor, and not only a root.
    allowPartialTrustChain: true,
    // Through a SOCKS proxy, Node would check the certificate of an IP address against "localhost".
    checkServerIdentity: (_: string, certificate: PeerCertificate) =>
      checkServerIdentity(cluster.tlsServerName || hostOf(url), certificate),
  });
  return route;
}

/** Whether the server gives any reply. */
function reaches(server: string, { agent }: Route, seconds: number): Promise<boolean> {
  return exchange(server, { agent, method: 'HEAD', signal: AbortSignal.timeout(seconds * 1000) }).then(
    () => true,
    () => false,
  );
}

/** Without a user the client library would leave out the certificate authority too. */
export async function routeTo(cluster: Cluster, seconds: number, user: User = { name: 'anonymous' }): Promise<Route> {
  const { server, proxyUrl, skipTLSVerify } = cluster;
  const named = proxyUrl || proxyFromEnvironment(new URL(server));
  if (!named) return routeThrough(undefined, cluster, user, seconds);
  const proxy = parseProxy(named);
  const route = proxy && (await routeThrough(proxy, cluster, user, seconds));
  // HTTPS_PROXY is often set for downloads alone. The certificate shows that a direct way leads to the same server.
  if (!proxyUrl && !skipTLSVerify && !(route && (await reaches(server, route, seconds)))) {
    const direct = await routeThrough(undefined, cluster, user, seconds);
    if (await reaches(server, direct, seconds)) {
      const host = hostOf(new URL(server));
      console.error(plain(`syncguard: HTTPS_PROXY does not reach ${host}, so it is not used. Add that to NO_PROXY`));
      return direct;
    }
  }
  if (route) return route;
  // The address may hold a password.
  throw new CannotRun(`${proxyUrl ? 'proxy-url' : 'HTTPS_PROXY'} is not an http://, https:// or socks5:// address`);
}

/** Gives the reply as soon as it starts. */
export function open(address: string, { via, ...options }: Route, body?: Buffer): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    // A request that still waits for its tunnel does not heed the signal.
    options.signal?.addEventListener('abort', () => reject(new Error('timed out')));
    const fail = (error: NodeJS.ErrnoException): void => {
      const cause = `${messageOf(error) || error.code}, through the proxy ${via}`;
      reject(via === undefined ? error : Object.assign(new Error(cause), { code: error.code }));
    };
    (address.startsWith('http:') ? http : https).request(address, options, resolve).on('error', fail).end(body);
  });
}

export async function exchange(address: string, route: Route, body?: Buffer): Promise<Answer> {
  const response = await open(address, route, body);
  return { status: response.statusCode ?? 0, headers: response.headers, content: await text(response) };
}
