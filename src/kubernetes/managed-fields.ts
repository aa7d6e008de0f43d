// The API server's record of who set which fields of an object.
import { child, itemsAt, type Value } from '../manifests/value.ts';
import type { KubeObject } from './objects.ts';

/** The names under which each tool owns fields. The usual one is first. */
export const FIELD_MANAGERS = {
  argocd: ['argocd-controller'],
  flux: ['kustomize-controller'],
  helm: ['helm', 'helm-controller'],
} as const;

/** Those that apply manifests, as against controllers. */
export const APPLYING_MANAGERS: readonly string[] = ['kubectl', ...Object.values(FIELD_MANAGERS).flat()];

/** For the object itself, and not its status or scale. */
export function managedFieldsOf({ body }: KubeObject): Value[] {
  return itemsAt(body, ['metadata', 'managedFields']).filter((entry) => !child(entry, 'subresource'));
}

export const isMadeBy = (managers: readonly string[], entry: Value): boolean =>
  managers.some((name) => name === child(entry, 'manager'));

/** Those of its entries that this tool made. */
export function entriesOf(tool: keyof typeof FIELD_MANAGERS, deployed: KubeObject): Value[] {
  return managedFieldsOf(deployed).filter((entry) => isMadeBy(FIELD_MANAGERS[tool], entry));
}

export const isServerSide = (entry: Value): boolean => child(entry, 'operation') === 'Apply';
