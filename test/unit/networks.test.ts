import { readFileSync } from 'node:fs';
import { BlockList } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { NETWORK_FIELDS } from '../../src/cluster-api/network-fields.ts';
import { toReport } from '../../src/report/model.ts';
import { verdictOf } from '../../src/report/verdict.ts';
import { folderWith, syncguard } from '../support/cli.ts';
import {
  classUser,
  cluster,
  CONTROL,
  core,
  machine,
  provider,
  refTo,
  VERSIONS,
  workers,
  reportOf,
} from '../support/cluster-api.ts';
import { toYaml } from '../support/manifests.ts';
import { sync } from '../support/pipeline.ts';
import { suite } from '../support/suite.ts';

const test = suite('Cluster API networks');
const [REFUSED, WARNED, QUIET] = [['error Cluster/edge'], ['warning Cluster/edge'], []];
const [PODS, INSIDE, APART] = ['172.20.0.0/16', '172.20.8.0/24', '172.30.0.0/16'];
const [EKS, ROSA, KUBEADM] = ['AWSManagedControlPlane', 'ROSAControlPlane', 'KubeadmControlPlane'].map(
  (kind) => `${kind}.${CONTROL}`,
);
const POOL = 'InClusterIPPool.ipam.cluster.x-k8s.io';
const METAL3 = 'IPPool.ipam.metal3.io';

const overlaps = (input, options) => sync(input, options).said('network-overlap');
const reason = (input, options) => toReport(verdictOf([sync(input, options)])).clusters[0].conditions[0].reason;
const openStack = (cidr) => provider('OpenStackCluster', { managedSubnets: [{ cidr }] });
const template = (kind, spec) => provider(`${kind}Template`, { template: { spec } });

/** The object, and a Cluster that leads to it as real manifests do. */
function linked(type, spec, options = {}) {
  const [kind] = type.split('.');
  const { version } = options;
  const made = kind.endsWith('Machine') ? template(kind, spec) : provider(type, spec);
  if (type === METAL3) return [cluster(options), provider(type, { ...spec, clusterName: 'edge' })];
  if (kind === 'LinodeVPC') return [linked('LinodeCluster', { vpcRef: { name: 'edge' } }, options), made];
  if (kind.endsWith('IPPool')) {
    const infra = template('VSphereMachine', { network: { devices: [{ addressesFromPools: [refTo(made)] }] } });
    return [cluster(options), workers('workers', { infra, version }), infra, made];
  }
  if (/Machine(Pool)?$/.test(kind)) return [cluster(options), workers('workers', { infra: made, version }), made];
  return [cluster({ ...options, [kind.endsWith('ControlPlane') ? 'controlPlane' : 'infra']: made }), made];
}

function nest(path, value, into = {}) {
  if (path === '') return value;
  const [step, ...rest] = path.split('.');
  const key = step.replace('[]', '');
  const inner = nest(rest.join('.'), value, into[key]);
  return { ...into, [key]: step.endsWith('[]') ? [inner] : inner };
}

const FORMS = {
  cidr: (net) => `${net}.8.0/24`,
  host: (net) => `${net}.8.1`,
  endpoint: (net) => `${net}.8.1:6443`,
  range: (net) => `${net}.8.10-${net}.8.20`,
  pool: (net) => ({ start: `${net}.8.10`, end: `${net}.8.20` }),
  map: (net) => ({ first: `${net}.8.0/24` }),
  hosts: (net) => ({ first: `${net}.8.1` }),
};
const AWS = {
  'network.vpc.cidrBlock': 'cidr',
  'network.vpc.ipv6.cidrBlock': 'cidr',
  'network.subnets[].cidrBlock': 'cidr',
  'network.subnets[].ipv6CidrBlock': 'cidr',
  'network.vpc.secondaryCidrBlocks[].ipv4CidrBlock': 'cidr',
};
const GCP = { 'network.subnets[].cidrBlock': 'cidr', 'network.subnets[].secondaryCidrBlocks': 'map quiet' };
const ORACLE = {
  'networkSpec.vcn.cidr': 'cidr',
  'networkSpec.vcn.cidrs[]': 'cidr',
  'networkSpec.vcn.subnets[].cidr': 'cidr',
};
const IPAM = { 'addresses[]': 'range', '': 'pool', gateway: 'host' };

