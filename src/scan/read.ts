import pLimit from 'p-limit';
import { hasStatus } from '../cluster/api-error.ts';
import { pathOf, type Resource, type Resources } from '../cluster/resources.ts';
import { flatMap, unique } from '../collections.ts';
import { CannotRun, resultOrFailure } from '../errors.ts';
import { isClusterScoped } from '../kubernetes/api-types.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { selectorReader } from '../kubernetes/selectors/selector.ts';
import { workloadOf } from '../kubernetes/workloads/workload.ts';
import type { Settings } from '../rules/context.ts';
import { CALLER_TYPES, isPresent, judgedTypes, scannedTypes, slim } from './kinds.ts';

const PARALLEL_REQUESTS = 8;
const NAMESPACES: Resource = { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces', namespaced: false };

/** One kind that was not read, or not all of it. */
export interface Gap {
  type: string;
  /** Absent where that holds for all that was to be scanned or, with `unlisted`, for all but the context's. */
  namespace?: string;
  /** `unlisted`: it may not be listed cluster-wide, and neither may the namespaces. */
  cause: 'forbidden' | 'unlisted' | 'failed';
  error: CannotRun;
}

export interface Reading {
  objects: readonly KubeObject[];
  gaps: readonly Gap[];
  /** Those in which pods, and something that selects them, were read. */
  namespaces: readonly string[];
}

interface Listed {
  type: string;
  /** Empty for all of them. */
  namespace: string;
  objects: readonly KubeObject[];
}

const isForbidden = (outcome: unknown): outcome is CannotRun => hasStatus(outcome, 403);

class Reader {
  readonly lists: Listed[] = [];
  readonly gaps: Gap[] = [];
  private readonly limit = pLimit(PARALLEL_REQUESTS);

  constructor(
    private readonly cluster: Resources,
    private readonly settings: Settings,
  ) {}

  /** In one list if it may, and else in one for each of `parts`. */
  async read(type: string, namespace: string, parts: readonly string[], arePartsAll: boolean): Promise<void> {
    const resource = await resultOrFailure(() => this.cluster.find(type));
    if (resource instanceof CannotRun) return this.miss(type, '', resource);
    const failure = resource && (await this.list(type, resource, namespace));
    if (!resource || !failure) return;
    if (!isForbidden(failure) || !resource.namespaced) return this.miss(type, '', failure);
    if (namespace !== '') return this.miss(type, namespace, failure);
    if (!arePartsAll) this.gaps.push({ type, cause: 'unlisted', error: failure });
    await Promise.all(
      parts.map(async (part) => {
        const error = await this.list(type, resource, part);
        if (error) this.miss(type, part, error);
      }),
    );
  }

  private miss(type: string, namespace: string, error: CannotRun): void {
    this.gaps.push({
      type,
      namespace: namespace || undefined,
      cause: isForbidden(error) ? 'forbidden' : 'failed',
      error,
    });
  }

  private async list(type: string, resource: Resource, namespace: string): Promise<CannotRun | undefined> {
    const listed = await resultOrFailure(() =>
      this.limit(() => this.cluster.list(resource, namespace, (item) => isPresent(type, item) && slim(type, item))),
    );
    if (listed instanceof CannotRun) return listed;
    this.lists.push({ type, namespace, objects: listed.filter((object) => this.isLegible(object)) });
    return undefined;
  }

  /** A custom resource may hold anything, and one tenant's mistake must not stop the scan. */
  private isLegible(object: KubeObject): boolean {
    try {
      if (object.type !== 'Pod') workloadOf(object);
      selectorReader(this.settings.locations)(object);
      return true;
    } catch (error) {
      if (!(error instanceof CannotRun)) throw error;
      this.miss(object.type, object.namespace, error);
      return false;
    }
  }
}

async function listNamespaces(cluster: Resources): Promise<string[] | undefined> {
  const listed = await resultOrFailure(() => cluster.list(NAMESPACES, '', (item) => slim('Namespace', item)));
  return listed instanceof CannotRun ? undefined : listed.map(({ name }) => name);
}

/** A list in a namespace that does not exist is empty, and no error. */
async function requireNamespace({ client }: Resources, namespace: string): Promise<void> {
  const found = await resultOrFailure(() => client.find(pathOf(NAMESPACES, '', namespace)));
  if (found === undefined) throw client.problem(`there is no namespace ${namespace}`);
  if (found instanceof CannotRun)
    throw client.problem(`nothing is in the namespace ${namespace}, and whether it exists could not be read`);
}

/** Reads one namespace, or all that it may. It fails only where nothing could be judged. */
export async function readCluster(cluster: Resources, settings: Settings, namespace?: string): Promise<Reading> {
  // An unreachable cluster is one failure, and not one for each kind.
  await cluster.find('Service');
  const known = namespace === undefined ? await listNamespaces(cluster) : [namespace];
  const parts = known ?? [cluster.client.namespace];
  const types = scannedTypes(settings).filter(
    (type) => namespace === undefined || !isClusterScoped(type) || CALLER_TYPES.includes(type),
  );
  const reader = new Reader(cluster, settings);
  await Promise.all(types.map((type) => reader.read(type, namespace ?? '', parts, known !== undefined)));

  const objects = flatMap(reader.lists, (each) => each.objects);
  const inhabited = new Set(objects.map((each) => each.namespace).filter(Boolean));
  const needed = [['Pod'], judgedTypes(settings).filter((type) => !isClusterScoped(type))];
  const readIn = needed.map(
    (some) => new Set(reader.lists.filter(({ type }) => some.includes(type)).map((each) => each.namespace)),
  );
  const namespaces = unique([...parts, ...inhabited]).filter((each) =>
    readIn.every((places) => places.has('') || places.has(each)),
  );
  if (namespaces.length === 0) {
    const { error } = ['Pod', 'Service'].flatMap(
      (type) => reader.gaps.findLast((gap) => gap.type === type) ?? [],
    )[0] as Gap;
    throw new CannotRun(`nothing could be scanned: ${error.message}`, error);
  }
  if (inhabited.size === 0 && (namespace !== undefined || !known)) await requireNamespace(cluster, parts[0] as string);
  return { objects, gaps: reader.gaps, namespaces };
}
