// A Cluster's pod and service ranges, which its control plane may set or default.
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { leavesOf, valueAt } from '../manifests/value.ts';
import { assumed, readRanges, type Range } from './ranges.ts';
import {
  controlPlane,
  K0S_CONTROL_PLANE,
  KUBEADM_CONTROL_PLANE,
  RKE2_CONTROL_PLANE,
  TALOS_CONTROL_PLANE,
} from './types.ts';

export const VIRTUAL_ROLES = ['pods', 'services'] as const;
type VirtualRole = (typeof VIRTUAL_ROLES)[number];
type ByRole = Partial<Record<VirtualRole, string>>;

interface ControlPlaneFacts {
  defaults: ByRole;
  /** Its own fields, under `spec`. */
  fields?: ByRole;
  /** Its own fields give way to the Cluster's, win over them, or are all that it reads. */
  rank?: 'yields' | 'wins' | 'alone';
  /** Words by which patches of its machines' config, which are not read, set a range. */
  patched?: ByRole;
}

const RANCHER = { pods: '10.42.0.0/16', services: '10.43.0.0/16' };
const FLANNEL = { pods: '10.244.0.0/16', services: '10.96.0.0/12' };
const under = (path: string, pods: string, services: string): ByRole => ({
  pods: `${path}.${pods}`,
  services: `${path}.${services}`,
});
const k0s = (config: string): ControlPlaneFacts => ({
  defaults: FLANNEL,
  fields: under(`${config}.spec.network`, 'podCIDR', 'serviceCIDR'),
  rank: 'wins',
});

export const CONTROL_PLANE_RANGES: Readonly<Record<string, ControlPlaneFacts>> = {
  [KUBEADM_CONTROL_PLANE]: {
    defaults: { services: '10.96.0.0/12' },
    fields: under('kubeadmConfigSpec.clusterConfiguration.networking', 'podSubnet', 'serviceSubnet'),
    rank: 'yields',
  },
  [RKE2_CONTROL_PLANE]: { defaults: RANCHER },
  [controlPlane('KThreesControlPlane')]: {
    defaults: RANCHER,
    fields: under('kthreesConfigSpec.serverConfig', 'clusterCidr', 'serviceCidr'),
    rank: 'alone',
  },
  [K0S_CONTROL_PLANE]: k0s('k0sConfigSpec.k0s'),
  [controlPlane('K0smotronControlPlane')]: k0s('k0sConfig'),
  [TALOS_CONTROL_PLANE]: {
    defaults: FLANNEL,
    patched: { pods: 'podSubnets', services: 'serviceSubnets' },
  },
};

interface ControlPlane {
  type: string;
  /** Absent if it is not in sight. */
  object?: KubeObject;
  /** As a `Part`'s. */
  isLater: boolean;
  locate: (range: Range) => Range;
}

function ownRanges(role: VirtualRole, { type, object, isLater }: ControlPlane): Range[] {
  const { fields, patched } = CONTROL_PLANE_RANGES[type] ?? {};
  const [path, word] = [fields?.[role], patched?.[role]];
  if (!object) return [];
  if (path) {
    const row = { role, path, syntax: 'commas', isLater: isLater || type !== KUBEADM_CONTROL_PLANE } as const;
    return readRanges(row, fieldsOf(object).key('spec'), object);
  }
  return (word ? leavesOf(valueAt(object.body, ['spec']), ['spec']) : [])
    .filter(([at, text]) => word && (at.includes(word) || text.includes(word)))
    .map(([at]) => ({ role, text: '', state: 'unreadable', spans: [], object, path: at }));
}

export function virtualRanges(cluster: KubeObject, plane: ControlPlane): { ranges: Range[]; disagreements: Range[] } {
  const { defaults, rank } = CONTROL_PLANE_RANGES[plane.type] ?? {};
  const spec = fieldsOf(cluster).key('spec');
  const disagreements: Range[] = [];
  const ranges = VIRTUAL_ROLES.flatMap((role) => {
    const written = readRanges({ role, path: `clusterNetwork.${role}.cidrBlocks[]` }, spec, cluster);
    const own = ownRanges(role, plane).map(plane.locate);
    const fallback = defaults?.[role];
    const byDefault =
      fallback === undefined ? [] : [assumed(role, fallback, cluster, ['spec', 'clusterNetwork', role])];
    const isNew = ({ text }: Range): boolean => written.every((range) => range.text !== text);
    if (written.length === 0) return own.length > 0 ? own : byDefault;
    // The Cluster's are compared all the same, since add-ons such as the CNI are often configured from them.
    if (rank === 'alone') return [...written, ...(own.length > 0 || !plane.object ? own : byDefault).filter(isNew)];
    if (rank === 'wins' && own.length > 0) return own.some(isNew) ? own : written;
    if (rank !== 'yields') return [...written, ...own];
    if (written.every(({ state }) => state === 'written'))
      disagreements.push(...own.filter((range) => range.state === 'written' && isNew(range)));
    return written;
  });
  return { ranges, disagreements };
}
