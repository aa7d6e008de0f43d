import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

/** The tests' own way to the API server, apart from the product's client. */
export class Api {
  constructor(server, ca, token) {
    this.server = server;
    this.token = token;
    this.agent = new Agent({ ca, keepAlive: true });
  }

  open(method, path, body, contentType = 'application/json', accept?) {
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      Authorization: `Bearer ${this.token}`,
      ...(accept && { Accept: accept }),
      'Content-Type': contentType,
      'Content-Length': Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) =>
      request(this.server + path, { method, headers, agent: this.agent }, resolve)
        .on('error', reject)
        .end(payload),
    );
  }

  /** Throws an error with `status` unless the reply is a success. */
  async call(...args) {
    const response = await this.open(...args);
    const content = await text(response);
    if (response.statusCode >= 300)
      throw Object.assign(new Error(`${args[0]} ${args[1]}: ${content}`), { status: response.statusCode });
    return response.headers['content-type']?.includes('json') ? JSON.parse(content) : content;
  }

  get = (path, accept?) => this.call('GET', path, undefined, undefined, accept);
  list = async (path) => (await this.get(path)).items;
  create = (path, body) => this.call('POST', path, body);
  patch = (path, body) => this.call('PATCH', path, body, 'application/merge-patch+json');
  delete = (path, options) => this.call('DELETE', path, options);

  /** Calls `listener(type, object)` for what exists and for every change. Returns a function that stops it. */
  async watch(path, listener) {
    const { items, metadata } = await this.get(path);
    for (const item of items) listener('ADDED', item);
    const response = await this.open(
      'GET',
      `${path}?watch=true&timeoutSeconds=7200&resourceVersion=${metadata.resourceVersion}`,
    );
    createInterface({ input: response })
      .on('error', () => {})
      .on('line', (line) => {
        const { type, object } = JSON.parse(line);
        listener(type, object);
      });
    return () => response.destroy();
  }
}
