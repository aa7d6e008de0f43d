import { memoize, words } from '../../../collections.ts';
import { child, isMapping, listOf, valueAt, type Mapping } from '../../../manifests/value.ts';
import { groupOf, typeFor } from '../../api-types.ts';
import type { KubeObject } from '../../objects.ts';
import { get } from '../fields/row.ts';
import { textOf } from './schema.ts';

/** Under k8s.io. Other groups there, such as the Gateway API's, come from CRDs. */
const BUILT_IN_GROUPS = new Set(
  words(`admissionregistration apiextensions apiregistration authentication authorization certificates coordination
    discovery events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling
    storage storagemigration`).map((name) => `${name}.k8s.io`),
);

/** What a CRD says of one version of its kind. */
export interface Definition {
  type: string;
  apiVersion: string;
  schema: Mapping;
  /** Then an apply leaves `status` alone. */
  hasStatusSubresource: boolean;
  /** Its versions may differ in any way. */
  mayConvert: boolean;
}

export function isCustom({ apiVersion }: KubeObject): boolean {
  const group = groupOf(apiVersion);
  return group.includes('.') && !BUILT_IN_GROUPS.has(group);
}

export function typeDefinedBy({ body }: KubeObject): string {
  return typeFor(textOf(get(body, 'spec.group')) ?? '', textOf(get(body, 'spec.names.kind')) ?? '');
}

/** A lock's copy of a CRD has no schemas, and so gives none. */
export const definitionsIn = memoize((crd: KubeObject): Definition[] =>
  listOf(get(crd.body, 'spec.versions')).flatMap((version) => {
    const schema = valueAt(version, ['schema', 'openAPIV3Schema']);
    if (!isMapping(schema)) return [];
    return {
      type: typeDefinedBy(crd),
      apiVersion: [get(crd.body, 'spec.group'), child(version, 'name')].map(textOf).join('/'),
      schema,
      hasStatusSubresource: isMapping(get(version, 'subresources.status')),
      mayConvert: get(crd.body, 'spec.conversion.strategy') === 'Webhook',
    };
  }),
);

export function definitionFor(object: KubeObject, definitions: readonly Definition[]): Definition | undefined {
  return definitions.find(({ type, apiVersion }) => type === object.type && apiVersion === object.apiVersion);
}

/** Cluster API's contract makes these immutable, and providers mostly enforce that with a webhook. */
export function isMachineTemplate({ kind, apiVersion }: KubeObject): boolean {
  return kind.endsWith('MachineTemplate') && /(^|\.)cluster\.x-k8s\.io$|^infrastructure\./.test(groupOf(apiVersion));
}
