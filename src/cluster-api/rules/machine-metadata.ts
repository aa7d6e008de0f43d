import { appliedPart, isFromServer } from '../../kubernetes/immutability/applied.ts';
import type { Inventory } from '../../kubernetes/inventory.ts';
import { SECTIONS, templatesOf, type KindFacts } from '../../kubernetes/kind-facts.ts';
import { fieldsOf, nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { LabelIndex } from '../../kubernetes/selectors/indexes.ts';
import { formatQuery, matches, readLabelSelector } from '../../kubernetes/selectors/query.ts';
import { formatPath, valueAt } from '../../manifests/value.ts';
import type { Context } from '../../rules/context.ts';
import { otherNames, some } from '../../rules/phrases.ts';
import { finding, METADATA_LABELS, type Check, type Finding } from '../../rules/rule.ts';
import { machineTemplateOf } from '../defaulting.ts';
import { CLUSTER_API_KINDS, CONTROL_PLANES, FOR_NODES } from '../kinds.ts';
import { machineSelectorsAffected, machineSourcesOf } from '../machine-labels.ts';
import {
  CLUSTER,
  CLUSTER_CLASS,
  HEALTH_CHECK,
  MACHINE_DEPLOYMENT,
  MACHINE_GROUPS,
  RESOURCE_SET,
  templateType,
} from '../types.ts';

const MACHINE_MAKERS = [CLUSTER, ...CONTROL_PLANES, ...MACHINE_GROUPS];

/** Where a class, or its control plane's template, holds metadata for Machines. */
const CLASS_LEVELS: Readonly<Record<string, readonly string[]>> = {
  [CLUSTER_CLASS]: [
    'spec.controlPlane.metadata',
    ...['machineDeployments', 'machinePools'].flatMap((list) => [
      `spec.workers.${list}[].metadata`,
      `spec.workers.${list}[].template.metadata`,
    ]),
  ],
  ...Object.fromEntries(
    CONTROL_PLANES.map((type) => [templateType(type), ['spec.template.spec.machineTemplate.metadata']]),
  ),
};

function describeLack(facts: KindFacts | undefined): string {
  if (!facts?.withoutTemplate)
    return "Set it on the machine template of the MachineDeployment, the control plane or the Cluster's topology.";
  const [reason, remedy] = facts.withoutTemplate;
  return `It cannot be moved, since ${reason}. ${remedy}`;
}

function strandedKeys(object: KubeObject): Finding[] {
  const isTemplate = /^\w+Template\.\w+\.cluster\.x-k8s\.io$/.test(object.type);
  if (!isTemplate && object.type !== CLUSTER_CLASS && !MACHINE_MAKERS.includes(object.type)) return [];
  const facts = CLUSTER_API_KINDS.get(object.type);
  const templates = templatesOf(object, facts).map(({ metadata }) => metadata);
  const carriers = [...templates, ...(CLASS_LEVELS[object.type] ?? []).flatMap((path) => fieldsOf(object).each(path))];
  const levels = ['metadata', ...(isTemplate ? ['spec.template.metadata'] : [])].map((path) =>
    fieldsOf(object).at(path),
  );
  return levels.flatMap((level) =>
    SECTIONS.flatMap((section) => {
      const field = level.key(section);
      const keys = [...field.stringMap().keys()].filter(
        (key) => FOR_NODES[section].test(key) && !carriers.some((carrier) => carrier.key(section).stringMap().has(key)),
      );
      if (keys.length === 0) return [];
      const remedy = templates[0]
        ? `Set it in ${formatPath(templates[0].key(section).path)}, or list it in propagate.`
        : describeLack(facts);
      const message = `${some(keys, String)} is meant for Nodes, but nothing travels to Machines from ${formatPath(field.path)}.`;
      return finding('stranded-node-key', 'warning', { object, path: field.path }, message, remedy);
    }),
  );
}

export const checkNodeKeys: Check = ({ inventory }) => inventory.objects.flatMap(strandedKeys);

/** The labels that an apply leaves, because a controller or another tool put them on the deployed Cluster. */
function labelsLeft(deployed: KubeObject, object: KubeObject): [string, string][] {
  const applied = isFromServer(deployed) ? appliedPart(deployed, object, true) : undefined;
  return [...deployed.labels].filter(
    ([key]) =>
      /(^|\.)cluster\.x-k8s\.io\//.test(key) ||
      (applied !== undefined && valueAt(applied, ['metadata', 'labels', key]) === undefined),
  );
}

function reselections(object: KubeObject, { inventory, baseline }: Context): Finding[] {
  const deployed = baseline?.snapshot.isAbridged ? undefined : baseline?.deployed(object);
  if (!baseline || !deployed) return [];
  const remedy = 'Check that this is meant.';
  const earlier = machineSourcesOf(deployed, inventory);
  const machines = machineSourcesOf(object, inventory).flatMap((source) => {
    const before = earlier.find(({ name }) => name === source.name)?.labels ?? source.labels;
    const affected = (each: Inventory): KubeObject[] =>
      machineSelectorsAffected(each, object.namespace, before, source.labels);
    const checks = [
      ...affected(inventory),
      ...affected(baseline.inventory).filter(({ id }) => !inventory.get(id)),
    ].filter(({ type }) => type === HEALTH_CHECK);
    if (checks.length === 0) return [];
    const message = `Its labels change whether ${some(checks, nameOf)} selects its Machines, and so whether they are remediated.`;
    return finding('machine-reselection', 'warning', { object, path: source.labelsPath }, message, remedy);
  });
  const known = object.type === CLUSTER ? [baseline.inventory, inventory] : [];
  const sets = new Map(known.flatMap((each) => each.ofType(RESOURCE_SET)).map((set) => [set.id, set]));
  const moved = [...sets.values()].filter((set) => {
    const query = readLabelSelector(fieldsOf(set).at('spec.clusterSelector'));
    const kept = labelsLeft(deployed, object);
    return (
      set.namespace === object.namespace &&
      matches(query, deployed.labels) !== matches(query, new Map([...kept, ...object.labels]))
    );
  });
  if (moved.length === 0) return machines;
  const message = `Its labels change whether ${some(moved, nameOf)} selects it, and so which add-ons are installed.`;
  return [...machines, finding('machine-reselection', 'warning', { object, path: METADATA_LABELS }, message, remedy)];
}

export const checkReselections: Check = (context) =>
  MACHINE_MAKERS.flatMap((type) => context.inventory.ownOfType(type)).flatMap((object) =>
    reselections(object, context),
  );

/** Defaulting puts the cluster's name into each selector, so only one cluster's MachineDeployments can meet. */
export const checkMachineSelectors: Check = ({ inventory }) => {
  const templates = inventory.ofType(MACHINE_DEPLOYMENT).flatMap((object) => machineTemplateOf(object) ?? []);
  const index = new LabelIndex(templates);
  return templates.flatMap((template) => {
    const { object, query, labels } = template;
    const reach = inventory.owns(object) ? index.reach(query, [object.namespace]) : [];
    const itself = matches(query, labels) ? [template] : [];
    if (reach.length <= itself.length) return [];
    const message = {
      problem: `After defaulting, the selector ${formatQuery(query)} also matches the Machines of ${otherNames(reach, itself)}.`,
      cost: 'It can adopt their orphaned MachineSets.',
    };
    const remedy =
      'Leave the selector of a new MachineDeployment empty, and Cluster API makes it unique. Adding a key to a deployed one duplicates its Machines.';
    return finding('machine-selector-collision', 'warning', { object, path: ['spec', 'selector'] }, message, remedy);
  });
};
