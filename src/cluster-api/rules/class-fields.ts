import { fieldsOf, type KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { formatPath } from '../../manifests/value.ts';
import { finding, type Check, type Finding } from '../../rules/rule.ts';
import { classOf, isV1beta2 } from '../classes.ts';
import { CLUSTER, CLUSTER_CLASS } from '../references.ts';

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

function slashedName(cluster: KubeObject): Finding[] {
  const reference = classOf(cluster);
  if (!reference?.name.includes('/') || isOpaque(reference.name)) return [];
  return [
    finding(
      'invalid-cluster-class',
      'error',
      { object: cluster, path: reference.path },
      `No class can be named ${reference.name}: Cluster API does not read namespace/name.`,
      `Put the namespace in spec.topology.${isV1beta2(cluster) ? 'classRef.namespace' : 'classNamespace'}.`,
    ),
  ];
}

function judge(object: KubeObject): Finding[] {
  const fields = fieldsOf(object);
  const pairs = (RENAMED[object.type] ?? []).map(([first, second]) =>
    isV1beta2(object) ? { right: second, wrong: first } : { right: first, wrong: second },
  );
  const misplaced = [...new Map(pairs.toReversed().map(({ right, wrong }) => [wrong, right]))].flatMap(
    ([wrong, right]) =>
      fields
        .each(wrong)
        .filter(({ present }) => present)
        .map(({ path }) =>
          finding(
            'invalid-cluster-class',
            'error',
            { object, path },
            `${formatPath(path)} is not a field of ${object.apiVersion}. The API server rejects it or silently drops it.`,
            `Use ${right}.`,
          ),
        ),
  );
  const templates =
    object.type === CLUSTER_CLASS ? pairs.flatMap(({ right }) => fields.each(`${right}.namespace`)) : [];
  const foreign = templates
    .filter((field) => !mayEqual(field.string() || object.namespace, object.namespace))
    .map((field) =>
      finding(
        'invalid-cluster-class',
        'error',
        { object, path: field.path },
        `It names a template in the namespace ${field.string()}, but a class's templates must be in its own, ${object.namespace}.`,
        'Move the template, and remove the namespace from the reference.',
      ),
    );
  return [...misplaced, ...foreign, ...(object.type === CLUSTER ? slashedName(object) : [])];
}

export const checkClassFields: Check = ({ inventory }) =>
  [CLUSTER, CLUSTER_CLASS]
    .flatMap((type) => inventory.ofType(type))
    .filter((object) => inventory.owns(object))
    .flatMap(judge);
