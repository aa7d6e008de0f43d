import { CLUSTER_API_RULES } from '../cluster-api/rules/catalogue.ts';
import { checkBudgets } from './budgets.ts';
import { checkAnnotations } from './invalid-annotations.ts';
import { checkLostPods } from './lost-pods.ts';
import { checkMigrations } from './migrations.ts';
import { checkOptOuts } from './opt-outs.ts';
import { checkPlaceholders } from './placeholders.ts';
import { checkUnlistedKeys } from './propagation/unlisted.ts';
import { checkClaimLabels, checkReleaseLabels } from './release-labels.ts';
import type { RuleInfo } from './rule.ts';
import { checkUnreadSecrets } from './unread-secrets.ts';
import { checkUnseen } from './unseen.ts';
import { VALIDITY_RULES } from './validity/catalogue.ts';
import { checkNamespaces } from './wrong-namespace.ts';
import { WIRING_RULES } from './wiring/catalogue.ts';

/** Every rule. Ids are public: config, annotations and reports use them. */
export const RULES = {
  'selector-collision': {
    severity: 'warning',
    summary:
      "A workload's selector matches another workload's pods, or holds only scaffold labels. The workload gets an identity label.",
    consequence:
      'Its autoscaler stops or averages over foreign pods, `kubectl logs` and `exec` pick the wrong pod, and it adopts any orphan of the other.',
    remedy:
      'Nothing for a new workload. A deployed one keeps its selector, and its pods get the label only if another selector needs it. `syncguard migrate` then moves the selector.',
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
      'A selector reaches several workloads, and nothing shows which it is for. A scaffold selector is refused, and any other is a warning.',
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
      'Deployed pods or a deployed selector hold an identity label that the input lacks. The label stays. Where a selector holds it, another value for its key is refused.',
    consequence:
      'Dropping it would restart the pods, change an immutable selector or widen a Service, and changing it would leave that selector with no pods.',
    remedy: 'Keep the deployed value, or change it with `syncguard migrate`.',
  },
  'invalid-annotation': {
    severity: 'error',
    summary: 'A `syncguard.dev/` annotation is unknown, or asks for something that cannot be done.',
    consequence: 'What its author meant would silently not happen.',
    remedy: 'Correct or remove it.',
    checks: [checkAnnotations],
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
    checks: [checkReleaseLabels],
  },
  'release-label-in-claim': {
    severity: 'warning',
    summary: "A StatefulSet's claim template holds a label or annotation that changes with each release.",
    consequence: 'Claim templates are immutable, so every later upgrade fails.',
    remedy: 'Remove it before the first install. Afterwards, keep it at its deployed value.',
    checks: [checkClaimLabels],
  },
  ...WIRING_RULES,
  'overlapping-budgets': {
    severity: 'warning',
    summary: "More than one PodDisruptionBudget selects a workload's pods.",
    consequence: 'The API server refuses to evict such a pod, so node drains block.',
    remedy: 'Narrow or remove all but one.',
    checks: [checkBudgets],
  },
  propagation: {
    severity: 'warning',
    summary: 'Keys listed in `propagate` are copied from an object to its templates, unless that is unsafe.',
    consequence: 'Where a key is skipped, pods or machines do not get it.',
    remedy: 'Set the key on the template, or remove the obstacle that the finding names.',
    checks: [checkUnlistedKeys],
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
    remedy:
      'Restore the field, give the object a new name, or delete it before the sync. Deleting a claim loses its data.',
  },
  recreated: {
    severity: 'error',
    waiver: 'by-id',
    summary:
      "Argo CD or Flux is told to delete and create an object. That is a warning, unless the object holds data or syncguard's own edit is the cause.",
    consequence: 'Its pods stop before new ones start, its address changes, or its data is lost.',
    remedy: 'Remove the force marker, from the live object too.',
  },
  ...VALIDITY_RULES,
  'lost-pods': {
    severity: 'warning',
    summary:
      "The input's own label change leaves a deployed selector without pods: for good, or until a rollout makes new ones ready.",
    consequence: 'A Service has no endpoints, and a budget, policy or placement term silently does nothing.',
    remedy: 'Label the pods in one sync, and move the selector in the next.',
    checks: [checkLostPods],
  },
  'stale-lock': {
    severity: 'error',
    waiver: 'never',
    summary:
      '`syncguard.lock` does not match the input, or was changed in a way that `syncguard lock` would have refused. In the Argo CD sidecar and `syncguard flux` a stale lock is a warning, unless the config makes it an error.',
    consequence: 'The gate compares with something that is not deployed.',
    remedy: 'Run `syncguard lock` and commit the result.',
  },
  'unfinished-migration': {
    severity: 'error',
    waiver: 'by-id',
    summary: '`syncguard migrate` has begun on a workload that this sync would touch, and has not finished.',
    consequence: 'The sync would point its Services at pods that are not running, or create a second workload.',
    remedy: 'Run the same `syncguard migrate --apply` again until it ends with status 0, and then sync.',
    checks: [checkMigrations],
  },
  ...CLUSTER_API_RULES,
  'not-compared': {
    severity: 'warning',
    summary:
      'A comparison is impossible: a placeholder or ciphertext hides a value, only the cluster knows it, or a scan could not read it.',
    consequence: 'The sync may hold a fault that syncguard could not see.',
    remedy: 'Fill the values in, declare them, or compare with `--live`. For a scan, grant its role.',
    checks: [checkPlaceholders, checkNamespaces, checkUnreadSecrets, checkUnseen, checkOptOuts],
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
    raisesNotes: true,
    summary:
      'Nothing says whether an object is deployed: there is no baseline, or the lock lacks it. A host refuses if it needs an edit, and the pipe leaves it as written. With no baseline at all, the pipe treats everything as new and says so.',
    consequence: 'Rewriting a deployed selector fails the sync half-way.',
    remedy: 'Give a baseline, update the lock, or state that this is a first install.',
  },
  'not-rendered': {
    severity: 'error',
    waiver: 'never',
    summary:
      'An application was not checked, or only in part: it does not build, something that it needs is out of reach, or it was not followed.',
    consequence: 'Nothing is known of what its sync would do.',
    remedy: 'Mend the cause that the finding names. The other applications were checked.',
  },
} as const satisfies Record<string, RuleInfo>;

export type RuleId = keyof typeof RULES;

export const RULE_IDS = Object.keys(RULES) as [RuleId, ...RuleId[]];

export function ruleInfo(id: RuleId): RuleInfo {
  return RULES[id];
}
