import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import type { Field } from '../../manifests/field.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { formatPath, type Path } from '../../manifests/value.ts';
import { finding, type Check, type Finding } from '../../rules/rule.ts';
import { classOf, isV1beta2 } from '../classes.ts';
import { CLUSTER, CLUSTER_CLASS } from '../types.ts';

const WORKERS = ['machineDeployments', 'machinePools'].flatMap((list) =>
  ['bootstrap', 'infrastructure'].map(
    (part) => [`spec.workers.${list}[].template.${part}.ref`, `spec.workers.${list}[].${part}.templateRef`] as const,
  ),
);

/** The same field in v1beta1 and in v1beta2. */
const RENAMED: Readonly<Record<string, readonly (readonly [v1beta1: string, v1beta2: string])[]>> = {
  [CLUSTER]: [
    ['spec.topology.class', 'spec.topology.classRef'],
    ['spec.topology.classNamespace', 'spec.topology.classRef'],
  ],
  [CLUSTER_CLASS]: [
    ...['infrastructure', 'controlPlane', 'controlPlane.machineInfrastructure'].map(
      (part) => [`spec.${part}.ref`, `spec.${part}.templateRef`] as const,
    ),
    ...WORKERS,
    ...['machineDeployments', 'machinePools'].map(
      (list) => [`spec.workers.${list}[].template.metadata`, `spec.workers.${list}[].metadata`] as const,
    ),
  ],
};

function invalid(object: KubeObject, path: Path, message: string, remedy: string): Finding {
  return finding('invalid-cluster-class', 'error', { object, path }, message, remedy);
}

function slashedName(cluster: KubeObject): Finding[] {
  const reference = classOf(cluster);
  if (!reference?.name.includes('/') || isOpaque(reference.name)) return [];
  const message = `No class can be named ${reference.name}: Cluster API does not read namespace/name.`;
  const field = isV1beta2(cluster) ? 'classRef.namespace' : 'classNamespace';
  return [invalid(cluster, reference.path, message, `Put the namespace in spec.topology.${field}.`)];
}

function foreignTemplate(object: KubeObject, field: Field): Finding[] {
  if (mayEqual(field.string() || object.namespace, object.namespace)) return [];
  const message = `It names a template in the namespace ${field.string()}, but a class's templates must be in its own, ${object.namespace}.`;
  return [invalid(object, field.path, message, 'Move the template, and remove the namespace from the reference.')];
}

function judge(object: KubeObject): Finding[] {
  const fields = fieldsOf(object);
  const pairs = (RENAMED[object.type] ?? []).map(([first, second]) =>
    isV1beta2(object) ? { right: second, wrong: first } : { right: first, wrong: second },
  );
  const rightOf = new Map(pairs.toReversed().map(({ right, wrong }) => [wrong, right]));
  const ofOtherVersion = [...rightOf].flatMap(([wrong, right]) =>
    fields.each(wrong).flatMap(({ present, path }) => {
      const message = `${formatPath(path)} is not a field of ${object.apiVersion}. The API server rejects it or silently drops it.`;
      return present ? invalid(object, path, message, `Use ${right}.`) : [];
    }),
  );
  if (object.type === CLUSTER) return [...ofOtherVersion, ...slashedName(object)];
  const namespaces = pairs.flatMap(({ right }) => fields.each(`${right}.namespace`));
  return [...ofOtherVersion, ...namespaces.flatMap((field) => foreignTemplate(object, field))];
}

export const checkClassFields: Check = ({ inventory }) =>
  [CLUSTER, CLUSTER_CLASS].flatMap((type) => inventory.ownOfType(type)).flatMap(judge);