/** For each field: its form, and what a service range on top of it gives if that is no refusal. */
const ROWS = {
  AWSCluster: {
    ...AWS,
    'network.vpc.secondaryCidrBlocks[].ipv4CidrBlock': 'cidr quiet',
  },
  AWSManagedControlPlane: { ...AWS, secondaryCidrBlock: 'cidr' },
  ROSAControlPlane: { 'network.machineCIDR': 'cidr', 'network.podCIDR': 'cidr', 'network.serviceCIDR': 'cidr' },
  AzureCluster: {
    'networkSpec.vnet.cidrBlocks[]': 'cidr',
    'networkSpec.subnets[].cidrBlocks[]': 'cidr',
    'bastionSpec.azureBastion.subnet.cidrBlocks[]': 'cidr',
    'networkSpec.apiServerLB.frontendIPs[].privateIP': 'host',
  },
  AzureManagedControlPlane: { 'virtualNetwork.cidrBlock': 'cidr', 'virtualNetwork.subnet.cidrBlock': 'cidr' },
  GCPCluster: GCP,
  GCPManagedCluster: GCP,
  GCPManagedControlPlane: {
    'clusterNetwork.pod.cidrBlock': 'cidr',
    'clusterNetwork.service.cidrBlock': 'cidr',
    'clusterNetwork.privateCluster.controlPlaneCidrBlock': 'cidr',
  },
  GCPManagedMachinePool: { 'nodeNetwork.podRangeCidrBlock': 'cidr' },
  OpenStackCluster: {
    'managedSubnets[].cidr': 'cidr',
    'subnets[].filter.cidr': 'cidr',
    'primarySubnet.filter.cidr': 'cidr',
    nodeCidr: 'cidr',
    apiServerFixedIP: 'host',
    'apiServer.fixedIP': 'host',
  },
  OpenStackMachine: { 'ports[].fixedIPs[].ipAddress': 'host' },
  VSphereMachine: {
    'network.devices[].ipAddrs[]': 'host',
    'network.devices[].gateway4': 'host',
    'network.devices[].gateway6': 'host',
  },
  HetznerCluster: { 'hcloudNetwork.cidrBlock': 'cidr', 'hcloudNetwork.subnetCidrBlock': 'cidr' },
  ProxmoxCluster: Object.fromEntries(
    ['ipv4Config', 'ipv6Config', 'zoneConfig[].ipv4Config', 'zoneConfig[].ipv6Config'].flatMap((config) => [
      [`${config}.addresses[]`, 'range'],
      [`${config}.gateway`, 'host'],
    ]),
  ),
  InClusterIPPool: IPAM,
  GlobalInClusterIPPool: IPAM,
  IPPool: { 'pools[]': 'pool', gateway: 'host', 'pools[].gateway': 'host', preAllocations: 'hosts' },
  OCICluster: ORACLE,
  OCIManagedCluster: ORACLE,
  IBMVPCCluster: { 'network.controlPlaneSubnets[].cidr': 'cidr', 'network.workerSubnets[].cidr': 'cidr' },
  IBMPowerVSCluster: {
    'dhcpServer.cidr': 'cidr',
    'network.provision.dhcpServer.cidr': 'cidr',
    'vpcSubnets[].cidr': 'cidr',
  },
  LinodeVPC: { 'subnets[].ipv4': 'cidr' },
  LinodeCluster: { 'network.nodeBalancerBackendIPv4Range': 'cidr' },
  LinodeMachine: { 'interfaces[].ipamAddress': 'host' },
  CloudStackCluster: {
    'failureDomains[].zone.network.gateway': 'host',
    'failureDomains[].zone.network.vpc.cidr': 'cidr',
  },
  CloudStackMachine: { 'networks[].ip': 'host' },
  KubeadmControlPlane: { 'kubeadmConfigSpec.clusterConfiguration.controlPlaneEndpoint': 'endpoint' },
  RKE2ControlPlane: { registrationAddress: 'endpoint' },
};

