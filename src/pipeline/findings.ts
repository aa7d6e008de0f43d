import { describeNetworks } from '../cluster-api/rules/network-messages.ts';
import { flatMap } from '../collections.ts';
import { nameOf } from '../kubernetes/objects.ts';
import { toJson } from '../manifests/value.ts';
import { describeHarm } from '../replay/harm.ts';
import { RULE_IDS, ruleInfo } from '../rules/catalogue.ts';
import type { Settings } from '../rules/context.ts';
import { describeGate } from '../rules/gate/messages.ts';
import { describeUncompared } from '../rules/gate/uncompared.ts';
import type { Decision } from '../rules/index.ts';
import { amended, finding, type Edit, type Finding, type Severity } from '../rules/rule.ts';
import { notShown, type FieldChange } from '../rules/told.ts';
import { isWaived } from '../rules/waivers.ts';
import { analyse, type Analysis, type Request } from './analyse.ts';
import { findDuplicates } from './duplicates.ts';
import type { Step } from './step.ts';
import { describeUnknown } from './unknown.ts';

export interface Result extends Analysis {
  /** Gravest first, then in the input's order. */
  findings: readonly Finding[];
  refused: boolean;
}

/** Gravest first. */
export const SEVERITIES: readonly Severity[] = ['error', 'warning', 'fixed', 'note'];

/** What cannot be rendered is a failure to run, and no refusal. */
function inAudit(each: Finding, { isAudit, beyondAudit }: Settings): Finding {
  if (!isAudit || each.severity !== 'error' || each.rule === 'not-rendered' || beyondAudit?.includes(each.rule))
    return each;
  return { ...amended(each, { before: 'Only audit mode lets this pass.' }), severity: 'warning' };
}

/** The one place where findings meet waivers, the configured severities and audit mode. An edit is always reported. */
export function applyConfig(findings: readonly Finding[], settings: Settings): Finding[] {
  return findings
    .filter(({ object, rule, severity }) => severity === 'fixed' || !isWaived(object, rule, settings))
    .map((each) => {
      const configured = settings.severities[each.rule];
      const { severity, raisesNotes } = ruleInfo(each.rule);
      const isAdjustable =
        ['error', 'warning', severity].includes(each.severity) || (raisesNotes && configured === 'error');
      const severe = configured && configured !== 'off' && isAdjustable ? { ...each, severity: configured } : each;
      return inAudit(severe, settings);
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

/** An annotation's value may come from a Secret. */
function changeBy({ object, path, value }: Edit, subject: Finding['object']): FieldChange {
  const after = path.includes('annotations') ? notShown('new') : typeof value === 'string' ? value : toJson(value);
  return { of: object.id === subject?.id ? undefined : nameOf(object), path, after };
}

/** A decision's first report of an edit shows all of its edits. */
function withDiff(findings: Finding[], { edits = [] }: Decision): Finding[] {
  const first = findings.find(({ severity }) => severity === 'fixed');
  const changes = first
    ? edits.filter(({ value }) => value !== undefined).map((each) => changeBy(each, first.object))
    : [];
  return findings.map((each) => (each === first && each.told ? { ...each, told: { changes, ...each.told } } : each));
}

function describeIn({ rewrite, context }: Step, decision: Decision): Finding[] {
  const told = decision.isWaived ? [] : withDiff(rewrite.describe(decision, context), decision);
  const severity = (context.host.appliesInput && rewrite.ifNotMade) || 'warning';
  const { laterEditor } = context.host;
  const asProposal = (each: Finding): Finding => ({
    ...amended(each, {
      after: `This edit is only proposed, since ${laterEditor ? `${laterEditor} decides it against the cluster` : 'syncguard has no part in this sync'}.`,
    }),
    severity,
    remedy: `${laterEditor ? 'Leave it to that, or make' : 'Make'} it in the manifests.`,
    isProposal: true,
  });
  if (!decision.droppedFor)
    return told.map((each) => (each.severity === 'fixed' && context.host.appliesInput ? asProposal(each) : each));
  const [reason, remedy] = describeHarm(decision.droppedFor);
  const notMade = (each: Finding): Finding =>
    finding(each.rule, severity, each, `This edit was not made, because ${reason}: "${each.message}"`, remedy);
  return told.map((each) => (each.severity === 'fixed' ? notMade(each) : each));
}

/** Puts the decisions into words, and adds what the checks find in the output. */
export function conclude(analysis: Analysis): Result {
  const { steps, networks, inventory } = analysis;
  return withFindings(analysis, [
    ...findDuplicates(analysis),
    ...steps.flatMap((step) => flatMap(step.decisions, (each) => describeIn(step, each))),
    ...describeNetworks(networks, inventory),
    ...RULE_IDS.flatMap((id) => ruleInfo(id).checks ?? []).flatMap((check) => check(analysis)),
    ...flatMap(analysis.gate, (each) => describeGate(each, analysis)),
    ...describeUncompared(analysis),
    ...describeUnknown(analysis),
  ]);
}

/** The one pipeline, which every command runs. */
export function judge(request: Request): Result {
  return conclude(analyse(request));
}
