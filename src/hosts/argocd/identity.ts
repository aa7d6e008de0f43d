/** Which Application is being rendered. No repository can set these variables. */
export interface AppIdentity {
  name: string;
  /** Absent in Argo CD's own. */
  namespace?: string;
  project: string;
  /** Empty if it names none. */
  destinationNamespace: string;
}

/** All that the operator's config picks an Application by. */
export type AppName = Omit<AppIdentity, 'destinationNamespace'>;

export function identityOf(env: NodeJS.ProcessEnv): AppIdentity {
  const [name = '', namespace] = (env.ARGOCD_APP_NAME ?? '').split('_').reverse();
  const { ARGOCD_APP_PROJECT_NAME: project = '', ARGOCD_APP_NAMESPACE: destinationNamespace = '' } = env;
  return { name, namespace, project, destinationNamespace };
}

/** As the argocd command takes it. */
export function qualifiedName({ name, namespace }: AppName): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}
