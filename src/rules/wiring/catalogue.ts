import type { RuleInfo } from '../rule.ts';
import { checkAutoscalers } from './autoscalers.ts';
import { checkCommonLabels } from './common-labels.ts';
import { checkDeadSelectors } from './dead-selectors.ts';
import { checkDoubleScrapes } from './double-scrapes.ts';
import { checkPorts } from './ports.ts';
import { inSync } from './sight.ts';

export const WIRING_RULES = {
  'dead-selector': {
    severity: 'warning',
    restsOnAbsence: true,
    summary: 'A Service, budget, policy or monitor selects nothing, although the input shows whom it is meant for.',
    consequence: 'The Service has no endpoints, and a budget, policy or monitor silently does nothing.',
    remedy: 'Correct the label that the finding names.',
    checks: [inSync(checkDeadSelectors)],
  },
  'unknown-port': {
    severity: 'warning',
    restsOnAbsence: true,
    summary:
      'A Service, monitor or NetworkPolicy names a port that nothing under it declares. That is a note for a headless Service that no monitor uses.',
    consequence:
      'That port of the Service has no endpoints, nothing is scraped, or the policy cuts off what it should allow.',
    remedy: 'Give the port one name in both places.',
    checks: [inSync(checkPorts)],
  },
  'wrong-scale-target': {
    severity: 'warning',
    restsOnAbsence: true,
    summary: "An autoscaler's target is not there, and a workload of that name is of another kind.",
    consequence: 'The workload is never scaled.',
    remedy: "Correct the target's `kind` and `apiVersion`.",
    checks: [checkAutoscalers],
  },
  'double-scrape': {
    severity: 'warning',
    summary: 'One port of the same pods is scraped through two Services, or by two monitors.',
    consequence: 'Each series is stored twice, so sums and rates are too high.',
    remedy: 'Have the monitor select one Service, or keep one monitor.',
    checks: [checkDoubleScrapes],
  },
  'stray-selector-label': {
    severity: 'warning',
    restsOnAbsence: true,
    summary:
      "A Service with hand-written endpoints has a selector, or a selector for another application's pods asks for this one's common label.",
    consequence: 'Requests go to pods in place of the listed addresses, or a policy cuts off what it should allow.',
    remedy: 'In kustomize, use `labels` with `includeTemplates` instead of `commonLabels`.',
    checks: [inSync(checkCommonLabels)],
  },
} as const satisfies Record<string, RuleInfo>;
