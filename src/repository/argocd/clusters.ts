import { sortBy } from '../../collections.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { dataOf } from '../flux/data.ts';
import type { Scope } from '../plan.ts';

export const IN_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };
const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

interface Cluster {
  name: string;
  server: string;
  project?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

function clusterIn(secret: KubeObject): Cluster[] {
  const { labels, annotations } = secret;
  if (labels.get(SECRET_TYPE) !== 'cluster') return [];
  const data = dataOf(secret);
  // Its name and its address may be encrypted, while its labels are not.
  const [name = secret.name, server = `https://${name}`] = [data.get('name'), data.get('server')];
  const metadata = { labels: Object.fromEntries(labels), annotations: Object.fromEntries(annotations) };
  return [{ name, server, project: data.get('project'), ...metadata }];
}

/** Those that are registered with Argo CD, as far as the repository and the config tell. */
export function registeredClusters(scope: Scope): Cluster[] {
  const { repository } = scope;
  const deployed = scope.all('Secret').flatMap(clusterIn);
  const secrets = deployed.length > 0 ? deployed : repository.writtenOfType('Secret').flatMap(clusterIn);
  const configured = (repository.config.clusters ?? []).map((each) => ({
    ...each,
    labels: { [SECRET_TYPE]: 'cluster', ...each.labels },
  }));
  return sortBy(new Map([...secrets, ...configured].map((each) => [each.name, each])).values(), ({ name }) => name);
}

/** `undefined` for the cluster that Argo CD itself runs in. */
export function destinationOf(application: KubeObject, scope: Scope): string | undefined {
  const [name, address] = ['name', 'server'].map((key) => fieldsOf(application).at(`spec.destination.${key}`).string());
  const bare = (url: string | undefined): string | undefined => url?.replace(/(:443)?\/*$/, '');
  if (name === IN_CLUSTER.name || bare(address) === IN_CLUSTER.server) return undefined;
  const cluster = registeredClusters(scope).find((each) =>
    name ? each.name === name : bare(each.server) === bare(address),
  );
  return bare(cluster?.server) === IN_CLUSTER.server ? undefined : (cluster?.name ?? (name || bare(address)));
}
