import { unique } from '../../collections.ts';
import { nameOf, type KubeObject } from '../../kubernetes/objects.ts';
import { isOpaque, mayEqual } from '../../manifests/placeholders.ts';
import { leavesOf, parsePath, valueAt, type Path } from '../../manifests/value.ts';
import { some } from '../../rules/phrases.ts';
import { finding, type Check, type Finding, type Subject } from '../../rules/rule.ts';
import { FOR_NODES } from '../kinds.ts';
import { findIn } from '../references.ts';
import { topologyOf, writtenAt } from '../topology/topology.ts';
import {
  CLUSTER,
  controlPlane,
  K0S_CONTROL_PLANE,
  KUBEADM_CONTROL_PLANE,
  madeType,
  RKE2_CONTROL_PLANE,
  TALOS_CONTROL_PLANE,
  templateType,
} from '../types.ts';

// From k8s.io/kubelet/pkg/apis: in its two reserved domains, the kubelet takes only these.
const RESERVED = /^([^/]+\.)?(kubernetes|k8s)\.io\//;
const ALLOWED_DOMAINS = /^([^/]+\.)?(kubelet|node)\.kubernetes\.io\//;
const ALLOWED_KEYS = new Set([
  ...['hostname', 'os', 'arch'].map((name) => `kubernetes.io/${name}`),
  ...['instance-type', 'os', 'arch'].map((name) => `beta.kubernetes.io/${name}`),
  ...['zone', 'region'].flatMap((name) => [
    `topology.kubernetes.io/${name}`,
    `failure-domain.beta.kubernetes.io/${name}`,
  ]),
]);

const bootstrap = (kind: string): string => `${kind}.bootstrap.cluster.x-k8s.io`;
const under = (prefix: string, paths: readonly string[]): string[] => paths.map((path) => `${prefix}.${path}`);
const KUBEADM = ['init', 'join'].map((phase) => `${phase}Configuration.nodeRegistration.kubeletExtraArgs`);
const RKE2 = ['agentConfig.nodeLabels', 'agentConfig.kubelet.extraArgs'];
const K3S = ['agentConfig.nodeLabels', 'agentConfig.kubeletArgs'];
const TALOS = ['configPatches', 'strategicPatches'];

/** Where each kind, and its template, holds what becomes the kubelet's flags. */
const KUBELET_ARGUMENTS: ReadonlyMap<string, readonly string[]> = new Map([
  [bootstrap('KubeadmConfig'), KUBEADM],
  [KUBEADM_CONTROL_PLANE, under('kubeadmConfigSpec', KUBEADM)],
  [bootstrap('RKE2Config'), RKE2],
  [RKE2_CONTROL_PLANE, RKE2],
  [bootstrap('KThreesConfig'), K3S],
  [controlPlane('KThreesControlPlane'), under('kthreesConfigSpec', K3S)],
  [bootstrap('K0sWorkerConfig'), ['args']],
  [bootstrap('K0sControllerConfig'), ['args']],
  [K0S_CONTROL_PLANE, ['k0sConfigSpec.args']],
  [bootstrap('TalosConfig'), TALOS],
  [TALOS_CONTROL_PLANE, ['init', 'controlplane'].flatMap((role) => under(`controlPlaneConfig.${role}`, TALOS))],
  [bootstrap('EKSConfig'), ['kubeletExtraArgs']],
  [bootstrap('NodeadmConfig'), ['kubelet.flags']],
]);

/** A flag in an argument, k0s's own flag, or a key in the text of a Talos patch. */
const FLAG = /(?:^(?:--)?node-labels|^--labels|[ "'=]--node-labels|^ +node-labels:)[= ] *["']?([^\s"']+)/gm;

/** The lists of labels in one leaf. */
function labelListsIn({ body }: KubeObject, path: Path, text: string): string[] {
  const beside = (key: string): unknown => valueAt(body, [...path.slice(0, -1), key]);
  const name = path.at(-1) === 'value' ? (beside('name') ?? beside('path')) : path.at(-1);
  const isItem = typeof path.at(-1) === 'number';
  if ((isItem && path.at(-2) === 'nodeLabels') || (typeof name === 'string' && /(^|\/)node-labels$/.test(name)))
    return [text];
  return [...text.matchAll(FLAG)].map(([, list = '']) => list);
}

function isForbidden(key: string): boolean {
  // A placeholder in the name may still make it an allowed key, unless the domain has none.
  const mayBeAllowed = isOpaque(key) && [...ALLOWED_KEYS].some((each) => mayEqual(each, key));
  return (
    RESERVED.test(key) &&
    !isOpaque(key.split('/')[0]) &&
    !ALLOWED_DOMAINS.test(key) &&
    !ALLOWED_KEYS.has(key) &&
    !mayBeAllowed
  );
}

function forbiddenIn(object: KubeObject): { path: Path; keys: string[] }[] {
  const type = madeType(object.type);
  const spec = type === object.type ? 'spec' : 'spec.template.spec';
  return under(spec, KUBELET_ARGUMENTS.get(type) ?? [])
    .flatMap((dotted) => leavesOf(valueAt(object.body, parsePath(dotted)), parsePath(dotted)))
    .map(([path, text]) => {
      const labels = labelListsIn(object, path, text).flatMap((list) => list.split(','));
      return { path, keys: unique(labels.map((label) => label.replace(/=.*/s, '').trim())).filter(isForbidden) };
    })
    .filter(({ keys }) => keys.length > 0);
}

function describe(at: Subject, keys: readonly string[], subject = 'It gives the kubelet'): Finding {
  const message = {
    problem: `${subject} the label ${some(keys, String)}, which a kubelet may not set on its own Node.`,
    cost: 'The kubelet does not start, so the machine never joins.',
  };
  const remedy = keys.every((key) => FOR_NODES.labels.test(key))
    ? "Move it to the Machines' metadata, from which Cluster API copies it to the Node."
    : 'Use a key outside kubernetes.io and k8s.io, or one in node.kubernetes.io.';
  return finding('forbidden-kubelet-label', 'warning', at, message, remedy);
}

export const checkKubeletLabels: Check = ({ inventory, baseline }) => {
  const written = [...KUBELET_ARGUMENTS.keys()]
    .flatMap((type) => [type, templateType(type)])
    .flatMap((type) => inventory.ownOfType(type))
    .flatMap((object) => forbiddenIn(object).map(({ path, keys }) => describe({ object, path }, keys)));
  const inventories = baseline && !baseline.snapshot.isAbridged ? [inventory, baseline.inventory] : [inventory];
  const patched = inventory
    .ownOfType(CLUSTER)
    .flatMap((cluster) => topologyOf(cluster, (id) => findIn(inventories, id))?.made ?? [])
    .flatMap((made) =>
      forbiddenIn(made.object).flatMap(({ path, keys }) => {
        const at = writtenAt(made, path);
        const subject = `Through a patch of ${nameOf(made.template)}, it gives the kubelet`;
        const key = `${at.object.id} ${at.path.join()} ${keys.join()}`;
        return at.position >= 0 && inventory.owns(at.object) ? [[key, describe(at, keys, subject)] as const] : [];
      }),
    );
  return [...written, ...new Map(patched).values()];
};
