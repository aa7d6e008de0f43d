// The objects that Cluster API makes for a Cluster from its class.
import { groupOf, typeFor } from '../../kubernetes/api-types.ts';
import { objectId, type KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, leavesOf, valueAt, type Path, type Value } from '../../manifests/value.ts';
import { classOf } from '../classes.ts';
import type { Reference } from '../references.ts';
import { CLUSTER_CLASS, madeType } from '../types.ts';
import { applyPatches, lastExternalPatch, type Target, type Write } from './patches.ts';
import { below, hidesItems, itemsOf, rootOf, textOf, valueOf, type Spot } from './spots.ts';
import { UNEVALUATED } from './template.ts';
import { clusterVariables, groupVariables, type Variables } from './variables.ts';

/** A template after the patches, as the object that it is a template of. */
export interface Made {
  object: KubeObject;
  template: KubeObject;
  writes: readonly Write[];
}

export interface Topology {
  /** The class and the templates that were found. */
  sources: KubeObject[];
  made: Made[];
  /** The class, or those of its templates that are not in sight. */
  missing: Reference[];
  /** Groups of workers whose templates cannot be told. */
  unresolved: Spot[];
  controlPlaneType?: string;
  external?: { spot: Spot; position: number };
}

/** v1beta2 has a `templateRef`. v1beta1 has a `ref`, which for workers is under `template`. */
function referenceAt(holder: Spot, part: string): Spot | undefined {
  return [`${part}.templateRef`, `${part}.ref`, `template.${part}.ref`]
    .map((path) => below(holder, path))
    .find((spot) => textOf(spot, 'kind'));
}

function typeAt(reference: Spot): string {
  return typeFor(groupOf(textOf(reference, 'apiVersion') ?? '') || 'unknown', textOf(reference, 'kind') ?? '');
}

function targetsOf(
  cluster: KubeObject,
  clusterClass: KubeObject,
  shared: Variables,
): { targets: Target[]; unresolved: Spot[] } {
  const [spec, topology] = [below(rootOf(clusterClass), 'spec'), below(rootOf(cluster), 'spec.topology')];
  const uses = (holder: Spot, parts: readonly string[], target: Omit<Target, 'reference'>): Target[] =>
    parts.flatMap((part) => referenceAt(holder, part) ?? []).map((reference) => ({ ...target, reference }));
  const targets = [
    ...uses(spec, ['infrastructure'], { holder: 'infrastructureCluster', variables: shared }),
    ...uses(spec, ['controlPlane', 'controlPlane.machineInfrastructure'], {
      holder: 'controlPlane',
      variables: groupVariables(shared, 'controlPlane', below(topology, 'controlPlane'), clusterClass),
    }),
  ];
  const unresolved: Spot[] = [];
  for (const holder of ['machineDeployment', 'machinePool'] as const) {
    const list = `workers.${holder}s`;
    if (hidesItems(topology, list)) unresolved.push(below(topology, list));
    for (const group of itemsOf(topology, list)) {
      const className = textOf(group, 'class') ?? '';
      const workerClass = itemsOf(spec, list).find((each) => textOf(each, 'class') === className);
      const variables = groupVariables(shared, holder, group, clusterClass);
      if (workerClass)
        targets.push(...uses(workerClass, ['infrastructure', 'bootstrap'], { holder, className, variables }));
      else unresolved.push(below(group, 'class'));
    }
  }
  return { targets, unresolved };
}

function make(template: KubeObject, cluster: KubeObject, clusterClass: KubeObject, target: Target): Made {
  const { body, writes } = applyPatches(template, clusterClass, target);
  const spec = ['spec', 'template', 'spec'].reduce((value, key) => (isOpaque(value) ? value : child(value, key)), body);
  // It is made in the Cluster's namespace, which is where its own references lead.
  const object = { ...template, type: madeType(template.type), namespace: cluster.namespace, body: { spec } };
  return { object, template, writes };
}

/** `undefined` for a Cluster with no class. */
export function topologyOf(cluster: KubeObject, find: (id: string) => KubeObject | undefined): Topology | undefined {
  const reference = classOf(cluster);
  if (!reference) return undefined;
  const classId = objectId(CLUSTER_CLASS, reference.namespace, reference.name);
  const clusterClass = find(classId);
  if (!clusterClass) return { sources: [], made: [], missing: [{ type: CLUSTER_CLASS, id: classId }], unresolved: [] };
  const { targets, unresolved } = targetsOf(cluster, clusterClass, clusterVariables(cluster, clusterClass, reference));
  const [made, missing]: [Made[], Reference[]] = [[], []];
  for (const target of targets) {
    const type = typeAt(target.reference);
    const id = objectId(type, clusterClass.namespace, textOf(target.reference, 'name') ?? '');
    const template = find(id);
    if (template) made.push(make(template, cluster, clusterClass, target));
    else missing.push({ type, id });
  }
  const controlPlane = referenceAt(below(rootOf(clusterClass), 'spec'), 'controlPlane');
  return {
    sources: [clusterClass, ...made.map(({ template }) => template)],
    made,
    missing,
    unresolved,
    controlPlaneType: controlPlane && madeType(typeAt(controlPlane)),
    external: lastExternalPatch(clusterClass),
  };
}

function leafHolding(text: string, spots: readonly Spot[]): Spot | undefined {
  const leaves = spots.flatMap(({ object, path }) => {
    const isSchema = path.at(-1) === 'openAPIV3Schema';
    return leavesOf(valueAt(object.body, path), path)
      .filter(([at]) => !isSchema || at.includes('default'))
      .map(([at, leaf]) => ({ object, path: at, leaf }));
  });
  const found = leaves.find(({ leaf }) => leaf === text) ?? leaves.find(({ leaf }) => leaf.includes(text));
  return found && { object: found.object, path: found.path };
}

/**
 * Where the value at this path of a made object is written: in a variable, a default, a patch or the template.
 * `position` is that of the patch that put it there, and -1 for the template.
 */
export function writtenAt({ object, template, writes }: Made, path: Path): Spot & { position: number } {
  const inTemplate = ['spec', 'template', ...path];
  // Patches move the items of a list, so any index may be this one.
  const leadsHere = (steps: Path): boolean =>
    steps
      .slice(0, inTemplate.length)
      .every((step, at) => typeof inTemplate[at] === 'number' || inTemplate[at] === step);
  const candidates = writes.filter(({ steps }) => leadsHere(steps)).reverse();
  const value: Value | undefined = valueAt(object.body, path);
  const text = typeof value === 'object' ? undefined : value?.toString();
  if (text !== undefined && !text.includes(UNEVALUATED)) {
    for (const { sources, operation, position } of candidates) {
      const spot = leafHolding(text, [...sources, below(operation, 'value'), below(operation, 'valueFrom.template')]);
      if (spot) return { ...spot, position };
    }
    const [own] = leavesOf(valueOf(rootOf(template), 'spec'), ['spec']).filter(
      ([at, leaf]) => leaf === text && leadsHere(at),
    );
    const isInPlace = valueAt(template.body, inTemplate) === value;
    if (own) return { object: template, path: isInPlace ? inTemplate : own[0], position: -1 };
  }
  const [latest] = text === undefined ? [] : candidates;
  return latest
    ? { ...latest.operation, position: latest.position }
    : { object: template, path: inTemplate, position: -1 };
}
