// Where objects hold label keys and values, as pkg/apis/*/validation of Kubernetes 1.34 reads them.
import { cached, words } from '../../collections.ts';
import { SELECTOR_LOCATIONS } from '../../kubernetes/selectors/locations.ts';
import { WORKLOAD_KINDS } from '../../kubernetes/workloads/kinds.ts';
import { parsePath } from '../../manifests/value.ts';

export interface LabelPlace {
  /** Dotted, with `[]` for each item of a list. */
  path: string;
  holds: 'labels' | 'annotations' | 'key' | 'value';
  /** The server stores anything here, and a controller fails on it later. */
  isUnchecked?: true;
  /** The server lets an update pass if the deployed object has a fault in a place of one of these groups. */
  toleratedWith?: readonly string[];
  /** A deployed fault here is not one of those. */
  isNoExcuse?: true;
}

type Places = LabelPlace[];

const under = (starts: string | readonly string[], places: Places): Places =>
  [starts].flat().flatMap((start) => places.map((each) => (start ? { ...each, path: `${start}.${each.path}` } : each)));
const at = (holds: LabelPlace['holds'], ...paths: string[]): Places => paths.map((path) => ({ path, holds }));
const unchecked = (places: Places): Places => places.map((each) => ({ ...each, isUnchecked: true }));
const tolerated = (group: string, places: Places): Places =>
  places.map((each) => ({ ...each, toleratedWith: [...(each.toleratedWith ?? []), group] }));

const METADATA = [...at('labels', 'metadata.labels'), ...at('annotations', 'metadata.annotations')];
const KEYS = at('key', 'matchExpressions[].key');
const VALUES = at('value', 'matchExpressions[].values[]');
const MATCH_LABELS = at('labels', 'matchLabels');
const SELECTOR = [...MATCH_LABELS, ...KEYS, ...VALUES];

/** Older servers did not look at the values of expressions, so objects that have bad ones may keep them. */
const lenientSelector = (group = 'selector'): Places => [...MATCH_LABELS, ...KEYS, ...tolerated(group, VALUES)];

const NODE_TERMS = under('nodeSelectorTerms[]', [...KEYS, ...tolerated('nodes', VALUES)]);
const [REQUIRED, PREFERRED] = [
  'requiredDuringSchedulingIgnoredDuringExecution',
  'preferredDuringSchedulingIgnoredDuringExecution',
];
const TOLERATIONS = under('tolerations[]', [...at('key', 'key'), ...at('value', 'value')]);
const SCHEDULING = [...at('labels', 'nodeSelector'), ...TOLERATIONS];

const POD_SPEC = [
  ...SCHEDULING,
  ...under(`affinity.nodeAffinity.${REQUIRED}`, NODE_TERMS),
  ...under(`affinity.nodeAffinity.${PREFERRED}[].preference`, [...KEYS, ...unchecked(VALUES)]),
  ...under(
    ['affinity.podAffinity', 'affinity.podAntiAffinity'],
    under(
      [`${REQUIRED}[]`, `${PREFERRED}[].podAffinityTerm`],
      [
        ...under(['labelSelector', 'namespaceSelector'], lenientSelector('pods')),
        ...at('key', 'topologyKey', 'matchLabelKeys[]', 'mismatchLabelKeys[]'),
      ],
    ),
  ),
  ...under('topologySpreadConstraints[]', [
    ...under('labelSelector', tolerated('spread', SELECTOR)),
    ...at('key', 'matchLabelKeys[]'),
  ]),
  ...under('volumes[].ephemeral.volumeClaimTemplate', [...METADATA, ...under('spec.selector', SELECTOR)]),
];

const POD = [...METADATA, ...under('spec', POD_SPEC)];
const WORKLOAD = [...under('spec.selector', SELECTOR), ...under('spec.template', POD)];
const LENIENT = under('spec.selector', lenientSelector());
const ADMITTED = ['namespaceSelector', 'objectSelector'];
const PEERS = under(
  ['spec.ingress[].from[]', 'spec.egress[].to[]'],
  under(['podSelector', 'namespaceSelector'], lenientSelector()),
);
const admission = (kind: string, places: Places): [string, Places][] =>
  words('Validating Mutating').map((way) => [`${way}${kind}.admissionregistration.k8s.io`, places]);

