// Argo CD does not tell a plugin where its output goes. The Application does.
import { liveBaseline, type BaselineReader } from '../../apps/baselines.ts';
import { Client } from '../../cluster/client.ts';
import { loadKubeconfig } from '../../cluster/kubeconfig.ts';
import { pathOf, Resources } from '../../cluster/resources.ts';
import { CannotRun, reworded } from '../../errors.ts';
import { globs } from '../../globs.ts';
import { syncOf, type ApplicationSync } from '../../kubernetes/argocd-sync.ts';
import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { IN_CLUSTER } from '../../repository/argocd/clusters.ts';
import type { AppIdentity } from './identity.ts';
import type { LiveOptions } from './live-options.ts';
import { globalProjectsOf, Project, type KnownCluster } from './project.ts';

/** Argo CD allows 60 s for a whole render. */
const REQUEST_SECONDS = 10;

const argo = (kind: string, plural: string): Parameters<typeof pathOf>[0] => ({
  ...{ apiVersion: 'argoproj.io/v1alpha1', kind, plural },
  namespaced: true,
});
const APPLICATIONS = argo('Application', 'applications');
const PROJECTS = argo('AppProject', 'appprojects');
const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };

/** Empty for a cluster that the operator leaves to locks. */
export interface Destination {
  name?: string;
  baseline?: BaselineReader;
}

type Whereabouts =
  | { type: 'known'; destination: Destination; sync?: ApplicationSync }
  /** Argo CD renders an Application once before it stores it, and keeps that result for the first sync. */
  | { type: 'not-created'; candidates: Destination[] };

type Reachable = KnownCluster & { context: string };

const bare = (server: string): string => server.replace(/\/+$/, '');

function clustersOf({ kubeconfig, clusters }: LiveOptions): Reachable[] {
  const config = loadKubeconfig({ kubeconfig });
  const described = clusters.map((each) => ({ ...each, context: each.context ?? each.name }));
  const others = config.contexts
    .filter(({ name }) => !described.some((each) => each.context === name || each.name === name))
    .map(({ name }): (typeof described)[number] => ({ name, context: name }));
  return [...described, ...others].map((each) => {
    const own = config.getCluster(config.getContextObject(each.context)?.cluster ?? '')?.server;
    if (own === undefined) throw new CannotRun(`the sidecar's kubeconfig has no context "${each.context}"`);
    return { ...each, server: bare(each.server ?? (each.name === IN_CLUSTER.name ? IN_CLUSTER.server : own)) };
  });
}

const connect = ({ kubeconfig }: LiveOptions, context?: string): Resources =>
  new Resources(new Client({ kubeconfig, context, requestTimeout: REQUEST_SECONDS }));

async function readDeclared(app: AppIdentity, options: LiveOptions): Promise<[Project, KubeObject | undefined]> {
  const home = connect(options);
  const get = async (
    resource: typeof PROJECTS,
    name: string,
    namespace = options.namespace,
  ): Promise<KubeObject | undefined> => {
    const body = await home.client.find(pathOf(resource, namespace, name));
    return body && home.toObject(body, namespace);
  };
  const [application, project, settings] = await Promise.all([
    get(APPLICATIONS, app.name, app.namespace),
    get(PROJECTS, app.project),
    get(CONFIG_MAPS, 'argocd-cm'),
  ]);
  if (!project)
    throw home.client.problem(
      `it has no AppProject ${app.project} in ${options.namespace}. The kubeconfig's current context and argocd.live.namespace must say where Argo CD runs`,
    );
  const globals = await Promise.all(globalProjectsOf(project, settings).map((name) => get(PROJECTS, name)));
  // Before it is created, an Application in another namespace goes by its bare name, which may be another tenant's.
  const isOurs = application && (fieldsOf(application).at('spec.project').string() || 'default') === app.project;
  return [
    new Project(
      project,
      globals.filter((each) => each !== undefined),
    ),
    isOurs ? application : undefined,
  ];
}

function destinationOf(cluster: Reachable, project: Project, options: LiveOptions): Destination {
  const { name, context } = cluster;
  const baseline: BaselineReader = async (objects, settings, applier) => {
    try {
      const read = liveBaseline(connect(options, context), false, {
        mayRead: (each) => project.mayRead(cluster, each),
      });
      return await read(objects, settings, applier);
    } catch (error) {
      throw reworded(error, (cause) => `${cause}. ${withoutIt(name)}`);
    }
  };
  return { name, baseline };
}

/** In audit mode too, output that lacks deployed edits would restart pods. */
const withoutIt = (cluster: string): string =>
  `Nothing is rendered, since that could undo edits that are deployed there. If there are none, Argo CD's operator can list ${cluster} under argocd.live.except`;

/** `stated` is the `cluster` parameter. */
export async function findWhereabouts(app: AppIdentity, options: LiveOptions, stated?: string): Promise<Whereabouts> {
  if (app.name === '' || app.project === '')
    throw new CannotRun('the live baseline needs ARGOCD_APP_NAME and ARGOCD_APP_PROJECT_NAME, which Argo CD 3 sets');
  const [project, application] = await readDeclared(app, options);
  const clusters = clustersOf(options);
  const isExcepted = (...names: string[]): boolean => names.some(globs(options.except));
  const named = (text: string): Reachable | undefined =>
    clusters.find(({ name }) => name === text) ?? clusters.find(({ server }) => server === bare(text));
  const field = (key: string): string | undefined =>
    application && fieldsOf(application).at(`spec.destination.${key}`).string();
  const declared = field('name') || field('server');
  const wanted = declared || stated;
  if (wanted === undefined) {
    const permitted = clusters.filter((each) => project.permits(each, app.destinationNamespace));
    const read = permitted.filter(({ name, server }) => !isExcepted(name, server));
    const unread = options.except.length > 0 || read.length === 0 ? [{}] : [];
    return {
      type: 'not-created',
      candidates: [...read.map((each) => destinationOf(each, project, options)), ...unread],
    };
  }
  const cluster = named(wanted);
  if (cluster && stated !== undefined && named(stated) !== cluster)
    throw new CannotRun(`the cluster parameter says ${stated}, but the Application's destination is ${wanted}`);
  const sync = application && syncOf(application);
  if (isExcepted(wanted, ...(cluster ? [cluster.name, cluster.server] : [])))
    return { type: 'known', destination: {}, sync };
  // One answer for both, so that a tenant cannot ask which clusters there are.
  if (!cluster || (!application && !project.permits(cluster, app.destinationNamespace)))
    throw new CannotRun(
      `the sidecar's kubeconfig has no context for ${wanted} that this project may use. ${withoutIt(wanted)}`,
    );
  return { type: 'known', destination: destinationOf(cluster, project, options), sync };
}
