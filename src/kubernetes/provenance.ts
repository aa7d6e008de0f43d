import type { KubeObject } from './objects.ts';

/** The file that an object was rendered from, by kustomize's origin annotation or Helm's marker. */
export function sourceFileOf({ annotations, origin: { document } }: KubeObject): string | undefined {
  const origin = annotations.get('config.kubernetes.io/origin') ?? '';
  const field = (name: string): string | undefined => new RegExp(`^${name}: *(.+)$`, 'm').exec(origin)?.[1];
  const path = field('path') ?? field('configuredIn');
  if (path !== undefined) return [field('repo'), path].filter(Boolean).join('/');
  const head = typeof document === 'string' ? '' : document.text.slice(0, 1024);
  return annotations.get('postrenderer.helm.sh/postrender-filename') ?? /^# Source: (\S+)/m.exec(head)?.[1];
}

export const isFromHelm = ({ labels }: KubeObject): boolean =>
  labels.has('helm.sh/chart') || ['app.kubernetes.io/managed-by', 'heritage'].some((key) => labels.get(key) === 'Helm');