/** What turns a field on, and the range to meet it where the Cluster's is not read. */
function surroundings(kind, path) {
  if (kind === 'HetznerCluster') return { hcloudNetwork: { enabled: true } };
  if (kind === 'ROSAControlPlane') return { network: { [path.includes('service') ? 'podCIDR' : 'serviceCIDR']: PODS } };
  if (kind !== 'GCPManagedControlPlane') return {};
  return {
    clusterNetwork: { useIPAliases: true, [path.includes('service') ? 'pod' : 'service']: { cidrBlock: PODS } },
  };
}

for (const { type, path, isLater } of NETWORK_FIELDS) {
  const [kind] = type.split('.');
  test(`${kind} ${path}: overlapping, clean and malformed`, () => {
    assert.ok(ROWS[kind]?.[path], 'the row has no case');
    const [form, outcome = 'refused'] = ROWS[kind][path].split(' ');
    for (const version of VERSIONS) {
      const run = (net) =>
        sync(linked(type, nest(path, FORMS[form](net), surroundings(kind, path)), { services: PODS, version }));
      assert.equal(run('172.20').said('network-overlap'), { refused: REFUSED, quiet: QUIET }[outcome]);
      const clean = run('172.30');
      assert.equal([clean.said('network-overlap'), clean.refused, clean.unchanged], [QUIET, false, true]);
      assert.equal(run('172.300').said('malformed-range'), form === 'endpoint' ? QUIET : isLater ? WARNED : REFUSED);
    }
  });
}

test('no case has lost its row', () => {
  const cases = Object.entries(ROWS).flatMap(([kind, paths]) => Object.keys(paths).map((path) => `${kind} ${path}`));
  assert.equal(cases.sort(), NETWORK_FIELDS.map(({ type, path }) => `${type.split('.')[0]} ${path}`).sort());
});

const pods = { pods: PODS };
const subnet = { network: { subnets: [{ cidrBlock: INSIDE }] } };
const aks = (more) =>
  linked('AzureManagedControlPlane', { virtualNetwork: { subnet: { cidrBlock: INSIDE } }, ...more }, pods);
const azure = linked('AzureCluster', { networkSpec: { subnets: [{ role: 'cluster', cidrBlocks: [INSIDE] }] } }, pods);
const nics = (privateIPConfigs) => linked('AzureMachine', { networkInterfaces: [{ privateIPConfigs }] }).slice(1);
const kubeadm = (networking, options) =>
  linked(KUBEADM, { kubeadmConfigSpec: { clusterConfiguration: { networking } } }, options);
const pool = (excludedAddresses) => linked(POOL, { addresses: ['172.19.255.0 - 172.20.0.9'], excludedAddresses }, pods);
const metal3 = (network) => [
  linked('Metal3Machine', { dataTemplate: { name: 'edge' } }, pods),
  provider('Metal3DataTemplate', { networkData: { networks: { ipv4: [network] } } }),
  provider(METAL3, { pools: [{ subnet: INSIDE }] }),
];

const proxmox = (prefix) =>
  linked('ProxmoxCluster', { ipv4Config: { addresses: ['172.20.0.9-172.20.0.20'], prefix } }, { pods: INSIDE });
const vcn = (...subnets) => ({ networkSpec: { vcn: { subnets } } });
const oke = (cniType, role = 'worker', ranges = pods) => {
  const infra = provider('OCIManagedCluster', vcn({ role, cidr: INSIDE }));
  return [linked('OCIManagedControlPlane', { clusterPodNetworkOptions: [{ cniType }] }, { ...ranges, infra }), infra];
};
const fixed = template('VSphereMachine', { network: { devices: [{ ipAddrs: ['172.20.0.9'] }] } });
const k3s = (serverConfig, cidr) => {
  const infra = openStack(cidr);
  return [
    linked(
      `KThreesControlPlane.${CONTROL}`,
      { kthreesConfigSpec: { serverConfig } },
      { ...pods, services: APART, infra },
    ),
    infra,
  ];
};
const k0s = (network, options) =>
  linked(`K0sControlPlane.${CONTROL}`, { k0sConfigSpec: { k0s: { spec: { network } } } }, options);

