import { WORKLOAD_KINDS } from './workloads.ts';

export interface TemplateLocation {
  /** Of the object whose `metadata` is the template's. It must be in the manifest; `metadata` need not. */
  path: string;
  /** What is made from it. */
  makes: 'pods' | 'jobs' | 'machines';
  /** Absent from the manifest, it is still there by default, as long as this parent is. */
  impliedBy?: string;
}

const machines = (path: string): TemplateLocation => ({ path, makes: 'machines' });

/**
 * Where listed keys travel. Claim templates are immutable, and a change under the spec of a Cluster API
 * `*Template` kind replaces machines, so neither is here. The paths are the same in v1beta1 and v1beta2.
 */
export const TEMPLATE_LOCATIONS: ReadonlyMap<string, readonly TemplateLocation[]> = new Map<string, TemplateLocation[]>(
  [
    ...[...WORKLOAD_KINDS]
      .filter(([, { role }]) => role !== 'pod')
      .map(([type, { template }]): [string, TemplateLocation[]] => [type, [{ path: template, makes: 'pods' }]]),
    [
      'CronJob.batch',
      [
        { path: 'spec.jobTemplate', makes: 'jobs' },
        { path: 'spec.jobTemplate.spec.template', makes: 'pods' },
      ],
    ],
    ['PodTemplate', [{ path: 'template', makes: 'pods' }]],
    ['MachineDeployment.cluster.x-k8s.io', [machines('spec.template')]],
    ['MachineSet.cluster.x-k8s.io', [machines('spec.template')]],
    ['MachinePool.cluster.x-k8s.io', [machines('spec.template')]],
    ['KubeadmControlPlane.controlplane.cluster.x-k8s.io', [machines('spec.machineTemplate')]],
    [
      'Cluster.cluster.x-k8s.io',
      [
        { ...machines('spec.topology.controlPlane'), impliedBy: 'spec.topology' },
        machines('spec.topology.workers.machineDeployments[]'),
        machines('spec.topology.workers.machinePools[]'),
      ],
    ],
  ],
);

/** Where Cluster API selects Machines by their labels. */
export const MACHINE_SELECTORS: Readonly<Record<string, string>> = {
  'MachineDeployment.cluster.x-k8s.io': 'spec.selector',
  'MachineSet.cluster.x-k8s.io': 'spec.selector',
  'MachineHealthCheck.cluster.x-k8s.io': 'spec.selector',
  'MachineDrainRule.cluster.x-k8s.io': 'spec.machines[].selector',
};
