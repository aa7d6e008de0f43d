import { memoize } from '../collections.ts';
import { isLabelValue, withLabels, type Label, type Labels } from '../kubernetes/labels.ts';
import { fieldsOf, type KubeObject } from '../kubernetes/objects.ts';
import { narrowed, queryOf, readLabelSelector, type LabelQuery } from '../kubernetes/selectors/query.ts';
import type { Path } from '../manifests/value.ts';
import { MACHINE_DEPLOYMENT, MACHINE_SET } from './types.ts';

export const CLUSTER_NAME_KEY = 'cluster.x-k8s.io/cluster-name';

/** The label that Cluster API's webhook puts into an empty selector, and whether it always adds the cluster's name. */
const DEFAULTING: Readonly<Record<string, { ownKey: string; addsCluster: boolean }>> = {
  [MACHINE_DEPLOYMENT]: { ownKey: 'cluster.x-k8s.io/deployment-name', addsCluster: true },
  [MACHINE_SET]: { ownKey: 'cluster.x-k8s.io/set-name', addsCluster: false },
};

interface MachineTemplate {
  object: KubeObject;
  query: LabelQuery;
  labels: Labels;
  labelsPath: Path;
}

/** Cluster API's stand-in for a name that is no legal label value: its FNV-1a hash. */
export function clusterApiLabelValue(name: string): string {
  if (isLabelValue(name)) return name;
  const hash = Buffer.alloc(4);
  hash.writeInt32BE(Buffer.from(name).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5 | 0));
  return `hash_${hash.toString('base64url')}_z`;
}

/** The selector and template labels of a MachineDeployment or MachineSet, after defaulting. */
export const machineTemplateOf = memoize((object: KubeObject): MachineTemplate | undefined => {
  const defaulting = DEFAULTING[object.type];
  const spec = defaulting && fieldsOf(object).key('spec');
  if (!defaulting || !spec?.key('template').mapping()) return undefined;
  const written = readLabelSelector(spec.key('selector'));
  const added: Label[] = [];
  if (written.requirements.length === 0)
    added.push({ key: defaulting.ownKey, value: clusterApiLabelValue(object.name) });
  if (defaulting.addsCluster) added.push({ key: CLUSTER_NAME_KEY, value: spec.key('clusterName').string() ?? '' });
  const kept = queryOf(written.requirements.filter(({ key }) => !added.some((label) => label.key === key)));
  const labels = spec.at('template.metadata.labels');
  const query = narrowed(kept, added);
  return { object, query, labels: withLabels(labels.stringMap(), added), labelsPath: labels.path };
});