const CASES = {
  'pods over services': [cluster({ pods: PODS, services: INSIDE }), REFUSED],
  'adjacent ranges': [cluster({ pods: PODS, services: '172.21.0.0/16' }), QUIET],
  'host bits': [cluster({ pods: '172.20.9.9/16', services: INSIDE }), REFUSED],
  'the IPv6 half of a dual stack': [
    cluster({ pods: [PODS, 'fd00:1::/48'], services: [APART, 'FD00:1:0:5::/108'] }),
    REFUSED,
  ],
  'a clean dual stack': [cluster({ pods: [PODS, 'fd00:1::/48'], services: [APART, 'fd00:2::/108'] }), QUIET],
  'an IPv6 subnet': [
    linked('AWSCluster', { network: { subnets: [{ ipv6CidrBlock: 'fd00:1::/64' }] } }, { pods: 'fd00:1::/48' }),
    REFUSED,
  ],
  'IPv4 against IPv6': [cluster({ pods: '::/0', services: '0.0.0.0/0' }), QUIET],
  'an endpoint that is an address': [
    cluster({ ...pods, spec: { controlPlaneEndpoint: { host: '172.20.0.5' } } }),
    REFUSED,
  ],
  'an endpoint that is a name': [
    cluster({ ...pods, spec: { controlPlaneEndpoint: { host: 'api.example.com' } } }),
    QUIET,
  ],
  'a pool that reaches into the pods': [pool(), REFUSED],
  'a pool less its exclusions': [pool(['172.20.0.0/29', '172.20.0.8', '172.20.0.9-172.20.0.99']), QUIET],
  'an exclusion that leaves one address': [pool(['172.20.0.0-172.20.0.8']), REFUSED],
  'an exclusion that is a placeholder': [pool(['${RESERVED}']), QUIET],
  'a Metal3 pool by name': [metal3({ ipAddressFromIPPool: 'edge' }), REFUSED],
  'a Metal3 pool by a reference with no group': [metal3({ fromPoolRef: { kind: 'IPPool', name: 'edge' } }), REFUSED],
  'a Metal3 pool of another cluster': [metal3({ ipAddressFromIPPool: 'other' }), QUIET],
  "kubeadm's default services": [cluster({ pods: '10.0.0.0/8' }), WARNED],
  "kubeadm's own ranges": [kubeadm({ podSubnet: `fd00::/48,${PODS}`, serviceSubnet: INSIDE }), REFUSED],
  'kubeadm at odds with the Cluster': [kubeadm({ podSubnet: APART }, pods), WARNED],
  'a kubeadm placeholder with a comma': [kubeadm({ podSubnet: '${PODS:=10.1.0.0/16,fd00::/48}' }), QUIET],
  "AWS's default VPC": [linked('AWSCluster', {}, { pods: '10.0.0.0/16' }), WARNED],
  "Azure's default node subnet": [linked('AzureCluster', {}, { pods: '10.1.0.0/16' }), WARNED],
  "AKS's default subnet": [linked('AzureManagedControlPlane', {}, { services: '10.240.0.0/20' }), WARNED],
  "Hetzner's default subnet": [
    linked('HetznerCluster', { hcloudNetwork: { enabled: true } }, { pods: '10.0.0.0/16' }),
    WARNED,
  ],
  'two Clusters with one range': [[cluster(pods), cluster({ ...pods, name: 'other', services: APART })], QUIET],
  'a subnet inside its VPC': [
    linked('AWSCluster', { network: { vpc: { cidrBlock: PODS }, ...subnet.network } }, { pods: APART }),
    QUIET,
  ],
  'EKS pods in the VPC': [linked(EKS, subnet, pods), QUIET],
  'EKS without the VPC CNI': [linked(EKS, { ...subnet, vpcCni: { disable: true } }, pods), REFUSED],
  'pods in a secondary block': [
    linked(
      'AWSCluster',
      { network: { vpc: { secondaryCidrBlocks: [{ ipv4CidrBlock: PODS }] }, ...subnet.network } },
      pods,
    ),
    QUIET,
  ],
  'AKS with flat Azure CNI': [aks(), QUIET],
  'AKS whose plugin is a placeholder': [aks({ networkPlugin: '${PLUGIN}' }), QUIET],
  'AKS with an overlay': [aks({ networkPluginMode: 'overlay' }), REFUSED],
  'AKS with kubenet': [aks({ networkPlugin: 'kubenet' }), REFUSED],
  'Azure CNI v1': [[azure, nics(30)], QUIET],
  'Azure with one address a machine': [[azure, nics(1)], REFUSED],
  'services in the default VNet': [linked('AzureCluster', {}, pods), QUIET],
  'GCE alias ranges': [
    linked('GCPCluster', { network: { subnets: [{ cidrBlock: APART, secondaryCidrBlocks: { pods: PODS } }] } }, pods),
    QUIET,
  ],
  "GKE's bare mask, and the Cluster's unread ranges": [
    linked(
      'GCPManagedControlPlane',
      { clusterNetwork: { useIPAliases: true, pod: { cidrBlock: '/14' } } },
      { ...pods, services: INSIDE },
    ),
    QUIET,
  ],
  "ROSA, and the Cluster's unread ranges": [linked(ROSA, { network: { machineCIDR: INSIDE } }, pods), QUIET],
  'Hetzner pods outside the subnet': [
    linked('HetznerCluster', { hcloudNetwork: { enabled: true } }, { pods: '10.0.128.0/17' }),
    QUIET,
  ],
  'Hetzner with no network': [
    linked('HetznerCluster', { hcloudNetwork: { enabled: false, subnetCidrBlock: INSIDE } }, pods),
    QUIET,
  ],
  'a range inside a VPC that lists no subnets': [
    linked('AWSCluster', { network: { vpc: { cidrBlock: PODS } } }, { pods: INSIDE }),
    WARNED,
  ],
  "the machines' prefix": [proxmox(16), WARNED],
  'a prefix that stops short': [proxmox(24), QUIET],
  "a vSphere address's own prefix": [
    linked('VSphereMachine', { network: { devices: [{ ipAddrs: ['172.20.0.9/16'] }] } }, { pods: INSIDE }),
    WARNED,
  ],
  "a Metal3 pool's prefix": [
    linked(METAL3, { prefix: 16, pools: [{ start: '172.20.0.9', end: '172.20.0.20' }] }, { pods: INSIDE }),
    WARNED,
  ],
  "CloudStack's netmask": [
    linked(
      'CloudStackCluster',
      { failureDomains: [{ zone: { network: { gateway: '172.20.0.1', netmask: '255.255.0.0' } } }] },
      { pods: INSIDE },
    ),
    WARNED,
  ],
  'Linode pods in the subnet': [
    linked('LinodeVPC', { subnets: [{ ipv4: '10.0.0.0/8' }] }, { pods: '10.192.0.0/10' }),
    QUIET,
  ],
  "Oracle's default worker subnet": [linked('OCICluster', {}, { pods: '10.0.64.0/24' }), WARNED],
  'an Oracle subnet with no range': [linked('OCICluster', vcn({ role: 'worker' }), { pods: '10.0.64.0/24' }), WARNED],
  'an Oracle network that is not managed': [
    linked('OCICluster', { networkSpec: { skipNetworkManagement: true } }, { pods: '10.0.0.0/16' }),
    QUIET,
  ],
  "pods in Oracle's pod subnet": [linked('OCICluster', vcn({ role: 'pod', cidr: PODS }), pods), QUIET],
  'OKE with native pods': [oke('OCI_VCN_IP_NATIVE'), QUIET],
  'OKE services in the pod subnet': [oke('OCI_VCN_IP_NATIVE', 'pod', { services: PODS }), REFUSED],
  'OKE with Flannel': [oke('FLANNEL_OVERLAY'), REFUSED],
  "RKE2's default services": [linked(`RKE2ControlPlane.${CONTROL}`, {}, { pods: '10.43.0.0/17' }), WARNED],
  "RKE2's default pods": [linked(`RKE2ControlPlane.${CONTROL}`, {}, { services: '10.42.0.0/17' }), WARNED],
  "RKE2's machines": [
    [linked(`RKE2ControlPlane.${CONTROL}`, { infrastructureRef: refTo(fixed) }, pods), fixed],
    REFUSED,
  ],
  "k3s's defaults, which the Cluster's ranges do not replace": [k3s({}, '10.43.0.0/24'), WARNED],
  "k3s's own range": [k3s({ serviceCidr: '10.50.0.0/16' }, '10.50.0.0/24'), REFUSED],
  "k0s's own range": [k0s({ podCIDR: '172.30.0.0/15' }, { ...pods, services: APART }), REFUSED],
  "k0s's own range, in place of the Cluster's": [k0s({ podCIDR: APART }, { ...pods, services: INSIDE }), QUIET],
  "Talos's default pods": [linked(`TalosControlPlane.${CONTROL}`, {}, { services: '10.244.0.0/24' }), WARNED],
  "a placeholder's default": [linked('OpenStackCluster', openStack('${NODES:=172.20.8.0/24}').spec, pods), WARNED],
  'a default inside a default': [cluster({ pods: '${A:-${B:=172.20.0.0/16}}', services: INSIDE }), WARNED],
  'a whole list as a default': [
    cluster({ spec: { clusterNetwork: { pods: { cidrBlocks: '${PODS:=["10.0.0.0/8"]}' } } } }),
    WARNED,
  ],
  'an allow-list': [linked('OpenStackCluster', { apiServerLoadBalancer: { allowedCIDRs: [PODS] } }, pods), QUIET],
};

