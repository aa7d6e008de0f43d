import { groupOf } from '../kubernetes/api-types.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { makersOf } from '../kubernetes/lineage.ts';

/** What writes an object, and so where it has to be changed. */
export interface Manager {
  tool: 'argocd' | 'flux' | 'helm' | 'operator';
  kind: string;
  name: string;
  namespace?: string;
}

const TRACKING_ID = 'argocd.argoproj.io/tracking-id';

/** Outside Argo CD's own namespace, an Application goes by `namespace_name`. */
function application(instance: string | undefined): Manager | undefined {
  if (!instance) return undefined;
  const [name = '', namespace] = instance.split('_').reverse();
  return { tool: 'argocd', kind: 'Application', name, namespace };
}

/** Controllers copy annotations to what they make, so it counts only on the object that it names. */
function byTrackingId({ annotations, apiVersion, kind, namespace, name }: KubeObject): Manager | undefined {
  const [, instance, type, place, named] =
    /^([^:]+):([^:]+):([^/]*)\/(.+)$/.exec(annotations.get(TRACKING_ID) ?? '') ?? [];
  const isOwn =
    type === `${groupOf(apiVersion)}/${kind}` && named === name && (namespace === '' || place === namespace);
  return isOwn ? application(instance) : undefined;
}

/** Most charts set the usual instance label themselves, so that one counts only where Argo CD has written. */
function byInstanceLabel(object: KubeObject): Manager | undefined {
  const { labels, annotations } = object;
  if (annotations.has(TRACKING_ID)) return undefined;
  const isArgos = fieldsOf(object)
    .each('metadata.managedFields[].manager')
    .some((manager) => manager.string()?.startsWith('argocd'));
  return application(
    labels.get('argocd.argoproj.io/instance') ?? (isArgos ? labels.get('app.kubernetes.io/instance') : ''),
  );
}

function byOwnerReference(object: KubeObject): Manager | undefined {
  const [maker] = makersOf(object);
  return maker && { tool: 'operator', kind: maker.kind, name: maker.name };
}

const byFluxLabels =
  (group: string, kind: string) =>
  ({ labels }: KubeObject): Manager | undefined => {
    const name = labels.get(`${group}/name`);
    return name ? { tool: 'flux', kind, name, namespace: labels.get(`${group}/namespace`) } : undefined;
  };

function byHelmAnnotations({ annotations }: KubeObject): Manager | undefined {
  const [name, namespace] = ['name', 'namespace'].map((key) => annotations.get(`meta.helm.sh/release-${key}`));
  return name ? { tool: 'helm', kind: 'Release', name, namespace } : undefined;
}

/** Surest first. An operator passes its resource's labels on, and a HelmRelease's objects have Helm's marks too. */
const FINDERS = [
  byTrackingId,
  byOwnerReference,
  byFluxLabels('helm.toolkit.fluxcd.io', 'HelmRelease'),
  byFluxLabels('kustomize.toolkit.fluxcd.io', 'Kustomization'),
  byInstanceLabel,
  byHelmAnnotations,
];

export function managerOf(object: KubeObject): Manager | undefined {
  return FINDERS.map((find) => find(object)).find(Boolean);
}
