import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Registry } from 'prom-client';
import { attempt } from '../files.ts';
import type { Storage } from './storage.ts';

export interface Address {
  host: string;
  port: number;
}

type Handler = (path: string, response: ServerResponse) => Promise<unknown>;

async function listen({ host, port }: Address, handle: Handler): Promise<Server> {
  const server = createServer(({ method, url = '' }, response) => {
    const handled =
      method === 'GET' ? handle(url.split('?')[0] ?? '', response) : Promise.resolve(response.writeHead(405).end());
    handled.catch(() => response.destroy());
  });
  await attempt(`cannot listen on ${host}:${port}`, () => once(server.listen(port, host), 'listening'));
  return server;
}

/** Flux takes a 404 for an artifact that is not there yet: it applies and prunes nothing, and asks again. */
export function serveArtifacts(address: Address, storage: Storage): Promise<Server> {
  return listen(address, async (path, response) => {
    const [, hash] = /^\/[^/]+\/[^/]+\/([0-9a-f]{64})\.tar\.gz$/.exec(path) ?? [];
    const file = hash && (await open(storage.pathOf(`sha256:${hash}`)).catch(() => undefined));
    if (!file) return response.writeHead(404).end();
    return pipeline(file.createReadStream(), response.writeHead(200, { 'Content-Type': 'application/gzip' }));
  });
}

/** `whyNotReady` gives nothing once it is ready. */
export function serveStatus(
  address: Address,
  registry: Registry,
  whyNotReady: () => string | undefined,
): Promise<Server> {
  return listen(address, async (path, response) => {
    if (path === '/metrics')
      return response.setHeader('Content-Type', registry.contentType).end(await registry.metrics());
    const reason = path === '/readyz' ? whyNotReady() : undefined;
    if (path !== '/healthz' && path !== '/readyz') return response.writeHead(404).end();
    return response.writeHead(reason === undefined ? 200 : 503).end(`${reason ?? 'ok'}\n`);
  });
}
