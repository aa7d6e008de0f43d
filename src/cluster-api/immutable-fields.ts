import { rows, type Row } from '../kubernetes/immutability/fields/row.ts';
import { HEALTH_CHECK, MACHINE, MACHINE_GROUPS } from './references.ts';

const machineTemplates = (...providers: string[]): string[] =>
  providers.map((provider) => `${provider}MachineTemplate.infrastructure.cluster.x-k8s.io`);
const template: Row = {
  custom: true,
  omitted: 'filled',
  advice: 'Add a template with a new name and point the reference at it, which replaces the machines.',
};

export const CLUSTER_API_FIELDS = [
  ...rows([...MACHINE_GROUPS, MACHINE, HEALTH_CHECK], 'spec.clusterName'),
  ...rows('ClusterResourceSet.addons.cluster.x-k8s.io', 'spec.clusterSelector'),
  ...rows('ClusterResourceSet.addons.cluster.x-k8s.io', 'spec.strategy', { default: 'ApplyOnce' }),
  ...rows(machineTemplates('AWS', 'Azure', 'VSphere', 'OpenStack', 'Docker', 'Dev'), 'spec.template.spec', template),
  ...rows('KubeadmControlPlaneTemplate.controlplane.cluster.x-k8s.io', 'spec.template.spec', template),
  ...rows(machineTemplates('GCP', 'HCloud', 'Proxmox'), 'spec', template),
];
