import { differences } from '../kubernetes/immutability/differences.ts';
import { get, rows, type Maybe, type Row } from '../kubernetes/immutability/fields/row.ts';
import { listOf, without, withValue } from '../manifests/value.ts';
import {
  HEALTH_CHECK,
  infrastructure,
  KUBEADM_CONTROL_PLANE,
  MACHINE,
  MACHINE_GROUPS,
  RESOURCE_SET,
  templateType,
} from './types.ts';

const machineTemplates = (...providers: string[]): string[] =>
  providers.map((provider) => infrastructure(`${provider}MachineTemplate`));
const template: Row = {
  custom: true,
  omitted: 'filled',
  advice: 'Or add a template with a new name and point the reference at it, which replaces the machines.',
};

const withoutAddressPairs = (spec: Maybe): Maybe =>
  withValue(
    spec,
    ['ports'],
    listOf(get(spec, 'ports')).map((port) => without(port, 'allowedAddressPairs') ?? null),
  );
// A `view` would do too, but would change what locks hold.
const openStackTemplate: Row = {
  ...template,
  allows: (before, after) => differences(withoutAddressPairs(before), withoutAddressPairs(after), []).length === 0,
};

export const CLUSTER_API_FIELDS = [
  ...rows([...MACHINE_GROUPS, MACHINE, HEALTH_CHECK], 'spec.clusterName'),
  ...rows(RESOURCE_SET, 'spec.clusterSelector'),
  ...rows(RESOURCE_SET, 'spec.strategy', { default: 'ApplyOnce' }),
  ...rows(machineTemplates('AWS', 'Azure', 'VSphere', 'Docker', 'Dev'), 'spec.template.spec', template),
  ...rows(machineTemplates('OpenStack'), 'spec.template.spec', openStackTemplate),
  ...rows(templateType(KUBEADM_CONTROL_PLANE), 'spec.template.spec', template),
  ...rows(machineTemplates('GCP', 'HCloud', 'Proxmox'), 'spec', template),
];
