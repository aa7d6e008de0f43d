import { cross, type OneOrMore } from '../kubernetes/rows.ts';
import type { Field } from '../manifests/field.ts';
import { mayEqual } from '../manifests/placeholders.ts';
import { child, type Value } from '../manifests/value.ts';
import type { AddressSyntax } from './addresses.ts';
import {
  controlPlane,
  infrastructure,
  KUBEADM_CONTROL_PLANE,
  LINODE_VPC,
  METAL3_POOL,
  RKE2_CONTROL_PLANE,
} from './types.ts';

/**
 * - `pods`, `services`: a cluster's virtual ranges.
 * - `machines`: a subnet or pool that machines get their addresses from. `address`: one address on that network.
 * - `envelope`: an address space that is mostly empty, such as a VNet. `vpc`: one whose subnets may be carved anywhere.
 * - `alias`: set aside in the infrastructure for pods or services.
 * - `link`: all that a machine's prefix length makes it take to be on its own link.
 */
export type NetworkRole = 'pods' | 'services' | 'machines' | 'address' | 'envelope' | 'vpc' | 'alias' | 'link';

/** Only listed fields are compared: allow-lists, security rules and routes hold CIDRs too, and are no networks. */
export interface NetworkField {
  type: string;
  /** Under `spec`, or under `spec.template.spec` of the kind's template. */
  path: string;
  role: NetworkRole;
  /**
   * Default `cidr`. `commas` is CIDRs with commas between, `map` a map of CIDRs, `hostMap` one of addresses, `pool` a
   * `start`/`end`/`subnet` triple, and `name` a name that may be an address, with or without a port.
   */
  syntax?: AddressSyntax | 'commas' | 'map' | 'hostMap' | 'pool' | 'name';
  /** Of addresses that are taken out of it. */
  except?: string;
  when?: (spec: Field) => boolean;
  /** What the provider uses when the field is absent. */
  default?: string | ((spec: Field, field: Field) => string | undefined);
  /** Its addresses have a prefix length: their own, or else the nearest `prefix` or `netmask` around them. */
  isPrefixed?: true;
  /** Whether the network exists already, so that the provider overwrites the field with what it finds. */
  isHearsay?: (spec: Field) => boolean;
  /** Whether the map that holds it makes it an `alias`. */
  isAlias?: (holder: Value | undefined) => boolean;
  /**
   * Release 0.1 did not read it, and what an earlier release passed or locked must keep working. So a wrong value in
   * it stops no run, a lock's silence about it proves nothing, and a role need not allow its kind. Set it on new rows.
   */
  isLater?: boolean;
}

type Row = Omit<NetworkField, 'type' | 'path' | 'role'>;

const rows = (types: OneOrMore, paths: OneOrMore, role: NetworkRole, row: Row = {}): NetworkField[] =>
  cross(types, paths, { role, ...row });

const host: Row = { syntax: 'host' };
const prefixed = (syntax: Row['syntax']): Row => ({ syntax, isPrefixed: true });

const EKS = controlPlane('AWSManagedControlPlane');
const ROSA = controlPlane('ROSAControlPlane');
const AKS = infrastructure('AzureManagedControlPlane');
const GKE = infrastructure('GCPManagedControlPlane');

const AWS = [infrastructure('AWSCluster'), EKS];
// v1alpha3 has its network under `networkSpec`, which is not read.
const makesItsVpc = (spec: Field): boolean =>
  ['network.vpc.id', 'network.vpc.ipamPool', 'networkSpec'].every((path) => !spec.at(path).present);
const inGivenVpc: Row = { isHearsay: (spec) => Boolean(spec.at('network.vpc.id').value) };

const aws = [
  ...rows(AWS, 'network.vpc.cidrBlock', 'vpc', {
    ...inGivenVpc,
    default: (spec) => (makesItsVpc(spec) ? '10.0.0.0/16' : undefined),
  }),
  ...rows(AWS, 'network.vpc.ipv6.cidrBlock', 'vpc'),
  ...rows(AWS, ['network.subnets[].cidrBlock', 'network.subnets[].ipv6CidrBlock'], 'machines', inGivenVpc),
  ...rows(AWS, 'network.vpc.secondaryCidrBlocks[].ipv4CidrBlock', 'alias'),
  ...rows(EKS, 'secondaryCidrBlock', 'alias'),
  ...rows(ROSA, 'network.machineCIDR', 'machines'),
  ...rows(ROSA, 'network.podCIDR', 'pods'),
  ...rows(ROSA, 'network.serviceCIDR', 'services'),
];

