import { hasStatus } from '../../cluster/api-error.ts';
import { Client, type ClientOptions } from '../../cluster/client.ts';
import { loadKubeconfig, type ClusterChoice, type Overrides } from '../../cluster/kubeconfig.ts';
import { Resources } from '../../cluster/resources.ts';
import { CannotRun, orNothing, resultOrFailure } from '../../errors.ts';
import type { HelmRun } from '../../kubernetes/sync-markers.ts';
import { valueAt, type Mapping, type Value } from '../../manifests/value.ts';
import { findHelmProcess } from './process.ts';
import { helmSettings, type HelmSettings } from './settings.ts';

interface Options extends ClientOptions {
  namespace?: string;
}

interface LiveDestination {
  cluster: Resources;
  namespace: string;
  warning?: string;
  run?: HelmRun;
}

/** A user who may deploy a chart need not be one who may list its neighbours. */
class ClientWithSpare extends Client {
  constructor(
    options: Options,
    first: Client,
    private readonly spare: Client,
  ) {
    super(options, first.config);
  }

  override async request(...args: Parameters<Client['request']>): Promise<Mapping> {
    try {
      return await super.request(...args);
    } catch (error) {
      // A dry run must be Helm's user's own.
      if (!hasStatus(error, 403) || args[0] !== 'GET') throw error;
      return this.spare.request(...args).catch((second: unknown) => {
        throw hasStatus(second, 404) ? second : error;
      });
    }
  }
}

function tryClient(options: Options, choice: ClusterChoice, overrides?: Overrides): Client | undefined {
  try {
    return new Client(options, loadKubeconfig(choice, overrides));
  } catch (error) {
    return orNothing(error).at(0);
  }
}

/** One private address may be another cluster behind each proxy. */
function haveOneAddress(a: Client, b: Client): boolean {
  return a.server === b.server && a.config.getCurrentCluster()?.proxyUrl === b.config.getCurrentCluster()?.proxyUrl;
}

/** Helm's own choice, unless syncguard's options or a script's KUBECONFIG make another. What they leave open may be as Helm has it. */
function clientFor(options: Options, helm: HelmSettings, helms: Client | undefined): Client {
  const hasHelmsFiles = options.kubeconfig === undefined && helm.searchPath === (process.env.KUBECONFIG ?? '');
  if (hasHelmsFiles && options.context === undefined) {
    const first = helms ?? new Client(options, loadKubeconfig(helm, helm.overrides));
    const spare = tryClient(options, {});
    return spare && haveOneAddress(first, spare) ? new ClientWithSpare(options, first, spare) : first;
  }
  const own = tryClient(options, options);
  if (own && (!helms || haveOneAddress(own, helms))) return own;
  const filled = { kubeconfig: options.kubeconfig ?? helm.kubeconfig, context: options.context ?? helm.context };
  return tryClient(options, filled) ?? own ?? new Client(options);
}

/** Kubernetes puts this ConfigMap into every namespace, and the documented role may list it. */
async function fingerprint(client: Client, namespace: string): Promise<Value | undefined> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/configmaps?fieldSelector=metadata.name%3Dkube-root-ca.crt`;
  return valueAt(await client.list(path), [0, 'metadata', 'uid']);
}

/** Two addresses may lead to one cluster. Throws if these do not, and gives a warning if that cannot be told. */
async function compareClusters(ours: Client, helms: Client, namespace: string): Promise<string | undefined> {
  const prints = await resultOrFailure(() => Promise.all([ours, helms].map((each) => fingerprint(each, namespace))));
  const both = `Helm uses the cluster ${helms.context} (${helms.server}), and syncguard is told to read ${ours.context} (${ours.server})`;
  if (prints instanceof CannotRun) {
    if (prints.retryable) throw prints;
    return `${both}. It cannot tell whether they are the same: ${prints.message}`;
  }
  if (prints.every((each) => each === undefined))
    return `${both}. It cannot tell whether they are the same: neither has that namespace's kube-root-ca.crt`;
  if (prints[0] === prints[1]) return undefined;
  throw new CannotRun(`${both}, which is another. Leave out its --context and --kubeconfig, and it follows Helm`);
}

/** Where `--live` must look. In the wrong place it would find nothing deployed, and rewrite what is. */
export async function followHelm(options: Options): Promise<LiveDestination> {
  const helm = helmSettings(findHelmProcess());
  const helms = tryClient(options, helm, helm.overrides);
  const named = helm.applies ? (helm.namespace ?? helms?.namespace) : undefined;
  const namespace = named ?? options.namespace ?? helm.namespace;
  if (namespace === undefined)
    throw new CannotRun('syncguard cannot see which namespace Helm uses, so --live needs --namespace');
  const client = clientFor(options, helm, helms);
  const isElsewhere = helm.applies && helms && !haveOneAddress(client, helms);
  const warning = isElsewhere ? await compareClusters(client, helms, namespace) : undefined;
  return { cluster: new Resources(client), namespace, warning, run: helm.run };
}