/** Beside each object's own metadata. */
export const BUILT_IN_PLACES: ReadonlyMap<string, Places> = new Map([
  ['Pod', under('spec', POD_SPEC)],
  ['PodTemplate', under('template', POD)],
  ['ReplicationController', under('spec.template', POD)],
  ['Deployment.apps', WORKLOAD],
  ['ReplicaSet.apps', WORKLOAD],
  ['DaemonSet.apps', [...LENIENT, ...under('spec.template', POD)]],
  [
    'StatefulSet.apps',
    [
      ...under('spec.selector', SELECTOR),
      ...under('spec.template', [...METADATA, ...under('spec', tolerated('template', POD_SPEC))]),
      ...under('spec.volumeClaimTemplates[]', [
        ...unchecked(METADATA),
        ...under('spec.selector', tolerated('claims', SELECTOR)),
      ]),
    ],
  ],
  ['Job.batch', [...LENIENT, ...under('spec.template', POD)]],
  ['CronJob.batch', under('spec.jobTemplate', [...unchecked(METADATA), ...under('spec.template', POD)])],
  ['Service', at('labels', 'spec.selector')],
  ['PersistentVolumeClaim', LENIENT],
  ['PersistentVolume', under('spec.nodeAffinity.required', NODE_TERMS)],
  ['StorageClass.storage.k8s.io', at('key', 'allowedTopologies[].matchLabelExpressions[].key')],
  ['PodDisruptionBudget.policy', LENIENT],
  [
    'NetworkPolicy.networking.k8s.io',
    [...under('spec.podSelector', lenientSelector()), ...PEERS.map((each) => ({ ...each, isNoExcuse: true as const }))],
  ],
  ['ClusterRole.rbac.authorization.k8s.io', under('aggregationRule.clusterRoleSelectors[]', SELECTOR)],
  ['RuntimeClass.node.k8s.io', under('scheduling', SCHEDULING)],
  ['ResourceClaimTemplate.resource.k8s.io', under('spec', METADATA)],
  ...admission('WebhookConfiguration', under('webhooks[]', under(ADMITTED, lenientSelector()))),
  ...admission('AdmissionPolicy', under('spec.matchConstraints', under(ADMITTED, SELECTOR))),
  ...admission('AdmissionPolicyBinding', [
    ...under('spec.matchResources', under(ADMITTED, SELECTOR)),
    ...under('spec.paramRef.selector', SELECTOR),
  ]),
]);

/** The server checks only the metadata at the top of a custom resource. */
function customPlaces(type: string): Places {
  const template = WORKLOAD_KINDS.get(type)?.template;
  const selectors = SELECTOR_LOCATIONS.filter(
    (each) => each.type === type && each.role !== 'placement' && (each.syntax ?? 'labelSelector') === 'labelSelector',
  );
  return unchecked([
    ...(template ? under(template, POD) : under('spec.template', METADATA)),
    ...selectors.flatMap(({ path }) => under(path, SELECTOR)),
  ]);
}

/** Places by the steps of their paths, so that a walk goes only where the object has something. */
export interface PlaceTree {
  place?: LabelPlace;
  below: [step: string, tree: PlaceTree][];
}

function treeOf(places: Places): PlaceTree {
  const root: PlaceTree = { below: [] };
  for (const place of places) {
    let tree = root;
    for (const step of parsePath(place.path)) {
      const known = tree.below.find(([each]) => each === step)?.[1];
      const next = known ?? { below: [] };
      if (!known) tree.below.push([step, next]);
      tree = next;
    }
    tree.place = place;
  }
  return root;
}

const trees = new Map<string, PlaceTree>();

export function placesOf(type: string): PlaceTree {
  return cached(trees, type, () => treeOf([...METADATA, ...(BUILT_IN_PLACES.get(type) ?? customPlaces(type))]));
}
