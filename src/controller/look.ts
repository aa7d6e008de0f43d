import type { Client, ItemFilter } from '../cluster/client.ts';
import { pathOf, Resources, type Resource } from '../cluster/resources.ts';
import { cachedUnlessFailed, groupBy } from '../collections.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt, type Mapping } from '../manifests/value.ts';
import { capabilityFlags } from '../render/kustomize-plan.ts';

/** With this many runs waiting, one list of all namespaces is cheaper than one for each. */
const BUSY = 10;
/** A kind with more objects is listed by namespace, so that memory does not grow with the cluster. */
const MAX_SHARED_OBJECTS = 2000;
const MAX_AGE_SECONDS = 10;

export interface Access {
  verb: 'get' | 'list';
  group: string;
  resource: string;
  /** Empty for all. */
  namespace: string;
  name?: string;
}

/** The cluster as it is from one moment on. Runs that were asked for before that moment share what it reads. */
export class Look extends Resources {
  readonly startedAt = performance.now();
  private readonly shared = new Map<string, Promise<Map<unknown, Mapping[]> | undefined>>();
  private readonly reviews = new Map<string, Promise<boolean>>();
  private readonly flags = new Map<'', Promise<string[]>>();

  constructor(
    client: Client,
    private readonly isBusy: boolean,
  ) {
    super(client);
  }

  override async list(
    resource: Resource,
    namespace: string,
    keep: ItemFilter = () => true,
    query = '',
  ): Promise<KubeObject[]> {
    const byNamespace =
      this.isBusy && query === '' && resource.namespaced && namespace !== '' && (await this.listShared(resource));
    if (!byNamespace) return super.list(resource, namespace, keep, query);
    const { apiVersion, kind } = resource;
    const items = byNamespace.get(namespace) ?? [];
    return items.filter(keep).map((item) => this.toObject({ apiVersion, kind, ...item }, namespace));
  }

  /** Asks the API server, which stores nothing of it. */
  allows(namespace: string, account: string, resourceAttributes: Access): Promise<boolean> {
    const user = `system:serviceaccount:${namespace}:${account}`;
    const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'];
    const spec = { user, groups, resourceAttributes: { ...resourceAttributes } };
    return cachedUnlessFailed(this.reviews, JSON.stringify(spec), async () => {
      const review = await this.client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
      return valueAt(review, ['status', 'allowed']) === true;
    });
  }

  /** What tells a chart of this cluster. */
  chartFlags(): Promise<string[]> {
    return cachedUnlessFailed(this.flags, '', async () => {
      const [kubeVersion, apiVersions] = await Promise.all([this.version(), this.apiVersions()]);
      return capabilityFlags({ kubeVersion, apiVersions });
    });
  }

  private listShared(resource: Resource): Promise<Map<unknown, Mapping[]> | undefined> {
    const path = pathOf(resource, '');
    return cachedUnlessFailed(this.shared, path, async () => {
      const page = await this.client.request('GET', `${path}?limit=${MAX_SHARED_OBJECTS}`);
      if (valueAt(page, ['metadata', 'continue'])) return undefined;
      return groupBy(page.items as Mapping[], (item) => valueAt(item, ['metadata', 'namespace']));
    });
  }
}

export class Looks {
  private latest?: Look;
  private expiry?: NodeJS.Timeout;

  constructor(private readonly client: Client) {}

  /** One that began no earlier. `waiting` is how many other runs could share it. */
  since(askedAt: number, waiting: number): Look {
    if (this.latest && this.latest.startedAt > askedAt) return this.latest;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => (this.latest = undefined), MAX_AGE_SECONDS * 1000).unref();
    return (this.latest = new Look(this.client, waiting >= BUSY));
  }
}
