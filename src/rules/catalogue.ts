export interface RuleInfo {
  /** What it looks for. */
  summary: string;
  /** What happens if that is left alone. */
  consequence: string;
  remedy: string;
  /** The severity of its gravest finding. */
  severity: 'error' | 'warning' | 'note';
  /** How `syncguard.dev/ignore` turns it off. By default `"true"` does, and so does its id. */
  waiver?: 'by-id' | 'never';
}

/** Every rule. Ids are public: config, annotations and reports use them. */
export const RULES = {
  'selector-collision': {
    severity: 'warning',
    summary:
      "A workload's selector matches another workload's pods, or holds only scaffold labels. The workload gets an identity label.",
    consequence:
      'Its autoscaler stops or averages over foreign pods, `kubectl logs` and `exec` pick the wrong pod, and it adopts any orphan of the other.',
    remedy:
      'Nothing for a new workload. A deployed one keeps its selector, and its pods get the label. `syncguard migrate` then moves the selector.',
  },
  'wide-selector': {
    severity: 'warning',
    summary:
      "A Service, budget, monitor, placement term or policy takes in more than its owner's pods. It is narrowed to its owner.",
    consequence:
      'Requests and webhook calls reach the wrong pod, drains block, and scrapes and placement count foreign pods.',
    remedy:
      'Where it cannot be narrowed, give it a precise selector, or list whom it is meant for in `syncguard.dev/targets`.',
  },
  'unknown-owner': {
    severity: 'error',
    summary:
      'A selector takes in several workloads and nothing says whose it is. A scaffold selector is refused, and any other is a warning.',
    consequence: 'A guess could cut off the real owner.',
    remedy: 'Name the owner in `syncguard.dev/targets`.',
  },
  'unfinished-fix': {
    severity: 'warning',
    summary: 'A selector waits for its pods to carry a label before it changes.',
    consequence: 'Until a later sync it reaches what it reached before.',
    remedy: 'Let the rollout finish, and sync again with a baseline that shows it.',
  },
  'uneditable-selector': {
    severity: 'warning',
    summary:
      'A selector is too wide, but sits where syncguard does not edit: another application, a SOPS document, an expression, an immutable template.',
    consequence: 'It keeps reaching foreign pods.',
    remedy: 'Narrow it at its source.',
  },
  'deployed-identity': {
    severity: 'error',
    waiver: 'by-id',
    summary:
      'A deployed selector holds an identity label that the input lacks. The label stays, and another value for its key is refused.',
    consequence:
      'Dropping it would change an immutable selector or widen a Service, and changing it would leave that selector with no pods.',
    remedy: 'Keep the deployed value, or change it with `syncguard migrate`.',
  },
  'invalid-annotation': {
    severity: 'error',
    summary: 'A `syncguard.dev/` annotation is unknown, or asks for something that cannot be done.',
    consequence: 'What its author meant would silently not happen.',
    remedy: 'Correct or remove it.',
  },
  'template-mismatch': {
    severity: 'error',
    summary:
      'A template lacks a label that its selector asks for. A missing label is added, and a contradiction is refused.',
    consequence: 'The API server rejects the object after other objects were applied.',
    remedy: 'Give the selector and the template the same value.',
  },
  'release-label-in-selector': {
    severity: 'warning',
    summary: "A workload's selector holds a label that changes with each release, such as a version or a chart.",
    consequence: 'A selector is immutable, so every later upgrade fails.',
    remedy:
      'Keep the label on the template only. In kustomize, use `labels` with `includeTemplates` instead of `commonLabels`.',
  },
  'overlapping-budgets': {
    severity: 'warning',
    summary: "More than one PodDisruptionBudget selects a workload's pods.",
    consequence: 'The API server refuses to evict such a pod, so node drains block.',
    remedy: 'Narrow or remove all but one.',
  },
  propagation: {
    severity: 'warning',
    summary: 'Keys listed in `propagate` are copied from an object to its templates, unless that is unsafe.',
    consequence: 'Where a key is skipped, pods or machines do not get it.',
    remedy: 'Set the key on the template, or remove the obstacle that the finding names.',
  },
  'immutable-selector': {
    severity: 'error',
    waiver: 'by-id',
    summary: "The output changes a deployed workload's selector.",
    consequence:
      'The API server rejects the workload after its Services were applied, which can leave them with no endpoints.',
    remedy: 'Restore the selector, keep the deployed one with `--keep-selectors`, or move it with `syncguard migrate`.',
  },
  'immutable-field': {
    severity: 'error',
    waiver: 'by-id',
    summary:
      'The output changes another immutable field of a deployed object. It is a warning for a Job that may be gone by now.',
    consequence: 'The API server rejects the object, and the sync stops half-way.',
    remedy: 'Restore the field, give the object a new name, or delete it before the sync.',
  },
  recreated: {
    severity: 'error',
    waiver: 'by-id',
    summary:
      "Argo CD or Flux is told to delete and create an object. That is a warning, unless the object holds data or syncguard's own edit is the cause.",
    consequence: 'Its pods stop before new ones start, its address changes, or its data is lost.',
    remedy: 'Remove the force marker, from the live object too.',
  },
  'lost-pods': {
    severity: 'warning',
    summary:
      "The input's own label change leaves a deployed selector without pods: for good, or until a rollout makes new ones ready.",
    consequence: 'A Service has no endpoints, and a budget, policy or placement term silently does nothing.',
    remedy: 'Label the pods in one sync, and move the selector in the next.',
  },
  'stale-lock': {
    severity: 'error',
    waiver: 'never',
    summary:
      '`syncguard.lock` does not match the input, or was changed in a way that `syncguard lock` would have refused.',
    consequence: 'The gate compares with something that is not deployed.',
    remedy: 'Run `syncguard lock` and commit the result.',
  },
  'network-overlap': {
    severity: 'error',
    summary:
      "A Cluster's pod range, service range and machines' network overlap. It is a warning where one side is an assumed default, or the deployed cluster has the overlap already.",
    consequence: 'Traffic to the shared addresses goes astray, and only at times.',
    remedy: 'Use the free range that the finding suggests.',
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
  },
  'stranded-node-key': {
    severity: 'warning',
    summary: 'A label or annotation that is meant for Nodes sits at a level from which it never travels to Machines.',
    consequence: 'The Nodes do not get it.',
    remedy: 'Set it on the machine template, or list it in `propagate`.',
  },
  'machine-reselection': {
    severity: 'warning',
    summary:
      'A changed label alters which Machines a MachineHealthCheck selects, or which Clusters a ClusterResourceSet does.',
    consequence: 'Machines start or stop being remediated, or add-ons are installed.',
    remedy: 'Check that this is meant.',
  },
  'machine-selector-collision': {
    severity: 'warning',
    summary:
      "After defaulting, a MachineDeployment's selector matches the Machines of another in its cluster. It is never edited.",
    consequence: "It can adopt the other's orphaned MachineSets.",
    remedy: 'Leave the selector of a new MachineDeployment empty.',
  },
  'not-compared': {
    severity: 'warning',
    summary: 'A comparison is impossible: a placeholder or ciphertext hides a value, or only the cluster knows it.',
    consequence: 'The sync may hold a fault that syncguard could not see.',
    remedy: 'Fill the values in, declare them, or compare with `--live`.',
  },
  duplicate: {
    severity: 'error',
    summary:
      'A key or an object is there twice, or a `<<` merge stands below a key that it also sets. That is a warning, unless two differing copies of an object need an edit.',
    consequence: 'kubectl and Argo CD take the last one, and kustomize and Flux refuse the input.',
    remedy: 'Remove one of the two.',
  },
  'no-baseline': {
    severity: 'error',
    waiver: 'never',
    summary:
      'Nothing says what is deployed. The pipe treats everything as new and says so, and a host refuses to rewrite.',
    consequence: 'Rewriting a deployed selector fails the sync half-way.',
    remedy: 'Give a baseline, or state that this is a first install.',
  },
} as const satisfies Record<string, RuleInfo>;

export type RuleId = keyof typeof RULES;

export const RULE_IDS = Object.keys(RULES) as [RuleId, ...RuleId[]];

export function ruleInfo(id: RuleId): RuleInfo {
  return RULES[id];
}
