import { cachedUnlessFailed, unique } from '../collections.ts';
import { orNothing } from '../errors.ts';
import { groupOf, splitType } from '../kubernetes/api-types.ts';
import { toObject, type KubeObject } from '../kubernetes/objects.ts';
import type { Mapping } from '../manifests/value.ts';
import type { Client, ItemFilter } from './client.ts';

/** A kind as one cluster serves it. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

interface Group {
  name: string;
  preferredVersion: { groupVersion: string };
  versions: { groupVersion: string }[];
}

const rootOf = (apiVersion: string): string => `/${groupOf(apiVersion) === '' ? 'api' : 'apis'}/${apiVersion}`;

export function pathOf({ apiVersion, plural, namespaced }: Resource, namespace: string, name?: string): string {
  const steps = [namespaced && namespace !== '' ? ['namespaces', namespace] : [], plural, name ?? []].flat();
  return `${rootOf(apiVersion)}/${steps.map(encodeURIComponent).join('/')}`;
}

/** Finds kinds by the cluster's discovery documents, asking for each document once. Make one for each run. */
export class Resources {
  private readonly discovery = new Map<string, Promise<Mapping>>();

  constructor(readonly client: Client) {}

  /** In `preferred` if the cluster has that version. `undefined` if it does not serve the kind. */
  async find(type: string, preferred?: string): Promise<Resource | undefined> {
    const { group, kind } = splitType(type);
    const served = (await this.readGroups()).find(({ name }) => name === group);
    const listed = served ? [served.preferredVersion, ...served.versions] : [];
    const versions = group === '' ? ['v1'] : listed.map(({ groupVersion }) => groupVersion);
    for (const apiVersion of unique([...versions.filter((each) => each === preferred), ...versions])) {
      const resource = (await this.readVersion(apiVersion)).find((each) => each.kind === kind);
      if (resource) return resource;
    }
    return undefined;
  }

  /** An empty namespace means all of them. */
  async list(resource: Resource, namespace: string, keep?: ItemFilter, query = ''): Promise<KubeObject[]> {
    const items = await this.client.list(pathOf(resource, namespace) + query, keep);
    return items.map((item) =>
      this.toObject({ apiVersion: resource.apiVersion, kind: resource.kind, ...item }, namespace),
    );
  }

  /** Those of them that exist. It takes `get` where a list takes `list`, and a request for each. */
  async getEach(resource: Resource, namespace: string, names: readonly string[]): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for (const name of unique(names)) {
      const body = await this.client.find(pathOf(resource, namespace, name));
      if (body?.kind === resource.kind) objects.push(this.toObject(body, namespace));
    }
    return objects;
  }

  /** Each group's versions and their kinds, as Helm tells a chart of them. It too goes on without a group that is down. */
  async apiVersions(): Promise<string[]> {
    const versions = (await this.readGroups()).flatMap((group) => group.versions.map((each) => each.groupVersion));
    const kindsOf = async (version: string): Promise<string[]> => {
      const resources = await this.readVersion(version).catch(orNothing);
      return [version, ...resources.map(({ kind }) => `${version}/${kind}`)];
    };
    return (await Promise.all(['v1', ...versions].map(kindsOf))).flat().sort();
  }

  /** Such as `v1.34.3`. */
  async version(): Promise<string | undefined> {
    const { gitVersion } = await this.discover('/version');
    return typeof gitVersion === 'string' ? gitVersion : undefined;
  }

  openApi(apiVersion: string): Promise<Mapping> {
    return this.discover(`/openapi/v3${rootOf(apiVersion)}`);
  }

  toObject(body: Mapping, namespace: string): KubeObject {
    return toObject(body, { document: `cluster ${this.client.context}`, path: [] }, namespace);
  }

  private discover(path: string): Promise<Mapping> {
    return cachedUnlessFailed(this.discovery, path, () => this.client.request('GET', path));
  }

  private async readGroups(): Promise<Group[]> {
    const { groups } = await this.discover('/apis');
    if (!Array.isArray(groups)) throw this.client.problem('this is not a Kubernetes API server');
    return groups as unknown as Group[];
  }

  private async readVersion(apiVersion: string): Promise<Resource[]> {
    const { resources } = await this.discover(rootOf(apiVersion));
    return ((resources ?? []) as { name: string; kind: string; namespaced: boolean }[])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }
}
