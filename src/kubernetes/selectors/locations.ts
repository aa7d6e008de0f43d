import { cross, inGroup, type OneOrMore } from '../rows.ts';
import { WORKLOAD_KINDS } from '../workloads/kinds.ts';

export const ROLES = ['controller', 'service', 'budget', 'monitor', 'placement', 'subject', 'peer', 'other'] as const;
export const SYNTAXES = ['labelSelector', 'map', 'cilium', 'calico', 'string'] as const;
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
  /**
   * It is also read-only, and bears on no edit that may be deployed already. A lock does not record it, and a reader
   * need not be allowed to list it. So it is for every row that an upgrade brings.
   */
  advisory?: true;
  /** The field beside the selector that may name its one namespace. */
  namespaceAt?: string;
  /** From this namespace it applies to the whole mesh, `always` or only where it selects everything. */
  meshWide?: { from: string; always?: true };
  /** Policies of one family add up to what a pod may do. Default: the type. */
  family?: string;
}

type Row = Omit<SelectorLocation, 'type' | 'path'>;

const rows = cross<Row>;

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

export const NETWORK_POLICY = 'NetworkPolicy.networking.k8s.io';
const PEERS = ['spec.ingress[].from[]', 'spec.egress[].to[]'];
const admission = (kind: string): string[] =>
  inGroup('admissionregistration.k8s.io', `Validating${kind}`, `Mutating${kind}`);
const byAdmission: Row = { role: 'other', scope: 'sibling', readOnly: true };

const builtIn = [
  ...controllers,
  ...rows('Service', 'spec.selector', { role: 'service', syntax: 'map', empty: 'none' }),
  ...rows('PodDisruptionBudget.policy', 'spec.selector', { role: 'budget' }),
  ...rows(NETWORK_POLICY, 'spec.podSelector', { role: 'subject', absent: 'all', family: 'network' }),
  ...rows(NETWORK_POLICY, combine(PEERS, ['podSelector']), { role: 'peer', scope: 'sibling' }),
  ...placement,
  ...rows(admission('WebhookConfiguration'), 'webhooks[].objectSelector', byAdmission),
  ...rows(admission('AdmissionPolicy'), 'spec.matchConstraints.objectSelector', byAdmission),
  ...rows(admission('AdmissionPolicyBinding'), 'spec.matchResources.objectSelector', byAdmission),
];

const monitor: Row = { role: 'monitor', scope: 'monitor' };
const GOOGLE_MONITORS = inGroup('monitoring.googleapis.com', 'PodMonitoring', 'ClusterPodMonitoring');
const scrapersOf = (what: string): string[] => [
  `${what}Monitor.monitoring.coreos.com`,
  `VM${what}Scrape.operator.victoriametrics.com`,
];

const monitors = [
  ...rows(scrapersOf('Service'), 'spec.selector', { ...monitor, target: 'services' }),
  ...rows(scrapersOf('Pod'), 'spec.selector', monitor),
  ...rows(GOOGLE_MONITORS, 'spec.selector', { role: 'monitor' }),
];

const mesh = (...kinds: string[]): string[] => inGroup('networking.istio.io', ...kinds);
const asMap = (role: Row['role'], row?: Partial<Row>): Row => ({ role, syntax: 'map', ...row });
const ISTIO_POLICIES = [
  ...inGroup('security.istio.io', 'AuthorizationPolicy', 'RequestAuthentication'),
  'WasmPlugin.extensions.istio.io',
];
const ISTIO_DEFAULTS = ['PeerAuthentication.security.istio.io', 'Telemetry.telemetry.istio.io', ...mesh('ProxyConfig')];
const meshPolicy = asMap('subject', { absent: 'all', meshWide: { from: 'istio-system', always: true } });
const meshDefault = asMap('subject', { absent: 'all', meshWide: { from: 'istio-system' } });
const ROUTE_SOURCES = combine(['spec'], ['http[]', 'tcp[]', 'tls[]'], ['match[].sourceLabels']);

const istio = [
  ...rows(ISTIO_POLICIES, 'spec.selector.matchLabels', meshPolicy),
  ...rows(ISTIO_DEFAULTS, 'spec.selector.matchLabels', meshDefault),
  ...rows(mesh('EnvoyFilter'), 'spec.workloadSelector.labels', meshPolicy),
  ...rows(mesh('Sidecar'), 'spec.workloadSelector.labels', meshDefault),
  ...rows(mesh('DestinationRule'), 'spec.workloadSelector.matchLabels', asMap('subject')),
  // A subset filters the endpoints of a Service, so it follows that Service by itself.
  ...rows(mesh('DestinationRule'), 'spec.subsets[].labels', asMap('peer', { readOnly: true })),
  ...rows(mesh('ServiceEntry'), 'spec.workloadSelector.labels', asMap('service', { empty: 'none' })),
  ...rows(mesh('Gateway'), 'spec.selector', asMap('other', { scope: 'cluster' })),
  ...rows(mesh('VirtualService'), ROUTE_SOURCES, asMap('peer', { scope: 'cluster' })),
];

const ciliumRows = (kinds: string[], paths: OneOrMore, row: Row): SelectorLocation[] =>
  rows(inGroup('cilium.io', ...kinds), paths, { ...row, syntax: 'cilium' });