const AZURE = infrastructure('AzureCluster');
const azureSubnets = (spec: Field, ...roles: string[]): Field[] =>
  spec.each('networkSpec.subnets[]').filter((subnet) => roles.includes(subnet.key('role').string() ?? ''));
const isOverlay = (spec: Field): boolean => spec.key('networkPluginMode').string() === 'overlay';

/** The control plane's subnet is 10.0.0.0/16, and the Nth node subnet is 10.N.0.0/16. */
function azureSubnetDefault(spec: Field, { path }: Field): string | undefined {
  const isThis = (subnet: Field): boolean => subnet.path.at(-1) === path.at(-2);
  const node = azureSubnets(spec, 'node').findIndex(isThis);
  if (node >= 0) return `10.${node + 1}.0.0/16`;
  return azureSubnets(spec, 'control-plane', 'cluster').some(isThis) ? '10.0.0.0/16' : undefined;
}

const azure = [
  ...rows(AZURE, 'networkSpec.vnet.cidrBlocks[]', 'envelope', { default: '10.0.0.0/8' }),
  ...rows(AZURE, 'networkSpec.subnets[].cidrBlocks[]', 'machines', { default: azureSubnetDefault }),
  ...rows(AZURE, 'bastionSpec.azureBastion.subnet.cidrBlocks[]', 'machines', {
    when: (spec) => spec.at('bastionSpec.azureBastion').present,
    default: '10.255.255.224/27',
  }),
  ...rows(AZURE, 'networkSpec.apiServerLB.frontendIPs[].privateIP', 'address', host),
  ...rows(AKS, 'virtualNetwork.cidrBlock', 'envelope', { default: '10.0.0.0/8' }),
  ...rows(AKS, 'virtualNetwork.subnet.cidrBlock', 'machines', {
    default: (spec) =>
      isOverlay(spec) && !spec.at('virtualNetwork.subnet').present ? '10.224.0.0/16' : '10.240.0.0/16',
  }),
];

const ORACLE = infrastructure('OCICluster');
const ORACLE_MANAGED = infrastructure('OCIManagedCluster');
export const OKE = infrastructure('OCIManagedControlPlane');
const ORACLE_SUBNETS: ReadonlyMap<string | undefined, string> = new Map([
  ['control-plane', '10.0.0.0/29'],
  ['control-plane-endpoint', '10.0.0.8/29'],
  ['service-lb', '10.0.0.32/27'],
  ['worker', '10.0.64.0/20'],
]);
const makesItsVcn = (spec: Field): boolean => !spec.at('networkSpec.skipNetworkManagement').value;
const oracleSubnets = (spec: Field): Field[] => spec.each('networkSpec.vcn.subnets[]');
const oracleDefaults = (isAdded: (role: string | undefined) => boolean): string[] =>
  [...ORACLE_SUBNETS].flatMap(([role, cidr]) => (isAdded(role) ? cidr : []));

const oracle = [
  ...rows([ORACLE, ORACLE_MANAGED], 'networkSpec.vcn.cidrs[]', 'envelope'),
  ...rows([ORACLE, ORACLE_MANAGED], 'networkSpec.vcn.cidr', 'envelope', {
    when: (spec) => spec.each('networkSpec.vcn.cidrs[]').length === 0,
    default: (spec) => (makesItsVcn(spec) ? '10.0.0.0/16' : undefined),
  }),
  ...rows([ORACLE, ORACLE_MANAGED], 'networkSpec.vcn.subnets[].cidr', 'machines', {
    isAlias: (subnet) => child(subnet, 'role') === 'pod',
    default: (spec, { path }) =>
      makesItsVcn(spec)
        ? ORACLE_SUBNETS.get(oracleSubnets(spec)[Number(path.at(-2))]?.key('role').string())
        : undefined,
  }),
];

/** Subnets that a provider adds when the manifest has none of their role. */
export const IMPLIED_SUBNETS: Readonly<Record<string, (spec: Field) => string[]>> = {
  [AZURE]: (spec) => [
    ...(azureSubnets(spec, 'control-plane', 'cluster').length > 0 ? [] : ['10.0.0.0/16']),
    ...(azureSubnets(spec, 'node', 'cluster').length > 0 ? [] : ['10.1.0.0/16']),
  ],
  [ORACLE]: (spec) =>
    oracleDefaults((role) => makesItsVcn(spec) && oracleSubnets(spec).every((each) => each.key('role').value !== role)),
  [ORACLE_MANAGED]: (spec) =>
    oracleDefaults((role) => makesItsVcn(spec) && oracleSubnets(spec).length === 0 && role !== 'control-plane'),
};

