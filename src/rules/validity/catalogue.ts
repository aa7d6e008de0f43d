import type { RuleInfo } from '../rule.ts';
import { checkConflicts } from './conflicts.ts';
import { checkKeptStrategies } from './kept-strategy.ts';
import { checkLabels } from './labels.ts';

export const VALIDITY_RULES = {
  'invalid-label': {
    severity: 'error',
    waiver: 'by-id',
    summary:
      'A label key or value is illegal, in metadata, a template, a selector or a scheduling term. So is an annotation key, or the size of the annotations. It is a warning where the API server does not check it, or may not be sent it.',
    consequence: 'The API server rejects the object and the sync stops half-way, or a controller fails on it later.',
    remedy: 'Use up to 63 letters, digits, `-`, `_` or `.`, with a letter or digit at each end.',
    checks: [checkLabels],
  },
  'conflicting-fields': {
    severity: 'error',
    waiver: 'by-id',
    summary:
      'An object has fields that exclude each other, such as the strategy `Recreate` and `rollingUpdate`, or gets them when it is merged with the deployed one. It is a warning where that depends on how it is applied, or only a controller objects.',
    consequence: 'The API server rejects the object, and the sync stops half-way.',
    remedy: 'Remove one of the fields, from the live object too.',
    checks: [checkConflicts, checkKeptStrategies],
  },
  'server-rejection': {
    severity: 'error',
    waiver: 'by-id',
    summary: 'With `--server-dry-run`, the API server, a webhook or an admission policy rejected the object.',
    consequence: 'The sync stops half-way.',
    remedy: "Mend what the server's message names.",
  },
  'server-warning': {
    severity: 'warning',
    waiver: 'by-id',
    summary: 'With `--server-dry-run`, the API server accepted the object with a warning.',
    consequence:
      'The sync passes, and something may fail later: Pod Security admits a workload and then none of its pods.',
    remedy: "Mend what the server's message names.",
  },
} as const satisfies Record<string, RuleInfo>;
