import type { RuleInfo } from '../../rules/rule.ts';
import { checkClassAccess } from './class-access.ts';
import { checkClassFields } from './class-fields.ts';
import { checkKubeletLabels } from './kubelet-labels.ts';
import { checkMachineSelectors, checkNodeKeys, checkReselections } from './machine-metadata.ts';

export const CLUSTER_API_RULES = {
  'network-overlap': {
    severity: 'error',
    summary:
      "A Cluster's pod range, service range and machines' network overlap. The machines' network may come from a ClusterClass. It is a warning where one side is not certain, such as a default, or the deployed cluster has the overlap already.",
    consequence: 'Traffic to the shared addresses goes astray, and only at times.',
    remedy: 'Use the free range that the finding suggests.',
  },
  'cluster-renumbered': {
    severity: 'warning',
    summary: "A deployed Cluster's pod range, service range or machines' network changes.",
    consequence: 'Running nodes, pods and Services keep their old addresses, so old and new may not reach each other.',
    remedy: 'Restore the range, and build a new cluster for the new one.',
  },
  'malformed-range': {
    severity: 'error',
    summary: 'A field that holds a network is no CIDR, range or address.',
    consequence: 'A webhook rejects the object, or the provider fails later.',
    remedy: 'Correct it.',
  },
  'foreign-cluster-class': {
    severity: 'warning',
    waiver: 'never',
    summary: 'A Cluster uses a ClusterClass of another namespace, and the config has no `clusterClasses` policy.',
    consequence: "Cluster API has no access control for this, so anyone can build on that class's templates.",
    remedy: 'Add a `clusterClasses` policy.',
  },
  'cluster-class-denied': {
    severity: 'error',
    waiver: 'never',
    summary:
      'A Cluster uses a ClusterClass of another namespace, and neither the policy nor a deployed ReferenceGrant allows it.',
    consequence: 'A tenant builds on a class that is not meant for it.',
    remedy: "Ask the class's owner for a policy entry or a grant.",
    checks: [checkClassAccess],
  },
  'cluster-class-cutoff': {
    severity: 'warning',
    summary: 'The policy, or a grant or Namespace in the input, no longer allows a deployed Cluster its class.',
    consequence: "That Cluster's next sync is refused.",
    remedy: 'Allow it again, or move it to another class first.',
  },
  'cluster-rebase': {
    severity: 'warning',
    summary: "The name or namespace of a deployed Cluster's class changes.",
    consequence: 'That is a rebase, which can replace every machine.',
    remedy: 'Check that both classes exist and are compatible.',
  },
  'invalid-cluster-class': {
    severity: 'error',
    summary:
      'A ClusterClass names a template in another namespace, or a Cluster or ClusterClass has class fields of the other API version.',
    consequence: 'The API server rejects the object, or silently drops the field.',
    remedy: "Use the fields of the object's own version, and keep templates beside their class.",
    checks: [checkClassFields],
  },
  'stranded-node-key': {
    severity: 'warning',
    summary: 'A label or annotation that is meant for Nodes sits at a level from which it never travels to Machines.',
    consequence: 'The Nodes do not get it.',
    remedy: 'Set it on the machine template, or list it in `propagate`.',
    checks: [checkNodeKeys],
  },
  'forbidden-kubelet-label': {
    severity: 'warning',
    summary:
      "A bootstrap config, a control plane or a class's patch gives the kubelet a label that it may not set, such as `node-role.kubernetes.io/worker`.",
    consequence: 'The kubelet does not start, so the machine never joins.',
    remedy: "Set the label in the Machines' metadata, or use a domain of your own.",
    checks: [checkKubeletLabels],
  },
  'machine-reselection': {
    severity: 'warning',
    summary:
      'A changed label alters which Machines a MachineHealthCheck selects, or which Clusters a ClusterResourceSet does.',
    consequence: 'Machines start or stop being remediated, or add-ons are installed.',
    remedy: 'Check that this is meant.',
    checks: [checkReselections],
  },
  'machine-selector-collision': {
    severity: 'warning',
    summary:
      "After defaulting, a MachineDeployment's selector matches the Machines of another in its cluster. It is never edited.",
    consequence: "It can adopt the other's orphaned MachineSets.",
    remedy: 'Leave the selector of a new MachineDeployment empty.',
    checks: [checkMachineSelectors],
  },
} as const satisfies Record<string, RuleInfo>;