const GCP = ['GCPCluster', 'GCPManagedCluster'].map(infrastructure);
/** A bare mask such as `/14` lets GKE pick the range. */
const aliased = (path: string): Row => ({
  when: (spec) => spec.at('clusterNetwork.useIPAliases').boolean() === true && !spec.at(path).string()?.startsWith('/'),
});

const gcp = [
  ...rows(GCP, 'network.subnets[].cidrBlock', 'machines'),
  ...rows(GCP, 'network.subnets[].secondaryCidrBlocks', 'alias', { syntax: 'map' }),
  ...rows(GKE, 'clusterNetwork.pod.cidrBlock', 'pods', aliased('clusterNetwork.pod.cidrBlock')),
  ...rows(GKE, 'clusterNetwork.service.cidrBlock', 'services', aliased('clusterNetwork.service.cidrBlock')),
  ...rows(GKE, 'clusterNetwork.privateCluster.controlPlaneCidrBlock', 'address'),
  ...rows(infrastructure('GCPManagedMachinePool'), 'nodeNetwork.podRangeCidrBlock', 'pods', {
    when: (spec) => !spec.at('nodeNetwork.podRangeCidrBlock').string()?.startsWith('/'),
  }),
];

const onHetzner = (cidr: string): Row => ({
  when: (spec) => spec.at('hcloudNetwork.enabled').boolean() === true,
  default: cidr,
});
const onProxmox = (field: string): string[] =>
  ['ipv4Config', 'ipv6Config', 'zoneConfig[].ipv4Config', 'zoneConfig[].ipv6Config'].map((each) => `${each}.${field}`);
const OPENSTACK_SUBNETS = ['managedSubnets[].cidr', 'subnets[].filter.cidr', 'primarySubnet.filter.cidr', 'nodeCidr'];
const VSPHERE = infrastructure('VSphereMachine');

const others = [
  ...rows(infrastructure('OpenStackCluster'), OPENSTACK_SUBNETS, 'machines'),
  ...rows(infrastructure('OpenStackMachine'), 'ports[].fixedIPs[].ipAddress', 'machines', host),
  ...rows(VSPHERE, 'network.devices[].ipAddrs[]', 'machines', prefixed('host')),
  ...rows(VSPHERE, ['network.devices[].gateway4', 'network.devices[].gateway6'], 'address', host),
  ...rows(infrastructure('HetznerCluster'), 'hcloudNetwork.cidrBlock', 'envelope', onHetzner('10.0.0.0/16')),
  ...rows(infrastructure('HetznerCluster'), 'hcloudNetwork.subnetCidrBlock', 'machines', onHetzner('10.0.0.0/24')),
  ...rows(infrastructure('ProxmoxCluster'), onProxmox('addresses[]'), 'machines', prefixed('any')),
  ...rows(infrastructure('ProxmoxCluster'), onProxmox('gateway'), 'address', host),
];

const IN_CLUSTER_POOLS = ['InClusterIPPool.ipam.cluster.x-k8s.io', 'GlobalInClusterIPPool.ipam.cluster.x-k8s.io'];

const pools = [
  ...rows(IN_CLUSTER_POOLS, 'addresses[]', 'machines', { ...prefixed('any'), except: 'excludedAddresses[]' }),
  ...rows(IN_CLUSTER_POOLS, '', 'machines', prefixed('pool')),
  ...rows(METAL3_POOL, 'pools[]', 'machines', prefixed('pool')),
  ...rows([...IN_CLUSTER_POOLS, METAL3_POOL], 'gateway', 'address', host),
  ...rows(METAL3_POOL, 'preAllocations', 'machines', { syntax: 'hostMap' }),
  ...rows(METAL3_POOL, 'pools[].gateway', 'address', host),
];

const IBM_VPC_SUBNETS = ['network.controlPlaneSubnets[].cidr', 'network.workerSubnets[].cidr'];
const IBM_DHCP = ['dhcpServer.cidr', 'network.provision.dhcpServer.cidr'];

