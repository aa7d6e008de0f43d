// What an AppProject lets its Applications reach, as Argo CD decides it.
import picomatch from 'picomatch';
import type { Listing } from '../../cluster/listing.ts';
import { isClusterScoped, splitType } from '../../kubernetes/api-types.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { matches, readLabelSelector } from '../../kubernetes/selectors/query.ts';
import { soleDocument } from '../../manifests/documents.ts';
import { Field } from '../../manifests/field.ts';

/** A cluster as Argo CD knows it. */
export interface KnownCluster {
  name: string;
  server: string;
  project?: string;
}

function fits(pattern = '', text: string): boolean {
  if (pattern === '*' || pattern === text) return true;
  return pattern !== '' && picomatch(pattern, { bash: true, dot: true, nonegate: true, noextglob: true })(text);
}

const denies = (pattern = ''): boolean => pattern.startsWith('!');
const admits = (pattern = '', text: string): boolean =>
  denies(pattern) ? !fits(pattern.slice(1), text) : fits(pattern, text);

/** The global projects that Argo CD's settings lay over this one, by name. */
export function globalProjectsOf(project: KubeObject, settings: KubeObject | undefined): string[] {
  const text = settings && fieldsOf(settings).at('data.globalProjects').string();
  const name = 'globalProjects in argocd-cm';
  const entries = new Field(soleDocument({ name, text: text ?? '' })?.value, [], { document: name, path: [] }, '');
  return entries
    .items()
    .filter((entry) => matches(readLabelSelector(entry.key('labelSelector')), project.labels))
    .flatMap((entry) => entry.key('projectName').string() ?? []);
}

export class Project {
  constructor(
    readonly own: KubeObject,
    private readonly globals: readonly KubeObject[] = [],
  ) {}

  private entries(list: string): Record<string, string | undefined>[] {
    return [this.own, ...this.globals]
      .flatMap((each) => fieldsOf(each).each(`spec.${list}[]`))
      .map((entry) => Object.fromEntries(entry.stringMap()));
  }

  permits(cluster: KnownCluster, namespace: string): boolean {
    const isScoped = fieldsOf(this.own).at('spec.permitOnlyProjectScopedClusters').boolean();
    if (isScoped && cluster.project !== this.own.name) return false;
    const verdicts = this.entries('destinations').map((entry) => {
      const [byName, byServer] = [admits(entry.name, cluster.name), admits(entry.server, cluster.server)];
      const byNamespace = admits(entry.namespace, namespace);
      if ((byName || byServer) && byNamespace) return 'allowed';
      const isDenied =
        (!byName && denies(entry.name)) ||
        (!byServer && denies(entry.server) && byNamespace) ||
        (!byNamespace && denies(entry.namespace) && byServer);
      return isDenied ? 'denied' : undefined;
    });
    return verdicts.includes('allowed') && !verdicts.includes('denied');
  }

  private permitsEverywhere(cluster: KnownCluster): boolean {
    const patterns = this.entries('destinations').map(({ namespace }) => namespace);
    // No pattern but * matches a text that is no namespace's name.
    return !patterns.some(denies) && this.permits(cluster, '#'.repeat(64));
  }

  private permitsClusterScoped(type: string, name: string): boolean {
    const { group, kind } = splitType(type);
    const isIn = (list: string): boolean =>
      this.entries(list).some(
        (each) => fits(each.group, group) && fits(each.kind, kind) && fits(each.name || '*', name),
      );
    return isIn('clusterResourceWhitelist') && !isIn('clusterResourceBlacklist');
  }

  /** Whether its tenant may learn what this list holds. */
  mayRead(cluster: KnownCluster, { type, namespace, names, ...listing }: Listing): boolean {
    const isOfNoNamespace = listing.isClusterScoped === true || (namespace === '' && isClusterScoped(type));
    if (names && isOfNoNamespace) return names.every((name) => this.permitsClusterScoped(type, name));
    if (namespace !== '') return this.permits(cluster, namespace);
    return this.permitsEverywhere(cluster);
  }
}