for (const [title, [input, expected]] of Object.entries(CASES)) {
  test(title, () => {
    const result = sync(input);
    assert.equal([result.said('network-overlap'), result.refused], [expected, expected === REFUSED], result.report);
  });
}

test('an unknown network is not checked, which is not clean', () => {
  for (const input of [
    linked('DockerCluster', {}, pods),
    linked('VSphereMachine', { network: { devices: [{ dhcp4: true }] } }, pods),
    linked('AWSCluster', { network: { vpc: { id: 'vpc-1' } } }, { pods: '10.0.0.0/16' }),
    linked('AWSCluster', { network: { vpc: { ipamPool: { name: 'pool' } } } }, { pods: '10.0.0.0/16' }),
    classUser('platform', pods),
  ]) {
    assert.equal([overlaps(input), reason(input)], [QUIET, 'MachineNetworkUnknown']);
    assert.match(sync(input).findings.find(({ rule }) => rule === 'not-compared').message, 'not checked');
  }
});

test('the condition is True only when everything was compared', () => {
  const infra = openStack(APART);
  const withPlane = (kind, spec) => [linked(`${kind}.${CONTROL}`, spec, { ...pods, infra }), infra];
  const patches = {
    controlPlaneConfig: { controlplane: { strategicPatches: ['cluster: {network: {serviceSubnets: []}}'] } },
  };
  const endpoint = (host) => [cluster({ ...pods, infra, spec: { controlPlaneEndpoint: { host } } }), infra];
  for (const [input, expected] of [
    [withPlane('RKE2ControlPlane', {}), 'NoOverlap'],
    [withPlane('OtherControlPlane', {}), 'RangesUnknown'],
    [withPlane('TalosControlPlane', patches), 'RangesUnknown'],
    [[cluster({ infra }), infra], 'RangesUnknown'],
    [[cluster({ ...pods, infra }), infra, workers('workers', { infra: fixed })], 'MachineNetworkUnknown'],
    [linked('AWSCluster', { network: { subnets: '${SUBNETS}' } }, pods), 'Placeholder'],
    [endpoint('${ADDRESS}'), 'Placeholder'],
    [endpoint('${NAME}.example.com'), 'NoOverlap'],
    [linked('OCICluster', { networkSpec: { vcn: { subnets: 5 } } }, pods), 'MachineNetworkUnknown'],
  ])
    assert.is(reason(input), expected, toYaml(input));
});