const later = [
  ...oracle,
  ...rows(infrastructure('IBMVPCCluster'), IBM_VPC_SUBNETS, 'machines'),
  ...rows(infrastructure('IBMPowerVSCluster'), [...IBM_DHCP, 'vpcSubnets[].cidr'], 'machines', { syntax: 'any' }),
  // Linode routes pods inside the subnet, which is all of 10.0.0.0/8 in its templates.
  ...rows(LINODE_VPC, 'subnets[].ipv4', 'envelope'),
  ...rows(infrastructure('LinodeCluster'), 'network.nodeBalancerBackendIPv4Range', 'address'),
  ...rows(infrastructure('LinodeMachine'), 'interfaces[].ipamAddress', 'machines', host),
  ...rows(infrastructure('CloudStackCluster'), 'failureDomains[].zone.network.gateway', 'address', prefixed('host')),
  ...rows(infrastructure('CloudStackCluster'), 'failureDomains[].zone.network.vpc.cidr', 'envelope'),
  ...rows(infrastructure('CloudStackMachine'), 'networks[].ip', 'machines', host),
  ...rows(infrastructure('OpenStackCluster'), ['apiServerFixedIP', 'apiServer.fixedIP'], 'address', host),
  ...rows(KUBEADM_CONTROL_PLANE, 'kubeadmConfigSpec.clusterConfiguration.controlPlaneEndpoint', 'address', {
    syntax: 'name',
  }),
  ...rows(RKE2_CONTROL_PLANE, 'registrationAddress', 'address', { syntax: 'name' }),
].map((row): NetworkField => ({ ...row, isLater: true }));

export const NETWORK_FIELDS: readonly NetworkField[] = [...aws, ...azure, ...gcp, ...others, ...pools, ...later];

const AWS_SWITCHES = ['network.vpc.id', 'network.vpc.ipamPool'];
const ORACLE_SWITCHES = ['networkSpec.skipNetworkManagement', 'networkSpec.vcn.subnets[].role'];

/** The fields that hold no address, but that conditions, defaults and traits in this file read. */
export const NETWORK_SWITCHES: Readonly<Record<string, readonly string[]>> = {
  [infrastructure('AWSCluster')]: AWS_SWITCHES,
  [EKS]: [...AWS_SWITCHES, 'vpcCni.disable', 'disableVPCCNI'],
  [AZURE]: ['networkSpec.subnets[].role', 'bastionSpec.azureBastion'],
  [AKS]: ['networkPlugin', 'networkPluginMode'],
  [infrastructure('AzureMachine')]: ['networkInterfaces[].privateIPConfigs'],
  [GKE]: ['clusterNetwork.useIPAliases'],
  [infrastructure('HetznerCluster')]: ['hcloudNetwork.enabled'],
  [ORACLE]: ORACLE_SWITCHES,
  [ORACLE_MANAGED]: ORACLE_SWITCHES,
  [OKE]: ['clusterPodNetworkOptions[].cniType'],
};

/** On a Cluster, its infrastructure and its control plane, whatever their kind. */
export const ENDPOINT_FIELD = { path: 'controlPlaneEndpoint.host', role: 'address', syntax: 'name' } as const;

/** What a kind changes about the comparison, for a Cluster that refers to it. */
export interface NetworkTraits {
  /** The Cluster's own ranges that nothing reads. */
  unread?: readonly ('pods' | 'services')[];
  /** Pods take their addresses from the machines' subnets. */
  flat?: boolean;
  /** Services must stay out of the whole VPC. */
  strictServices?: boolean;
}

const NATIVE_PODS: NetworkTraits = { unread: ['pods'], flat: true };

export const NETWORK_TRAITS: Readonly<Record<string, (spec: Field) => NetworkTraits>> = {
  [EKS]: (spec) => ({
    ...(spec.at('vpcCni.disable').boolean() || spec.key('disableVPCCNI').boolean() ? {} : NATIVE_PODS),
    strictServices: true,
  }),
  [OKE]: (spec) => ({
    ...(spec.each('clusterPodNetworkOptions[].cniType').some(({ value }) => value === 'FLANNEL_OVERLAY')
      ? {}
      : NATIVE_PODS),
    strictServices: true,
  }),
  [ROSA]: () => ({ unread: ['pods', 'services'] }),
  [GKE]: () => ({ unread: ['pods', 'services'] }),
  [AKS]: (spec) => ({ flat: mayEqual(spec.key('networkPlugin').string() || 'azure', 'azure') && !isOverlay(spec) }),
  [infrastructure('AzureMachine')]: (spec) => ({
    flat: spec
      .each('networkInterfaces[].privateIPConfigs')
      .some((count) => count.present && (count.number() ?? Infinity) > 1),
  }),
};
