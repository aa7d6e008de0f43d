import type http from 'node:http';
import type https from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { CannotRun, messageOf } from '../errors.ts';
import { child, isMapping, toJson, valueAt, type Mapping, type Value } from '../manifests/value.ts';
import { ApiError, hasStatus } from './api-error.ts';
import { requestOptions } from './credentials.ts';
import { loadKubeconfig, namespaceOf, type ClusterChoice } from './kubeconfig.ts';
import { exchange, isTransient, open } from './transport.ts';

const PAGE_SIZE = 500;
const MAX_ATTEMPTS = 5;
const MAX_RETRY_AFTER_SECONDS = 30;

const CAUSES: Readonly<Record<number, string>> = {
  401: 'unauthorized: the credentials were not accepted',
  403: 'forbidden',
  410: 'the page token expired again and again',
  429: 'too many requests, even after waiting as the server asked',
};

class ConnectionLost extends CannotRun {}

/** Whether to keep an item, or the part of it to keep. */
export type ItemFilter = (item: Mapping) => boolean | Mapping;

interface Reply {
  status: number;
  retryAfter: number;
  body: Value;
  warning?: string;
}

/** Node joins the headers, each of which is `299 - "text"`. */
function warningsIn(header = ''): string[] {
  const texts = Buffer.from(header, 'latin1')
    .toString()
    .matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...texts].map(([, text = '']) => text.replace(/\\(.)/g, '$1'));
}

export interface ClientOptions extends ClusterChoice {
  /** Seconds, for each request. */
  requestTimeout?: number;
}

/** JSON requests to one cluster. Only a 2xx reply is ever a result. */
export class Client {
  readonly context: string;
  readonly server: string;
  /** Where kubectl would put an object that names no namespace. */
  readonly namespace: string;
  private readonly seconds: number;
  private credentials?: Promise<https.RequestOptions>;

  constructor(
    options: ClientOptions,
    readonly config: KubeConfig = loadKubeconfig(options),
  ) {
    this.context = this.config.currentContext;
    this.server = (this.config.getCurrentCluster()?.server ?? '').replace(/\/$/, '');
    this.namespace = namespaceOf(this.config);
    this.seconds = options.requestTimeout ?? 30;
  }

  async request(method: string, path: string, body?: Value, contentType?: string): Promise<Mapping> {
    return (await this.requestWithWarnings(method, path, body, contentType)).body;
  }

  async requestWithWarnings(
    method: string,
    path: string,
    body?: Value,
    contentType = 'application/json',
  ): Promise<{ body: Mapping; warnings: string[] }> {
    for (let attempt = 1, isRenewed = false; ; attempt++) {
      const credentials = (this.credentials ??= this.authenticate());
      let reply: Reply;
      try {
        reply = await this.send(await credentials, method, path, body, contentType);
      } catch (error) {
        // A server may close a kept-alive connection just as it is used again.
        if (error instanceof ConnectionLost && method === 'GET' && attempt < MAX_ATTEMPTS) continue;
        throw error;
      }
      const { status, retryAfter } = reply;
      if (status >= 200 && status < 300 && isMapping(reply.body))
        return { body: reply.body, warnings: warningsIn(reply.warning) };
      const isBusy = status === 429 || (status >= 500 && retryAfter > 0 && method === 'GET');
      if (isBusy && attempt < MAX_ATTEMPTS) await sleep(Math.min(retryAfter || 1, MAX_RETRY_AFTER_SECONDS) * 1000);
      else if (status === 401 && !isRenewed) {
        // A token from a plugin or a file may have run out. Parallel requests share one renewal.
        isRenewed = true;
        if (this.credentials === credentials) this.credentials = undefined;
      } else throw this.failure(method, path, reply);
    }
  }

