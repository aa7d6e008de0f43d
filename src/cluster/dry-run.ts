import pLimit from 'p-limit';
import { cachedUnlessFailed } from '../collections.ts';
import { groupOf } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { hookRuns, isHook, recreationOf, skipReason } from '../kubernetes/sync-markers.ts';
import { isOpaque } from '../manifests/placeholders.ts';
import { child, textAt, type Mapping } from '../manifests/value.ts';
import type { Host } from '../rules/context.ts';
import type { Answer, Refusal } from '../rules/validity/answer.ts';
import { blindUpdate, creation, plainCreate, update, type Write } from './host-writes.ts';
import { refusalIn } from './refusals.ts';
import { pathOf, type Resource, type Resources } from './resources.ts';

const PARALLEL_REQUESTS = 8;

interface DryRunOptions {
  readSecrets: boolean;
  /** For each call of `ask`. An object whose turn comes later gets no answer. */
  seconds: number;
}

type Reply = { body: Mapping; warnings: string[]; refusal?: undefined } | { refusal: Refusal & { status: number } };

const BINDINGS = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings';

/** Asks the API server about objects, as their host would send them. Every write has `dryRun=All`. */
export class DryRun {
  private readonly limit = pLimit(PARALLEL_REQUESTS);
  private readonly discovery = new Map<string, Promise<Mapping>>();

  constructor(
    private readonly resources: Resources,
    private readonly options: DryRunOptions,
  ) {}

  /** A request that fails on its way, or times out, ends the run. */
  async ask(objects: readonly KubeObject[], host: Host): Promise<Answer[]> {
    const { seconds } = this.options;
    const deadline = Date.now() + seconds * 1000;
    const late: Refusal = { cause: 'no-answer', message: `the dry run had taken its ${seconds} s` };
    const inTime = async (object: KubeObject): Promise<Answer> =>
      Date.now() > deadline ? { object, outcome: 'refused', refusal: late } : this.answerFor(object, host);
    return Promise.all(objects.map((object) => this.limit(inTime, object))).finally(() => this.limit.clearQueue());
  }

  private async answerFor(object: KubeObject, host: Host): Promise<Answer> {
    const { type, apiVersion, kind, namespace, name } = object;
    const isAHook = isHook(object, host);
    if (skipReason(object, undefined, host) || (isAHook && !hookRuns(object, host)))
      return { object, outcome: 'skipped' };
    if (object.encrypted) return { object, outcome: 'not-sent', why: 'encrypted' };
    if ([apiVersion, kind, namespace, name].some(isOpaque)) return { object, outcome: 'not-sent', why: 'placeholder' };
    const refused = (refusal: Refusal): Answer => ({ object, outcome: 'refused', refusal });
    // In a URL these would lead to another object.
    if ([namespace, name].some((each) => /^\.\.?$/.test(each)))
      return refused({ cause: 'invalid', message: 'a name may not be "." or ".."' });
    const resource = await this.resources.find(type, apiVersion);
    if (resource?.apiVersion !== apiVersion)
      return refused({ cause: 'no-kind', message: `the cluster serves no ${kind} in ${apiVersion}` });
    if (!(await this.isStored(resource))) return { object, outcome: 'not-sent', why: 'not-stored' };
    if (object.generated || isAHook) return this.createAnew(object, resource, host);
    if (type === 'Secret' && !this.options.readSecrets) return this.applyUnread(object, resource, host);
    const found = await this.request('GET', pathOf(resource, namespace, name));
    if (!found.refusal) return this.update(object, this.resources.toObject(found.body, namespace), resource, host);
    return found.refusal.status === 404 ? this.create(object, resource, host) : refused(found.refusal);
  }

  private async create(object: KubeObject, resource: Resource, host: Host): Promise<Answer> {
    const reply = await this.send(creation(object, host), object, resource);
    if (reply.refusal) return { object, outcome: 'refused', refusal: reply.refusal };
    return { object, outcome: 'accepted', stored: object, warnings: reply.warnings };
  }

  private async update(object: KubeObject, live: KubeObject, resource: Resource, host: Host): Promise<Answer> {
    if (skipReason(object, live, host)) return { object, outcome: 'skipped' };
    if (recreationOf(object, live, host)?.always) return this.createAnew(object, resource, host);
    const write = update(object, live, host);
    const reply = await this.send(write, object, resource);
    if (reply.refusal) return this.afterRefusal(object, live, resource, host, reply.refusal, write.mayBeUnsent);
    const stored = this.resources.toObject(reply.body, object.namespace);
    return { object, outcome: 'accepted', live, stored, warnings: reply.warnings };
  }

