import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { version } from '../../package.json';
import { Client } from '../cluster/client.ts';
import { readControllerConfig } from '../controller/config.ts';
import { Controller } from '../controller/controller.ts';
import { log } from '../controller/log.ts';
import { serveArtifacts, serveStatus, type Address } from '../controller/servers.ts';
import { Storage } from '../controller/storage.ts';
import { CannotRun } from '../errors.ts';
import { attempt } from '../files.ts';
import type { ClusterOptions } from './options.ts';
import { EXIT } from './output.ts';

interface Options extends ClusterOptions {
  namespace?: string;
  config?: string;
  storage: string;
  listen: Address;
  statusListen: Address;
  url?: string;
  concurrency: number;
  buildTimeout: number;
  interval: number;
}

export async function controller(options: Options): Promise<never> {
  const { config, concurrency, buildTimeout: buildSeconds, interval: intervalSeconds } = options;
  if (options.url !== undefined && !(/^https?:/.test(options.url) && URL.canParse(options.url)))
    throw new CannotRun('--url must be an http:// or https:// address');
  // Left alone, V8 lets the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=100');
  const stopped = new AbortController();
  // Not just once: a library sends the signal again after its own clean-up.
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stopped.abort());
  const [client, operator] = [new Client(options), await readControllerConfig(config)];
  const storage = new Storage(resolve(options.storage));
  await attempt(`${options.storage}: cannot use it`, () => Promise.resolve(storage.open()));
  // Builds are staged there too, so that the next start removes what a kill leaves.
  process.env.TMPDIR = storage.scratch;
  const { port } = (await serveArtifacts(options.listen, storage)).address() as AddressInfo;
  const address = options.url?.replace(/\/+$/, '') ?? `http://${options.listen.host}:${port}`;
  const namespace = options.namespace ?? client.namespace;
  const running = new Controller(client, storage, operator, {
    namespace,
    config,
    address,
    concurrency,
    buildSeconds,
    intervalSeconds,
  });
  const status = await serveStatus(options.statusListen, running.metrics.registry, () => running.whyNotReady());
  log('info', 'started', {
    version,
    namespace,
    artifacts: address,
    statusPort: (status.address() as AddressInfo).port,
  });
  await running.runUntil(stopped.signal);
  log('info', 'stopped');
  // A build that is still running is of no use, and ends with this process.
  return process.exit(EXIT.passed);
}