const CILIUM_POLICIES = ['CiliumNetworkPolicy', 'CiliumClusterwideNetworkPolicy'];
const SPECS = ['spec', 'specs[]'];
const [INGRESS, EGRESS] = [
  combine(SPECS, ['ingress[]', 'ingressDeny[]']),
  combine(SPECS, ['egress[]', 'egressDeny[]']),
];
const TO_SERVICES = combine(EGRESS, ['toServices[].k8sServiceSelector.selector']);
const ofServices: Row = { role: 'other', target: 'services', readOnly: true };

const cilium = [
  ...ciliumRows(CILIUM_POLICIES, combine(SPECS, ['endpointSelector']), { role: 'subject', family: 'network' }),
  ...ciliumRows(CILIUM_POLICIES, combine(INGRESS, ['fromEndpoints[]', 'fromRequires[]']), { role: 'peer' }),
  ...ciliumRows(CILIUM_POLICIES, combine(EGRESS, ['toEndpoints[]', 'toRequires[]']), { role: 'peer' }),
  ...ciliumRows(CILIUM_POLICIES, TO_SERVICES, { ...ofServices, role: 'peer', scope: 'cluster' }),
  ...ciliumRows(['CiliumEgressGatewayPolicy'], 'spec.selectors[].podSelector', { role: 'subject', scope: 'sibling' }),
  ...ciliumRows(['CiliumLocalRedirectPolicy'], 'spec.redirectBackend.localEndpointSelector', { role: 'service' }),
  ...ciliumRows(['CiliumLoadBalancerIPPool', 'CiliumL2AnnouncementPolicy'], 'spec.serviceSelector', ofServices),
];

const ofCalico = (...kinds: string[]): string[] => combine(kinds, ['projectcalico.org', 'crd.projectcalico.org']);
const CALICO_POLICIES = ofCalico('NetworkPolicy', 'GlobalNetworkPolicy');
const CALICO_PEERS = combine(
  ['spec.ingress[]', 'spec.egress[]'],
  ['source', 'destination'],
  ['selector', 'notSelector'],
);
const calico = { syntax: 'calico', readOnly: true } as const;
const ADMIN_POLICIES = combine(
  ['AdminNetworkPolicy', 'BaselineAdminNetworkPolicy', 'ClusterNetworkPolicy'],
  ['policy.networking.k8s.io'],
);

const networks = [
  ...cilium,
  ...rows('Server.policy.linkerd.io', 'spec.podSelector', { role: 'subject' }),
  ...rows(CALICO_POLICIES, 'spec.selector', { ...calico, role: 'subject', absent: 'all', family: 'network' }),
  ...rows(CALICO_POLICIES, CALICO_PEERS, { ...calico, role: 'peer', scope: 'cluster' }),
  ...rows(ADMIN_POLICIES, 'spec.subject.pods.podSelector', { role: 'subject', scope: 'sibling', readOnly: true }),
  ...rows(ADMIN_POLICIES, combine(PEERS, ['pods.podSelector']), { role: 'peer', scope: 'sibling', readOnly: true }),
  ...rows('SecurityGroupPolicy.vpcresources.k8s.aws', 'spec.podSelector', { role: 'subject' }),
];

const STAGED_POLICIES = ofCalico('StagedNetworkPolicy', 'StagedGlobalNetworkPolicy');
const STAGED_KUBERNETES_POLICIES = ofCalico('StagedKubernetesNetworkPolicy');
const antrea = (...kinds: string[]): string[] => inGroup('crd.antrea.io', ...kinds);
const ANTREA_POLICIES = antrea('NetworkPolicy', 'ClusterNetworkPolicy');
const ANTREA_SUBJECTS = combine(['spec', 'spec.ingress[]', 'spec.egress[]'], ['appliedTo[].podSelector']);
const KEDA_SCALERS = inGroup('keda.sh', 'ScaledObject', 'ScaledJob');
const ofNamedNamespace: Row = { role: 'other', empty: 'none', namespaceAt: 'namespace' };

const advisory = [
  ...rows(STAGED_POLICIES, 'spec.selector', { ...calico, role: 'subject', absent: 'all' }),
  ...rows(STAGED_POLICIES, CALICO_PEERS, { ...calico, role: 'peer', scope: 'cluster' }),
  ...rows(STAGED_KUBERNETES_POLICIES, 'spec.podSelector', { role: 'subject', absent: 'all' }),
  ...rows([...STAGED_KUBERNETES_POLICIES, ...ANTREA_POLICIES], combine(PEERS, ['podSelector']), {
    role: 'peer',
    scope: 'sibling',
  }),
  ...rows(ANTREA_POLICIES, ANTREA_SUBJECTS, { role: 'subject', scope: 'sibling' }),
  ...rows(antrea('Group', 'ClusterGroup'), 'spec.podSelector', { role: 'subject', scope: 'sibling' }),
  ...rows(antrea('Egress'), 'spec.appliedTo.podSelector', { role: 'subject', scope: 'sibling' }),
  ...rows('SidecarSet.apps.kruise.io', 'spec.selector', { ...ofNamedNamespace, role: 'subject', scope: 'sibling' }),
  ...rows(KEDA_SCALERS, 'spec.triggers[].metadata.podSelector', { ...ofNamedNamespace, syntax: 'string' }),
].map((row): SelectorLocation => ({ ...row, readOnly: true, advisory: true }));

export const SELECTOR_LOCATIONS: readonly SelectorLocation[] = [
  ...builtIn,
  ...monitors,
  ...istio,
  ...networks,
  ...rows('PodUnavailableBudget.policy.kruise.io', 'spec.selector', { role: 'budget' }),
  ...advisory,
];
