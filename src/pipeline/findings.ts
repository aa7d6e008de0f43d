import { describeNetworks } from '../cluster-api/rules/network-messages.ts';
import { flatMap } from '../collections.ts';
import { RULE_IDS, ruleInfo } from '../rules/catalogue.ts';
import type { Settings } from '../rules/context.ts';
import { describeGate } from '../rules/gate/messages.ts';
import { finding, type Decided, type Finding, type Severity } from '../rules/rule.ts';
import { isWaived } from '../rules/waivers.ts';
import { analyse, type Analysis, type Request } from './analyse.ts';
import { findDuplicates } from './duplicates.ts';

export interface Result extends Analysis {
  /** Gravest first, then in the input's order. */
  findings: readonly Finding[];
  refused: boolean;
}

/** Gravest first. */
export const SEVERITIES: readonly Severity[] = ['error', 'warning', 'fixed', 'note'];

function withoutBaseline({ steps, host: { baselineAdvice } }: Analysis): Finding {
  const isEdit = ({ edits, isWaived }: Decided): boolean => !isWaived && Boolean(edits?.length);
  const step = steps.find(({ decisions }) => decisions.some(isEdit));
  const first = step?.decisions.find(isEdit);
  if (!step || !first)
    return finding('no-baseline', 'note', {}, 'No baseline was given, so nothing was compared with what is deployed.');
  if (baselineAdvice !== undefined) {
    const [told] = step.rewrite.describe(first, step.context).slice(-1);
    const message = `It needs a rewrite${told ? ` (${told.rule})` : ''}, but there is no baseline to say whether it is deployed.`;
    return finding('no-baseline', 'error', { object: first.object }, message, baselineAdvice);
  }
  const message =
    'No baseline was given, so everything was treated as new. If any of it is deployed, applying this output fails half-way.';
  const remedy = 'Say what is deployed with --live or --baseline FILE, or that nothing is with --first-install.';
  return finding('no-baseline', 'warning', {}, message, remedy);
}

/** The one place where findings meet waivers and the configured severities. An edit is always reported. */
export function applyConfig(findings: readonly Finding[], settings: Settings): Finding[] {
  return findings
    .filter(({ object, rule, severity }) => severity === 'fixed' || !isWaived(object, rule, settings))
    .map((each) => {
      const configured = settings.severities[each.rule];
      const isAdjustable = ['error', 'warning', ruleInfo(each.rule).severity].includes(each.severity);
      return configured && configured !== 'off' && isAdjustable ? { ...each, severity: configured } : each;
    });
}

/** Also for what a command finds beside the rules. */
export function withFindings(analysis: Analysis & Partial<Result>, more: readonly Finding[]): Result {
  const position = new Map(analysis.objects.map(({ origin }, index) => [origin, index]));
  const order = ({ object }: Finding): number => (object && position.get(object.origin)) ?? position.size;
  const findings = [...(analysis.findings ?? []), ...applyConfig(more, analysis.settings)].sort(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || order(a) - order(b),
  );
  return { ...analysis, findings, refused: findings.some(({ severity }) => severity === 'error') };
}

/** Puts the decisions into words, and adds what the checks find in the output. */
export function conclude(analysis: Analysis): Result {
  const { steps, networks, inventory, baseline } = analysis;
  return withFindings(analysis, [
    ...findDuplicates(analysis),
    ...steps.flatMap(({ rewrite, context, decisions }) =>
      flatMap(decisions, (each) => (each.isWaived ? [] : rewrite.describe(each, context))),
    ),
    ...describeNetworks(networks, inventory),
    ...RULE_IDS.flatMap((id) => ruleInfo(id).checks ?? []).flatMap((check) => check(analysis)),
    ...flatMap(analysis.gate, (each) => describeGate(each, analysis)),
    ...(baseline ? [] : [withoutBaseline(analysis)]),
  ]);
}

/** The one pipeline, which every command runs. */
export function judge(request: Request): Result {
  return conclude(analyse(request));
}