test('a deployed Cluster that is renumbered is warned of', () => {
  const at = (cidr, options = pods) => linked('OpenStackCluster', openStack(cidr).spec, options);
  const addresses = (range) => linked('ProxmoxCluster', { ipv4Config: { addresses: [range], prefix: 24 } }, pods);
  const baseline = at(APART);
  for (const [input, expected, before = baseline] of [
    [at(APART), QUIET],
    [at(APART, { pods: '172.21.0.0/16' }), WARNED],
    [at(APART, { pods: '172.20.0.0/15' }), WARNED],
    [at(APART, { ...pods, services: '172.21.0.0/16' }), WARNED],
    [at(APART, { pods: '172.20.0.1/16', services: '10.96.0.0/12' }), QUIET],
    [at(APART, { pods: [PODS, 'fd00::/48'] }), QUIET],
    [at(APART, { pods: '${PODS}' }), QUIET],
    [at('172.31.0.0/16'), WARNED],
    [at('172.30.0.0/15'), QUIET],
    [at('172.30.0.0/17'), QUIET],
    [addresses('172.30.0.50-172.30.0.60'), QUIET, addresses('172.30.0.10-172.30.0.20')],
    [addresses('172.30.1.50-172.30.1.60'), WARNED, addresses('172.30.0.10-172.30.0.20')],
    [at('172.31.0.0/16'), QUIET, 'first-install'],
  ])
    assert.equal(sync(input, { baseline: before }).said('cluster-renumbered'), expected, toYaml(input));
});

