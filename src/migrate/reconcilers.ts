import { hasStatus } from '../cluster/api-error.ts';
import { pathOf, type Resources } from '../cluster/resources.ts';
import { appArgumentOf, DECLARATIONS } from '../kubernetes/declarations.ts';
import { LAST_APPLIED } from '../kubernetes/immutability/applied.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Field } from '../manifests/field.ts';
import { shellWord } from '../shell.ts';
import { allManagedFields } from './successor.ts';

/** A GitOps controller that would undo a migration. */
interface Reconciler {
  name: string;
  /** False where only the workload's own markers tell of it, so the user's word has to do. */
  seen: boolean;
  /** The command, in quotes, which keep it on one line. */
  suspend: string;
}

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';

const FLUX_OWNERS = [
  { prefix: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' },
  { prefix: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' },
];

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
      suspend: `"flux suspend ${kind.toLowerCase()} ${shellWord(name)} -n ${shellWord(namespace)}"`,
    });
  }
  return found;
}

function isAutomated(application: Field): boolean {
  const automated = application.at('spec.syncPolicy.automated');
  return automated.present && automated.key('enabled').boolean() !== false;
}

const isSkipped = ({ annotations }: KubeObject): boolean => annotations.get(SKIP_RECONCILE) === 'true';

function isSyncing(application: KubeObject): boolean {
  const fields = fieldsOf(application);
  return !isSkipped(application) && (isAutomated(fields) || fields.key('operation').present);
}

/** Whether a sync of its parent could switch auto-sync back on. Only a client-side apply records what Git says. */
function mayBeResumed(application: KubeObject): boolean {
  const text = application.annotations.get(LAST_APPLIED);
  return !isSkipped(application) && (!text || text.includes('"automated":'));
}

function instanceOf({ annotations, labels }: KubeObject): string | undefined {
  return (
    annotations.get(TRACKING_ID)?.split(':')[0] ??
    labels.get('argocd.argoproj.io/instance') ??
    labels.get('app.kubernetes.io/instance')
  );
}

function trackersOf(object: KubeObject, applications: readonly KubeObject[]): KubeObject[] {
  const instance = instanceOf(object);
  return applications.filter(({ name, namespace }) => instance === name || instance === `${namespace}_${name}`);
}

const argoReconciler = (name: string, seen: boolean, after = ''): Reconciler => ({
  name: `Argo CD's Application ${name}`,
  seen,
  suspend: `"argocd app set ${shellWord(name)} --sync-policy none"${after}`,
});

function generatorAdvice(application: KubeObject): string {
  const generator = fieldsOf(application)
    .each('metadata.ownerReferences[]')
    .find((owner) => owner.key('kind').string() === 'ApplicationSet');
  return generator
    ? ` (ApplicationSet ${generator.key('name').string() ?? ''} switches it back on, unless its ignoreApplicationDifferences lists /spec/syncPolicy)`
    : '';
}

async function argoReconcilers(cluster: Resources, workload: KubeObject): Promise<Reconciler[]> {
  const instance = instanceOf(workload);
  const isArgos =
    workload.annotations.has(TRACKING_ID) ||
    allManagedFields(workload.body).some(({ manager }) => typeof manager === 'string' && manager.startsWith('argocd-'));
  if (instance === undefined && !isArgos) return [];
  const resource = await cluster.find(DECLARATIONS.application);
  const applications = (resource && (await unlessForbidden(cluster.list(resource, '')))) ?? [];
  const owners = new Set(trackersOf(workload, applications));
  if (owners.size === 0) return isArgos ? [argoReconciler(appArgumentOf(instance ?? 'NAME'), false)] : [];
  for (const owner of owners) {
    if (mayBeResumed(owner)) for (const parent of trackersOf(owner, applications)) owners.add(parent);
  }
  // Parents first, or they would undo the suspension of their children.
  return [...owners]
    .reverse()
    .filter(isSyncing)
    .map((each) => argoReconciler(`${each.namespace}/${each.name}`, true, generatorAdvice(each)));
}

export async function activeReconcilers(cluster: Resources, workload: KubeObject): Promise<Reconciler[]> {
  return [...(await fluxReconcilers(cluster, workload)), ...(await argoReconcilers(cluster, workload))];
}
