import { hasStatus } from '../cluster/client.ts';
import { pathOf, type Resources } from '../cluster/resources.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { managedFieldsOf } from './successor.ts';

/** A GitOps controller that would undo a migration. */
export interface Reconciler {
  name: string;
  /** False where only the workload's own markers tell of it, so the user's word has to do. */
  seen: boolean;
  suspend: string;
}

const FLUX_OWNERS = [
  { prefix: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' },
  { prefix: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' },
];

/** Names from the cluster go into commands that the user may paste. */
export function shellWord(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

async function unlessForbidden<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

async function fluxReconcilers(cluster: Resources, { labels }: KubeObject): Promise<Reconciler[]> {
  const found: Reconciler[] = [];
  for (const { prefix, kind } of FLUX_OWNERS) {
    const [name, namespace] = [labels.get(`${prefix}/name`), labels.get(`${prefix}/namespace`)];
    if (!name || !namespace) continue;
    const resource = await cluster.find(`${kind}.${prefix}`);
    const owner = resource && (await unlessForbidden(cluster.client.find(pathOf(resource, namespace, name))));
    if (owner && fieldsOf(cluster.toObject(owner, namespace)).at('spec.suspend').boolean()) continue;
    found.push({
      name: `Flux's ${kind} ${namespace}/${name}`,
      seen: owner !== undefined,
      suspend: `flux suspend ${kind.toLowerCase()} ${shellWord(name)} -n ${shellWord(namespace)}`,
    });
  }
  return found;
}

function isSyncing(application: KubeObject): boolean {
  const fields = fieldsOf(application);
  const automated = fields.at('spec.syncPolicy.automated');
  const isOn = automated.present && automated.key('enabled').boolean() !== false;
  return (
    application.annotations.get('argocd.argoproj.io/skip-reconcile') !== 'true' &&
    (isOn || fields.key('operation').present)
  );
}

async function argoReconcilers(cluster: Resources, workload: KubeObject): Promise<Reconciler[]> {
  const tracked = workload.annotations.get('argocd.argoproj.io/tracking-id')?.split(':')[0];
  const instance =
    tracked ?? workload.labels.get('argocd.argoproj.io/instance') ?? workload.labels.get('app.kubernetes.io/instance');
  const isArgos =
    tracked !== undefined ||
    managedFieldsOf(workload.body).some(({ manager }) => typeof manager === 'string' && manager.startsWith('argocd-'));
  if (instance === undefined && !isArgos) return [];
  const resource = await cluster.find('Application.argoproj.io');
  const applications = (resource && (await unlessForbidden(cluster.list(resource, '')))) ?? [];
  const owners = applications.filter(({ name, namespace }) => instance === name || instance === `${namespace}_${name}`);
  const reconciler = (name: string, seen: boolean): Reconciler => ({
    name: `Argo CD's Application ${name}`,
    seen,
    suspend: `argocd app set ${shellWord(name)} --sync-policy none`,
  });
  if (owners.length === 0) return isArgos ? [reconciler(instance?.replace('_', '/') ?? 'NAME', false)] : [];
  return owners.filter(isSyncing).map(({ namespace, name }) => reconciler(`${namespace}/${name}`, true));
}

export async function activeReconcilers(cluster: Resources, workload: KubeObject): Promise<Reconciler[]> {
  return [...(await fluxReconcilers(cluster, workload)), ...(await argoReconcilers(cluster, workload))];
}