test('malformed ranges are refused, in an object that no Cluster leads to as well', () => {
  for (const bad of [
    '',
    '10.0.0.0',
    '10.0.0.0/33',
    '10.1/16',
    '010.0.0.0/8',
    'fd00::/129',
    `${PODS},${APART}`,
    '10.0.0.1-10.0.0.9',
  ])
    assert.equal(sync(cluster({ pods: [bad] })).said('malformed-range'), REFUSED, bad);
  for (const bad of ['10.0.0.9-10.0.0.1', '10.0.0.1-fd00::1', '10.0.0.1-9'])
    assert.equal(
      sync(provider(POOL, { addresses: [bad] })).said('malformed-range'),
      ['error InClusterIPPool/edge'],
      bad,
    );
  assert.equal(sync(pool(['nonsense'])).said('malformed-range'), REFUSED);
  assert.not.ok(sync(cluster({ infra: openStack('') }), { baseline: openStack('nonsense') }).refused);
});

test('a placeholder hides only itself', () => {
  for (const clusterNetwork of [
    '${NETWORK}',
    { pods: { cidrBlocks: '${PODS:=["172.20.0.0/16"]}' } },
    { pods: { cidrBlocks: ['10.${N}.0.0/16'] } },
  ]) {
    const input = cluster({ spec: { clusterNetwork } });
    assert.equal([sync(input).refused, reason(input)], [false, 'Placeholder']);
  }
  assert.equal(overlaps(cluster({ pods: ['${PODS}', PODS], services: INSIDE })), REFUSED);
});

test('the message gives both ranges and their places', () => {
  const { message } = sync(linked('OpenStackCluster', openStack(INSIDE).spec, pods)).findings[0];
  for (const part of [
    PODS,
    INSIDE,
    'spec.clusterNetwork.pods.cidrBlocks[0]',
    'OpenStackCluster',
    'spec.managedSubnets[0].cidr',
  ])
    assert.match(message, part);
});

test('the suggested ranges are free, also of each other', () => {
  const meet = (a, b) =>
    [
      [a, b],
      [b, a],
    ].some(([outer, inner]) => {
      const [list, [start, length]] = [new BlockList(), outer.split('/')];
      list.addSubnet(start, Number(length));
      return list.check(inner.split('/')[0]);
    });
  const block = fc
    .tuple(fc.nat(3), fc.integer({ min: 10, max: 24 }))
    .map(([n, length]) => `10.${n * 64}.0.0/${length}`);
  fc.assert(
    fc.property(block, block, (first, second) => {
      const nodeCidrs = [first, second];
      const free = sync(cluster({ pods: first, services: second }), { config: { nodeCidrs } })
        .findings.filter(({ rule }) => rule === 'network-overlap')
        .map(({ remedy }) => /such as (\S+)\.$/.exec(remedy)[1]);
      assert.is(free.length, 2);
      assert.not.ok(meet(free[0], free[1]) || free.some((each) => nodeCidrs.some((taken) => meet(each, taken))));
    }),
    { numRuns: 40, seed: Number(process.env.PROPERTY_SEED ?? 1) },
  );
  assert.match(sync(cluster({ pods: 'fd00::/48', services: 'fd00::/108' })).findings[0].remedy, 'fd00:0:1::/48');
});