  /** `undefined` if there is no such thing. */
  async find(path: string): Promise<Mapping | undefined> {
    try {
      return await this.request('GET', path);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Every page. If the page token expires, the list starts again, so that it is of one moment. */
  async list(path: string, keep: ItemFilter = () => true): Promise<Mapping[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        const items: Mapping[] = [];
        for (let token = ''; ;) {
          const page = await this.request(
            'GET',
            `${path}${path.includes('?') ? '&' : '?'}limit=${PAGE_SIZE}${token && `&continue=${encodeURIComponent(token)}`}`,
          );
          if (!Array.isArray(page.items)) throw this.problem(`the reply to GET ${path} is not a list`);
          for (const item of page.items.filter(isMapping)) {
            const kept = keep(item);
            if (kept) items.push(kept === true ? item : kept);
          }
          token = (valueAt(page, ['metadata', 'continue']) as string | undefined) ?? '';
          if (token === '') return items;
        }
      } catch (error) {
        if (!hasStatus(error, 410) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  /** The events of a watch, until the server or the signal ends it. */
  async *events(path: string, signal: AbortSignal): AsyncGenerator<Mapping> {
    const options = await (this.credentials ??= this.authenticate());
    const headers = { ...(options.headers as object), 'User-Agent': 'syncguard' };
    const response = await open(this.server + path, { ...options, headers, signal });
    const status = response.statusCode ?? 0;
    if (status === 401) this.credentials = undefined;
    if (status !== 200)
      throw this.failure('GET', path, { status, retryAfter: 0, body: (await json(response)) as Value });
    for await (const line of createInterface(response)) yield JSON.parse(line) as Mapping;
  }

  problem(cause: string, retryable = false): CannotRun {
    return new CannotRun(`cluster ${this.context} (${this.server}): ${cause}`, { retryable });
  }

  private failure(method: string, path: string, { status, body }: Reply): ApiError {
    const detail = child(body, 'message');
    const cause = CAUSES[status] ?? (status < 300 ? 'the reply is not JSON' : `status ${status}`);
    const said = typeof detail === 'string' && status !== 401 ? detail : undefined;
    const { message } = this.problem(
      `${method} ${path.split('?')[0]}: ${cause}${said === undefined ? '' : `: ${said}`}`,
    );
    return new ApiError(status, message, said ?? cause);
  }

  private async authenticate(): Promise<https.RequestOptions> {
    try {
      return await requestOptions(this.config, this.seconds);
    } catch (error) {
      this.credentials = undefined;
      throw this.problem(
        `cannot get credentials: ${messageOf(error).trim()}`,
        error instanceof CannotRun && error.retryable,
      );
    }
  }

  private async send(
    options: https.RequestOptions,
    method: string,
    path: string,
    body: Value | undefined,
    contentType: string,
  ): Promise<Reply> {
    const signal = AbortSignal.timeout(this.seconds * 1000);
    const payload = body === undefined ? undefined : Buffer.from(toJson(body));
    const headers = {
      ...(options.headers as http.OutgoingHttpHeaders),
      Accept: 'application/json',
      'User-Agent': 'syncguard',
      ...(payload && { 'Content-Type': contentType, 'Content-Length': payload.length }),
    };
    try {
      const response = await exchange(this.server + path, { ...options, method, headers, signal }, payload);
      const isJson = response.headers['content-type']?.includes('json');
      return {
        status: response.status,
        retryAfter: Number(response.headers['retry-after']) || 0,
        warning: response.headers.warning,
        body: isJson ? (JSON.parse(response.content) as Value) : null,
      };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const at = `${method} ${path.split('?')[0]}`;
      if (signal.aborted) throw this.problem(`${at}: timed out after ${this.seconds} s`, true);
      if (code === 'ECONNRESET' || code === 'EPIPE')
        throw new ConnectionLost(this.problem(`${at}: the connection was lost`).message, { retryable: true });
      throw this.problem(
        `${at}: ${error instanceof SyntaxError ? 'the reply is broken JSON' : messageOf(error) || code}`,
        isTransient(error),
      );
    }
  }
}
