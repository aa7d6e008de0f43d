// All that the controller writes, but for its lease: ExternalArtifacts and Events.
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../cluster/client.ts';
import { pathOf, Resources } from '../cluster/resources.ts';
import { CannotRun, messageOf } from '../errors.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt, type Mapping, type Value } from '../manifests/value.ts';
import { SOURCE_GROUP } from '../repository/flux/sources.ts';
import { artifactOf, conditionOf, ORIGIN, SOURCE_REVISION, type Artifact, type Condition } from './flux-objects.ts';
import { log } from './log.ts';
import type { Stored } from './storage.ts';

const ARTIFACTS = {
  apiVersion: `${SOURCE_GROUP}/v1`,
  kind: 'ExternalArtifact',
  plural: 'externalartifacts',
  namespaced: true,
};
const EVENTS = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true };
const [MANAGED_BY, MANAGER] = ['app.kubernetes.io/managed-by', 'syncguard'];
const MAX_EVENT_LENGTH = 1024;

export const isOurs = (artifact: KubeObject): boolean => artifact.labels.get(MANAGED_BY) === MANAGER;

const versionOf = (body: Mapping): Value | undefined => valueAt(body, ['metadata', 'resourceVersion']);
const now = (): string => new Date().toISOString().replace(/\.\d+/, '');
const referenceTo = ({ apiVersion, kind, name, body }: KubeObject): Mapping => ({
  ...{ apiVersion, kind, name },
  uid: valueAt(body, ['metadata', 'uid']),
});

export interface Published extends Stored {
  revision: string;
  origin: Artifact;
}

export class Publisher {
  constructor(
    private readonly client: Client,
    /** Where Flux reaches the artifacts. */
    private readonly address: string,
    private readonly mayWrite: () => boolean,
  ) {}

  /** The watch's copy counts only if it has caught up with our own last write. */
  async read(
    { namespace, name }: KubeObject,
    watched: KubeObject | undefined,
    written: Value | undefined,
  ): Promise<KubeObject | undefined> {
    if (watched && versionOf(watched.body) === written) return watched;
    const body = await this.client.find(pathOf(ARTIFACTS, namespace, name));
    return body && new Resources(this.client).toObject(body, namespace);
  }

  async remove({ namespace, name, body }: KubeObject): Promise<void> {
    const preconditions = { uid: valueAt(body, ['metadata', 'uid']) };
    await this.write('DELETE', pathOf(ARTIFACTS, namespace, name), { preconditions });
  }

  /** With nothing `published`, the artifact stays as it is. Nothing is written if nothing would change. Gives its version. */
  async update(
    kustomization: KubeObject,
    existing: KubeObject | undefined,
    conditions: readonly Condition[],
    published?: Published,
  ): Promise<Value | undefined> {
    const { namespace, name } = kustomization;
    const body = await this.owned(kustomization, existing);
    const timed = conditions.map((each) => {
      const before = conditionOf(existing, each.type);
      return { ...each, lastTransitionTime: (before?.status === each.status && before.lastTransitionTime) || now() };
    });
    const artifact = published ? this.describe(kustomization, published, existing) : this.moved(existing);
    const status = { ...(artifact && { artifact }), conditions: timed };
    if (isDeepStrictEqual(status, body.status)) return versionOf(body);
    return versionOf(await this.write('PUT', `${pathOf(ARTIFACTS, namespace, name)}/status`, { ...body, status }));
  }

  /** On the Kustomization, where `flux events` and `kubectl describe` show it. Losing one stops nothing. */
  async tell(kustomization: KubeObject, type: 'Normal' | 'Warning', reason: string, message: string): Promise<void> {
    const { namespace, name } = kustomization;
    const event = {
      metadata: { generateName: `${name}.syncguard.`.slice(0, 200) },
      involvedObject: { ...referenceTo(kustomization), namespace },
      ...{ type, reason, count: 1, firstTimestamp: now(), lastTimestamp: now() },
      message: message.slice(0, MAX_EVENT_LENGTH),
      source: { component: MANAGER },
    };
    await this.write('POST', pathOf(EVENTS, namespace), event).catch((error: unknown) =>
      log('warn', 'an Event was not recorded', { namespace, name, error: messageOf(error) }),
    );
  }

  /** Kubernetes deletes it with its Kustomization. */
  private async owned(kustomization: KubeObject, existing: KubeObject | undefined): Promise<Mapping> {
    const { namespace, name, apiVersion, kind } = kustomization;
    const ownerReferences = [referenceTo(kustomization)];
    if (existing && valueAt(existing.body, ['metadata', 'ownerReferences', 0, 'uid']) === ownerReferences[0]?.uid)
      return existing.body;
    // It may be on its way out with an earlier Kustomization of this name.
    if (existing) await this.remove(existing);
    return this.write('POST', pathOf(ARTIFACTS, namespace), {
      apiVersion: ARTIFACTS.apiVersion,
      kind: ARTIFACTS.kind,
      metadata: { name, labels: { [MANAGED_BY]: MANAGER }, ownerReferences },
      spec: { sourceRef: { apiVersion, kind, name } },
    });
  }

  private describe(
    { namespace, name }: KubeObject,
    { digest, size, revision, origin }: Published,
    existing: KubeObject | undefined,
  ): Mapping {
    const path = `${namespace}/${name}/${digest.split(':')[1]}.tar.gz`;
    const since =
      artifactOf(existing)?.digest === digest && valueAt(existing?.body, ['status', 'artifact', 'lastUpdateTime']);
    const metadata = {
      ...origin.metadata,
      [ORIGIN]: origin.metadata?.[ORIGIN] ?? origin.revision,
      [SOURCE_REVISION]: origin.revision,
    };
    return { path, url: `${this.address}/${path}`, revision, digest, size, metadata, lastUpdateTime: since || now() };
  }

  /** The artifact that stays, at the address that this process serves it on. */
  private moved(existing: KubeObject | undefined): Mapping | undefined {
    const artifact = valueAt(existing?.body, ['status', 'artifact']) as Mapping | undefined;
    return artifact && { ...artifact, url: `${this.address}/${artifact.path as string}` };
  }

  private write(method: string, path: string, body: Value): Promise<Mapping> {
    if (!this.mayWrite())
      return Promise.reject(new CannotRun('this process no longer holds the lease', { retryable: true }));
    return this.client.request(method, path, body);
  }
}