const overlapping = (cidr = INSIDE, options = pods) => linked('OpenStackCluster', openStack(cidr).spec, options);

test('a deployed overlap is a warning, unless it grows or moves', () => {
  const baseline = overlapping();
  assert.equal(overlaps(overlapping(), { baseline }), WARNED);
  assert.equal(overlaps(overlapping('172.20.8.0/25'), { baseline }), WARNED);
  assert.equal(overlaps(overlapping('172.20.8.0/23'), { baseline }), REFUSED);
  assert.equal(overlaps(overlapping(INSIDE, { pods: '172.20.0.0/15' }), { baseline }), REFUSED);
  assert.equal(overlaps(overlapping(), { baseline: overlapping(APART) }), REFUSED);
  assert.equal(overlaps(overlapping(), { baseline: 'first-install' }), REFUSED);
});

test('a pool counts wherever it is, and a new one is not deployed', () => {
  const [own, addresses] = linked(METAL3, { pools: [{ subnet: INSIDE }] }, pods);
  assert.equal(overlaps(own, { baseline: addresses }), REFUSED);
  assert.equal(overlaps([own, addresses], { baseline: own }), REFUSED);
  assert.equal(overlaps(own, { baseline: [own, addresses] }), WARNED);
});

test('a lock remembers a deployed overlap, and no other', async () => {
  const [cwd, input] = [folderWith(), toYaml(overlapping())];
  assert.is((await syncguard(['lock', '--first-install'], { input })).status, 1);
  const locked = await syncguard(['lock', '--deployed'], { cwd, input });
  assert.is(locked.status, 0, locked.stderr);
  const against = (text) =>
    syncguard(['--baseline', 'lock'], { input: text, files: { lock: readFileSync(join(cwd, 'syncguard.lock')) } });
  const same = await against(input);
  assert.is(same.status, 0, same.stderr);
  assert.match(same.stderr, 'has this already');
  assert.is((await against(toYaml(overlapping('172.20.9.0/24')))).status, 1);
});

test("Machines' addresses stand in for an unknown network", () => {
  const input = cluster(pods);
  assert.equal(overlaps(input, { baseline: [input, machine('172.20.0.7')] }), WARNED);
  assert.equal(overlaps(input, { baseline: [cluster({ pods: APART }), machine('172.20.0.7')] }), REFUSED);
  assert.equal(overlaps(input, { baseline: [input, machine('172.20.0.7', 'Hostname')] }), QUIET);
  assert.is(reason(input, { baseline: [input, machine('172.30.0.7')] }), 'NoOverlap');
});

test("a topology's control plane is known from the deployed Cluster or from the class", () => {
  const input = classUser('platform', pods);
  const deployed = classUser('platform', { ...pods, controlPlane: provider(EKS, {}) });
  assert.equal(overlaps(input, { baseline: [deployed, machine('172.20.0.7')] }), QUIET);
  const templateRef = refTo(provider(`AWSManagedControlPlaneTemplate.${CONTROL}`, {}), 'v1beta1');
  const eks = core('ClusterClass', 'standard', { controlPlane: { templateRef } }, { namespace: 'platform' });
  const config = { nodeCidrs: [INSIDE] };
  assert.equal([overlaps([input, eks], { config }), overlaps(input, { config })], [QUIET, REFUSED]);
});

test('--node-cidr, and the conditions in the JSON report', async () => {
  const input = toYaml([
    cluster(pods),
    cluster({ name: 'clean', pods: APART }),
    cluster({ name: 'assumed', pods: '10.0.0.0/8' }),
    cluster({ name: 'broken', pods: 'x' }),
  ]);
  const { status, report, stderr } = await reportOf(['--node-cidr', INSIDE], { input });
  assert.is(status, 1, stderr);
  assert.equal(
    report.clusters.map(({ name, conditions: [each] }) => `${name} ${each.type} ${each.status} ${each.reason}`).sort(),
    [
      'assumed NetworksDisjoint Unknown PossibleOverlap',
      'broken NetworksDisjoint False MalformedRange',
      'clean NetworksDisjoint True NoOverlap',
      'edge NetworksDisjoint False Overlap',
    ],
  );
  assert.is((await syncguard(['--node-cidr', 'nonsense'], { input })).status, 2);
});
