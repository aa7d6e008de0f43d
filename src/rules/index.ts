import { keepSelectors, type KeepDecision } from './keep-selectors.ts';
import type { PropagationDecision } from './propagation/decisions.ts';
import { propagateMetadata } from './propagation/index.ts';
import type { Rewrite } from './rule.ts';
import type { SelectorDecision } from './selectors/decisions.ts';
import { restoreIdentities, type RestoreDecision } from './selectors/earlier.ts';
import { keepGivenLabels, type GivenLabelDecision } from './selectors/given-labels.ts';
import { separateSelectors } from './selectors/index.ts';
import { renameWorkloads, type RenameDecision } from './selectors/rename.ts';
import { completeTemplates, type TemplateDecision } from './template-labels.ts';

export type Decision =
  | KeepDecision
  | TemplateDecision
  | RenameDecision
  | SelectorDecision
  | PropagationDecision
  | RestoreDecision
  | GivenLabelDecision;

/** In order, each on the objects as the earlier ones left them. */
export const REWRITES: readonly Rewrite<Decision>[] = [
  keepSelectors,
  completeTemplates,
  renameWorkloads,
  restoreIdentities,
  separateSelectors,
  keepGivenLabels,
  propagateMetadata,
];
