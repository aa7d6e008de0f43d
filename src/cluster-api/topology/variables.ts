import { unique } from '../../collections.ts';
import type { KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque } from '../../manifests/placeholders.ts';
import { child, isMapping, type Mapping, type Value } from '../../manifests/value.ts';
import type { ClassReference } from '../classes.ts';
import { below, hidesItems, itemsOf, rootOf, textOf, valueOf, type Spot } from './spots.ts';
import { UNEVALUATED } from './template.ts';

interface Variable {
  value: Value | undefined;
  /** Where its parts may be written: the Cluster's value first, then the class's schema. */
  spots: readonly Spot[];
}

export type Variables = ReadonlyMap<string, Variable>;

/** As the API server defaults a custom resource: a default inside an absent map is not used. */
function defaulted(given: Value | undefined, schema: Value | undefined): Value | undefined {
  const value = given ?? child(schema, 'default') ?? given;
  if (schema === undefined) return value;
  if (Array.isArray(value)) return value.map((item) => defaulted(item, child(schema, 'items')) ?? null);
  if (!isMapping(value)) return value;
  const properties = child(schema, 'properties');
  const keys = [...Object.keys(isMapping(properties) ? properties : {}), ...Object.keys(value)];
  const entries = unique(keys).map(
    (key) =>
      [key, defaulted(child(value, key), child(properties, key) ?? child(schema, 'additionalProperties'))] as const,
  );
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

function schemasOf(clusterClass: KubeObject): Map<string, Spot> {
  const definitions = itemsOf(rootOf(clusterClass), 'spec.variables');
  return new Map(definitions.map((each) => [textOf(each, 'name') ?? '', below(each, 'schema.openAPIV3Schema')]));
}

/** With the values of the list at `path`, each of which replaces a whole variable. */
function withAssignments(base: Variables, holder: Spot, path: string, clusterClass: KubeObject): Map<string, Variable> {
  const schemas = schemasOf(clusterClass);
  const entries = itemsOf(holder, path);
  const variables = new Map(base);
  if (hidesItems(holder, path) || entries.some((each) => isOpaque(valueOf(each, 'name') ?? valueOf(each))))
    for (const name of schemas.keys()) variables.set(name, { value: UNEVALUATED, spots: [] });
  // Inline patches do not see the variables that an extension defines.
  const hasExtension = itemsOf(rootOf(clusterClass), 'spec.patches').some((each) => valueOf(each, 'external'));
  for (const entry of entries) {
    const name = textOf(entry, 'name') ?? '';
    const schema = schemas.get(name);
    if (!schema && hasExtension) continue;
    const value = defaulted(valueOf(entry, 'value'), schema && valueOf(schema));
    variables.set(name, { value, spots: [below(entry, 'value'), ...(schema ? [schema] : [])] });
  }
  return variables;
}

const present = (fields: Mapping): Mapping | undefined => {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
};

function clusterBuiltins(cluster: KubeObject, { name, namespace }: ClassReference): Value | undefined {
  const spec = below(rootOf(cluster), 'spec');
  const blocks = (role: string): Value | undefined =>
    hidesItems(spec, `clusterNetwork.${role}.cidrBlocks`)
      ? UNEVALUATED
      : valueOf(spec, `clusterNetwork.${role}.cidrBlocks`);
  const serviceDomain = valueOf(spec, 'clusterNetwork.serviceDomain');
  const network = present({ serviceDomain, pods: blocks('pods'), services: blocks('services') });
  const version = valueOf(spec, 'topology.version') ?? UNEVALUATED;
  return present({
    name: cluster.name,
    namespace: cluster.namespace,
    uid: UNEVALUATED,
    // Controllers and GitOps hosts add labels and annotations of their own.
    metadata: UNEVALUATED,
    topology: { version, class: name, classNamespace: namespace, classRef: { name, namespace } },
    // Only some releases have `ipFamily`.
    network: network && { ...network, ipFamily: UNEVALUATED },
  });
}

/** What every template of the Cluster is patched with. */
export function clusterVariables(cluster: KubeObject, clusterClass: KubeObject, reference: ClassReference): Variables {
  const defaults = [...schemasOf(clusterClass)].map(
    ([name, schema]) => [name, { value: defaulted(undefined, valueOf(schema)), spots: [schema] }] as const,
  );
  return withAssignments(new Map(defaults), rootOf(cluster), 'spec.topology.variables', clusterClass).set('builtin', {
    value: { cluster: clusterBuiltins(cluster, reference) },
    spots: [below(rootOf(cluster), 'spec.clusterNetwork')],
  });
}

export type GroupKind = 'controlPlane' | 'machineDeployment' | 'machinePool';

/** What the templates of one group of machines are patched with. `group` is its entry in the topology. */
export function groupVariables(shared: Variables, kind: GroupKind, group: Spot, clusterClass: KubeObject): Variables {
  const generated = [
    'name',
    'metadata',
    ...(kind === 'controlPlane' ? ['machineTemplate'] : ['bootstrap', 'infrastructureRef']),
  ];
  const own = present({
    ...Object.fromEntries(generated.map((key) => [key, UNEVALUATED])),
    version: valueOf(rootOf(group.object), 'spec.topology.version') ?? UNEVALUATED,
    replicas: valueOf(group, 'replicas') ?? (kind === 'controlPlane' ? undefined : UNEVALUATED),
    class: valueOf(group, 'class'),
    topologyName: valueOf(group, 'name'),
  });
  const { value, spots } = shared.get('builtin') as Variable;
  return withAssignments(shared, group, 'variables.overrides', clusterClass).set('builtin', {
    value: { ...(value as Mapping), [kind]: own },
    spots,
  });
}

export function dataOf(variables: Variables): Mapping {
  return present(Object.fromEntries([...variables].map(([name, { value }]) => [name, value]))) ?? {};
}
