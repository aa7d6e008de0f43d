import { cross } from '../rows.ts';
import { WORKLOAD_KINDS } from '../workloads/kinds.ts';

export const ROLES = ['controller', 'service', 'budget', 'monitor', 'placement', 'subject', 'peer', 'other'] as const;
export const SYNTAXES = ['labelSelector', 'map', 'cilium', 'calico'] as const;
export const SCOPES = ['own', 'cluster', 'sibling', 'monitor', 'affinity'] as const;

export interface SelectorLocation {
  /** `Kind.group`. */
  type: string;
  /** Dotted, with `[]` for each item of a list. */
  path: string;
  /** What the selector is for. A `subject` is whom a policy applies to, and a `peer` is who may call. */
  role: (typeof ROLES)[number];
  /** Default `labelSelector`. */
  syntax?: (typeof SYNTAXES)[number];
  /** Default `pods`. */
  target?: 'pods' | 'services';
  /**
   * Where it looks. Default `own`. The last three read fields beside the selector: a `namespaceSelector`,
   * Prometheus's `namespaceSelector.{any,matchNames}`, or an affinity term's two.
   */
  scope?: (typeof SCOPES)[number];
  /** What an empty selector selects. Default `all`. */
  empty?: 'all' | 'none';
  /** What an absent one selects. Default `none`. */
  absent?: 'all' | 'none';
  /** Read and reported, never edited. */
  readOnly?: boolean;
  /** Policies of one family add up to what a pod may do. Default: the type. */
  family?: string;
}

type Row = Omit<SelectorLocation, 'type' | 'path'>;

const rows = cross<Row>;

const inGroup = (group: string, ...kinds: string[]): string[] => kinds.map((kind) => `${kind}.${group}`);
const combine = (...parts: string[][]): string[] =>
  parts.reduce((starts, ends) => starts.flatMap((start) => ends.map((end) => `${start}.${end}`)));

const AFFINITY_TERMS = combine(
  ['affinity.podAffinity', 'affinity.podAntiAffinity'],
  [
    'requiredDuringSchedulingIgnoredDuringExecution[]',
    'preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm',
  ],
  ['labelSelector'],
);

const controllers = [...WORKLOAD_KINDS].flatMap(([type, { selector, takesIdentity }]) =>
  rows(type, selector?.path ?? [], {
    role: 'controller',
    syntax: selector?.syntax,
    empty: 'none',
    readOnly: !takesIdentity,
  }),
);

const placement = [...WORKLOAD_KINDS, ['PodTemplate', { template: 'template' }] as const].flatMap(
  ([type, { template }]) => {
    const spec = template === '' ? 'spec' : `${template}.spec`;
    return [
      ...rows(type, combine([spec], AFFINITY_TERMS), { role: 'placement', scope: 'affinity' }),
      ...rows(type, `${spec}.topologySpreadConstraints[].labelSelector`, { role: 'placement' }),
    ];
  },
);

const NETWORK_POLICY = 'NetworkPolicy.networking.k8s.io';
const ADMIN_POLICIES = inGroup(
  'policy.networking.k8s.io',
  'AdminNetworkPolicy',
  'BaselineAdminNetworkPolicy',
  'ClusterNetworkPolicy',
);
const admission = (...kinds: string[]): string[] => inGroup('admissionregistration.k8s.io', ...kinds);

const builtIn = [
  ...controllers,
  ...rows('Service', 'spec.selector', { role: 'service', syntax: 'map', empty: 'none' }),
  ...rows('PodDisruptionBudget.policy', 'spec.selector', { role: 'budget' }),
  ...rows(NETWORK_POLICY, 'spec.podSelector', { role: 'subject', absent: 'all', family: 'network' }),
  ...rows(NETWORK_POLICY, ['spec.ingress[].from[].podSelector', 'spec.egress[].to[].podSelector'], {
    role: 'peer',
    scope: 'sibling',
  }),
  ...placement,
  ...rows(admission('ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'), 'webhooks[].objectSelector', {
    role: 'other',
    scope: 'sibling',
    readOnly: true,
  }),
  ...rows(admission('ValidatingAdmissionPolicy', 'MutatingAdmissionPolicy'), 'spec.matchConstraints.objectSelector', {
    role: 'other',
    scope: 'sibling',
    readOnly: true,
  }),
  ...rows(
    admission('ValidatingAdmissionPolicyBinding', 'MutatingAdmissionPolicyBinding'),
    'spec.matchResources.objectSelector',
    { role: 'other', scope: 'sibling', readOnly: true },
  ),
];

const monitors = [
  ...rows(['ServiceMonitor.monitoring.coreos.com', 'VMServiceScrape.operator.victoriametrics.com'], 'spec.selector', {
    role: 'monitor',
    target: 'services',
    scope: 'monitor',
  }),
  ...rows(['PodMonitor.monitoring.coreos.com', 'VMPodScrape.operator.victoriametrics.com'], 'spec.selector', {
    role: 'monitor',
    scope: 'monitor',
  }),
  ...rows(inGroup('monitoring.googleapis.com', 'PodMonitoring', 'ClusterPodMonitoring'), 'spec.selector', {
    role: 'monitor',
  }),
];

