import {
  fromTemplate,
  loses,
  OWN_METADATA,
  type ChangeEffect,
  type Flow,
  type KindFacts,
  type TemplateLocation,
} from '../kubernetes/kind-facts.ts';
import {
  CLUSTER,
  CLUSTER_CLASS,
  HEALTH_CHECK,
  K0S_CONTROL_PLANE,
  KUBEADM_CONTROL_PLANE,
  MACHINE_DEPLOYMENT,
  MACHINE_POOL,
  MACHINE_SET,
  RKE2_CONTROL_PLANE,
  TALOS_CONTROL_PLANE,
} from './types.ts';

/** The control planes that make Machines. */
export const CONTROL_PLANES: readonly string[] = [
  KUBEADM_CONTROL_PLANE,
  RKE2_CONTROL_PLANE,
  K0S_CONTROL_PLANE,
  TALOS_CONTROL_PLANE,
];

/** Steps of a flow that are Machines, from which some keys go on to Nodes. */
export const MACHINE_STEPS = ['Machine', 'Machine (if the provider makes them)'] as const;

const machines = [MACHINE_STEPS[0], 'infrastructure machine', 'bootstrap config'];
const poolMachines = [MACHINE_STEPS[1]];
const inPlace = (path: string, to: string[]): Flow => ({ path, to, effect: 'in place' });
const topology = (plane: string, workers: string, tails: string[]): Flow[] => [
  OWN_METADATA,
  inPlace(plane, ['control plane', ...machines]),
  ...tails.flatMap((tail) => [
    inPlace(`${workers}.machineDeployments[].${tail}`, ['MachineDeployment', 'MachineSet', ...machines]),
    inPlace(`${workers}.machinePools[].${tail}`, ['MachinePool', ...poolMachines]),
  ]),
];
const machineTemplate = (path: string): TemplateLocation => ({ path, makes: 'machines' });
const controlPlaneFacts = (effect: ChangeEffect): KindFacts => ({
  templates: [{ ...machineTemplate('spec.machineTemplate'), change: { effect } }],
  flows: [OWN_METADATA, { path: 'spec.machineTemplate.metadata', to: machines, effect }],
  // It cannot be made, since it must name the infrastructure.
  withoutTemplate: ['it has no spec.machineTemplate', 'Move its infrastructure reference there.'],
});
const machineGroup = (...flows: Flow[]): KindFacts => ({
  templates: [machineTemplate('spec.template')],
  recreation: { cost: 'all its machines are deleted and made again' },
  flows,
});

/**
 * The paths are the same in v1beta1 and v1beta2, and the flows hold from Cluster API 1.4, which made these changes
 * in place. No key travels into a provider's `*Template` kind, since a change under its spec replaces machines.
 */
export const CLUSTER_API_KINDS: ReadonlyMap<string, KindFacts> = new Map<string, KindFacts>([
  [
    MACHINE_DEPLOYMENT,
    machineGroup(
      { ...OWN_METADATA, annotationsTo: ['MachineSet'] },
      fromTemplate(['MachineSet', ...machines], 'in place', ["MachineSet's template", ...machines]),
    ),
  ],
  [MACHINE_SET, machineGroup(OWN_METADATA, fromTemplate(machines, 'in place'))],
  [MACHINE_POOL, machineGroup(OWN_METADATA, fromTemplate(poolMachines, 'in place'))],
  [
    KUBEADM_CONTROL_PLANE,
    {
      templates: [machineTemplate('spec.machineTemplate')],
      recreation: loses("the cluster's etcd"),
      flows: [OWN_METADATA, inPlace('spec.machineTemplate.metadata', machines)],
    },
  ],
  [RKE2_CONTROL_PLANE, controlPlaneFacts('in place')],
  [K0S_CONTROL_PLANE, controlPlaneFacts('only new machines')],
  [
    TALOS_CONTROL_PLANE,
    {
      ...controlPlaneFacts('in place'),
      withoutTemplate: [
        'without spec.machineTemplate, which v1alpha3 lacks, it has no field for the metadata of its Machines',
        "For Nodes, patch machine.nodeLabels or machine.nodeAnnotations in Talos's own config.",
      ],
    },
  ],
  [
    CLUSTER,
    {
      templates: [
        { ...machineTemplate('spec.topology.controlPlane'), impliedBy: 'spec.topology' },
        machineTemplate('spec.topology.workers.machineDeployments[]'),
        machineTemplate('spec.topology.workers.machinePools[]'),
      ],
      recreation: loses('the whole cluster'),
      locked: ['spec.topology.class', 'spec.topology.classNamespace', 'spec.topology.classRef'],
      flows: topology('spec.topology.controlPlane.metadata', 'spec.topology.workers', ['metadata']),
    },
  ],
  [CLUSTER_CLASS, { flows: topology('spec.controlPlane.metadata', 'spec.workers', ['metadata', 'template.metadata']) }],
]);

/** Where Cluster API selects Machines by their labels. */
export const MACHINE_SELECTORS: Readonly<Record<string, string>> = {
  [MACHINE_DEPLOYMENT]: 'spec.selector',
  [MACHINE_SET]: 'spec.selector',
  [HEALTH_CHECK]: 'spec.selector',
  'MachineDrainRule.cluster.x-k8s.io': 'spec.machines[].selector',
};

/** Globs of Cluster API's own keys that do travel: it passes them on to Nodes, which is why people set them. */
export const NODE_DOMAIN_KEYS: readonly string[] = ['node.cluster.x-k8s.io/*', '*.node.cluster.x-k8s.io/*'];

/** The keys that Cluster API copies from a Machine to its Node. */
export const FOR_NODES = {
  labels: /^(node-role\.kubernetes\.io|([^/]+\.)?(node-restriction\.kubernetes\.io|node\.cluster\.x-k8s\.io))(\/|$)/,
  annotations: /^([^/]+\.)?node\.cluster\.x-k8s\.io(\/|$)/,
};
