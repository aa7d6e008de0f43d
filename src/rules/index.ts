import { checkClassAccess } from '../cluster-api/rules/class-access.ts';
import { checkClassFields } from '../cluster-api/rules/class-fields.ts';
import { checkMachineSelectors, checkNodeKeys, checkReselections } from '../cluster-api/rules/machine-metadata.ts';
import { checkNetworks } from '../cluster-api/rules/networks.ts';
import { checkAnnotations } from './annotations.ts';
import { checkBudgets } from './budgets.ts';
import { gate } from './gate/index.ts';
import { keepSelectors } from './keep-selectors.ts';
import { checkLostPods } from './lost-pods.ts';
import { checkPlaceholders } from './placeholders.ts';
import { propagateMetadata } from './propagation.ts';
import { checkReleaseLabels } from './release-labels.ts';
import type { Check, Rewrite } from './rule.ts';
import { restoreIdentities } from './selectors/earlier.ts';
import { separateSelectors } from './selectors/index.ts';
import { renameWorkloads } from './selectors/rename.ts';
import { completeTemplates } from './template-labels.ts';
import { checkNamespaces } from './wrong-namespace.ts';

/** Rewrites that the input or the baseline dictates. What selectors reach after them is the starting point. */
export const DICTATED: readonly Rewrite[] = [keepSelectors, completeTemplates, renameWorkloads, restoreIdentities];

/** Rewrites of syncguard's own choosing. They may change what a selector reaches only as their aims state. */
export const CHOSEN: readonly Rewrite[] = [separateSelectors, propagateMetadata];

/** Run on the verified output. The gate comes last. */
export const CHECKS: readonly Check[] = [
  checkAnnotations,
  checkReleaseLabels,
  checkBudgets,
  checkPlaceholders,
  checkNamespaces,
  checkLostPods,
  checkNetworks,
  checkClassAccess,
  checkClassFields,
  checkNodeKeys,
  checkReselections,
  checkMachineSelectors,
  gate,
];