const istio = [
  ...rows(
    [
      ...inGroup('security.istio.io', 'AuthorizationPolicy', 'PeerAuthentication', 'RequestAuthentication'),
      'Telemetry.telemetry.istio.io',
      'WasmPlugin.extensions.istio.io',
      'ProxyConfig.networking.istio.io',
    ],
    'spec.selector.matchLabels',
    { role: 'subject', syntax: 'map', absent: 'all' },
  ),
  ...rows(inGroup('networking.istio.io', 'Sidecar', 'EnvoyFilter'), 'spec.workloadSelector.labels', {
    role: 'subject',
    syntax: 'map',
    absent: 'all',
  }),
  ...rows('DestinationRule.networking.istio.io', 'spec.workloadSelector.matchLabels', {
    role: 'subject',
    syntax: 'map',
  }),
  // A subset filters the endpoints of a Service, so it follows that Service by itself.
  ...rows('DestinationRule.networking.istio.io', 'spec.subsets[].labels', {
    role: 'peer',
    syntax: 'map',
    readOnly: true,
  }),
  ...rows('ServiceEntry.networking.istio.io', 'spec.workloadSelector.labels', {
    role: 'service',
    syntax: 'map',
    empty: 'none',
  }),
  ...rows('Gateway.networking.istio.io', 'spec.selector', { role: 'other', syntax: 'map', scope: 'cluster' }),
  ...rows(
    'VirtualService.networking.istio.io',
    combine(['spec'], ['http[]', 'tcp[]', 'tls[]'], ['match[].sourceLabels']),
    { role: 'peer', syntax: 'map', scope: 'cluster' },
  ),
];

const CILIUM_POLICIES = inGroup('cilium.io', 'CiliumNetworkPolicy', 'CiliumClusterwideNetworkPolicy');
const CILIUM_SPECS = ['spec', 'specs[]'];
const CALICO_POLICIES = ['projectcalico.org', 'crd.projectcalico.org'].flatMap((group) =>
  inGroup(group, 'NetworkPolicy', 'GlobalNetworkPolicy'),
);

const networks = [
  ...rows(CILIUM_POLICIES, combine(CILIUM_SPECS, ['endpointSelector']), {
    role: 'subject',
    syntax: 'cilium',
    family: 'network',
  }),
  ...rows(
    CILIUM_POLICIES,
    [
      ...combine(CILIUM_SPECS, ['ingress[]', 'ingressDeny[]'], ['fromEndpoints[]', 'fromRequires[]']),
      ...combine(CILIUM_SPECS, ['egress[]', 'egressDeny[]'], ['toEndpoints[]', 'toRequires[]']),
    ],
    { role: 'peer', syntax: 'cilium' },
  ),
  ...rows(
    CILIUM_POLICIES,
    combine(CILIUM_SPECS, ['egress[]', 'egressDeny[]'], ['toServices[].k8sServiceSelector.selector']),
    { role: 'peer', syntax: 'cilium', target: 'services', scope: 'cluster', readOnly: true },
  ),
  ...rows('CiliumEgressGatewayPolicy.cilium.io', 'spec.selectors[].podSelector', {
    role: 'subject',
    syntax: 'cilium',
    scope: 'sibling',
  }),
  ...rows('CiliumLocalRedirectPolicy.cilium.io', 'spec.redirectBackend.localEndpointSelector', {
    role: 'service',
    syntax: 'cilium',
  }),
  ...rows(inGroup('cilium.io', 'CiliumLoadBalancerIPPool', 'CiliumL2AnnouncementPolicy'), 'spec.serviceSelector', {
    role: 'other',
    syntax: 'cilium',
    target: 'services',
    readOnly: true,
  }),
  ...rows('Server.policy.linkerd.io', 'spec.podSelector', { role: 'subject' }),
  ...rows(CALICO_POLICIES, 'spec.selector', {
    role: 'subject',
    syntax: 'calico',
    absent: 'all',
    readOnly: true,
    family: 'network',
  }),
  ...rows(
    CALICO_POLICIES,
    combine(['spec'], ['ingress[]', 'egress[]'], ['source', 'destination'], ['selector', 'notSelector']),
    { role: 'peer', syntax: 'calico', scope: 'cluster', readOnly: true },
  ),
  ...rows(ADMIN_POLICIES, 'spec.subject.pods.podSelector', { role: 'subject', scope: 'sibling', readOnly: true }),
  ...rows(ADMIN_POLICIES, ['spec.ingress[].from[].pods.podSelector', 'spec.egress[].to[].pods.podSelector'], {
    role: 'peer',
    scope: 'sibling',
    readOnly: true,
  }),
  ...rows('SecurityGroupPolicy.vpcresources.k8s.aws', 'spec.podSelector', { role: 'subject' }),
];

export const SELECTOR_LOCATIONS: readonly SelectorLocation[] = [
  ...builtIn,
  ...monitors,
  ...istio,
  ...networks,
  ...rows('PodUnavailableBudget.policy.kruise.io', 'spec.selector', { role: 'budget' }),
];