  /** With no look at what is there, nor at what comes back. */
  private async applyUnread(object: KubeObject, resource: Resource, host: Host): Promise<Answer> {
    if (skipReason(object, object, host) || recreationOf(object, object, host)?.always)
      return this.createAnew(object, resource, host);
    const { refusal } = await this.send(blindUpdate(object, host), object, resource);
    if (!refusal) return { object, outcome: 'accepted' };
    if (refusal.status === 404) return this.create(object, resource, host);
    if (refusal.cause !== 'denied') return this.afterRefusal(object, object, resource, host, refusal);
    // Admission may quote the live values, which are not known and so cannot be hidden. A creation has none.
    const anew = await this.createAnew(object, resource, host);
    if (anew.outcome === 'refused' && anew.refusal.cause === 'denied') return { ...anew, isAnew: false };
    const [by = 'admission denied the request'] = /^.*? denied (the )?request/.exec(refusal.message) ?? [];
    const message = `${by}. Its reason is shown only with --read-secrets`;
    return this.afterRefusal(object, object, resource, host, { ...refusal, message });
  }

  /** Under force, Argo CD and Flux delete and create an object whose update is invalid. */
  private async afterRefusal(
    object: KubeObject,
    live: KubeObject,
    resource: Resource,
    host: Host,
    refusal: Refusal & { status: number },
    mayBeUnsent?: boolean,
  ): Promise<Answer> {
    const recreation = recreationOf(object, live, host);
    const marker = recreation?.marker ?? host.forcedBy;
    const setsOff = refusal.status === 422 || /is immutable|immutable field/.test(refusal.message);
    if (!setsOff || (!recreation && marker === undefined)) return { object, outcome: 'refused', refusal, mayBeUnsent };
    const anew = await this.createAnew(object, resource, host);
    return anew.outcome === 'accepted' ? { object, outcome: 'recreated', refusal, marker, live } : anew;
  }

  /** The server finds that a name is in use only after validation and admission have passed. */
  private async createAnew(object: KubeObject, resource: Resource, host: Host): Promise<Answer> {
    const reply = await this.send(plainCreate(object, host), object, resource);
    if (!reply.refusal) return { object, outcome: 'accepted', stored: object, warnings: reply.warnings };
    const { refusal } = reply;
    if (refusal.status === 409 && refusal.message.endsWith('" already exists'))
      return { object, outcome: 'accepted', stored: object };
    return { object, outcome: 'refused', refusal, isAnew: !object.generated };
  }

  /** An extension server that keeps objects in a way of its own may ignore `dryRun`. Such kinds have no storage version. */
  private async isStored({ apiVersion, plural }: Resource): Promise<boolean> {
    if (groupOf(apiVersion) === '') return true;
    const path = `/apis/${apiVersion}`;
    const { resources } = await cachedUnlessFailed(this.discovery, path, () =>
      this.resources.client.request('GET', path),
    );
    return [resources].flat().some((each) => child(each, 'name') === plural && child(each, 'storageVersionHash'));
  }

  private async send(
    { method, body, contentType, query }: Write,
    object: KubeObject,
    resource: Resource,
  ): Promise<Reply> {
    const path = pathOf(resource, object.namespace, method === 'POST' ? undefined : object.name);
    const reply = await this.request(
      method,
      `${path}?${new URLSearchParams({ ...query, dryRun: 'All' }).toString()}`,
      body,
      contentType,
    );
    return reply.refusal ? { refusal: { ...reply.refusal, parameter: await this.parameterOf(reply.refusal) } } : reply;
  }

  private async parameterOf({ message }: Refusal): Promise<string | undefined> {
    const [, binding] = /' with binding '([a-z\d][a-z\d.-]*)' denied request/.exec(message) ?? [];
    const reply = binding === undefined ? undefined : await this.request('GET', `${BINDINGS}/${binding}`);
    return reply && !reply.refusal ? textAt(reply.body, ['spec', 'paramRef', 'name']) : undefined;
  }

  private async request(...args: Parameters<Resources['client']['request']>): Promise<Reply> {
    try {
      return await this.resources.client.requestWithWarnings(...args);
    } catch (error) {
      const refusal = refusalIn(error);
      if (refusal) return { refusal };
      throw error;
    }
  }
}
