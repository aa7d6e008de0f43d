import { memoize } from '../../collections.ts';
import type { Field } from '../../manifests/field.ts';
import { child, toJson, type Mapping, type Path } from '../../manifests/value.ts';
import { typeOf } from '../api-types.ts';
import type { Labels } from '../labels.ts';
import { fieldsOf, objectId, type KubeObject } from '../objects.ts';
import type { WorkloadKind } from './kind.ts';
import { WORKLOAD_KINDS } from './kinds.ts';

/** An object that makes pods. */
export interface Workload {
  object: KubeObject;
  kind: WorkloadKind;
  /** The path of the pod template's labels. */
  labelsPath: Path;
  /** Of its pods, with those that the controller adds. */
  labels: Labels;
  /** Workloads of one group may select each other's pods: StatefulSets that share a `serviceName`. */
  group: string;
  serviceName?: string;
}

function templateOf(object: KubeObject, kind: WorkloadKind): Field {
  return fieldsOf(object).at(kind.template);
}

export function hasOwner(object: KubeObject): boolean {
  return fieldsOf(object).each('metadata.ownerReferences[]').length > 0;
}

/** Whether it is a Pod that has yet to start. */
export function isPending({ type, body }: KubeObject): boolean {
  return type === 'Pod' && child(body.status, 'phase') === 'Pending';
}

/** Whether a cluster's Pod runs or is going to, and is not on its way out. */
export function isLivePod({ metadata, status }: Mapping): boolean {
  const phase = child(status, 'phase');
  return (phase === 'Running' || phase === 'Pending') && !child(metadata, 'deletionTimestamp');
}

/** A ReplicaSet, Job or Pod in a dump stands for the workload that made it, not for itself. */
export function isMadeByWorkload(object: KubeObject): boolean {
  if (child(object.body.metadata, 'ownerReferences') === undefined) return false;
  return fieldsOf(object)
    .each('metadata.ownerReferences[]')
    .some(
      (owner) =>
        owner.key('controller').boolean() &&
        WORKLOAD_KINDS.has(typeOf(owner.key('apiVersion').string() ?? '', owner.key('kind').string() ?? '')),
    );
}

/** The id of the workload whose template a Rollout runs instead of one of its own. */
export function borrowedTemplateId(object: KubeObject): string | undefined {
  const path = WORKLOAD_KINDS.get(object.type)?.workloadRef;
  const reference = path === undefined ? undefined : fieldsOf(object).at(path);
  if (!reference?.present) return undefined;
  const type = typeOf(
    reference.key('apiVersion').string() ?? 'apps/v1',
    reference.key('kind').string() ?? 'Deployment',
  );
  return objectId(type, object.namespace, reference.key('name').string() ?? '');
}

export function workloadOf(object: KubeObject): Workload | undefined {
  return WORKLOAD_KINDS.has(object.type) ? readWorkload(object) : undefined;
}

const readWorkload = memoize((object: KubeObject): Workload | undefined => {
  const kind = WORKLOAD_KINDS.get(object.type);
  if (!kind || borrowedTemplateId(object) !== undefined) return undefined;
  const template = templateOf(object, kind);
  if (!template.mapping()) return undefined;
  const labels = template.at('metadata.labels');
  template.at('metadata.annotations').stringMap();
  const runtime = Object.entries(kind.runtimeLabels ?? {}).map(
    ([key, value]) => [key, value === '$name' ? object.name : value] as const,
  );
  const serviceName = (kind.serviceName && fieldsOf(object).at(kind.serviceName).string()) || undefined;
  return {
    object,
    kind,
    labelsPath: labels.path,
    labels: runtime.length === 0 ? labels.stringMap() : new Map([...runtime, ...labels.stringMap()]),
    group: serviceName === undefined ? object.id : objectId('Service', object.namespace, serviceName),
    serviceName,
  };
});

export function podSpecOf({ object, kind }: Workload): Field {
  return templateOf(object, kind).key('spec');
}

export function podAnnotationsOf({ object, kind }: Workload): Labels {
  return templateOf(object, kind).at('metadata.annotations').stringMap();
}

/** The numbers and names of the ports that its containers declare. */
export const declaredPorts = memoize((workload: Workload): ReadonlySet<number | string> => {
  const ports = ['containers', 'initContainers'].flatMap((list) => podSpecOf(workload).each(`${list}[].ports[]`));
  return new Set(
    ports.flatMap((port) => [port.key('containerPort').numberOrString() ?? [], port.key('name').string() ?? []].flat()),
  );
});

/** Containers that stand beside the program and say nothing about which program it is. */
const SIDECAR_IMAGES =
  /(^|\/)(kube-rbac-proxy|proxyv2|oauth2?-proxy|cloud-?sql-proxy|gce-proxy|linkerd\/proxy|fluent-?bit)$/;

function imageRepository(container: Field): string {
  return (container.key('image').string() ?? '')
    .replace(/^(docker\.io\/)?(library\/)?/, '')
    .replace(/@.*/, '')
    .replace(/:[^/]*$/, '');
}

function mainContainerOf(workload: Workload): Field | undefined {
  const containers = podSpecOf(workload).each('containers[]');
  return containers.find((container) => !SIDECAR_IMAGES.test(imageRepository(container))) ?? containers[0];
}

const imageName = (container: Field): string => imageRepository(container).replace(/.*\//, '');

/** Of its main container, with no registry, project or tag. */
export const imageNameOf = memoize((workload: Workload) =>
  [mainContainerOf(workload) ?? []].flat().map(imageName).join(),
);

function describeProgram(workload: Workload, imageOf: (container: Field) => string): string {
  const main = mainContainerOf(workload);
  if (!main || workload.kind.runsToCompletion) return workload.object.id;
  return toJson([imageOf(main), main.key('command').value ?? []]);
}

/** Equal for variants of one program: the same image repository and command. A Job is a variant of nothing. */
export const programOf = memoize((workload: Workload) => describeProgram(workload, imageRepository));

/** The same, whatever registry and project the image comes from. */
export const looseProgramOf = memoize((workload: Workload) => describeProgram(workload, imageName));

/** How its main container is started, which tells apart the workloads of one program. Each part is for comparing. */
export const launchOf = memoize((workload: Workload): { subcommand: string; args: string; env: string } => {
  const main = mainContainerOf(workload);
  const args = main?.each('args[]').map(({ value }) => value ?? '') ?? [];
  const firstFlag = args.findIndex((each) => typeof each === 'string' && each.startsWith('-'));
  const env = main?.each('env[]').map((each) => [each.key('name').value ?? '', each.key('value').value ?? '']) ?? [];
  return {
    subcommand: toJson(firstFlag < 0 ? args : args.slice(0, firstFlag)),
    args: toJson(args),
    env: toJson([env, main?.key('envFrom').value ?? []]),
  };
});

const SCAFFOLD_NAME = /^(.+)-controller-manager(-.+)?$/;

/** What stands before the words that operator scaffolds add to a name, and any `nameSuffix` after them. */
export function nameParts(name: string): { start: string; suffix: string } {
  const [, start = name, suffix = ''] = SCAFFOLD_NAME.exec(name) ?? [];
  return { start, suffix };
}

/** The workload's name less those words. */
export function stemOf(name: string): string {
  const { start, suffix } = nameParts(name);
  return start + suffix;
}
